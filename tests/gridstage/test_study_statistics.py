"""Intervals, the stopping rule and verdicts, on given numbers. benchmarks/verdicts.py measures how often they hold."""

from math import sqrt
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gridstage.results.study import interval_text
from gridstage.studies.aggregates import parse_aggregate
from gridstage.studies.cell_runs import CellRuns, Measures
from gridstage.studies.cohort import Cohort
from gridstage.studies.intervals import estimate, estimate_difference
from gridstage.studies.metrics import Measure, SummaryMetric
from gridstage.studies.outcomes import RunOutcome, RunRequest
from gridstage.studies.stopping import StoppingRule
from gridstage.studies.verdicts import verdict

RULE = StoppingRule(4, 20, 0.9, 0.05)
STEADY = [100, 100.1, 99.9, 100] * 5


def test_the_interval_of_a_symmetric_sample_is_students():
    count, mean, low, high, _ = estimate([1, 2, None, 3, 4, 5], 0.9)
    half = 2.1318 * (2.5 / 5) ** 0.5  # from a table, for 4 degrees of freedom
    assert (count, mean, low, high) == (5, 3, pytest.approx(3 - half, abs=1e-4), pytest.approx(3 + half, abs=1e-4))
    assert estimate([7], 0.9)[:4] == (1, 7, None, None)


def test_one_outage_stretches_the_interval_towards_it():
    """With one outlier in n, the standard error is its distance over n, and the skewness is the root of n."""
    t = 1.69913  # for 29 degrees of freedom
    expected = 30, 110, 110 - 10 * t, 110 + 10 * (t + (2 * t * t + 1) / 6), sqrt(30)
    assert estimate([100] * 29 + [400], 0.9) == pytest.approx(expected, rel=1e-5)


@given(st.lists(st.integers(0, 1000), min_size=3, max_size=40, unique=True), st.sampled_from([0.5, 0.9, 0.999]))
def test_an_interval_holds_students_and_reaches_further_only_towards_the_long_tail(values, level):
    low, high = stats.t.interval(level, len(values) - 1, fmean(values), stats.sem(values))
    skewness, ours = stats.skew(values, bias=False), estimate(values, level)
    assert ours.skewness == pytest.approx(skewness, abs=1e-9)
    assert (ours.low == pytest.approx(low)) if skewness > -1e-9 else (ours.low < low)
    assert (ours.high == pytest.approx(high)) if skewness < 1e-9 else (ours.high > high)
    assert estimate([-each for each in values], level).negated() == pytest.approx(ours)


def test_values_that_differ_only_by_rounding_give_no_interval_unless_they_are_exact():
    assert estimate([0.3, 0.1 + 0.2, 0.3], 0.9)[2:4] == (None, None)
    assert estimate_difference([1e6 + 0.1, 0.3], [1e6, 0.2], 0.9)[2:4] == (None, None)
    assert estimate_difference([0.1 + 0.2], [0.3], 0.9, is_exact=True)[:4] == (1, 0, 0, 0)


def test_a_narrow_interval_is_not_printed_as_having_no_width():
    assert interval_text(99.999, 100.002) == "99.999 to 100"
    assert interval_text(123456.1, 123456.4) == "123,456.1 to 123,456.4"


def runs_made(*cells, failures=None, order=list):
    """Feed each cell's values to a cohort, and give the number of runs that count. `failures` lists their seeds."""
    series = {cell: CellRuns(can_fail=failures is not None) for cell in range(len(cells))}
    cohort = Cohort(series, RULE, Measures([SummaryMetric("x")], 1), 0, {})
    for run in order([RunRequest(cell, seed) for seed in range(RULE.most) for cell in series]):
        cohort.add(run, RunOutcome({"x": cells[run.cell][run.seed], "failures": int(run.seed in (failures or ()))}))
    assert cohort.is_over
    (count,) = {len(each.outcomes) for each in series.values()}
    return count


@given(st.randoms(use_true_random=False))
def test_the_order_in_which_runs_end_does_not_matter(random):
    rival = [50, 50.2, 49.8, 50, 500] * 4
    assert runs_made(STEADY, rival, order=lambda runs: random.sample(runs, len(runs))) == RULE.least


def test_equal_values_do_not_stop_a_cell():
    assert runs_made([100] * 20) == RULE.most


def test_a_cell_runs_on_while_its_values_are_too_skewed_for_their_number():
    """For 9 equal values and 4 others, 25 times the squared skewness is 22, and with 5 others it is 11."""
    assert runs_made([100] * 9 + [101] * 11) == 14


def test_equal_or_skewed_differences_do_not_stop_a_comparison():
    noisy = [100, 103, 97, 100] * 5
    assert runs_made(noisy) == RULE.least
    assert runs_made(noisy, [value + 5 for value in noisy]) == RULE.most
    assert runs_made(noisy, [value + 5 + (seed >= 9) / 100 for seed, value in enumerate(noisy)]) == 14


def test_a_grid_that_can_fail_runs_until_five_runs_have_met_a_failure():
    assert runs_made(STEADY, failures=[0, 5, 6, 8, 11, 15]) == 12
    assert runs_made(STEADY, failures=[]) == RULE.most


@pytest.mark.parametrize(
    ("metric", "values", "words"),
    [
        ("makespan", [[1, 2, 4], [2, 1, 3]], "b has the lowest mean, but is not yet told from a: no difference was"),
        ("makespan", [[5, 6, 7], [4, 5.1, 5.9]], "b wins, being lower than a. b minus a is -1 s (90% interval"),
        ("satisfiability", [[5, 6, 7], [4, 5.1, 5.9]], "a wins, being higher than b"),
        ("utilisation", [[5, 6, 7], [4, 5.1, 5.9]], "a is higher than b"),
        (
            "makespan",
            [[5, 6, 7], [4, 5, 6]],
            "b has the lowest mean. It was lower in every run than a. b minus a was -1",
        ),
        ("makespan", [[0.3] * 3, [0.1 + 0.2] * 3], "no difference was shown. a minus b was 0 s in each of 3 paired"),
        ("makespan", [[1], [2]], "nothing can be concluded"),
        ("makespan", [[1, 2, 3], [2, 1, 3.1], [91, 93, 93]], "told from b. It is shown to be lower than 1 of the 2"),
        ("makespan", [[None] * 3, [1, 2, 3], [8, 9.1, 10]], "b has the lowest mean, but is not yet told from a. It is"),
        # a beats b for certain, and c has the best mean without beating either.
        (
            "makespan",
            [[10, 11, 12], [11, 12.1, 12.9], [1, 20, 3]],
            "c has the lowest mean, but is not yet told from a; b.",
        ),
    ],
)
def test_a_verdict_leads_with_the_best_mean(metric, values, words):
    assert words in verdict_on(SummaryMetric(metric), values)


def test_exact_cells_can_tie():
    words = verdict_on(SummaryMetric("makespan"), [[7], [5], [5]], is_random=False)
    assert words.startswith("b has the lowest mean, jointly with c. It is shown to be lower than 1 of the 2 others.")


def test_a_shorter_wait_of_jobs_is_better():
    words = verdict_on(parse_aggregate("mean(jobs.wait)"), [[7], [5]], is_random=False)
    assert words == "b wins, being lower than a. b minus a is exactly -2 s."


def verdict_on(metric, values, is_random=True):
    compared = [CellRuns(outcomes=[RunOutcome({metric.name: x}, is_random=is_random) for x in own]) for own in values]
    means = [RULE.mean_of(series, Measure(metric)).mean for series in compared]
    return verdict(metric, "abc"[: len(values)], means, RULE.differences(compared, Measure(metric), 0.9), 0.9)
