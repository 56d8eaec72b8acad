"""Figures about jobs: their phases, and why some did not end well."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from director import not_after
from gridstage.pages.figures import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    PURPLE,
    RED,
    SKY,
    Clock,
    Figure,
    axis,
    bars,
    figure,
    fill,
    rows_axis,
    rows_height,
    text,
)
from gridstage.pages.page import Panel, first_of
from gridstage.pages.phases import PHASES, Phases
from gridstage.pages.series import BINS, plain, spread, time_means
from gridstage.results.formatting import seconds
from gridstage.results.run import RunData

_FILLS = dict(
    zip(
        PHASES,
        (fill(PALE, "."), fill(RED, "x"), fill(GREY, "|"), fill(ORANGE, "/"), fill(SKY, "\\"), fill(BLUE)),
        strict=True,
    )
)
_ENDINGS = {"rejected": fill(ORANGE, "/"), "failed": fill(RED, "x"), "late": fill(PURPLE)}
_MOST_JOBS = 40
_MOST_ROWS = 12


def job_panels(results: RunData, span: float) -> Iterator[Panel]:
    phases = Phases.of(results)
    shown = [phase for phase in PHASES if phases.seconds(phase).max(initial=0) > 1e-9]
    if not shown:
        return
    caption = "Each job that is done, from its submission to its finish."
    if len(phases.jobs) > _MOST_JOBS:
        caption = f"{_MOST_JOBS} of the {len(phases.jobs):,} jobs that are done, evenly spaced in order of submission."
    if phases.pauses:
        caption += " Pauses for later inputs count as staging, and are drawn before the computing."
    if any(element.time_shared for element in results.grid.compute.values()):
        caption += " On a time-shared element, computing is all the time from start to finish."
    yield Panel(
        "Jobs in each phase",
        f"All jobs that are done; means over {seconds(span / BINS)} each.",
        _population(phases, shown, span),
        wide=False,
    )
    caption_of_means = "The mean job, overall and at the sites that finished most."
    yield Panel("Where the time went", caption_of_means, _means(results, phases, shown), wide=False)
    yield Panel("Timeline", caption, _timeline(results, phases, shown))


def _timeline(results: RunData, phases: Phases, shown: list[str]) -> Figure:
    rows = spread(range(len(phases.jobs)), _MOST_JOBS)
    jobs = [results.jobs[phases.jobs[row]] for row in rows]
    # Short jobs in a long run would be too thin to see on the run's clock.
    submits, finishes = phases.bounds[rows, 0], phases.bounds[rows, -1]
    aligned = len(rows) > _MOST_ROWS and np.ptp(submits) > 50 * np.mean(finishes - submits)
    origins = submits * aligned
    clock, traces = Clock.spanning((finishes - origins).max()), []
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
        traces.append(clock.spans(phase, pieces, _FILLS[phase]))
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


def _population(phases: Phases, shown: list[str], span: float) -> Figure:
    clock, traces = Clock.spanning(span), []
    for phase in reversed(shown):
        means = np.sum([time_means(*stretch, span)[0] for stretch in phases.stretches(phase)], axis=0)
        look = {"fillcolor": _FILLS[phase]["color"], "fillpattern": _FILLS[phase]["pattern"], "stackgroup": "jobs"}
        traces.append({**clock.steps(phase, means, span, {"width": 0}), **look, "legendrank": PHASES.index(phase) + 1})
    return figure(traces, clock.axis(), axis("Jobs", rangemode="tozero"), 380, hovermode="x unified")


def _means(results: RunData, phases: Phases, shown: list[str]) -> Figure:
    counts = np.bincount(phases.sites)
    busiest = np.argsort(-counts, kind="stable")[: min(_MOST_ROWS, np.count_nonzero(counts))]
    means = {
        phase: np.array([spent.mean(), *(np.bincount(phases.sites, spent)[busiest] / counts[busiest])])
        for phase in shown
        for spent in [phases.seconds(phase)]
    }
    clock = Clock.spanning(np.sum(list(means.values()), axis=0).max())
    names = ["All sites", *(results.grid.sites[site] for site in busiest)]
    traces = []
    for phase, own in means.items():
        hints = [text(name, f"{phase}: {seconds(mean)}") for name, mean in zip(names, own, strict=True)]
        traces.append(bars(phase, range(len(names)), plain(own / clock.seconds), hints, _FILLS[phase]))
    return figure(traces, clock.axis("Mean time"), rows_axis(names), 380, barmode="stack")


def ending_panels(results: RunData, span: float) -> Iterator[Panel]:
    reasons = Counter[tuple[str, str]]()
    examples: dict[tuple[str, str], str] = {}
    all_is_well = results.summary["jobs_done"] == len(results.jobs) and results.summary["satisfiability"] in (None, 1)
    for job in () if all_is_well else results.jobs:
        if job.status != "done" or (job.deadline is not None and not not_after(job.finish or 0.0, job.deadline)):
            ending = ("late", "finished after its deadline") if job.status == "done" else (job.status, job.reason)
            reasons[ending] += 1
            examples.setdefault(ending, job.job)
    if not reasons:
        return
    causes = Counter[tuple[str, str]]()
    for (status, reason), count in reasons.items():
        causes[status, reason.partition(":")[0]] += count
    top, traces = causes.most_common(_MOST_ROWS), []
    for kind, look in _ENDINGS.items():
        own = {row: count for row, ((status, _), count) in enumerate(top) if status == kind}
        trace = bars(kind, own, list(own.values()), [text(top[row][0][1]) for row in own], look)
        traces.append({**trace, "texttemplate": "%{x:,}", "textposition": "outside", "cliponaxis": False})
    x = axis("Jobs", range=[0, top[0][1] * 1.15], **({"dtick": 1} if top[0][1] < 8 else {}))
    drawn = figure(
        traces, x, rows_axis([cause for (_, cause), _ in top], longest=70), rows_height(len(top), 30), barmode="overlay"
    )
    yield Panel("Causes", first_of(len(top), len(causes), "commonest"), drawn)
    rows = [(f"{count:,}", *ending, examples[ending]) for ending, count in reasons.most_common(50)]
    caption = f"gridstage explain tells any one job's story. {first_of(len(rows), len(reasons), 'commonest')}"
    yield Panel("Reasons", caption, table=[("jobs", "status", "reason", "first such job"), *rows])
