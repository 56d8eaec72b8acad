"""Judges how firmly the observations determine each fitted value."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gridstage.calibration.observations import Floats
from gridstage.calibration.search import EXACT, neighbours
from gridstage.calibration.trials import Trials
from gridstage.calibration.unknowns import Unknown

AS_GOOD = 0.05
"""A trial whose error is within this share of the best fits about as well."""
_PROBES = (0.01, 0.03, 0.1, 0.3, 1.0)
_AT_BOUND = 0.005
_WIDEST_SHARE, _WIDEST_FACTOR = 0.25, 2.0
_TRADING_STEP = 0.01
_LEAST_OWN_EFFECT = 0.02
_MOST_ROUNDS = 3


class FittedValue(NamedTuple):
    """This holds one fitted value, and the least and the greatest that were tried and fit about as well."""

    unknown: Unknown
    value: float
    least: float
    greatest: float
    traded_with: tuple[str, ...]
    """These other unknowns can undo a change of this one."""

    @property
    def bound(self) -> str | None:
        """Return `lower` or `upper` if the value has ended at that bound, and otherwise None."""
        position = self.unknown.position_of(self.value)
        return "lower" if position <= _AT_BOUND else "upper" if position >= 1 - _AT_BOUND else None

    @property
    def is_loose(self) -> bool:
        """Say whether values far apart fit about as well."""
        unknown = self.unknown
        width = unknown.position_of(self.greatest) - unknown.position_of(self.least)
        return width > _WIDEST_SHARE or (unknown.is_geometric and self.greatest > _WIDEST_FACTOR * self.least)

    @property
    def is_determined(self) -> bool:
        return not self.is_loose and not self.traded_with

    def warnings(self) -> Iterator[str]:
        """Yield a sentence if the data do not determine the value, and one if it has ended at a bound."""
        name, shown = self.unknown.name, self.unknown.shown
        if self.is_loose:
            span = f"values from {shown(self.least)} to {shown(self.greatest)} fit about as well"
            yield f"The data do not determine {name}: {span}."
        elif self.traded_with:
            others = " and ".join(self.traded_with)
            yield f"The data do not determine {name}: a change of {others} can make up for it. Fit only one."
        if self.bound is not None:
            mend = "the model may lack something" if self.unknown.low == 0 and self.bound == "lower" else "widen it"
            yield f"{name} ended at its {self.bound} bound, {shown(self.value)}; {mend}."


def estimates(trials: Trials) -> list[FittedValue]:
    """Probe each axis around the best point, and judge each value by all the trials made."""
    for _ in range(_MOST_ROUNDS):
        before, axes = trials.best, np.eye(len(trials.unknowns))
        point = trials.point_of(before)
        trials.scores([point + sign * step * axis for axis in axes for step in _PROBES for sign in (-1, 1)])
        if trials.errors[before] <= _about_as_good(trials):
            break
    trading = _trading(trials, trials.point_of(trials.best))
    limit = _about_as_good(trials)
    good = np.array([values for values, error in trials.errors.items() if error <= limit])
    cases = zip(
        trials.unknowns, trials.best, good.min(axis=0).tolist(), good.max(axis=0).tolist(), trading, strict=True
    )
    return [FittedValue(*case) for case in cases]


def _about_as_good(trials: Trials) -> float:
    """Return the largest error that still counts as about as good as the best trial's."""
    return trials.errors[trials.best] * (1 + AS_GOOD) + EXACT * trials.scale


def _trading(trials: Trials, point: Floats) -> list[tuple[str, ...]]:
    """For each unknown, name the others whose effects on the observed times add up to its own."""
    here, *there = trials.deviations([point, *neighbours(trials, point, _TRADING_STEP)])
    effects = np.array([(each - here)[~np.isnan(here)] for each in there]).T
    sizes = np.linalg.norm(effects, axis=0)
    effects /= np.where(sizes > 0, sizes, 1)
    found = []
    for axis, own in enumerate(effects.T):
        others = effects * (np.arange(len(sizes)) != axis)
        weights = np.linalg.lstsq(others, own)[0]
        is_traded = np.linalg.norm(own - others @ weights) < _LEAST_OWN_EFFECT
        pairs = zip(trials.unknowns, weights, strict=True)
        found.append(tuple(each.name for each, weight in pairs if is_traded and abs(weight) > _LEAST_OWN_EFFECT))
    return found
