"""Rule `summary`: the figures follow from the tables, and no share is more than the whole."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from math import isclose
from operator import itemgetter

from gridstage.analysis.jobs import job_table
from gridstage.analysis.summary import summarise
from gridstage.analysis.usage import usage_tables
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results.formats import digest_of

_SUMMARY_SHARES = ("utilisation", "availability", "satisfiability", "cache_hit_rate", "byte_hit_rate")
_TABLE_SHARES = (("sites", "site", "utilisation"), ("sites", "site", "hit_rate"), ("links", "link", "utilisation"))
"""The table, the column that names a row, and the column of each share."""
_ROUNDING = 1e-6


def check(evidence: Evidence) -> Iterator[Violation]:
    yield from _check_derivation(evidence)
    yield from _check_shares(evidence)


def _check_shares(evidence: Evidence) -> Iterator[Violation]:
    """Check that each share lies between 0 and 1.

    A share can follow from the tables and still be impossible, if its part and its whole cover different times.
    """
    shares: dict[tuple[str, ...], object] = {(key,): evidence.summary.get(key) for key in _SUMMARY_SHARES}
    in_tables = (
        ((f"{table}.csv", name, column), share)
        for table, key, column in _TABLE_SHARES
        for name, share in evidence.tables[table].zipped(key, column)
    )
    for who, share in chain(shares.items(), in_tables):
        if isinstance(share, int | float) and not -_ROUNDING <= share <= 1 + _ROUNDING:
            yield Violation("summary", None, who, f"it is {share:.12g}, but a share lies between 0 and 1")


def _check_derivation(evidence: Evidence) -> Iterator[Violation]:
    """Work out the summary and the derived tables again, and check that the stated ones agree."""
    grid, reckoning = evidence.grid, evidence.reckoning
    tables = {**evidence.tables, "jobs": job_table(grid, evidence.tables, reckoning)}
    if tables["jobs"] == evidence.jobs:  # The stated table has its arrays already.
        tables["jobs"] = evidence.jobs
    expected = summarise(tables, grid, reckoning)
    for key, value in {**expected, "digest": digest_of(evidence.tables, as_format_1=evidence.is_format_1)}.items():
        stated = evidence.summary.get(key, "missing")
        if not _agree(stated, value):
            yield Violation("summary", None, (key,), f"it is {stated}, but the tables give {value}")
    for name, table in {"jobs": tables["jobs"], **usage_tables(grid, tables, reckoning)}.items():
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
