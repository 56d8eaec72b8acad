"""What became of the data: the room that it took, the files that were lost, and the figures about it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count, repeat
from math import fsum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridstage.results.derived import LostFileRow, OccupancyRow
from gridstage.results.tables import Table

_REMOVALS = ("evicted", "withdrawn", "lost", "deleted")
_TAKEN = {"admitted": 1, **dict.fromkeys(_REMOVALS, -1)}


def occupancy_table(replicas: Table[Any]) -> Table[OccupancyRow]:
    """Each element's bytes after every instant at which they changed. A copy that is on its way counts as cached."""
    elements, events, times = replicas.column("element"), replicas.column("event"), np.array(replicas.column("time"))
    sizes = np.array(replicas.column("bytes"), dtype=object)
    taken = sizes * np.array(list(map(_TAKEN.get, events, repeat(0))), dtype=int)
    protected = sizes * (np.array(_protection_steps(replicas), dtype=int) if "protected" in events else 0)
    numbers = dict(zip(sorted(set(elements)), count()))
    owners = np.array(list(map(numbers.__getitem__, elements)), dtype=int)
    order = owners.argsort(kind="stable")
    columns: list[list[Any]] = [[], [], [], []]
    for element, rows in zip(numbers, np.split(order, np.bincount(owners).cumsum()), strict=False):
        is_last = np.append(np.diff(times[rows]) != 0, True)
        own, whole = protected[rows].cumsum()[is_last], taken[rows].cumsum()[is_last]
        has_changed = (np.diff(own, prepend=0) != 0) | (np.diff(whole, prepend=0) != 0)
        cells = times[rows][is_last][has_changed], own[has_changed], (whole - own)[has_changed]
        for column, more in zip(columns, ([element] * len(cells[0]), *(each.tolist() for each in cells)), strict=True):
            column += more
    return Table.of_columns(OccupancyRow, columns)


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
    """The files that were written during the run, and of which a failure has left no copy."""
    written = {file for file, event in tables["files"].zipped("file", "event") if event == "written"}
    copies, lost = Counter[str](), dict[str, LostFileRow]()
    for row in tables["replicas"] if written else ():
        if row.file in written and row.event in ("stored", "evicted", "lost", "deleted"):
            copies[row.file] += 1 if row.event == "stored" else -1
            lost.pop(row.file, None)
            if not copies[row.file] and row.event != "deleted":
                lost[row.file] = LostFileRow(row.file, row.bytes, row.time, row.element)
    return Table(LostFileRow, lost.values())


def unwritten_files(files: Table[Any]) -> list[Any]:
    """The first row of each file that found no room anywhere."""
    if "unwritten" not in files.column("event"):
        return []
    written = {file for file, event in files.zipped("file", "event") if event == "written"}
    rows = [row for row in files if row.event == "unwritten" and row.file not in written]
    return list({row.file: row for row in reversed(rows)}.values())[::-1]


def data_figures(tables: Mapping[str, Table[Any]], since: float) -> dict[str, Any]:
    """Files count if they were written, refused or lost from `since` on."""
    files, rules, queue = tables["files"], tables["rules"], tables["transfer_queue"]
    events = files.zipped("file", "event", "time")
    delays = [met - due for due, met in rules.zipped("due", "met") if met is not None]
    recalls = [row.finish - row.requested for row in tables["tape"] if (row.action, row.status) == ("recall", "done")]
    return {
        "byte_hit_rate": _byte_hit_rate(tables),
        "files_written": len({file for file, event, time in events if event == "written" and time >= since}),
        "files_unwritten": sum(row.time >= since for row in unwritten_files(files)),
        "files_lost": sum(row.time >= since for row in lost_file_table(tables)),
        "rules_met": len(delays),
        "rules_unmet": len(rules) - len(delays),
        "mean_rule_delay": _mean(delays),
        "mean_transfer_wait": _mean(
            [admitted - requested for requested, admitted in queue.zipped("requested", "admitted")]
        ),
        "transfer_errors": tables["transfers"].column("status").count("error"),
        "tape_mounts": sum(tables["tape"].column("mounts")),
        "mean_recall_time": _mean(recalls),
    }


def bytes_read(tables: Mapping[str, Table[Any]]) -> NDArray[np.float64]:
    """For each row of `inputs`, the size of its file or, for a stream, the part that the job needs."""
    inputs, sizes = tables["inputs"], dict(tables["files"].zipped("file", "bytes"))
    read = np.array(list(map(sizes.get, inputs.column("file"), repeat(0))), dtype=float)
    if any(tables["submissions"].column("stream")):
        shares = dict(tables["submissions"].zipped("job", "stream"))
        read *= [shares.get(job) or 1.0 for job in inputs.column("job")]
    return read


def _byte_hit_rate(tables: Mapping[str, Table[Any]]) -> float | None:
    """Of the bytes that jobs read from files without a master or a protected copy at their sites."""
    read, found = bytes_read(tables), np.array(tables["inputs"].column("found"), dtype=object)
    whole = fsum(read[found != "master"])
    return fsum(read[found == "hit"]) / whole if whole else None


def _mean(values: Sequence[float]) -> float | None:
    return fsum(values) / len(values) if values else None
