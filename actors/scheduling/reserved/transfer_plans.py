"""Planning the reservations, locks and orders that bring files to where they are wanted."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import filterfalse
from math import inf

from msgspec import Struct, field
from msgspec.structs import replace

from actors.platform.grid import Platform
from actors.platform.memo import Memo
from actors.scheduling.reserved.data_policies import DataPolicy
from actors.scheduling.reserved.paths import Need, Paths
from actors.scheduling.reserved.service import ReservationService
from actors.scheduling.reserved.view import View
from tokens import (
    Address,
    DataFile,
    Endpoint,
    Locations,
    Lock,
    Order,
    Purpose,
    Replicate,
    Reservation,
    Space,
    Supply,
    Transfer,
)


class StagingRequest(Struct):
    """This asks for the files that one job needs at its worker, or that replication needs at a site."""

    job: str
    dispatch_id: str
    files: Sequence[DataFile]
    locations: dict[str, Locations]
    destination: Endpoint
    """It is a worker for a job's inputs, and just a site for replicas."""
    earliest: Callable[[Iterable[Address]], float]
    """It gives the time from which flows from some sources could start."""
    due: float | None
    unavailable: set[tuple[Address, str]]
    """Each storage element that is known not to have a file, or to have no room for it, with the file's name."""
    start: float = 0.0


class BookingPlan(Struct):
    """A plan says what to reserve for one request, and how to start it. Once it is granted it becomes a `Booking`."""

    job: str
    refusal: str = ""
    reservations: list[Reservation] = field(default_factory=list)
    locks: list[Lock] = field(default_factory=list)
    spaces: list[Space] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    supplies: list[Supply] = field(default_factory=list)
    ready: float = 0.0


class _FileLegs(Struct):
    """A file may have two legs: a `fetch` from another site to the cache or the worker, and a `read` from storage."""

    file: DataFile
    fetch: Need | None = None
    read: Need | None = None
    cache: Address | None = None


class TransferPlanner:
    """This turns requests for files into plans, on the paths that a data policy chooses.

    A plan's reservations count as taken in the view until its caller drops them.
    """

    def __init__(self, grid: Platform, view: View, paths: Paths, policy: DataPolicy) -> None:
        self._grid = grid
        self._view = view
        self._paths = paths
        self.policy = policy
        self._latencies = Memo(self._latencies_to)
        self._sites = {address: element.site for address, element in grid.storage.items()}
        self._stored_at = Memo(self._find_storage)

    def plan(self, batch: Sequence[StagingRequest]) -> list[BookingPlan]:
        """Return a plan for each request. One that cannot be met has a `refusal`, and takes nothing in the view."""
        by_request = [self._begin(request) for request in batch]
        files = by_request[0] if len(batch) == 1 else [legs for own in by_request for legs in own]
        if fetches := [legs.fetch for legs in files if legs.fetch and legs.fetch.sources]:
            self._route(fetches)
            self._route([need for legs in files if legs.cache and (need := self._postponed_copy(legs))])
        reads = []
        for legs in files:
            fetch, read = legs.fetch, legs.read
            if read is None or (fetch and not fetch.taken):  # A file that cannot come to the cache is not read there.
                continue
            if fetch:
                read.start = max([flow.end + flow.route.latency for _, flow, _ in fetch.taken])
            if not self._crosses_no_link(read):
                reads.append(read)
        self._route(reads)
        return list(map(self._conclude, batch, by_request))

    def usable(
        self, elements: tuple[Address, ...], file: DataFile, unavailable: set[tuple[Address, str]]
    ) -> tuple[Address, ...]:
        """Return those of the storage elements with which a transfer of the file could be reserved."""
        suspects, tapes = self._view.suspects, self._grid.tapes  # A tape drive cannot be reserved.
        if not (suspects or unavailable or tapes):
            return elements

        def is_usable(element: Address) -> bool:
            site = self._sites[element]
            is_silent = (self._grid.service(ReservationService, site), "") in unavailable
            is_suspected = element in suspects or site in suspects
            return not (is_silent or is_suspected or element in tapes or (element, file.name) in unavailable)

        return tuple(filter(is_usable, elements))

    def _find_storage(self, site: str) -> frozenset[Address]:
        return frozenset(self._grid.storage_at(site))

    def _latencies_to(self, site: str) -> Memo[Address, float]:
        return Memo(partial(self._find_latency, site))

    def _find_latency(self, site: str, element: Address) -> float:
        return self._grid.topology.between(self._sites[element], site).latency

    def _begin(self, request: StagingRequest) -> list[_FileLegs]:
        """Let a request start as early as its closest holders could, and return the legs of each of its files."""
        latency, closest = self._latencies[request.destination.site].__getitem__, []
        for file in request.files:
            where = request.locations[file.name]
            closest.append(min(where.masters + where.replicas, key=latency))
        request.start = max(request.start, request.earliest(closest))
        return [self._legs_for(request, file) for file in request.files]

    def _legs_for(self, request: StagingRequest, file: DataFile) -> _FileLegs:
        """Return the legs that a file needs: a read of the site's own copy, or else a fetch from elsewhere."""
        where, destination = request.locations[file.name], request.destination
        due = inf if request.due is None else request.due
        holders = self.usable(where.masters + where.replicas, file, request.unavailable)
        if not holders:
            return _FileLegs(file, Need(file, (), destination, request.start, due))
        if here := tuple(filter(self._stored_at[destination.site].__contains__, holders)):
            read = Need(file, here, destination, request.start, due)
            if len(here) > 1:
                flow = self._paths.soonest(read) if due == inf else self._paths.fitting(read)
                read.sources = (flow.source if flow else self._grid.quickest_first(file, here, destination)[0],)
            return _FileLegs(file, read=read)
        cache = self._cache_for(request, file)
        if cache is None:
            return _FileLegs(
                file, fetch=Need(file, holders, destination, request.start, due) if destination.element else None
            )
        fetch = Need(file, holders, Endpoint(destination.site, cache), request.start, due)
        if destination.element is None:
            return _FileLegs(file, fetch, None, cache)
        # The two legs share the time as their narrowest links would.
        last_leg = self._paths.usual(cache, destination)
        if last_leg.hops and due < inf:
            pace, first_pace = 1 / last_leg.bandwidth, 1 / self._paths.nearest(holders, fetch.destination)[1].bandwidth
            share = max(pace / (pace + first_pace), 0.01) if pace else 0.01
            fetch.due -= last_leg.latency + share * max(due - request.start - last_leg.latency, 0.0)
        return _FileLegs(file, fetch, Need(file, (cache,), destination, fetch.due, due), cache)

    def _postponed_copy(self, legs: _FileLegs) -> Need | None:
        """Return a replica's fetch with a later start, if it found no path but its route clears in time.

        The job that prompted the copy may itself have filled the route.
        """
        need = legs.fetch
        if need is None or need.taken or legs.cache is None or legs.read is not None:
            return None
        source, _ = self._paths.nearest(need.sources, need.destination)
        flow = self._paths.soonest(replace(need, sources=(source,)))
        if flow is None or not need.start < flow.start < need.due:
            return None
        need.start = flow.start
        return need

    def _cache_for(self, request: StagingRequest, file: DataFile) -> Address | None:
        """Return the storage element with most room that could keep the file at the destination, if any."""
        if request.destination.element is not None and not self._grid.rules.cache:
            return None
        elements = self.usable(tuple(self._grid.storage_at(request.destination.site)), file, request.unavailable)
        able = [each for each in elements if file.size <= self._grid.storage[each].capacity]
        return max(able, key=lambda each: self._view.room.get(each, self._grid.storage[each].capacity), default=None)

    def _crosses_no_link(self, read: Need) -> bool:
        return not self._paths.usual(read.sources[0], read.destination).hops

    def _route(self, needs: list[Need]) -> None:
        """Give flows to the needs: by the policy if they are due by some time, and else as early as can be."""
        if needs and (timed := [need for need in needs if need.due < inf]):
            self.policy.route(timed, self._paths)
        for need in needs:
            if need.due == inf and (flow := self._paths.soonest(need)):
                self._paths.take(need, [flow])

    def _conclude(self, request: StagingRequest, files: list[_FileLegs]) -> BookingPlan:
        """Return the plan for a request whose files have been routed, routing them again if that could help."""
        failed = list(filterfalse(self._is_served, files))
        sources = [flow.source for legs in files if legs.fetch for _, flow, _ in legs.fetch.taken]
        start = request.earliest(sources) if sources and not failed else request.start
        if not failed and start <= request.start:
            plan = BookingPlan(request.job)
            for legs in files:
                self._enter(plan, request, legs)
            return plan
        for legs in files:
            for need in filter(None, (legs.fetch, legs.read)):
                self._paths.give_back(need)
        if not failed:  # A farther source was chosen, and its order takes longer to reach it.
            return self.plan([replace(request, start=start)])[0]
        cached = {(legs.cache, legs.file.name) for legs in files if legs.cache}
        if cached and request.destination.element is not None:  # It may fit if it bypasses the cache.
            return self.plan([replace(request, unavailable=request.unavailable | cached)])[0]
        lacking = "path" if failed[0].fetch or failed[0].read else "space"
        return BookingPlan(
            request.job, f"no {lacking}: {failed[0].file.name} cannot be brought to {request.destination.site} in time"
        )

    def _is_served(self, legs: _FileLegs) -> bool:
        """Say whether every leg of a file has its flows. Raises ValueError if a policy's flows do not add up."""
        fetch, read = legs.fetch, legs.read
        for need in (fetch, read):
            if need is None:
                continue
            if not need.taken:
                if need is fetch or not self._crosses_no_link(need):
                    return False
                continue
            left = need.file.size
            for _, flow, _ in need.taken:
                left -= flow.size
            if left:
                raise ValueError(f"the flows that {self.policy.name} gave {need.file.name} do not add up to it")
        return fetch is not None or read is not None

    def _enter(self, plan: BookingPlan, request: StagingRequest, legs: _FileLegs) -> None:
        """Add a file's transfers to the plan, with the locks and the room that they need."""
        file, fetch, read, cache = legs.file, legs.fetch, legs.read, legs.cache
        worker, masters = request.destination.element, self._grid.masters[file.name]
        if fetch is not None:
            self.add_transfers(plan, fetch, "replica" if cache else "scratch")
            plan.locks += [Lock(flow.source, file, name) for name, flow, _ in fetch.taken if flow.source not in masters]
        if fetch is not None and cache is not None:
            plan.spaces.append(
                Space(cache, file, fetch.taken[0][0], request.dispatch_id if worker else None, plan.ready)
            )
        if worker is None:  # No job will tell the site to expect this copy.
            notice = Replicate(file, request.locations[file.name], tuple(plan.transfers))
            plan.orders.insert(0, Order(self._grid.nics[request.destination.site], notice, plan.orders[0].by))
        if read is None:
            plan.supplies.append(Supply(file, "miss", None))
            return
        found = "miss" if cache else "master" if read.sources[0] in masters else "hit"
        plan.supplies.append(Supply(file, found, read.sources[0]))
        if found == "hit":
            plan.locks.append(Lock(read.sources[0], file, request.dispatch_id))
        self.add_transfers(plan, read, "read")

    def add_transfers(self, plan: BookingPlan, need: Need, purpose: Purpose) -> None:
        """Add to the plan the flows that a need has been given, with the orders that start them."""
        grid, requester = self._grid, self._grid.nics[need.destination.site]
        for name, flow, reservations in need.taken:
            source, part = grid.endpoint(flow.source), DataFile(need.file.name, flow.size)
            reserved = self._paths.reserved(name, flow, min(flow.end + flow.route.latency, need.due))
            transfer = Transfer(name, part, source, need.destination, purpose, plan.job, requester, reserved)
            plan.transfers.append(transfer)
            plan.orders.append(Order(grid.nics[source.site], transfer, flow.start))
            plan.reservations += reservations
            if reserved.arrival > plan.ready:
                plan.ready = reserved.arrival
