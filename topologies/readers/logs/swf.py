"""Job traces in the Standard Workload Format of the Parallel Workloads Archive."""

from collections.abc import Iterable, Iterator
from math import nan
from pathlib import Path
from statistics import median

from actors.plugin.quantities import COUNT, DURATION, SIZE
from actors.plugin.settings import clean_name
from topologies.errors import Place, ScenarioError
from topologies.readers.logs.records import NEVER_STARTED, NO_CORES, NO_RUNTIME, NO_SUBMIT, Record, Tally
from topologies.reading import count_lines, open_table

_FIELDS = 18
_NEEDED = {"submit time": 1, "run time": 3, "allocated processors": 4, "requested processors": 7, "requested time": 8}
_WAIT, _USED_MEMORY, _REQUESTED_MEMORY, _STATUS, _USER, _PARTITION, _PRECEDING, _THINK = 2, 6, 9, 10, 11, 15, 16, 17
_PARTS = (2, 3, 4)
"""The statuses of a part of a preempted job: one that was continued, and the last of a job that ended well or not."""
_CANCELLED = 5
_LINES_ABOVE_RECORDS = 50
_MOST_USUAL_MEMORY = 256 * 2**30
"""If a log's usual job asks for more than this for each processor, the log does not count in kB for each."""


def read_swf(path: Path, tally: Tally, *, as_format_1: bool = False) -> list[Record]:
    """Give the usable records. Failed and cancelled jobs are among them, since those used processors too."""
    count_lines(path)
    # Comments are often in older encodings, and are not used.
    with open_table(path, errors="replace") as file:
        usable = _usable(_lines(file, str(path)), str(path), tally, as_format_1)
        records = [record for record, _ in usable] if as_format_1 else _joined(usable, tally)
    memories = [record.memory / record.cores for record in records if record.memory]
    if memories and median(memories) > _MOST_USUAL_MEMORY:
        tally["with memory left out, since the log's values are too large to be kB for each processor"] = len(memories)
        for record in records:
            record.memory = 0
    return records


def _lines(file: Iterable[str], source: str) -> Iterator[tuple[int, list[str]]]:
    """Give each record's line and fields. A title and a row of column names may stand above the first."""
    room_above = _LINES_ABOVE_RECORDS
    for number, line in enumerate(file, 1):
        fields = line.partition(";")[0].split()
        if not fields or fields[0].startswith("#"):
            continue
        if room_above and fields[0].strip('"')[:1].isalpha() and sum(_number(each) > -2 for each in fields) < 5:
            room_above -= 1
            continue
        room_above = 0
        if len(fields) < _FIELDS:
            cause = f"a record has {_FIELDS} fields with spaces between, not {len(fields)}; comments begin with ;"
            raise ScenarioError(cause, Place(source, number))
        yield number, fields


def _usable(
    lines: Iterable[tuple[int, list[str]]], source: str, tally: Tally, as_format_1: bool
) -> Iterator[tuple[Record, float]]:
    """Give each record that has a run time and processors, with its status."""
    previous = None
    for number, fields in lines:
        try:
            name, (submit, runtime, allocated, requested, request) = clean_name(fields[0]), _needed(fields)
            user = None if _number(fields[_USER]) < 0 else clean_name(fields[_USER])
        except ValueError as error:
            raise ScenarioError(str(error), Place(source, number)) from None
        previous, status = submit if submit >= 0 else previous, _number(fields[_STATUS])
        if previous is None:
            tally[NO_SUBMIT] += 1
        elif runtime < 0:
            tally[NO_RUNTIME] += 1
        elif allocated <= 0 and requested <= 0:
            tally[NO_CORES] += 1
        elif status == _CANCELLED and not runtime and allocated <= 0 and not as_format_1:
            tally[NEVER_STARTED] += 1
        else:
            if submit < 0 and status not in _PARTS:
                tally["given the submit time of the one before, for lack of their own"] += 1
            if allocated <= 0:
                tally["given their requested processors, for lack of allocated ones"] += 1
            record = Record(name, previous, runtime, int(allocated if allocated > 0 else requested), user=user)
            record.request = request if request > 0 else None
            _add_optional(record, fields)
            yield record, status


def _needed(fields: list[str]) -> list[float]:
    values = []
    for what, column in _NEEDED.items():
        counted, value = what.endswith("processors"), _number(fields[column])
        if not abs(value) <= (COUNT if counted else DURATION).most or (counted and not value.is_integer()):
            raise ValueError(f"the {what} (field {column + 1}) cannot be {fields[column][:30]!r}")
        values.append(value)
    return values


def _add_optional(record: Record, fields: list[str]) -> None:
    """Real logs put all sorts of things into these fields, so what is not a number counts as unknown."""
    if 0 <= (wait := _number(fields[_WAIT])) <= DURATION.most:
        record.wait = wait
    if (memory := _number(fields[_REQUESTED_MEMORY])) > 0 or (memory := _number(fields[_USED_MEMORY])) > 0:
        record.memory = round(min(memory * 1024 * record.cores, SIZE.most))
    if 1 <= (partition := _number(fields[_PARTITION])) <= COUNT.most:
        record.partition = str(int(partition))
    if _number(fields[_PRECEDING]) > 0 and fields[_PRECEDING] != fields[0]:
        record.preceding, record.think_time = fields[_PRECEDING], max(0.0, _number(fields[_THINK]))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return nan


def _joined(usable: Iterable[tuple[Record, float]], tally: Tally) -> list[Record]:
    """Make one job of a preempted job's parts: the line that sums them up if there is one, or else their sum."""
    records: list[Record] = []
    latest: dict[str, int] = {}
    summed: set[int] = set()
    continued: set[str] = set()
    for record, status in usable:
        position = latest.get(record.name)
        whole = None if position is None else records[position]
        is_part = status in _PARTS
        if position is None or whole is None:
            is_same_job = False
        elif is_part:
            ended = whole.submit + (whole.wait or 0) + (whole.runtime or 0)
            is_same_job = record.name in continued or (position not in summed and record.submit <= ended)
        else:
            is_same_job = position in summed and record.submit == whole.submit
        (continued.add if status == _PARTS[0] else continued.discard)(record.name)
        if position is None or whole is None or not is_same_job:
            latest[record.name] = len(records)
            summed.update([len(records)] * is_part)
            records.append(record)
            continue
        tally["joined to the rest of a preempted job, which runs in one piece"] += 1
        if not is_part:
            records[position] = record
            summed.remove(position)
        elif position in summed:
            whole.runtime, whole.cores = (whole.runtime or 0) + (record.runtime or 0), max(whole.cores, record.cores)
    return records
