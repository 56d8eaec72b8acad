"""Reads the settings that are to be fitted, each with its two bounds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import floor, log, log10
from typing import Any

from actors.plugin import units
from actors.plugin.settings import fold
from topologies import Scenario, ScenarioError
from topologies.errors import Place

MOST_UNKNOWNS = 12
_DIMENSIONS = (units.NUMBER, units.TIME, units.SHARE, units.SIZE, units.BANDWIDTH, units.SPEED, units.LENGTH)
_LEAST_RATIO_FOR_FACTORS = 4
_DIGITS = 6


@dataclass(frozen=True)
class Unknown:
    """An unknown is one value to find, in seconds, bytes or flop, which one or more keys take.

    The search sees it as a position from 0, at `low`, to 1, at `high`.
    """

    keys: tuple[str, ...]
    low: float
    high: float
    dimension: units.Dimension
    is_whole: bool = False

    @property
    def name(self) -> str:
        return ",".join(self.keys)

    @property
    def is_geometric(self) -> bool:
        """Say whether equal steps are equal factors, so that wide bounds are searched as well at their low end."""
        return self.low > 0 and self.high / self.low >= _LEAST_RATIO_FOR_FACTORS

    def value_at(self, position: float) -> float:
        """Return the value at a position, rounded so that a scenario file can state it briefly."""
        low, high = self.low, self.high
        value = low * (high / low) ** position if self.is_geometric else low + (high - low) * position
        digits = 0 if self.is_whole else _DIGITS - 1 - floor(log10(min(value or high, high - low)))
        return min(max(round(float(value), digits), low), high)

    def position_of(self, value: float) -> float:
        if self.is_geometric:
            return log(value / self.low) / log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def written(self, value: float) -> str | float:
        """Return the value as it would be written in a scenario, with its unit if it has one."""
        if self.dimension.written_as[-1]:
            return self.dimension.format(value)
        return int(value) if self.is_whole else value

    def shown(self, value: float) -> str:
        """Return the value to four digits, for people."""
        return str(self.written(value if self.is_whole else float(f"{value:.4g}")))


def overrides_for(unknowns: Sequence[Unknown], values: Iterable[float]) -> tuple[tuple[str, Any], ...]:
    """Return the dotted keys and values that give each unknown its value in the scenario."""
    return tuple((key, each.written(value)) for each, value in zip(unknowns, values, strict=True) for key in each.keys)


def parse_fit(texts: Iterable[str]) -> dict[str, str]:
    """Turn each `--fit KEY=LOW..HIGH` into a key and its bounds."""
    fit: dict[str, str] = {}
    for key, _, bounds in (text.partition("=") for text in texts):
        if key.strip() in fit:
            raise ScenarioError("it is fitted twice; remove one", Place(f"--fit {key.strip()}"))
        fit[key.strip()] = bounds
    return fit


def read_unknowns(fit: Mapping[str, Any], scenario: Scenario) -> list[Unknown]:
    """Return an unknown for each entry of `fit`, or raise `ScenarioError`.

    The scenario must take both bounds of each key, so that a mistake does not wait for a run.
    """
    if len(fit) > MOST_UNKNOWNS:
        raise ScenarioError(f"too many settings to fit: the limit is {MOST_UNKNOWNS}")
    unknowns, seen = [], set()
    for name, bounds in fit.items():
        keys, place = tuple(key.strip() for key in name.split(",")), Place(f"--fit {name}")
        for key in map(fold, keys):
            if key in seen or key in ("seed", "format", "imports", "name", "description"):
                raise ScenarioError("it is fitted twice, or is no quantity of the grid or its work", place)
            seen.add(key)
        try:
            unknown = Unknown(keys, *_bounds(bounds))
            for value in (unknown.low, unknown.high):
                scenario.varied(overrides_for([replace(unknown, is_whole=value.is_integer())], [value]))
        except ValueError as error:
            raise ScenarioError(re.sub(r"(?m)^--set \S+ ", "", str(error)), place) from None
        unknowns.append(replace(unknown, is_whole=_is_count(unknown, scenario)))
    return unknowns


def _bounds(given: Any) -> tuple[float, float, units.Dimension]:
    """Read `"LOW..HIGH"` or a pair, and return both amounts and their dimension. Raises `ValueError`."""
    ends = given.split("..") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else []
    if len(ends) != 2:
        raise ValueError("give two bounds, as in KEY=500MIPS..2000MIPS")
    texts = [str(end).strip() for end in ends]
    if re.fullmatch(r"[\d.]+(e[-+]?\d+)?", texts[0]):  # In 1..10 Gb/s, the unit is that of both.
        texts[0] += re.sub(r"^[\d.,]+([eE][-+]?\d+)?", "", texts[1])
    causes = []
    for dimension in _DIMENSIONS:
        try:
            low, high = (float(dimension.parse(text)) for text in texts)
        except ValueError as error:
            causes.append(str(error))
            continue
        if not 0 <= low < high < 1e30:
            raise ValueError(f"the bounds must rise from 0 or more, unlike {texts[0]} and {texts[1]}")
        return low, high, dimension
    unclear = next((cause for cause in causes if "could be" in cause), None)
    raise ValueError(unclear or f"{texts[0]!r:.40} and {texts[1]!r:.40} are not two amounts of one kind, with units")


def _is_count(unknown: Unknown, scenario: Scenario) -> bool:
    """Say whether the unknown is a count, as of workers, which shows in that the scenario refuses a fraction."""
    if unknown.dimension is not units.NUMBER or not (unknown.low.is_integer() and unknown.high.is_integer()):
        return False
    with suppress(ScenarioError):
        scenario.varied(overrides_for([unknown], [unknown.low + 0.5]))
        return False
    return True
