"""Makes a study's cells. A cell is the scenario for one combination of the varied values."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from actors.plugin.settings import fold
from topologies import Scenario, ScenarioError, limits
from topologies.documents.overrides import overridden
from topologies.documents.tree import Map, place_of, plain, text_of, tree_of
from topologies.errors import Place
from topologies.scenario import Source, read_source
from topologies.shipped import EXAMPLE_PREFIX

MOST_CELLS = 10_000
_OWN_COLUMNS = ("seed", "digest", "metric", "n", "mean", "low", "high")


class Change(NamedTuple):
    """A change sets one dotted key of the scenario, as `--set` does."""

    key: str
    value: Any
    folder: Path
    """A path in the value counts from this folder."""
    may_be_absent: bool = False
    """This is True if the change removes a key that other cells set. The scenario may then lack the key."""


class Level(NamedTuple):
    """A level is one setting of a factor, with the values that the tables show for it and the changes that it makes."""

    shown: tuple[Any, ...]
    changes: tuple[Change, ...]


class Factor(NamedTuple):
    """A factor is one thing that a study varies. It has several columns if several keys change in step."""

    columns: tuple[str, ...]
    levels: tuple[Level, ...]


@dataclass(frozen=True)
class Cell:
    """A cell combines one level of each factor."""

    settings: Mapping[str, Any]
    """This has the cell's value in each of the varied columns."""
    changes: tuple[Change, ...]

    @property
    def label(self) -> str:
        return describe(self.settings) or "the scenario"


def describe(settings: Mapping[str, Any]) -> str:
    """Write settings as `key=value` with commas between them, which is how a cell is labelled."""
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def read_factors(vary: Mapping[Any, Any], folder: Path) -> list[Factor]:
    """Read `vary`. An entry is a key with its values, keys that change in step, or a name with labelled changes."""
    factors = []
    for written, given in vary.items():
        columns = tuple(map(str.strip, written.split(",") if isinstance(written, str) else written))
        place = place_of(vary, written) or Place(f"--vary {','.join(columns)}")
        if isinstance(given, Mapping):
            if (
                len(columns) > 1
                or not any(given.values())
                or not all(each is None or isinstance(each, Mapping) for each in given.values())
            ):
                raise ScenarioError("give a list of values in [ ], or labels that each have keys to set", place)
            levels = [
                Level((_shown(label),), tuple(Change(key, value, folder) for key, value in (keys or {}).items()))
                for label, keys in given.items()
            ]
        elif isinstance(given, str) or not isinstance(given, Iterable):
            raise ScenarioError("give a list of values, as in [fastest, most-data]", place)
        else:
            levels = [_level(columns, tree_of(each, place), folder, place) for each in given]
        if not levels:
            raise ScenarioError("there are no values to vary", place)
        if len({str(level.shown) for level in levels}) < len(levels):
            raise ScenarioError("a value is given twice; remove one", place)
        factors.append(Factor(columns, _with_lenient_removals(levels)))
    return factors


def cells_of(factors: Sequence[Factor], common: Sequence[Change]) -> list[Cell]:
    """Return a cell for each combination of the factors' levels. The `common` changes are made in all of them."""
    limits.within(MOST_CELLS, prod(len(factor.levels) for factor in factors), "cells", None)
    columns = [column for factor in factors for column in factor.columns]
    for column in columns:
        if fold(column) == "seed":
            raise ScenarioError("all cells share their seeds; give the first with seed, and how many with replications")
        if column in _OWN_COLUMNS or columns.count(column) > 1:
            raise ScenarioError(f"{column} is varied twice, or is a column of the study's own; rename or remove it")
    return [
        Cell(
            dict(zip(columns, (shown for level in levels for shown in level.shown), strict=True)),
            (*common, *(change for level in levels for change in level.changes)),
        )
        for levels in product(*(factor.levels for factor in factors))
    ]


def scenario_of(cell: Cell, base: Scenario | Source | None, seed: int | None) -> Scenario:
    """Return a cell's validated scenario, with this seed if one is given. A `ScenarioError` names the cell."""
    try:
        return Scenario(overridden(document_of(cell, base), [] if seed is None else [("seed", seed)]))
    except ScenarioError as error:
        cause = str(error)
        for key in cell.settings:  # it was varied, and not set
            cause = cause.replace(f"--set {key}: ", "")
        raise ScenarioError(f"with {cell.label}: {cause}" if cell.settings else cause) from None


def document_of(cell: Cell, base: Scenario | Source | None) -> Map:
    """Return the document of `base` with a cell's changes made. `base` is None if the scenario itself is varied."""
    keys = [fold(change.key) for change in cell.changes]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise ScenarioError(f"{twice} is set or varied twice, so one would have no effect")
    if "seed" in keys:
        raise ScenarioError("all cells share their seeds; give the first with the study's own seed")
    changes = dict(zip(keys, cell.changes, strict=True))
    if chosen := changes.pop("scenario", None):
        if base is not None:
            raise ScenarioError("the scenario is both named and varied; leave one out")
        base = located(text_of(chosen.value), chosen.folder)
    if base is None:
        raise ScenarioError("scenario is missing; name a file or example:NAME")
    document = base.document if isinstance(base, Scenario) else read_source(base)
    # Outer keys go first, so that they do not wipe out what is set within them.
    for key, value, folder, may_be_absent in sorted(changes.values(), key=lambda change: change.key.count(".")):
        with suppress(*[ScenarioError] * may_be_absent):
            document = overridden(document, [(key, value)], folder)
    return document


def located(scenario: str, folder: Path) -> str | Path:
    """Return a scenario's path as it counts from `folder`, or `example:NAME` as it is."""
    return scenario if scenario.startswith(EXAMPLE_PREFIX) else folder / scenario


def _with_lenient_removals(levels: Sequence[Level]) -> tuple[Level, ...]:
    """Mark each removal of a key that another level sets, so that it is no error if the scenario lacks the key."""
    set_somewhere = {change.key for level in levels for change in level.changes if change.value is not None}
    return tuple(
        Level(
            shown, tuple(each._replace(may_be_absent=each.value is None and each.key in set_somewhere) for each in own)
        )
        for shown, own in levels
    )


def _level(keys: tuple[str, ...], given: Any, folder: Path, place: Place) -> Level:
    values = [given] if len(keys) == 1 else given
    if not isinstance(values, list) or len(values) != len(keys):
        raise ScenarioError(f"each step needs {len(keys)} values, one for each key, unlike {_shown(given)}", place)
    changes = tuple(Change(key, value, folder) for key, value in zip(keys, values, strict=True))
    return Level(tuple(map(_shown, values)), changes)


def _shown(value: Any) -> str | float:
    if isinstance(value, Mapping | list):
        return json.dumps(plain(value), ensure_ascii=False).replace('"', "")
    return value if type(value) in (int, float) else text_of(value)
