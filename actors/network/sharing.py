"""Flows that share bandwidth max-min fairly."""

from collections.abc import Callable, Iterable, Iterator
from heapq import heapify, heappop, heappush
from itertools import count, pairwise
from math import inf
from operator import attrgetter
from typing import Any, Generic, TypeVar

from actors.platform.links import Hop, Route

T = TypeVar("T")


class _Lane(Generic[T]):
    """The flows on one route. They all have the same rate, so one counter gives the progress of each."""

    __slots__ = ("channels", "flows", "goal", "rate", "route", "sent", "settled", "width")

    def __init__(self, route: Route, channels: list["_Channel"]) -> None:
        self.route = route
        self.channels = channels
        self.flows: list[tuple[float, int, T]] = []
        """A heap by the value of `sent` at which a flow is through."""
        self.goal = self.width = 0.0
        """The least of those values, and their number. Every change of the traffic reads them for every lane."""
        self.rate = self.sent = 0.0
        self.settled = 0
        """The last round of sharing that gave it its rate."""


class _Channel:
    """A hop that is in use. On a link without sharing, each lane has one of its own."""

    __slots__ = ("capacity", "flows", "hop", "lanes", "left", "neighbours", "rank", "rising")

    def __init__(self, hop: Hop) -> None:
        self.hop = hop
        self.flows = self.rising = self.left = 0.0  # counts too: Python's arithmetic is quickest on floats alone
        self.rank = 0
        self.capacity: float | None = None
        self.lanes: dict[_Lane[Any], int] = {}
        """Each with a number that orders channels by first use, which breaks ties."""
        self.neighbours: dict[_Channel, int] = {}
        """Those that it has lanes in common with, and how many."""


class Traffic(Generic[T]):
    """After any change, `reshare` must come before time passes."""

    def __init__(self, capacity: Callable[[Hop], float]) -> None:
        self.lanes: dict[tuple[Hop, ...], _Lane[T]] = {}
        self._capacity = capacity
        self._channels: dict[tuple[Hop, int], _Channel] = {}
        self._changed: set[_Channel] = set()
        self._ranks = count()
        self._round = 0

    def add(self, route: Route, size: float, order: int, item: T) -> None:
        lane = self.lanes.get(route.hops) or self._open(route)
        heappush(lane.flows, (lane.sent + size, order, item))
        self._count(lane, 1)

    def advance(self, seconds: float) -> None:
        for lane in self.lanes.values():
            lane.sent += lane.rate * seconds

    def take_finished(self, slack: float) -> list[tuple[Route, T]]:
        """The flows that would be through in `slack` seconds."""
        finished = []
        for lane in [lane for lane in self.lanes.values() if lane.goal - lane.sent <= lane.rate * slack]:
            while lane.flows and lane.goal - lane.sent <= lane.rate * slack:
                finished.append((lane.route, heappop(lane.flows)[2]))
                self._count(lane, -1)
        return finished

    def take_out(self, is_hit: Callable[[T], bool]) -> list[tuple[T, float]]:
        """Each with the bytes that it had left."""
        taken: list[tuple[T, float]] = []
        for lane in list(self.lanes.values()):
            if hit := sorted(flow for flow in lane.flows if is_hit(flow[2])):
                taken += [(item, mark - lane.sent) for mark, _, item in hit]
                lane.flows = sorted(set(lane.flows) - set(hit))
                self._count(lane, -len(hit))
        return taken

    def remove(self, route: Route, item: T) -> float:
        """Take out one flow, and return the bytes that it had left."""
        lane = self.lanes[route.hops]
        flow = next(each for each in lane.flows if each[2] is item)
        lane.flows.remove(flow)
        heapify(lane.flows)
        self._count(lane, -1)
        return flow[0] - lane.sent

    def left_on(self, hop: Hop) -> float:
        """The bandwidth that these flows leave unused."""
        channel = self._channels.get((hop, -1))
        if channel is None or channel.capacity is None or channel.capacity == inf:
            return self._capacity(hop)
        return channel.left if channel.left > channel.capacity * 1e-9 else 0.0

    def soonest(self) -> float:
        """Seconds until the next flow is through."""
        return min([(lane.goal - lane.sent) / lane.rate for lane in self.lanes.values() if lane.rate] or [inf])

    def capacities_changed(self, hops: Iterable[Hop] | None = None) -> None:
        """The capacity of these shared hops, or of any hop, may be another now."""
        found = self._channels.values() if hops is None else [self._channels.get((hop, -1)) for hop in hops]
        for channel in filter(None, found):
            channel.capacity = None
            self._changed.add(channel)

    def reshare(self) -> Iterator[Hop]:
        """Work out the rates again, and give the hops on which any may have changed."""
        # Only lanes that are joined to a change, by however many others, can get another rate.
        affected, frontier, self._changed = self._changed, self._changed, set()
        while frontier := set[_Channel]().union(*[each.neighbours for each in frontier]) - affected:
            affected |= frontier
        self._fill(sorted([each for each in affected if each.flows], key=attrgetter("rank")))
        return map(attrgetter("hop"), affected)

    def _fill(self, channels: Iterable[_Channel]) -> None:
        """All rates rise together. When a channel is full its flows stay as they are, and the others go on rising."""
        self._round = this_round = self._round + 1
        shares = []
        for channel in channels:
            if channel.capacity is None:
                channel.capacity = self._capacity(channel.hop)
            channel.rising = channel.flows
            channel.left = channel.capacity * (channel.flows if channel.hop.link.sharing == "none" else 1)
            shares.append((channel.left / channel.flows, channel.rank, channel))
        heapify(shares)
        while shares:
            known, rank, full = heappop(shares)
            if not full.rising:
                continue
            share = full.left / full.rising if full.left > 0.0 else 0.0
            if share > known:  # it has grown since some of its flows were held elsewhere
                heappush(shares, (share, rank, full))
                continue
            for lane in full.lanes:
                if lane.settled != this_round:
                    lane.rate, lane.settled, flows = share, this_round, lane.width
                    taken = share * flows
                    for channel in lane.channels:
                        channel.left -= taken
                        channel.rising -= flows

    def _open(self, route: Route) -> _Lane[T]:
        lane = self.lanes[route.hops] = _Lane(route, [])
        for hop in route.hops:
            rank = next(self._ranks)
            key = hop, rank if hop.link.sharing == "none" else -1
            channel = self._channels.get(key) or self._channels.setdefault(key, _Channel(hop))
            channel.rank = channel.rank if channel.lanes else rank
            channel.lanes.setdefault(lane, rank)
            lane.channels.append(channel)
        _join(lane.channels, 1)
        return lane

    def _count(self, lane: _Lane[T], flows: int) -> None:
        self._changed.update(lane.channels)
        for channel in lane.channels:
            channel.flows += flows
        lane.width += flows
        if lane.flows:
            lane.goal = lane.flows[0][0]
        else:
            del self.lanes[lane.route.hops]
            _join(lane.channels, -1)
            for channel in set(lane.channels):
                del channel.lanes[lane]
                if channel.lanes:
                    channel.rank = next(iter(channel.lanes.values()))
                else:
                    del self._channels[channel.hop, channel.rank if channel.hop.link.sharing == "none" else -1]


def _join(channels: list[_Channel], step: int) -> None:
    """A chain is enough to make them reach each other."""
    for one, other in pairwise(channels):
        for own, neighbour in ((one.neighbours, other), (other.neighbours, one)):
            own[neighbour] = own.get(neighbour, 0) + step
            if not own[neighbour]:
                del own[neighbour]
