"""Reproduces DGridSim's Tables 2 to 6."""

from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

from gridstage.reproduction.common import PAPERS, BesidePublished, RunStudy
from gridstage.results.formatting import columns
from gridstage.results.reading import read_table
from gridstage.results.tables import Table
from gridstage.studies.cells import describe

_TITLES = {
    2: "satisfiability by the number of jobs",
    3: "satisfiability by the mean number of a job's inputs",
    4: "satisfiability by storage capacity",
    5: "seconds for a run, by the number of jobs",
    6: "seconds for a run, by the number of sites",
}
_TIMED = {"I": "MCTF", "II": "FACEF", "III": "FACEF", "IV": "RT Min Max"}
"""The paper does not say which algorithm it timed; these are the first of each model."""
_USUAL = {
    ("job_count", 2000),
    ("mean_job_data", 3),
    ("storage_capacity", "Medium"),
    ("site_count", 20),
    ("site_count", 25),
}
_CLOSE = 0.05
_ATTAINABLE = 0.5


def tables(run_study: RunStudy, quick: bool, _: Path) -> BesidePublished:
    """Run the studies, or only a small one if `quick`, and set each cell beside its published value."""
    studies = [run_study(name) for name in (["dgridsim-quick"] if quick else ["dgridsim", "dgridsim-sites"])]
    cells = {(cell.case, cell.algorithm): cell for each in studies for cell in each.cells if cell.n}
    seconds = {label: time for each in studies for label, time in each.seconds.items()}
    published = read_table(PAPERS / "dgridsim-published.csv")
    table = Table.named([*published.columns[:-1], "published", "ours", "low", "high", "n"])
    for row in published:
        is_usual = (row.parameter, row.setting) in _USUAL
        case = row.organization if is_usual else f"{row.organization} {row.parameter} {row.setting}"
        algorithm = f"{row.model} {row.algorithm or _TIMED[row.model]}"
        if cell := cells.get((case, algorithm)):
            time = seconds[describe({"case": case, "algorithm": algorithm})]
            ours = (cell.mean, cell.low, cell.high) if row.algorithm else (time, None, None)
            table.add(*row[:-1], float(row.value), *ours, cell.n)
    lines = ["DGridSim (Dogan et al., 2014). Each entry is ours / the paper's."]
    for number, rows in groupby(table, key=lambda row: row.table):
        lines += ["", f"Table {number}: {_TITLES[number]}", *_layout(list(rows))]
    return table, [*lines, "", *_agreement(table)]


def _layout(rows: list[Any]) -> list[str]:
    """Lay one of the paper's tables out as text, with a row for each algorithm and a column for each setting."""
    lines: list[list[Any]] = []
    for organization in dict.fromkeys(row.organization for row in rows):
        own = [row for row in rows if row.organization == organization]
        settings = list(dict.fromkeys(row.setting for row in own))
        lines.append([organization, *settings])
        for (model, algorithm), group in groupby(own, key=lambda row: (row.model, row.algorithm)):
            shown = {
                row.setting: f"{row.ours:.2f} / {row.published:.2f}"
                if algorithm
                else f"{row.ours:.1f} / {row.published:g}"
                for row in group
            }
            lines.append([f"  {model} {algorithm or ''}", *(shown.get(setting, "-") for setting in settings)])
    width = max(map(len, lines))
    return columns([*line, *[""] * (width - len(line))] for line in lines)


def _agreement(table: Table[Any]) -> list[str]:
    """Return the lines that say how close our cells are to the paper's. A cell in several tables counts once."""
    distinct = [
        row for row in table if row.table == 2 or (row.algorithm and (row.parameter, row.setting) not in _USUAL)
    ]
    gaps = [abs(row.ours - row.published) for row in distinct]
    if not gaps:
        return []
    beyond = sum(row.published > _ATTAINABLE for row in distinct)
    return [
        f"{sum(gap <= _CLOSE for gap in gaps)} of {len(gaps)} distinct cells are within {_CLOSE} of the paper's; "
        f"the mean gap is {fmean(gaps):.2f}.",
        f"Published cells above {_ATTAINABLE}, the most that the paper's own parameters allow: {beyond}.",
        "The access pattern, replication threshold and period are not published, and were fitted on six cells.",
        "Our times are processor seconds on this machine; the paper's are from other hardware.",
    ]
