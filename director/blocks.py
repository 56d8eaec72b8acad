"""The forms in which some thousands of a column's cells are kept. Each gives back the cells that it was made from."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from operator import countOf, itemgetter
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

Encode: TypeAlias = Callable[[Any], bytes]

_PLAIN = {str, int, float, bool, NoneType}
"""The types that MessagePack gives back as it was."""
_TEXTS = {str, NoneType}
_FLOAT_MARK = 0xCB
_PACKED_FLOAT = np.dtype([("mark", "u1"), ("number", ">f8")])
"""MessagePack writes each float as these nine bytes."""
_SAMPLE, _FEW_IN_SAMPLE = 512, 400
"""Texts count as repeated if a sample of this size has fewer different ones than this."""


class Block:
    """A block holds cells that follow each other in a column. It never changes."""

    def cells(self) -> Sequence[Any]:
        """Return the cells, which are not to be changed."""
        raise NotImplementedError

    def packed(self) -> Block:
        """Return the same cells in the form that is quickest to compute with."""
        return self

    def message_pack(self, encode: Encode) -> bytes:
        """Return the MessagePack of each cell, one after another."""
        cells = self.cells()
        return encode(cells)[len(list_header(len(cells))) :]

    def has_cells_of(self, other: Block) -> bool:
        """Say whether the two blocks' cells are equal, whatever their forms."""
        return self is other or self.cells() == other.cells()


@dataclass(eq=False)
class Listed(Block):
    """This holds any cells, as the objects that they are."""

    objects: Sequence[Any]

    def cells(self) -> Sequence[Any]:
        return self.objects

    def packed(self) -> Block:
        return packed(self.objects)


@dataclass(eq=False)
class Same(Block):
    """This holds one cell many times over, as many columns do."""

    cell: Any
    length: int

    def cells(self) -> list[Any]:
        return [self.cell] * self.length

    def message_pack(self, encode: Encode) -> bytes:
        return encode(self.cell) * self.length

    def is_like(self, other: Block) -> bool:
        """Say whether the other block holds the same cell throughout. 1 is not like 1.0, nor 0.0 like -0.0."""
        return isinstance(other, Same) and repr(other.cell) == repr(self.cell)


@dataclass(eq=False)
class Coded(Block):
    """This holds a few texts that occur many times, such as sites, as a small number for each cell."""

    values: list[str | None]
    """The different cells, in the order in which they first occur."""
    codes: NDArray[np.int16]

    def cells(self) -> list[Any]:
        cells: list[Any] = np.array(self.values, object).take(self.codes).tolist()
        return cells


@dataclass(eq=False)
class Numbers(Block):
    """This holds whole numbers, or floats among which NaN is an empty cell."""

    array: NDArray[Any]

    def cells(self) -> list[Any]:
        is_empty = self.array != self.array
        cells: list[Any] = (np.where(is_empty, np.array(None), self.array) if is_empty.any() else self.array).tolist()
        return cells

    def message_pack(self, encode: Encode) -> bytes:
        if self.array.dtype != float or np.isnan(self.array).any():
            return super().message_pack(encode)
        floats = np.empty(len(self.array), _PACKED_FLOAT)
        floats["mark"], floats["number"] = _FLOAT_MARK, self.array
        return floats.tobytes()

    def has_cells_of(self, other: Block) -> bool:
        if isinstance(other, Numbers) and other.array.dtype == self.array.dtype:
            return np.array_equal(self.array, other.array, equal_nan=True)
        return super().has_cells_of(other)


@dataclass(eq=False)
class Encoded(Block):
    """This holds plain cells, such as names, as the MessagePack of each. That is the form for a file."""

    length: int
    data: bytes

    def cells(self) -> list[Any]:
        cells: list[Any] = msgpack.decode(list_header(self.length) + self.data)
        return cells

    def message_pack(self, encode: Encode) -> bytes:
        return self.data


def packed(cells: Sequence[Any]) -> Block:
    """Return the form that takes least memory and is quickest to compute with. There are at most 32,767 cells."""
    first, length = cells[0], len(cells)
    # MessagePack is the quickest way to tell 1 from 1.0 and 0.0 from -0.0, and to get at the bytes of floats.
    if (data := _plain_message_pack(cells)) is None:
        return Listed(cells)
    if first == cells[-1] and data == msgpack.encode(first) * length and cells.count(first) == length:
        return Same(first, length)
    return _as_floats(cells, data) or _as_wholes(cells) or _as_coded(cells) or Listed(cells)


def packed_array(array: NDArray[Any]) -> Block:
    """Do as `packed` for the cells of an array, in which NaN is an empty cell."""
    if array.dtype.kind not in "if":
        return packed(Numbers(array).cells())
    if array.tobytes() == array[:1].tobytes() * len(array):
        return Same(Numbers(array[:1]).cells()[0], len(array))
    return Numbers(array.copy())


def encoded(block: Listed) -> Encoded | None:
    """Return the cells in the form for a file, or None if they would not read back the same."""
    data = _plain_message_pack(block.objects)
    if data is None or not (_are_all(block.objects, str) or set(map(type, block.objects)) <= _PLAIN):
        return None
    return Encoded(len(block.objects), data)


def list_header(length: int) -> bytes:
    """Return what MessagePack writes before the items of a list."""
    if length < 16:
        return bytes([0x90 + length])
    return struct.pack(">BH", 0xDC, length) if length < 2**16 else struct.pack(">BI", 0xDD, length)


def _plain_message_pack(cells: Sequence[Any]) -> bytes | None:
    """Return the MessagePack of each cell, or None if the first is not plain or any cannot be written."""
    try:
        return Listed(cells).message_pack(msgpack.encode) if type(cells[0]) in _PLAIN else None
    except (TypeError, ValueError, OverflowError, RecursionError):
        return None


def _as_floats(cells: Sequence[Any], data: bytes) -> Numbers | None:
    if _are_all(cells, float):
        array, empty = np.frombuffer(data, _PACKED_FLOAT)["number"].astype(float), 0
    elif type(cells[0]) in (float, NoneType) and set(kinds := list(map(type, cells))) == {float, NoneType}:
        array, empty = np.fromiter(cells, float, len(cells)), kinds.count(NoneType)
    else:
        return None
    return Numbers(array) if np.isnan(array).sum() == empty else None  # A true NaN would come back as None.


def _as_wholes(cells: Sequence[Any]) -> Numbers | None:
    try:
        data = struct.pack(f"{len(cells)}q", *cells) if _are_all(cells, int) else None
    except struct.error:
        return None
    return None if data is None else Numbers(np.frombuffer(data, np.int64))


def _as_coded(cells: Sequence[Any]) -> Coded | None:
    sample, numbers = cells[:_SAMPLE], defaultdict[Any, int](count().__next__)
    if not set(map(type, sample)) <= _TEXTS or len(set(sample)) >= _FEW_IN_SAMPLE:
        return None
    try:
        codes = struct.pack(f"{len(cells)}h", *itemgetter(*cells)(numbers))
    except TypeError:  # A later cell cannot be hashed.
        return None
    return Coded(list(numbers), np.frombuffer(codes, np.int16)) if set(map(type, numbers)) <= _TEXTS else None


def _are_all(cells: Sequence[Any], kind: type) -> bool:
    return type(cells[0]) is kind and countOf(map(type, cells), kind) == len(cells)
