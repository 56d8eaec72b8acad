"""Measures how far simulated times are from observed ones."""

from typing import NamedTuple

import numpy as np

from gridstage.calibration.observations import Floats, Mask, Observations


class Score(NamedTuple):
    """A score gives the agreement on some jobs, in seconds. A figure is None if its times were not observed."""

    jobs: int
    unfinished: int
    """This many of the jobs did not finish in the simulation."""
    error: float
    """This is the mean absolute difference of the starts and finishes, which a fit minimises."""
    bias: float
    """This is the mean of simulated minus observed."""
    observed_wait: float | None
    simulated_wait: float | None
    observed_response: float | None
    simulated_response: float | None

    @classmethod
    def of(cls, observations: Observations, simulated: Floats, chosen: Mask) -> "Score":
        """Score the `simulated` starts and finishes of the jobs that the mask `chosen` marks."""
        errors, observed = observations.errors(simulated)[chosen], observations.since_submit[chosen]
        is_finished = ~np.isnan(simulated[chosen]).any(axis=1)
        means = [_mean(times[is_finished, column]) for column in (0, 1) for times in (observed, observed + errors)]
        overall = float(np.nanmean(abs(errors))), float(np.nanmean(errors))
        return cls(len(errors), int((~is_finished).sum()), *overall, *means)


def _mean(times: Floats) -> float | None:
    return None if np.isnan(times).all() else float(np.nanmean(times))
