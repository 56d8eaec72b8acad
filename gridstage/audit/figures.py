"""Rule `summary`: the figures follow from the tables."""

from collections.abc import Iterator
from itertools import zip_longest
from math import isclose
from operator import itemgetter

from gridstage.analysis.jobs import job_table
from gridstage.analysis.summary import first_submission, summarise
from gridstage.analysis.usage import usage_tables
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results.formats import digest_of


def check(evidence: Evidence) -> Iterator[Violation]:
    grid, tables = evidence.grid, {**evidence.tables, "jobs": job_table(evidence.grid, evidence.tables)}
    if tables["jobs"] == evidence.jobs:  # The stated table has its arrays already.
        tables["jobs"] = evidence.jobs
    origin = 0.0 if evidence.is_format_1 else first_submission(tables)
    expected = summarise(tables, grid, origin=origin)
    for key, value in {**expected, "digest": digest_of(evidence.tables, as_format_1=evidence.is_format_1)}.items():
        stated = evidence.summary.get(key, "missing")
        if not _agree(stated, value):
            yield Violation("summary", None, (key,), f"it is {stated}, but the tables give {value}")
    for name, table in {"jobs": tables["jobs"], **usage_tables(grid, tables, origin, expected["makespan"])}.items():
        if table is evidence.tables[name] or table == evidence.tables[name]:
            continue
        # Workflows stand in the order of the scenario, which the records do not give.
        rows = [
            sorted(each, key=itemgetter(0)) if name == "workflows" else each for each in (evidence.tables[name], table)
        ]
        for stated, row in zip_longest(*rows):
            if stated is None or row is None or not all(map(_agree, stated, row)):
                yield Violation("summary", None, (f"{name}.csv", str((stated or row)[0])), f"the tables give {row}")


def _agree(stated: object, value: object) -> bool:
    if isinstance(stated, float) and isinstance(value, float):
        return isclose(stated, value, rel_tol=1e-12)
    return stated == value
