"""Result tables, and their digest."""

from __future__ import annotations

import re
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence, Sequence
from hashlib import sha256
from importlib import import_module
from itertools import islice, repeat
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, TypeVar, cast, overload

import msgspec
import numpy as np
from numpy.typing import NDArray

from director.blocks import Block, list_header
from director.columns import BLOCK, LONG, Column, Scratch, blocks_of, stored, taken
from gridstage.results.arrays import (
    Categories,
    Floats,
    Mask,
    Numbering,
    Positions,
    Wholes,
    floats_of,
    wholes_of,
)
from gridstage.results.csv_text import Writable, write_csv
from gridstage.results.joins import last_rows

Row = TypeVar("Row", bound=tuple[Any, ...])


class Table(MutableSequence[Row]):
    """A table reads as a list of named tuples, which `pandas.DataFrame` takes as it is. It is stored by column.

    Columns are packed, and long ones lie in a file, until the table is changed other than by adding to its end.
    """

    def __init__(self, row_type: type[Row], rows: Iterable[Row] = ()) -> None:
        self.row_type = row_type
        self.columns: tuple[str, ...] = row_type._fields  # type: ignore[attr-defined]
        self.cells: list[Sequence[Any]] = [[] for _ in self.columns]
        """The cells of each column."""
        self._arrays: dict[tuple[str, ...], Any] = {}
        """What has been worked out from the columns since the table was last changed."""
        self.extend(rows)

    @staticmethod
    def of_columns(row_type: type[Row], cells: Iterable[Iterable[Any]], alike: Table[Any] | None = None) -> Table[Row]:
        """Return a table that takes these columns as its own. In a column that is an array, NaN is an empty cell.

        What has been worked out from the columns that it shares with `alike` is not worked out again.
        """
        table, scratch = Table(row_type), Scratch()
        table.cells = []
        for name, own in zip(table.columns, cells, strict=True):
            if isinstance(own, np.ndarray) and own.dtype == float and len(own) < LONG:
                table._arrays["numbers", name] = _frozen(own)
            table.cells.append(stored(own, scratch))
            if alike is not None and any(table.cells[-1] is shared for shared in alike.cells):
                table._arrays |= {key: array for key, array in alike._arrays.items() if key[1:2] == (name,)}
        return table

    @staticmethod
    def named(columns: Sequence[str]) -> Table[Any]:
        """Return an empty table with any column names. In its rows, `policies.broker` is `policies_broker`."""
        fields = [re.sub(r"\W", "_", name) for name in columns]
        table: Table[Any] = Table(cast(Any, namedtuple)("Row", fields, rename=True))
        table.columns = tuple(columns)
        return table

    def column(self, name: str) -> list[Any]:
        """Return the values of one column, as a new list."""
        return list(self._column(name))

    def values(self, name: str) -> Iterator[Any]:
        """Yield the values of one column one by one, which takes no memory."""
        return iter(self._column(name))

    def numbers(self, name: str) -> Floats:
        """Return a column of numbers as an array that cannot be changed, with NaN for an empty cell."""
        return self._array("numbers", name, floats_of)

    def wholes(self, name: str) -> Wholes:
        """Return a column that has a whole number in every row as an array, on which sums are exact."""
        return self._array("wholes", name, wholes_of)

    def categories(self, name: str) -> Categories:
        """Return a column that has few different values as a code for each row."""
        if (key := ("categories", name)) not in self._arrays:
            self._arrays[key] = Categories.of_blocks(blocks_of(self._column(name)))
        return cast(Categories, self._arrays[key])

    def rows_in(self, other: Table[Any], name: str) -> Positions:
        """Return for each row the last row of `other` that has the same value in that column, or -1 if none has."""
        return other.rows_for([self], name)[0]

    def rows_for(self, tables: Iterable[Table[Any]], name: str) -> list[Positions]:
        """Return `rows_in` for each of the tables. It is quicker to ask for several at once."""
        tables, key = list(tables), self._key_of_rows(name)
        if new := [table for table in tables if table._arrays.get(key, [None])[0] is not self._version()]:
            self._match(new, name)
        return [table._arrays[key][1] for table in tables]

    def _match(self, tables: list[Table[Any]], name: str) -> None:
        # The names that are asked for are numbered, and not this table's, since they are often far fewer.
        numbering = Numbering()
        asked = [numbering.of(table._column(name)) for table in tables]
        rows = last_rows(numbering.of_known(self._column(name) if numbering else ()), len(numbering))
        for table, numbers in zip(tables, asked, strict=True):
            table.keep_rows_in(self, name, rows[numbers])

    def keep_rows_in(self, other: Table[Any], name: str, rows: Positions) -> None:
        """Take these as the answer of `rows_in`, for as long as neither table changes."""
        self._arrays[other._key_of_rows(name)] = other._version(), _frozen(rows)

    def cells_at(self, name: str, rows: Positions) -> list[Any]:
        """Return the cells of one column in these rows. This is quick in any order, even for a long column."""
        if not isinstance(column := self._column(name), Column):
            return _picked(column, rows.tolist())
        order = rows.argsort(kind="stable")
        return _picked(list(column.picked(rows[order].tolist())), order.argsort().tolist())

    def rows_at(self, rows: Positions) -> list[Row]:
        """Return these rows, as `cells_at` does their cells."""
        columns = [self.cells_at(name, rows) for name in self.columns] if len(rows) else []
        return [tuple.__new__(self.row_type, cells) for cells in zip(*columns, strict=True)]

    def rows_where(self, mask: Mask) -> Iterator[tuple[int, Row]]:
        """Yield the number and the content of each row for which the mask is true."""
        rows = mask.nonzero()[0]
        return zip(rows.tolist(), self.rows_at(rows), strict=True)

    def zipped(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """Yield some columns of every row as plain tuples, which is quicker than going through whole rows."""
        return zip(*map(self._column, names), strict=True)

    def taken(self, positions: Sequence[int] | Positions) -> Table[Row]:
        """Return a table of the rows at these positions."""
        rows = np.asarray(positions, np.intp)
        table = Table.of_columns(self.row_type, (taken(own, rows) for own in self.cells))
        table.columns = self.columns
        return table

    def to_pandas(self) -> Any:
        """Return a DataFrame, which has its columns even when there are no rows. This needs pandas."""
        return import_module("pandas").DataFrame(list(self), columns=list(self.columns))

    def write_csv(self, file: Writable) -> None:
        write_csv(file, self.columns, self.blocks())

    def blocks(self) -> Iterator[tuple[Block, ...]]:
        """Yield the columns, some thousands of rows at a time."""
        return zip(*map(blocks_of, self.cells), strict=True)

    def add(self, *cells: Any) -> None:
        self.insert(len(self), cast(Row, cells))

    def insert(self, index: int, row: Row) -> None:
        for own, cell in list(zip(self._lists(), row, strict=True)):
            own.insert(index, cell)

    def extend(self, rows: Iterable[Row]) -> None:
        self._arrays = {}
        coming = iter(list(rows) if rows is self else rows)
        while columns := list(zip(*islice(coming, BLOCK), strict=True)):
            for own, cells in list(zip(self.cells, columns, strict=True)):
                cast(list[Any] | Column, own).extend(cells)
            if len(self) >= LONG:
                self.cells = Table.of_columns(self.row_type, self.cells).cells

    def sort(self, *, key: Callable[[Row], Any] = tuple, reverse: bool = False) -> None:
        keys = list(map(key, self))
        self.cells = self.taken(sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)).cells
        self._arrays = {}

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
        self.cells, self._arrays = list(lists), {}
        return lists

    def _column(self, name: str) -> Sequence[Any]:
        return self.cells[self.columns.index(name)]

    def _array(self, kind: str, name: str, convert: Callable[[Iterable[Block]], NDArray[Any]]) -> NDArray[Any]:
        """Convert a column. A short table keeps the array, and a long one spares the memory."""
        if (array := self._arrays.get((kind, name))) is None:
            array = _frozen(convert(blocks_of(self._column(name))))
            if len(self) < LONG:
                self._arrays[kind, name] = array
        return cast(NDArray[Any], array)

    def _key_of_rows(self, name: str) -> tuple[str, ...]:
        return "rows", name, self.row_type.__name__

    def _version(self) -> object:
        """Return an object that stays the same for as long as the table does."""
        return self._arrays.setdefault(("version",), object())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_arrays": {}}


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _picked(cells: Sequence[Any], positions: Sequence[int]) -> list[Any]:
    return list(itemgetter(*positions)(cells)) if len(positions) > 1 else [cells[position] for position in positions]


def plain_cell(value: object) -> Any:
    """Return what a plug-in recorded as a value that reads back from CSV as it was written."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or type(value) in (int, float, bool) else re.sub(r"\r\n?", "\n", str(value))


def digest(typed: Mapping[str, Table[Any]], untyped: Mapping[str, Table[Any]]) -> str:
    """Return the SHA-256 of the name and content of each table that has rows, in order of name.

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
                hasher.update(list_header(len(cells)))
                for block in blocks_of(cells):
                    hasher.update(block.message_pack(encoder.encode))
        else:
            table.write_csv(SimpleNamespace(write=lambda text: hasher.update(text.encode())))
    return hasher.hexdigest()
