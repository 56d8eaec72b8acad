"""The headline figures, from the tables."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from math import fsum
from operator import sub
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actors import Platform
from director import not_after
from gridstage.analysis.accounts import account_figures
from gridstage.analysis.outages import failure_figures
from gridstage.analysis.storage import data_figures
from gridstage.results.derived import AccountRow
from gridstage.results.tables import Table

_PERCENTILES = {"response_p50": 50, "response_p90": 90, "response_p95": 95, "response_p99": 99, "max_response": 100}


def first_submission(tables: Mapping[str, Table[Any]]) -> float:
    return float(min(tables["jobs"].column("submit"), default=0.0))


def summarise(
    tables: Mapping[str, Table[Any]], grid: Platform, since: float = 0.0, origin: float | None = None
) -> dict[str, Any]:
    """A figure that has no meaning, such as a mean over no jobs, is None.

    Failures and what became of files count from `since`. Spans of time count from `origin`,
    which is the first submission unless it is given.
    """
    jobs, cores = tables["jobs"], sum(element.cores for element in grid.compute.values())
    origin = first_submission(tables) if origin is None else origin
    statuses, is_done = Counter(jobs.column("status")), [status == "done" for status in jobs.column("status")]

    def of_done(column: str) -> list[float]:
        return list(compress(jobs.values(column), is_done))

    def mean(column: str) -> float | None:
        return ratio(fsum(of_done(column)), statuses["done"])

    deadlines = [(finish, deadline) for finish, deadline in jobs.zipped("finish", "deadline") if deadline is not None]
    on_time = sum(finish is not None and not_after(finish, deadline) for finish, deadline in deadlines)
    makespan = max(of_done("finish"), default=origin) - origin
    responses = of_done("response")
    quantiles = (
        np.percentile(responses, list(_PERCENTILES.values())).tolist() if responses else [None] * len(_PERCENTILES)
    )
    computing, idle = (fsum(each.tolist()) for each in core_seconds(tables["attempts"]))
    moved = tables["transfers"].zipped("bytes", "source", "destination")
    accounts = tables["accounts"] if "accounts" in tables else Table(AccountRow)
    return {
        "jobs_submitted": len(jobs),
        "jobs_done": statuses["done"],
        "jobs_rejected": statuses["rejected"],
        "jobs_failed": statuses["failed"],
        "jobs_killed": _killed(tables),
        "makespan": makespan,
        "last_return": max(jobs.column("returned"), default=origin) - origin,
        "mean_response": mean("response"),
        **dict(zip(_PERCENTILES, quantiles, strict=True)),
        "mean_wait": mean("wait"),
        "mean_queued": mean("queued"),
        "mean_data_wait": mean("data_wait"),
        "mean_bounded_slowdown": mean("bounded_slowdown"),
        "mean_time_to_return": ratio(fsum(map(sub, of_done("returned"), of_done("submit"))), statuses["done"]),
        "satisfiability": ratio(on_time, len(deadlines)),
        "core_seconds": computing,
        "utilisation": ratio(computing, cores * makespan),
        "idle_core_seconds": idle,
        "pilot_idle_core_seconds": fsum(tables["pilots"].column("idle_core_seconds")),
        "cache_hit_rate": hit_rate(Counter(tables["inputs"].column("found"))),
        "bytes_moved": sum([size for size, source, destination in moved if source != destination]),
        **data_figures(tables, since),
        **failure_figures(grid, tables, since, origin),
        **account_figures(grid, accounts),
    }


def _killed(tables: Mapping[str, Table[Any]]) -> int:
    attempts = tables["attempts"]
    if "killed" not in attempts.column("status"):
        return 0
    killed = {job for job, status in attempts.zipped("job", "status") if status == "killed"}
    return sum(job in killed and status == "failed" for job, status in tables["jobs"].zipped("job", "status"))


def core_seconds(attempts: Table[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each attempt, its core-seconds of computing and of waiting for data, or 0 if it did not finish its job.

    A time-shared job holds no cores while it waits.
    """
    cores = attempts.numbers("cores") * np.fromiter(map("done".__eq__, attempts.values("status")), bool)
    holds_cores = np.fromiter(map(bool, attempts.values("workers")), bool)
    return cores * attempts.numbers("computing"), cores * holds_cores * attempts.numbers("data_wait")


def hit_rate(found: Counter[str]) -> float | None:
    """Of the inputs without a master at the job's site."""
    return ratio(found["hit"], found["hit"] + found["joined"] + found["miss"])


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
