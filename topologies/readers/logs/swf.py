"""Job traces in the Standard Workload Format of the Parallel Workloads Archive."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress, count, islice
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actors.plugin.quantities import COUNT, DURATION, SIZE
from actors.plugin.settings import clean_name
from topologies.errors import Place, ScenarioError
from topologies.readers.logs.records import NEVER_STARTED, NO_CORES, NO_RUNTIME, NO_SUBMIT, Record, Tally
from topologies.readers.tables import clean_names
from topologies.reading import count_lines, lines_of, open_table

_FIELDS = 18
_NEEDED = {"submit time": 1, "run time": 3, "allocated processors": 4, "requested processors": 7, "requested time": 8}
_WAIT, _USED_MEMORY, _REQUESTED_MEMORY, _STATUS, _USER, _PARTITION, _PRECEDING, _THINK = 2, 6, 9, 10, 11, 15, 16, 17
_NAME = 0
_TEXTS = _NAME, _USER
_READ = sorted({*range(_FIELDS)} - {5, 12, 13, 14})
"""The time on the processor, the group, the program and the queue are not used."""
_ROW = np.dtype([(str(field), object if field in _TEXTS else float) for field in _READ])
_PARTS = (2, 3, 4)
"""The statuses of a part of a preempted job: one that was continued, and the last of a job that ended well or not."""
_CANCELLED = 5
_LINES_ABOVE_RECORDS = 50
_LINES_IN_A_BLOCK = 4096
_MOST_USUAL_MEMORY = 256 * 2**30
"""If a log's usual job asks for more than this for each processor, the log does not count in kB for each."""


def read_swf(path: Path, tally: Tally, *, as_format_1: bool = False) -> list[Record]:
    """Return the usable records. Failed and cancelled jobs are among them, since those used processors too."""
    count_lines(path)
    # Comments are often in older encodings, and are not used.
    with open_table(path, errors="replace") as file:
        reader = _RecordReader(str(path), tally, as_format_1)
        for numbers, lines in _blocks(lines_of(file)):
            reader.add(numbers, lines)
    records = reader.records
    if not as_format_1 and not set(_PARTS).isdisjoint(reader.statuses):
        records = _joined(zip(records, reader.statuses, strict=True), tally)
    memories = [record.memory / record.cores for record in records if record.memory]
    if memories and np.median(memories) > _MOST_USUAL_MEMORY:
        tally["with memory left out, since the log's values are too large to be kB for each processor"] = len(memories)
        for record in records:
            record.memory = 0
    return records


def _blocks(file: Iterator[str]) -> Iterator[tuple[list[int], list[str]]]:
    """Yield the line numbers and the lines of the records, a block at a time.

    A title and a row of column names may stand above the first record.
    """
    room_above, first = _LINES_ABOVE_RECORDS, 1
    while block := list(islice(file, _LINES_IN_A_BLOCK)):
        is_record = [line.lstrip()[:1] not in ";#" for line in block]  # Nor is an empty line.
        for index in compress(range(len(block)), is_record):
            if not (room_above and _is_title(_fields_of(block[index]))):
                room_above = 0
                break
            is_record[index], room_above = False, room_above - 1
        if any(is_record):
            yield list(compress(count(first), is_record)), list(compress(block, is_record))
        first += len(block)


def _fields_of(line: str) -> list[str]:
    return line.partition(";")[0].split()


def _is_title(fields: list[str]) -> bool:
    return fields[0].strip('"')[:1].isalpha() and sum(_number(each) > -2 for each in fields) < 5


class _Fields:
    """This splits the lines of some records into their fields. Raises ValueError if one has too few."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        read = partial(np.loadtxt, lines, _ROW, comments=";", usecols=_READ, ndmin=1)
        try:
            self._table: Any = read()
        except ValueError:  # Real logs have words among their numbers, which numpy's own converter refuses.
            self._table = read(converters={field: _number for field in _READ if field not in _TEXTS})

    def __getitem__(self, field: int) -> NDArray[Any]:
        """Return one field of each record: its text if it is among `_TEXTS`, and else its number or NaN."""
        cells: NDArray[Any] = self._table[str(field)]
        return cells

    def text(self, row: int, field: int) -> str:
        return _fields_of(self._lines[row])[field]


class _RecordReader:
    """This gathers the records that have a run time and processors, and the status of each."""

    def __init__(self, source: str, tally: Tally, as_format_1: bool) -> None:
        self.records: list[Record] = []
        self.statuses: list[float] = []
        self._source, self._tally, self._as_format_1 = source, tally, as_format_1
        self._last_submit = nan

    def add(self, numbers: list[int], lines: list[str]) -> None:
        """Convert these records by column. Raises ScenarioError, which names the first line that is wrong."""
        try:
            names, users, (submit, runtime, allocated, requested, request) = _required(fields := _Fields(lines))
        except ValueError:
            self._refuse(numbers, lines)
            raise
        # A record without a submit time takes the last one before it.
        latest = np.maximum.accumulate(np.where(submit >= 0, np.arange(len(lines)), -1))
        submitted, status = np.append(submit, self._last_submit)[latest], fields[_STATUS]
        self._last_submit = submitted[-1]
        cores = np.where(allocated > 0, allocated, requested)
        is_usable, counted = np.ones(len(lines), dtype=bool), {}
        for why, lacks in (
            (NO_SUBMIT, np.isnan(submitted)),
            (NO_RUNTIME, runtime < 0),
            (NO_CORES, cores <= 0),
            (NEVER_STARTED, (status == _CANCELLED) & (runtime == 0) & (allocated <= 0) & (not self._as_format_1)),
        ):
            counted[why], is_usable = is_usable & lacks, is_usable & ~lacks
        is_late = is_usable & (submit < 0) & ~np.isin(status, _PARTS)
        counted["given the submit time of the one before, for lack of their own"] = is_late
        counted["given their requested processors, for lack of allocated ones"] = is_usable & (allocated <= 0)
        for why in sorted((why for why in counted if counted[why].any()), key=lambda why: counted[why].argmax()):
            self._tally[why] += int(counted[why].sum())
        wait, *optional = _optional(fields, np.maximum(cores, 1))
        needed = submitted.tolist(), runtime.tolist(), cores.astype(int).tolist(), _known(request, request > 0)
        self.records += compress(map(Record, names, *needed, wait, users, *optional), is_usable.tolist())
        self.statuses += status[is_usable].tolist()

    def _refuse(self, numbers: list[int], lines: list[str]) -> None:
        """Raise ScenarioError for the first line that is too short or, if none is, the first with a wrong value."""
        for number, line in zip(numbers, lines, strict=True):
            if (found := len(_fields_of(line))) < _FIELDS:
                cause = f"a record has {_FIELDS} fields with spaces between, not {found}; comments begin with ;"
                raise ScenarioError(cause, Place(self._source, number)) from None
        for number, line in zip(numbers, lines, strict=True):
            try:
                _required(_Fields([line]))
            except ValueError as error:
                raise ScenarioError(str(error), Place(self._source, number)) from None


def _required(fields: _Fields) -> tuple[list[str], list[str | None], list[NDArray[np.float64]]]:
    """Return the names, the users, and the numbers without which a record is wrong. Raises ValueError."""
    names, numbers = clean_names(fields[_NAME].tolist()), []
    for what, column in _NEEDED.items():
        is_counted, values = what.endswith("processors"), fields[column]
        is_sound = (abs(values) <= (COUNT if is_counted else DURATION).most) & (
            (values == values.round()) | (not is_counted)
        )
        if not is_sound.all():
            text = fields.text(int(is_sound.argmin()), column)
            raise ValueError(f"the {what} (field {column + 1}) cannot be {text[:30]!r}")
        numbers.append(values)
    written = fields[_USER].tolist()
    users = {text: None if _number(text) < 0 else clean_name(text) for text in set(written)}
    return names, list(map(users.__getitem__, written)), numbers


def _optional(fields: _Fields, cores: NDArray[np.float64]) -> list[list[Any]]:
    """Return the waits, memories, partitions, preceding jobs and think times.

    Real logs put all sorts of things into these fields, so what is not a number counts as unknown.
    """
    wait, requested, used = fields[_WAIT], fields[_REQUESTED_MEMORY], fields[_USED_MEMORY]
    kilobytes = np.where(requested > 0, requested, np.where(used > 0, used, 0)).clip(max=SIZE.most)
    different, codes = np.unique(fields[_PARTITION], return_inverse=True)
    partitions = [str(int(number)) if 1 <= number <= COUNT.most else None for number in different.tolist()]
    parents: list[str | None] = [None] * len(cores)
    for row in (fields[_PRECEDING] > 0).nonzero()[0].tolist():
        parent = fields.text(row, _PRECEDING)
        parents[row] = None if parent == fields[_NAME][row] else parent
    return [
        _known(wait, (wait >= 0) & (wait <= DURATION.most)),
        np.minimum(kilobytes * 1024 * cores, SIZE.most).round().astype(np.int64).tolist(),
        np.array(partitions, object).take(codes).tolist(),
        parents,
        np.fmax(fields[_THINK], 0).tolist(),
    ]


def _known(values: NDArray[np.float64], is_known: NDArray[np.bool_]) -> list[float | None]:
    known: list[float | None] = np.where(is_known, values.astype(object), np.array(None)).tolist()
    return known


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
