"""The headline figures, from the tables."""

from collections import Counter
from collections.abc import Mapping
from math import fsum
from typing import Any

from director import not_after
from gridstage.tables import Table


def summarise(tables: Mapping[str, Table[Any]]) -> dict[str, Any]:
    """A figure that has no meaning, such as a mean over no jobs, is None."""
    jobs = tables["jobs"]
    statuses = Counter(jobs.column("status"))
    done = [job for job in jobs if job.status == "done"]
    attempts = [attempt for attempt in tables["attempts"] if attempt.status == "done"]
    on_time = sum(job.deadline is not None and not_after(job.finish, job.deadline) for job in done)
    return {
        "jobs_submitted": len(jobs),
        "jobs_done": statuses["done"],
        "jobs_rejected": statuses["rejected"],
        "jobs_failed": statuses["failed"],
        "makespan": max((job.finish for job in done), default=0.0),
        "mean_response": ratio(fsum(job.finish - job.submit for job in done), len(done)),
        "mean_wait": ratio(fsum(job.start - job.submit for job in done), len(done)),
        "satisfiability": ratio(on_time, sum(job.deadline is not None for job in jobs)),
        "core_seconds": fsum(attempt.cores * attempt.computing for attempt in attempts),
        "idle_core_seconds": fsum(attempt.cores * idle_time(attempt) for attempt in attempts),
        "bytes_moved": sum(each.bytes for each in tables["transfers"] if each.source != each.destination),
    }


def idle_time(attempt: Any) -> float:
    """How long an attempt held its cores while waiting for data."""
    busy_until = attempt.placed + attempt.computing
    return 0.0 if not_after(attempt.finish, busy_until) else float(attempt.finish - busy_until)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
