"""The rows that actors record."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, overload

from director.columns import Column, Scratch


class Recording(Sequence[Any]):
    """This holds one table's rows in the order recorded. The latest stand in a flat list, which is quick to add to."""

    def __init__(self, row_type: Any, scratch: Scratch) -> None:
        self.row_type = row_type
        self.cells: list[Any] = []
        self._columns = [Column((), scratch) for _ in row_type._fields]

    def put_away(self) -> None:
        """Move the latest rows into their columns, of which only the ends are kept in memory."""
        if len(self.cells) % (width := len(self._columns)):
            raise ValueError(f"a row of {self.row_type.__name__} was recorded with the wrong number of cells")
        for first, column in enumerate(self._columns) if self.cells else ():
            column.extend(self.cells[first::width])
        self.cells.clear()

    def column(self, name: str) -> list[Any]:
        self.put_away()
        return list(self._columns[self.row_type._fields.index(name)])

    def columns(self) -> list[Column]:
        self.put_away()
        return [column.copy() for column in self._columns]

    def __len__(self) -> int:
        return len(self._columns[0]) + len(self.cells) // len(self._columns)

    def __iter__(self) -> Iterator[Any]:
        return map(tuple.__new__, repeat(self.row_type), zip(*self.columns(), strict=True))

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        self.put_away()
        return self.row_type._make([column[rows] for column in self._columns])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))
