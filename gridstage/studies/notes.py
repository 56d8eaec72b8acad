"""Words what a reader should know before trusting a study's figures and verdicts."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from gridstage.results.formatting import figure
from gridstage.studies.aggregates import Aggregate
from gridstage.studies.cell_runs import CellRuns
from gridstage.studies.design import Design
from gridstage.studies.metrics import Measure, SummaryMetric
from gridstage.studies.stopping import USUAL_LEAST_RUNS, StoppingRule, lacks_failures

_ABOUT_FINISHING = ("jobs_", "satisfiability", "count(jobs")


def caveats(measure: Measure, compared: Sequence[CellRuns]) -> Iterator[str]:
    """Yield the reasons why a lower or higher figure may not be a better one. With any, a verdict names no winner."""
    if any(outcome.error for cell_runs in compared for outcome in cell_runs.outcomes):
        yield "Failed runs are left out, which may bias this."
    shared = min(len(cell_runs.outcomes) for cell_runs in compared)
    counts = [
        (cell_runs.total("jobs_done", shared), cell_runs.total("jobs_submitted", shared)) for cell_runs in compared
    ]
    shares = [done / submitted for done, submitted in counts if submitted]
    if not measure.name.startswith(_ABOUT_FINISHING):
        if len(set(shares)) > 1:
            yield f"Take care: the cells finished from {min(shares):.1%} to {max(shares):.1%} of their jobs."
        elif _left_different_jobs(compared):
            yield "Take care: the cells left different jobs unfinished."
    if changed := _files_that_changed(compared):
        yield f"Take care: the runs did not all read the same {changed[0]}."


def notes(plan: Design, all_runs: Sequence[CellRuns], measures: Sequence[Measure]) -> Iterator[str]:
    """Yield the study's notes, with those that bear most on its figures first."""
    labelled = [(cell.label, cell_runs) for cell, cell_runs in zip(plan.cells, all_runs, strict=True)]
    for path in _files_that_changed(all_runs):
        yield f"the runs did not all read the same {path}; leave it unchanged, and run the study again with --force"
    for label, cell_runs in labelled:
        yield from _about_precision(label, cell_runs, plan.rule, measures)
    yield from _about_empty_aggregates(plan, all_runs, measures)
    if any(isinstance(metric, SummaryMetric | Aggregate) and metric.unit == "s" for metric in plan.metrics):
        for label, cell_runs in labelled:
            if (done := cell_runs.total("jobs_done")) < (submitted := cell_runs.total("jobs_submitted")):
                yield f"times count only finished jobs, and {label} finished {done:,} of {submitted:,}"
    for group in plan.groups:
        for (label, cell_runs), (other_label, other) in combinations([labelled[cell] for cell in group], 2):
            if all(x.digest and x.digest == y.digest for x, y in zip(cell_runs.outcomes, other.outcomes, strict=False)):
                yield f"{label} and {other_label} gave identical runs"
    yield from _about_chance(labelled)


def _about_precision(label: str, cell_runs: CellRuns, rule: StoppingRule, measures: Sequence[Measure]) -> Iterator[str]:
    """Yield the notes on a cell whose means are imprecise, lack values, never varied, or met too few failures."""
    runs = len(cell_runs.successes)
    means = [(measure, rule.mean_of(cell_runs, measure)) for measure in measures]
    imprecise = [measure.name for measure, mean in means if not (rule.is_precise(mean) or mean.never_varied)]
    if imprecise and rule.precision is not None:
        aim = f"{', '.join(imprecise)} was within {rule.precision * 100:g}%"
        yield f"{label} hit the cap of {rule.most} runs before {aim}; raise max_runs to go on"
    if lacks_failures(cell_runs):
        seen = f"a failure came in only {cell_runs.runs_with_failures} of the {runs} runs of {label}"
        yield f"{seen}, which is too few to show what failures cost; make more runs"
    for measure, mean in means:
        if mean.n < runs:
            yield f"{measure.name} has no value in {runs - mean.n} of {runs} runs of {label}"
        if mean.never_varied:
            # An event with this chance is missed by all n runs as often as an interval may be wrong.
            unseen = 1 - (1 - rule.level) ** (1 / mean.n)
            seen = f"{measure.name} was {figure(mean.mean, measure.metric.unit)} in all {mean.n} runs of {label}"
            yield f"{seen}, which gives no interval; by chance, up to {unseen * 100:.2g}% of runs could still differ"


def _about_empty_aggregates(plan: Design, all_runs: Sequence[CellRuns], measures: Sequence[Measure]) -> Iterator[str]:
    """Yield a note for each expression that found nothing in any run, since it may be misspelt."""
    tables = {name for cell_runs in all_runs for outcome in cell_runs.outcomes for name in outcome.tables}
    for metric in (metric for metric in plan.metrics if isinstance(metric, Aggregate)):
        own = [measure for measure in measures if measure.metric is metric]
        if tables and metric.table not in tables:
            yield f"no run recorded a table {metric.table}; is it spelt right?"
        elif own and metric.where and not any(any(cell_runs.values(each)) for cell_runs in all_runs for each in own):
            yield f"{metric.name} found nothing in any run; are its conditions spelt right?"


def _about_chance(labelled: Sequence[tuple[str, CellRuns]]) -> Iterator[str]:
    """Yield the notes on cells that draw no random numbers, and on too few runs of cells that do."""
    exact = [label for label, cell_runs in labelled if cell_runs.is_exact and cell_runs.successes]
    for subject in ["the scenario"] if len(exact) == len(labelled) else exact:
        yield f"{subject} draws no random numbers, so every seed gives the same run, and one run is exact"
    fewest = min(
        (len(cell_runs.outcomes) for _, cell_runs in labelled if not cell_runs.is_exact), default=USUAL_LEAST_RUNS
    )
    if 1 < fewest < USUAL_LEAST_RUNS:
        yield f"{fewest} runs can miss rare events; an interval needs about {USUAL_LEAST_RUNS} to keep its level"


def _left_different_jobs(compared: Sequence[CellRuns]) -> bool:
    """Say whether, on any seed, the cells differ in which jobs they left unfinished."""
    by_seed = zip(*(cell_runs.outcomes for cell_runs in compared), strict=False)
    return any(len({outcome.unfinished for outcome in outcomes} - {None}) > 1 for outcomes in by_seed)


def _files_that_changed(all_runs: Sequence[CellRuns]) -> list[str]:
    """Return the files that plug-ins opened and that differed between runs, whether over time or between machines."""
    fingerprints: dict[str, set[str]] = {}
    for outcome in (outcome for cell_runs in all_runs for outcome in cell_runs.outcomes):
        for path, fingerprint in outcome.files_read.items():
            fingerprints.setdefault(path, set()).add(fingerprint)
    return sorted(path for path, seen in fingerprints.items() if len(seen) > 1)
