"""Result tables, and their CSV form."""

import csv
import io
import re
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from importlib import import_module
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np

Row = TypeVar("Row", bound=tuple[Any, ...])

# A spreadsheet would take text that begins so for a formula. A leading apostrophe, doubled if it is there, stops that.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")


_ROWS_AT_A_TIME = 4096


class _Writable(Protocol):
    def write(self, text: str, /) -> Any: ...


class Table(list[Row], Generic[Row]):
    """A list of named tuples, which `pandas.DataFrame` takes as it is."""

    def __init__(self, row_type: type[Row], rows: Iterable[Row] = ()) -> None:
        super().__init__(rows)
        self.row_type = row_type
        self.columns: tuple[str, ...] = row_type._fields  # type: ignore[attr-defined]

    @staticmethod
    def named(columns: Sequence[str]) -> "Table[Any]":
        """An empty table whose columns may have any names. In its rows, `policies.broker` is `policies_broker`."""
        table: Table[Any] = Table(
            cast(Any, namedtuple)("Row", [re.sub(r"\W", "_", name) for name in columns], rename=True)
        )
        table.columns = tuple(columns)
        return table

    def add(self, *cells: Any) -> None:
        self.append(self.row_type(*cells))

    def column(self, name: str) -> list[Any]:
        return list(map(itemgetter(self.columns.index(name)), self))

    def to_pandas(self) -> Any:
        """A DataFrame that has its columns even when there are no rows. Needs pandas."""
        return import_module("pandas").DataFrame(list(self), columns=list(self.columns))

    def write_csv(self, file: _Writable) -> None:
        file.write(_csv_text([self.columns]))
        for first in range(0, len(self), _ROWS_AT_A_TIME):
            file.write(_csv_text(self[first : first + _ROWS_AT_A_TIME]))

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(self.columns)}>"


def _csv_text(rows: Sequence[Sequence[Any]], *, guard: bool = True) -> str:
    """Few tables have a cell to guard, and it is quicker to look for one in the text than in each cell."""
    buffer = io.StringIO("\n")
    buffer.seek(1)
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    text = buffer.getvalue()
    if guard and any(sign in text and edge + sign in text for sign in _GUARDED for edge in ',"\n'):
        guarded = [
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(_GUARDED) else cell for cell in row]
            for row in rows
        ]
        return _csv_text(guarded, guard=False)
    return text[1:]


def plain_cell(value: object) -> Any:
    """What a plug-in recorded, as a value that reads back from CSV as it was written."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or type(value) in (int, float, bool) else re.sub(r"\r\n?", "\n", str(value))


def unguarded(cell: str) -> str:
    return cell.removeprefix("'")


def digest(tables: Mapping[str, Table[Any]]) -> str:
    """SHA-256 of the name and CSV text of each table that has rows, in order of name."""
    hasher = sha256()
    for name in sorted(tables):
        if tables[name]:
            hasher.update(f"{name}\n".encode())
            tables[name].write_csv(SimpleNamespace(write=lambda text: hasher.update(text.encode())))
    return hasher.hexdigest()
