"""Simulated power against that of SURF's cluster, as the OpenDT project measured it, with three fitted wattages.

usage: python benchmarks/power.py FOLDER        (which has jobs.csv and power.csv)
"""

import sys
from pathlib import Path

import numpy as np

import gridstage

NODES = 277


def simulated(folder: Path, times: np.ndarray, idle: float, active: float, busy: float) -> np.ndarray:
    """Return the simulated watts at these times. A node is a worker of one core."""
    power = {key: f"{watts:.3f} W" for key, watts in (("idle", idle), ("active", active), ("busy", busy))}
    element = {"type": "ComputeElement", "workers": NODES, "speed": "1 GIPS", "power": power}
    workload = {"table": str(folder / "jobs.csv")}
    table = gridstage.run({"sites": {"surf": {"actors": {"ce": element}}}, "workload": workload}).power
    return np.array(table.column("watts"))[np.searchsorted(table.column("time"), times, side="right") - 1]


def main(folder: Path) -> int:
    times, measured = np.loadtxt(folder / "power.csv", delimiter=",", skiprows=1).T
    # Power is linear in the wattages, so three runs give all that a least-squares fit needs.
    terms = np.array([simulated(folder, times, *unit) for unit in ((1, 1, 1), (0, 1, 1), (0, 0, 1))]).T
    relative, half = terms / measured[:, None], len(times) // 2
    errors = []
    for title, fitted, scored in (
        ("fitted to all samples", slice(None), slice(None)),
        ("fitted to the first half, scored on the second", slice(half), slice(half, None)),
    ):
        steps = np.linalg.lstsq(relative[fitted], np.ones(len(times))[fitted])[0]
        idle, active, busy = steps.clip(0).cumsum()
        errors.append(np.abs(simulated(folder, times, idle, active, busy) / measured - 1)[scored].mean())
        print(f"{title}: idle {idle:.1f} W, active {active:.1f} W, busy {busy:.1f} W; mean error {errors[-1]:.2%}")
    return int(errors[0] > 0.04)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
