"""What each site and each user used, in energy and in money."""

from collections import defaultdict
from collections.abc import Mapping
from math import fsum
from typing import Any

from actors import Platform
from actors.platform.hardware import Prices
from gridstage.analysis.energy import Energy
from gridstage.analysis.holding import Holding
from gridstage.analysis.storage import occupancy_table
from gridstage.results.derived import AccountRow, PowerRow
from gridstage.results.tables import Table

_HOUR, _MONTH, _GB, _KWH = 3600.0, 30 * 86400.0, 1e9, 3.6e6
_UNPRICED = Prices()
_Use = defaultdict[tuple[str, str | None], float]
"""An amount for each site and user."""


def account_tables(
    grid: Platform, tables: Mapping[str, Table[Any]], begin: float, since: float = 0.0
) -> dict[str, Table[Any]]:
    """Return what was used. Cores, energy and storage count from `begin` until the last core is free again.

    Traffic is paid by the byte and not by time, so every transfer counts that began at `since` or later.
    """
    if not grid.prices and not any(element.has_power for element in grid.compute.values()):
        return {"accounts": Table(AccountRow), "power": Table(PowerRow)}
    holding = Holding(grid, tables)
    end = max(begin, holding.last_release())
    accounts, power = Table(AccountRow), Table(PowerRow)
    if any(element.has_power for element in grid.compute.values()):
        energy = Energy(grid, tables, begin, end)
        power, idle = energy.table(), {(site, None): joules for site, joules in energy.idle.items()}
        for item, used in (("idle-power", idle), ("computing-power", energy.computing)):
            for (site, user), joules in used.items():
                price = grid.prices.get(site, _UNPRICED).kwh
                accounts.add(site, user, item, joules / _KWH, joules, None if price is None else price * joules / _KWH)
    users = dict(tables["submissions"].zipped("job", "user")) if grid.prices else {}
    priced = {key for prices in grid.prices.values() for key, price in vars(prices).items() if price is not None}
    for key, item, unit, find in (
        ("core_hour", "cores", _HOUR, lambda: _core_seconds(holding, tables, users, begin)),
        ("gb_month", "storage", _GB * _MONTH, lambda: _byte_seconds(grid, tables, begin, end)),
        ("gb_out", "traffic", _GB, lambda: _bytes_out(tables, users, since)),
    ):
        for (site, user), amount in find().items() if key in priced else ():  # type: ignore[no-untyped-call]
            if (price := getattr(grid.prices.get(site, _UNPRICED), key)) is not None:
                accounts.add(site, user, item, amount / unit, None, price * amount / unit)
    return {"accounts": accounts, "power": power}


def account_figures(grid: Platform, accounts: Table[Any]) -> dict[str, float | None]:
    """Return the total energy and cost. Each is None where the scenario gives no power, or no price."""
    has_power = any(element.has_power for element in grid.compute.values())
    return {
        "energy": fsum(filter(None, accounts.column("energy"))) if has_power else None,
        "cost": fsum(filter(None, accounts.column("cost"))) if grid.prices else None,
    }


def _core_seconds(holding: Holding, tables: Mapping[str, Table[Any]], users: Mapping[str, Any], begin: float) -> _Use:
    """Return the core-seconds that were held.

    A pilot's cores are charged to its jobs while they have them, and otherwise to no user.
    """
    held = _Use(float)
    for pilot in tables["pilots"]:
        held[pilot.site, None] += pilot.cores * max(holding.released(pilot) - max(pilot.placed, begin), 0.0)
    for attempt in tables["attempts"]:
        seconds = max(holding.released(attempt) - max(attempt.placed, begin), 0.0)
        if not attempt.workers:  # With time sharing a job holds no cores, and pays for those that it uses.
            seconds = attempt.computing * (seconds and seconds / (holding.released(attempt) - attempt.placed))
        held[attempt.site, users[attempt.job]] += attempt.cores * seconds
        if holding.pilot_of(attempt):
            held[attempt.site, None] -= attempt.cores * seconds
    return held


def _byte_seconds(grid: Platform, tables: Mapping[str, Table[Any]], begin: float, end: float) -> _Use:
    """Return the byte-seconds that were stored.

    The files that were there from the start count too, although they take none of an element's room.
    """
    stored, files = _Use(float), tables["files"]
    deleted = {file: time for file, time, event in files.zipped("file", "time", "event") if event == "deleted"}
    for file, size, element, event in files.zipped("file", "bytes", "element", "event"):
        if event == "master":
            stored[grid.storage[element].site, None] += size * max(min(deleted.get(file, end), end) - begin, 0.0)
    before: dict[str, int] = {}
    for element, time, protected, cached in occupancy_table(tables["replicas"]):
        change, before[element] = protected + cached - before.get(element, 0), protected + cached
        stored[grid.storage[element].site, None] += change * max(end - max(time, begin), 0.0)
    return stored


def _bytes_out(tables: Mapping[str, Table[Any]], users: Mapping[str, Any], since: float) -> _Use:
    sent = _Use(float)
    for source, destination, size, job, start in tables["transfers"].zipped(
        "source", "destination", "bytes", "job", "start"
    ):
        if source != destination and start >= since:
            sent[source, users.get(job)] += size
    return sent
