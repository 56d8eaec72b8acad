"""Queues, cores and caches over time."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from gridstage.analysis.outages import Downtime
from gridstage.analysis.storage import bytes_read
from gridstage.pages.figures import (
    BLUE,
    GREEN,
    ORANGE,
    SKY,
    Figure,
    TimeScale,
    axis,
    briefly,
    figure,
    fill,
    stroke,
    text,
)
from gridstage.pages.findings import Findings
from gridstage.pages.page import Panel, choice
from gridstage.pages.phases import computing_from
from gridstage.pages.series import BINS, Span, plain, time_means
from gridstage.results.arrays import Floats, Positions, positions_in
from gridstage.results.formatting import size
from gridstage.results.run import RunData

_FINDINGS = {"hit": fill(GREEN), "joined": fill(SKY, "."), "miss": fill(ORANGE, "/")}
_CACHE_BINS = 40
_LEAST_QUEUE = 0.02
"""A mean of fewer jobs than this is only the latency of messages, and not worth a figure."""


def load_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figures of utilisation and of queues over time, for the grid and for each site."""
    results, span = findings.results, findings.span
    attempts, clock = results.attempts, TimeScale.spanning(span.length)
    if not attempts:
        return
    sites = [row for row in results.sites if row.cores]
    names = ["Whole grid", *(row.site for row in sites)]
    where = attempts.categories("site").positions_in(names[1:])
    placed, finish, cores = (attempts.numbers(name) for name in ("placed", "finish", "cores"))
    computing = computing_from(attempts, attempts.numbers("start"), finish)

    def by_site(starts: Floats, ends: Floats, weights: Floats | float, at: Positions = where) -> Floats:
        means = time_means(starts, ends, span, weights, at, len(sites))
        return np.vstack([means.sum(axis=0), means])

    def over_time(series: Mapping[str, Floats], title: str, index: int) -> Figure:
        traces = [
            clock.steps(name, means[index], span, {**stroke(number), "width": 1.5})
            for number, (name, means) in enumerate(series.items())
        ]
        traces[0] |= {"fill": "tozeroy", "fillcolor": f"{BLUE}30"}
        return figure(traces, clock.axis(), axis(title, rangemode="tozero"), hovermode="x unified")

    own_cores = cores * attempts.categories("workers").mapped(bool, bool)
    *waits, waiting_at = findings.queueing
    queues = by_site(waits[0], waits[1], 1.0, positions_in(names[1:], results.grid.sites)[waiting_at])
    shared = np.zeros_like(queues)
    for site, busy in _time_shared(results, computing, finish, cores, span):
        shared[[0, names.index(site, 1)]] += busy
    capacity = np.array([sum(row.cores for row in sites), *(row.cores for row in sites)])[:, None]
    used = {
        name: 100 * (by_site(since, finish, own_cores) + shared) / capacity
        for name, since in (("computing", computing), ("held by a job", placed))
        if name == "computing" or (computing > placed).any()
    }
    means = f"means over {briefly(span.length / BINS)} each"
    caption = f"Of all cores, lost attempts included; {means}."
    yield choice("Utilisation", caption, names, lambda index: over_time(used, "Cores (%)", index), wide=False)
    if queues.max() >= _LEAST_QUEUE:
        wanted = "their reserved cores" if results.reservations else "cores"
        caption = f"Jobs that waited at an element for {wanted} and for nothing else; {means}."
        yield choice("Queues", caption, names, lambda i: over_time({"waiting": queues}, "Jobs", i), wide=False)


def _time_shared(
    results: RunData, starts: Floats, ends: Floats, cores: Floats, span: Span
) -> Iterator[tuple[str, Floats]]:
    """Yield the site of each time-shared element, with its busy cores over time.

    Such an element uses as many cores as its jobs want, up to those that are up.
    """
    grid = results.grid
    elements = [element for element in grid.compute.values() if element.time_shared]
    if not elements:
        return
    where = results.attempts.categories("element").positions_in([element.address for element in elements])
    downtime = Downtime(grid, results.failures)
    for index, element in enumerate(elements):
        own = where == index
        outages = np.array(downtime.workers_over_time(element)).reshape(-1, 4)
        times = np.concatenate([starts[own], ends[own], outages[:, 0]])
        order = np.argsort(times, kind="stable")
        wanted = np.concatenate([cores[own], -cores[own], np.zeros(len(outages))])[order].cumsum()
        up = element.cores + np.concatenate([np.zeros(2 * own.sum()), outages[:, 2]])[order].cumsum()
        yield element.site, time_means(times[order][:-1], times[order][1:], span, np.minimum(wanted, up)[:-1])[0]


def can_cache(results: RunData) -> bool:
    grid = results.grid
    with_room = {each.site for each in grid.storage.values() if each.capacity}
    return any(each.site in with_room for each in grid.compute.values())


def cache_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figure of cache hits over time, if any job could have had one."""
    results, span = findings.results, findings.span
    found = results.inputs.categories("found").positions_in(list(_FINDINGS))
    if not (found >= 0).any() or not can_cache(results):
        return
    clock, times = TimeScale.spanning(span.length), results.inputs.numbers("time")
    width = span.length / _CACHE_BINS / clock.seconds

    def shares(noun: str, weights: Floats, word: Callable[[float], str]) -> Figure:
        sums = [
            np.histogram(times, _CACHE_BINS, span, weights=weights * (found == each))[0]
            for each in range(len(_FINDINGS))
        ]
        totals = np.sum(sums, axis=0)
        traces = [
            {
                "type": "bar",
                "name": name,
                "x0": span.start / clock.seconds + width / 2,
                "dx": width,
                "y": plain(100 * own / np.maximum(totals, 1)),
                "marker": look,
                "hovertext": [
                    text(f"{name}: {word(part)} of {word(all_)}") for part, all_ in zip(own, totals, strict=True)
                ],
                "hoverinfo": "text",
            }
            for (name, look), own in zip(_FINDINGS.items(), sums, strict=True)
        ]
        return figure(traces, clock.axis(), axis(f"{noun} (%)", range=[0, 100]), barmode="stack", bargap=0.1)

    choices = [
        ("By files", shares("Inputs", np.ones(len(found)), "{:,.0f}".format)),
        ("By bytes", shares("Bytes read", bytes_read(results.tables), size)),
    ]
    caption = "Inputs with no master or protected copy at their job's site, by when the job took its cores."
    yield Panel("Cache hits", caption, choices=choices, wide=False)
