"""Confidence intervals, and the rule that says when a cell has been run often enough."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import fsum, sqrt
from typing import NamedTuple


class Estimate(NamedTuple):
    n: int
    mean: float | None
    low: float | None
    high: float | None


def estimate(observations: Iterable[float | None], level: float) -> Estimate:
    """Student's interval for the mean of those that have a value. Fewer than two give no interval."""
    from scipy.special import stdtrit

    values = [each for each in observations if each is not None]
    count = len(values)
    mean = (values[0] if min(values) == max(values) else fsum(values) / count) if values else None
    if mean is None or count < 2:
        return Estimate(count, None if mean is None else float(mean), None, None)
    error = sqrt(fsum((each - mean) ** 2 for each in values) / (count - 1) / count)
    half = float(stdtrit(count - 1, (1 + level) / 2)) * error
    return Estimate(count, float(mean), mean - half, mean + half)


@dataclass(frozen=True)
class Rule:
    """From `least` to `most` runs, until the half-width is within `precision` of the mean."""

    least: int
    most: int
    level: float
    precision: float

    def is_precise(self, observations: Iterable[float | None]) -> bool:
        """Also true if no run gave a value, since more of them would hardly help."""
        count, mean, _, high = estimate(observations, self.level)
        if mean is None or high is None:
            return count == 0
        return count >= self.least and high - mean <= self.precision * abs(mean)
