"""The Parquet form of a table, which needs the extra `parquet`."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args, get_type_hints

from gridstage.results.folders import OutputError
from gridstage.results.tables import Table, plain_cell


def require_parquet() -> None:
    if find_spec("pyarrow") is None:
        raise OutputError("Parquet needs the library pyarrow; install it with: pip install 'gridstage[parquet]'")


def write_parquet(table: Table[Any], path: Path, *, is_typed: bool) -> None:
    """Write a table as Parquet.

    A column has the type that its row declares if the table `is_typed`, and else one that holds all its cells.
    """
    arrow = import_module("pyarrow")
    hints = get_type_hints(table.row_type) if is_typed else {}
    types = [_arrow_type(arrow, table, name, hints.get(name)) for name in table.columns]
    schema = arrow.schema(zip(table.columns, types, strict=True))
    with import_module("pyarrow.parquet").ParquetWriter(path, schema) as writer:
        for block in table.blocks():
            columns = [_cells(own.cells(), kind == arrow.string()) for own, kind in zip(block, types, strict=True)]
            writer.write_table(arrow.Table.from_arrays(list(map(arrow.array, columns, types)), schema=schema))


def _arrow_type(arrow: Any, table: Table[Any], name: str, hint: Any) -> Any:
    kinds = set(map(type, table.values(name)) if hint is None else get_args(hint) or [hint]) - {type(None)}
    if kinds == {bool}:
        return arrow.bool_()
    if kinds == {int}:
        is_huge = max(map(abs, filter(None, table.values(name))), default=0) >= 2**63
        return arrow.string() if is_huge else arrow.int64()
    return arrow.float64() if kinds and kinds <= {int, float} else arrow.string()


def _cells(cells: Sequence[Any], as_text: bool) -> Sequence[Any]:
    if as_text and not set(map(type, cells)) <= {str, type(None)}:
        return [None if cell is None else str(plain_cell(cell)) for cell in cells]
    return cells
