"""What a study asks of a worker, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

Measurement: TypeAlias = float | Mapping[str, float | None] | None
"""What a metric gives for one run: a number, a number for each group, or nothing."""


class Run(NamedTuple):
    """The position of a cell in the study, and a seed to run it on."""

    cell: int
    seed: int
    overrides: tuple[tuple[str, Any], ...] = ()
    """Changes to the cell's scenario, for values that were not known when the study began."""


@dataclass(frozen=True)
class Outcome:
    """What came of one run. A run that failed has an `error` and no figures."""

    figures: Mapping[str, Measurement] = field(default_factory=dict)
    """The metrics and the summary's figures, by name."""
    digest: str = ""
    seconds: float = 0.0
    """The processor time that the run took."""
    tables: Sequence[str] = ()
    """The names of the tables that the run recorded."""
    error: str = ""
    is_random: bool = True
    """False if the run drew no random number, so that every seed would give the same."""
    files_read: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of each file that a plug-in opened by itself, by its path."""
    unfinished: str | None = None
    """A fingerprint of the jobs that were not done, if it is known."""

    def count(self, figure: str) -> float:
        """Give a count of the summary, such as `jobs_done`, which is 0 for a run that failed."""
        value = self.figures.get(figure)
        return value if isinstance(value, int | float) else 0
