"""What a job can wait for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridstage.results.arrays import Floats, Positions

NOTHING = 1e-9
"""Seconds that are only an error of rounding."""


class Cause(NamedTuple):
    """A cause is something that can hold a job up. Its `words` complete "The job waited for"."""

    words: str
    phase: str
    element: str = ""
    """For a queue, the compute element."""


@dataclass(frozen=True)
class Share:
    """A share is a part of each job's time, in the order of `Phases`. `which` has each job's position in `causes`."""

    seconds: Floats
    causes: list[Cause]
    which: Positions

    @classmethod
    def of_one(cls, seconds: Floats, cause: Cause) -> Share:
        """Return a share that has the same cause for every job."""
        return cls(seconds, [cause], np.zeros(len(seconds), np.int8))
