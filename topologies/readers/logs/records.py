"""What all logs have in common."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import product
from typing import TypeAlias, TypeVar

from msgspec import Struct

from actors.plugin.quantities import COUNT
from topologies.readers.times import Calendar

Value = TypeVar("Value")
Moments: TypeAlias = tuple[float | None, ...]
Tally: TypeAlias = Counter[str]
"""How many records were skipped or repaired, by the words that follow `3 records` in a note."""

NO_SUBMIT = "skipped for an unknown submit time"
NO_RUNTIME = "skipped for an unknown run time"
NO_CORES = "skipped for having no processors"
NEVER_STARTED = "skipped for never having started"
UNFINISHED = "still running when the log was written, and given the time used so far"


class Record(Struct, gc=False):
    """A record is a job as its log has it, on the log's clock. It has a run time, or a length in flop for each core."""

    name: str
    submit: float
    runtime: float | None
    cores: int
    request: float | None = None
    """The time that was asked for."""
    wait: float | None = None
    user: str | None = None
    memory: int = 0
    """This is in bytes, and for the whole job."""
    partition: str | None = None
    preceding: str | None = None
    """The job that had to end first."""
    think_time: float = 0.0
    length: float | None = None


def first_of(cells: Mapping[str, str], read: Callable[[str], Value], *columns: str) -> Value | None:
    """Read the first of these columns that has a value. A ValueError names the column."""
    for column in columns:
        if column in cells:
            try:
                return read(cells[column])
            except ValueError as error:
                raise ValueError(f"{column}: {error}") from None
    return None


def in_order(moments: Moments, runtime: float | None, calendar: Calendar, tally: Tally) -> Moments:
    """Settle those of a job's moments that lie in the hour which comes twice when clocks go back.

    The moments are listed as they follow each other in a job's life, and the last two are `runtime` apart. Of several
    readings that fit, the shortest and then the earliest is returned, and the job is counted in `tally`.
    """
    if calendar.repeated.keys().isdisjoint(moments):
        return moments

    def misfit(reading: Moments) -> tuple[bool, bool]:
        known, (start, end) = [each for each in reading if each is not None], reading[-2:]
        is_off = runtime is not None and start is not None and end is not None and abs(end - start - runtime) > 60
        return known != sorted(known), is_off

    def length(reading: Moments) -> float:
        known = [each for each in reading if each is not None]
        return known[-1] - known[0]

    choices = [(each, calendar.repeated[each]) if each in calendar.repeated else (each,) for each in moments]
    readings = list(product(*choices))
    least = min(map(misfit, readings))
    fitting = [reading for reading in readings if misfit(reading) == least]
    tally["possibly an hour out, for a time in the hour that came twice when the clocks went back"] += len(fitting) > 1
    return min(fitting, key=length)


def count(text: str) -> int:
    """Read a whole number, which may be 0."""
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return 0 if text == "0.0" else int(COUNT.read(text))
