"""How often a study's intervals cover a queue's known mean, and what a second worker gains.

usage: python benchmarks/studies.py coverage | workers
"""

import sys
import time
from statistics import fmean

import gridstage
from gridstage.studies.intervals import Rule, estimate
from gridstage.studies.series import Series
from gridstage.studies.worker import Outcome

QUEUE = {
    "sites": {"a": {"actors": {"ce": {"type": "ComputeElement", "speed": "1000 MIPS"}}}},
    "workload": {
        "jobs": {
            "j": {
                "count": 300,
                "interval": {"distribution": "exponential", "mean": "4 s"},
                "length": {"distribution": "exponential", "mean": "1500 MI"},
            }
        }
    },
}
# In M/M/1 the mean response is 1 / (mu - lambda).
SLOW, FAST = 1 / (1 / 1.5 - 1 / 4), 1 / (2 / 1.5 - 1 / 4)
RUNS = 5000


def coverage() -> None:
    vary = {"sites.a.actors.ce.speed": ["1000 MIPS", "2000 MIPS"]}
    times = gridstage.study(QUEUE, vary=vary, replications=RUNS, warm_up=40).runs.column("mean_response")
    differences = [slow - fast for slow, fast in zip(times[:RUNS], times[RUNS:], strict=True)]
    for name, values, truth in (("mean", times[:RUNS], SLOW), ("paired difference", differences, SLOW - FAST)):
        whole = estimate(values, 0.9)
        print(f"{name}: {whole.mean:.3f} s ({whole.low:.3f} to {whole.high:.3f}), theory {truth:.3f} s")
        for label, rule in (("10 runs", Rule(10, 10, 0.9, 0.05)), ("the stopping rule", Rule(10, 100, 0.9, 0.05))):
            intervals, used = [], 0
            while used + rule.most <= RUNS:
                outcomes = dict(enumerate(Outcome({name: value}) for value in values[used : used + rule.most]))
                intervals.append(estimate(Series(rule, [name], 0, outcomes).values(name), rule.level))
                used += intervals[-1].n
            covered = fmean(each.low <= truth <= each.high for each in intervals)
            print(f"  {label}: {covered:.1%} of {len(intervals)} intervals cover it")


def workers() -> None:
    seconds = {}
    for count in (1, 2):
        began = time.perf_counter()
        gridstage.study(
            "example:edgsim", vary={"policies.broker": ["fastest", "most-data"]}, replications=30, workers=count
        )
        seconds[count] = time.perf_counter() - began
    print(f"1 worker: {seconds[1]:.1f} s; 2 workers: {seconds[2]:.1f} s; {seconds[1] / seconds[2]:.2f} times as fast")


if __name__ == "__main__":
    task = {"coverage": coverage, "workers": workers}.get(" ".join(sys.argv[1:]))
    sys.exit(task() if task else __doc__)
