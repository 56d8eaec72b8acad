"""Job lists in CSV. They are converted by column, and a single row is looked at only to say what is wrong with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import TypeAdapter

from actors.plugin.distributions import Drawn
from actors.plugin.quantities import Quantity
from actors.plugin.settings import Tagging, clean_name
from topologies.errors import Place, ScenarioError, blaming
from topologies.readers.day_counts import DayCounts
from topologies.readers.recognising import naming_other_formats
from topologies.readers.tables import Block, TableLayout, clean_names, read_blocks
from topologies.readers.times import CLOCK_CHANGE, Calendar, is_date, seconds
from topologies.schema.validation import validate
from topologies.schema.workload import JobKeys

_TEXT = ("name", "inputs", "site", "origin", "user", "tags")
_COLUMNS = ("name", *(key for key in JobKeys.model_fields if key != "outputs"))
_LAYOUT = TableLayout(_COLUMNS, _TEXT, wanted="name, and length or runtime", key="name")
_TIMES = ("submit", "runtime", "estimate", "walltime", "deadline")
_WORDS = ("access", "read")
"""The columns whose values, and not only their being filled, decide whether a row's keys go together."""


class JobRows(NamedTuple):
    """This holds some thousands of a table's jobs."""

    names: list[str]
    places: list[Place]
    values: dict[str, list[Any]]
    """The value of each key that has a column, or its default for an empty cell. `inputs` have spaces between."""


def read_job_table(path: Path, notes: list[str], as_format_1: bool) -> Iterator[JobRows]:
    """Yield a table's jobs, in its order, and add remarks to `notes`. Raises ScenarioError, which names the row."""
    reader, day_counts = _JobReader(path, notes), DayCounts()
    with naming_other_formats(path, "table"):
        for block in read_blocks(path, _LAYOUT):
            try:
                jobs = reader.jobs_of(block)
            except ValueError:
                for index in range(len(block.lines)):
                    reader.validated(block, index)
                raise
            day_counts.consider(block.cells.get("submit", ()))
            yield jobs
    if not as_format_1:
        with blaming(Place(str(path)), "submit"):
            day_counts.refuse("format the cells as dates")


class _JobReader:
    """This converts the rows of one job table, a block at a time."""

    def __init__(self, path: Path, notes: list[str]) -> None:
        self._path = path
        self._notes = notes
        self._calendar = Calendar()
        self._kinds: dict[tuple[Any, ...], JobKeys] = {}

    def jobs_of(self, block: Block) -> JobRows:
        """Convert each column at once. Raises ValueError, which need not name the first row that is wrong."""
        values = self._words(block)
        for column in (column for column in _COLUMNS[1:] if column in block.cells and column not in _WORDS):
            cells = block.cells[column]
            if column == "deadline" and self._calendar.has_dates:  # It may count from the row's own submission.
                values[column] = self._times(column, cells, block.cells["submit"])
                continue
            filled = list(filter(None, dict.fromkeys(cells)))
            converted = self._converted(column, filled)
            if len(filled) < len(cells):
                known = dict(zip(filled, converted, strict=True)) | {"": _default(column)}
                converted = list(map(known.__getitem__, cells))
            values[column] = converted
        places = map(tuple.__new__, repeat(Place), zip(repeat(block.source), block.lines))
        return JobRows(clean_names(block.cells["name"]), list(places), values)

    def validated(self, block: Block, index: int) -> JobKeys:
        """Validate one row as if it stood in a scenario. Raises ScenarioError."""
        cells, place = block.row(index), block.place(index)
        with blaming(place, "name"):
            name = clean_name(cells.pop("name"))
        keys: dict[str, Any] = {**cells, "inputs": cells.get("inputs", "").split()}
        for column in (column for column in _TIMES if column in cells):
            with blaming(place, column):
                keys[column] = self._in_seconds(column, cells[column], cells.get("submit", ""))
        return validate(JobKeys, keys, f"job {name}", place)

    def _words(self, block: Block) -> dict[str, list[Any]]:
        """Check that the keys go together in one row of each kind, and return the columns that make the kinds."""
        marks: list[Iterable[Any]] = [
            own if column in _WORDS else map(bool, own)
            for column, own in block.cells.items()
            if column in (*_WORDS, "length", "runtime")
        ]
        kinds = list(zip(*marks, strict=True)) or [()]
        for kind in dict.fromkeys(kinds):
            if kind not in self._kinds:
                self._kinds[kind] = self.validated(block, kinds.index(kind))
        return {key: [getattr(self._kinds[kind], key) for kind in kinds] for key in _WORDS if key in block.cells}

    def _converted(self, column: str, texts: list[str]) -> list[Any]:
        if column == "inputs":
            names = list(set(" ".join(texts).split()))
            if clean_names(names) == names:
                return texts
            return [" ".join(map(clean_name, text.split())) for text in texts]
        if column == "tags":
            return list(map(_tag_reader(), texts))
        if column in _TEXT:
            return clean_names(texts)
        try:
            return _quantity(column).read_all(texts)
        except ValueError:
            if column not in _TIMES:
                raise
        return self._times(column, texts, [""] * len(texts))

    def _times(self, column: str, texts: Sequence[str], submits: Sequence[str]) -> list[Any]:
        """Convert a column that may have dates, and times that are written like a clock's."""
        written = [str(each) for each in map(partial(self._in_seconds, column), texts, submits)]
        numbers = iter(_quantity(column).read_all(list(filter(None, written))))
        return [next(numbers) if text else _default(column) for text in written]

    def _in_seconds(self, column: str, text: str, submit: str) -> float | str:
        """Return the seconds of a date or of a time like a clock's, and any other text as it is."""
        if not is_date(text):
            return seconds(text) if ":" in text else text
        if column == "submit":
            return self._calendar.moment(text) - self._first_date
        if column == "deadline" and is_date(submit):
            return self._calendar.moment(text) - self._calendar.moment(submit)
        raise ValueError(f"{text} is a date; only submit can be one, and with it deadline")

    @cached_property
    def _first_date(self) -> float:
        """The earliest submission, which becomes time 0."""
        moments = []
        for block in read_blocks(self._path, _LAYOUT):
            for index, text in enumerate(block.cells["submit"]):
                try:
                    if not text:
                        raise ValueError("the cell is empty, but other rows have dates; give it one")
                    moments.append(self._calendar.moment(text))
                except ValueError as error:
                    raise ScenarioError(f"submit: {error}", block.place(index)) from None
        first = min(moments)
        if self._calendar.may_have_missed_a_change(first, max(moments)):
            self._notes.append(f"{self._path.name}: {CLOCK_CHANGE}; write each with its offset, as in 14:30:00+02:00")
        return first


@cache
def _tag_reader() -> Callable[[str], Any]:
    return TypeAdapter(Tagging).validate_python


@cache
def _default(column: str) -> Any:
    if column == "inputs":
        return ""
    return None if JobKeys.model_fields[column].default is None else getattr(JobKeys(runtime=0), column)


@cache
def _quantity(column: str) -> Quantity:
    """Find the unit and the range that the schema declares for a key."""
    parts: list[Any] = [JobKeys.model_fields[column].rebuild_annotation()]
    for part in parts:
        parts += get_args(part)
    return next(part.quantity for part in parts if isinstance(part, Drawn))
