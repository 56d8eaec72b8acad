"""Availability traces in CSV: a row for each outage."""

from collections.abc import Iterator
from pathlib import Path

from actors.plugin.quantities import DURATION
from topologies import limits
from topologies.errors import Place, ScenarioError, blaming
from topologies.readers.tables import TableLayout, read_table
from topologies.reading import count_lines
from topologies.schema.failures import FailureSpec
from topologies.schema.validation import validate

_LAYOUT = TableLayout(
    "target", ("at", "for", "until", "workers"), text=("target", "workers"), wanted="target, at, and for or until"
)


def read_availability(path: Path) -> Iterator[tuple[FailureSpec, Place]]:
    limits.within(limits.FAILURES, count_lines(path), "failures", Place(str(path)))
    for cells, place in read_table(path, _LAYOUT):
        if "at" not in cells:
            raise ScenarioError("the row has no time in the column at", place)
        with blaming(place, "until"):
            if "until" in cells:
                duration = DURATION.read(cells.pop("until")) - DURATION.read(cells.get("at"))
                if duration < 0 or "for" in cells:
                    raise ValueError("it must be at or after at, and takes the place of for")
                cells["for"] = repr(duration)
        yield validate(FailureSpec, {**cells, "target": [cells["target"]]}, "failure", place), place
