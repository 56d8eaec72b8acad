"""Tables as people save them, and as programs print them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from actors.plugin.settings import fold, suggest
from topologies.errors import Place, ScenarioError
from topologies.reading import open_table

_SEPARATORS = ",;\t|"
_SPACES = " "
_LINES_ABOVE_HEADER = 50
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_TOTALS = ("total", "totals", "grand_total", "sum", "average", "mean")


class TableLayout(NamedTuple):
    columns: tuple[str, ...]
    """Those that are read. The file may spell them in any letter case."""
    text: tuple[str, ...]
    """The columns that hold no numbers."""
    wanted: str
    """Ends the sentence `it has the columns`, for a file that lacks them."""
    key: str | None = None
    """A column that every row fills."""
    needed: tuple[tuple[str, ...], ...] = ()
    """The header must have one column of each of these groups."""
    is_open: bool = False
    """Whether another program wrote the table, so that other columns are no mistake, and spaces may separate."""
    free_text: tuple[str, ...] = ()
    """The columns in which that program writes the separator without quotes."""
    blanks: tuple[str, ...] = ()
    """The words, in lower case, that it writes for an empty cell."""


class _Header(NamedTuple):
    line: int
    text: str
    separator: str
    names: list[str]
    """Folded, and empty where a column has none."""


def read_table(path: Path, layout: TableLayout) -> Iterator[tuple[dict[str, str], Place]]:
    """Each row's cells that are not empty, and its line. Empty rows are passed over."""
    with open_table(path) as file:
        source = str(path)
        header = _find_header(file, source, layout)
        columns = _Columns(header, layout)
        doubts, last = _PointDoubts(header.separator, layout.text), deque[tuple[str, Place]](maxlen=3)
        for line, row in _rows(file, header, layout, source):
            place = Place(source, line)
            if cells := columns.cells(row, place):
                doubts.consider(cells, place)
                if layout.key is not None and layout.key not in cells:
                    raise ScenarioError(
                        f"the row has no {layout.key}; give it one, or remove it (units go in the cells)", place
                    )
                last.append((row[0].strip() if layout.key is None else cells[layout.key], place))
                yield cells, place
        doubts.settle()
        for name, place in last:
            if fold(name.rstrip(":")) in _TOTALS:
                raise ScenarioError(f"the row {name} looks like a sum; remove or rename it", place)


def _find_header(file: TextIO, source: str, layout: TableLayout) -> _Header:
    """The first line with the key column and one other is the header, and shows the separator."""
    known = tuple(map(fold, layout.columns))
    for number, line in enumerate(islice(file, _LINES_ABOVE_HEADER), 1):
        for separator in _SEPARATORS + _SPACES * (layout.key is None):
            names = [fold(cell.strip().strip('"')) for cell in line.split(None if separator == _SPACES else separator)]
            if layout.is_open:  # A spreadsheet may have JobID as Job ID.
                names = [joined if (joined := name.replace("_", "")) in known else name for name in names]
            found = [name for name in names if (name in known if layout.is_open else name.startswith(known))]
            if len(found) > 1 and (layout.key is None or layout.key in names):
                _check_header(names, layout, Place(source, number))
                return _Header(number, line, separator, names)
    raise ScenarioError(f"found no header; it has the columns {layout.wanted}", Place(source))


def _check_header(names: list[str], layout: TableLayout, place: Place) -> None:
    known = list(map(fold, layout.columns))
    for index, name in enumerate(names):
        if name and not layout.is_open and name not in (*known, *_REMARKS):
            raise ScenarioError(f"unknown column {name!r}; {suggest(name, (*known, 'note'))}", place)
        if name in known and name in names[:index]:
            raise ScenarioError(f"the column {name} is there twice", place)
    for group in layout.needed:
        if not any(fold(column) in names for column in group):
            raise ScenarioError(f"there is no column {' or '.join(group)}; use the columns {layout.wanted}", place)


def _rows(file: TextIO, header: _Header, layout: TableLayout, source: str) -> Iterable[tuple[int, list[str]]]:
    if header.separator == _SPACES:
        yield from enumerate(_spaced_rows(file), header.line + 1)
        return
    is_unquoted = layout.free_text and header.separator == "|" and '"' not in header.text
    rows = csv.reader(
        file, delimiter=header.separator, skipinitialspace=True, strict=True, quotechar=None if is_unquoted else '"'
    )
    try:
        for row in rows:
            yield header.line + rows.line_num, row
    except csv.Error as error:
        raise ScenarioError(f"not valid CSV: {error}", Place(source, header.line + rows.line_num)) from None


def _spaced_rows(file: TextIO) -> Iterator[list[str]]:
    """Dashes under the header show where each column stands, which lets cells be empty or hold spaces."""
    first = file.readline()
    if not re.fullmatch(r"[- ]*--[- ]*\n", first):
        return map(str.split, chain([first], file))
    spans = [slice(*dashes.span()) for dashes in re.finditer("-+", first)]
    return ([] if line == first else [line[span] for span in spans] for line in chain([first], file))


class _Columns:
    """Puts the cells of a row under their columns."""

    def __init__(self, header: _Header, layout: TableLayout) -> None:
        self._names, self._separator, self._layout = header.names, header.separator, layout
        spelt = {fold(column): column for column in layout.columns}
        self._read = [(index, spelt[name]) for index, name in enumerate(header.names) if name in spelt]
        self._unnamed = [index for index, name in enumerate(header.names) if not name and not layout.is_open]
        self._least = max(index for index, name in enumerate(header.names) if name not in ("", *_REMARKS)) + 1
        self._free = [index for index, name in enumerate(header.names) if name in map(fold, layout.free_text)]

    def cells(self, row: list[str], place: Place) -> dict[str, str]:
        if row and row[0].startswith("#"):
            if row[0].startswith("# ") or len(row) == 1 or (row[0] == "#" and self._separator == _SPACES):
                return {}
            raise ScenarioError(f"is {row[0][:30]} a row or a comment? Remove the #, or put a space after it", place)
        if len(row) > len(self._names) and self._free:
            row = self._rejoined(row, place)
        for index in (*self._unnamed, *range(len(self._names), len(row))):
            if index < len(row) and row[index].strip():
                mend = f"put a value that holds {self._separator!r} in quotes"
                raise ScenarioError(f"the cell {row[index][:30]!r} is under no column; {mend}", place)
        if len(row) < self._least:
            if not "".join(row).strip():
                return {}
            cause = f"the row has {len(row)} cells and the header {len(self._names)}; is one missing?"
            raise ScenarioError(cause, place)
        blanks = self._layout.blanks
        cells = {
            name: cell for index, name in self._read if (cell := row[index].strip()) and cell.lower() not in blanks
        }
        # Logs that were joined end to end repeat their header.
        is_header = self._layout.is_open and all(cell.lower() == name.lower() for name, cell in cells.items())
        return {} if is_header else cells

    def _rejoined(self, row: list[str], place: Place) -> list[str]:
        """Take the surplus cells out of the free text, which is safe if no column that is read lies within that."""
        first, last = self._free[0], self._free[-1]
        if any(first < index < last for index, _ in self._read):
            names = " or ".join(self._names[index] for index in self._free)
            cause = f"{names} holds a {self._separator!r}, and it is not clear which; leave those columns out"
            raise ScenarioError(cause, place)
        return row[:first] + row[first + len(row) - len(self._names) :]


class _PointDoubts:
    """Where decimals take a comma, 1.500 is fifteen hundred. Semicolons hint at that, unless a cell has 0.5."""

    def __init__(self, separator: str, text: tuple[str, ...]) -> None:
        self._text = text
        self._doubtful: tuple[str, Place] | None = None
        self._semicolons = separator == ";"
        self._decimal_marks: set[str] = set()

    def consider(self, cells: dict[str, str], place: Place) -> None:
        for column, cell in cells.items():
            if column in self._text or not ("." in cell or "," in cell):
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
