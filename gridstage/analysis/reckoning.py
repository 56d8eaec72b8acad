"""What all the figures of a run agree on: the time that shares are taken over, and which computing was useful."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import floor
from typing import Any

import numpy as np

from actors import Platform
from actors.platform.rules import Checkpoint
from gridstage.results.arrays import Floats, Positions
from gridstage.results.formats import is_from_format_1
from gridstage.results.run import RunData
from gridstage.results.tables import Table


class Reckoning:
    """A reckoning says over what time cores are counted, and what each attempt did towards a job that is done.

    The time begins at `origin`, which is the first submission unless it is given.
    """

    def __init__(self, grid: Platform, tables: Mapping[str, Table[Any]], origin: float | None = None) -> None:
        self._jobs, self._attempts = tables["jobs"], tables["attempts"]
        self._checkpoint = grid.rules.recovery.checkpoint
        if origin is None:
            origin = float(self._jobs.numbers("submit").min()) if self._jobs else 0.0
        self.origin = origin

    @staticmethod
    def of(run: RunData) -> "Reckoning":
        """Return the reckoning by which the figures of these results were worked out."""
        return (Format1Reckoning if is_from_format_1(run.summary) else Reckoning)(run.grid, run.tables)

    @cached_property
    def end(self) -> float:
        """When the last attempt ended, even if it was killed or lost."""
        return float(self._attempts.numbers("finish").max(initial=self.origin))

    @property
    def span(self) -> float:
        return self.end - self.origin

    @cached_property
    def saved(self) -> tuple[Positions, Floats]:
        """The rows of the attempts from which finished jobs resumed, and the seconds of computing taken from each."""
        attempts = self._attempts
        if not any(attempts.values("resumed")):
            return np.empty(0, np.intp), np.empty(0)
        involved = attempts.rows_where((attempts.numbers("resumed") != 0) | (attempts.numbers("checkpointed") != 0))
        seconds = dict(_work_built_on(list(involved), self._checkpoint))
        return np.array(list(seconds), np.intp), np.array(list(seconds.values()))

    @property
    def credited(self) -> tuple[Positions, Floats]:
        """The part of `saved` that counts as its jobs' own computing, which is all of it."""
        return self.saved

    def useful_seconds(self) -> Floats:
        """Return each attempt's seconds of useful computing: all if it finished its job, and else what was saved."""
        useful = self._attempts.numbers("computing") * self._attempts.categories("status").among("done")
        rows, seconds = self.credited
        useful[rows] = seconds
        return useful


class Format1Reckoning(Reckoning):
    """Format 1 counted from time 0 until the last job was done, and took only finishing attempts as useful.

    The pauses for checkpoints in other attempts were waste.
    """

    def __init__(self, grid: Platform, tables: Mapping[str, Table[Any]]) -> None:
        super().__init__(grid, tables, origin=0.0)
        self._checkpoint = None

    @cached_property
    def end(self) -> float:
        return float(self._jobs.numbers("finish")[self._jobs.categories("status").among("done")].max(initial=0.0))

    @property
    def credited(self) -> tuple[Positions, Floats]:
        return np.empty(0, np.intp), np.empty(0)


def _work_built_on(attempts: Sequence[tuple[int, Any]], checkpoint: Checkpoint | None) -> Iterator[tuple[int, float]]:
    """Yield the row of each attempt that a finished job resumed from, and the seconds that were not done again.

    Those include the pauses for the checkpoints that were used. A checkpoint that nobody used is waste.
    """
    savers = defaultdict(list)
    for row, attempt in sorted(attempts, key=lambda each: -each[1].placed):
        if attempt.checkpointed:
            savers[attempt.job].append((row, attempt))
    for last in (each for _, each in attempts if each.status == "done" and each.resumed):
        share = last.resumed
        while saver := next((each for each in savers[last.job] if each[1].resumed < share <= each[1].saved), None):
            row, attempt = saver
            work = attempt.checkpointed * (share - attempt.resumed) / (attempt.saved - attempt.resumed)
            pauses = floor(work / checkpoint.interval + 1e-9) * checkpoint.cost if checkpoint else 0.0
            yield row, min(work + pauses, attempt.computing)
            share = attempt.resumed
