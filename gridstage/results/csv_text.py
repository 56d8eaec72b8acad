"""The CSV form of a table."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from msgspec import json

# A spreadsheet would take text that begins so for a formula. A leading apostrophe, doubled if it is there, stops that.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")
_NONE = type(None)


class Writable(Protocol):
    def write(self, text: str, /) -> Any: ...


def write_csv(file: Writable, header: Sequence[str], blocks: Iterable[list[list[Any]]]) -> None:
    """Write what the csv module would, but a column at a time, which is several times as fast."""
    file.write(_line(header))
    for columns in blocks:
        rows = map(",".join, zip(*map(_texts, columns), strict=True))
        file.write("\n".join(rows if len(columns) > 1 else [row or '""' for row in rows]) + "\n")


def unguarded(cell: str) -> str:
    return cell.removeprefix("'")


def _texts(cells: list[Any]) -> list[str]:
    kinds = set(map(type, cells))
    if kinds <= {int, float, _NONE}:
        text = json.encode(cells).decode()
        # JSON and Python write a number alike unless it is very large, very small or not finite.
        if "e" not in text and "0.0000" not in text and text.count("null") == (_NONE in kinds and cells.count(None)):
            return text[1:-1].replace("null", "").split(",")
        return ["" if cell is None else repr(cell) for cell in cells]
    if kinds <= {str, _NONE}:
        texts = [cell or "" for cell in cells] if _NONE in kinds else cells
        whole = "\0" + "\0".join(texts)
        if not any(sign in whole for sign in (",", '"', "\n", "\r", *("\0" + sign for sign in _GUARDED))):
            return texts
        written = {text: _line([text, ""])[:-2] for text in set(texts)}
        return list(map(written.__getitem__, texts))
    return [_line([cell, ""])[:-2] for cell in cells]


def _line(row: Sequence[Any]) -> str:
    buffer = io.StringIO()
    cells = [f"'{cell}" if isinstance(cell, str) and cell.startswith(_GUARDED) else cell for cell in row]
    csv.writer(buffer, lineterminator="\n").writerow(cells)
    return buffer.getvalue()
