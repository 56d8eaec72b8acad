"""Measures how busy the sites and links of a run are at this moment. Looking changes nothing in the run."""

from collections import defaultdict
from math import inf
from typing import NamedTuple

from actors import NETWORK, ComputeElement, Platform
from actors.network.network import Network
from director import Director


class Loads(NamedTuple):
    """This has the share in use, and a label, for each site, compute element and busy link."""

    nodes: dict[str, tuple[float, str]]
    edges: dict[str, tuple[float, str]]


def loads_of(director: Director, grid: Platform) -> Loads:
    """Read the loads from the actors of a run. Call it only on the thread that runs the Director."""
    actors = director.actors
    totals: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for address, spec in grid.compute.items():
        if isinstance(element := actors.get(address), ComputeElement):
            for name in (address, spec.site):
                totals[name] = [sum(pair) for pair in zip(totals[name], element.occupancy(), strict=True)]
    nodes = {
        name: (min(held / up, 1.0), f"{held:,}/{up:,} cores" + f"\n{waiting:,} waiting" * bool(waiting))
        if up
        else (0.0, "down")
        for name, (held, up, waiting) in totals.items()
    }
    shares: dict[str, float] = {}
    network = actors.get(NETWORK)
    for hop, share in network.shares_in_use().items() if isinstance(network, Network) else ():
        for name in hop.link.names if hop.link.bandwidth < inf else ():
            shares[name] = min(max(share, shares.get(name, 0.0)), 1.0)
    return Loads(nodes, {name: (share, f"{share:.0%}") for name, share in shares.items()})
