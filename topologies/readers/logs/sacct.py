"""What Slurm's `sacct` prints, with whichever columns its user chose."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from actors.plugin.quantities import SIZE
from actors.plugin.settings import clean_name
from topologies.errors import ScenarioError
from topologies.readers.logs.records import (
    NEVER_STARTED,
    NO_CORES,
    NO_RUNTIME,
    NO_SUBMIT,
    UNFINISHED,
    Record,
    Tally,
    count,
    first_of,
    in_order,
    submissions_by_number,
)
from topologies.readers.tables import TableLayout, read_table
from topologies.readers.times import Calendar, seconds
from topologies.reading import count_lines

_TEXT = ("JobID", "JobIDRaw", "User", "UID", "State", "Partition", "AllocTRES", "ReqTRES")
_MOMENTS = ("Submit", "Eligible", "Start", "End")
_AMOUNTS = ("Elapsed", "ElapsedRaw", "Timelimit", "TimelimitRaw", "NCPUS", "AllocCPUS", "ReqCPUS", "ReqMem", "NNodes")
_LAYOUT = TableLayout(
    columns=(*_TEXT, *_MOMENTS, *_AMOUNTS),
    text=_TEXT,
    wanted="of sacct -a -X -P -o JobID,User,Partition,Submit,Start,Elapsed,Timelimit,NCPUS,AllocTRES,State",
    needed=(
        ("JobID", "JobIDRaw"),
        ("Submit", "Eligible"),
        ("Elapsed", "ElapsedRaw", "End"),
        ("Elapsed", "ElapsedRaw", "Start"),
        ("NCPUS", "AllocCPUS", "AllocTRES", "ReqCPUS", "ReqTRES"),
    ),
    is_open=True,
    free_text=("JobName", "Comment", "AdminComment", "SystemComment", "Constraints", "SubmitLine", "WorkDir", "Extra"),
    blanks=("none", "unknown", "unlimited", "partition_limit", "partition+", "invalid", "n/a", "nan"),
)
_MEMORY = re.compile(r"(\d{1,18}(?:[.,]\d{1,9})?)([KMGTP]?)([NC]?)\??")
_NUMBER = re.compile(r"\d{1,18}")
_SECONDS_HELD = 60

_Identity: TypeAlias = tuple[str, str | None, str | None]
"""A job's id, submission and start, as the log writes them."""


def read_sacct(path: Path, tally: Tally, calendar: Calendar) -> list[Record]:
    """Return the jobs that started. Their steps, which have rows of their own, are not jobs."""
    count_lines(path)
    records: dict[_Identity, Record] = {}
    running: set[_Identity] = set()
    doubtful: dict[_Identity, Mapping[str, str]] = {}
    for cells, place in read_table(path, _LAYOUT):
        try:
            name = first_of(cells, _job_id, "JobID", "JobIDRaw")
            if name is None:
                raise ValueError("the row has no JobID")
            identity = name, cells.get("Submit"), cells.get("Start")
            if "." in name:
                tally["passed over as steps of a job"] += 1
                continue
            earlier = records.get(identity)
            tally["skipped for repeating an earlier row"] += earlier is not None
            record = _record(name, cells, calendar, tally if earlier is None else Counter())
            # Of two exports that overlap, the earlier one has only the time that a job had used by then.
            if record is not None and (earlier is None or (record.runtime or 0) > (earlier.runtime or 0)):
                records[identity] = record
                is_running = cells.get("State", "").upper().startswith(("RUNNING", "SUSPENDED"))
                (running.add if is_running else running.discard)(identity)
                if calendar.repeated and first_of(cells, calendar.timestamp, "Submit") in calendar.repeated:
                    doubtful[identity] = cells
        except ValueError as error:
            raise ScenarioError(str(error), place) from None
    tally[UNFINISHED] = len(running)
    records.update(_settled_by_ids(doubtful, calendar))
    return list(records.values())


def _settled_by_ids(rows: Mapping[_Identity, Mapping[str, str]], calendar: Calendar) -> dict[_Identity, Record]:
    """Read again the jobs that were submitted in an hour that came twice, now that the ids of them all are known."""
    # The tasks of an array, such as 41_7, were submitted together under the first number.
    numbers = {identity: int(number[0]) for identity in rows if (number := _NUMBER.match(identity[0]))}
    numbered = [(number, calendar.timestamp(rows[identity]["Submit"])) for identity, number in numbers.items()]
    likely = submissions_by_number(numbered, calendar)
    return {
        identity: record
        for identity, number in numbers.items()
        if (record := _record(identity[0], rows[identity], calendar, Counter(), likely.get(number)))
    }


def _record(
    name: str, cells: Mapping[str, str], calendar: Calendar, tally: Tally, likely_submit: float | None = None
) -> Record | None:
    submit, eligible, start, end = (first_of(cells, calendar.timestamp, column) for column in _MOMENTS)
    elapsed = first_of(cells, _duration, "Elapsed", "ElapsedRaw")
    if calendar.repeated:
        submit, eligible, start, end = in_order((submit, eligible, start, end), elapsed, calendar, tally, likely_submit)
    submit, state = eligible if submit is None else submit, cells.get("State", "").upper()
    span = None if start is None or end is None else end - start
    runtime = span if elapsed is None else elapsed
    resources = first_of(cells, _resources, "AllocTRES", "ReqTRES") or {}
    cores = first_of(cells, _cpus, "NCPUS", "AllocCPUS") or first_of(resources, _cpus, "cpu")
    cores = cores or first_of(cells, _cpus, "ReqCPUS")
    # A job that was cancelled in the queue has no start or, in older versions, one that equals its end.
    if not runtime and (state.startswith(("PENDING", "CANCEL")) or (start is None and not state.startswith("COMPL"))):
        tally[NEVER_STARTED] += 1
    elif submit is None:
        tally[NO_SUBMIT] += 1
    elif runtime is None or runtime < 0:
        tally[NO_RUNTIME] += 1
    elif not cores:
        tally[NO_CORES] += 1
    else:
        if eligible is not None and eligible - submit > _SECONDS_HELD:
            tally["held or waiting for other jobs after submission; here they can start at once"] += 1
        if span is not None and abs(span - runtime) == 3600 and calendar.has_local_dates:
            if calendar.zone is None:
                raise ValueError(
                    "End minus Start differs from Elapsed by an hour, as when the clocks change for summer time; "
                    "name the log's time zone in workload.trace.timezone, as in Europe/Berlin or UTC"
                )
            tally[f"whose End minus Start differs from Elapsed by an hour; is the log's zone {calendar.zone}?"] += 1
        minutes = first_of(cells, count, "TimelimitRaw")
        request = first_of(cells, _duration, "Timelimit") or (minutes and 60.0 * minutes) or None
        record = Record(
            name, submit, runtime, cores, request, None if start is None or start < submit else start - submit
        )
        record.user, record.partition = first_of(cells, _whole, "User", "UID"), cells.get("Partition")
        record.memory = _memory(resources.get("mem") or cells.get("ReqMem"), cores, cells, resources, tally)
        return record
    return None


def _job_id(text: str) -> str:
    """Read an id. A step, or the part of an array that has not started, is no job, so its id may be cut short."""
    return clean_name(text) if "." in text or "[" in text else _whole(text)


def _whole(text: str) -> str:
    return clean_name(_uncut(text))


def _uncut(text: str) -> str:
    if text.endswith("+"):
        raise ValueError(f"sacct has cut {text} short; write the log with sacct -P")
    return text


def _duration(text: str) -> float:
    """Read a length of time. Where Slurm writes only two parts, they are minutes and seconds."""
    return seconds(f"0:{text:0>5}" if re.fullmatch(r"\d\d?:[\d.]+", text) else _uncut(text))


def _cpus(text: str) -> int:
    """Read a count of processors or nodes. Some versions write 2048 as 2K."""
    thousands = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)K", text)
    return round(float(thousands[1]) * 1024) if thousands else count(text)


def _resources(text: str) -> dict[str, str]:
    """Read a list such as `cpu=32,mem=500G,node=1`. The last entry of one that was cut short is left out."""
    return {key.lower(): value.upper() for key, value in re.findall(r"([^,=]+)=([^,+]+)(?:,|$)", text)}


def _memory(text: str | None, cores: int, cells: Mapping[str, str], resources: Mapping[str, str], tally: Tally) -> int:
    """Return the bytes of memory for the whole job.

    Before Slurm 21.08, a request ends in `c` if it is for each core, and in `n` if it is for each node.
    """
    if text is None:
        is_cut = any(cells.get(column, "").endswith("+") for column in ("AllocTRES", "ReqTRES"))
        tally["without memory, since sacct has cut the list of resources short; use sacct -P"] += is_cut
        return 0
    if (amount := _MEMORY.fullmatch(text.upper())) is None:
        raise ValueError(f"the memory cannot be {text[:30]!r}; sacct writes it as in 500M or 4G")
    size = float(amount[1].replace(",", ".")) * 1024 ** ("KMGTP".index(amount[2] or "M") + 1)
    if amount[3] == "N":
        nodes = first_of(cells, _cpus, "NNodes") or first_of(resources, _cpus, "node")
        tally["given the memory of one node, for lack of the column NNodes"] += bool(size) and not nodes
        size *= nodes or 1
    return round(min(size * (cores if amount[3] == "C" else 1), SIZE.most))
