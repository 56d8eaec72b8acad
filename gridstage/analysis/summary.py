"""The headline figures, from the tables."""

from collections import Counter
from collections.abc import Mapping
from math import fsum
from typing import Any

import numpy as np

from actors import Platform
from gridstage.analysis.accounts import account_figures
from gridstage.analysis.outages import failure_figures
from gridstage.analysis.reckoning import Reckoning
from gridstage.analysis.storage import data_figures
from gridstage.results.arrays import Floats, Mask, exact_sum, not_after
from gridstage.results.derived import AccountRow
from gridstage.results.tables import Table

_PERCENTILES = {"response_p50": 50, "response_p90": 90, "response_p95": 95, "response_p99": 99, "max_response": 100}


def summarise(
    tables: Mapping[str, Table[Any]], grid: Platform, reckoning: Reckoning, since: float = 0.0
) -> dict[str, Any]:
    """Return the summary's figures. One that has no meaning, such as a mean over no jobs, is None.

    Failures and what became of files count from `since`. Spans of time count from the reckoning's origin.
    """
    jobs, cores = tables["jobs"], sum(element.cores for element in grid.compute.values())
    statuses, is_done = jobs.categories("status").counts(), jobs.categories("status").among("done")

    def of_done(column: str) -> Floats:
        return jobs.numbers(column)[is_done]

    def mean(values: Floats) -> float | None:
        return ratio(exact_sum(values), statuses["done"])

    def since_origin(times: Floats) -> float:
        return float(times.max()) - reckoning.origin if len(times) else 0.0

    deadlines = jobs.numbers("deadline")
    on_time = int(not_after(jobs.numbers("finish"), deadlines).sum())
    makespan, responses = since_origin(of_done("finish")), of_done("response")
    quantiles = (
        np.percentile(responses, list(_PERCENTILES.values())).tolist() if len(responses) else [None] * len(_PERCENTILES)
    )
    computing, idle = map(exact_sum, core_seconds(tables["attempts"], reckoning))
    accounts = tables["accounts"] if "accounts" in tables else Table(AccountRow)
    return {
        "jobs_submitted": len(jobs),
        "jobs_done": statuses["done"],
        "jobs_rejected": statuses["rejected"],
        "jobs_failed": statuses["failed"],
        "jobs_killed": _killed(tables),
        "makespan": makespan,
        "last_return": since_origin(jobs.numbers("returned")),
        "mean_response": mean(responses),
        **dict(zip(_PERCENTILES, quantiles, strict=True)),
        "mean_wait": mean(of_done("wait")),
        "mean_queued": mean(of_done("queued")),
        "mean_data_wait": mean(of_done("data_wait")),
        "mean_bounded_slowdown": mean(of_done("bounded_slowdown")),
        "mean_time_to_return": mean(of_done("returned") - of_done("submit")),
        "satisfiability": ratio(on_time, int((~np.isnan(deadlines)).sum())),
        "core_seconds": computing,
        "utilisation": ratio(computing, cores * reckoning.span),
        "idle_core_seconds": idle,
        "pilot_idle_core_seconds": fsum(tables["pilots"].column("idle_core_seconds")),
        "cache_hit_rate": hit_rate(tables["inputs"].categories("found").counts()),
        "bytes_moved": int(tables["transfers"].wholes("bytes")[between_sites(tables["transfers"])].sum()),
        **data_figures(tables, since),
        **failure_figures(grid, tables, since, reckoning),
        **account_figures(grid, accounts),
    }


def _killed(tables: Mapping[str, Table[Any]]) -> int:
    attempts = tables["attempts"]
    if "killed" not in attempts.categories("status").values:
        return 0
    killed = {job for job, status in attempts.zipped("job", "status") if status == "killed"}
    return sum(job in killed and status == "failed" for job, status in tables["jobs"].zipped("job", "status"))


def core_seconds(attempts: Table[Any], reckoning: Reckoning) -> tuple[Floats, Floats]:
    """Return each attempt's core-seconds of useful computing and, if it finished its job, of waiting for data.

    A time-shared job holds no cores while it waits.
    """
    cores = attempts.numbers("cores")
    counts_as_idle = attempts.categories("workers").mapped(bool, bool) & attempts.categories("status").among("done")
    return cores * reckoning.useful_seconds(), cores * counts_as_idle * attempts.numbers("data_wait")


def between_sites(transfers: Table[Any]) -> Mask:
    """Say for each transfer whether it leaves its site."""
    sources = transfers.categories("source")
    leaves: Mask = transfers.categories("destination").positions_in(sources.values) != sources.codes
    return leaves


def hit_rate(found: Counter[str]) -> float | None:
    """Return the share of hits among the inputs that had no master at the job's site."""
    return ratio(found["hit"], found["hit"] + found["joined"] + found["miss"])


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
