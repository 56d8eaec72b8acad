"""Paired differences, and what they show in words."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from gridstage.results.formatting import figure
from gridstage.studies.intervals import Estimate, estimate
from gridstage.studies.metrics import Metric

_ROUNDING = 1e-12
_NAMED = 5


class Pair(NamedTuple):
    """The first cell's value minus the second's, over the seeds on which both have one."""

    difference: Estimate
    sign: int
    """0 if no difference was shown."""

    def reversed(self) -> "Pair":
        count, *numbers = self.difference
        mean, high, low = (None if each is None else -each for each in numbers)
        return Pair(Estimate(int(count), mean, low, high), -self.sign)


def pair_up(values: Mapping[int, Sequence[float | None]], level: float) -> dict[tuple[int, int], Pair]:
    pairs = {}
    for a, b in combinations(values, 2):
        both = [(x, y) for x, y in zip(values[a], values[b], strict=False) if x is not None and y is not None]
        difference = estimate((x - y for x, y in both), level)
        noise = _ROUNDING * max((abs(x) for x, _ in both), default=0.0)
        pairs[a, b] = Pair(difference, ((difference.low or 0) > noise) - ((difference.high or 0) < -noise))
    return pairs


def verdict(
    metric: Metric,
    pairs: Mapping[tuple[int, int], Pair],
    labels: Mapping[int, str],
    level: float,
    *,
    is_fair: bool = True,
) -> str:
    """About the cell that leads on the seeds it shares with each other one."""
    wanted, word = (-1, "lower") if metric.better == "lower" else (1, "higher")
    against = {a: {b: pairs[a, b] if a < b else pairs[b, a].reversed() for b in labels if b != a} for a in labels}
    if all(pair.difference.low is None for pair in pairs.values()):
        return "nothing can be concluded from fewer than two shared runs with a value."
    leader = max(
        labels,
        key=lambda a: (
            sum(pair.sign * wanted for pair in against[a].values()),
            sum((pair.difference.mean or 0) * wanted > 0 for pair in against[a].values()),
        ),
    )
    others = against[leader]
    closest = min(others, key=lambda b: (others[b].sign * wanted, (others[b].difference.mean or 0) * wanted))
    count, mean, low, high = others[closest].difference
    adjusted = f"{level * 100:g}% interval {figure(low)} to {figure(high)}, {count} paired runs"
    detail = f"{labels[leader]} minus {labels[closest]} is {figure(mean, metric.unit)} ({adjusted})."
    unbeaten = [labels[b] for b, pair in others.items() if pair.sign != wanted]
    if not unbeaten:
        rivals = labels[closest] if len(others) == 1 else f"all {len(others)} others"
        return f"{labels[leader]} {'wins, being' if metric.better and is_fair else 'is'} {word} than {rivals}. {detail}"
    if not any(pair.sign for pair in pairs.values()):
        return f"no difference was shown. {detail}"
    tied = "; ".join(unbeaten[:_NAMED]) + f" and {len(unbeaten) - _NAMED} more" * (len(unbeaten) > _NAMED)
    beaten = f"{labels[leader]} is {word} than {len(others) - len(unbeaten)} of the {len(others)} others"
    return f"no single setting leads. {beaten}, but was not shown to be {word} than {tied}. {detail}"
