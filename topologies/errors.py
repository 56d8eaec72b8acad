"""How bad input is reported."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class Place(NamedTuple):
    """A file and a line in it, or a command-line option."""

    source: str
    line: int | None = None

    def is_option(self) -> bool:
        return self.source.startswith("--")

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


class Problem(NamedTuple):
    """One fault in the input, in parts, so that an editor can show it where it belongs."""

    cause: str
    place: Place | None = None
    subject: str = ""
    missing: str | None = None
    """The key that the mapping at `place` lacks."""

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.place and str(self.place), self.subject, self.cause]))


class ScenarioError(ValueError):
    """Bad input. The message gives the file, the line, the cause and the likely mend."""

    def __init__(self, cause: str, place: Place | None = None, problems: Sequence[Problem] = ()) -> None:
        super().__init__(cause if place is None else f"{place}: {cause}")
        self.problems = tuple(problems) or (Problem(cause, place),)


@contextmanager
def blaming(place: Place | None, subject: str) -> Iterator[None]:
    """Report a ValueError as bad input at `place`."""
    try:
        yield
    except ScenarioError:
        raise
    except ValueError as error:
        raise ScenarioError(f"{subject}: {error}", place) from None
