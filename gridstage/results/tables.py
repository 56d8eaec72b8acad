"""Result tables, and their digest."""

from __future__ import annotations

import re
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence, Sequence
from hashlib import sha256
from importlib import import_module
from itertools import islice, repeat
from types import SimpleNamespace
from typing import Any, TypeVar, cast, overload

import msgspec
import numpy as np
from numpy.typing import NDArray

from director.columns import BLOCK, LONG, Column, Scratch, stored
from gridstage.results.csv_text import Writable, write_csv

Row = TypeVar("Row", bound=tuple[Any, ...])


class Table(MutableSequence[Row]):
    """Rows that read as a list of named tuples, which `pandas.DataFrame` takes as it is. They are stored by column.

    A long column lies in a temporary file, until the table is changed other than by adding to its end.
    """

    def __init__(self, row_type: type[Row], rows: Iterable[Row] = ()) -> None:
        self.row_type = row_type
        self.columns: tuple[str, ...] = row_type._fields  # type: ignore[attr-defined]
        self.cells: list[Sequence[Any]] = [[] for _ in self.columns]
        """Those of each column."""
        self.extend(rows)

    @staticmethod
    def of_columns(row_type: type[Row], cells: Iterable[Iterable[Any]]) -> Table[Row]:
        """A table that takes these columns as its own. They are gone through one after the other."""
        table, scratch = Table(row_type), Scratch()
        table.cells = [stored(own, scratch) for own in cells]
        return table

    @staticmethod
    def named(columns: Sequence[str]) -> Table[Any]:
        """An empty table whose columns may have any names. In its rows, `policies.broker` is `policies_broker`."""
        fields = [re.sub(r"\W", "_", name) for name in columns]
        table: Table[Any] = Table(cast(Any, namedtuple)("Row", fields, rename=True))
        table.columns = tuple(columns)
        return table

    def column(self, name: str) -> list[Any]:
        """The values of one column, as a new list."""
        return list(self.cells[self.columns.index(name)])

    def values(self, name: str) -> Iterator[Any]:
        """The same one by one, which takes no memory."""
        return iter(self.cells[self.columns.index(name)])

    def numbers(self, name: str) -> NDArray[np.float64]:
        """The same as an array, for a column that has a number in every row."""
        return np.fromiter(self.values(name), float, len(self))

    def zipped(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """Some columns of every row as plain tuples, which is quicker than going through whole rows."""
        return zip(*[self.cells[self.columns.index(name)] for name in names], strict=True)

    def taken(self, positions: Sequence[int]) -> Table[Row]:
        """A table of the rows at these positions."""
        table = Table.of_columns(self.row_type, (map(list(own).__getitem__, positions) for own in self.cells))
        table.columns = self.columns
        return table

    def to_pandas(self) -> Any:
        """A DataFrame that has its columns even when there are no rows. Needs pandas."""
        return import_module("pandas").DataFrame(list(self), columns=list(self.columns))

    def write_csv(self, file: Writable) -> None:
        write_csv(file, self.columns, self.blocks())

    def blocks(self) -> Iterator[list[list[Any]]]:
        """The columns, some thousands of rows at a time."""
        columns = list(map(iter, self.cells))
        for _ in range(0, len(self), BLOCK):
            yield [list(islice(own, BLOCK)) for own in columns]

    def add(self, *cells: Any) -> None:
        self.insert(len(self), cast(Row, cells))

    def insert(self, index: int, row: Row) -> None:
        for own, cell in list(zip(self._lists(), row, strict=True)):
            own.insert(index, cell)

    def extend(self, rows: Iterable[Row]) -> None:
        coming = iter(list(rows) if rows is self else rows)
        while columns := list(zip(*islice(coming, BLOCK), strict=True)):
            for own, cells in list(zip(self.cells, columns, strict=True)):
                cast(list[Any] | Column, own).extend(cells)
            if len(self) >= LONG:
                self.cells = Table.of_columns(self.row_type, self.cells).cells

    def sort(self, *, key: Callable[[Row], Any] = tuple, reverse: bool = False) -> None:
        keys = list(map(key, self))
        self.cells = self.taken(sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)).cells

    def copy(self) -> list[Row]:
        return list(self)

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0

    def __iter__(self) -> Iterator[Row]:
        return cast(Iterator[Row], map(tuple.__new__, repeat(self.row_type), zip(*self.cells, strict=True)))

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return list(Table.of_columns(self.row_type, [own[index] for own in self.cells]))
        return tuple.__new__(self.row_type, [own[index] for own in self.cells])

    def __setitem__(self, index: Any, value: Any) -> None:
        cells = Table(self.row_type, value).cells if isinstance(index, slice) else value
        for own, cell in list(zip(self._lists(), cells, strict=True)):
            own[index] = cell

    def __delitem__(self, index: int | slice) -> None:
        for own in self._lists():
            del own[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Table):
            return self.cells == other.cells or not (self or other)
        return list(self) == other

    def __add__(self, other: Iterable[Row]) -> list[Row]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Row]) -> list[Row]:
        return [*other, *self]

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(self.columns)}>"

    def _lists(self) -> list[list[Any]]:
        """Bring the columns into memory, to be changed."""
        lists = [own if isinstance(own, list) else list(own) for own in self.cells]
        self.cells = list(lists)
        return lists


def plain_cell(value: object) -> Any:
    """What a plug-in recorded, as a value that reads back from CSV as it was written."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or type(value) in (int, float, bool) else re.sub(r"\r\n?", "\n", str(value))


def digest(typed: Mapping[str, Table[Any]], untyped: Mapping[str, Table[Any]]) -> str:
    """SHA-256 of the name and content of each table that has rows, in order of name.

    A typed table counts as the MessagePack of each column, which is quick to make. Any other counts as its CSV text,
    since only that is sure to be the same when it has been stored and read again.
    """
    hasher, encoder = sha256(), msgspec.msgpack.Encoder(enc_hook=plain_cell)
    for name, table in sorted({**typed, **untyped}.items()):
        if not table:
            continue
        hasher.update(f"{name}\n".encode())
        if name in typed:
            for cells in table.cells:
                hasher.update(encoder.encode(list(cells)))
        else:
            table.write_csv(SimpleNamespace(write=lambda text: hasher.update(text.encode())))
    return hasher.hexdigest()
