"""The CSV form of a table."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import is_
from typing import Any, Protocol

from msgspec import json

# A spreadsheet would take text that begins so for a formula. A leading apostrophe, doubled if it is there, stops that.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")
_NONE = type(None)


class Writable(Protocol):
    """This stands for a text file, or anything else that takes text."""

    def write(self, text: str, /) -> Any: ...


def write_csv(file: Writable, header: Sequence[str], blocks: Iterable[list[list[Any]]]) -> None:
    """Write what the csv module would, but a column at a time, which is several times as fast."""
    file.write(_line(header))
    for columns in blocks:
        rows = map(",".join, zip(*map(_texts, columns), strict=True))
        file.write("\n".join(rows if len(columns) > 1 else [row or '""' for row in rows]) + "\n")


def unguarded(cell: str) -> str:
    """Return a cell without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return cell.removeprefix("'")


def _texts(cells: list[Any]) -> list[str]:
    """Return each cell of a column as CSV has it."""
    # Equal cells of other types, such as 1 and 1.0, are written otherwise, so only the same object counts as the same.
    if len(cells) > 1 and cells[0] is cells[-1] and all(map(is_, cells, repeat(cells[0]))):
        return _texts(cells[:1]) * len(cells)
    kinds = set(map(type, cells))
    if kinds <= {int, float, _NONE}:
        text = json.encode(cells).decode()
        if text.count("n") != (_NONE in kinds and cells.count(None)):  # JSON has null for what is not finite too.
            return ["" if cell is None else repr(cell) for cell in cells]
        texts = (text[1:-1].replace("null", "") if _NONE in kinds else text[1:-1]).split(",")
        # JSON and Python write a number alike unless it is very large or very small.
        if "e" in text or (float in kinds and "0.0000" in text):
            return [
                repr(cell) if "e" in own or "0.0000" in own else own for cell, own in zip(cells, texts, strict=True)
            ]
        return texts
    if kinds <= {str, _NONE}:
        texts = [cell or "" for cell in cells] if _NONE in kinds else cells
        whole = "\0" + "\0".join(texts)
        is_guarded = any(sign in whole and f"\0{sign}" in whole for sign in _GUARDED)
        if not is_guarded and not any(sign in whole for sign in ',"\n\r'):
            return texts
        written = {text: _line([text, ""])[:-2] for text in set(texts)}
        return list(map(written.__getitem__, texts))
    return [_line([cell, ""])[:-2] for cell in cells]


def _line(row: Sequence[Any]) -> str:
    buffer = io.StringIO()
    cells = [f"'{cell}" if isinstance(cell, str) and cell.startswith(_GUARDED) else cell for cell in row]
    csv.writer(buffer, lineterminator="\n").writerow(cells)
    return buffer.getvalue()
