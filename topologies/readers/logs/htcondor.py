"""HTCondor's history, as `condor_history` prints it with `-long`, `-json`, `-jsonl` or `-af:h`."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from actors.plugin.quantities import NUMBER, SIZE
from actors.plugin.settings import clean_name
from topologies import limits
from topologies.errors import Place, ScenarioError
from topologies.readers.logs.records import (
    NEVER_STARTED,
    NO_RUNTIME,
    NO_SUBMIT,
    UNFINISHED,
    Record,
    Tally,
    count,
    first_of,
    in_order,
)
from topologies.readers.tables import TableLayout, read_table
from topologies.readers.times import Calendar, seconds
from topologies.reading import count_lines, open_table, read_large_text

_TEXT = ("ID", "GlobalJobId", "Owner", "User")
_STARTS = ("JobStartDate", "JobCurrentStartDate")
_CORES = ("CpusProvisioned", "RequestCpus")
_MEMORY = ("MemoryProvisioned", "RequestMemory")
_REQUESTS = {"RequestWalltime": 1, "MaxRuntime": 1, "MaxWallTimeMins": 60, "AllowedExecuteDuration": 1}
"""HTCondor has no one attribute for the time asked for. These are common, each with its unit in seconds."""
_COUNTS = ("ClusterId", "ProcId", "JobUniverse", "JobStatus", "NumJobStarts", "MaxHosts")
_LAYOUT = TableLayout(
    columns=(
        *_TEXT,
        "QDate",
        *_STARTS,
        "CompletionDate",
        "RemoteWallClockTime",
        *_CORES,
        *_MEMORY,
        *_REQUESTS,
        *_COUNTS,
    ),
    text=_TEXT,
    wanted="of condor_history -af:jh Owner QDate JobStartDate RemoteWallClockTime RequestCpus RequestMemory",
    needed=(("QDate",), ("RemoteWallClockTime", "CompletionDate"), ("RemoteWallClockTime", *_STARTS)),
    is_open=True,
    free_text=("Args", "Arguments", "Cmd", "RemoveReason", "HoldReason", "JobBatchName"),
    blanks=("undefined", "none", "null", "error", "nan"),
)
_SPELLINGS = {column.lower(): column for column in _LAYOUT.columns}
_ON_THE_SUBMIT_HOST = (7, 12)
"""The scheduler and local universes."""
_NUMBER = re.compile(r"[\d.,' ]+([eE][-+]?\d\d?)?")
_RUNNING = 2
_CHARACTERS_SEEN = 10_000


def read_htcondor(path: Path, tally: Tally, calendar: Calendar) -> list[Record]:
    """Return the jobs that started, by their ids. A history lists the latest first, which must not decide ties."""
    records: dict[object, Record] = {}
    for number, (cells, place) in enumerate(_ads(path), 1):
        limits.within(limits.JOBS, number, "jobs", place)
        try:
            if (record := _record(_name(cells, number), cells, calendar, tally)) is not None:
                # Exports that overlap repeat a job. Two submit hosts may use one id, but hardly in the same second.
                identity = (record.name, record.submit, record.user)
                records[identity] = max(records.get(identity, record), record, key=lambda each: each.runtime or 0)
        except ValueError as error:
            raise ScenarioError(f"job {number}: {error}" if place.line is None else str(error), place) from None
    return sorted(records.values(), key=lambda record: [int(part) for part in re.findall(r"\d+", record.name)])


def _ads(path: Path) -> Iterator[tuple[Mapping[str, str], Place]]:
    """Return each job's attributes, in whichever form the file has them."""
    with open_table(path, errors="replace") as file:
        beginning = file.read(_CHARACTERS_SEEN)
    if beginning.lstrip().startswith(("[", "{")):
        return _json_ads(path)
    count_lines(path, most=limits.TABLE_BYTES)
    return _long_ads(path) if re.search(r"(?m)^\w+ = .*\n\w+ = ", beginning) else read_table(path, _LAYOUT)


def _long_ads(path: Path) -> Iterator[tuple[Mapping[str, str], Place]]:
    """Yield the attributes of each job in the long format.

    An empty line ends each ad or, in HTCondor's own history file, a line of stars.
    """
    cells: dict[str, str] = {}
    with open_table(path, errors="replace") as file:
        for number, line in enumerate(file, 1):
            key, equals, value = line.partition(" = ")
            if not equals or line.startswith("***"):
                if cells:
                    yield cells, Place(str(path), number - 1)
                cells = {}
            elif (column := _SPELLINGS.get(key.strip().lower())) and value.strip().lower() not in _LAYOUT.blanks:
                cells[column] = value.strip().strip('"')
    if cells:
        yield cells, Place(str(path), number)


def _json_ads(path: Path) -> Iterator[tuple[Mapping[str, str], Place]]:
    text, place = read_large_text(path), Place(str(path))
    try:
        if text.lstrip().startswith("["):
            ads = msgspec.json.decode(text, type=list[msgspec.Raw])
        else:
            ads = msgspec.json.Decoder(msgspec.Raw).decode_lines(text)
        for ad in ads:
            pairs = msgspec.json.decode(ad, type=dict[str, Any]).items()
            known = ((_SPELLINGS.get(key.lower()), value) for key, value in pairs if value is not None)
            yield {column: str(value) for column, value in known if column}, place
    except (msgspec.DecodeError, RecursionError) as error:
        raise ScenarioError(f"not a list of jobs in JSON: {error}", place) from None


def _name(cells: Mapping[str, str], number: int) -> str:
    if "ClusterId" in cells:
        return f"{first_of(cells, count, 'ClusterId')}.{first_of(cells, count, 'ProcId') or 0}"
    whole = cells.get("GlobalJobId", "").split("#")
    return clean_name(cells.get("ID") or (whole[1] if len(whole) == 3 else number))


def _record(name: str, cells: Mapping[str, str], calendar: Calendar, tally: Tally) -> Record | None:
    """Return a job's record, or None if the job is skipped, in which case `tally` counts the reason."""

    def moment(*columns: str) -> float | None:
        """Return the time in the first of these columns that has one. A time of 0 means never."""
        return first_of(
            {key: cells[key] for key in columns if cells.get(key, "0") != "0"}, calendar.timestamp, *columns
        )

    submit, start, end = first_of(cells, calendar.timestamp, "QDate"), moment(*_STARTS), moment("CompletionDate")
    runtime = first_of(cells, seconds, "RemoteWallClockTime")
    latest = moment(*reversed(_STARTS)) if runtime is None and end else None
    if calendar.repeated:
        submit, start, latest, end = in_order((submit, start, latest, end), None, calendar, tally)
    if end and latest:
        runtime = end - latest
    if first_of(cells, count, "JobUniverse") in _ON_THE_SUBMIT_HOST:
        tally["skipped for running on the submit host, as DAGMan does"] += 1
    elif submit is None:
        tally[NO_SUBMIT] += 1
    elif not start and not runtime:
        tally[NEVER_STARTED] += 1
    elif runtime is None or runtime < 0:
        tally[NO_RUNTIME] += 1
    else:
        cores, hosts = _number(cells, _CORES), first_of(cells, count, "MaxHosts") or 1
        memory = _number(cells, _MEMORY)
        tally["given one core, for lack of a number in RequestCpus"] += not cores
        tally["without memory, since RequestMemory is an expression"] += memory is None and _MEMORY[1] in cells
        tally[UNFINISHED] += first_of(cells, count, "JobStatus") == _RUNNING
        if "RemoteWallClockTime" in cells and (first_of(cells, count, "NumJobStarts") or 0) > 1:
            tally["started several times, and given the time of all starts in one piece"] += 1
        request = next((asked * unit for key, unit in _REQUESTS.items() if (asked := _number(cells, (key,)))), None)
        record = Record(name, submit, runtime, max(round(cores or 1), 1) * hosts, request)
        record.wait = start - submit if start and start >= submit else None
        record.user = first_of(cells, clean_name, "Owner", "User")
        record.memory = round(min((memory or 0) * 2**20 * hosts, SIZE.most))
        return record
    return None


def _number(cells: Mapping[str, str], columns: tuple[str, ...]) -> float | None:
    """Return the first of these attributes that is a number. A request may also be an expression."""
    numbers = {column: cells[column] for column in columns if _NUMBER.fullmatch(cells.get(column, ""))}
    return first_of(numbers, lambda text: min(float(text) if text.isdecimal() else NUMBER.read(text), 1e9), *columns)
