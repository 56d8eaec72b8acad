"""Works out confidence intervals for a mean over runs."""

from collections.abc import Iterable, Sequence
from math import fsum, sqrt
from typing import NamedTuple

_RELATIVE_ROUNDING = 1e-9
_RUNS_PER_SQUARED_SKEWNESS = 25


class MeanEstimate(NamedTuple):
    """This is a mean over `n` runs with its confidence interval.

    `low` and `high` are None if there is no interval, and equal only if the mean is exact.
    """

    n: int
    mean: float | None
    low: float | None
    high: float | None
    skewness: float = 0.0
    """This is the skewness of the values if the interval allows for it, and otherwise 0."""

    @property
    def never_varied(self) -> bool:
        """Say whether several runs gave one value, although chance could have given another."""
        return self.n > 1 and self.low is None

    @property
    def is_settled(self) -> bool:
        """Say whether the runs have varied, and are enough for their skewness by Cochran's rule.

        A sample with one or two outliers is not. It may look precise only because its outliers happened to be small.
        """
        return not self.never_varied and self.n >= _RUNS_PER_SQUARED_SKEWNESS * self.skewness**2

    def negated(self) -> "MeanEstimate":
        """Return the estimate of the same values with the opposite sign."""
        mean, high, low = (None if each is None else 0 - each for each in (self.mean, self.low, self.high))
        return MeanEstimate(self.n, mean, low, high, -self.skewness)


def estimate(
    observations: Iterable[float | None], level: float, *, is_exact: bool = False, allow_for_skew: bool = True
) -> MeanEstimate:
    """Estimate the mean of the observations that have a value.

    `is_exact` says that no chance went into them. Otherwise, values that are all equal give no interval: they cannot
    tell how far off the mean would be if a rare event had been missed.
    """
    values = [each for each in observations if each is not None]
    return _estimate(values, level, _rounding(values), is_exact, allow_for_skew)


def estimate_difference(
    first: Iterable[float | None],
    second: Iterable[float | None],
    level: float,
    *,
    is_exact: bool = False,
    allow_for_skew: bool = True,
) -> MeanEstimate:
    """Estimate the mean of `first` minus `second`, over the positions at which both have a value."""
    both = [(x, y) for x, y in zip(first, second, strict=False) if x is not None and y is not None]
    rounding = _rounding([x for x, _ in both])
    differences = [x - y if abs(x - y) > rounding else 0.0 for x, y in both]
    return _estimate(differences, level, rounding, is_exact, allow_for_skew)


def _rounding(values: Sequence[float]) -> float:
    """Return the largest difference between such values that may be due to floating-point arithmetic alone."""
    return _RELATIVE_ROUNDING * max(map(abs, values), default=0.0)


def _estimate(
    values: Sequence[float], level: float, rounding: float, is_exact: bool, allow_for_skew: bool
) -> MeanEstimate:
    """Return the mean with Student's interval, which is widened towards the long tail if `allow_for_skew` is set."""
    from scipy.special import stdtrit

    count = len(values)
    if not count:
        return MeanEstimate(0, None, None, None)
    spread = max(values) - min(values)
    mean = fsum(values) / count if spread else float(values[0])
    if spread <= rounding:
        return MeanEstimate(count, mean, mean, mean) if is_exact else MeanEstimate(count, mean, None, None)
    deviation = sqrt(fsum((each - mean) ** 2 for each in values) / (count - 1))
    skewness = 0.0
    if allow_for_skew and count > 2:
        skewness = count / ((count - 1) * (count - 2)) * fsum(((each - mean) / deviation) ** 3 for each in values)
    quantile = float(stdtrit(count - 1, (1 + level) / 2))
    # The Cornish-Fisher expansion of Student's statistic moves both ends this far towards the long tail. Only the end
    # on that side is moved here: a few outliers can make a symmetric difference look skewed, and drawing in the other
    # end would then tell two equal settings apart too often.
    shift = skewness * (2 * quantile**2 + 1) / (6 * sqrt(count))
    error = deviation / sqrt(count)
    low, high = mean - (quantile - min(shift, 0)) * error, mean + (quantile + max(shift, 0)) * error
    return MeanEstimate(count, mean, low, high, skewness)
