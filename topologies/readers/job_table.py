"""Job lists in CSV."""

from collections.abc import Iterator
from pathlib import Path

from actors.plugin.settings import clean_name
from topologies.errors import Place, blaming
from topologies.readers.tables import TableLayout, read_table
from topologies.schema.validation import validate
from topologies.schema.workload import JobKeys

_TEXT = ("name", "inputs", "site", "origin", "user", "tags")
_LAYOUT = TableLayout("name", tuple(JobKeys.model_fields), _TEXT, wanted="name, and length or runtime")


def read_job_table(path: Path) -> Iterator[tuple[str, JobKeys, Place]]:
    """Each row's name, keys and line. An empty cell takes the default."""
    for cells, place in read_table(path, _LAYOUT):
        with blaming(place, "name"):
            name = clean_name(cells.pop("name"))
        yield name, validate(JobKeys, {**cells, "inputs": cells.get("inputs", "").split()}, f"job {name}", place), place
