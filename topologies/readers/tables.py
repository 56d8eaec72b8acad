"""CSV tables as people save them."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from actors.plugin.settings import fold, suggest
from topologies.errors import Place, ScenarioError
from topologies.reading import open_table

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_TOTALS = ("total", "totals", "grand_total", "sum", "average", "mean")


class TableLayout(NamedTuple):
    key: str
    """The column that every row fills."""
    others: tuple[str, ...]
    text: tuple[str, ...]
    """The columns that hold no numbers."""
    wanted: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.key, *self.others)


def read_table(path: Path, layout: TableLayout) -> Iterator[tuple[dict[str, str], Place]]:
    """Each row's cells that are not empty, and its line. Empty rows are passed over."""
    with open_table(path) as file:
        header_line, separator, header = _find_header(file, str(path), layout)
        rows = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        doubts, last = _PointDoubts(separator, layout.text), deque[tuple[str, Place]](maxlen=3)
        try:
            for row in rows:
                place = Place(str(path), header_line + rows.line_num)
                cells = _cells(row, header, separator, place)
                if cells:
                    doubts.consider(cells, place)
                    if layout.key not in cells:
                        raise ScenarioError(
                            f"the row has no {layout.key}; give it one, or remove it (units go in the cells)", place
                        )
                    last.append((cells[layout.key], place))
                    yield cells, place
        except csv.Error as error:
            raise ScenarioError(f"not valid CSV: {error}", Place(str(path), header_line + rows.line_num)) from None
        doubts.settle()
        for name, place in last:
            if fold(name.rstrip(":")) in _TOTALS:
                raise ScenarioError(f"the row {name} looks like a sum; remove or rename it", place)


def _find_header(file: TextIO, source: str, layout: TableLayout) -> tuple[int, str, list[str]]:
    """The first line with the key column and one other is the header, and shows the separator."""
    for number, line in enumerate(islice(file, _LINES_ABOVE_HEADER), 1):
        for separator in _SEPARATORS:
            header = [fold(cell.strip().strip('"')) for cell in line.split(separator)]
            if layout.key in header and any(column.startswith(layout.others) for column in header):
                for index, column in enumerate(header):
                    if column and column not in (*layout.columns, *_REMARKS):
                        raise ScenarioError(
                            f"unknown column {column!r}; {suggest(column, (*layout.columns, 'note'))}",
                            Place(source, number),
                        )
                    if column and column in header[:index]:
                        raise ScenarioError(f"the column {column} is there twice", Place(source, number))
                return number, separator, header
    raise ScenarioError(f"found no header; it has the columns {layout.wanted}", Place(source))


def _cells(row: list[str], header: list[str], separator: str, place: Place) -> dict[str, str]:
    if row and row[0].startswith("#"):
        if row[0].startswith("# ") or len(row) == 1:
            return {}
        raise ScenarioError(f"is {row[0][:30]} a row or a comment? Remove the #, or put a space after it", place)
    cells = {}
    for index, cell in enumerate(row):
        if cell.strip():
            if index >= len(header) or not header[index]:
                cause = f"the cell {cell[:30]!r} is under no column; put a value that holds {separator!r} in quotes"
                raise ScenarioError(cause, place)
            cells[header[index]] = cell.strip()
    if cells and any(column not in ("", *_REMARKS) for column in header[len(row) :]):
        raise ScenarioError(f"the row has {len(row)} cells and the header {len(header)}; is one missing?", place)
    return {column: cell for column, cell in cells.items() if column not in _REMARKS}


class _PointDoubts:
    """Where decimals take a comma, 1.500 is fifteen hundred. Semicolons hint at that, unless a cell has 0.5."""

    def __init__(self, separator: str, text: tuple[str, ...]) -> None:
        self._text = text
        self._doubtful: tuple[str, Place] | None = None
        self._semicolons = separator == ";"
        self._decimal_marks: set[str] = set()

    def consider(self, cells: dict[str, str], place: Place) -> None:
        for column, cell in cells.items():
            if column in self._text:
                continue
            if re.match(r"[1-9]\d{0,2}\.\d{3}(?![\d.,])", cell):
                self._doubtful = self._doubtful or (cell, place)
            elif decimals := re.match(r"[\d.,]*([.,])(?!\d{3}(?!\d))\d", cell):
                self._decimal_marks.add(decimals[1])

    def settle(self) -> None:
        if self._doubtful is not None and (
            "," in self._decimal_marks or (self._semicolons and not self._decimal_marks)
        ):
            cell, place = self._doubtful
            cause = f"in this table the point in {cell} could mark thousands or decimals"
            raise ScenarioError(f"{cause}; remove it, or add a 0 to the decimals", place)
