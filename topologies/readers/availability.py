"""Availability traces in CSV: a row for each outage."""

from collections.abc import Iterator
from pathlib import Path

from topologies import limits
from topologies.errors import Place, ScenarioError, blaming
from topologies.readers.day_counts import DayCounts
from topologies.readers.tables import TableLayout, read_table
from topologies.readers.times import seconds
from topologies.reading import count_lines
from topologies.schema.failures import FailureSpec
from topologies.schema.validation import validate

_LAYOUT = TableLayout(
    ("target", "at", "for", "until", "workers"), ("target", "workers"), "target, at, and for or until", key="target"
)


def read_availability(path: Path, as_format_1: bool) -> Iterator[tuple[FailureSpec, Place]]:
    """Yield the outage in each row of a table, with its line. Raises ScenarioError."""
    limits.within(limits.FAILURES, count_lines(path), "failures", Place(str(path)))
    day_counts = DayCounts()
    for cells, place in read_table(path, _LAYOUT):
        if "at" not in cells:
            raise ScenarioError("the row has no time in the column at", place)
        day_counts.consider((cells["at"], cells.get("until", "")))
        times = {}
        for column in filter(cells.__contains__, ("at", "for", "until")):
            with blaming(place, column):
                times[column] = seconds(cells.pop(column))
        if "until" in times:
            if times["until"] < times["at"] or "for" in times:
                raise ScenarioError("until: it must be at or after at, and takes the place of for", place)
            times["for"] = times.pop("until") - times["at"]
        yield validate(FailureSpec, {**cells, **times, "target": [cells["target"]]}, "failure", place), place
    if not as_format_1:
        with blaming(Place(str(path)), "at"):
            day_counts.refuse("give the time since the scenario began")
