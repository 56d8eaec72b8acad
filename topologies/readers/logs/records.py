"""What all logs have in common."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

from msgspec import Struct

from actors.plugin.quantities import COUNT

Value = TypeVar("Value")
Tally: TypeAlias = Counter[str]
"""How many records were skipped or repaired, by the words that follow `3 records` in a note."""

NO_SUBMIT = "skipped for an unknown submit time"
NO_RUNTIME = "skipped for an unknown run time"
NO_CORES = "skipped for having no processors"
NEVER_STARTED = "skipped for never having started"
UNFINISHED = "still running when the log was written, and given the time used so far"


class Record(Struct, gc=False):
    """A job as its log has it, on the log's own clock. It has a run time or, in flop for each core, a length."""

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


def count(text: str) -> int:
    """Read a whole number, which may be 0."""
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return 0 if text == "0.0" else int(COUNT.read(text))
