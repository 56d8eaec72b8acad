"""How much each site and link was used. These tables follow from the recorded ones."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from actors import Platform
from gridstage.analysis.accounts import account_tables
from gridstage.analysis.outages import failure_tables
from gridstage.analysis.reckoning import Reckoning
from gridstage.analysis.storage import lost_file_table, occupancy_table
from gridstage.analysis.summary import between_sites, core_seconds, hit_rate, ratio
from gridstage.analysis.workflows import workflow_table
from gridstage.results.arrays import Floats, Mask, Positions, Wholes, exact_sum, groups, positions_in, sums_by
from gridstage.results.derived import LinkRow, SiteRow
from gridstage.results.tables import Table

_NOT_MASTERS = ("hit", "joined", "miss")


def usage_tables(grid: Platform, tables: Mapping[str, Table[Any]], reckoning: Reckoning) -> dict[str, Table[Any]]:
    """Return the tables of use by name."""
    return {
        "sites": _sites(grid, tables, reckoning),
        "links": _links(grid, tables, reckoning),
        **failure_tables(grid, tables),
        "workflows": workflow_table(tables),
        "occupancy": occupancy_table(tables["replicas"]),
        "lost_files": lost_file_table(tables),
        **account_tables(grid, tables, reckoning.origin),
    }


def _sites(grid: Platform, tables: Mapping[str, Table[Any]], reckoning: Reckoning) -> Table[SiteRow]:
    cores, attempts, transfers, inputs = Counter[str](), tables["attempts"], tables["transfers"], tables["inputs"]
    for element in grid.compute.values():
        cores[element.site] += element.cores

    def by_site(table: Table[Any], column: str, values: Wholes) -> list[int]:
        return sums_by(table.categories(column).positions_in(grid.sites), values, len(grid.sites) + 1)

    moved = transfers.wholes("bytes") * between_sites(transfers)
    sent, received = by_site(transfers, "source", moved), by_site(transfers, "destination", moved)
    done = by_site(attempts, "site", attempts.categories("status").among("done").astype(int))
    found = {how: by_site(inputs, "site", inputs.categories("found").among(how).astype(int)) for how in _NOT_MASTERS}
    figures = core_seconds(attempts, reckoning)
    starts, ends, waited_at = waits_for_cores(grid, tables, attempts.numbers("placed") > attempts.numbers("arrived"))
    waits = groups(waited_at, len(grid.sites))
    shares = groups(attempts.categories("site").positions_in(grid.sites), len(grid.sites))
    rows = []
    for number, site in enumerate(grid.sites):
        computing, idle = (each[shares[number]] for each in figures)
        mean_queue, max_queue = queue_lengths(starts[waits[number]], ends[waits[number]], reckoning)
        own = Counter({how: found[how][number] for how in _NOT_MASTERS})
        row = SiteRow(
            site=site,
            cores=cores[site],
            jobs=done[number],
            core_seconds=(busy := exact_sum(computing)),
            idle_core_seconds=exact_sum(idle),
            utilisation=ratio(busy, cores[site] * reckoning.span),
            mean_queue=mean_queue,
            max_queue=max_queue,
            hits=own["hit"],
            joined=own["joined"],
            misses=own["miss"],
            hit_rate=hit_rate(own),
            bytes_in=received[number],
            bytes_out=sent[number],
        )
        rows.append(row)
    return Table(SiteRow, rows)


def waits_for_cores(grid: Platform, tables: Mapping[str, Table[Any]], which: Mask) -> tuple[Floats, Floats, Positions]:
    """Return the start, the end and the site of the waits of these attempts, and of all that ended without cores."""
    attempts, abandoned = tables["attempts"], tables["abandoned_waits"]
    sites = attempts.categories("site").positions_in(grid.sites)
    elements = abandoned.categories("element")
    abandoned_at = positions_in(grid.sites, [grid.compute[each].site for each in elements.values])[elements.codes]
    return (
        np.append(attempts.numbers("arrived")[which], abandoned.numbers("start")),
        np.append(attempts.numbers("placed")[which], abandoned.numbers("finish")),
        np.append(sites[which], abandoned_at),
    )


def queue_lengths(starts: Floats, ends: Floats, reckoning: Reckoning) -> tuple[float | None, int]:
    """Return the mean and the largest length of a queue in which jobs waited from these starts until these ends."""
    seconds = exact_sum(np.maximum(np.minimum(ends, reckoning.end) - starts, 0.0))
    lengths = np.arange(1, len(starts) + 1) - np.searchsorted(np.sort(ends), np.sort(starts), side="right")
    return ratio(seconds, reckoning.span), int(lengths.max(initial=0))


def _links(grid: Platform, tables: Mapping[str, Table[Any]], reckoning: Reckoning) -> Table[LinkRow]:
    transfers, routes = tables["transfers"], tables["transfers"].categories("route")
    totals = sums_by(routes.codes, transfers.wholes("bytes"), len(routes.values))
    on_route = dict(zip(routes.values, totals, strict=True))
    carried = {(link.name, link.hop(forward).direction): 0 for link in grid.topology.links for forward in (True, False)}
    for route, name, direction in tables["routes"].zipped("route", "link", "direction"):
        carried[name, direction] = carried.get((name, direction), 0) + on_route.get(route, 0)
    # Rules move data before the first submission, and outputs arrive after the last finish.
    origin = float(transfers.numbers("start").min(initial=reckoning.origin))
    end = float(transfers.numbers("finish").max(initial=reckoning.end))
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
