"""The versions of the result format, and what format 1 had."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast, get_type_hints

from actors.records import ROW_TYPES, AttemptRow, EndingRow
from gridstage.results.derived import USAGE_TYPES, JobRow
from gridstage.results.tables import Table, digest

FORMAT = 2
TABLE_TYPES: dict[str, Any] = {**ROW_TYPES, "jobs": JobRow, **USAGE_TYPES}
"""The row of each table of Gridstage's own."""

_TABLES_1 = (
    *("jobs", "extra_jobs", "attempts", "inputs", "transfers", "routes", "replicas", "loads", "link_changes"),
    *("failures", "detections", "losses", "reservations", "cancellations", "replications", "plans"),
    *("sites", "links", "vos", "availability", "timeline", "workflows"),
)
_AttemptRow1 = cast(Any, NamedTuple)("AttemptRow", list(get_type_hints(AttemptRow).items())[:-1])
TABLE_TYPES_1 = {name: row for name, row in TABLE_TYPES.items() if name in _TABLES_1}
TABLE_TYPES_1 |= {"jobs": EndingRow, "attempts": _AttemptRow1}


def is_from_format_1(summary: Mapping[str, Any]) -> bool:
    """Say whether the figures of a run keep the definitions of format 1, even if it has been stored again since."""
    return bool(summary.get("migrated_from") == 1)


def digest_of(tables: Mapping[str, Table[Any]], *, as_format_1: bool = False) -> str:
    """Return the digest of the recorded tables.

    Format 1 took the CSV text of all the tables and columns that it had.
    """
    own = {name: table for name, table in tables.items() if name in ROW_TYPES}
    plugins = {name: table for name, table in tables.items() if name not in TABLE_TYPES}
    if not as_format_1:
        return digest(own, plugins)
    for name, row in TABLE_TYPES_1.items():
        if name in own:
            plugins[name] = Table.of_columns(row, own[name].cells[: len(row._fields)])
    return digest({}, plugins)
