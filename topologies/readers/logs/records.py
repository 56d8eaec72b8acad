"""What all logs have in common."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from itertools import pairwise, product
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


def in_order(
    moments: Moments, runtime: float | None, calendar: Calendar, tally: Tally, likely_first: float | None = None
) -> Moments:
    """Settle those of a job's moments that lie in the hour which comes twice when clocks go back.

    The moments are listed as they follow each other in a job's life, and the last two are `runtime` apart. Of several
    readings that fit, those that begin at `likely_first` are preferred, then the shortest and then the earliest, and
    the job is counted in `tally`.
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
    return min(fitting, key=lambda reading: (likely_first not in (None, reading[0]), length(reading)))


def submissions_by_number(numbered: Iterable[tuple[int, float]], calendar: Calendar) -> dict[int, float]:
    """Return the likely submission of each job, given its number and the first reading of a time that came twice.

    Jobs are numbered as they are submitted, so their local times step back where the clocks did. A night whose times
    do not step back exactly once tells nothing, as when a job was requeued and got a new time.
    """
    likely: dict[int, float] = {}
    nights: defaultdict[date, list[tuple[int, float]]] = defaultdict(list)
    for number, moment in sorted(numbered):
        nights[datetime.fromtimestamp(moment, calendar.zone).date()].append((number, moment))
    for jobs in nights.values():
        steps = [number for (_, before), (number, moment) in pairwise(jobs) if moment < before]
        if len(steps) == 1:
            likely |= {number: moment if number < steps[0] else calendar.repeated[moment] for number, moment in jobs}
    return likely


def count(text: str) -> int:
    """Read a whole number, which may be 0."""
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return 0 if text == "0.0" else int(COUNT.read(text))
