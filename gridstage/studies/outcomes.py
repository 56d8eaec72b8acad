"""Defines what a study asks of a worker, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

Measurement: TypeAlias = float | Mapping[str, float | None] | None
"""For one run, a metric gives a number, a number for each group, or nothing."""


class RunRequest(NamedTuple):
    """This asks a worker to run one cell, given by its position in the study, on one seed."""

    cell: int
    seed: int
    overrides: tuple[tuple[str, Any], ...] = ()
    """These change the cell's scenario, for values that were not known when the study began."""


@dataclass(frozen=True)
class RunOutcome:
    """An outcome holds what came of one run. A run that failed has an `error` and no figures."""

    figures: Mapping[str, Measurement] = field(default_factory=dict)
    """These are the metrics and the summary's figures, by name."""
    digest: str = ""
    seconds: float = 0.0
    """This is the processor time that the run took."""
    tables: Sequence[str] = ()
    """These are the names of the tables that the run recorded."""
    error: str = ""
    is_random: bool = True
    """This is False if the run drew no random number, so that every seed would give the same."""
    files_read: Mapping[str, str] = field(default_factory=dict)
    """This has the fingerprint of each file that a plug-in opened by itself, by its path."""
    unfinished: str | None = None
    """This is a fingerprint of the jobs that were not done, if it is known."""

    def count(self, figure: str) -> float:
        """Return a count of the summary, such as `jobs_done`, which is 0 for a run that failed."""
        value = self.figures.get(figure)
        return value if isinstance(value, int | float) else 0
