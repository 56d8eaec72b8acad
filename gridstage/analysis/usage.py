"""How much each site and link was used. These tables follow from the recorded ones."""

from collections import Counter
from collections.abc import Mapping
from itertools import count
from math import fsum, inf
from typing import Any

import numpy as np

from actors import Platform
from gridstage.analysis.accounts import account_tables
from gridstage.analysis.outages import failure_tables
from gridstage.analysis.storage import lost_file_table, occupancy_table
from gridstage.analysis.summary import core_seconds, hit_rate, ratio
from gridstage.analysis.workflows import workflow_table
from gridstage.results.derived import LinkRow, SiteRow
from gridstage.results.tables import Table


def usage_tables(
    grid: Platform, tables: Mapping[str, Table[Any]], origin: float, makespan: float
) -> dict[str, Table[Any]]:
    """Shares of time count from `origin`."""
    return {
        "sites": _sites(grid, tables, makespan),
        "links": _links(grid, tables, origin, makespan),
        **failure_tables(grid, tables),
        "workflows": workflow_table(tables),
        "occupancy": occupancy_table(tables["replicas"]),
        "lost_files": lost_file_table(tables),
        **account_tables(grid, tables, origin),
    }


def _sites(grid: Platform, tables: Mapping[str, Table[Any]], makespan: float) -> Table[SiteRow]:
    cores, received, sent = Counter[str](), Counter[str](), Counter[str]()
    attempts, number = tables["attempts"], dict(zip(grid.sites, count()))
    for element in grid.compute.values():
        cores[element.site] += element.cores
    for source, destination, size in tables["transfers"].zipped("source", "destination", "bytes"):
        if source != destination:
            sent[source] += size
            received[destination] += size
    found, done = Counter(tables["inputs"].zipped("site", "found")), Counter(attempts.zipped("site", "status"))
    sites = np.array(list(map(number.__getitem__, attempts.column("site"))), dtype=np.intp)
    figures = np.array([*core_seconds(attempts), attempts.numbers("arrived"), attempts.numbers("placed")])
    shares = np.split(
        figures[:, sites.argsort(kind="stable")], np.bincount(sites, minlength=len(number)).cumsum(), axis=1
    )
    rows = []
    for site, (computing, idle, arrived, placed) in zip(grid.sites, shares, strict=False):
        began, ended = np.sort(arrived[placed > arrived]), np.sort(placed[placed > arrived])
        lengths = np.arange(1, len(began) + 1) - np.searchsorted(ended, began, side="right")
        own = Counter({how: found[site, how] for how in ("hit", "joined", "miss")})
        row = SiteRow(
            site=site,
            cores=cores[site],
            jobs=done[site, "done"],
            core_seconds=(busy := fsum(computing.tolist())),
            idle_core_seconds=fsum(idle.tolist()),
            utilisation=ratio(busy, cores[site] * makespan),
            mean_queue=ratio(fsum((placed - arrived)[placed > arrived]), makespan),
            max_queue=int(lengths.max(initial=0)),
            hits=own["hit"],
            joined=own["joined"],
            misses=own["miss"],
            hit_rate=hit_rate(own),
            bytes_in=received[site],
            bytes_out=sent[site],
        )
        rows.append(row)
    return Table(SiteRow, rows)


def _links(grid: Platform, tables: Mapping[str, Table[Any]], origin: float, makespan: float) -> Table[LinkRow]:
    on_route = Counter[int]()
    for route, size in tables["transfers"].zipped("route", "bytes"):
        on_route[route] += size
    carried = {(link.name, link.hop(forward).direction): 0 for link in grid.topology.links for forward in (True, False)}
    for route, name, direction in tables["routes"]:
        carried[name, direction] = carried.get((name, direction), 0) + on_route[route]
    end = max([origin + makespan, *tables["transfers"].column("finish")])  # outputs arrive after the last finish
    rows = Table(LinkRow)
    for (name, direction), size in carried.items():
        bandwidth = None if grid.link(name).bandwidth == inf else grid.link(name).bandwidth
        capacity = 0.0 if grid.link(name).sharing == "none" else (bandwidth or 0.0) * (end - origin)
        earlier = bandwidth
        for change in tables["link_changes"] if capacity else ():
            if change.link == name and change.time < end:
                capacity, earlier = (
                    capacity + (change.bandwidth - earlier) * (end - max(change.time, origin)),
                    change.bandwidth,
                )
        rows.append(LinkRow(name, direction, bandwidth, size, ratio(size, capacity)))
    return rows
