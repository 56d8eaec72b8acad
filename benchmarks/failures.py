"""The example eu-datagrid on 30 seeds, each a whole process.

usage: python benchmarks/failures.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import gridstage

if __name__ == "__main__":
    times, lost = [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed in map(str, range(1, 31)):
            out, began = Path(folder, seed), time.perf_counter()
            command = [sys.executable, "-m", "gridstage", "run", "example:eu-datagrid", "--seed", seed, "--out", out]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - began)
            results = gridstage.Results.load(out)
            assert results.audit(), results.audit()
            assert (results.summary["jobs_done"], results.vos.column("jobs")) == (1000, [360, 100, 280, 120, 140])
            lost.append(sum(results.vos.column("failed_jobs")))
    print(f"all jobs done on each seed; a run takes {median(times):.2f} s (median), at most {max(times):.2f} s")
    print(f"jobs lost at least once: {min(lost)} to {max(lost)}, mean {mean(lost):.0f}")
