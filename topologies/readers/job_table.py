"""Job lists in CSV."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from actors.plugin.settings import clean_name
from topologies.errors import Place, blaming
from topologies.readers.recognising import naming_other_formats
from topologies.readers.tables import TableLayout, read_table
from topologies.readers.times import Calendar, is_date, seconds
from topologies.schema.validation import validate
from topologies.schema.workload import JobKeys

_TEXT = ("name", "inputs", "site", "origin", "user", "tags")
_COLUMNS = ("name", *(key for key in JobKeys.model_fields if key != "outputs"))
_LAYOUT = TableLayout(_COLUMNS, _TEXT, wanted="name, and length or runtime", key="name")
_TIMES = ("submit", "runtime", "estimate", "walltime", "deadline")


def read_job_table(path: Path) -> Iterator[tuple[str, JobKeys, Place]]:
    """Each row's name, keys and line. An empty cell takes the default."""
    calendar = Calendar()
    first_date = cache(partial(_first_date, path, calendar))
    with naming_other_formats(path, "table"):
        for cells, place in read_table(path, _LAYOUT):
            with blaming(place, "name"):
                name = clean_name(cells.pop("name"))
            keys = {**cells, **_times(cells, calendar, first_date, place), "inputs": cells.get("inputs", "").split()}
            yield name, validate(JobKeys, keys, f"job {name}", place), place


def _times(cells: dict[str, str], calendar: Calendar, first_date: Callable[[], float], place: Place) -> dict[str, Any]:
    """Give the seconds of each cell that is a date or is written like a clock."""
    times = {}
    for column in _TIMES:
        text = cells.get(column, "")
        if text.isdecimal() or not (":" in text or is_date(text)):
            continue
        with blaming(place, column):
            if not is_date(text):
                times[column] = seconds(text)
            elif column == "submit":
                times[column] = calendar.moment(text) - first_date()
            elif column == "deadline" and is_date(cells.get("submit", "")):
                times[column] = calendar.moment(text) - calendar.moment(cells["submit"])
            else:
                raise ValueError(f"{text} is a date; only submit can be one, and with it deadline")
    return times


def _first_date(path: Path, calendar: Calendar) -> float:
    """Give the earliest submission, which becomes time 0."""
    moments = []
    for cells, place in read_table(path, _LAYOUT):
        with blaming(place, "submit"):
            if "submit" not in cells:
                raise ValueError("the cell is empty, but other rows have dates; give it one")
            moments.append(calendar.moment(cells["submit"]))
    return min(moments)
