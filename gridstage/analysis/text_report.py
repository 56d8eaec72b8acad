"""Results as plain text for people."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from textwrap import shorten
from typing import Any

import numpy as np

from gridstage.analysis.jobs import finished_attempts
from gridstage.analysis.reckoning import Reckoning
from gridstage.results.arrays import exact_sum, take
from gridstage.results.formatting import columns, counted, figure, percent, readable, seconds, size
from gridstage.results.run import RunData

_LISTED_JOBS = 1000
_LISTED_LINKS = 20


def headline(results: RunData) -> str:
    """Return what `gridstage run` prints."""
    summary, scenario = results.summary, results.scenario
    ended = ", ".join(
        f"{summary[f'jobs_{status}']:,} {status}" for status in ("submitted", "done", "rejected", "failed")
    )
    rows = [
        ("Jobs", ended),
        ("Makespan", seconds(summary["makespan"])),
        *_responses(results),
        *[("On time", percent(summary["satisfiability"]))] * (summary["satisfiability"] is not None),
        ("Core-seconds", f"{summary['core_seconds']:,.1f} computing, {summary['idle_core_seconds']:,.1f} held idle"),
        ("Utilisation", percent(summary["utilisation"])),
        ("Data moved", size(summary["bytes_moved"])),
        *_data(results),
        *_batch(results),
        *_failures(summary) * (results.grid.rules.detection is not None),
        *_workflow_figures(results),
        ("Digest", summary["digest"]),
    ]
    chosen = results.grid.rules.broker or results.grid.rules.site_scheduler
    placing = f"{chosen.policy.name}, " if chosen else ""
    undone = (~results.jobs.categories("status").among("done")).nonzero()[0]
    endings = zip(results.jobs.cells_at("status", undone), results.jobs.cells_at("reason", undone), strict=True)
    reasons = Counter((status, reason.partition(":")[0]) for status, reason in endings)
    lines = [f"{scenario.name}: {Path(scenario.spec.model).stem}, {placing}seed {scenario.seed}", *columns(rows)]
    lines += [f"{count:,} {status}: {readable(reason)}" for (status, reason), count in reasons.most_common(5)]
    lines += _missing_data(results)
    lines += [f"Note: {note}" for note in summary["notes"]]
    return "\n".join(lines)


def _responses(results: RunData) -> list[tuple[str, str]]:
    """Return the lines about the times of the jobs that are done, if there are any."""
    summary = results.summary
    if not summary["jobs_done"]:
        return []
    return [
        ("Mean response", seconds(summary["mean_response"])),
        ("Percentiles", ", ".join(f"{rank}%: {seconds(summary[f'response_p{rank}'])}" for rank in (50, 95, 99))),
        ("The mean job", _mean_job(results)),
        ("Mean wait", seconds(summary["mean_wait"])),
    ]


def _mean_job(results: RunData) -> str:
    """Say where the time from submission to return went. Time that is lost to sharing cores counts as computing."""
    summary = results.summary
    has_overheads = any(element.start_overhead for element in results.grid.compute.values())
    earlier = _in_earlier_attempts(results) / summary["jobs_done"]
    parts = {
        "queueing": summary["mean_queued"] - earlier,
        **({"wasted on cores": earlier} if round(earlier, 6) else {}),
        "waiting for data": summary["mean_data_wait"],
        "computing" + " and in overheads" * has_overheads: summary["mean_response"]
        - summary["mean_queued"]
        - summary["mean_data_wait"],
        "returning": summary["mean_time_to_return"] - summary["mean_response"],
    }
    return ", ".join(f"{seconds(abs(round(time, 6)))} {what}" for what, time in parts.items())


def _in_earlier_attempts(results: RunData) -> float:
    """Return the part of all jobs' `queued` for which they held cores in attempts that did not finish them."""
    attempts, submissions = results.attempts, results.submissions
    others = (~attempts.categories("status").among("done")).nonzero()[0]
    if not len(others):
        return 0.0
    owners, placed = attempts.rows_in(submissions, "job"), attempts.numbers("placed")
    until = take(placed, finished_attempts(results.tables)[owners[others]], -np.inf)
    held = np.zeros(len(attempts))
    held[others] = np.maximum(np.minimum(attempts.numbers("finish")[others], until) - placed[others], 0.0)
    savers, seconds = Reckoning.of(results).credited
    held[savers] -= seconds
    by_job = np.bincount(owners, held, len(submissions))[results.jobs.rows_in(submissions, "job")]
    # Attempts overlap if one was wrongly taken as lost.
    return exact_sum(np.clip(by_job, 0.0, np.nan_to_num(results.jobs.numbers("queued"))))


def _batch(results: RunData) -> list[tuple[str, str]]:
    """Return the lines about wall times, pilots, energy and cost, for those that the run has."""
    summary = results.summary
    killed = summary["jobs_killed"]
    pilots = f"{len(results.pilots):,}, idle for {summary['pilot_idle_core_seconds']:,.1f} core-seconds"
    rows = [
        ("Killed", f"{killed:,} at {'its' if killed == 1 else 'their'} wall time", killed),
        ("Pilots", pilots, len(results.pilots)),
        ("Energy", figure((summary["energy"] or 0) / 3.6e6, "kWh"), summary["energy"] is not None),
        ("Cost", f"{summary['cost'] or 0:,.2f}", summary["cost"] is not None),
    ]
    return [(label, text) for label, text, is_shown in rows if is_shown]


def _data(results: RunData) -> list[tuple[str, str]]:
    """Return the lines about caches, new files, rules, transfer queues and tape, for those that the run has."""
    summary = results.summary
    files = [f"{summary[f'files_{what}']:,} {what}" for what in ("written", "unwritten", "lost")]
    rules = f"{summary['rules_met']:,} of {len(results.rules):,} met"
    rules += f", in {seconds(summary['mean_rule_delay'])} on average" * (summary["mean_rule_delay"] is not None)
    wait = seconds(round(summary["mean_transfer_wait"] or 0, 6))
    queue = f"{wait} of waiting on average, {counted(summary['transfer_errors'], 'error')}"
    recall = summary["mean_recall_time"]
    tape = f"mounts: {summary['tape_mounts']:,}" + (f"; a recall takes {seconds(recall)} on average" if recall else "")
    hits = f"{percent(summary['cache_hit_rate'])} of files, {percent(summary['byte_hit_rate'])} of bytes"
    rows = [
        ("Cache hits", hits, summary["cache_hit_rate"] is not None),
        ("New files", ", ".join(files), summary["files_written"] or summary["files_unwritten"]),
        ("Rules", rules, len(results.rules)),
        ("Transfer queues", queue, len(results.transfer_queue)),
        ("Tape", tape, len(results.tape)),
    ]
    return [(label, text) for label, text, is_shown in rows if is_shown]


def _missing_data(results: RunData) -> list[str]:
    """List what could not be written, what was lost and which rules were not met, by the most common causes."""
    causes: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for _, row in results.files.rows_where(results.files.categories("event").among("unwritten")):
        causes[f"not written, since {readable(row.reason)}"].append((row.file, row.bytes))
    for row in results.lost_files:
        causes[f"lost at {row.element}"].append((row.file, row.bytes))
    for row in (each for each in results.rules if each.met is None):
        # A rule that was still at work when the run was stopped has no reason.
        why = f", since {readable(row.reason)}" if row.reason else ""
        causes[f"not copied as the rule {row.rule} asks{why}"].append((row.data, row.bytes))
    return [
        f"{len(own):,} {cause}: {shorten(', '.join(name for name, _ in own[:9]), 60, placeholder=' ...')}"
        f" ({size(sum(each for _, each in own))})"
        for cause, own in sorted(causes.items(), key=lambda each: -len(each[1]))[:5]
    ]


def _failures(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    lost = f"{counted(summary['attempts_lost'], 'attempt')} lost, "
    lost += f"{summary['wasted_core_seconds']:,.1f} core-seconds wasted"
    mean = summary["mean_detection_delay"]
    delay = "no outage noticed" if mean is None else f"{seconds(mean)} on average"
    return [
        ("Failures", f"{summary['failures']:,}; {lost}"),
        ("Availability", percent(summary["availability"])),
        ("Detection", f"{delay}, {counted(summary['false_suspicions'], 'false suspicion')}"),
    ]


def _workflow_figures(results: RunData) -> list[tuple[str, str]]:
    done = [row for row in results.workflows if row.makespan is not None]
    planned = [row.planned_makespan for row in done if row.planned_makespan is not None]
    text = f"{len(done):,} of {len(results.workflows):,} done, by {results.grid.rules.planner.policy.name}"
    text += f"; mean makespan {seconds(fmean(row.makespan for row in done))}" if done else ""
    text += f", planned {seconds(fmean(planned))}" if planned else ""
    return [("Workflows", text)] if results.workflows else []


def _workflows(results: RunData) -> list[str]:
    rows: list[tuple[str, ...]] = [
        ("workflow", "status", "tasks", "planned", "makespan", "turnaround", "data moved", "critical path")
    ]
    for row in results.workflows[:_LISTED_JOBS]:
        times = map(seconds, (row.planned_makespan, row.makespan, row.turnaround))
        rows.append(
            (row.workflow, row.status, f"{row.tasks:,}", *times, size(row.bytes_moved), shorten(row.critical_path, 200))
        )
    return ["Workflows", *columns(rows)] if results.workflows else []


def _vos(results: RunData) -> list[str]:
    rows = [(*row[:5], seconds(row.mean_failure_time)) for row in results.vos]
    header = ("VO", "machines", "failed machines", "jobs", "failed jobs", "mean failure time")
    return ["Virtual organisations", *columns([header, *rows])] if len(rows) > 1 or results.summary["failures"] else []


def counts(results: RunData) -> dict[str, str]:
    """Say how many there are of each thing that the run has any of, as in `3 sites`."""
    grid, edges = results.grid, set(results.edges.zipped("parent", "child"))
    later = set(results.files.cells_at("file", (~results.files.categories("event").among("master")).nonzero()[0]))
    numbers = {
        "sites": len(grid.sites),
        "workers": sum(element.workers for element in grid.compute.values()),
        "cores": sum(element.cores for element in grid.compute.values()),
        "links": sum(len(link.names) for link in grid.topology.links),
        "files": len(grid.files) + sum(name not in grid.files for name in later),
        "jobs": len(results.jobs),
        "edges": sum(parent is not None for parent, _ in edges),
    }
    return {name: f"{count:,} {name[:-1] if count == 1 else name}" for name, count in numbers.items() if count}


def text_report(results: RunData) -> str:
    """Return the text of report.txt."""
    sections = [
        [headline(results)],
        [f"Grid: {', '.join(counts(results).values())}"],
        _vos(results),
        _workflows(results),
        _sites(results),
        _links(results),
        _jobs(results),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section) + "\n"


def _sites(results: RunData) -> list[str]:
    rows = [("site", "cores", "jobs", "utilisation", "mean queue", "longest", "cache hits", "data in", "data out")]
    for site in results.sites:
        queue = "-" if site.mean_queue is None else f"{site.mean_queue:.2f}"
        work = (f"{site.cores:,}", f"{site.jobs:,}", percent(site.utilisation), queue, f"{site.max_queue:,}")
        rows.append((site.site, *work, percent(site.hit_rate), size(site.bytes_in), size(site.bytes_out)))
    return ["Sites", *columns(rows)]


def _links(results: RunData) -> list[str]:
    used = sorted((link for link in results.links if link.bytes), key=lambda link: -(link.utilisation or 0))
    rows = [(link.link, link.direction, size(link.bytes), percent(link.utilisation)) for link in used[:_LISTED_LINKS]]
    return ["Busiest links", *columns([("link", "direction", "data", "utilisation"), *rows])] if rows else []


def _jobs(results: RunData) -> list[str]:
    rows = [("job", "status", "site", "cores", "submit (s)", "start (s)", "finish (s)", "reason")]
    for job in results.jobs[:_LISTED_JOBS]:
        submit, start, finish = ("-" if time is None else f"{time:.3f}" for time in (job.submit, job.start, job.finish))
        rows.append((job.job, job.status, job.site or "-", str(job.cores), submit, start, finish, readable(job.reason)))
    rest = len(results.jobs) - _LISTED_JOBS
    return ["Jobs", *columns(rows), *[f"  and {rest:,} more in jobs.csv"] * (rest > 0)]
