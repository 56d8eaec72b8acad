"""The rows that actors record."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, overload


class Recording(Sequence[Any]):
    """One table's rows in the order recorded. Their cells stand in one flat list, since a run makes millions."""

    def __init__(self, row_type: Any) -> None:
        self.row_type = row_type
        self.cells: list[Any] = []
        self._width = len(row_type._fields)

    def column(self, name: str) -> list[Any]:
        return self.cells[self.row_type._fields.index(name) :: self._width]

    def columns(self) -> list[list[Any]]:
        if len(self.cells) % self._width:
            raise ValueError(f"a row of {self.row_type.__name__} was recorded with the wrong number of cells")
        return [self.cells[first :: self._width] for first in range(self._width)]

    def __len__(self) -> int:
        return len(self.cells) // self._width

    def __iter__(self) -> Iterator[Any]:
        return map(tuple.__new__, repeat(self.row_type), zip(*[iter(self.cells)] * self._width, strict=True))

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self.row_type._make(self.cells[rows * self._width : (rows + 1) * self._width])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))
