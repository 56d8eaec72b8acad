"""What became of the data: the room that it took, the files that were lost, and the figures about it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from math import fsum, inf
from typing import Any

import numpy as np

from gridstage.results.arrays import Floats, exact_sum, groups, take
from gridstage.results.derived import LostFileRow, OccupancyRow
from gridstage.results.tables import Table

_REMOVALS = ("evicted", "withdrawn", "lost", "deleted")
_TAKEN = {"admitted": 1, **dict.fromkeys(_REMOVALS, -1)}


def occupancy_table(replicas: Table[Any]) -> Table[OccupancyRow]:
    """Return each element's bytes after every instant at which they changed. A copy on its way counts as cached."""
    elements, events = replicas.categories("element"), replicas.categories("event")
    times, sizes = replicas.numbers("time"), replicas.wholes("bytes")
    taken = sizes * events.mapped(lambda event: _TAKEN.get(event, 0), np.int8)
    protected = sizes * (np.array(_protection_steps(replicas), np.int8) if "protected" in events.values else 0)
    names, parts = sorted(elements.values), []
    for rows in groups(elements.positions_in(names), len(names)):
        is_last = np.append(np.diff(times[rows]) != 0, True)
        own, whole = protected[rows].cumsum()[is_last], taken[rows].cumsum()[is_last]
        has_changed = (np.diff(own, prepend=0) != 0) | (np.diff(whole, prepend=0) != 0)
        parts.append((times[rows][is_last][has_changed], own[has_changed], (whole - own)[has_changed]))
    if not parts:
        return Table(OccupancyRow)
    owners = chain.from_iterable(map(repeat, names, [len(part[0]) for part in parts]))
    return Table.of_columns(OccupancyRow, chain([owners], map(np.concatenate, zip(*parts, strict=True))))


def _protection_steps(replicas: Table[Any]) -> list[int]:
    steps, protected = [], set[tuple[str, ...]]()
    for event, *copy in replicas.zipped("event", "file", "element"):
        before = len(protected)
        if event == "protected":
            protected.add(tuple(copy))
        elif event == "released" or event in _REMOVALS:
            protected.discard(tuple(copy))
        steps.append(len(protected) - before)
    return steps


def lost_file_table(tables: Mapping[str, Table[Any]]) -> Table[LostFileRow]:
    """Return the files that were written during the run, and of which a failure has left no copy."""
    written = _written(tables["files"])
    copies, lost = Counter[str](), dict[str, LostFileRow]()
    for row in tables["replicas"] if written else ():
        if row.file in written and row.event in ("stored", "evicted", "lost", "deleted"):
            copies[row.file] += 1 if row.event == "stored" else -1
            lost.pop(row.file, None)
            if not copies[row.file] and row.event != "deleted":
                lost[row.file] = LostFileRow(row.file, row.bytes, row.time, row.element)
    return Table(LostFileRow, lost.values())


def _written(files: Table[Any], since: float = -inf) -> set[str]:
    rows = files.categories("event").among("written").nonzero()[0]
    return {
        file
        for file, time in zip(files.cells_at("file", rows), files.cells_at("time", rows), strict=True)
        if time >= since
    }


def unwritten_files(files: Table[Any]) -> list[Any]:
    """Return the first row of each file that found no room anywhere."""
    if "unwritten" not in files.categories("event").values:
        return []
    written = _written(files)
    rows = [row for row in files if row.event == "unwritten" and row.file not in written]
    return list({row.file: row for row in reversed(rows)}.values())[::-1]


def data_figures(tables: Mapping[str, Table[Any]], since: float) -> dict[str, Any]:
    """Return the summary's figures about data. Files count if they were written, refused or lost from `since` on."""
    files, rules, queue = tables["files"], tables["rules"], tables["transfer_queue"]
    delays = [met - due for due, met in rules.zipped("due", "met") if met is not None]
    recalls = [row.finish - row.requested for row in tables["tape"] if (row.action, row.status) == ("recall", "done")]
    return {
        "byte_hit_rate": _byte_hit_rate(tables),
        "files_written": len(_written(files, since)),
        "files_unwritten": sum(row.time >= since for row in unwritten_files(files)),
        "files_lost": sum(row.time >= since for row in lost_file_table(tables)),
        "rules_met": len(delays),
        "rules_unmet": len(rules) - len(delays),
        "mean_rule_delay": _mean(delays),
        "mean_transfer_wait": _mean(
            [admitted - requested for requested, admitted in queue.zipped("requested", "admitted")]
        ),
        "transfer_errors": tables["transfers"].categories("status").counts()["error"],
        "tape_mounts": sum(tables["tape"].column("mounts")),
        "mean_recall_time": _mean(recalls),
    }


def bytes_read(tables: Mapping[str, Table[Any]]) -> Floats:
    """Return for each row of `inputs` the size of its file or, for a stream, the part that the job needs."""
    inputs, files, submissions = tables["inputs"], tables["files"], tables["submissions"]
    read = take(files.numbers("bytes"), inputs.rows_in(files, "file"), 0.0)
    if inputs and any(submissions.values("stream")):
        shares = take(submissions.numbers("stream"), inputs.rows_in(submissions, "job"))
        read *= np.where(shares > 0, shares, 1.0)
    return read


def _byte_hit_rate(tables: Mapping[str, Table[Any]]) -> float | None:
    """Return the share of hits in the bytes read from files without a master or a protected copy at the job's site."""
    read, found = bytes_read(tables), tables["inputs"].categories("found")
    whole = exact_sum(read[~found.among("master")])
    return exact_sum(read[found.among("hit")]) / whole if whole else None


def _mean(values: Sequence[float]) -> float | None:
    return fsum(values) / len(values) if values else None
