"""Long columns, kept in a temporary file so that a run's memory does not grow with all that it has recorded."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from operator import eq
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any, NamedTuple, TypeAlias, overload

from msgspec import msgpack

BLOCK = 16_384
"""Cells are written this many at a time."""
LONG = 8 * BLOCK
"""A shorter column stays in memory, where it is quicker to use."""

_PLAIN = {str, int, float, bool, type(None)}
"""The types that MessagePack gives back as it was."""


class _Written(NamedTuple):
    """This stands for a block of cells in the temporary file."""

    offset: int
    size: int
    repeats: bool
    """Whether it holds a few texts many times, each of which should be one object again when it is read."""


class _Same(NamedTuple):
    """This stands for a block whose cells are all the same, as they are in many columns."""

    cell: Any


_Block: TypeAlias = list[Any] | _Written | _Same


class Scratch:
    """This temporary file is made when it is first needed, and goes with the last column that is in it."""

    def __init__(self) -> None:
        self._lock = Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile(prefix="gridstage-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, cells: list[Any]) -> _Block:
        """Store a block of cells, and return what stands for it. Cells that would not read back the same stay."""
        kinds = set(map(type, cells))
        if not kinds <= _PLAIN:
            return cells
        if len(kinds) == 1 and float not in kinds and cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):
            return _Same(cells[0])
        try:
            data = msgpack.encode(cells)
        except (OverflowError, UnicodeError):
            return cells
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._file.flush()
        return _Written(offset, len(data), str in kinds and kinds <= {str, type(None)} and len(set(cells[:512])) < 400)

    def read(self, block: _Written) -> bytes:
        """Return the bytes of a block that was written."""
        with self._lock:
            if hasattr(os, "pread"):  # a forked process shares the file's position
                return os.pread(self._file.fileno(), block.size, block.offset)
            self._file.seek(block.offset)
            return self._file.read(block.size)


class Column(Sequence[Any]):
    """A column is a sequence that is quick to go through. If it is read at random, it comes back into memory."""

    def __init__(self, cells: Iterable[Any] = (), scratch: Scratch | None = None) -> None:
        self._scratch = scratch or Scratch()
        self._blocks: list[_Block] = []
        self._tail: list[Any] = []
        self._open: tuple[int, list[Any]] = -1, []
        self._written = self._reads = 0
        self.extend(cells)

    def extend(self, cells: Iterable[Any]) -> None:
        """Add cells at the end. Once the column is long, each full block goes to the file."""
        coming = iter(cells)
        while True:
            self._tail += islice(coming, BLOCK - len(self._tail))
            if len(self._tail) < BLOCK:
                return
            self._blocks.append(self._tail)
            self._tail = []
            if len(self) >= LONG:
                for number in range(self._written, len(self._blocks)):
                    self._blocks[number] = self._scratch.write(self._cells_of(self._blocks[number]))
                self._written = len(self._blocks)

    def copy(self) -> Column:
        """Return a column that shares the full blocks, which never change."""
        other = Column(self._tail, self._scratch)
        other._blocks, other._written = list(self._blocks), self._written
        return other

    def __len__(self) -> int:
        return len(self._blocks) * BLOCK + len(self._tail)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._cells_of(block) for block in [*self._blocks, self._tail])

    def blocks(self) -> Iterator[list[Any]]:
        """Yield the cells some thousands at a time. The lists are to be read and dropped, not changed or kept."""
        return (self._cells_of(block, may_be_kept=False) for block in [*self._blocks, self._tail])

    def packed(self, encode: Callable[[Any], bytes]) -> Iterator[bytes]:
        """Yield in pieces the MessagePack of a list of all the cells, without reading those in the file again."""
        yield _list_header(len(self))
        for block in [*self._blocks, self._tail]:
            if isinstance(block, _Same):
                yield encode(block.cell) * BLOCK
            elif isinstance(block, list):
                yield encode(block)[len(_list_header(len(block))) :]
            else:
                yield self._scratch.read(block)[len(_list_header(BLOCK)) :]

    def picked(self, rows: Iterable[int]) -> Iterator[Any]:
        """Yield the cells of these rows, which must be in order. Only the blocks that hold them are read."""
        for number, own in groupby(rows, BLOCK.__rfloordiv__):
            cells = self._cells_of(
                self._blocks[number] if number < len(self._blocks) else self._tail, may_be_kept=False
            )
            yield from map(cells.__getitem__, map(BLOCK.__rmod__, own))

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        number, place = divmod(range(len(self))[index], BLOCK)
        if number == len(self._blocks):
            return self._tail[place]
        opened, cells = self._open
        if opened != number:
            self._reads += 1
            self._open = _, cells = number, self._cells_of(self._blocks[number])
            if self._reads > 2 * len(self._blocks):
                self._blocks[number] = cells
        return cells[place]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Column):
            return self is other or (len(self) == len(other) and all(map(eq, self.blocks(), other.blocks())))
        return isinstance(other, list) and list(self) == other

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (list(self),)

    def _cells_of(self, block: _Block, *, may_be_kept: bool = True) -> list[Any]:
        if isinstance(block, _Same):
            return [block.cell] * BLOCK
        if isinstance(block, list):
            return block
        cells: list[Any] = msgpack.decode(self._scratch.read(block))
        return list(map(dict[Any, Any]().setdefault, cells, cells)) if block.repeats and may_be_kept else cells


def _list_header(length: int) -> bytes:
    """Return what MessagePack writes before the items of a list. Each None in one takes a single byte."""
    return msgpack.encode([None] * length)[: -length or None]


def stored(cells: Iterable[Any], scratch: Scratch) -> Sequence[Any]:
    """Return the cells as a list if they are few, and else as a column in the temporary file."""
    if isinstance(cells, list) and len(cells) < LONG:
        return cells
    column = cells if isinstance(cells, Column) else Column(cells, scratch)
    return column if len(column) >= LONG else list(column)
