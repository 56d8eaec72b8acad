"""Defines how bad input is reported."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class Place(NamedTuple):
    """A place says where some input was written: a file and a line in it, or a command-line option."""

    source: str
    line: int | None = None

    def is_option(self) -> bool:
        return self.source.startswith("--")

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


class Problem(NamedTuple):
    """A problem is one fault in the input. It is kept in parts, so that an editor can show it where it belongs."""

    cause: str
    place: Place | None = None
    subject: str = ""
    missing: str | None = None
    """This is the key that the mapping at `place` lacks, if that is the fault."""

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.place and str(self.place), self.subject, self.cause]))


class ScenarioError(ValueError):
    """This is raised for bad input. The message gives the file, the line, the cause and the likely remedy."""

    def __init__(self, cause: str, place: Place | None = None, problems: Sequence[Problem] = ()) -> None:
        super().__init__(cause if place is None else f"{place}: {cause}")
        self.problems = tuple(problems) or (Problem(cause, place),)


@contextmanager
def blaming(place: Place | None, subject: str) -> Iterator[None]:
    """Turn a `ValueError` in the block into a `ScenarioError` about `subject` at `place`."""
    try:
        yield
    except ScenarioError:
        raise
    except ValueError as error:
        raise ScenarioError(f"{subject}: {error}", place) from None
