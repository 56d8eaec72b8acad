"""Job lists in CSV."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from actors.settings import clean_name, fold, suggest
from topologies.errors import Place, ScenarioError, blaming
from topologies.reading import open_table
from topologies.schema.validation import validate
from topologies.schema.workload import JobKeys

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_COLUMNS = ("name", *JobKeys.model_fields)
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_TOTALS = ("total", "totals", "grand_total", "sum", "average", "mean")
_NAME_COLUMNS = ("name", "inputs", "site", "origin", "user")


def read_job_table(path: Path) -> Iterator[tuple[str, JobKeys, Place]]:
    """Each row's name, keys and line. An empty cell takes the default, and empty rows are passed over."""
    with open_table(path) as file:
        header_line, separator, header = _find_header(file, str(path))
        rows = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        doubts, last = _PointDoubts(separator), deque[tuple[str, Place]](maxlen=3)
        try:
            for row in rows:
                place = Place(str(path), header_line + rows.line_num)
                cells = _cells(row, header, separator, place)
                if cells:
                    doubts.consider(cells, place)
                    last.append((cells.get("name", ""), place))
                    yield _job(cells, place)
        except csv.Error as error:
            raise ScenarioError(f"not valid CSV: {error}", Place(str(path), header_line + rows.line_num)) from None
        doubts.settle()
        for name, place in last:
            if fold(name.rstrip(":")) in _TOTALS:
                raise ScenarioError(f"the row {name} looks like a sum and not a job; remove or rename it", place)


def _find_header(file: TextIO, source: str) -> tuple[int, str, list[str]]:
    """The first line with a `name` column and a job's key is the header, and shows the separator."""
    for number, line in enumerate(islice(file, _LINES_ABOVE_HEADER), 1):
        for separator in _SEPARATORS:
            header = [fold(cell.strip().strip('"')) for cell in line.split(separator)]
            if "name" in header and any(column.startswith(_COLUMNS[1:]) for column in header):
                for index, column in enumerate(header):
                    if column and column not in (*_COLUMNS, *_REMARKS):
                        raise ScenarioError(
                            f"unknown column {column!r}; {suggest(column, (*_COLUMNS, 'note'))}", Place(source, number)
                        )
                    if column and column in header[:index]:
                        raise ScenarioError(f"the column {column} is there twice", Place(source, number))
                return number, separator, header
    raise ScenarioError("found no header; it has the columns name, and length or runtime", Place(source))


def _cells(row: list[str], header: list[str], separator: str, place: Place) -> dict[str, str]:
    if row and row[0].startswith("#"):
        if row[0].startswith("# ") or len(row) == 1:
            return {}
        raise ScenarioError(f"is {row[0][:30]} a job or a comment? Remove the #, or put a space after it", place)
    cells = {}
    for index, cell in enumerate(row):
        if cell.strip():
            if index >= len(header) or not header[index]:
                cause = f"the cell {cell[:30]!r} is under no column; put a value that holds {separator!r} in quotes"
                raise ScenarioError(cause, place)
            cells[header[index]] = cell.strip()
    if cells and any(column in _COLUMNS for column in header[len(row) :]):
        raise ScenarioError(f"the row has {len(row)} cells and the header {len(header)}; is one missing?", place)
    return {column: cell for column, cell in cells.items() if column not in _REMARKS}


def _job(cells: dict[str, str], place: Place) -> tuple[str, JobKeys, Place]:
    if "name" not in cells:
        raise ScenarioError("the row has no name; give its job one, or remove the row (units go in the cells)", place)
    with blaming(place, "name"):
        name = clean_name(cells.pop("name"))
    keys = {**cells, "inputs": cells.get("inputs", "").split()}
    return name, validate(JobKeys, keys, f"job {name}", place), place


class _PointDoubts:
    """Where decimals take a comma, 1.500 is fifteen hundred. Semicolons hint at that, unless a cell has 0.5."""

    def __init__(self, separator: str) -> None:
        self._doubtful: tuple[str, Place] | None = None
        self._semicolons = separator == ";"
        self._decimal_marks: set[str] = set()

    def consider(self, cells: dict[str, str], place: Place) -> None:
        for column, cell in cells.items():
            if column in _NAME_COLUMNS:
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
