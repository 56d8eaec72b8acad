"""Columns that are packed, and if long kept in a temporary file, so that a run's memory does not grow with them."""

from __future__ import annotations

import os
import pickle
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice, repeat
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from director.blocks import Block, Listed, Numbers, Same, encoded, packed, packed_array

BLOCK = 16_384
"""Cells are packed this many at a time."""
LONG = 8 * BLOCK
"""A shorter column stays in memory, where it is quicker to use."""


class _Written(NamedTuple):
    """This stands for a block in the temporary file."""

    offset: int
    size: int


class Scratch:
    """This temporary file is made when it is first needed, and goes with the last column that is in it."""

    def __init__(self) -> None:
        self._lock = Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile(prefix="gridstage-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, block: Block) -> Block | _Written:
        """Store a block, and return what stands for it. It stays if it is tiny or would not read back the same."""
        form = encoded(block) if isinstance(block, Listed) else block
        if form is None or isinstance(form, Same):
            return block
        data = pickle.dumps(form, pickle.HIGHEST_PROTOCOL)
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._file.flush()
        return _Written(offset, len(data))

    def read(self, kept: Block | _Written) -> Block:
        """Return the block for what `write` gave."""
        if not isinstance(kept, _Written):
            return kept
        with self._lock:
            if hasattr(os, "pread"):  # a forked process shares the file's position
                data = os.pread(self._file.fileno(), kept.size, kept.offset)
            else:
                self._file.seek(kept.offset)
                data = self._file.read(kept.size)
        block: Block = pickle.loads(data)
        return block


class Column(Sequence[Any]):
    """A column is a sequence that is quick to go through. If it is read at random, it comes back into memory."""

    def __init__(self, cells: Iterable[Any] = (), scratch: Scratch | None = None) -> None:
        """Keep these cells. If they are an array, NaN is an empty cell."""
        self._scratch = scratch or Scratch()
        self._blocks: list[Block | _Written] = []
        self._tail: list[Any] = []
        self._open: tuple[int, Sequence[Any]] = -1, []
        self._written = self._reads = 0
        if isinstance(cells, np.ndarray):
            for first in range(0, len(cells) - BLOCK + 1, BLOCK):
                self._add(packed_array(cells[first : first + BLOCK]))
            cells = Numbers(cells[len(self) :]).cells()
        self.extend(cells)

    def extend(self, cells: Iterable[Any]) -> None:
        """Add cells at the end. Each full block is packed, and goes to the file once the column is long."""
        if isinstance(cells, list) and len(self._tail) + len(cells) < BLOCK:
            self._tail += cells
            return
        coming = iter(cells)
        while True:
            self._tail += islice(coming, BLOCK - len(self._tail))
            if len(self._tail) < BLOCK:
                return
            full, self._tail = self._tail, []
            self._add(packed(full))

    def _add(self, block: Block) -> None:
        self._blocks.append(block)
        if len(self) >= LONG:
            for number in range(self._written, len(self._blocks)):
                self._blocks[number] = self._scratch.write(self._block(number))
            self._written = len(self._blocks)

    def copy(self) -> Column:
        """Return a column that shares the full blocks, which never change."""
        other = Column(self._tail, self._scratch)
        other._blocks, other._written = list(self._blocks), self._written
        return other

    def __len__(self) -> int:
        return len(self._blocks) * BLOCK + len(self._tail)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(block.cells() for block in self.blocks())

    def blocks(self) -> Iterator[Block]:
        """Yield the cells some thousands at a time. No block is empty."""
        return map(self._scratch.read, [*self._blocks, Listed(self._tail)] if self._tail else list(self._blocks))

    def picked(self, rows: Iterable[int]) -> Iterator[Any]:
        """Yield the cells of these rows, which must be in order. Only the blocks that hold them are read."""
        for number, own in groupby(rows, BLOCK.__rfloordiv__):
            yield from map(self._block(number).cells().__getitem__, map(BLOCK.__rmod__, own))

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            rows = range(len(self))[index]
            return list(self.picked(rows)) if rows.step > 0 else list(self.picked(reversed(rows)))[::-1]
        number, place = divmod(range(len(self))[index], BLOCK)
        if number == len(self._blocks):
            return self._tail[place]
        opened, cells = self._open
        if opened != number:
            self._reads += 1
            self._open = _, cells = number, self._block(number).cells()
            if self._reads > 2 * len(self._blocks):
                self._blocks[number] = Listed(cells)
        return cells[place]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Column):
            pairs = zip(self.blocks(), other.blocks(), strict=True)
            return self is other or (len(self) == len(other) and all(own.has_cells_of(its) for own, its in pairs))
        return isinstance(other, list) and list(self) == other

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (list(self),)

    def _block(self, number: int) -> Block:
        return self._scratch.read(self._blocks[number]) if number < len(self._blocks) else Listed(self._tail)


def stored(cells: Iterable[Any], scratch: Scratch) -> Sequence[Any]:
    """Return the cells as a list if they are few, and else as a `Column`. A list that is not long stays as it is."""
    if isinstance(cells, list) and len(cells) < LONG:
        return cells
    column = cells if isinstance(cells, Column) else Column(cells, scratch)
    return column if len(column) >= BLOCK else list(column)


def blocks_of(cells: Sequence[Any]) -> Iterator[Block]:
    """Yield cells in the same blocks, whether they are a list or a `Column`."""
    if isinstance(cells, Column):
        return cells.blocks()
    return (Listed(cells[first : first + BLOCK]) for first in range(0, len(cells), BLOCK))


def taken(cells: Sequence[Any], rows: NDArray[Any]) -> Iterable[Any]:
    """Return the cells of these rows, which may be in any order, in a form for `stored`."""
    if not isinstance(cells, Column):
        return list(map(cells.__getitem__, rows.tolist()))
    blocks = [block.packed() for block in cells.blocks()]
    if isinstance(first := blocks[0], Same) and all(map(first.is_like, blocks)):
        return repeat(first.cell, len(rows))
    arrays = [block.array for block in blocks if isinstance(block, Numbers)]
    if len(arrays) == len(blocks) and len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays).take(rows)
    objects = np.concatenate([np.fromiter(block.cells(), object) for block in blocks])
    return chain.from_iterable(objects[rows[start : start + BLOCK]].tolist() for start in range(0, len(rows), BLOCK))
