"""The actor that moves every byte."""

from collections.abc import Callable, Iterator
from math import floor, inf

from msgspec import Struct

from actors.network.capacities import Capacities
from actors.network.condition import NetworkCondition
from actors.network.sharing import Traffic
from actors.platform.grid import Platform
from actors.platform.links import NO_ROUTE, Hop, Link, Route
from actors.platform.memo import Memo
from actors.records import LinkChangeRow, RouteRow, TransferRow
from director import Actor, SimulationError, Timer, handles, tolerance
from director.actor import port_of
from tokens import (
    Abort,
    Condition,
    Hurry,
    LetThrough,
    Message,
    Outcome,
    Pause,
    Probe,
    ReservedFlow,
    Resource,
    SetBandwidth,
    StartTransfer,
    StopFlows,
    Suspicion,
    Transfer,
    TransferBegan,
    TransferEnded,
)


class _Flow(Struct, eq=False):
    """A flow is a transfer whose bytes are on their way."""

    transfer: Transfer
    request: StartTransfer
    size: int
    route: Route
    lane: Route
    """The route on which it shares bandwidth. That is `route`, with one more hop if its rate is limited."""
    start: float
    timer: Timer | None = None

    def __repr__(self) -> str:
        return f"<transfer={self.transfer.name!r}>"


class FlowsDue(Message, frozen=True):
    """A flow has sent its last byte, or the background load changes."""


class ReservedFlowEnds(Message, frozen=True):
    """The time that was reserved for a flow is over, so its last byte has left."""

    flow: str


class LastByte(Message, frozen=True):
    """The last byte of a flow arrives."""

    flow: _Flow


_FLOWS_DUE = FlowsDue()


class Network(Actor):
    """The network moves the bytes of all transfers, and gives the Director the delay of every token.

    Reserved flows get their rate, ordinary ones share the rest max-min fairly, and prefetches share what is left. A
    transfer's last byte arrives one latency after it was sent. If its route fails it stops at once, but its ends find
    out only after the timeout.
    """

    def __init__(self) -> None:
        super().__init__()
        self._grid: Platform = self.context
        self._port = port_of(self)
        self._clock = self._port.clock
        self._topology = self._grid.topology
        self._condition = NetworkCondition(self._grid, self._clock)
        self.delay = self._condition.delay
        """This gives how long a token takes now, or None if it has no route. It is the Director's transport."""
        self._capacities = Capacities(self, self._topology, self._condition)
        self._ordinary = Traffic[_Flow](self._capacities.left.__getitem__)
        self._spare = Traffic[_Flow](self._ordinary.left_on)
        self._spare_flows: dict[str, _Flow] = {}
        self._hurried: set[str] = set()
        self._held: dict[str, _Flow] = {}
        """The flows whose sources are still receiving their files."""
        self._parked: dict[_Flow, None] = {}
        """The held flows that have sent as much as they can, and wait for `LetThrough`."""
        self._limits = Memo(_limit_of, 4096)
        self._reserved: dict[str, tuple[_Flow, ReservedFlow]] = {}
        self._stopped: set[str] = set()
        self._paths = Memo(self._find_path)
        self._route_numbers: dict[tuple[Hop, ...], int] = {}
        self._record_transfer = self.recorder("transfers", TransferRow)
        self._record_hop = self.recorder("routes", RouteRow)
        self._begun = 0
        self._updated = 0.0
        self._due: Timer | None = None
        self._reshare_pending = False

    def shares_in_use(self) -> dict[Hop, float]:
        """Return the share of each busy hop that flows and background load take, for a viewer of the run."""
        lanes = [*self._ordinary.lanes.values(), *self._spare.lanes.values()]
        rates = [(lane.route, lane.rate * len(lane.flows)) for lane in lanes]
        rates += [(flow.route, reserved.rate) for flow, reserved in self._reserved.values()]
        shares: dict[Hop, float] = {}
        for route, rate in rates:
            for hop in route.hops:
                shares[hop] = shares.get(hop, self._capacities.known_load(hop.link)) + rate / hop.link.bandwidth
        return shares

    def on_stop(self) -> None:
        for flow, sent in self._take_out(lambda _: True):
            self._record(flow, sent, "unfinished")

    @handles(StartTransfer)
    def on_start_transfer(self, request: StartTransfer) -> None:
        """Begin a flow as a reserved, an ordinary or a spare one, or tell its ends that its route is down."""
        transfer = request.transfer
        source, destination, reserved = transfer.source, transfer.destination, transfer.flow
        route = self._topology.route(source, destination) if reserved is None else self._paths[reserved.hops]
        if route.bandwidth <= NO_ROUTE.bandwidth and NO_ROUTE.hop(True) in route.hops:
            raise SimulationError(f"no route leads from {source.site} to {destination.site} for {transfer.file.name}")
        size = transfer.file.size if request.size is None else request.size
        flow = _Flow(transfer, request, size, route, route, self._clock.now)
        if self._condition.may_block(source, destination) and not self._find_way(flow):
            self._tell_failure(flow, "broken" if destination.element in self._condition.dead else "unreachable")
            return
        if request.is_held:
            self._held[transfer.name] = flow
        if transfer.is_watched:
            self.send(transfer.requester, TransferBegan(transfer), delay=flow.route.latency)
        if request.rate is not None:
            flow.lane = Route((*flow.route.hops, self._limits[request.rate]))
        if reserved is not None:
            self._start_reserved(flow, reserved)
        elif size == 0 or flow.lane.bandwidth == inf:
            self._land(flow)
        elif transfer.is_spare and transfer.name not in self._hurried:
            self._spare_flows[transfer.name] = flow
            self._join(self._spare, flow, size)
        else:
            self._join(self._ordinary, flow, size)

    @handles(Hurry)
    def on_hurry(self, hurry: Hurry) -> None:
        """Turn a prefetch into an ordinary flow."""
        self._hurried.add(hurry.name)  # its request may still be on its way to the source
        if flow := self._spare_flows.pop(hurry.name, None):
            self._join(self._ordinary, flow, self._leave_spare(flow))

    @handles(Abort)
    def on_abort(self, order: Abort) -> None:
        self._abort(lambda flow: flow.transfer.name == order.name)

    @handles(Pause)
    def on_pause(self, pause: Pause) -> None:
        if flow := self._spare_flows.pop(pause.name, None):
            self._interrupt(flow, _whole_bytes(flow, flow.size - self._leave_spare(flow)), "paused")

    @handles(LetThrough)
    def on_let_through(self, news: LetThrough) -> None:
        flow = self._held.pop(news.name, None)
        if flow is not None and not news.is_whole:
            self._abort(lambda each: each is flow)
        elif flow is not None and flow in self._parked:
            del self._parked[flow]
            self._land(flow)

    @handles(ReservedFlowEnds)
    def on_reserved_flow_ends(self, ending: ReservedFlowEnds) -> None:
        flow, reserved = self._reserved.pop(ending.flow)
        self.set_timer(LastByte(flow), at=reserved.arrival)
        self._reshare_soon()

    @handles(FlowsDue)
    def on_flows_due(self, _: FlowsDue) -> None:
        self._catch_up()
        slack = tolerance(self._updated)
        finished = self._ordinary.take_finished(slack)
        if self._spare.lanes:
            finished += self._spare.take_finished(slack)
        for _route, flow in finished:
            self._land(flow)
        self._reshare_soon()

    @handles(LastByte)
    def on_last_byte(self, arrival: LastByte) -> None:
        flow = arrival.flow
        transfer = flow.transfer
        if transfer.is_spare:
            self._hurried.discard(transfer.name)
        if transfer.purpose != "probe":
            self._record(flow, flow.size, "done")
        for end in flow.request.ends:
            self._port.send(end, TransferEnded(transfer, "arrived"))

    @handles(Condition)
    def on_condition(self, condition: Condition) -> None:
        """Stop the flows that a failure hits or, after a repair, have the lost reliable tokens sent again."""
        if not self._condition.change(condition.target, condition.dead):
            return
        if condition.dead:
            self.on_flows_due(_FLOWS_DUE)  # what has just been sent in full is not caught
            self._abort(lambda flow: self._is_hit(flow, condition.target))
        else:
            self.retransmit()
        self._capacities_changed()

    @handles(Probe)
    def on_probe(self, probe: Probe) -> None:
        assert self.sender is not None
        trip = self._condition.round_trip(self._grid.site_of(self.sender) or "", probe.target)
        if trip is not None:
            self.send(self.sender, Suspicion(probe.target, False, self._clock.now), delay=trip)

    @handles(StopFlows)
    def on_stop_flows(self, order: StopFlows) -> None:
        self._stopped.update(order.flows)
        self._abort(lambda flow: flow.transfer.flow is not None and flow.transfer.flow.name in self._stopped)

    @handles(SetBandwidth)
    def on_set_bandwidth(self, change: SetBandwidth) -> None:
        self._capacities.bandwidths[self._grid.link(change.link)] = change.bandwidth
        self.record("link_changes", LinkChangeRow(self._clock.now, change.link, change.bandwidth))
        self._capacities_changed()

    def _find_way(self, flow: _Flow) -> bool:
        """Say whether the flow can go although something is down. Unless its path is reserved, it may get a detour."""
        source, destination = flow.transfer.source, flow.transfer.destination
        if flow.transfer.flow is None and (between := self._condition.between(source.site, destination.site)):
            flow.route = flow.lane = self._topology.joined(source, between, destination)
        return not any(self._broken(flow))

    def _find_path(self, hops: tuple[Resource, ...]) -> Route:
        return Route(tuple(self._grid.link(name).hop(direction != "back") for name, direction in hops))

    def _start_reserved(self, flow: _Flow, reserved: ReservedFlow) -> None:
        if reserved.name in self._stopped or not self._has_room(flow.route, reserved.rate):
            self._tell_failure(flow, "broken")
            return
        self._reserved[reserved.name] = flow, reserved
        flow.timer = self.set_timer(ReservedFlowEnds(reserved.name), at=reserved.end)
        self._reshare_soon()

    def _has_room(self, route: Route, rate: float) -> bool:
        """Say whether a reserved rate is still there. It may not be if one of several parallel links is down."""
        for hop, times in route.crossings if self._condition.dead else ():
            if hop.link.parts and (share := self._condition.share_up(hop.link)) < 1:
                rivals = [
                    own for flow, own in self._reserved.values() if hop in flow.route.hops and own.end > self._clock.now
                ]
                taken = 0.0 if hop.link.sharing == "none" else sum(each.rate for each in rivals)
                if taken + times * rate > self._topology.reservable(hop.link) * share * (1 + 1e-9):
                    return False
        return True

    def _join(self, traffic: Traffic[_Flow], flow: _Flow, size: float) -> None:
        """Add a flow with `size` bytes left to the ordinary or the spare traffic."""
        self._catch_up()
        self._begun += 1
        traffic.add(flow.lane, size, self._begun, flow)
        self._reshare_soon()

    def _leave_spare(self, flow: _Flow) -> float:
        """Take a flow out of the spare traffic, and return the bytes that it had left."""
        self._catch_up()
        self._reshare_soon()
        return self._spare.remove(flow.lane, flow)

    def _land(self, flow: _Flow) -> None:
        """Deal with a flow whose last byte has left. Unless it is faulty or held, that arrives after the latency."""
        if flow.transfer.is_spare:
            self._spare_flows.pop(flow.transfer.name, None)
        if flow.request.is_faulty:
            self._interrupt(flow, flow.size, "error")
        elif flow.transfer.name in self._held:
            self._parked[flow] = None
        elif flow.route.latency:
            self._port.set_timer(LastByte(flow), self._clock.now + flow.route.latency)
        else:
            self.on_last_byte(LastByte(flow))

    def _interrupt(self, flow: _Flow, sent: int, outcome: Outcome) -> None:
        """End a flow with an error or a pause. Only its source, which is the first of its ends, is told."""
        self._held.pop(flow.transfer.name, None)
        self._record(flow, sent, outcome)
        self.send(flow.request.ends[0], TransferEnded(flow.transfer, outcome, (), sent))

    def _is_hit(self, flow: _Flow, dead: str) -> bool:
        """Say whether a failure stops a flow. A reserved one stops even if only one of its parallel links is dead."""
        return any(self._broken(flow)) or (flow.transfer.flow is not None and dead in self._broken(flow, partly=True))

    def _broken(self, flow: _Flow, *, partly: bool = False) -> Iterator[str]:
        return self._condition.broken(flow.transfer.source, flow.route, flow.transfer.destination, partly=partly)

    def _abort(self, is_hit: Callable[[_Flow], bool]) -> None:
        for flow, sent in self._take_out(is_hit):
            self._record(flow, sent, "aborted")
            self._spare_flows.pop(flow.transfer.name, None)
            self._held.pop(flow.transfer.name, None)
            self._tell_failure(flow, "broken", sent)

    def _take_out(self, is_hit: Callable[[_Flow], bool]) -> list[tuple[_Flow, int]]:
        """Stop the flows that `is_hit` selects and that are still sending.

        Return each with the bytes that it has sent.
        """
        self._catch_up()
        unreserved = [*self._ordinary.take_out(is_hit), *self._spare.take_out(is_hit)]
        taken = [(flow, flow.size - left) for flow, left in unreserved]
        for flow in list(filter(is_hit, self._parked)):
            del self._parked[flow]
            taken.append((flow, flow.size))
        for flow, reserved in list(self._reserved.values()):
            if flow.timer and is_hit(flow):
                del self._reserved[reserved.name]
                flow.timer.cancel()
                taken.append((flow, reserved.rate * (self._clock.now - flow.start)))
        self._reshare_soon()
        return [(flow, _whole_bytes(flow, sent)) for flow, sent in taken]

    def _tell_failure(self, flow: _Flow, outcome: Outcome, sent: int = 0) -> None:
        """Tell the ends of a flow that it is over. They notice a failure only after the timeout, and a stop at once."""
        ended = TransferEnded(flow.transfer, outcome, tuple(dict.fromkeys(self._broken(flow, partly=True))), sent)
        for end in flow.request.ends:
            self.send(end, ended, delay=self._grid.rules.timeout if ended.broken_at else None)

    def _record(self, flow: _Flow, sent: int, status: str) -> None:
        """Record a transfer that is over and, at its first use, its route."""
        transfer, hops = flow.transfer, flow.route.hops
        source, destination = transfer.source, transfer.destination
        if (number := self._route_numbers.get(hops)) is None:
            number = self._route_numbers[hops] = len(self._route_numbers) + 1
            for link, direction in hops:
                self._record_hop((number, link.name, direction))
        self._record_transfer(
            (
                transfer.file.name, source.site, destination.site, sent, flow.start, self._clock.now, status,
                transfer.purpose, transfer.job, source.element, destination.element, number,
                transfer.flow and transfer.flow.name,
            )
        )  # fmt: skip

    def _catch_up(self) -> None:
        """Count the bytes that all flows have sent since this was last called."""
        if elapsed := self._clock.now - self._updated:
            self._updated = self._clock.now
            self._ordinary.advance(elapsed)
            if self._spare.lanes:
                self._spare.advance(elapsed)

    def _capacities_changed(self) -> None:
        self._capacities.left.clear()
        self._ordinary.capacities_changed()
        self._spare.capacities_changed()
        self._reshare_soon()

    def _reshare_soon(self) -> None:
        if not self._reshare_pending and (self._ordinary.lanes or self._spare.lanes):
            self._reshare_pending = True
            self._port.when_settled(self._reshare)

    def _reshare(self) -> None:
        """Work out the rates again, and set a timer for the next flow's end or the next change of background load."""
        now, capacities, ordinary, spare = self._clock.now, self._capacities, self._ordinary, self._spare
        if now != self._updated:
            self._catch_up()
        if self._due is not None:
            self._due.cancel()
        may_change = self._reserved or capacities.set_aside or now >= capacities.good_until
        if may_change and capacities.update([(flow.route, own.rate) for flow, own in self._reserved.values()]):
            self._capacities_changed()
        changed = ordinary.reshare()
        soonest = ordinary.soonest()
        if spare.lanes:
            spare.capacities_changed(changed)
            spare.reshare()
            soonest = min(soonest, spare.soonest())
        due = now + soonest if soonest > 0.0 else now
        if due > capacities.good_until:
            due = capacities.good_until
        # If nothing is due, reservations take all the bandwidth, and the end of one leads here again.
        if due < inf and (ordinary.lanes or spare.lanes):
            self._due = self._port.set_timer(_FLOWS_DUE, due)
        self._reshare_pending = False


def _limit_of(rate: float) -> Hop:
    """Return an imaginary hop that holds each flow on it to this rate."""
    return Link("", rate, sharing="none").hop(True)


def _whole_bytes(flow: _Flow, sent: float) -> int:
    """Round the bytes that a flow has sent down to a whole number, from 0 to its size."""
    return min(max(floor(sent * (1 + 1e-12)), 0), flow.size)
