"""Time Gridstage beside its peers, as whole processes, and print the ratios (Linux only).

The peers are SimPy (pip) and SimGrid's Python binding. The LCG trace and GEANT are not part of the project; the rows
that need them take their paths.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import yaml

import gridstage
import topologies

PROGRAMS, GRIDS = Path(__file__).parent / "programs", Path(__file__).parent / "grids"
GRIDSTAGE = (sys.executable, "-m", "gridstage")
ONE_CORE = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
JOBS, RESERVED = 100_000, "example:dgridsim-federative"


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(*command):
    """Run a command, and measure its processor time, which other work on the machine disturbs least."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
    return Timing(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output)


def in_turn(options, *commands):
    """Return the median run of each command. They take turns, so that a busy spell of the machine slows all alike."""
    rounds = [[timed(*command) for command in commands] for _ in range(options.repeats)]
    return [sorted(own)[len(own) // 2] for own in zip(*rounds, strict=True)]


def tokens(options):
    own, peer = (PROGRAMS / f"tokens_{name}.py" for name in ("gridstage", "simpy"))
    programs = [own], [peer], [peer, "callbacks"]
    rounds = [[float(timed(sys.executable, *each).output) for each in programs] for _ in range(options.repeats)]
    ours, *others = map(median, zip(*rounds, strict=True))
    for name, theirs in zip(("SimPy", "SimPy with callbacks"), others, strict=True):
        yield f"{ours:,.0f} tokens/s; {name} {theirs:,.0f}; {ours / theirs:.1f} times as fast"


def caches(options):
    """Time the grid of ten sites, with its jobs read from a table as a user's own would be."""
    jobs = topologies.load(GRIDS / "caches.yaml", overrides={"workload.jobs.job.count": JOBS}).workload.jobs
    rows = (f"{job.name},{job.submit},{job.length:.0f} flop,{' '.join(f.name for f in job.inputs)}" for job in jobs)
    (options.scratch / "jobs.csv").write_text("\n".join(["name,submit,length,inputs", *rows]))
    scenario = yaml.safe_load((GRIDS / "caches.yaml").read_text()) | {"workload": {"table": "jobs.csv"}}
    (file := options.scratch / "caches.yaml").write_text(json.dumps(scenario))
    yield from beside_simgrid(options, (*GRIDSTAGE, "run", file), (PROGRAMS / "simgrid_grid.py", JOBS))


def beside_simgrid(options, ours, theirs):
    """Time both on one core, where SimGrid's actors, which are threads, take turns fastest. Return their outputs."""
    own, other = in_turn(options, (*ONE_CORE, *ours), (*ONE_CORE, options.simgrid, *theirs))
    yield f"{own}; SimGrid {other}; {other.seconds / own.seconds:.2f} times as fast"
    return own.output, other.output


def beside_earlier(options, *arguments):
    """Time both versions while they share one core, so that every change in the machine's speed meets both."""
    if options.earlier is None:
        return str(*in_turn(options, (*GRIDSTAGE, *arguments)))
    earlier = ("env", f"PYTHONPATH={options.earlier.resolve()}", sys.executable, "-P", "-m", "gridstage")
    with ThreadPoolExecutor(2) as pool:
        rounds = [
            list(pool.map(lambda version: timed(*ONE_CORE, *version, *arguments), (GRIDSTAGE, earlier)))
            for _ in range(options.repeats)
        ]
    own, other = sorted(rounds, key=lambda pair: pair[1].seconds / pair[0].seconds)[len(rounds) // 2]
    return f"{own}; the earlier version {other}; {other.seconds / own.seconds:.2f} times as fast"


def transfers(options):
    """Time concurrent transfers over GEANT. Its links have no latency, by which SimGrid would weight its shares."""
    network = {"file": str(options.geant.resolve()), "default_bandwidth": "1 Gb/s", "attach": {"bandwidth": "1 Gb/s"}}
    geant = topologies.load({"sites": {"s": {"count": 2, "actors": {}}}, "network": network}).grid.topology
    links = [link for link in geant.links if not {"s1", "s2"} & {*link.ends}]
    scenario = {
        "sites": {node: {"actors": {}} for link in links for node in link.ends},
        "network": {"links": [{"between": link.ends, "bandwidth": f"{link.bandwidth:.0f} B/s"} for link in links]},
    }
    topology, draw, sites = topologies.load(scenario).grid.topology, random.Random(1), list(scenario["sites"])
    work = {
        "scenario": scenario,
        "links": {f"{link.name} {way}": link.bandwidth for link in topology.links for way in ("forward", "back")},
        "routes": [
            (*ends, [f"{link.name} {way}" for link, way in topology.between(*ends).hops])
            for ends in permutations(sites, 2)
        ],
        "flows": [(*draw.sample(sites, 2), draw.randint(10**8, 10**10)) for _ in range(5000)],
    }
    (file := options.scratch / "transfers.json").write_text(json.dumps(work))
    programs = (sys.executable, PROGRAMS / "transfers_gridstage.py", file), (PROGRAMS / "transfers_simgrid.py", file)
    ours, theirs = yield from beside_simgrid(options, *programs)
    yield f"the last finishes at {float(ours):.3f} s; in SimGrid at {float(theirs):.3f} s"


def dgridsim(options):
    for organization, model in product(("federative", "hierarchical"), "1234"):
        arguments = "run", f"example:dgridsim-{organization}", "--set", f"model=dgridsim-{model}"
        yield f"{organization} {model}: {beside_earlier(options, *arguments)}"


def lcg(options):
    element = {"type": "ComputeElement", "workers": 144, "speed": "1000 MIPS"}  # the trace's 24,515 processors, evenly
    attach = {"bandwidth": "1 Gb/s", "latency": "1 ms"}
    scenario = {
        "sites": {"lcg": {"count": 170, "actors": {"ce": element}}},
        "network": {"file": str(options.geant.resolve()), "default_bandwidth": "1 Gb/s", "attach": attach},
        "workload": {"trace": {"file": str(options.trace.resolve())}},
    }
    (file := options.scratch / "lcg.yaml").write_text(json.dumps(scenario))
    yield beside_earlier(options, "run", file)


def million(options):
    """Time a million jobs, with their result files, their report and their audit."""
    yield str(timed(*GRIDSTAGE, "run", GRIDS / "million.yaml", "--out", options.scratch / "out"))


def audit(options):
    """Time the audit as a share of loading, running and assembling the results, in one process."""
    smaller = {"workload.jobs.job.count": 50_000, "files.data.count": 50_000}
    for source, overrides in ((GRIDS / "caches.yaml", {}), (GRIDS / "million.yaml", smaller), (RESERVED, {})):
        began = time.process_time()
        results = gridstage.run(source, overrides=overrides)
        ran = time.process_time()
        verdict = results.audit()
        yield f"{results.scenario.name}: {(time.process_time() - ran) / (ran - began):.0%} of the run. {verdict}"


def start(options):
    asking, running = in_turn(options, (*GRIDSTAGE, "--help"), (*GRIDSTAGE, "run", GRIDS / "one-job.yaml"))
    yield f"--help {asking.seconds:.2f} s; one job {running.seconds:.2f} s"


# A child's peak memory is at least its parent's, so the rows that run Gridstage in this process come late.
ROWS = dict.fromkeys([tokens, start, dgridsim, lcg, transfers, caches, audit, million], ())
ROWS |= {transfers: ("geant",), lcg: ("geant", "trace")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[row.__name__ for row in ROWS])
    parser.add_argument("--geant", type=Path, help="the Internet Topology Zoo's Geant2012.graphml")
    parser.add_argument("--trace", type=Path, help="the Parallel Workloads Archive's LCG trace")
    parser.add_argument("--simgrid", default="/usr/bin/python3", help="an interpreter that can import simgrid")
    parser.add_argument("--earlier", type=Path, help="a folder with the source of an earlier version, to compare with")
    parser.add_argument("--repeats", type=int, default=3, help="of the rows that have a peer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for row, needs in ROWS.items():
            if options.only is None or row.__name__ in options.only:
                missing = [f"skipped: it needs --{name}" for name in needs if getattr(options, name) is None]
                for line in missing or row(options):
                    print(f"{row.__name__:10} {line}", flush=True)


if __name__ == "__main__":
    main()
