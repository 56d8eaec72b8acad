"""The actor that moves every byte."""

from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from math import floor, inf
from typing import NamedTuple

from actors.grid import Grid
from actors.network.links import Hop, Link, Route
from actors.network.sharing import max_min_rates
from actors.records import LoadRow, RouteRow, TransferRow
from director import LATE, Actor, Timer, handles, tolerance
from tokens import ReservedFlow, Resource, StartTransfer, Token


class _Flow(NamedTuple):
    request: StartTransfer
    start: float


@dataclass(slots=True)
class _Lane:
    """The flows on one route. They all have the same rate, so one counter gives the progress of each."""

    number: int
    route: Route
    rate: float = 0.0
    sent: float = 0.0
    flows: list[tuple[float, int, _Flow]] = field(default_factory=list)
    """A heap by the value of `sent` at which a flow is through."""


@dataclass(frozen=True, slots=True)
class Reshare(Token):
    pass


@dataclass(frozen=True, slots=True)
class FlowsDue(Token):
    """A flow has sent its last byte, or the background load changes."""


@dataclass(frozen=True, slots=True)
class LastByte(Token):
    request: StartTransfer
    start: float
    route: int


@dataclass(frozen=True, slots=True)
class ReservedFlowEnds(Token):
    flow: str


class Network(Actor):
    """Reserved flows get their rate, and the others share the rest max-min fairly.

    A transfer sends its bytes, and the last arrives one latency later."""

    def __init__(self) -> None:
        super().__init__()
        self._grid: Grid = self.context
        self._topology = self._grid.topology
        self._reserved: dict[str, tuple[Route, float]] = {}
        self._set_aside: dict[Hop, float] = {}
        self._paths: dict[tuple[Resource, ...], Route] = {}
        self._route_numbers: dict[tuple[Hop, ...], int] = {}
        self._lanes: dict[int, _Lane] = {}
        self._order = count()
        self._updated = 0.0
        self._due: Timer | None = None
        self._reshare_pending = False
        self._loads: dict[Link, float] = {}
        self._load_period = 0
        self._loads_until = inf if self._topology.background is None else 0.0

    @handles(StartTransfer)
    def on_start_transfer(self, request: StartTransfer) -> None:
        if request.delivery.flow is not None:
            self._start_reserved(request, request.delivery.flow)
            return
        route = self._topology.route(request.source, request.delivery.destination)
        number, size = self._number(route), request.delivery.file.size
        if size == 0 or route.bandwidth == inf:
            self.set_timer(LastByte(request, self.now, number), delay=route.latency)
            return
        self._catch_up()
        lane = self._lanes.get(number) or self._lanes.setdefault(number, _Lane(number, route))
        heappush(lane.flows, (lane.sent + size, next(self._order), _Flow(request, self.now)))
        self._reshare_soon()

    @handles(ReservedFlowEnds)
    def on_reserved_flow_ends(self, ending: ReservedFlowEnds) -> None:
        del self._reserved[ending.flow]
        if self._lanes:
            self._reshare_soon()

    @handles(FlowsDue)
    def on_flows_due(self, _: FlowsDue) -> None:
        self._catch_up()
        slack = tolerance(self.now)
        for lane in list(self._lanes.values()):
            while lane.flows and lane.flows[0][0] - lane.sent <= lane.rate * slack:
                flow = heappop(lane.flows)[2]
                self.set_timer(LastByte(flow.request, flow.start, lane.number), delay=lane.route.latency)
            if not lane.flows:
                del self._lanes[lane.number]
        self._reshare_soon()

    @handles(Reshare)
    def on_reshare(self, _: Reshare) -> None:
        self._reshare_pending = False
        self._catch_up()
        if self._due is not None:
            self._due.cancel()
        if not self._lanes:
            return
        if self.now >= self._loads_until:
            self._enter_load_period()
        self._set_aside = {}
        for route, rate in self._reserved.values():
            for hop in route.hops:
                if hop.link.sharing != "none":
                    self._set_aside[hop] = self._set_aside.get(hop, 0.0) + rate
        lanes = list(self._lanes.values())
        rates = max_min_rates([(lane.route.hops, len(lane.flows)) for lane in lanes], self.capacity)
        for lane, rate in zip(lanes, rates, strict=True):
            lane.rate = rate
        soonest = min(((lane.flows[0][0] - lane.sent) / lane.rate for lane in lanes if lane.rate), default=inf)
        due = min(self.now + max(soonest, 0.0), self._loads_until)
        if due < inf:  # else reservations take all, and the end of one shares again
            self._due = self.set_timer(FlowsDue(), at=due)

    @handles(LastByte)
    def on_last_byte(self, arrival: LastByte) -> None:
        source, delivery = arrival.request.source, arrival.request.delivery
        row = TransferRow(
            file=delivery.file.name,
            source=source.site,
            destination=delivery.destination.site,
            bytes=delivery.file.size,
            start=arrival.start,
            finish=self.now,
            status="done",
            purpose=delivery.purpose,
            job=delivery.job,
            from_element=source.element,
            to_element=delivery.destination.element,
            route=arrival.route,
            flow=delivery.flow and delivery.flow.name,
        )
        self.record("transfers", row)
        for receiver, token in delivery.on_arrival:
            self.send(receiver, token)

    def capacity(self, hop: Hop) -> float:
        """The bandwidth that the background load and reserved flows leave on a hop."""
        link = hop.link
        usable = link.bandwidth * (1 - (self._varying_load(link) if link.load is None else link.load))
        left = usable - self._set_aside.get(hop, 0.0)
        return left if left > usable * 1e-9 or left == inf else 0.0

    def _start_reserved(self, request: StartTransfer, flow: ReservedFlow) -> None:
        route = self._paths.get(flow.hops)
        if route is None:
            hops = tuple(self._grid.link(name).hop(direction != "back") for name, direction in flow.hops)
            route = self._paths[flow.hops] = Route(hops)
        if flow.rate:
            self._reserved[flow.name] = route, flow.rate
            self.set_timer(ReservedFlowEnds(flow.name), at=flow.end)
            if self._lanes:
                self._reshare_soon()
        self.set_timer(LastByte(request, self.now, self._number(route)), at=flow.arrival)

    def _number(self, route: Route) -> int:
        number = self._route_numbers.get(route.hops)
        if number is None:
            number = self._route_numbers[route.hops] = len(self._route_numbers) + 1
            for link, direction in route.hops:
                self.record("routes", RouteRow(number, link.name, direction))
        return number

    def _catch_up(self) -> None:
        elapsed, self._updated = self.now - self._updated, self.now
        if elapsed:
            for lane in self._lanes.values():
                lane.sent += lane.rate * elapsed

    def _reshare_soon(self) -> None:
        if not self._reshare_pending:
            self._reshare_pending = True
            self.set_timer(Reshare(), priority=LATE)

    def _enter_load_period(self) -> None:
        background = self._topology.background
        assert background is not None
        period = floor(self.now / background.period)
        self._load_period = period + ((period + 1) * background.period <= self.now)  # the division may round down
        self._loads_until = (self._load_period + 1) * background.period
        self._loads = {}

    def _varying_load(self, link: Link) -> float:
        """A link has a stream for each period, so its load does not depend on when transfers happen to run."""
        if link not in self._loads:
            background = self._topology.background
            assert background is not None
            load = float(background.load.sample(self.stream(f"load/{link.name}/{self._load_period}"), 1)[0])
            self._loads[link] = load
            self.record("loads", LoadRow(link.name, self._load_period * background.period, self._loads_until, load))
        return self._loads[link]
