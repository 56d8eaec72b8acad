"""Time the LCG trace on 170 sites attached to GEANT, as a whole process.

usage: python benchmarks/lcg.py LCG.swf.gz Geant2012.graphml
"""

import json
import resource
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
    subprocess.run([sys.executable, "-m", "gridstage", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return f"{time.perf_counter() - began:.1f} s"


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
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000:.0f} MB")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
