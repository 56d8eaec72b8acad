"""Run the same random flows on the same platforms in Gridstage and in SimGrid, and compare their times.

usage: python benchmarks/simgrid_flows.py PLATFORM.xml... [--sets N] [--python PYTHON_WITH_SIMGRID]

SimGrid weights shares by latency, so the flows run on copies without it. Route latencies are compared apart.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from lxml import etree

import topologies
from actors import NETWORK
from tokens import DataFile, Endpoint, StartTransfer, Transfer

PEER = Path(__file__).parent / "programs" / "simgrid_flows.py"
AGREEMENT = 1e-6


def parse(platform: Path):
    return etree.parse(platform, etree.XMLParser(resolve_entities=False, no_network=True))


def hosts(platform: Path) -> dict[str, Endpoint]:
    """Map each of SimGrid's hosts to the worker that it becomes."""
    found = {}
    for element in parse(platform).iter("host", "cluster"):
        site, names = element.get("id"), [element.get("id")]
        if element.tag == "cluster":
            bounds = [[int(end) for end in part.split("-")] for part in element.get("radical").split(",")]
            numbers = [number for bound in bounds for number in range(bound[0], bound[-1] + 1)]
            names = [f"{element.get('prefix')}{number}{element.get('suffix')}" for number in numbers]
        found |= {name: Endpoint(site, f"{site}.ce", worker) for worker, name in enumerate(names)}
    return found


def without_latency(platform: Path, copy: Path) -> Path:
    tree = parse(platform)
    for element in tree.iter("link", "backbone", "cluster"):
        for key in {"latency", "lat", "bb_lat"}.intersection(element.attrib):
            element.set(key, "0s")
    tree.write(copy, xml_declaration=True, encoding="utf-8")
    return copy


def random_flows(names: list[str], seed: int) -> list[tuple[str, str, int, float]]:
    """Draw each flow's source, destination, bytes and start. A few hosts take them all, so that they contend."""
    draw = random.Random(seed)
    busy = draw.sample(names, min(len(names), draw.randint(2, 12)))
    return [
        (*draw.sample(busy, 2), draw.randint(10**8, 10**10), draw.choice([0.0, draw.uniform(0, 5)]))
        for _ in range(draw.randint(5, 50))
    ]


def in_gridstage(platform: Path, flows: list, ends: dict[str, Endpoint]) -> list[float]:
    director = topologies.build(topologies.load({"platform": str(platform)}))
    for number, (source, destination, size, start) in enumerate(flows):
        file = DataFile(str(number), size)
        transfer = Transfer(file.name, file, ends[source], ends[destination], "scratch", "", "")
        director.post(NETWORK, StartTransfer(transfer), at=start)
    director.run(until=1e9)
    times = {int(row.file): row.finish - row.start for row in director.records["transfers"]}
    return [times[number] for number in range(len(flows))]


def in_simgrid(python: str, platform: Path, flows: list) -> dict[str, list[float]]:
    done = subprocess.run([python, PEER, platform], input=json.dumps(flows), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"SimGrid failed on {platform}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout)


def worst(ours: list[float], theirs: list[float]) -> float:
    return max(abs(one - other) / (other or 1) for one, other in zip(ours, theirs, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("platforms", nargs="+", type=Path)
    parser.add_argument("--sets", type=int, default=100, help="flow sets on each platform")
    parser.add_argument("--python", default="/usr/bin/python3", help="an interpreter that can import simgrid")
    options = parser.parse_args()
    print(f"{'platform':32}{'flows':>7}{'worst time':>12}{'worst latency':>15}")
    largest = 0.0
    for platform in options.platforms:
        ends = hosts(platform)
        sets = [random_flows(list(ends), seed) for seed in range(options.sets)]
        with tempfile.TemporaryDirectory() as scratch:
            copy = without_latency(platform, Path(scratch, "platform.xml"))
            time = max(
                worst(in_gridstage(copy, flows, ends), in_simgrid(options.python, copy, flows)["times"])
                for flows in sets
            )
        pairs = [(source, destination, 0, 0.0) for flows in sets for source, destination, _, _ in flows]
        topology = topologies.load({"platform": str(platform)}).grid.topology
        ours = [topology.route(ends[source], ends[destination]).latency for source, destination, _, _ in pairs]
        latency = worst(ours, in_simgrid(options.python, platform, pairs)["latencies"])
        print(f"{platform.name:32}{len(pairs):7}{time:12.1e}{latency:15.1e}", flush=True)
        largest = max(largest, time, latency)
    return int(largest > AGREEMENT)


if __name__ == "__main__":
    sys.exit(main())
