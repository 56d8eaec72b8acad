"""Time the refusal of input past each limit, as whole processes with 1 GB of address space (POSIX only)."""

import resource
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OVERSIZED = runpy.run_path(str(Path(__file__).parent.parent / "tests/support/oversized.py"))["OVERSIZED"]


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def main() -> int:
    failures = 0
    for name, (words, write_files) in OVERSIZED.items():
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "gridstage", "check", write_files(Path(scratch))]
            began = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory)
        refused = done.returncode == 2 and words in done.stderr
        failures += not refused
        print(f"{name:20}{time.perf_counter() - began:5.1f} s  {'refused' if refused else done.stderr[-300:]}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
