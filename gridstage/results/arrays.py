"""Columns as numpy arrays, and the few operations on them that figures, the audit and the reports share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice, repeat
from math import fsum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from director.blocks import Block, Coded, Listed, Numbers, Same
from director.columns import BLOCK

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.signedinteger[Any]]
"""Row numbers or other indexes. -1 stands for none."""
Wholes: TypeAlias = NDArray[Any]
"""Whole numbers, such as bytes. They are Python's own if 64 bits could not hold their sum."""


class Numbering:
    """This numbers names from 0 as they first occur, so that a column of them is looked up only once."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Any, int] = defaultdict(count().__next__)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Any]:
        """Yield the names in order of their numbers."""
        return iter(self._numbers)

    def of(self, names: Iterable[Any]) -> Positions:
        """Return the number of each name. One that is new gets the next number."""
        return np.fromiter(map(self._numbers.__getitem__, names), np.int32)

    def of_known(self, names: Iterable[Any]) -> Positions:
        """Return the number of each name, or -1 if it has none."""
        return np.fromiter(map(self._numbers.get, names, repeat(-1)), np.int32)


class Categories(NamedTuple):
    """This is a column with few different values, such as sites or statuses, kept as a small number for each row."""

    codes: NDArray[np.signedinteger[Any]]
    """For each row, the position of its value in `values`."""
    values: list[Any]
    """The different values, in the order in which they first occur."""

    @classmethod
    def of(cls, cells: Iterable[Any]) -> "Categories":
        coming = iter(cells)
        return cls.of_blocks(map(Listed, iter(lambda: list(islice(coming, BLOCK)), [])))

    @classmethod
    def of_blocks(cls, blocks: Iterable[Block]) -> "Categories":
        numbering = Numbering()
        codes = _joined(blocks, numbering.of)
        return cls(codes.astype(np.min_scalar_type(-len(numbering) - 1)), list(numbering))

    def mapped(self, function: Callable[[Any], Any], dtype: DTypeLike = float) -> NDArray[Any]:
        """Return the function's result for each row. It is called once for each different value."""
        return np.array([function(value) for value in self.values], dtype).take(self.codes)

    def among(self, *wanted: Any) -> Mask:
        """Say for each row whether it has one of these values."""
        return self.mapped(set(wanted).__contains__, bool)

    def positions_in(self, known: Iterable[Any]) -> Positions:
        """Return the position of each row's value among the known ones, or -1."""
        return positions_in(known, self.values).take(self.codes)

    def counts(self) -> Counter[Any]:
        return Counter(dict(zip(self.values, np.bincount(self.codes).tolist(), strict=True)))

    def at(self, row: int) -> Any:
        return self.values[self.codes[row]]


def positions_in(known: Iterable[Any], names: Iterable[Any]) -> Positions:
    """Return the position of each name among the known ones: the last if it is there twice, and -1 if it is not."""
    return np.fromiter(map(dict(zip(known, count())).get, names, repeat(-1)), np.int32)


def floats_of(blocks: Iterable[Block]) -> Floats:
    """Join blocks of numbers in one array, with NaN for None."""
    return _joined(blocks, lambda cells: np.fromiter(cells, float, len(cells)), float)


def wholes_of(blocks: Iterable[Block]) -> Wholes:
    """Join blocks of whole numbers in one array, on which sums are exact."""
    return summable(_joined(blocks, lambda cells: np.array(cells, None if cells else np.int64), np.int64))


def summable(numbers: Wholes, factors: Wholes | int = 1) -> Wholes:
    """Return the products in a type in which neither they nor their sums overflow."""
    is_small = (np.abs(numbers.astype(float)) * factors).sum() < 2.0**62
    products: Wholes = (numbers if is_small else numbers.astype(object)) * factors
    return products


def _joined(
    blocks: Iterable[Block], convert: Callable[[Sequence[Any]], NDArray[Any]], kind: type | None = None
) -> NDArray[Any]:
    """Convert the cells of each block, and a value that it repeats only once. Numbers that fit `kind` are only cast."""

    def converted(block: Block) -> NDArray[Any]:
        if isinstance(block, Same):
            return convert([block.cell]).repeat(block.length)
        if isinstance(block, Coded):
            return convert(block.values).take(block.codes)
        if isinstance(block, Numbers) and kind is not None and np.can_cast(block.array.dtype, kind):
            return block.array.astype(kind, copy=False)
        cells = block.cells()
        return converted(Same(cells[0], len(cells))) if _is_constant(cells) else convert(cells)

    return np.concatenate(list(map(converted, blocks)) or [convert([])])


def _is_constant(cells: Sequence[Any]) -> bool:
    if cells[0] is not cells[-1]:
        return False
    sample = cells[:: len(cells) // 16 + 1]
    return sample.count(cells[0]) == len(sample) and cells.count(cells[0]) == len(cells)


def take(values: ArrayLike, positions: Positions, missing: Any = np.nan) -> NDArray[Any]:
    """Return the value at each position, and `missing` for -1."""
    values = np.asarray(values)
    if positions.min(initial=0) >= 0 and len(values):
        return values[positions]
    return np.append(values, np.array(missing, np.result_type(values, missing)))[positions]


def rows_where(mask: Mask) -> list[int]:
    """Return the numbers of the rows for which the mask is true."""
    rows: list[int] = mask.nonzero()[0].tolist()
    return rows


def groups(codes: Positions, number: int) -> list[Positions]:
    """Return the rows, in their order, of each code from 0 up to `number`."""
    narrow = codes.astype(np.min_scalar_type(number))  # numpy sorts small types in linear time
    return np.split(narrow.argsort(kind="stable"), np.bincount(codes, minlength=number).cumsum())[:number]


def sums_by(codes: Positions, values: Wholes, number: int) -> list[int]:
    """Return the exact sum of the values of each code from 0 up to `number`."""
    sums = np.zeros(number, values.dtype)
    np.add.at(sums, codes, values)
    totals: list[int] = sums.tolist()
    return totals


def exact_sum(values: Floats) -> float:
    """Add up without errors of rounding, so that the order of the rows does not matter."""
    return fsum(values[values != 0].data)


def tolerance(times: Floats) -> Floats:
    """Return what `director.tolerance` gives for each time."""
    tolerances, is_coarse = np.full(times.shape, 1e-9), np.abs(times) >= 2.0**21
    if is_coarse.any():
        tolerances[is_coarse] = 4 * np.spacing(np.minimum(np.abs(times[is_coarse]), 1e300))
    return tolerances


def not_after(times: Floats, limits: Floats) -> Mask:
    """Say for each time whether it is at or before its limit, rounding aside. NaN on either side gives False."""
    verdicts = times <= limits
    if len(later := (times > limits).nonzero()[0]):
        verdicts[later] = times[later] <= limits[later] + tolerance(limits[later])
    return verdicts


def differ(one: Floats, other: Floats) -> Mask:
    """Say for each pair whether its numbers differ. Two empty cells do not."""
    verdicts: Mask = (one != other) & ~(np.isnan(one) & np.isnan(other))
    return verdicts
