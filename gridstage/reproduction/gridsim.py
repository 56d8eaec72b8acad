"""Reproduces Table 3 and Figure 7 of GridSim's failure paper, and the two makespans of GridSim4Dag."""

from pathlib import Path
from typing import Any

from gridstage.reproduction.common import PAPERS, BesidePublished, RunStudy
from gridstage.results.formatting import columns, figure, seconds
from gridstage.results.reading import read_table
from gridstage.results.tables import Table
from gridstage.running import Results, run

_QUICK_RUNS = 5
_MAKESPANS = {"direct": 80.0, "via-broker": 123.0}
_STEPS_SHOWN = 12


def workflow(run_study: RunStudy, quick: bool, _: Path) -> BesidePublished:
    """Compare the makespans of both kinds of hand-off with GridSim4Dag's, and count their transfer errors."""
    results = run_study("gridsim4dag")
    table = Table.named(["handoff", "published", "ours"])
    for cell in results.cells:
        table.add(cell.policies_handoff, _MAKESPANS[cell.policies_handoff], cell.mean)
    rows = [(row.handoff, seconds(row.ours), seconds(row.published)) for row in table]
    faulty = run_study("gridsim4dag-errors", replications=_QUICK_RUNS if quick else None)
    errors = [
        (cell.policies_handoff, figure(cell.mean), f"{figure(cell.low)} to {figure(cell.high)}", cell.n)
        for cell in faulty.cells
    ]
    return table, [
        "GridSim4Dag: the makespan of the HEFT paper's graph",
        *columns([("hand-off", "ours", "published"), *rows]),
        "Transfer errors in one run, if a tenth of all transfers break. Published: fewer with direct hand-off.",
        *columns([("hand-off", "our mean", "90% interval", "runs"), *errors]),
    ]


def failures(run_study: RunStudy, quick: bool, out: Path) -> BesidePublished:
    """Compare our runs with the failure paper's Table 3, and store one run in `out` to compare with Figure 7."""
    results = run_study("gridsim-failures", replications=_QUICK_RUNS if quick else None)
    cells = {cell.metric: cell for cell in results.cells}
    table = Table.named(["metric", "published", "ours", "low", "high", "n", "least", "most"])
    for metric, published in read_table(PAPERS / "gridsim-failures-published.csv"):
        values = [each for each in results.runs.column(metric) if each is not None]
        cell = cells[metric]
        table.add(
            metric,
            published,
            cell.mean,
            cell.low,
            cell.high,
            cell.n,
            min(values, default=None),
            max(values, default=None),
        )
    rows = [("", "published", "our mean", "our runs", "")]
    for row in table:
        name = row.metric.removeprefix("max(vos.").removesuffix(")").replace(", vo=", " in ").replace("_", " ")
        scale, unit = (3600, "h") if "time" in name else (1, "")
        published, mean, least, most = (
            figure(None if each is None else each / scale, unit)
            for each in (row.published, row.ours, row.least, row.most)
        )
        is_inside = row.n and row.least <= row.published <= row.most
        rows.append((name, published, mean, f"{least} to {most}", "" if is_inside else "outside our range"))
    one = run("example:eu-datagrid")
    one.save(out / "figure-7", force=True)
    title = f"GridSim's failure paper, Table 3: its one unseeded run, beside {len(results.runs)} of ours"
    return table, [title, *columns(rows), "", *_figure_7(one, out / "figure-7")]


def _figure_7(results: Results, folder: Path) -> list[str]:
    """Return the lines that set one run's VOs and one user's jobs beside the paper's Figure 7."""
    vos: list[tuple[Any, ...]] = [("VO", "MIPS at first", "at the lowest", "first failure", "last repair")]
    for vo in results.vos.column("vo"):
        own = [row for row in results.availability if row.vo == vo]
        first = min((row.time for row in own if row.failed_machines), default=None)
        sites = {row.site for row in own}
        repairs = [row.finish for row in results.failures if results.scenario.grid.site_of(row.target) in sites]
        mips = figure(own[0].vo_mips), figure(min(row.vo_mips for row in own))
        vos.append((vo, *mips, seconds(first), seconds(max(repairs, default=None))))
    users = [name for name, own in results.scenario.grid.user_vos.items() if own[0] == "VO0"]
    user = next((row.user for row in results.timeline if row.lost and row.user in users), users[0])
    steps = [(seconds(row.time), *row[2:]) for row in results.timeline if row.user == user][:_STEPS_SHOWN]
    return [
        f"Figure 7, on seed {results.scenario.seed}. {folder / 'report.html'} draws both over time.",
        "(a, b) Published: failures cut each VO's capacity, and VO 3 loses all its machines. Ours:",
        *columns(vos),
        "(c) Published: a user of VO 0 loses 5 of 10 jobs near 100 s, and finishes them at 600 and 1,200 s.",
        f"Ours, for {user}, the first user of VO0 to lose a job if any does:",
        *columns([("time", "submitted", "lost", "done"), *steps]),
        f"Published: all jobs finish. Ours: {results.summary['jobs_done']:,} of {len(results.jobs):,}.",
    ]
