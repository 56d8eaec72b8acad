"""How often a study's intervals hold the true mean, and how often its verdicts are right, with the default settings.

Thousands of studies are played through the product's own stopping rule, intervals and verdicts. The outcomes of their
runs are drawn from a known distribution, or from a stock of simulated runs whose mean is then the truth.

usage: python benchmarks/verdicts.py [STUDIES]
"""

import sys
from collections.abc import Callable, Sequence
from math import log, log1p, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

import gridstage
from gridstage.studies.cell_runs import CellRuns, Measures
from gridstage.studies.cohort import Cohort
from gridstage.studies.intervals import MeanEstimate, estimate
from gridstage.studies.metrics import Measure, SummaryMetric
from gridstage.studies.outcomes import RunOutcome
from gridstage.studies.spec import StudySpec
from gridstage.studies.verdicts import verdict

RULE = StudySpec().stopping_rule()
RESPONSE = Measure(SummaryMetric("mean_response"))
STOCK = 5000
SITES = {"a": {"actors": {"ce": {"type": "ComputeElement", "speed": "1000 MIPS"}}}}
random = np.random.default_rng(1)


class Shape(NamedTuple):
    """A shape is a distribution of the outcomes of runs, whose true mean is known."""

    mean: float
    draw: Callable[[], RunOutcome]
    can_fail: bool = False


def drawn(mean: float, value: Callable[[], float]) -> Shape:
    return Shape(mean, lambda: RunOutcome({RESPONSE.name: float(value())}))


def normal(mean: float, sd: float) -> Shape:
    return drawn(mean, lambda: random.normal(mean, sd))


def lognormal(mean: float, sd: float) -> Shape:
    variance = log1p((sd / mean) ** 2)
    return drawn(mean, lambda: random.lognormal(log(mean) - variance / 2, sqrt(variance)))


def with_outages(chance: float, cost: Callable[[], float], sd: float = 0) -> Shape:
    """Return the shape of a run of 100 s, to which an outage adds 100 s on average."""
    return drawn(100 + 100 * chance, lambda: random.normal(100, sd) + (random.random() < chance) * cost())


def simulated(name: str, job: dict, failing_every: float | None = None, **keys: object) -> Shape:
    scenario = {"sites": SITES, "workload": {"jobs": {"j": job}}}
    if failing_every:
        scenario["failures"] = [{"target": "a.ce", "time_to_failure": exponential(failing_every), "time_to_repair": 60}]
    runs = gridstage.study(scenario, replications=STOCK, **keys).runs
    stock = [RunOutcome({RESPONSE.name: run.mean_response, "failures": run.failures}) for run in runs]
    _, mean, low, high, _ = estimate(runs.column(RESPONSE.name), RULE.level)
    print(f"{name}: {STOCK:,} simulated runs have a mean of {mean:.3f} s ({low:.3f} to {high:.3f})", flush=True)
    return Shape(mean, lambda: stock[random.integers(STOCK)], can_fail=bool(failing_every))


def exponential(mean: object) -> dict:
    return {"distribution": "exponential", "mean": mean}


def play(*shapes: Shape) -> tuple[list[MeanEstimate], str]:
    """Play one study of one or two cells of these shapes, and give the cells' means and the verdict."""
    compared = [CellRuns(shape.can_fail) for shape in shapes]
    cohort = Cohort(dict(enumerate(compared)), RULE, Measures([RESPONSE.metric], 1), 0, {})
    while not cohort.is_over:
        run = cohort.take_run()
        cohort.add(run, shapes[run.cell].draw())
    means = [RULE.mean_of(series, RESPONSE) for series in compared]
    differences = RULE.differences(compared, RESPONSE, RULE.level)
    return means, verdict(RESPONSE.metric, "ab"[: len(shapes)], [each.mean for each in means], differences, RULE.level)


def share_of_verdicts(words: str, shapes: Sequence[Shape], studies: int) -> float:
    return fmean(words in play(*shapes)[1] for _ in range(studies))


def main(studies: int) -> None:
    noisy_job = {"runtime": {"distribution": "normal", "mean": 100, "sd": 5}}
    # In this M/M/1 queue, the mean response is 1 / (1 / 1.5 - 1 / 4) = 2.4 s.
    queue = {"count": 300, "interval": exponential("4 s"), "length": exponential("1500 MI")}
    shapes = {
        "Normal, sd 5%": normal(100, 5),
        "Normal, sd 20%": normal(100, 20),
        "Exponential": drawn(100, lambda: random.exponential(100)),
        "Lognormal, sd 30%": lognormal(110, 33),
        "Lognormal, sd 100%": lognormal(100, 100),
        "A share near 1": drawn(0.9, lambda: random.beta(9, 1)),
        "M/M/1 queue": simulated("M/M/1 queue", queue, warm_up=40),
        "Failures hit 1 run in 10": simulated("Failures every 1,000 s", {"runtime": 100}, 1000),
        "Failures hit 1 noisy run in 20": simulated("Failures every 2,000 s", noisy_job, 2000),
        "1 run in 10 has an exponential delay": with_outages(0.1, lambda: random.exponential(100)),
        "1 run in 10 has a fixed delay": with_outages(0.1, lambda: 100),
        "1 noisy run in 10 has a fixed delay": with_outages(0.1, lambda: 100, sd=5),
        "1 noisy run in 10 has an exponential delay": with_outages(0.1, lambda: random.exponential(100), sd=5),
        "1 noisy run in 20 has a fixed delay": with_outages(0.05, lambda: 100, sd=5),
    }
    print(f"\nOf {studies:,} studies | Runs | Coverage | False wins: against its like | Against a steady rival")
    for name, shape in shapes.items():
        means = [play(shape)[0][0] for _ in range(studies)]
        covered = fmean(each.low is not None and each.low <= shape.mean <= each.high for each in means)
        rivals = shape, normal(shape.mean, 0.02 * shape.mean)
        false_wins = " | ".join(f"{share_of_verdicts('wins', [shape, rival], studies):.1%}" for rival in rivals)
        print(f"{name} | {fmean(each.n for each in means):.0f} | {covered:.1%} | {false_wins}", flush=True)
    found = share_of_verdicts("a wins", [normal(100, 5), lognormal(110, 33)], studies)
    print(f"\nNormal (100 s, sd 5) is found to beat lognormal (110 s, sd 33) in {found:.1%} of the studies")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
