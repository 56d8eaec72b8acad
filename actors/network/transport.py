"""How long control tokens take."""

from actors.grid import Grid
from tokens import Address


class GridTransport:
    """The Director's transport: a token takes its route's latency and no bandwidth, and no time inside a site."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._delays: dict[tuple[Address, Address], float] = {}

    def __call__(self, sender: Address, receiver: Address) -> float | None:
        delay = self._delays.get((sender, receiver))
        if delay is None:
            source, destination = self._grid.site_of(sender), self._grid.site_of(receiver)
            delay = self._grid.topology.between(source, destination).latency if source and destination else 0.0
            self._delays[sender, receiver] = delay
        return delay
