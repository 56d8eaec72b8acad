"""Tables as people save them, and as programs print them."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TextIO

from actors.plugin.settings import clean_name, fold, suggest
from topologies.errors import Place, ScenarioError
from topologies.reading import open_table

_SEPARATORS = ",;\t|"
_SPACES = " "
_LINES_ABOVE_HEADER = 50
_ROWS_IN_A_BLOCK = 4096
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_TOTALS = ("total", "totals", "grand_total", "sum", "average", "mean")


class TableLayout(NamedTuple):
    """This says which columns a reader expects of a table, and how strictly."""

    columns: tuple[str, ...]
    """The columns that are read. The file may spell them in any letter case."""
    text: tuple[str, ...]
    """The columns that hold no numbers."""
    wanted: str
    """This ends the sentence `it has the columns`, for a file that lacks them."""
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
    """This is a table's header, with the separator that it shows."""

    line: int
    text: str
    separator: str
    names: list[str]
    """The names are folded, and empty where a column has none."""


class Block(NamedTuple):
    """A block holds some thousands of a table's rows, by column."""

    source: str
    lines: Sequence[int]
    """The line of each row in the file."""
    cells: dict[str, list[str]]
    """The cells of each column that the file has, without surrounding spaces. An empty cell is an empty text."""

    def place(self, index: int) -> Place:
        return Place(self.source, self.lines[index])

    def row(self, index: int) -> dict[str, str]:
        """Return the cells of one row that are not empty."""
        return {column: cell for column, own in self.cells.items() if (cell := own[index])}


def read_table(path: Path, layout: TableLayout) -> Iterator[tuple[dict[str, str], Place]]:
    """Yield each row's cells that are not empty, and its line. Raises ScenarioError."""
    for block in read_blocks(path, layout):
        for index in range(len(block.lines)):
            yield block.row(index), block.place(index)


def read_blocks(path: Path, layout: TableLayout) -> Iterator[Block]:
    """Yield a table's rows by column, without empty rows and comments. Raises ScenarioError."""
    with open_table(path) as file:
        source = str(path)
        header = _find_header(file, source, layout)
        columns = _Columns(header, layout, source)
        doubts, last = _PointDoubts(header.separator, layout.text), deque[tuple[str, Place]](maxlen=3)
        for lines, rows in _rows(file, header, layout, source):
            block, titles = columns.block(lines, rows)
            if layout.key is not None and "" in titles:
                cause = f"the row has no {layout.key}; give it one, or remove it (units go in the cells)"
                raise ScenarioError(cause, block.place(titles.index("")))
            doubts.consider(block)
            last.extend((titles[index], block.place(index)) for index in range(len(titles))[-3:])
            if titles:
                yield block
        doubts.settle()
        for name, place in last:
            if fold(name.rstrip(":")) in _TOTALS:
                raise ScenarioError(f"the row {name} looks like a sum; remove or rename it", place)


def clean_names(texts: list[str]) -> list[str]:
    """Return what `clean_name` gives for each text. Names of plain ASCII need no closer look than at their length."""
    whole = "".join(texts)
    if whole.isascii() and whole.isprintable() and " " not in whole and all(texts) and texts:
        clean_name(max(texts, key=len))
        return texts
    return list(map(clean_name, texts))


def _find_header(file: TextIO, source: str, layout: TableLayout) -> _Header:
    """Find the first line with the key column and one other, which also shows the separator."""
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


def _rows(
    file: TextIO, header: _Header, layout: TableLayout, source: str
) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """Yield the rows under the header a block at a time, with the line on which each ends."""
    line = header.line
    if header.separator == _SPACES:
        spaced = _spaced_rows(file)
        while rows := list(islice(spaced, _ROWS_IN_A_BLOCK)):
            yield range(line + 1, (line := line + len(rows)) + 1), rows
        return
    is_unquoted = layout.free_text and header.separator == "|" and '"' not in header.text
    reader = csv.reader(
        file, delimiter=header.separator, skipinitialspace=True, strict=True, quotechar=None if is_unquoted else '"'
    )
    try:
        while rows := list(islice(reader, _ROWS_IN_A_BLOCK)):
            lines: Sequence[int] = range(line + 1, header.line + reader.line_num + 1)
            if len(lines) != len(rows):  # A quoted cell has a line break.
                lines = [line + taken for taken in accumulate("".join(row).count("\n") + 1 for row in rows)]
            line = lines[-1]
            yield lines, rows
    except csv.Error as error:
        raise ScenarioError(f"not valid CSV: {error}", Place(source, header.line + reader.line_num)) from None


def _spaced_rows(file: TextIO) -> Iterator[list[str]]:
    """Yield the cells of rows whose columns are set apart by spaces.

    Dashes under the header show where each column stands, which lets cells be empty or hold spaces.
    """
    first = file.readline()
    if not re.fullmatch(r"[- ]*--[- ]*\n", first):
        return map(str.split, chain([first], file))
    spans = [slice(*dashes.span()) for dashes in re.finditer("-+", first)]
    return ([] if line == first else [line[span] for span in spans] for line in chain([first], file))


class _Columns:
    """This puts the cells of rows under their columns."""

    def __init__(self, header: _Header, layout: TableLayout, source: str) -> None:
        self._names, self._separator, self._layout, self._source = header.names, header.separator, layout, source
        spelt = {fold(column): column for column in layout.columns}
        self._read = [(index, spelt[name]) for index, name in enumerate(header.names) if name in spelt]
        self._unnamed = [index for index, name in enumerate(header.names) if not name and not layout.is_open]
        self._least = max(index for index, name in enumerate(header.names) if name not in ("", *_REMARKS)) + 1
        self._free = [index for index, name in enumerate(header.names) if name in map(fold, layout.free_text)]

    def block(self, lines: Sequence[int], rows: list[list[str]]) -> tuple[Block, list[str]]:
        """Return the rows that have anything to read, and the key or else the first cell of each."""
        width, layout = len(self._names), self._layout
        for index, row in enumerate(rows):
            if len(row) != width or "#" in row[0] or (self._unnamed and any(row[each] for each in self._unnamed)):
                rows[index] = (self._mended(row, Place(self._source, lines[index])) + [""] * width)[:width]
        cells = {name: [row[index].strip() for row in rows] for index, name in self._read}
        if layout.blanks:
            cells = {
                name: ["" if cell.lower() in layout.blanks else cell for cell in own] for name, own in cells.items()
            }
        titles = [row[0].strip() for row in rows] if layout.key is None else cells[layout.key]
        # Logs that were joined end to end repeat their header.
        nothing = [{"", name.lower()} if layout.is_open else {""} for name in cells]
        is_kept = [False] * len(rows)
        for words, own in zip(nothing, cells.values(), strict=True):
            is_kept = [kept or cell.lower() not in words for kept, cell in zip(is_kept, own, strict=True)]
            if all(is_kept):
                return Block(self._source, lines, cells), titles
        cells = {name: list(compress(own, is_kept)) for name, own in cells.items()}
        return Block(self._source, list(compress(lines, is_kept)), cells), list(compress(titles, is_kept))

    def _mended(self, row: list[str], place: Place) -> list[str]:
        """Return the cells of a row that does not match the header, or none for a comment. Raises ScenarioError."""
        if row and row[0].startswith("#"):
            if row[0].startswith("# ") or len(row) == 1 or (row[0] == "#" and self._separator == _SPACES):
                return []
            raise ScenarioError(f"is {row[0][:30]} a row or a comment? Remove the #, or put a space after it", place)
        if len(row) > len(self._names) and self._free:
            row = self._rejoined(row, place)
        for index in (*self._unnamed, *range(len(self._names), len(row))):
            if index < len(row) and row[index].strip():
                mend = f"put a value that holds {self._separator!r} in quotes"
                raise ScenarioError(f"the cell {row[index][:30]!r} is under no column; {mend}", place)
        if len(row) < self._least:
            if not "".join(row).strip():
                return []
            cause = f"the row has {len(row)} cells and the header {len(self._names)}; is one missing?"
            raise ScenarioError(cause, place)
        return row

    def _rejoined(self, row: list[str], place: Place) -> list[str]:
        """Take the surplus cells out of the free text, which is safe if no column that is read lies within that."""
        first, last = self._free[0], self._free[-1]
        if any(first < index < last for index, _ in self._read):
            names = " or ".join(self._names[index] for index in self._free)
            cause = f"{names} holds a {self._separator!r}, and it is not clear which; leave those columns out"
            raise ScenarioError(cause, place)
        return row[:first] + row[first + len(row) - len(self._names) :]


class _PointDoubts:
    """This watches a table for numbers such as 1.500, which is fifteen hundred where decimals take a comma.

    Semicolons hint at such a table, unless a cell has a number such as 0.5.
    """

    def __init__(self, separator: str, text: tuple[str, ...]) -> None:
        self._text = text
        self._doubtful: tuple[str, Place] | None = None
        self._semicolons = separator == ";"
        self._decimal_marks: set[str] = set()

    def consider(self, block: Block) -> None:
        """Note the first doubtful cell of these rows, and the decimal marks that they use beyond doubt."""
        doubtful = []
        for column, cells in block.cells.items():
            if column in self._text:
                continue
            whole = "\n" + "\n".join(cells)
            if whole.count("\n") > len(cells):
                whole = "".join("\n" + cell.replace("\n", " ") for cell in cells)
            if self._doubtful is None and (found := re.search(r"\n[1-9]\d{0,2}\.\d{3}(?![\d.,])", whole)):
                doubtful.append((index := whole.count("\n", 0, found.start()), cells[index]))
            for mark in {".", ","} - self._decimal_marks:
                if mark in whole and re.search(rf"\n[\d.,]*[{mark}](?!\d{{3}}(?!\d))\d", whole):
                    self._decimal_marks.add(mark)
        if doubtful:
            index, cell = min(doubtful, key=itemgetter(0))
            self._doubtful = cell, block.place(index)

    def settle(self) -> None:
        """Raise ScenarioError if the whole table leaves a point in doubt."""
        if self._doubtful is not None and (
            "," in self._decimal_marks or (self._semicolons and not self._decimal_marks)
        ):
            cell, place = self._doubtful
            cause = f"in this table the point in {cell} could mark thousands or decimals"
            raise ScenarioError(f"{cause}; remove it, or add a 0 to the decimals", place)
