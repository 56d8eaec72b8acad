"""Links, and the routes made of them."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from math import fsum, inf
from typing import Literal, NamedTuple, TypeAlias

from actors.platform.memo import once

Sharing: TypeAlias = Literal["duplex", "shared", "none"]


@dataclass(frozen=True, eq=False)
class Link:
    """Bandwidth is in bytes a second. `load` is the share of it that other traffic takes; None if that varies."""

    name: str
    bandwidth: float
    latency: float = 0.0
    sharing: Sharing = "duplex"
    ends: tuple[str, str] | None = None
    """None for a link that only declared routes use, or one inside a site."""
    load: float | None = 0.0
    parts: tuple[tuple[str, float], ...] = ()
    """For parallel links that act as one, the name and bandwidth of each."""
    only: Literal["forward", "back"] | None = None
    """For a storage element's rate of reading or of writing, the one direction in which transfers meet it."""

    @property
    def names(self) -> list[str]:
        """What can fail: its parts, or itself."""
        return [name for name, _ in self.parts] or [self.name]

    @property
    def idle_bandwidth(self) -> float:
        """What the constant background load leaves."""
        return self.bandwidth * (1 - (self.load or 0.0))

    def share_without(self, down: Container[str]) -> float:
        """Of its bandwidth."""
        parts = self.parts or ((self.name, 1.0),)
        return sum(width for name, width in parts if name not in down) / sum(width for _, width in parts)

    def hop(self, forward: bool) -> "Hop":
        return Hop(self, "both" if self.sharing == "shared" else "forward" if forward else "back")


NO_ROUTE = Link("no route", 1e-9, sharing="none")
"""Stands between sites that nothing joins. It is narrower than any real link, so every estimate avoids it."""


class Hop(NamedTuple):
    """A link in one direction: the thing whose bandwidth flows share. Forward is from a link's first end, or up."""

    link: Link
    direction: Literal["forward", "back", "both"]


@dataclass(frozen=True)
class Route:
    hops: tuple[Hop, ...]

    @once
    def latency(self) -> float:
        return fsum(hop.link.latency for hop in self.hops)

    @once
    def bandwidth(self) -> float:
        """What one flow would get with only the constant background load for company."""
        return min((link.idle_bandwidth for link, _ in self.hops), default=inf)

    def time_for(self, size: int) -> int:
        """The picoseconds in which it would deliver that many bytes if it were idle."""
        return picoseconds(self.latency + size / self.bandwidth)

    @once
    def crossings(self) -> tuple[tuple[Hop, int], ...]:
        """Each hop, and how many times over a flow on this route uses its bandwidth."""
        return tuple((hop, 1 if hop.link.sharing == "none" else times) for hop, times in Counter(self.hops).items())

    @once
    def distance(self) -> tuple[int, int, float]:
        """Orders routes: least latency, then fewest hops, then widest."""
        width = min((hop.link.bandwidth for hop in self.hops), default=inf)
        return sum(picoseconds(hop.link.latency) for hop in self.hops), len(self.hops), -width


def picoseconds(latency: float) -> int:
    """Latencies are added as whole numbers, so that 0.1 + 0.2 ties with 0.3."""
    return round(latency * 1e12)
