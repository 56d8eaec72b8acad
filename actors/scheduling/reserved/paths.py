"""A data policy's view of the network."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from math import inf, nextafter

from msgspec import Struct, field

from actors.platform.grid import Platform
from actors.platform.links import Hop, Link, Route
from actors.platform.memo import Memo
from actors.platform.timeline import not_free_before
from actors.scheduling.reserved.view import View
from director import tolerance
from tokens import Address, DataFile, Endpoint, Reservation, ReservedFlow, Resource

_ROUNDING = 1e-12


class Flow(Struct, frozen=True):
    """A flow sends all or part of a file at a constant rate, from `start` until `end`."""

    source: Address
    route: Route
    size: int
    start: float
    end: float

    @property
    def rate(self) -> float:
        """Return the bytes a second, or 0 if the flow takes no time."""
        return self.size / (self.end - self.start) if self.end > self.start else 0.0


class Need(Struct, eq=False):
    """A need says that a file must be somewhere by `due`, and cannot set out before `start`."""

    file: DataFile
    sources: tuple[Address, ...]
    destination: Endpoint
    start: float
    due: float
    taken: list[tuple[str, Flow, list[Reservation]]] = field(default_factory=list)
    """Its flows, with their names and reservations, once `Paths.take` has them."""

    def flow(self, source: Address, route: Route, size: int | None = None) -> Flow:
        """Return the slowest flow over that route that is in time. It carries the whole file, or `size` bytes."""
        return Flow(source, route, self.file.size if size is None else size, self.start, self.due - route.latency)


class Paths:
    """This is a data policy's view of the bandwidth that its scheduler believes free. Each `take` counts at once.

    The usual route between two ends is the one with the least latency, whatever is reserved on it.
    """

    def __init__(self, grid: Platform, view: View, scheduler: Address) -> None:
        self._grid = grid
        self._view = view
        self.scheduler = scheduler
        self._numbers = count(1)
        self._lanes = Memo(self._find_lane)
        self._distances = Memo(self._distances_to)

    def capacity(self, link: Link) -> float:
        """Return the bandwidth of the link that can be reserved, which is what background load never takes."""
        return self._grid.topology.reservable(link)

    def free(self, hop: Hop, start: float, end: float) -> float:
        """Return the bandwidth that is free from `start` until `end`. It is negative if overbooked or suspected."""
        resource, capacity, _ = self._lanes[hop]
        if self._view.suspects:
            if not (share := self._share_up(hop.link)):
                return -1.0
            capacity *= share
        return capacity - self._view[resource].peak(start, end)

    def width(self, route: Route, start: float, end: float) -> float:
        """Return the rate that one more flow could have on the route from `start` until `end`."""
        hops, narrowest, view, lanes = route.hops, inf, self._view, self._lanes
        if view.suspects or len(set(hops)) < len(hops):
            return min([self.free(hop, start, end) / times for hop, times in route.crossings], default=inf)
        for hop in hops:  # This is `free` without the call, since it runs for every link of every file.
            resource, free, _ = lanes[hop]
            timeline = view[resource]
            if start < timeline.idle_from:
                free -= timeline.peak(start, end)
            if free < narrowest:
                narrowest = free
        return narrowest

    def is_core(self, link: Link) -> bool:
        """Say whether the link joins two routers."""
        return link.ends is not None and not any(end in self._grid.vos for end in link.ends)

    def usual(self, source: Address, destination: Endpoint) -> Route:
        """Return the usual route from an element or a worker, whatever is reserved or suspected."""
        return self._grid.topology.route(self._grid.endpoint(source), destination)

    def nearest(self, sources: Iterable[Address], destination: Endpoint) -> tuple[Address, Route]:
        """Return the source whose usual route is shortest, and that route. Ties go to the first listed."""
        tied = tuple(sources)
        if len(tied) > 1:  # The routes are the same from the site's gateway on, so few need to be built in full.
            distances = list(map(self._distances[destination.site].__getitem__, tied))
            least = min(distances)
            if distances.count(least) > 1:
                ways = [
                    (each, self.usual(each, destination))
                    for each, far in zip(tied, distances, strict=True)
                    if far == least
                ]
                return min(ways, key=lambda way: way[1].distance)
            tied = tied[distances.index(least) :]
        return tied[0], self.usual(tied[0], destination)

    def least_delay(self, need: Need, usable: Callable[[Hop], bool]) -> tuple[Address, Route] | None:
        """Return the source and the route with the least latency of which every hop is `usable`, or else None."""
        source, route = self.nearest(need.sources, need.destination)
        if all(map(usable, route.hops)):
            return source, route
        topology, found = self._grid.topology, []
        detour_from = topology.detours(need.destination.site, usable)
        for source in need.sources:
            start = self._grid.endpoint(source)
            if (between := detour_from(start.site)) is not None:
                route = topology.joined(start, between, need.destination)
                if all(map(usable, route.hops)):
                    found.append((source, route))
        return min(found, key=lambda pair: pair[1].distance, default=None)

    def fitting(self, need: Need) -> Flow | None:
        """Return a flow on the least-delay route that has the needed rate free throughout, or None if none has."""
        source, usual = self.nearest(need.sources, need.destination)
        latency, size = usual.latency, need.file.size
        while (time := need.due - need.start - latency) > 0 or (time == 0 and not size):
            least = size and size / time * (1 - _ROUNDING)
            if latency == usual.latency and self.width(usual, need.start, need.due) >= least:
                return need.flow(source, usual)
            found = self.least_delay(need, lambda hop, least=least: self.free(hop, need.start, need.due) >= least)  # type: ignore[misc]
            if found is None:
                return None
            if found[1].latency <= latency:
                return need.flow(*found) if self.width(found[1], need.start, need.due) >= least else None
            latency = found[1].latency  # a longer way leaves less time, and so needs more
        return None

    def soonest(self, need: Need) -> Flow | None:
        """Return the flow that arrives first, whatever the need's `due`, or None if suspects cut off every source.

        It takes a source's usual route, and a detour only if suspects lie on all of those.
        """
        ways = [(each, self.usual(each, need.destination)) for each in need.sources]
        ways = [way for way in ways if all(self._share_up(hop.link) for hop in way[1].hops)]
        ways = ways or list(filter(None, [self.least_delay(need, lambda hop: self._share_up(hop.link) > 0)]))
        return min(
            (self._soonest_on(*way, need) for way in ways), key=lambda flow: flow.end + flow.route.latency, default=None
        )

    def take(self, need: Need, flows: Iterable[Flow]) -> None:
        """Give these flows to the need, and count their bandwidth as taken."""
        for flow in flows:
            name, start, end, rate = f"{self.scheduler}#flow{next(self._numbers)}", flow.start, flow.end, flow.rate
            reservations = [
                Reservation(resource, start, end, rate, name)
                for resource, _, is_contended in map(self._lanes.__getitem__, flow.route.hops if flow.size else ())
                if is_contended
            ]
            need.taken.append((name, flow, reservations))
            self._view.plan(reservations)

    def reserved(self, name: str, flow: Flow, arrival: float) -> ReservedFlow:
        """Return the description of a flow that the network is given when the flow starts."""
        lanes = self._lanes
        hops = tuple([lanes[hop][0] for hop in flow.route.hops])
        return ReservedFlow(name, hops, flow.rate, flow.start, flow.end, arrival, self.scheduler)

    def give_back(self, need: Need) -> None:
        """Undo every `take` for this need."""
        while need.taken:
            self._view.drop(need.taken.pop()[2])

    def _share_up(self, link: Link) -> float:
        """Return the share of a link's bandwidth that is believed to be up."""
        suspects = self._view.suspects
        if not suspects:
            return 1.0
        return 0.0 if any(end in suspects for end in link.ends or ()) else link.share_without(suspects)

    def _find_lane(self, hop: Hop) -> tuple[Resource, float, bool]:
        """Return a hop's name as a resource, its capacity, and whether flows on it must reserve their bandwidth."""
        link, direction = hop
        return (link.name, direction), float(self.capacity(link)), link.sharing != "none" and link.bandwidth < inf

    def _distances_to(self, site: str) -> Memo[Address, tuple[int, int]]:
        return Memo(partial(self._find_distance, Endpoint(site)))

    def _find_distance(self, gateway: Endpoint, source: Address) -> tuple[int, int]:
        return self.usual(source, gateway).distance[:2]

    def _soonest_on(self, source: Address, route: Route, need: Need) -> Flow:
        """Return the flow at a constant rate that ends first. It may pay to wait for a higher rate."""
        size, widest = need.file.size, self.width(route, inf, inf)
        if not size or widest == inf:
            return Flow(source, route, size, need.start, need.start)
        least = widest * 1e-9
        limits = [
            (self._view[hop.link.name, hop.direction], self.free(hop, inf, inf) - least / 2) for hop in route.hops
        ]
        begin, best = not_free_before(limits, need.start, size / widest), None
        timelines, steps = [timeline for timeline, _ in limits], {}

        def step_from(time: float) -> tuple[float, float]:
            """Return until when nothing changes on the route, and its width until then."""
            if time not in steps:
                steps[time] = min([each.next_change(time) for each in timelines]), self.width(route, time, time)
            return steps[time]

        while begin < inf and (best is None or begin + size / widest < best.end):
            until, rate = step_from(begin)
            while rate > least:
                # Rounded up, so that the rate which follows from the times is never above what is free.
                end = nextafter(max(begin + size / rate, begin + tolerance(begin)), inf)
                if end <= until:
                    best = Flow(source, route, size, begin, end) if best is None or end < best.end else best
                    break
                until, width = step_from(until)
                rate = min(rate, width)
            begin = step_from(begin)[0]
        assert best is not None
        return best
