"""The headline figures, from the tables."""

from collections import Counter
from collections.abc import Mapping
from math import fsum
from typing import Any

import numpy as np

from actors import Grid
from director import not_after
from gridstage.analysis.outages import failure_figures
from gridstage.results.tables import Table

_PERCENTILES = {"response_p50": 50, "response_p90": 90, "response_p95": 95, "response_p99": 99, "max_response": 100}


def summarise(tables: Mapping[str, Table[Any]], grid: Grid, since: float = 0.0) -> dict[str, Any]:
    """A figure that has no meaning, such as a mean over no jobs, is None. Failures count from `since`."""
    jobs, cores = tables["jobs"], sum(element.cores for element in grid.compute.values())
    statuses = Counter(jobs.column("status"))
    done = [job for job in jobs if job.status == "done"]
    attempts = [attempt for attempt in tables["attempts"] if attempt.status == "done"]
    on_time = sum(job.deadline is not None and not_after(job.finish, job.deadline) for job in done)
    makespan = max((job.finish for job in done), default=0.0)
    responses = [job.finish - job.submit for job in done]
    quantiles = np.percentile(responses, list(_PERCENTILES.values())).tolist() if done else [None] * len(_PERCENTILES)
    core_seconds = fsum(attempt.cores * attempt.computing for attempt in attempts)
    found = Counter(tables["inputs"].column("found"))
    return {
        "jobs_submitted": len(jobs),
        "jobs_done": statuses["done"],
        "jobs_rejected": statuses["rejected"],
        "jobs_failed": statuses["failed"],
        "makespan": makespan,
        "mean_response": ratio(fsum(responses), len(done)),
        **dict(zip(_PERCENTILES, quantiles, strict=True)),
        "mean_wait": ratio(fsum(job.start - job.submit for job in done), len(done)),
        "satisfiability": ratio(on_time, sum(job.deadline is not None for job in jobs)),
        "core_seconds": core_seconds,
        "utilisation": ratio(core_seconds, cores * makespan),
        "idle_core_seconds": fsum(attempt.cores * idle_time(attempt) for attempt in attempts),
        "cache_hit_rate": hit_rate(found),
        "bytes_moved": sum(each.bytes for each in tables["transfers"] if each.source != each.destination),
        **failure_figures(grid, tables, since),
    }


def idle_time(attempt: Any) -> float:
    """How long an attempt held its cores while waiting for data. A time-shared one holds none."""
    busy_until = attempt.placed + attempt.computing
    return 0.0 if not attempt.workers or not_after(attempt.finish, busy_until) else float(attempt.finish - busy_until)


def hit_rate(found: Counter[str]) -> float | None:
    """Of the inputs without a master at the job's site."""
    return ratio(found["hit"], found["hit"] + found["joined"] + found["miss"])


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
