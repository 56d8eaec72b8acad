"""The report of one run."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from gridstage.analysis.text_report import counts
from gridstage.analysis.usage import queue_lengths
from gridstage.audit import Audit, audit_of
from gridstage.pages.data import missing_file_panels, queue_panels, rule_panels, storage_panels, tape_panels
from gridstage.pages.delays import bottleneck, delay_panels
from gridstage.pages.drawings import wiring_figure
from gridstage.pages.endings import ending_panels
from gridstage.pages.failures import failure_panels
from gridstage.pages.figures import briefly
from gridstage.pages.findings import Findings
from gridstage.pages.jobs import job_panels
from gridstage.pages.links import link_panels, network_panels
from gridstage.pages.load import cache_panels, can_cache, load_panels
from gridstage.pages.page import Panel, choice, first_of, render
from gridstage.pages.workflows import workflow_panels
from gridstage.results.formatting import figure, percent, size
from gridstage.results.run import RunData

Part = TypeVar("Part")

_MOST_SITES = 500
_JOULES_IN_A_KWH = 3.6e6


def run_page(results: RunData, audit: Audit | None = None) -> str:
    """Return the text of report.html. If no audit is given, one is made."""
    if audit is None:
        audit = audit_of(results)
    findings = Findings(results)
    sections = {
        title: [panel for draw in parts for panel in _despite(audit, draw(findings))]
        for title, parts in _SECTIONS.items()
    }
    tiles, main_delay = _despite(audit, _tiles(results)), _despite(audit, bottleneck(findings))
    del findings  # Its arrays are large, and so is the page's text.
    return render(
        "run.html",
        sections,
        name=results.scenario.name,
        about=_about(results),
        audit=audit,
        tiles=tiles,
        bottleneck=main_delay,
        summary=results.summary,
    )


def _despite(audit: Audit, parts: Iterator[Part]) -> list[Part]:
    """Return the parts, or none if records that failed the audit are too damaged to draw.

    The verdict must still show.
    """
    try:
        return list(parts)
    except (LookupError, TypeError, ValueError):
        if audit.ok:
            raise
        return []


def _about(results: RunData) -> list[str]:
    scenario, rules = results.scenario, results.grid.rules
    used = {
        "broker": rules.broker,
        "site scheduler": rules.site_scheduler,
        "planner": results.workflows and rules.planner,
    }
    return [
        f"Model {Path(scenario.spec.model).stem}",
        *(f"{kind} {chosen.policy.name}" for kind, chosen in used.items() if chosen),
        f"seed {scenario.seed}",
        *(text for name, text in counts(results).items() if name in ("sites", "cores", "files")),
    ]


def _tiles(results: RunData) -> Iterator[tuple[str, str, str]]:
    """Yield the name, the figure and a remark for each tile at the top of the page."""
    summary = results.summary
    others = [f"{how}: {summary[f'jobs_{how}']:,}" for how in ("rejected", "failed") if summary[f"jobs_{how}"]]
    yield "Jobs done", f"{summary['jobs_done']:,}", "; ".join([f"of {summary['jobs_submitted']:,}", *others])
    if summary["satisfiability"] is not None:
        yield "On time", percent(summary["satisfiability"]), "of jobs with a deadline"
    if summary["jobs_done"]:
        yield "Makespan", briefly(summary["makespan"]), "until the last finish"
        yield "Mean response", briefly(summary["mean_response"]), f"95% ≤ {briefly(summary['response_p95'])}"
        yield "Mean wait to start", briefly(summary["mean_wait"]), "without later pauses"
        yield "Utilisation", percent(summary["utilisation"]), "of all core-time"
    if summary["bytes_moved"]:
        yield "Data moved", size(summary["bytes_moved"]), "between sites"
    if summary["cache_hit_rate"] is not None and can_cache(results):
        by_bytes = f"; {percent(summary['byte_hit_rate'])} by bytes" if summary.get("byte_hit_rate") is not None else ""
        yield "Cache hits", percent(summary["cache_hit_rate"]), f"of remote inputs{by_bytes}"
    if results.rules:
        mean = "" if summary["mean_rule_delay"] is None else f", in {briefly(summary['mean_rule_delay'])} on average"
        yield "Rules met", f"{summary['rules_met']:,}", f"of {len(results.rules):,}{mean}"
    if summary.get("energy") is not None:
        yield "Energy", figure(summary["energy"] / _JOULES_IN_A_KWH), "kWh"
    if summary.get("cost") is not None:
        yield "Cost", figure(summary["cost"]), "in the currency of the prices"
    if summary["failures"] or summary["attempts_lost"]:
        yield "Failures", f"{summary['failures']:,}", f"attempts lost: {summary['attempts_lost']:,}"
        yield "Availability", percent(summary["availability"]), "of core-time was up"
    if summary["mean_detection_delay"] is not None:
        remark = f"false suspicions: {summary['false_suspicions']:,}"
        yield "Mean detection delay", briefly(summary["mean_detection_delay"]), remark
    elif summary["false_suspicions"]:
        yield "False suspicions", f"{summary['false_suspicions']:,}", "no outage was noticed"


def _queue_figures(findings: Findings, site: int) -> tuple[str, str]:
    """Return the mean and the greatest number of jobs that were queueing at a site."""
    starts, ends, sites = findings.queueing
    mean, most = queue_lengths(starts[sites == site], ends[sites == site], findings.reckoning)
    return "-" if mean is None else f"{mean:,.2f}", f"{most:,}"


def _sites(findings: Findings) -> Iterator[Panel]:
    results = findings.results
    rows = [
        (
            row.site,
            f"{row.cores:,}",
            f"{row.jobs:,}",
            percent(row.utilisation),
            *_queue_figures(findings, index),
            percent(row.hit_rate),
            size(row.bytes_in),
            size(row.bytes_out),
        )
        for index, row in enumerate(results.sites[:_MOST_SITES])
    ]
    header = (
        "site",
        "cores",
        "jobs done",
        "utilisation",
        "mean queue",
        "longest queue",
        "cache hits",
        "data in",
        "data out",
    )
    yield Panel("Sites", first_of(len(rows), len(results.sites)), table=[header, *rows])
    caption = "An arrow leads from an actor to each that it is wired to."
    sites, actors = results.grid.sites, results.platform_record.actors
    yield choice("Actors of a site", caption, sites, lambda index: wiring_figure(results.grid, actors, sites[index]))


_SECTIONS: dict[str, list[Callable[[Findings], Iterator[Panel]]]] = {
    "Delays": [delay_panels],
    "Rejected, failed and late": [ending_panels],
    "Grid": [network_panels, load_panels],
    "Jobs": [job_panels],
    "Data": [missing_file_panels, storage_panels, cache_panels, rule_panels, queue_panels, tape_panels],
    "Links": [link_panels],
    "Failures": [failure_panels],
    "Workflows": [workflow_panels],
    "Sites": [_sites],
}
