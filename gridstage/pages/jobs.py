"""Figures about jobs: their phases, over time and one by one."""

from collections.abc import Iterator

import numpy as np

from gridstage.pages.figures import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PALE,
    PURPLE,
    RED,
    SKY,
    Figure,
    TimeScale,
    axis,
    bars,
    briefly,
    figure,
    fill,
    rows_axis,
    rows_height,
    text,
)
from gridstage.pages.findings import Findings
from gridstage.pages.page import Panel
from gridstage.pages.phases import PHASES, Phases
from gridstage.pages.series import BINS, Span, plain, spread, time_means
from gridstage.results.formatting import seconds
from gridstage.results.run import RunData

_FILLS = dict(
    zip(
        PHASES,
        (
            fill(GREEN, "+"),
            fill(PALE, "."),
            fill(RED, "x"),
            fill(GREY, "|"),
            fill(PURPLE, "-"),
            fill(ORANGE, "/"),
            fill(INK),
            fill(SKY, "\\"),
            fill(BLUE),
        ),
        strict=True,
    )
)
_MOST_JOBS = 40
_MOST_ROWS = 12


def job_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figures of the jobs' phases: over time, on average, and for a sample of single jobs."""
    results, span = findings.results, findings.span
    phases = findings.phases
    shown = [phase for phase in PHASES if phases.seconds(phase).max(initial=0) > 1e-9]
    if not shown:
        return
    caption = "Each job that is done, from its submission to its finish."
    if len(phases.jobs) > _MOST_JOBS:
        caption = f"{_MOST_JOBS} of the {len(phases.jobs):,} jobs that are done, evenly spaced in order of submission."
    caption += " Click one for its story."
    if phases.pauses:
        caption += " Pauses for later inputs count as staging, and are drawn before the computing."
    if len(findings.reckoning.credited[0]):
        caption += " The work that a job resumed from counts as computing, and is drawn in one piece."
    if any(element.time_shared for element in results.grid.compute.values()):
        caption += " On a time-shared element, computing is all the time from start to finish."
    yield Panel(
        "Jobs in each phase",
        f"All jobs that are done; means over {briefly(span.length / BINS)} each.",
        _population(phases, shown, span),
        wide=False,
    )
    caption_of_means = "The mean job, overall and at the sites that finished most."
    yield Panel("Where the time went", caption_of_means, _means(results, phases, shown), wide=False)
    yield Panel("Timeline", caption, _timeline(results, phases, shown))


def _timeline(results: RunData, phases: Phases, shown: list[str]) -> Figure:
    rows = spread(range(len(phases.jobs)), _MOST_JOBS)
    jobs = results.jobs.rows_at(phases.jobs[rows])
    # Short jobs in a long run would be too thin to see on the run's clock.
    submits, finishes = phases.bounds[0][rows], phases.bounds[-1][rows]
    aligned = len(rows) > _MOST_ROWS and np.ptp(submits) > 50 * np.mean(finishes - submits)
    origins = submits * aligned
    clock, traces = TimeScale.spanning((finishes - origins).max()), []
    for phase in shown:
        pieces = [
            (
                line,
                start - origin,
                end - origin,
                text(
                    f"{job.job} at {job.site}",
                    f"submitted at {seconds(job.submit)}",
                    f"{phase}: {seconds(end - start)}",
                ),
            )
            for starts, ends in phases.stretches(phase)
            for line, (job, origin, start, end) in enumerate(zip(jobs, origins, starts[rows], ends[rows], strict=True))
            if end - start > 1e-9
        ]
        clickable = {"meta": "jobs", "customdata": [jobs[piece[0]].job for piece in pieces]}
        traces.append({**clock.spans(phase, pieces, _FILLS[phase]), **clickable})
    due = [(line, job.deadline - origins[line]) for line, job in enumerate(jobs) if job.deadline is not None]
    traces.append(clock.marks("deadline", due, "line-ns-open"))
    x = clock.axis("Time since submission" if aligned else "Time")
    return figure(
        traces,
        x,
        rows_axis([job.job for job in jobs]),
        rows_height(len(jobs), 22 if len(jobs) < 20 else 15),
        barmode="overlay",
    )


def _population(phases: Phases, shown: list[str], span: Span) -> Figure:
    clock, traces = TimeScale.spanning(span.length), []
    for phase in reversed(shown):
        means = np.sum([time_means(*stretch, span)[0] for stretch in phases.stretches(phase)], axis=0)
        traces.append({**clock.area(phase, means, span, _FILLS[phase]), "legendrank": PHASES.index(phase) + 1})
    return figure(traces, clock.axis(), axis("Jobs", rangemode="tozero"), 380, hovermode="x unified")


def _means(results: RunData, phases: Phases, shown: list[str]) -> Figure:
    counts = np.bincount(phases.sites)
    busiest = np.argsort(-counts, kind="stable")[: min(_MOST_ROWS, np.count_nonzero(counts))]
    means = {
        phase: np.array([spent.mean(), *(np.bincount(phases.sites, spent)[busiest] / counts[busiest])])
        for phase in shown
        for spent in [phases.seconds(phase)]
    }
    clock = TimeScale.spanning(np.sum(list(means.values()), axis=0).max())
    names = ["All sites", *(results.grid.sites[site] for site in busiest)]
    traces = []
    for phase, own in means.items():
        hints = [text(name, f"{phase}: {seconds(mean)}") for name, mean in zip(names, own, strict=True)]
        traces.append(bars(phase, range(len(names)), plain(own / clock.seconds), hints, _FILLS[phase]))
    return figure(traces, clock.axis("Mean time"), rows_axis(names), 380, barmode="stack")
