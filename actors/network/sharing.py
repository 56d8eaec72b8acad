"""The max-min fair sharing of bandwidth among flows."""

from collections.abc import Callable, Iterable, Iterator
from heapq import heapify, heappop, heappush
from itertools import chain
from math import inf
from operator import attrgetter
from typing import Generic, TypeVar

from actors.network.lanes import Channel, Lane, add_load, count_into, fold, leave_out, link_up
from actors.platform.links import Hop, Route

T = TypeVar("T")
_HOP_OF, _RANK_OF, _NEIGHBOURS_OF = attrgetter("hop"), attrgetter("rank"), attrgetter("neighbours")
_CROWD = 16
"""Lanes are folded only at a bottleneck that has more than this many. It has a bearing only on speed."""


class Traffic(Generic[T]):
    """This holds flows that share links, and their rates. After any change, call `reshare` before time passes.

    A flow that comes or goes changes the others' rates only if it meets a link that is full. Otherwise only what is
    left on its own links is adjusted, which matters most for streams, of which hundreds may each use a little.
    """

    def __init__(self, capacity: Callable[[Hop], float]) -> None:
        self.lanes: dict[tuple[Hop, ...], Lane[T]] = {}
        self._capacity = capacity
        self._channels: dict[Hop, Channel] = {}
        """The channels that lanes can share. Those between sites stay when idle, since they are soon used again."""
        self._private: set[Channel] = set()
        """The channels on links without sharing."""
        self._bottlenecks: dict[Channel, None] = {}
        self._changed: set[Channel] = set()
        """The channels from which the rates must be worked out again."""
        self._joined: list[Lane[T]] = []
        """The lane of each flow that has no rate yet."""
        self._adjusted: list[Channel] = []
        """The channels on which only the bandwidth that is left has changed."""
        self._to_fold: list[Lane[T]] = []
        """The lanes that have been unfolded since the last sharing, after which they may be folded again."""
        self._last_rank = 0
        self._round = 0

    def add(self, route: Route, size: float, order: int, item: T) -> None:
        """Add a flow of `size` bytes. `order` must be unique, and decides among flows that end together."""
        lane = self.lanes.get(route.hops) or self._open(route)
        self._unfold(lane)
        heappush(lane.flows, (lane.sent + size, order, item))
        self._joined.append(lane)
        for channel in lane.channels:
            channel.flows += 1.0
        lane.width += 1.0
        if lane.bottleneck is not None:
            count_into(lane.bottleneck, lane, 1)

    def advance(self, seconds: float) -> None:
        """Let every flow send at its rate for that long."""
        for channel in self._bottlenecks:
            channel.sent += channel.rate * seconds

    def take_finished(self, slack: float) -> list[tuple[Route, T]]:
        """Remove the flows that would be complete within `slack` seconds, and return each with its route."""
        finished, due = [], []
        for channel in self._bottlenecks:
            if channel.goal - channel.sent <= channel.rate * slack:
                # Its counter starts afresh, so that rounding does not build up on a link that is never idle.
                goals, sent, near = channel.goals, channel.sent, channel.rate * slack
                for lane, goal in goals.items():
                    lane.lead += sent
                    goals[lane] = goal = goal - sent
                    if goal <= near:
                        due.append((lane.rank, lane, channel))
                channel.goal, channel.sent = channel.goal - sent, 0.0
        due.sort()
        for _, lane, channel in due:
            while lane.flows and channel.goals[lane] <= channel.rate * slack:
                finished.append((lane.route, heappop(lane.flows)[2]))
                self._leave(lane, 1)
        return finished

    def take_out(self, is_hit: Callable[[T], bool]) -> list[tuple[T, float]]:
        """Remove the flows that `is_hit` selects, and return each with the bytes that it had left."""
        taken: list[tuple[T, float]] = []
        for lane in {each: None for each in self.lanes.values() for flow in each.flows if is_hit(flow[2])}:
            hit = sorted(flow for flow in lane.flows if is_hit(flow[2]))
            taken += [(item, mark - lane.sent) for mark, _, item in hit]
            lane.flows = sorted(set(lane.flows) - set(hit))
            self._leave(lane, len(hit))
        return taken

    def remove(self, route: Route, item: T) -> float:
        """Take out one flow, and return the bytes that it had left."""
        lane = self.lanes[route.hops]
        flow = next(each for each in lane.flows if each[2] is item)
        lane.flows.remove(flow)
        heapify(lane.flows)
        self._leave(lane, 1)
        return flow[0] - lane.sent

    def left_on(self, hop: Hop) -> float:
        """Return the bandwidth that these flows leave unused on a hop."""
        channel = self._channels.get(hop)
        if channel is None or channel.capacity is None or channel.capacity == inf:
            return self._capacity(hop)
        self._unfold_at(channel)
        return channel.left if channel.left > channel.capacity * 1e-9 else 0.0

    def soonest(self) -> float:
        """Return the seconds until the next flow is complete."""
        soonest = inf
        for channel in self._bottlenecks:
            if channel.rate and (seconds := (channel.goal - channel.sent) / channel.rate) < soonest:
                soonest = seconds
        return soonest

    def capacities_changed(self, hops: Iterable[Hop] | None = None) -> None:
        """Note that the capacity of these shared hops, or by default of any hop, may have changed."""
        found = [*self._channels.values(), *self._private] if hops is None else map(self._channels.get, hops)
        for channel in filter(None, found):
            if channel.lanes:
                self._unfold_at(channel)
                channel.capacity = None
                self._changed.add(channel)

    def reshare(self) -> Iterator[Hop]:
        """Work out the rates again, and return the hops on which any may have changed."""
        for lane in self._joined:
            if lane.flows and not self._take_unused(lane):
                self._changed.update(lane.channels)
        joined, adjusted, self._adjusted, self._joined = self._joined, self._adjusted, [], []
        if not self._changed:
            return map(_HOP_OF, adjusted)
        # A link's varying load is recorded when its capacity is first asked for, so the order must not be a set's.
        for channel in sorted([each for each in self._changed if each.capacity is None], key=_RANK_OF):
            channel.capacity = self._capacity(channel.hop)
        # Only lanes that are joined to a change, by however many others, can get another rate.
        affected = frontier = self._changed
        self._changed = set()
        while frontier := set().union(*map(_NEIGHBOURS_OF, frontier)) - affected:
            affected |= frontier
        self._fill(affected)
        for lane in joined + self._to_fold:
            if lane.bottleneck is not None and len(lane.bottleneck.goals) > _CROWD and not lane.left_out:
                fold(lane, lane.bottleneck)
        self._to_fold = []
        lanes = (lane for channel in affected if channel.ceiling < inf for lane in channel.goals)
        return map(_HOP_OF, chain(adjusted, affected, (channel for lane in lanes for channel in lane.left_out)))

    def _unfold(self, lane: Lane[T]) -> Iterable[Channel]:
        """Count a lane again on any channels that were left out, bring those up to date, and return them."""
        if left_out := lane.left_out:
            for channel, capacity in left_out.items():
                channel.left = capacity - lane.rate * lane.width
            leave_out(lane, {})
            self._to_fold.append(lane)
        return left_out

    def _unfold_at(self, channel: Channel) -> None:
        """See that a channel is not left out."""
        if len(channel.lanes) == 1:
            self._unfold(*channel.lanes)

    def _take_unused(self, lane: Lane[T]) -> bool:
        """Try to give a new flow its rate without changing any other flow's, and say whether that worked.

        The flow gets all of the narrowest hop that it has to itself, if its other hops have that much left.
        """
        narrowest, rate = None, inf
        for channel in lane.channels:
            if channel.capacity is None:
                channel.capacity = channel.left = self._capacity(channel.hop)
            if (channel.is_private or channel.flows == 1) and channel.capacity < rate:
                narrowest, rate = channel, channel.capacity
        if narrowest is None or lane.bottleneck not in (None, narrowest):
            return False
        for channel in lane.channels:
            if not channel.is_private:
                channel.left -= rate
                if channel.goals or channel.left < 0.0:
                    return False
        if lane.bottleneck is None:
            self._move(lane, narrowest)
        narrowest.rate = rate
        self._adjusted += lane.channels
        return True

    def _leave(self, lane: Lane[T], flows: int) -> None:
        """Count out flows that have been taken from a lane, and give back their bandwidth."""
        self._unfold(lane)
        bottleneck = lane.bottleneck
        freed = 0.0 if bottleneck is None else bottleneck.rate * flows
        if not lane.flows:
            self._close(lane)
        else:
            lane.width -= flows
            if bottleneck is not None:
                count_into(bottleneck, lane, -flows)
        for channel in lane.channels:
            channel.flows -= flows
            if channel.lanes:
                channel.left += freed
                if self._joined or (channel.goals and not channel.is_private):
                    self._changed.add(channel)
        self._adjusted += lane.channels

    def _fill(self, channels: set[Channel]) -> None:
        """Share these channels by progressive filling, and add to them any that were left out and come to matter.

        All rates rise together. When a channel is full its flows keep their rate, and the others go on rising.
        """
        self._round = this_round = self._round + 1
        shares: list[tuple[float, int, Channel]] = []
        rising = _begin_rising(channels, shares)
        while rising:
            known, rank, full = heappop(shares)
            if not full.rising:
                continue
            if rank < 0:  # the rates have reached its ceiling
                full.ceiling = inf
                unfolded = [each for lane in full.goals for each in self._unfold(lane)]
                channels.update(unfolded)
                rising += _begin_rising(unfolded, shares)
                continue
            share = full.left / full.rising if full.left > 0.0 else 0.0
            # Its share has grown if some of its flows were held elsewhere, and then another may be full first.
            if share > known and shares and share >= shares[0][0]:
                heappush(shares, (share, rank, full))
                continue
            if (loads := full.loads) is None:
                loads = full.loads = {}
                for lane in full.goals:
                    add_load(loads, lane, lane.width)
            if full.rising != loads.get(full):
                for lane in full.lanes:
                    if (held := lane.bottleneck) is None or (held is not full and held.settled != this_round):
                        self._move(lane, full)
            full.rate, full.settled = share, this_round
            for channel, flows in loads.items():
                channel.left -= share * flows
                channel.rising -= flows
            rising -= sum(loads.values())

    def _move(self, lane: Lane[T], bottleneck: Channel | None) -> None:
        """Give a lane another bottleneck, or none."""
        if (old := lane.bottleneck) is not None:
            lane.lead += old.sent
            goal = old.goals.pop(lane)
            if old.goals:
                if old.loads is not None:
                    add_load(old.loads, lane, -lane.width)
                old.goal = min(old.goals.values()) if goal == old.goal else old.goal
            else:
                old.sent, old.goal, old.loads, old.ceiling = 0.0, inf, None, inf
                del self._bottlenecks[old]
        lane.bottleneck = bottleneck
        if bottleneck is not None:
            self._bottlenecks[bottleneck] = None
            lane.lead -= bottleneck.sent
            goal = bottleneck.goals[lane] = lane.flows[0][0] - lane.lead
            if goal < bottleneck.goal:
                bottleneck.goal = goal
            if lane.ceiling < bottleneck.ceiling:
                bottleneck.ceiling = lane.ceiling
            if bottleneck.loads is not None:
                add_load(bottleneck.loads, lane, lane.width)

    def _open(self, route: Route) -> Lane[T]:
        """Create the lane for a route, and any of its channels that do not exist yet."""
        rank = self._last_rank + 1
        lane = self.lanes[route.hops] = Lane(route, rank)
        for hop in route.hops:
            rank += 1
            if (channel := self._channels.get(hop)) is None:
                channel = Channel(hop, rank)
                if channel.is_private:
                    self._private.add(channel)
                else:
                    self._channels[hop] = channel
            elif not channel.lanes:
                channel.rank = rank
            else:
                self._unfold_at(channel)
            channel.lanes.setdefault(lane, rank)
            lane.channels.append(channel)
        link_up(lane.channels, 1)
        self._last_rank = rank
        return lane

    def _close(self, lane: Lane[T]) -> None:
        """Remove a lane that is empty, and let those of its channels go idle that no other lane crosses."""
        self._move(lane, None)
        del self.lanes[lane.route.hops]
        link_up(lane.channels, -1)
        for channel in lane.channels:
            if channel.lanes.pop(lane, None) is None:  # the route crosses it twice
                continue
            if channel.lanes:
                channel.rank = next(iter(channel.lanes.values()))
                continue
            channel.capacity = None
            self._changed.discard(channel)
            if channel.is_private:
                self._private.remove(channel)
            elif channel.hop.link.ends is None:
                del self._channels[channel.hop]


def _begin_rising(channels: Iterable[Channel], shares: list[tuple[float, int, Channel]]) -> float:
    """Add channels to the heap of the rates at which each would be full, and return the sum of their flows.

    A channel's ceiling is entered too, with the negative of its rank.
    """
    rising = 0.0
    for channel in channels:
        assert channel.capacity is not None
        channel.rising = flows = channel.flows
        channel.left = left = channel.capacity * flows if channel.is_private else channel.capacity
        shares.append((left / flows, channel.rank, channel))
        if channel.ceiling < inf:
            shares.append((channel.ceiling, -channel.rank, channel))
        rising += flows
    heapify(shares)
    return rising
