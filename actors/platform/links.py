"""Links, and the routes made of them."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from math import fsum, inf
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import force_setattr

from actors.platform.memo import once

Sharing: TypeAlias = Literal["duplex", "shared", "none"]
_LATENCY_OF, _BANDWIDTH_OF = attrgetter("link.latency"), attrgetter("link.idle_bandwidth")


@dataclass(frozen=True, eq=False)
class Link:
    """A link carries `bandwidth` bytes a second. `load` is the share that other traffic takes, or None if it varies."""

    name: str
    bandwidth: float
    latency: float = 0.0
    sharing: Sharing = "duplex"
    ends: tuple[str, str] | None = None
    """The two nodes that it joins. It is None for a link that only declared routes use, or one inside a site."""
    load: float | None = 0.0
    parts: tuple[tuple[str, float], ...] = ()
    """For parallel links that act as one, the name and bandwidth of each."""
    only: Literal["forward", "back"] | None = None
    """For a storage element's rate of reading or of writing, the one direction in which transfers meet it."""

    @property
    def names(self) -> list[str]:
        """The names under which it can fail: those of its parallel parts, or else its own."""
        return [name for name, _ in self.parts] or [self.name]

    @once
    def idle_bandwidth(self) -> float:
        """The bandwidth that the constant background load leaves."""
        return self.bandwidth * (1 - (self.load or 0.0))

    def share_without(self, down: Container[str]) -> float:
        """Return the share of its bandwidth that is left if the named links are down."""
        parts = self.parts or ((self.name, 1.0),)
        return sum(width for name, width in parts if name not in down) / sum(width for _, width in parts)

    def hop(self, forward: bool) -> "Hop":
        """Return the hop for one direction. On a `shared` link both directions are the same hop."""
        return self._hops[forward]

    @once
    def _hops(self) -> tuple["Hop", "Hop"]:
        """Routes share these, so that looking a hop up finds the very same object."""
        return (Hop(self, "both"),) * 2 if self.sharing == "shared" else (Hop(self, "back"), Hop(self, "forward"))


NO_ROUTE = Link("no route", 1e-9, sharing="none")
"""This link stands between sites that nothing joins. It is narrower than any real one, so estimates avoid it."""


class Hop(NamedTuple):
    """A hop is a link in one direction, and flows share its bandwidth.

    Forward leads away from a link's first end or, inside a site, up to the gateway.
    """

    link: Link
    direction: Literal["forward", "back", "both"]


class Route(Struct, frozen=True, dict=True):
    """A route is the `hops` that a flow crosses, in order. Its other fields are worked out from those."""

    hops: tuple[Hop, ...]
    latency: float = 0.0
    bandwidth: float = inf
    """The bandwidth that a flow would get if only the constant background load competed with it."""

    def __post_init__(self) -> None:
        if self.hops:
            force_setattr(self, "latency", fsum(map(_LATENCY_OF, self.hops)))
            force_setattr(self, "bandwidth", min(map(_BANDWIDTH_OF, self.hops)))

    def time_for(self, size: int) -> int:
        """Return the picoseconds in which the idle route would deliver that many bytes."""
        return picoseconds(self.latency + size / self.bandwidth)

    @once
    def crossings(self) -> tuple[tuple[Hop, int], ...]:
        """Return each hop, with how many times over a flow on this route uses its bandwidth."""
        return tuple((hop, 1 if hop.link.sharing == "none" else times) for hop, times in Counter(self.hops).items())

    @once
    def distance(self) -> tuple[int, int, float]:
        """Return the key that orders routes: least latency, then fewest hops, then widest."""
        width = min((hop.link.bandwidth for hop in self.hops), default=inf)
        return sum(picoseconds(hop.link.latency) for hop in self.hops), len(self.hops), -width


def picoseconds(latency: float) -> int:
    """Round seconds to whole picoseconds, so that latencies of 0.1 + 0.2 tie with one of 0.3."""
    return round(latency * 1e12)
