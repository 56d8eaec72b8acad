"""The CSV form of a table."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from types import NoneType
from typing import Any, Protocol, cast

import numpy as np
from msgspec import Raw, json
from numpy.typing import NDArray

from director.blocks import Block, Coded, Numbers, Same

# A spreadsheet would take text that begins so for a formula. A leading apostrophe, doubled if it is there, stops that.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")
_END_OF_ROW = b"\xff"
"""No text has this byte in UTF-8."""
_ROWS_AT_ONCE = 1024
"""So few rows' cells fit in the processor's caches."""
_WRITTEN_ALIKE = 1e-4, 1e15
"""JSON and Python write a float alike if its size lies between these."""


class Writable(Protocol):
    """This stands for a text file, or anything else that takes text."""

    def write(self, text: str, /) -> Any: ...


def write_csv(file: Writable, header: Sequence[str], blocks: Iterable[Sequence[Block]]) -> None:
    """Write what the csv module would, but several times as fast.

    The JSON of a flat list is its items with commas between, so the JSON encoder writes the numbers and joins the
    cells. All other cells are given to it as `Raw` text, which it copies.
    """
    file.write(_line(header))
    for block in blocks:
        columns = list(_items([own.packed() for own in block]))
        for first in range(0, len(columns[0]), _ROWS_AT_ONCE):
            file.write(_rows([own[first : first + _ROWS_AT_ONCE].tolist() for own in columns], len(block)))


def unguarded(cell: str) -> str:
    """Return a cell without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return cell.removeprefix("'")


def _rows(columns: list[list[Any]], cells_in_row: int) -> str:
    width = len(columns) + 1
    items = [Raw(_END_OF_ROW)] * (width * len(columns[0]))
    for number, own in enumerate(columns):
        items[number::width] = own
    rows = (json.encode(items)[1:-1] + b",").split(b"," + _END_OF_ROW + b",")[:-1]
    # A row of one empty cell must not look like an empty line.
    return b"\n".join(rows if cells_in_row > 1 else [row or b'""' for row in rows]).decode() + "\n"


def _items(columns: Sequence[Block]) -> Iterator[NDArray[Any]]:
    """Yield what the encoder needs for each column. Neighbours that are the same in every row count as one."""
    for is_same, neighbours in groupby(columns, lambda block: isinstance(block, Same)):
        if is_same:
            same = cast(list[Same], list(neighbours))
            yield _raw([",".join([_text(block.cell) for block in same])]).repeat(same[0].length)
            continue
        for block in neighbours:
            if isinstance(block, Numbers):
                yield _numbers(block.array)
            elif isinstance(block, Coded):
                yield _raw(_texts(block.values)).take(block.codes)
            else:
                yield _raw(_texts(block.cells()))


def _numbers(array: NDArray[Any]) -> NDArray[Any]:
    """Return the numbers, with raw text for those that JSON would not write as Python does."""
    sizes, (least, most) = np.abs(array), _WRITTEN_ALIKE
    if array.dtype.kind != "f" or (is_alike := (sizes == 0) | ((least <= sizes) & (sizes < most))).all():
        return array
    items, is_empty = array.astype(object), np.isnan(array)
    is_extreme = ~is_alike & ~is_empty
    items[is_empty] = _raw([""])
    items[is_extreme] = _raw(list(map(repr, array[is_extreme].tolist())))
    return items


def _raw(texts: Sequence[str]) -> NDArray[Any]:
    return np.fromiter(map(Raw, texts), object, len(texts))


def _texts(cells: Sequence[Any]) -> Sequence[str]:
    """Return each cell as CSV has it. Most columns of names need no change."""
    kinds = set(map(type, cells))
    if not kinds <= {str, NoneType}:
        return list(map(_text, cells))
    texts = [cell or "" for cell in cells] if NoneType in kinds else cells
    whole = "\0" + "\0".join(texts)
    is_guarded = any(sign in whole and f"\0{sign}" in whole for sign in _GUARDED)
    if not is_guarded and not any(sign in whole for sign in ',"\n\r'):
        return texts
    written = {text: _text(text) for text in set(texts)}
    return list(map(written.__getitem__, texts))


def _text(cell: Any) -> str:
    return repr(cell) if type(cell) in (int, float) else _line([cell, ""])[:-2]


def _line(row: Sequence[Any]) -> str:
    buffer = io.StringIO()
    cells = [f"'{cell}" if isinstance(cell, str) and cell.startswith(_GUARDED) else cell for cell in row]
    csv.writer(buffer, lineterminator="\n").writerow(cells)
    return buffer.getvalue()
