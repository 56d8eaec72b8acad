"""What a second worker gains a study.

usage: python benchmarks/studies.py
"""

import time

import gridstage

seconds = {}
for count in (1, 2):
    began = time.perf_counter()
    gridstage.study(
        "example:edgsim", vary={"policies.broker": ["fastest", "most-data"]}, replications=30, workers=count
    )
    seconds[count] = time.perf_counter() - began
print(f"1 worker: {seconds[1]:.1f} s; 2 workers: {seconds[2]:.1f} s; {seconds[1] / seconds[2]:.2f} times as fast")
