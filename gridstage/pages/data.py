"""Figures about the life of data: storage, rules, transfer queues and tape."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gridstage.analysis.storage import unwritten_files
from gridstage.pages.figures import (
    BLUE,
    INK,
    ORANGE,
    SKY,
    Figure,
    TimeScale,
    Trace,
    axis,
    briefly,
    figure,
    fill,
    histogram,
    shade,
)
from gridstage.pages.findings import Findings
from gridstage.pages.page import Panel, choice, first_of
from gridstage.pages.series import BINS, plain, time_means
from gridstage.results.arrays import Categories, Floats, not_after
from gridstage.results.formatting import readable, seconds, size

_MOST_LISTED = 50
_MOST_PAIRS = 20
_MOUNT_BINS = 40
_UNITS = {"PB": 1e15, "TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 0}


def storage_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figure of each storage element's contents over time."""
    results, span = findings.results, findings.span
    table, clock = results.occupancy, TimeScale.spanning(span.length)
    elements = table.categories("element").values
    if not elements:
        return
    where, times = table.categories("element").positions_in(elements), table.numbers("time")
    # The rows of one element follow each other, and each holds until the next.
    until = np.where(np.diff(where, append=-1) == 0, np.append(times[1:], span.end), span.end)
    means = {
        kind: time_means(times, until, span, table.numbers(kind), where, len(elements))
        for kind in ("protected", "cached")
    }
    stores = [results.grid.storage[element] for element in elements]
    used = (means["protected"] + means["cached"]).mean(axis=1)
    order = sorted(range(len(stores)), key=lambda index: -used[index] / (stores[index].capacity or np.inf))

    def draw(position: int) -> Figure:
        index = order[position]
        capacity, own = stores[index].capacity, {kind: each[index] for kind, each in means.items()}
        most = max(capacity, (own["protected"] + own["cached"]).max())
        unit, scale = next((unit, max(scale, 1)) for unit, scale in _UNITS.items() if most >= scale)
        looks = {"protected": fill(BLUE), "cached": fill(SKY, "/")}
        traces = [clock.area(kind, each / scale, span, looks[kind]) for kind, each in own.items() if each.any()]
        if capacity:
            traces.append(
                clock.steps("capacity", np.full(BINS, capacity / scale), span, {"color": INK, "dash": "dash"})
            )
        y = axis(f"Stored ({unit})", range=[0, 1.05 * (most or 1) / scale])
        return figure(traces, clock.axis(), y, hovermode="x unified")

    caption = "Protected copies may not be evicted. Files that were there from the start take no room. Fullest first."
    yield choice("Storage", caption, [elements[index] for index in order], draw, wide=False)


def missing_file_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the table of the files that could not be written or were lost, if there are any."""
    results = findings.results
    rows = [
        (row.file, size(row.bytes), seconds(row.time), f"not written: {readable(row.reason)}")
        for row in unwritten_files(results.files)
    ]
    rows += [
        (row.file, size(row.bytes), seconds(row.time), f"its last copy was lost at {row.element}")
        for row in results.lost_files
    ]
    if rows:
        table = [("file", "size", "when", "what happened"), *rows[:_MOST_LISTED]]
        yield Panel("Files not written or lost", first_of(len(table) - 1, len(rows)), table=table)


def rule_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figure and the table of how soon the replication rules were met."""
    rules = _grouped(findings.results.rules, "rule")
    delays = {name: np.array([row.met - row.due for row in own if row.met is not None]) for name, own in rules.items()}
    if met := [name for name in rules if len(delays[name])]:
        caption = "From when a file or dataset appeared until it had all the copies that the rule asks for."
        yield choice(
            "Time to meet a rule",
            caption,
            met,
            lambda i: _spread(delays[met[i]], "Time to meet it", "Files or datasets"),
            wide=False,
        )
    rows = [
        (
            name,
            f"{len(delays[name]):,} of {len(own):,}",
            size(sum(row.bytes for row in own)),
            *_figures(delays[name]),
            next((readable(row.reason) for row in own if row.met is None), "-"),
        )
        for name, own in list(rules.items())[:_MOST_LISTED]
    ]
    if rows:
        header = ("rule", "met", "data", "mean time", "longest", "why not met")
        yield Panel("Rules", first_of(len(rows), len(rules)), table=[header, *rows], wide=False)


def queue_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figure and the table of the waits in transfer queues, if any transfer waited."""
    table, span = findings.results.transfer_queue, findings.span
    requested, admitted = table.numbers("requested"), table.numbers("admitted")
    # What happens within one instant of the clock may differ by an error of rounding, which is no wait.
    admitted = np.where(not_after(admitted, requested), requested, admitted)
    if not (admitted > requested).any():
        return
    which, pairs = Categories.of(table.zipped("source", "destination"))
    waited = np.bincount(which, admitted - requested)
    worst = np.argsort(-waited, kind="stable")[: min(_MOST_PAIRS, np.count_nonzero(waited))]
    rows = {"All pairs of sites": which >= 0} | {" → ".join(pairs[pair]): which == pair for pair in worst}
    names, clock = list(rows), TimeScale.spanning(span.length)

    def draw(index: int) -> Figure:
        own = rows[names[index]]
        waiting = clock.area("waiting", time_means(requested[own], admitted[own], span)[0], span, fill(ORANGE, "/"))
        return figure([waiting], clock.axis(), axis("Transfers", rangemode="tozero"), hovermode="x unified")

    caption = f"Transfers that waited for one of the active places; means over {briefly(span.length / BINS)} each."
    yield choice("Transfer queues", caption, names, draw, wide=False)
    listed = [
        (
            name,
            f"{own.sum():,}",
            f"{np.count_nonzero((admitted - requested)[own]):,}",
            *_figures((admitted - requested)[own]),
        )
        for name, own in rows.items()
    ]
    caption = "A transfer that is sent again after an error or a pause counts again."
    yield Panel(
        "Waits in transfer queues",
        caption,
        table=[("sites", "transfers", "of which waited", "mean wait", "longest"), *listed],
        wide=False,
    )


def tape_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figures of mounts and recall times, and a table of the tape libraries."""
    libraries, span = _grouped(findings.results.tape, "library"), findings.span
    if not libraries:
        return
    names, clock = list(libraries), TimeScale.spanning(span.length)
    recalls = {
        name: np.array([row.finish - row.requested for row in own if row.action == "recall"])
        for name, own in libraries.items()
    }

    def mounts(index: int) -> Figure:
        traces: list[Trace] = []
        width = span.length / _MOUNT_BINS / clock.seconds
        for number, (action, own) in enumerate(sorted(_grouped(libraries[names[index]], "action").items())):
            counts = np.histogram([row.taken for row in own], _MOUNT_BINS, span, weights=[row.mounts for row in own])[0]
            traces.append(
                {
                    "type": "bar",
                    "name": f"for a {action}",
                    "x0": span.start / clock.seconds + width / 2,
                    "dx": width,
                    "y": plain(counts),
                    "marker": shade(number),
                }
            )
        most = np.sum([trace["y"] for trace in traces], axis=0).max()
        return figure(
            traces, clock.axis(), axis("Mounts", **({"dtick": 1} if most < 8 else {})), barmode="stack", bargap=0.1
        )

    yield choice(
        "Tape mounts", f"Cartridges mounted in each {briefly(span.length / _MOUNT_BINS)}.", names, mounts, wide=False
    )
    if read := [name for name in names if len(recalls[name])]:
        caption = (
            "From the request until the file was in the buffer, with the wait for a drive, the mount and the seek."
        )
        yield choice(
            "Recall times", caption, read, lambda i: _spread(recalls[read[i]], "Recall time", "Files"), wide=False
        )
    rows = [
        (
            name,
            f"{sum(row.mounts for row in own):,}",
            f"{len(own) - len(recalls[name]):,}",
            f"{len(recalls[name]):,}",
            *_figures(recalls[name]),
        )
        for name, own in libraries.items()
    ]
    yield Panel(
        "Tape libraries",
        table=[("library", "mounts", "writes", "recalls", "mean recall", "longest"), *rows[:_MOST_LISTED]],
    )


def _grouped(rows: Sequence[Any], column: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups


def _figures(times: Floats) -> tuple[str, str]:
    return (briefly(times.mean()), briefly(times.max())) if len(times) else ("-", "-")


def _spread(times: Floats, title: str, counted: str) -> Figure:
    clock = TimeScale.spanning(times.max())
    bars = histogram(counted.lower(), times, clock, 30)
    y = axis(counted, **({"dtick": 1} if max(bars["y"]) < 8 else {}))
    return figure([bars], clock.axis(title), y, bargap=0.1, showlegend=False)
