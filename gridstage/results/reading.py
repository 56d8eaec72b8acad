"""Reading a result folder."""

import csv
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any, NoReturn, get_args, get_type_hints

import msgspec
from pydantic import BaseModel, ValidationError

from actors.plugin.registry import Lineage
from gridstage.results.csv_text import unguarded
from gridstage.results.formats import FORMAT, TABLE_TYPES, TABLE_TYPES_1
from gridstage.results.platform import PlatformRecord
from gridstage.results.run import RunData
from gridstage.results.tables import Table
from gridstage.results.writing import PLATFORM
from topologies import ScenarioError, load_without_plugins
from topologies.errors import Place, blaming
from topologies.reading import read_text

_LATER_TABLES = ("link_changes", "abandoned_waits")
"""These tables came later than their formats, so stored results may lack them."""
_LONGEST_CELL = 10**8  # a job on a million workers


class _Manifest(BaseModel, defer_build=True):
    format: int
    digest: str
    files: list[str]
    plugins: dict[str, dict[str, Lineage]]


def read_results(folder: Path) -> RunData:
    """Return the results as they are stored. Those of an earlier format have that format's tables."""
    summary, manifest = _read_summary(folder / "summary.json")
    with blaming(Place(str(folder / "summary.json")), "plugins"):
        scenario = load_without_plugins(folder / "scenario.yaml", manifest.plugins)
    known = TABLE_TYPES_1 if manifest.format == 1 else TABLE_TYPES
    others = [name.removesuffix(".csv") for name in manifest.files if name.endswith(".csv") and "/" not in name]
    names = dict.fromkeys([*known, *(name for name in others if name != "trace")])
    stored = [name for name in names if name in others or name not in _LATER_TABLES]
    tables = {name: read_table(folder / f"{name}.csv", known.get(name)) for name in stored}
    tables = {name: tables[name] if name in tables else Table(known[name]) for name in names}
    return RunData(scenario, summary, tables, None, None if manifest.format == 1 else _read_platform(folder / PLATFORM))


def _read_platform(path: Path) -> PlatformRecord:
    try:
        return msgspec.json.decode(read_text(path), type=PlatformRecord)
    except msgspec.DecodeError as error:
        raise ScenarioError(f"not a platform of Gridstage's: {error}", Place(str(path))) from None


def _read_summary(path: Path) -> tuple[dict[str, Any], _Manifest]:
    text = read_text(path)
    try:
        manifest = _Manifest.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"not a summary of Gridstage's: {' '.join([*map(str, first['loc']), first['msg']])}"
        raise ScenarioError(cause, Place(str(path))) from None
    if not 1 <= manifest.format <= FORMAT:
        raise ScenarioError(
            f"the format is {manifest.format}, and this Gridstage reads {FORMAT}; upgrade it", Place(str(path))
        )
    summary = json.loads(text)
    del summary["files"]
    return summary, manifest


def read_table(path: Path, row_type: Any = None) -> Table[Any]:
    """Read a stored table. A plug-in's or a study's has no known row type, and gets one from its header."""
    with _rows(path) as rows:
        header = next(rows, [])
        readers: list[Callable[[str], Any]] = [_any_cell] * len(header)
        if row_type is None:
            table = Table.named([unguarded(name) for name in header])
        elif header == list(row_type._fields):
            table, readers = Table(row_type), [_reader(kind) for kind in get_type_hints(row_type).values()]
        else:
            raise ValueError(f"the columns must be {', '.join(row_type._fields)}")
        table.extend(_cells(row, readers) for row in filter(None, rows))
        return table


def _cells(row: list[str], readers: list[Callable[[str], Any]]) -> list[Any]:
    if len(row) != len(readers):
        raise ValueError(f"the row has {len(row)} cells and the header {len(readers)}")
    return [read(cell) for read, cell in zip(readers, row, strict=True)]


@contextmanager
def _rows(path: Path) -> Iterator[Iterator[list[str]]]:
    limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            try:
                yield rows
            except (ValueError, csv.Error) as error:
                raise ScenarioError(str(error), Place(str(path), rows.line_num)) from None
    except OSError as error:
        raise ScenarioError(f"cannot read {path}: {error.strerror}") from None
    finally:
        csv.field_size_limit(limit)


def _reader(kind: Any) -> Callable[[str], Any]:
    readers: dict[type, Callable[[str], Any]] = {str: _shared_text, int: _whole, float: _finite}
    if kind in readers:
        return readers[kind]
    read = readers[get_args(kind)[0]]
    return lambda cell: read(cell) if cell else None


def _shared_text(cell: str) -> str:
    return sys.intern(unguarded(cell))


def _whole(cell: str) -> int:
    return int(cell) if cell.removeprefix("-").isdecimal() and len(cell) < 40 else _not_a_number(cell, "whole number")


def _finite(cell: str) -> float:
    try:
        number = float(cell)
    except ValueError:
        number = inf
    return number if abs(number) < 1e40 else _not_a_number(cell)


def _not_a_number(cell: str, kind: str = "number") -> NoReturn:
    raise ValueError(f"expected a {kind}, but got {cell[:40]!r}")


def _any_cell(cell: str) -> Any:
    """Read a cell as a number only if that is written back the same, so that the digest holds."""
    for kind in (int, float):
        with suppress(ValueError):
            if repr(kind(cell)) == cell:
                return kind(cell)
    return unguarded(cell) if cell else None
