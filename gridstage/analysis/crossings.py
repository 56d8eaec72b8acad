"""Which transfers crossed each link."""

from typing import Any

import numpy as np

from gridstage.results.arrays import Categories, Positions, groups
from gridstage.results.joins import spanned
from gridstage.results.tables import Table


class LinkCrossings:
    """This finds the transfers on a link in time that grows with their number, and not with that of all transfers."""

    def __init__(self, routes: Table[Any], transfers: Table[Any]) -> None:
        taken, hops = transfers.categories("route"), Categories.of(routes.zipped("link", "direction"))
        self._by_route = taken.codes.argsort(kind="stable").astype(np.int32)
        self._bounds = np.append(0, np.bincount(taken.codes).cumsum())
        numbers = routes.categories("route").positions_in(taken.values)
        rows = groups(hops.codes, len(hops.values))
        self._routes = {hop: numbers[own][numbers[own] >= 0] for hop, own in zip(hops.values, rows, strict=True)}
        self.hops: list[tuple[str, str]] = hops.values
        """Each link and direction that is on any route."""

    def transfers_on(self, link: str, direction: str) -> Positions:
        """Return the rows of the transfers that crossed a link in that direction, once for each time that they did."""
        routes = self._routes.get((link, direction), np.empty(0, np.int32))
        return self._by_route[spanned(self._bounds[routes], self._bounds[routes + 1])[1]]
