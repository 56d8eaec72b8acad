"""Predict measured systems with settings that were fitted to other runs.

usage: python benchmarks/measured.py FOLDER [oar] [pegasus]

docs/validation.md says what FOLDER holds. No run is ever scored with values that were fitted to its own workload.
A run's twin is the other real run of that workload, which shows how well the system repeats itself.
"""

import argparse
import csv
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gridstage
from gridstage.results.formatting import columns

TRIALS = 100
START, END = "sites.pool.actors.ce.overhead.start", "sites.pool.actors.ce.overhead.end"
EVERY_START = f"{START},sites.submit.actors.ce.overhead.start"
"""DAGMan and HTCondor handle every task, wherever it runs."""


class Measurement(NamedTuple):
    """A measurement is one real run. Those of one `workload` are kept out of the fit together."""

    name: str
    workload: str
    scenario: dict[str, Any]
    observed: Path
    real: float


def element(**keys: Any) -> dict[str, Any]:
    return {"actors": {"ce": {"type": "ComputeElement", "speed": "1000 MIPS", **keys}}}


def oar_runs(folder: Path) -> list[Measurement]:
    """Return the runs of OAR, each with its mean wait.

    A job takes whole nodes, so each of the 32 is a worker of one core.
    """
    runs = []
    for observed in sorted(folder.glob("*-observed-*.csv")):
        workload = observed.name.partition("-observed")[0]
        scenario = {
            "sites": {"pool": element(workers=32, queue="easy")},
            "workload": {"table": str(folder / f"{workload}.csv")},
        }
        with observed.open(newline="") as file:
            wait = fmean(float(row["start"]) - float(row["submit"]) for row in csv.DictReader(file))
        runs.append(Measurement(observed.stem, workload, scenario, observed, wait))
    return runs


def pegasus_runs(folder: Path, scratch: Path) -> list[Measurement]:
    """Return the runs of Pegasus, each with its makespan.

    Four workers of four cores compute, and a submit host does the rest.
    """
    runs = []
    for path in sorted(folder.glob("*.json")):
        placement = {"compute": "pool", "transfer": "submit", "auxiliary": "submit"}
        scenario = {
            "sites": {"submit": element(cores=4), "pool": element(workers=4, cores=4)},
            "network": {"links": [{"between": ["submit", "pool"], "bandwidth": "1 Gb/s"}]},
            "workload": {"workflows": {"run": {"file": str(path), "placement": placement}}},
            "policies": {"planner": "dynamic"},
        }
        makespan = json.loads(path.read_bytes())["workflow"]["makespan"]
        (observed := scratch / f"{path.stem}.csv").write_text(f"job,finish\nrun,{makespan}\n")
        runs.append(Measurement(path.stem, path.stem.rpartition("-")[0], scenario, observed, makespan))
    return runs


def cross_validate(
    runs: list[Measurement],
    fitted_to: list[Measurement],
    fit: Mapping[str, str],
    figure: str,
    error: Callable[[float, float], float],
    unit: str,
) -> None:
    """Fit some runs, each alone, and predict every run with the mean of the values that the other workloads gave."""
    fitted = [
        gridstage.calibrate(run.scenario, run.observed, fit, hold_out=0, max_trials=TRIALS).fitted for run in fitted_to
    ]
    rows, errors = [("run", "real", "its twin", "not fitted", "predicted", "with overheads of")], []
    for run in runs:
        others = [values for other, values in zip(fitted_to, fitted, strict=True) if other.workload != run.workload]
        values = {key: fmean(each[key] for each in others) for key in others[0]}
        figures = [fmean(other.real for other in runs if other.workload == run.workload and other is not run)]
        figures += [gridstage.run(run.scenario, overrides=keys).summary[figure] for keys in ({}, values)]
        errors.append([error(each, run.real) for each in figures])
        overheads = ", ".join(f"{values[key]:.2f} s" for key in (START, END) if key in values)
        rows.append((run.name, *(f"{each:.1f} s" for each in (run.real, *figures)), overheads))
    rows.append(("mean error", "", *(f"{fmean(each):.1f}{unit}" for each in zip(*errors, strict=True)), ""))
    print(*columns(rows), sep="\n")


def oar(folder: Path) -> None:
    print("OAR: mean wait")
    runs = oar_runs(folder)
    first_runs = [run for run in runs if run.name.endswith("-a")]
    fit = {START: "0..10 s", END: "0..10 s"}
    cross_validate(runs, first_runs, fit, "mean_wait", lambda ours, real: abs(ours - real), " s")


def pegasus(folder: Path) -> None:
    print("Pegasus: makespan")
    with TemporaryDirectory() as scratch:
        runs, fit = pegasus_runs(folder, Path(scratch)), {EVERY_START: "0..60 s"}
        cross_validate(runs, runs, fit, "makespan", lambda ours, real: abs(ours / real - 1) * 100, "%")


def main() -> None:
    systems = {"oar": oar, "pegasus": pegasus}
    parser = argparse.ArgumentParser(description="Predict measured systems with settings fitted to other runs.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("systems", nargs="*", help=f"any of {', '.join(systems)}; default: all")
    options = parser.parse_args()
    for name in options.systems or systems:
        if name not in systems or not (options.folder / name).is_dir():
            parser.error(f"{options.folder / name} is not a folder of measurements that this script knows")
        systems[name](options.folder / name)


if __name__ == "__main__":
    main()
