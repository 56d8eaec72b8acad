"""Says in words what the paired differences between cells show."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

from gridstage.results.formatting import figure
from gridstage.results.study import interval_text
from gridstage.studies.intervals import MeanEstimate
from gridstage.studies.metrics import Metric

_MOST_NAMED = 5


class _Standing(IntEnum):
    """This says how a rival stands to the cell with the best mean. The closer it is, the lower the number."""

    UNDECIDED = 0
    TIED = 1
    ALWAYS_BEHIND = 2
    """It was behind by the same amount in every run, which gives no interval."""
    BEATEN = 3


def verdict(
    metric: Metric,
    labels: Sequence[str],
    means: Sequence[float | None],
    differences: Mapping[tuple[int, int], MeanEstimate],
    level: float,
    *,
    is_fair: bool = True,
) -> str:
    """Name the cell with the best mean, and say which rivals it beats and which it is not yet told from.

    `differences` has `a` minus `b` for the positions a < b. Unless the comparison `is_fair`, no cell is said to win.
    """
    if not any(each.low is not None or each.never_varied for each in differences.values()):
        return "nothing can be concluded from fewer than two shared runs with a value."
    sign, lower, lowest = (-1, "lower", "lowest") if metric.better == "lower" else (1, "higher", "highest")
    merits = {cell: sign * mean for cell, mean in enumerate(means) if mean is not None}
    leader = max(merits, key=merits.__getitem__)
    gaps = {
        rival: differences[leader, rival] if leader < rival else differences[rival, leader].negated()
        for rival in range(len(labels))
        if rival != leader
    }
    standings = {rival: _standing(gap if sign > 0 else gap.negated()) for rival, gap in gaps.items()}
    rivals = sorted(
        gaps, key=lambda rival: (standings[rival], gaps[rival].mean is None, sign * (gaps[rival].mean or 0))
    )
    undecided, tied, always_behind, beaten = (
        [labels[rival] for rival in rivals if standings[rival] is standing] for standing in _Standing
    )
    detail = f"{labels[leader]} minus {labels[rivals[0]]} {_gap_text(gaps[rivals[0]], metric.unit, level)}."
    if len(beaten) == len(rivals):
        others = {1: beaten[0], 2: "both others"}.get(len(beaten), f"all {len(beaten)} others")
        return (
            f"{labels[leader]} {'wins, being' if metric.better and is_fair else 'is'} {lower} than {others}. {detail}"
        )
    words = f"{labels[leader]} has the {lowest} mean"
    if tied:
        words += f", jointly with {_listed(tied)}"
    if undecided:
        words += f", but is not yet told from {_listed(undecided)}"
    if always_behind:
        words += f". It was {lower} in every run than {_listed(always_behind)}"
    if beaten:
        words += f". It is shown to be {lower} than {len(beaten)} of the {len(rivals)} others"
    if not any(map(_shows_a_difference, differences.values())):
        words += ": no difference was shown"
    return f"{words}. {detail}"


def _standing(lead: MeanEstimate) -> _Standing:
    """Judge a rival by how far the other cell is ahead of it."""
    if lead.low is not None and lead.low > 0:
        return _Standing.BEATEN
    if lead.low == lead.high == 0:
        return _Standing.TIED
    return _Standing.ALWAYS_BEHIND if lead.never_varied and (lead.mean or 0) > 0 else _Standing.UNDECIDED


def _shows_a_difference(gap: MeanEstimate) -> bool:
    return max(_standing(gap), _standing(gap.negated())) >= _Standing.ALWAYS_BEHIND


def _gap_text(gap: MeanEstimate, unit: str, level: float) -> str:
    if gap.mean is None:
        return "is unknown, since no seed gave both a value"
    if gap.low is None:
        runs = f"each of {gap.n} paired runs" if gap.never_varied else "the one paired run"
        return f"was {figure(gap.mean, unit)} in {runs}, which gives no interval"
    if gap.low == gap.high:
        return f"is exactly {figure(gap.mean, unit)}"
    interval = f"{level * 100:g}% interval {interval_text(gap.low, gap.high)}"
    return f"is {figure(gap.mean, unit)} ({interval}, {gap.n} paired runs)"


def _listed(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _MOST_NAMED} more" if len(labels) > _MOST_NAMED else ""
    return "; ".join(labels[:_MOST_NAMED]) + more
