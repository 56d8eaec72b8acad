"""The planners: their speed, their plans on a contended network, and their agreement with SAGA.

usage: python benchmarks/workflows.py speed Montage_1000.xml
       python benchmarks/workflows.py contention WORKFLOW_FILE...
       python benchmarks/workflows.py saga PYTHON_THAT_HAS_ANRG_SAGA
"""

import json
import resource
import subprocess
import sys
import tempfile
from itertools import combinations
from math import isclose
from pathlib import Path
from statistics import geometric_mean

import gridstage

PLANNERS = ["heft", "cpop", "min-min", "max-min", "link-aware", "dynamic"]


def uniform(low, high):
    return {"distribution": "uniform", "min": low, "max": high}


def grid(workflow, sites, bandwidth, cores=8):
    element = {"type": "ComputeElement", "cores": cores, "speed": uniform("500 MIPS", "2000 MIPS")}
    return {
        "sites": {"home": {}, "s": {"count": sites, "actors": {"ce": element}}},
        "network": {"star": {"bandwidth": bandwidth, "latency": "5 ms"}},
        "workload": {"workflows": {"w": workflow}},
    }


def from_file(path):
    return {"file": str(Path(path).resolve()), "speed": "1000 MIPS"}


def layered(layers, width, ccr):
    task = {"length": uniform("1000 MI", "20000 MI")}
    return {"generate": {"shape": "layered", "layers": layers, "width": width, "ccr": ccr, "task": task}}


def _spent():
    """Return the processor time of the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def speed(montage):
    runs = [(Path(montage).stem, from_file(montage), planner) for planner in PLANNERS]
    with tempfile.TemporaryDirectory() as folder:
        for name, workflow, planner in [*runs, ("10,000 tasks", layered(50, 200, 0.02), "heft")]:
            (path := Path(folder, "s.yaml")).write_text(json.dumps(grid(workflow, 20, "1 Gb/s")))
            command = [sys.executable, "-m", "gridstage", "run", path, "--set", f"policies.planner={planner}"]
            began = _spent()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            print(f"{name:14}{planner:12}{_spent() - began:6.1f} s", flush=True)


def contention(*files):
    print("link-aware's makespan over heft's: the geometric mean, least and most of seeds 1 to 3, at 10 and 100 Mb/s")
    ratios = {"10 Mb/s": [], "100 Mb/s": []}
    for file in files:
        for bandwidth, own in ratios.items():
            for seed in (1, 2, 3):
                heft, ours = (
                    gridstage.run(grid(from_file(file), 8, bandwidth), seed=seed, overrides={"policies.planner": each})
                    for each in ("heft", "link-aware")
                )
                assert ours.audit(), ours.audit()
                own.append(ours.summary["makespan"] / heft.summary["makespan"])
        print(f"{Path(file).stem:50}", *(spread(own[-3:]) for own in ratios.values()), flush=True)
    print(f"{'all':50}", *map(spread, ratios.values()))


def spread(ratios):
    return f"  {geometric_mean(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"


def saga(python):
    ours, problems = {"heft": [], "cpop": []}, []
    for seed in range(100):
        scenario = grid(layered(5, 6, (0.1, 1, 5)[seed % 3]), 4, None, cores=1)
        del scenario["sites"]["home"]
        scenario["network"] = {"star": {"bandwidth": uniform("1 MB/s", "9 MB/s"), "sharing": "none"}}
        for planner, own in ours.items():
            results = gridstage.run(scenario, seed=seed, overrides={"policies.planner": planner})
            own.append({job.job: job.finish for job in results.jobs})
        problems.append(problem_of(results.scenario.grid))
    for ranks in ("own", "paper"):
        command = [python, Path(__file__).with_name("saga_peer.py"), ranks]
        theirs = json.loads(subprocess.check_output(command, input=json.dumps(problems), text=True))
        for planner, own in ours.items():
            pairs = list(zip(own, theirs[planner], strict=True))
            same = sum(all(isclose(one[task], other[task]) for task in one) for one, other in pairs)
            ratios = [max(one.values()) / max(other.values()) for one, other in pairs]
            print(f"{planner}, {ranks} ranks in SAGA: every finish agrees on {same} of 100; makespans{spread(ratios)}")


def problem_of(built):
    (workflow,) = built.workflows
    return {
        "nodes": [(each.site, each.groups[0].speed) for each in built.compute.values()],
        "links": [(*pair, built.topology.between(*pair).bandwidth) for pair in combinations(built.sites, 2)],
        "tasks": [(task.name, task.length) for task in workflow.tasks],
        "edges": [(workflow.tasks[one].name, workflow.tasks[other].name, size) for one, other, size in workflow.edges],
    }


if __name__ == "__main__":
    task = {"speed": speed, "contention": contention, "saga": saga}.get("".join(sys.argv[1:2]))
    sys.exit(task(*sys.argv[2:]) if task and sys.argv[2:] else __doc__)
