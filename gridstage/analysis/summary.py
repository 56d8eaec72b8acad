"""The headline figures, from the tables."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from math import fsum
from typing import Any

import numpy as np

from actors import Platform
from director import not_after
from gridstage.analysis.outages import failure_figures
from gridstage.analysis.storage import data_figures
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
        return list(compress(jobs.column(column), is_done))

    def mean(column: str) -> float | None:
        return ratio(fsum(of_done(column)), statuses["done"])

    deadlines = [(finish, deadline) for finish, deadline in jobs.zipped("finish", "deadline") if deadline is not None]
    on_time = sum(finish is not None and not_after(finish, deadline) for finish, deadline in deadlines)
    makespan = max(of_done("finish"), default=origin) - origin
    responses = of_done("response")
    quantiles = (
        np.percentile(responses, list(_PERCENTILES.values())).tolist() if responses else [None] * len(_PERCENTILES)
    )
    computing, idle = core_seconds(tables["attempts"])
    moved = tables["transfers"].zipped("bytes", "source", "destination")
    return {
        "jobs_submitted": len(jobs),
        "jobs_done": statuses["done"],
        "jobs_rejected": statuses["rejected"],
        "jobs_failed": statuses["failed"],
        "makespan": makespan,
        "last_return": max(jobs.column("returned"), default=origin) - origin,
        "mean_response": mean("response"),
        **dict(zip(_PERCENTILES, quantiles, strict=True)),
        "mean_wait": mean("wait"),
        "mean_queued": mean("queued"),
        "mean_data_wait": mean("data_wait"),
        "mean_bounded_slowdown": mean("bounded_slowdown"),
        "mean_time_to_return": ratio(fsum(np.subtract(of_done("returned"), of_done("submit"))), statuses["done"]),
        "satisfiability": ratio(on_time, len(deadlines)),
        "core_seconds": fsum(computing),
        "utilisation": ratio(fsum(computing), cores * makespan),
        "idle_core_seconds": fsum(idle),
        "cache_hit_rate": hit_rate(Counter(tables["inputs"].column("found"))),
        "bytes_moved": sum([size for size, source, destination in moved if source != destination]),
        **data_figures(tables, since),
        **failure_figures(grid, tables, since, origin),
    }


def core_seconds(attempts: Table[Any]) -> tuple[list[float], list[float]]:
    """For each attempt, its core-seconds of computing and of waiting for data, or 0 if it did not finish its job.

    A time-shared job holds no cores while it waits.
    """
    cores = [cores * (status == "done") for cores, status in attempts.zipped("cores", "status")]
    times = list(zip(cores, attempts.zipped("computing", "data_wait", "workers"), strict=True))
    return [own * each[0] for own, each in times], [own * each[1] if each[2] else 0.0 for own, each in times]


def hit_rate(found: Counter[str]) -> float | None:
    """Of the inputs without a master at the job's site."""
    return ratio(found["hit"], found["hit"] + found["joined"] + found["miss"])


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
