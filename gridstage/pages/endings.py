"""Figures about the jobs that were rejected, failed or were late, by cause and by site."""

from collections import Counter
from collections.abc import Iterator

from gridstage.pages.figures import (
    ORANGE,
    PURPLE,
    RED,
    axis,
    bars,
    figure,
    fill,
    label,
    rows_axis,
    rows_height,
    shade,
    text,
)
from gridstage.pages.findings import Findings
from gridstage.pages.page import JobName, Panel, first_of
from gridstage.pages.reasons import ANYWHERE, Ending
from gridstage.results.formatting import counted

_LOOKS = {"rejected": fill(ORANGE, "/"), "failed": fill(RED, "x"), "late": fill(PURPLE)}
_MOST_ROWS = 12
_MOST_LISTED = 50
_MOST_SITES_NAMED = 4
_MOST_CAUSES_BY_SITE = 5


def ending_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the figure and the table of why jobs were rejected, failed or were late, if any were."""
    if not (causes := findings.endings):
        return
    sites = sum((cause.sites for cause in causes), Counter[str]())
    yield (
        _by_site(causes, [site for site, _ in sites.most_common()])
        if len(sites.keys() - {ANYWHERE}) > 1
        else _by_cause(causes)
    )
    rows = [
        (f"{each.jobs:,}", each.status, each.reason, _sites_of(each), JobName(each.first_job))
        for each in causes[:_MOST_LISTED]
    ]
    caption = (
        f"Reasons that differ only in names and numbers count as one. {first_of(len(rows), len(causes), 'commonest')}"
    )
    yield Panel("Reasons", caption, table=[("jobs", "status", "reason", "sites", "first such job"), *rows])


def _sites_of(cause: Ending) -> str:
    rest = len(cause.sites) - _MOST_SITES_NAMED
    named = ", ".join(f"{site} ({jobs:,})" for site, jobs in cause.sites.most_common(_MOST_SITES_NAMED))
    return named + f" and {rest:,} more" * (rest > 0)


def _by_cause(causes: list[Ending]) -> Panel:
    top, traces = causes[:_MOST_ROWS], []
    for status, look in _LOOKS.items():
        own = {row: cause for row, cause in enumerate(top) if cause.status == status}
        trace = bars(
            status, own, [each.jobs for each in own.values()], [text(each.reason) for each in own.values()], look
        )
        traces.append({**trace, "texttemplate": "%{x:,}", "textposition": "outside", "cliponaxis": False})
    x = axis("Jobs", range=[0, top[0].jobs * 1.15], **({"dtick": 1} if top[0].jobs < 8 else {}))
    y = rows_axis([cause.reason for cause in top], longest=90)
    drawn = figure(traces, x, y, rows_height(len(top), 30), barmode="overlay")
    return Panel("Causes", first_of(len(top), len(causes), "commonest"), drawn)


def _by_site(causes: list[Ending], sites: list[str]) -> Panel:
    top, rest = sites[:_MOST_ROWS], causes[_MOST_CAUSES_BY_SITE:]
    series = [(cause.reason, cause.sites) for cause in causes[:_MOST_CAUSES_BY_SITE]]
    series += [("other causes", sum((cause.sites for cause in rest), Counter[str]()))] * bool(rest)
    traces = [
        bars(
            label(reason, 64),
            range(len(top)),
            [jobs[site] for site in top],
            [text(site, reason, counted(jobs[site], "job")) for site in top],
            shade(index),
        )
        for index, (reason, jobs) in enumerate(series)
    ]
    drawn = figure(traces, axis("Jobs"), rows_axis(top), rows_height(len(top)) + 20 * len(series), barmode="stack")
    caption = "A job counts at the site where it ran, or that its reason names, or its own site or origin."
    return Panel("Causes by site", f"{caption} {first_of(len(top), len(sites), 'worst')}", drawn)
