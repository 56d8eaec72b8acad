"""How much each site and link was used. These tables follow from the recorded ones."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import accumulate
from math import fsum, inf
from typing import Any

from actors import Grid
from gridstage.analysis.outages import failure_tables
from gridstage.analysis.summary import hit_rate, idle_time, ratio
from gridstage.analysis.workflows import workflow_table
from gridstage.results.derived import LinkRow, SiteRow
from gridstage.results.tables import Table


def usage_tables(grid: Grid, tables: Mapping[str, Table[Any]], makespan: float) -> dict[str, Table[Any]]:
    return {
        "sites": _sites(grid, tables, makespan),
        "links": _links(grid, tables, makespan),
        **failure_tables(grid, tables),
        "workflows": workflow_table(grid, tables),
    }


def _sites(grid: Grid, tables: Mapping[str, Table[Any]], makespan: float) -> Table[SiteRow]:
    cores, received, sent = Counter[str](), Counter[str](), Counter[str]()
    attempts: defaultdict[str, list[Any]] = defaultdict(list)
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for element in grid.compute.values():
        cores[element.site] += element.cores
    for attempt in tables["attempts"]:
        attempts[attempt.site].append(attempt)
    for wanted in tables["inputs"]:
        found[wanted.site][wanted.found] += 1
    for transfer in tables["transfers"]:
        if transfer.source != transfer.destination:
            sent[transfer.source] += transfer.bytes
            received[transfer.destination] += transfer.bytes
    rows = Table(SiteRow)
    for site in grid.sites:
        done = [attempt for attempt in attempts[site] if attempt.status == "done"]
        waits = [(attempt.arrived, attempt.placed) for attempt in attempts[site] if attempt.placed > attempt.arrived]
        changes = sorted([(began, 1) for began, _ in waits] + [(ended, -1) for _, ended in waits])
        core_seconds = fsum(attempt.cores * attempt.computing for attempt in done)
        row = SiteRow(
            site=site,
            cores=cores[site],
            jobs=len(done),
            core_seconds=core_seconds,
            idle_core_seconds=fsum(attempt.cores * idle_time(attempt) for attempt in done),
            utilisation=ratio(core_seconds, cores[site] * makespan),
            mean_queue=ratio(fsum(ended - began for began, ended in waits), makespan),
            max_queue=max(accumulate(change for _, change in changes), default=0),
            hits=found[site]["hit"],
            joined=found[site]["joined"],
            misses=found[site]["miss"],
            hit_rate=hit_rate(found[site]),
            bytes_in=received[site],
            bytes_out=sent[site],
        )
        rows.append(row)
    return rows


def _links(grid: Grid, tables: Mapping[str, Table[Any]], makespan: float) -> Table[LinkRow]:
    on_route = Counter[int]()
    for transfer in tables["transfers"]:
        on_route[transfer.route] += transfer.bytes
    carried = {(link.name, link.hop(forward).direction): 0 for link in grid.topology.links for forward in (True, False)}
    for route, name, direction in tables["routes"]:
        carried[name, direction] = carried.get((name, direction), 0) + on_route[route]
    span = max([makespan, *tables["transfers"].column("finish")])  # outputs arrive after the last finish
    rows = Table(LinkRow)
    for (name, direction), size in carried.items():
        bandwidth = None if grid.link(name).bandwidth == inf else grid.link(name).bandwidth
        capacity = 0.0 if grid.link(name).sharing == "none" else (bandwidth or 0.0) * span
        earlier = bandwidth
        for change in tables["link_changes"] if capacity else ():
            if change.link == name and change.time < span:
                capacity, earlier = capacity + (change.bandwidth - earlier) * (span - change.time), change.bandwidth
        rows.append(LinkRow(name, direction, bandwidth, size, ratio(size, capacity)))
    return rows
