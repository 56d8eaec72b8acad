"""Outages, how soon they were noticed, and what each virtual organisation had left."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

import numpy as np

from actors.records import FailureRow
from gridstage.analysis.outages import Downtime, availability_window, first_noticed, share_up
from gridstage.pages.damage import Damage, damage_of
from gridstage.pages.figures import (
    ORANGE,
    RED,
    Figure,
    TimeScale,
    axis,
    briefly,
    figure,
    fill,
    histogram,
    label,
    rows_axis,
    rows_height,
    stroke,
    text,
)
from gridstage.pages.findings import Findings
from gridstage.pages.page import Panel, choice, first_of
from gridstage.pages.series import BINS, Span, plain, spread, time_means
from gridstage.results.arrays import groups
from gridstage.results.formatting import counted, percent, seconds
from gridstage.results.formatting import figure as number
from gridstage.results.run import RunData

Noticed = dict[tuple[str, float], float]
"""For an element and the time when it went down, when a watcher first suspected it or missed a job there."""

_MOST_TARGETS = 40
_MOST_OUTAGES = 2000
_MOST_LISTED = 200
_MOST_UNCHARTED = 8
_MOST_VOS = 12
_MOST_STEPS = 400


def failure_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the panels about what each failure cost, when it was noticed, and what was left up."""
    results, span = findings.results, findings.span
    if not (results.failures or results.losses or results.summary["wasted_core_seconds"]):
        return
    downtime = Downtime(results.grid, results.failures)
    noticed = {outage: row.time for outage, row in first_noticed(downtime, results.detections).items()}
    yield _damage(results, downtime, noticed)
    if results.failures:
        yield _outages(results, noticed, span)
    if len(noticed) > _MOST_UNCHARTED:
        caption = "From an element's going down until a watcher first suspected it or missed a job there."
        yield Panel("Spread of detection delays", caption, _delays(noticed))
    if results.failures or results.losses:
        yield from _availability(findings, downtime)
    if results.losses:
        yield _users(results, span.start)


def _damage(results: RunData, downtime: Downtime, noticed: Noticed) -> Panel:
    grid = results.grid
    elements = defaultdict(list)
    for address in (*grid.compute, *grid.storage):
        for target in (address, grid.site_of(address)):
            elements[target].append(address)

    def when_noticed(failure: FailureRow, first_loss: float | None) -> str:
        outages = ((name, downtime.during(name, failure.start, failure.start)) for name in elements[failure.target])
        down = [(name, outage[0]) for name, outage in outages if outage]
        if failure.workers and not down:
            return "by the element itself"
        seen = min((noticed[outage] for outage in down if outage in noticed), default=first_loss)
        if seen is None or seen < failure.start:
            return "never" if seen is None else "already"
        return f"{seconds(seen)}, after {briefly(seen - failure.start)}"

    *each_failure, rest = damage_of(results)
    costliest = sorted(each_failure, key=lambda row: (-row.core_seconds, -row.attempts))
    shown, hidden = set(map(id, costliest[:_MOST_LISTED])), costliest[_MOST_LISTED:]
    rows: list[tuple[str, ...]] = []
    for row in each_failure:
        if (failure := row.failure) and id(row) in shown:
            workers = len((failure.workers or "").split())
            what = f"{counted(workers, 'worker')} of " * bool(workers) + failure.target
            lasted = "for ever" if failure.finish is None else briefly(failure.finish - failure.start)
            rows.append((what, seconds(failure.start), lasted, when_noticed(failure, row.first_loss), *_cost([row])))
    rows += [(f"{counted(len(hidden), 'failure')} that cost less", "", "", "", *_cost(hidden))] * bool(hidden)
    rows += [("no failure that the records show", "", "", "", *_cost([rest]))] * bool(
        rest.attempts or rest.core_seconds
    )
    rows += [("all", "", "", "", *_cost([*each_failure, rest]))] * (len(rows) > 1)
    caption = "Work is wasted if it was done in an attempt that did not count, and no later attempt resumed from it."
    return Panel(
        "Each failure",
        caption,
        table=[("what failed", "began", "lasted", "noticed", "attempts lost", "work wasted"), *rows],
    )


def _cost(rows: list[Damage]) -> tuple[str, str]:
    wasted = sum(row.core_seconds for row in rows)
    amount = number(round(wasted, 6))
    work = f"{wasted / 3600:,.1f} core-hours" if wasted >= 36_000 else f"{amount} core-second{'s' * (amount != '1')}"
    return f"{sum(row.attempts for row in rows):,}", work if wasted > 1e-6 else "-"


def _outages(results: RunData, noticed: Noticed, span: Span) -> Panel:
    grid, clock = results.grid, TimeScale.spanning(span.length)
    targets = list(dict.fromkeys(results.failures.column("target")))[:_MOST_TARGETS]
    line = {target: index for index, target in enumerate(targets)}
    shown = [row for row in results.failures if row.target in line][:_MOST_OUTAGES]
    pieces = defaultdict(list)
    for row in shown:
        end = inf if row.finish is None else row.finish
        workers = [] if row.workers is None else [f"workers down: {len(row.workers.split()):,}"]
        hint = text(
            row.target, *workers, f"from {seconds(row.start)}", "for ever" if end == inf else f"until {seconds(end)}"
        )
        pieces[bool(workers)].append((line[row.target], row.start, max(row.start, min(end, span.end)), hint))
    began = {(row.target, row.start) for row in shown}
    seen = [
        (line[target], time)
        for (element, down), time in noticed.items()
        for target in (element, grid.site_of(element) or "")
        if (target, down) in began
    ]
    traces = [
        clock.spans("some workers down", pieces[True], fill(ORANGE, "/")),
        clock.spans("down", pieces[False], {**fill(RED), "line": {"color": RED, "width": 1}}),
        clock.marks("noticed", seen, "diamond"),
    ]
    drawn = figure(
        traces,
        clock.axis(range=[min(span.start, *(row.start for row in shown)) / clock.seconds, span.end / clock.seconds]),
        rows_axis(targets),
        rows_height(len(targets)),
        barmode="overlay",
    )
    cut = f" Only {len(shown):,} of {len(results.failures):,} are shown,"
    cut += f" of the {counted(len(targets), 'target')} that failed first."
    return Panel("Outages", "Until the end of the run." + cut * (len(shown) < len(results.failures)), drawn)


def _delays(noticed: Noticed) -> Figure:
    delays = np.array([seen - down for (_, down), seen in noticed.items()])
    clock = TimeScale.spanning(delays.max())
    trace = histogram("outages", delays, clock, 20)
    y = axis("Outages", **({"dtick": 1} if max(trace["y"]) < 8 else {}))
    return figure([trace], clock.axis("Delay"), y, 280, bargap=0.1, showlegend=False)


def _availability(findings: Findings, downtime: Downtime) -> Iterator[Panel]:
    results, span = findings.results, findings.span
    grid, clock = results.grid, TimeScale.spanning(span.length)
    shares = {}
    members = defaultdict(list)
    for element in grid.compute.values():
        members[grid.vos[element.site]].append(element)
    for vo, elements in sorted(members.items()):
        changes = np.array([each for element in elements for each in downtime.workers_over_time(element)]).reshape(
            -1, 4
        )
        lost = time_means(changes[:, 0], np.full(len(changes), span.end), span, changes[:, 2])[0]
        shares[vo] = 1 + lost / sum(element.cores for element in elements)
    if not shares:
        return
    least = sorted(shares, key=lambda vo: shares[vo].mean())[:_MOST_VOS]
    traces = [clock.steps(label(vo), 100 * shares[vo], span, stroke(index)) for index, vo in enumerate(sorted(least))]
    drawn = figure(traces, clock.axis(), axis("Cores up (%)", range=[-3, 103]), hovermode="x unified")
    caption = f"Means over {briefly(span.length / BINS)} each. {first_of(len(least), len(shares), 'least available')}"
    yield Panel("Availability of each VO", caption, drawn, wide=False)
    window = availability_window(results.tables, findings.reckoning.origin)
    rows = [
        (
            row.vo,
            percent(share_up(members[row.vo], downtime, window)),
            f"{row.failed_machines:,} of {row.machines:,}",
            f"{row.failed_jobs:,} of {row.jobs:,}",
            seconds(row.mean_failure_time),
        )
        for row in results.vos[:_MOST_LISTED]
    ]
    header = ("VO", "core-time up", "machines ever down", "jobs ever lost", "mean outage")
    yield Panel("Virtual organisations", first_of(len(rows), len(results.vos)), table=[header, *rows], wide=False)


def _users(results: RunData, start: float) -> Panel:
    timeline, names = results.timeline, results.timeline.categories("user")
    steps = groups(names.codes, len(names.values))
    lost = timeline.cells_at("lost", np.array([own[-1] for own in steps], int))
    order = sorted(range(len(steps)), key=lambda user: -lost[user])
    users = [names.values[user] or "the default user" for user in order]

    def draw(index: int) -> Figure:
        own = steps[order[index]]
        rows = timeline.rows_at(own[spread(range(len(own)), _MOST_STEPS)])
        clock, is_whole = TimeScale.spanning(rows[-1].time - start), len(rows) < _MOST_STEPS
        times = plain([start / clock.seconds, *(row.time / clock.seconds for row in rows)], 12)
        traces = [
            {"type": "scatter", "mode": "lines", "name": name, "x": times, "y": [0, *(row[2 + number] for row in rows)]}
            | {"line": {**stroke(number), "shape": "hv" if is_whole else "linear"}}
            for number, name in enumerate(("jobs submitted", "attempts lost", "jobs done"))
        ]
        x, y = (times[-1] - times[0] or 1, max(rows[-1][2:]))
        axes = (
            clock.axis(range=[times[0] - 0.01 * x, times[0] + 1.03 * x]),
            axis("Number so far", range=[-0.04 * y, 1.06 * y]),
        )
        return figure(traces, *axes, 300, hovermode="x unified")

    return choice("A user's jobs", "Users who lost most come first.", users, draw)
