"""Why jobs took as long as they did: the bottleneck, the slowest jobs, and the spread of response times."""

from collections.abc import Iterator

import numpy as np

from gridstage.pages.causes import NOTHING, Cause
from gridstage.pages.figures import BLUE, INK, Figure, TimeScale, axis, briefly, figure, histogram
from gridstage.pages.findings import Findings
from gridstage.pages.page import JobName, Panel, first_of
from gridstage.pages.phases import PHASES
from gridstage.pages.series import plain
from gridstage.pages.waits import Total
from gridstage.results.arrays import Floats
from gridstage.results.formatting import counted, percent

_SLOWEST = 10
_MOST_CAUSES = 12
_SLIGHT = 0.01
"""A share of the response time that is not worth naming."""
_MINOR = 0.05
"""A share of the response time that is not worth calling a bottleneck."""
_DOMINANT = 0.4
"""The share of all waiting that makes one cause the bottleneck."""
_SLOW_RETURN = 0.2
"""The share of the response time from which the time to return is worth naming."""
_POINTS_OF_THE_TAIL = 200


def bottleneck(findings: Findings) -> Iterator[str]:
    """Say in a few sentences what held the jobs up most."""
    results = findings.results
    endings = findings.endings
    for status in ("rejected", "failed"):
        if causes := [each for each in endings if each.status == status]:
            count = sum(each.jobs for each in causes)
            fate = f"{_were(count)} rejected" if status == "rejected" else "failed"
            whose = "all " * (count > 1) if causes[0].jobs == count else f"{causes[0].jobs:,} of them "
            jobs = counted(len(results.jobs), "job")
            yield f"{count:,} of {jobs} {fate}, {whose}with the reason “{causes[0].reason}”."
    missing = {
        "could not be written": results.summary.get("files_unwritten"),
        f"{_were(results.summary.get('files_lost'))} lost": results.summary.get("files_lost"),
    }
    if any(missing.values()):
        yield f"Of the new files, {' and '.join(f'{count:,} {fate}' for fate, count in missing.items() if count)}."
    if len(findings.phases.jobs):
        yield from _waiting(findings)
        yield from _returning(findings)


def _were(count: int | None) -> str:
    return "was" if count == 1 else "were"


def _returning(findings: Findings) -> Iterator[str]:
    """Yield a sentence if outputs took long to return. Response time ends when a job finishes, and so hides that."""
    summary = findings.results.summary
    delay = (summary.get("mean_time_to_return") or 0) - summary["mean_response"]
    if delay > max(_SLOW_RETURN * summary["mean_response"], NOTHING):
        yield f"After their response time, jobs took another {briefly(delay)} on average to return to their users."


def _waiting(findings: Findings) -> Iterator[str]:
    response = float(_responses(findings).sum())
    totals = [total for total in findings.waits.totals if total.cause.phase != "waiting for parents"]
    lost = sum(total.seconds for total in totals)
    if lost <= _SLIGHT * response:
        share = f"{percent(lost / response)} of their response time" if lost else "no time"
        yield f"Nothing held up the jobs that ran: they spent {share} waiting for cores, data or a decision."
        return
    top = totals[0]
    if lost <= _MINOR * response:
        yield f"Jobs spent only {percent(lost / response)} of their response time waiting."
        yield f"At the worst place, {_waited(top)} ({percent(top.seconds / response)})."
    elif top.seconds >= _DOMINANT * lost:
        share = percent(top.seconds / response)
        yield f"The bottleneck: {_waited(top)}, which is {share} of all response time."
    else:
        by_phase = [[total for total in totals if total.cause.phase == phase] for phase in PHASES]
        own = max(by_phase, key=lambda own: sum(total.seconds for total in own))
        top, share = own[0], percent(sum(total.seconds for total in own) / response)
        yield f"There was no single bottleneck. Most time was lost in {top.cause.phase}, {share} of all response time."
        yield f"At the worst place, {_waited(top)} ({percent(top.seconds / response)})."
    yield from _knock_on(findings, top)


def _waited(total: Total) -> str:
    mean = briefly(total.seconds / total.jobs)
    jobs = f"{total.jobs:,} jobs waited {mean} on average" if total.jobs > 1 else f"1 job waited {mean}"
    return f"{jobs} for {total.cause.words}"


def _knock_on(findings: Findings, top: Total) -> Iterator[str]:
    """Yield a sentence if a queue's cores were held by jobs that waited for data. More cores would not mend that."""
    attempts = findings.results.attempts
    if top.cause.element:
        there = attempts.categories("element").among(top.cause.element)
        cores, placed, finish, idle = (
            attempts.numbers(name)[there] for name in ("cores", "placed", "finish", "data_wait")
        )
        share = np.nansum(cores * idle) / max((cores * (finish - placed)).sum(), NOTHING)
        if share >= 0.2 and (cause := findings.waits.main_data_wait_at(top.cause.element)):
            held = f"For {percent(share)} of the time that jobs held those cores"
            yield f"{held}, they only waited, mostly for {cause.words}."


def _responses(findings: Findings) -> Floats:
    bounds = findings.phases.bounds
    return bounds[-1] - bounds[0]


def delay_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the causes of waiting, the slowest jobs and the spread of response times."""
    responses = _responses(findings)
    if responses.max(initial=0) <= NOTHING:
        return
    if totals := findings.waits.totals:
        rows = [
            (
                each.cause.words,
                each.cause.phase,
                f"{each.jobs:,}",
                briefly(each.seconds / each.jobs),
                percent(each.seconds / responses.sum()),
            )
            for each in totals[:_MOST_CAUSES]
        ]
        caption = (
            f"Over the jobs that are done, before and after their start. {first_of(len(rows), len(totals), 'greatest')}"
        )
        header = ("waited for", "phase", "jobs", "mean wait of those", "share of all response time")
        yield Panel("What held jobs up", caption, table=[header, *rows])
    yield _slowest(findings, responses)
    if len(responses) > 1:
        choices = [("How many took how long", _spread(findings, responses)), ("The slow tail", _tail(responses))]
        yield Panel("Response times", "From submission to finish, for every job that is done.", choices=choices)


def _slowest(findings: Findings, responses: Floats) -> Panel:
    phases, jobs = findings.phases, findings.results.jobs
    slowest = np.argsort(-responses, kind="stable")[:_SLOWEST]
    spent = {phase: own for phase in PHASES if (own := phases.seconds(phase)[slowest]).max() > responses.max() / 1000}
    rows = [
        (
            JobName(job.job),
            job.site,
            briefly(responses[row]),
            *(briefly(own[line]) if own[line] > NOTHING else "-" for own in spent.values()),
            in_words([each for each in findings.waits.of_job(row) if each[1] >= _SLIGHT * responses[row]][:3]) or "-",
        )
        for line, (row, job) in enumerate(zip(slowest, jobs.rows_at(phases.jobs[slowest]), strict=True))
    ]
    return Panel(
        "Slowest jobs", "Click a job for its story.", table=[("job", "site", "response", *spent, "waited for"), *rows]
    )


def in_words(waits: list[tuple[Cause, float]]) -> str:
    return "; ".join(f"{cause.words} ({briefly(seconds)})" for cause, seconds in waits)


def _spread(findings: Findings, responses: Floats) -> Figure:
    clock, summary = TimeScale.spanning(responses.max()), findings.results.summary
    bars = histogram("jobs", responses, clock, 40)
    marks = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": f"{name} ≤ {briefly(summary[key])}",
            "x": [summary[key] / clock.seconds] * 2,
            "y": [0, 1.05 * max(bars["y"])],
            "line": {"color": INK, "dash": dash, "width": 1.5},
            "hoverinfo": "name",
        }
        for name, key, dash in (("50%", "response_p50", "dash"), ("95%", "response_p95", "dot"))
    ]
    y = axis("Jobs", **({"dtick": 1} if max(bars["y"]) < 8 else {}))
    return figure([bars, *marks], clock.axis("Response time"), y, 300, bargap=0.1)


def _tail(responses: Floats) -> Figure:
    clock, slowest_first = TimeScale.spanning(responses.max()), np.sort(responses)[::-1]
    ranks = np.unique(np.geomspace(1, len(responses), _POINTS_OF_THE_TAIL).round().astype(int))
    at = {"x": plain(slowest_first[ranks - 1] / clock.seconds), "y": plain(100 * ranks / len(responses))}
    trace = {"type": "scatter", "mode": "lines", "name": "jobs", "line": {"color": BLUE}, **at}
    y = axis("Jobs at least so slow (%)", type="log", dtick=1)
    return figure([trace], clock.axis("Response time"), y, 300, showlegend=False)
