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
from itertools import permutations
from pathlib import Path
from statistics import median
from typing import NamedTuple

import topologies

PROGRAMS, GRIDS = Path(__file__).parent / "programs", Path(__file__).parent / "grids"
GRIDSTAGE = (sys.executable, "-m", "gridstage")
PUBLISHED = {"federative": (23, 17, 18, 37), "hierarchical": (25, 79, 115, 50)}


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(*command):
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
    return Timing(time.perf_counter() - began, usage.ru_maxrss / 1000, output)


def in_turn(options, *commands):
    """The median run of each. They take turns, so that a busy spell of the machine slows all alike."""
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
    yield from beside_simgrid(options, (*GRIDSTAGE, "run", GRIDS / "caches.yaml"), (PROGRAMS / "simgrid_grid.py",))


def beside_simgrid(options, ours, theirs):
    """SimGrid's Python actors are threads, which take turns much faster on one core. Returns each side's output."""
    one_core = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)), options.simgrid)
    own, *others = in_turn(options, ours, (options.simgrid, *theirs), (*one_core, *theirs))
    for name, other in zip(("SimGrid", "SimGrid held to one core"), others, strict=True):
        yield f"{own}; {name} {other}; {other.seconds / own.seconds:.2f} times as fast"
    return own.output, others[0].output


def transfers(options):
    """Without latency, by which SimGrid would weight its shares."""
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
    for organization, more in (("federative", "sites.site.count=100"), ("hierarchical", "sites.tier2-.count=95")):
        for model, published in enumerate(PUBLISHED[organization], 1):
            command = (*GRIDSTAGE, "run", f"example:dgridsim-{organization}", "--set", f"model=dgridsim-{model}")
            usual, wide = (each.seconds for each in in_turn(options, command, (*command, "--set", more)))
            yield f"{organization} {model}: {usual:.2f} s (published {published} s); 100 sites {wide / usual:.1f} times"


def lcg(options):
    element = {"type": "ComputeElement", "workers": 144, "speed": "1000 MIPS"}  # the trace's 24,515 processors, evenly
    attach = {"bandwidth": "1 Gb/s", "latency": "1 ms"}
    scenario = {
        "sites": {"lcg": {"count": 170, "actors": {"ce": element}}},
        "network": {"file": str(options.geant.resolve()), "default_bandwidth": "1 Gb/s", "attach": attach},
        "workload": {"trace": {"file": str(options.trace.resolve())}},
    }
    (file := options.scratch / "lcg.yaml").write_text(json.dumps(scenario))
    yield from stored_and_audited(options, file)


def million(options):
    tenth = timed(*GRIDSTAGE, "run", GRIDS / "million.yaml", "--set", "workload.jobs.job.count=100000")
    yield f"100,000 jobs: {tenth}"
    yield from stored_and_audited(options, GRIDS / "million.yaml", tenth)


def stored_and_audited(options, file, smaller=None):
    out = options.scratch / file.stem
    alone = timed(*GRIDSTAGE, "run", file)
    yield f"{alone}" + (f"; {alone.seconds / smaller.seconds:.1f} times as long" if smaller else "")
    yield f"with --out: {timed(*GRIDSTAGE, 'run', file, '--out', out)}"
    audit = timed(*GRIDSTAGE, "audit", out)
    yield f"audit: {audit}. {audit.output.strip()}"


def start(options):
    asking, running = in_turn(options, (*GRIDSTAGE, "--help"), (*GRIDSTAGE, "run", GRIDS / "one-job.yaml"))
    yield f"--help {asking.seconds:.2f} s; one job {running.seconds:.2f} s"


ROWS = {tokens: (), caches: (), transfers: ("geant",), dgridsim: (), lcg: ("geant", "trace"), start: (), million: ()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[row.__name__ for row in ROWS])
    parser.add_argument("--geant", type=Path, help="the Internet Topology Zoo's Geant2012.graphml")
    parser.add_argument("--trace", type=Path, help="the Parallel Workloads Archive's LCG trace")
    parser.add_argument("--simgrid", default="/usr/bin/python3", help="an interpreter that can import simgrid")
    parser.add_argument("--repeats", type=int, default=5, help="of the short rows")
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
