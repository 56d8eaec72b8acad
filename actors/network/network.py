"""The actor that moves every byte."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from math import floor, inf

from actors.data.nic import NIC
from actors.network.condition import NetworkCondition
from actors.network.sharing import Traffic
from actors.platform.grid import Grid
from actors.platform.links import Hop, Link, Route
from actors.records import LinkChangeRow, LoadRow, RouteRow, TransferRow
from director import LATE, Actor, Timer, handles, not_after, tolerance
from tokens import (
    Address,
    Condition,
    ConnectionsLost,
    ReservedFlow,
    Resource,
    SetBandwidth,
    StartTransfer,
    StopFlows,
    Suspicion,
    Token,
)


@dataclass(slots=True, eq=False)
class _Transfer:
    request: StartTransfer
    route: Route
    number: int
    """Of its route."""
    start: float
    timer: Timer | None = None


@dataclass(frozen=True, slots=True)
class Reshare(Token):
    pass


@dataclass(frozen=True, slots=True)
class FlowsDue(Token):
    """A flow has sent its last byte, or the background load changes."""


@dataclass(frozen=True, slots=True)
class ReservedFlowEnds(Token):
    flow: str


@dataclass(frozen=True, slots=True)
class LastByte(Token):
    transfer: _Transfer = field(repr=False)


_RESHARE, _FLOWS_DUE = Reshare(), FlowsDue()


class Network(Actor):
    """Reserved flows get their rate, and the others share the rest max-min fairly.

    A transfer sends its bytes, and the last arrives one latency later. If its way dies it stops at once, but its ends
    find out only after the timeout.
    """

    def __init__(self) -> None:
        super().__init__()
        self._grid: Grid = self.context
        self._topology = self._grid.topology
        self._condition = NetworkCondition(self._grid)
        self._route_numbers: dict[tuple[Hop, ...], int] = {}
        self._traffic = Traffic[_Transfer](self.capacity)
        self._reserved: dict[str, _Transfer] = {}
        self._set_aside: dict[Hop, float] = {}
        self._paths: dict[tuple[Resource, ...], Route] = {}
        self._stopped: dict[str, float] = {}
        self._begun: set[str] = set()
        self._told: dict[tuple[Address, str], None] = {}
        self._order = count()
        self._updated = 0.0
        self._due: Timer | None = None
        self._reshare_pending = False
        self._bandwidths: dict[Link, float] = {}
        self._loads: dict[Link, float] = {}
        self._load_period = 0
        self._loads_until = inf if self._topology.background is None else 0.0

    def delay(self, sender: Address, receiver: Address) -> float | None:
        """The Director's transport where things can fail."""
        return self._condition.delay(sender, receiver, self.now)

    def on_stop(self) -> None:
        for transfer, sent in self._take_out(lambda _: True):
            self._record(transfer, sent, "unfinished")

    @handles(StartTransfer)
    def on_start_transfer(self, request: StartTransfer) -> None:
        source, delivery = request.source, request.delivery
        if delivery.flow is not None:
            self._start_reserved(request, delivery.flow)
            return
        between = self._condition.between(source.site, delivery.destination.site)
        route = self._topology.route(source, delivery.destination, between)
        if between is None or any(self._broken(request, route)):
            self._give_up(request, route)
            return
        transfer = _Transfer(request, route, self._number(route), self.now)
        if delivery.file.size == 0 or route.bandwidth == inf:
            self.set_timer(LastByte(transfer), delay=route.latency)
            return
        self._catch_up()
        self._traffic.add(route, delivery.file.size, next(self._order), transfer)
        self._reshare_soon()

    @handles(ReservedFlowEnds)
    def on_reserved_flow_ends(self, ending: ReservedFlowEnds) -> None:
        transfer = self._reserved.pop(ending.flow)
        assert transfer.request.delivery.flow is not None
        self.set_timer(LastByte(transfer), at=transfer.request.delivery.flow.arrival)
        self._reshare_soon()

    @handles(FlowsDue)
    def on_flows_due(self, _: FlowsDue) -> None:
        self._catch_up()
        for route, transfer in self._traffic.take_finished(tolerance(self.now)):
            self.set_timer(LastByte(transfer), delay=route.latency)
        self._reshare_soon()

    @handles(Reshare)
    def on_reshare(self, _: Reshare) -> None:
        self._reshare_pending = False
        self._catch_up()
        if self._due is not None:
            self._due.cancel()
        if self.now >= self._loads_until:
            self._enter_load_period()
        before, self._set_aside = self._set_aside, {}
        for transfer in self._reserved.values():
            assert transfer.request.delivery.flow is not None
            for hop in transfer.route.hops:
                if hop.link.sharing != "none":
                    self._set_aside[hop] = self._set_aside.get(hop, 0.0) + transfer.request.delivery.flow.rate
        if self._set_aside != before:
            self._traffic.capacities_changed()
        self._traffic.reshare()
        due = min(self.now + max(self._traffic.soonest(), 0.0), self._loads_until)
        if self._traffic.lanes and due < inf:  # else reservations take all, and the end of one shares again
            self._due = self.set_timer(_FLOWS_DUE, at=due)

    @handles(LastByte)
    def on_last_byte(self, arrival: LastByte) -> None:
        delivery = arrival.transfer.request.delivery
        self._record(arrival.transfer, delivery.file.size, "done")
        for receiver, token in delivery.on_arrival:
            self.send(receiver, token)

    @handles(Condition)
    def on_condition(self, condition: Condition) -> None:
        if not self._condition.change(condition.target, condition.dead, self.now):
            return
        self._traffic.capacities_changed()
        if condition.dead:
            self.on_flows_due(_FLOWS_DUE)  # what has just been sent in full is not caught
            self._abort(lambda transfer: self._is_hit(transfer, condition.target))
            element = self._grid.compute.get(condition.target)
            if element is not None and (nic := self._grid.service(NIC, element.site)):
                self.send(nic, ConnectionsLost(element.address))
            return
        self.retransmit()
        self._reshare_soon()
        for planner, name in list(self._told):
            if not self._condition.has_failed(name, inf):
                del self._told[planner, name]
                self.send(planner, Suspicion(name, False, self.now))

    @handles(StopFlows)
    def on_stop_flows(self, order: StopFlows) -> None:
        self._stopped |= dict.fromkeys(order.flows, self.now)
        self._abort(lambda transfer: (flow := transfer.request.delivery.flow) is not None and self._is_stopped(flow))

    @handles(SetBandwidth)
    def on_set_bandwidth(self, change: SetBandwidth) -> None:
        self._bandwidths[self._grid.link(change.link)] = change.bandwidth
        self.record("link_changes", LinkChangeRow(self.now, change.link, change.bandwidth))
        self._traffic.capacities_changed()
        self._reshare_soon()

    def capacity(self, hop: Hop) -> float:
        """The bandwidth that failures, the background load and reserved flows leave on a hop."""
        link = hop.link
        load = self._varying_load(link) if link.load is None else link.load
        usable = self._bandwidths.get(link, link.bandwidth) * (1 - load)
        left = usable * self._condition.share_up(link) - self._set_aside.get(hop, 0.0)
        return left if left > usable * 1e-9 or left == inf else 0.0

    def _start_reserved(self, request: StartTransfer, flow: ReservedFlow) -> None:
        route = self._paths.get(flow.hops)
        if route is None:
            hops = tuple(self._grid.link(name).hop(direction != "back") for name, direction in flow.hops)
            route = self._paths[flow.hops] = Route(hops)
        # An element that has restarted has forgotten the lock or the room that it gave.
        source, file = request.source.element, request.delivery.file.name
        unlocked = source not in self._grid.masters.get(file, ()) and self._condition.has_failed(
            source, flow.booked - tolerance(flow.booked)
        )
        if (
            unlocked
            or self._is_stopped(flow)
            or not not_after(self.now, flow.start)
            or any(self._broken(request, route))
            or not self._has_room(route, flow.rate)
        ):
            self._give_up(request, route)
            return
        transfer = self._reserved[flow.name] = _Transfer(request, route, self._number(route), self.now)
        if request.delivery.purpose == "replica":
            self._begun.add(flow.name)
        transfer.timer = self.set_timer(ReservedFlowEnds(flow.name), at=flow.end)
        self._reshare_soon()

    def _is_stopped(self, flow: ReservedFlow) -> bool:
        """By a cancellation, or because its file is not at its source."""
        return (
            flow.name in self._stopped
            or self._stopped.get(flow.lock or "", 0.0) > flow.booked
            or any(name in self._stopped or name not in self._begun for name in flow.follows)
        )

    def _has_room(self, route: Route, rate: float) -> bool:
        """What was reserved may no longer be there, if one of several parallel links is down."""
        for hop, times in route.crossings:
            if hop.link.parts and (share := self._condition.share_up(hop.link)) < 1:
                flows = [each.request.delivery.flow for each in self._reserved.values() if hop in each.route.hops]
                taken = sum(flow.rate for flow in flows if flow and flow.end > self.now and hop.link.sharing != "none")
                if taken + times * rate > self._topology.reservable(hop.link) * share * (1 + 1e-9):
                    return False
        return True

    def _is_hit(self, transfer: _Transfer, dead: str) -> bool:
        request, route = transfer.request, transfer.route
        is_reserved = request.delivery.flow is not None
        return any(self._broken(request, route)) or (is_reserved and dead in self._broken(request, route, partly=True))

    def _broken(self, request: StartTransfer, route: Route, *, partly: bool = False) -> Iterator[str]:
        return self._condition.broken(request.source, route, request.delivery.destination, partly=partly)

    def _abort(self, is_hit: Callable[[_Transfer], bool]) -> None:
        for transfer, sent in self._take_out(is_hit):
            self._record(transfer, sent, "aborted")
            self._give_up(transfer.request, transfer.route)

    def _take_out(self, is_hit: Callable[[_Transfer], bool]) -> list[tuple[_Transfer, int]]:
        """Stop those of the transfers that are still sending. Returns each with the bytes that it has sent."""
        self._catch_up()
        taken = [(each, each.request.delivery.file.size - left) for each, left in self._traffic.take_out(is_hit)]
        for name, transfer in list(self._reserved.items()):
            if (flow := transfer.request.delivery.flow) and transfer.timer and is_hit(transfer):
                del self._reserved[name]
                transfer.timer.cancel()
                taken.append((transfer, flow.rate * (self.now - transfer.start)))
        self._reshare_soon()
        return [
            (transfer, min(max(floor(sent * (1 + 1e-12)), 0), transfer.request.delivery.file.size))
            for transfer, sent in taken
        ]

    def _give_up(self, request: StartTransfer, route: Route) -> None:
        timeout, flow = self._grid.rules.timeout, request.delivery.flow
        if flow is not None:
            self._stopped[flow.name] = inf
            for name in dict.fromkeys(self._broken(request, route, partly=True)):
                self._told[flow.planner, name] = None
                self.send(flow.planner, Suspicion(name, True, self.now), delay=timeout)
        for receiver, token in request.delivery.on_abort:
            self.send(receiver, token, delay=timeout)

    def _record(self, transfer: _Transfer, sent: int, status: str) -> None:
        source, delivery = transfer.request.source, transfer.request.delivery
        row = TransferRow(
            file=delivery.file.name,
            source=source.site,
            destination=delivery.destination.site,
            bytes=sent,
            start=transfer.start,
            finish=self.now,
            status=status,
            purpose=delivery.purpose,
            job=delivery.job,
            from_element=source.element,
            to_element=delivery.destination.element,
            route=transfer.number,
            flow=delivery.flow and delivery.flow.name,
        )
        self.record("transfers", row)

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
            self._traffic.advance(elapsed)

    def _reshare_soon(self) -> None:
        if self._traffic.lanes and not self._reshare_pending:
            self._reshare_pending = True
            self.set_timer(_RESHARE, priority=LATE)

    def _enter_load_period(self) -> None:
        background = self._topology.background
        assert background is not None
        period = floor(self.now / background.period)
        self._load_period = period + ((period + 1) * background.period <= self.now)  # the division may round down
        self._loads_until = (self._load_period + 1) * background.period
        self._loads = {}
        self._traffic.capacities_changed()

    def _varying_load(self, link: Link) -> float:
        """A link has a stream for each period, so its load does not depend on when transfers happen to run."""
        if link not in self._loads:
            background = self._topology.background
            assert background is not None
            load = float(background.load.sample(self.stream(f"load/{link.name}/{self._load_period}"), 1)[0])
            self._loads[link] = load
            self.record("loads", LoadRow(link.name, self._load_period * background.period, self._loads_until, load))
        return self._loads[link]
