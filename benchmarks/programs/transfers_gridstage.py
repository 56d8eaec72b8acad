"""Gridstage's side of the concurrent transfers: a scenario and flows from a JSON file; prints the last finish."""

import json
import sys
from pathlib import Path

import topologies
from actors import NETWORK
from tokens import DataFile, Endpoint, StartTransfer, Transfer

if __name__ == "__main__":
    work = json.loads(Path(sys.argv[1]).read_text())
    director = topologies.build(topologies.load(work["scenario"]))
    for number, (source, to, size) in enumerate(work["flows"]):
        transfer = Transfer(str(number), DataFile(str(number), size), Endpoint(source), Endpoint(to), "scratch", "", "")
        director.post(NETWORK, StartTransfer(transfer))
    director.run(until=1e9)
    print(max(row.finish for row in director.records["transfers"]))
