"""Time the LCG trace on 170 sites attached to GEANT, as whole processes (Linux only).

usage: python benchmarks/lcg.py LCG.swf.gz Geant2012.graphml
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SITES = 170
WORKERS = 144  # the trace's header gives 24,515 processors, and no size for each site


def scenario(trace: Path, network: Path, pinned: bool) -> dict[str, object]:
    element = {"type": "ComputeElement", "workers": WORKERS, "speed": "1000 MIPS"}
    return {
        "sites": {"lcg": {"count": SITES, "actors": {"ce": element}}},
        "network": {
            "file": str(network.resolve()),
            "default_bandwidth": "1 Gb/s",
            "attach": {"bandwidth": "1 Gb/s", "latency": "1 ms"},
        },
        "workload": {"trace": {"file": str(trace.resolve())} | ({"partitions": ["lcg"]} if pinned else {})},
    }


def timed(*arguments: object) -> str:
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "gridstage", *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"gridstage {arguments[0]} failed")
    return f"{time.perf_counter() - began:.1f} s and {usage.ru_maxrss / 1000:.0f} MB"


def main(trace: str, network: str) -> None:
    for pinned in (False, True):
        with tempfile.TemporaryDirectory() as scratch:
            file, out = Path(scratch, "lcg.yaml"), Path(scratch, "out")
            file.write_text(json.dumps(scenario(Path(trace), Path(network), pinned)))
            run = timed("run", file, "--out", out)
            audit = timed("audit", out)
            summary = json.loads((out / "summary.json").read_text())
            print(
                f"{'pinned to partitions' if pinned else 'placed by earliest-finish'}: run {run}, audit {audit}, "
                f"{summary['jobs_done']:,} of {summary['jobs_submitted']:,} jobs done, "
                f"{summary['core_seconds']:,.0f} core-seconds, {summary['tokens']:,} tokens"
            )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
