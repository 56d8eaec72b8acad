"""Rule `summary`: the figures follow from the tables."""

from collections.abc import Iterator
from itertools import zip_longest
from math import isclose

from gridstage.analysis.summary import summarise
from gridstage.analysis.usage import usage_tables
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results.derived import USAGE_TYPES
from gridstage.results.tables import digest


def check(evidence: Evidence) -> Iterator[Violation]:
    recorded = {name: table for name, table in evidence.tables.items() if name not in USAGE_TYPES}
    expected = summarise(recorded, evidence.grid)
    for key, value in {**expected, "digest": digest(recorded)}.items():
        stated = evidence.summary.get(key, "missing")
        if not _agree(stated, value):
            yield Violation("summary", None, (key,), f"it is {stated}, but the tables give {value}")
    for name, table in usage_tables(evidence.grid, recorded, expected["makespan"]).items():
        for stated, row in zip_longest(evidence.tables[name], table):
            if stated is None or row is None or not all(map(_agree, stated, row)):
                yield Violation("summary", None, (f"{name}.csv", str((stated or row)[0])), f"the tables give {row}")


def _agree(stated: object, value: object) -> bool:
    if isinstance(stated, float) and isinstance(value, float):
        return isclose(stated, value, rel_tol=1e-12)
    return stated == value
