"""The lanes and channels in which `Traffic` keeps flows and the links that they share."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from math import inf
from typing import Any, Generic, TypeVar

from actors.platform.links import Hop, Route

T = TypeVar("T")


class Lane(Generic[T]):
    """A lane holds the flows on one route. They all have the same rate, so one counter gives the progress of each.

    A lane is *folded* while sharing leaves out the channels that it has to itself and is far from filling, such as its
    worker's own link. Sharing a bottleneck among a thousand such lanes is then no more work than among a few.
    """

    __slots__ = ("bottleneck", "ceiling", "channels", "counted", "flows", "lead", "left_out", "rank", "route", "width")

    def __init__(self, route: Route, rank: int) -> None:
        self.route = route
        self.rank = rank
        self.channels: list[Channel] = []
        self.counted = self.channels
        """The channels on which sharing counts it, which are all but those `left_out`."""
        self.left_out: Mapping[Channel, float] = {}
        """While it is folded, this has the capacity of each channel that is left out."""
        self.ceiling = inf
        """Up to this rate, the channels that are left out make no difference."""
        self.flows: list[tuple[float, int, T]] = []
        """This heap orders the flows by the value of `sent` at which each is complete."""
        self.width = 0.0
        """The number of flows. It is a float because Python's arithmetic is quickest on floats alone."""
        self.bottleneck: Channel | None = None
        """The channel that sets its rate. A new lane has none until the links are shared again."""
        self.lead = 0.0
        """How far the lane's count of bytes is ahead of its bottleneck's."""

    @property
    def rate(self) -> float:
        return 0.0 if self.bottleneck is None else self.bottleneck.rate

    @property
    def sent(self) -> float:
        """The bytes that a flow would have sent if it had been in the lane from the beginning."""
        return self.lead if self.bottleneck is None else self.lead + self.bottleneck.sent


class Channel:
    """A channel is a hop that is in use. On a link without sharing, each lane has a channel of its own.

    All the lanes whose bottleneck it is have its `rate`. They seldom change, so sharing and timing treat them as one,
    and `sent` counts the bytes of each of their flows. `flows` counts all the flows that cross the channel, `rising`
    those whose rate is not yet fixed in a round of sharing, and `left` is the bandwidth that is unused.
    """

    __slots__ = (
        "capacity", "ceiling", "flows", "goal", "goals", "hop", "is_private", "lanes", "left", "loads", "neighbours",
        "rank", "rate", "rising", "sent", "settled",
    )  # fmt: skip

    def __init__(self, hop: Hop, rank: int) -> None:
        self.hop = hop
        self.rank = rank
        self.is_private = hop.link.sharing == "none"
        """Whether each flow has all of its capacity."""
        self.flows = self.rising = self.left = self.rate = self.sent = 0.0
        self.capacity: float | None = None
        self.lanes: dict[Lane[Any], int] = {}
        """The lanes that cross it, each with a number that orders channels by first use, which breaks ties."""
        self.neighbours: dict[Channel, int] = {}
        """The channels that are next to it in some lane, each with the number of such lanes."""
        self.goals: dict[Lane[Any], float] = {}
        """The lanes whose bottleneck it is, each with the value of `sent` at which its next flow is complete."""
        self.goal = inf
        """The least value in `goals`."""
        self.loads: dict[Channel, float] | None = None
        """How many flows the lanes in `goals` have on each channel. They are counted once it has been full."""
        self.ceiling = inf
        """No lane in `goals` has a lower ceiling."""
        self.settled = 0
        """The last round of sharing in which it was full."""


def fold(lane: Lane[Any], bottleneck: Channel) -> None:
    """Leave out the channels that a lane has to itself, and that could give it over twice its rate."""
    own = (each for each in lane.channels if each.flows == lane.width and not each.goals)
    if wide := {each: each.capacity for each in own if each.capacity and each.capacity > 2 * lane.rate * lane.width}:
        leave_out(lane, wide)
        bottleneck.ceiling = min(bottleneck.ceiling, lane.ceiling)


def leave_out(lane: Lane[Any], capacities: Mapping[Channel, float]) -> None:
    """Count a lane on all its channels but these. Its ceiling keeps clear of rounding."""
    lane.left_out, lane.ceiling = capacities, 0.99 * min(capacities.values(), default=inf) / lane.width
    for sign, counted in ((-1, lane.counted), (1, [each for each in lane.channels if each not in capacities])):
        lane.counted = counted
        link_up(counted, sign)
        if lane.bottleneck is not None and lane.bottleneck.loads is not None:
            add_load(lane.bottleneck.loads, lane, sign * lane.width)


def link_up(channels: list[Channel], lanes: int) -> None:
    """Count a lane's channels as neighbours, or with -1 no longer. A chain is enough for a search to reach them all."""
    for one, other in pairwise(channels):
        if total := one.neighbours.get(other, 0) + lanes:
            one.neighbours[other] = other.neighbours[one] = total
        else:
            del one.neighbours[other]
            other.neighbours.pop(one, None)


def count_into(bottleneck: Channel, lane: Lane[Any], flows: int) -> None:
    """Tell a lane's bottleneck that this many flows have joined the lane, or have left it if that is negative."""
    if bottleneck.loads is not None:
        add_load(bottleneck.loads, lane, flows)
    bottleneck.goals[lane] = lane.flows[0][0] - lane.lead
    bottleneck.goal = min(bottleneck.goals.values())


def add_load(loads: dict[Channel, float], lane: Lane[Any], flows: float) -> None:
    """Add this many flows to a bottleneck's load on each channel on which a lane is counted."""
    for channel in lane.counted:
        loads[channel] = total = loads.get(channel, 0.0) + flows
        if not total:
            del loads[channel]
