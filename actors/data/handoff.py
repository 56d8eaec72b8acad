"""The way of an edge's data."""

from itertools import pairwise

from actors.platform.grid import Grid
from tokens import Address, Endpoint


def end_at(grid: Grid, element: Address | None) -> Endpoint:
    return Endpoint(grid.services) if element is None else Endpoint(grid.compute[element].site, element)


def legs(grid: Grid, source: Address | None, destination: Address) -> list[tuple[Endpoint, Endpoint]]:
    """From a parent's element, or from the services site. Inside one site there are none."""
    start, end = end_at(grid, source), end_at(grid, destination)
    if start.site == end.site:
        return []
    relayed = grid.rules.handoff == "via-broker" and grid.services not in (start.site, end.site)
    return list(pairwise([start, *[Endpoint(grid.services)] * relayed, end]))
