"""The times of a series of jobs, workflows or files."""

from typing import Any

import numpy as np

from actors.plugin.distributions import Distribution
from actors.plugin.quantities import DURATION
from director import tolerance
from topologies import limits
from topologies.errors import Place
from topologies.expansion.draws import Draws
from topologies.schema.workload import Series


def submissions(
    spec: Series,
    submit: Any,
    draws: Draws,
    room: int,
    place: Place | None,
    what: str = "jobs",
    limit: int = limits.JOBS,
) -> np.ndarray:
    """Return when each of a series is due. With a count and a duration, whichever ends the series first does."""
    if spec.interval is None:
        limits.within(limit, limit - room + (spec.count or 1), what, place)
        return np.array(draws.values("submit", submit, spec.count or 1), dtype=float)
    most = min(spec.count or room + 1, room + 1)
    size = most if spec.duration is None else min(most, 1024)
    while True:
        if isinstance(spec.interval, Distribution):
            offsets = np.concatenate([[0.0], spec.interval.sample(draws.stream("interval"), size - 1).cumsum()])
        else:
            offsets = np.arange(size) * spec.interval
        if size == most or offsets[-1] >= (spec.duration or 0):
            break
        size = min(most, size * 8)
    if spec.duration is not None:
        offsets = offsets[: max(1, int(np.searchsorted(offsets, spec.duration - tolerance(spec.duration))))]
    limits.within(limit, limit - room + len(offsets), what, place)
    submits: np.ndarray = draws.values("submit", submit, 1)[0] + offsets
    limits.within(int(DURATION.most), submits[-1], "seconds until the last is due", place)
    return submits
