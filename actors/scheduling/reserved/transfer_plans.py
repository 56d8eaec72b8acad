"""From files that are wanted somewhere to the reservations, locks and orders that bring them."""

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


class Wanted(Struct):
    job: str
    dispatch_id: str
    files: Sequence[DataFile]
    locations: dict[str, Locations]
    destination: Endpoint
    """A worker, or just a site for replicas."""
    earliest: Callable[[Iterable[Address]], float]
    """When flows from these sources could start."""
    due: float | None
    unavailable: set[tuple[Address, str]]
    """Elements known not to have a file, or to have no room for it."""
    start: float = 0.0


class Plan(Struct):
    job: str
    refusal: str = ""
    reservations: list[Reservation] = field(default_factory=list)
    locks: list[Lock] = field(default_factory=list)
    spaces: list[Space] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    supplies: list[Supply] = field(default_factory=list)
    ready: float = 0.0


class _Journey(Struct):
    """One file's way: `fetch` from another site to the cache or the worker, then `read` from the site's storage."""

    file: DataFile
    fetch: Need | None = None
    read: Need | None = None
    cache: Address | None = None


class TransferPlanner:
    """Plans stay in the view until they are dropped from it."""

    def __init__(self, grid: Platform, view: View, paths: Paths, policy: DataPolicy) -> None:
        self._grid = grid
        self._view = view
        self._paths = paths
        self.policy = policy
        self._latencies = Memo(self._latencies_to)
        self._sites = {address: element.site for address, element in grid.storage.items()}

    def plan(self, batch: Sequence[Wanted]) -> list[Plan]:
        """Return a plan for each request. One that cannot be met has a `refusal`, and takes nothing in the view."""
        by_request = [self._set_out_all(wanted) for wanted in batch]
        journeys = by_request[0] if len(batch) == 1 else [journey for own in by_request for journey in own]
        if fetches := [journey.fetch for journey in journeys if journey.fetch and journey.fetch.sources]:
            self._route(fetches)
            self._route([need for journey in journeys if journey.cache and (need := self._put_off(journey))])
        reads = []
        for journey in journeys:
            fetch, read = journey.fetch, journey.read
            if read is None or (fetch and not fetch.taken):  # A file that cannot come to the cache is not read there.
                continue
            if fetch:
                read.start = max([flow.end + flow.route.latency for _, flow, _ in fetch.taken])
            if not self._is_at_hand(read):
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

    def _latencies_to(self, site: str) -> Memo[Address, float]:
        return Memo(partial(self._find_latency, site))

    def _find_latency(self, site: str, element: Address) -> float:
        return self._grid.topology.between(self._sites[element], site).latency

    def _set_out_all(self, wanted: Wanted) -> list[_Journey]:
        """Let a request start as early as its closest holders could, and return the legs of each of its files."""
        latency, closest = self._latencies[wanted.destination.site].__getitem__, []
        for file in wanted.files:
            where = wanted.locations[file.name]
            closest.append(min(where.masters + where.replicas, key=latency))
        wanted.start = max(wanted.start, wanted.earliest(closest))
        return [self._set_out(wanted, file) for file in wanted.files]

    def _set_out(self, wanted: Wanted, file: DataFile) -> _Journey:
        where, destination, sites = wanted.locations[file.name], wanted.destination, self._sites
        due = inf if wanted.due is None else wanted.due
        holders = self.usable(where.masters + where.replicas, file, wanted.unavailable)
        if not holders:
            return _Journey(file, Need(file, (), destination, wanted.start, due))
        if destination.site in map(sites.__getitem__, holders):
            here = tuple([each for each in holders if sites[each] == destination.site])
            read = Need(file, here, destination, wanted.start, due)
            if len(here) > 1:
                flow = self._paths.soonest(read) if due == inf else self._paths.fitting(read)
                read.sources = (flow.source if flow else self._grid.quickest_first(file, here, destination)[0],)
            return _Journey(file, read=read)
        cache = self._cache_for(wanted, file)
        if cache is None:
            return _Journey(
                file, fetch=Need(file, holders, destination, wanted.start, due) if destination.element else None
            )
        fetch = Need(file, holders, Endpoint(destination.site, cache), wanted.start, due)
        if destination.element is None:
            return _Journey(file, fetch, None, cache)
        # The two legs share the time as their narrowest links would.
        last_leg = self._paths.usual(cache, destination)
        if last_leg.hops and due < inf:
            pace, first_pace = 1 / last_leg.bandwidth, 1 / self._paths.nearest(holders, fetch.destination)[1].bandwidth
            share = max(pace / (pace + first_pace), 0.01) if pace else 0.01
            fetch.due -= last_leg.latency + share * max(due - wanted.start - last_leg.latency, 0.0)
        return _Journey(file, fetch, Need(file, (cache,), destination, fetch.due, due), cache)

    def _put_off(self, journey: _Journey) -> Need | None:
        """A copy that cannot start at once may wait for its route, which the job that prompted it may have filled."""
        need = journey.fetch
        if need is None or need.taken or journey.cache is None or journey.read is not None:
            return None
        source, _ = self._paths.nearest(need.sources, need.destination)
        flow = self._paths.soonest(replace(need, sources=(source,)))
        if flow is None or not need.start < flow.start < need.due:
            return None
        need.start = flow.start
        return need

    def _cache_for(self, wanted: Wanted, file: DataFile) -> Address | None:
        if wanted.destination.element is not None and not self._grid.rules.cache:
            return None
        elements = self.usable(tuple(self._grid.storage_at(wanted.destination.site)), file, wanted.unavailable)
        able = [each for each in elements if file.size <= self._grid.storage[each].capacity]
        return max(able, key=lambda each: self._view.room.get(each, self._grid.storage[each].capacity), default=None)

    def _is_at_hand(self, read: Need) -> bool:
        return not self._paths.usual(read.sources[0], read.destination).hops

    def _route(self, needs: list[Need]) -> None:
        if needs and (timed := [need for need in needs if need.due < inf]):
            self.policy.route(timed, self._paths)
        for need in needs:
            if need.due == inf and (flow := self._paths.soonest(need)):
                self._paths.take(need, [flow])

    def _conclude(self, wanted: Wanted, journeys: list[_Journey]) -> Plan:
        """Return the plan for a request whose files have been routed, routing them again if that could help."""
        failed = list(filterfalse(self._is_served, journeys))
        sources = [flow.source for journey in journeys if journey.fetch for _, flow, _ in journey.fetch.taken]
        start = wanted.earliest(sources) if sources and not failed else wanted.start
        if not failed and start <= wanted.start:
            plan = Plan(wanted.job)
            for journey in journeys:
                self._enter(plan, wanted, journey)
            return plan
        for journey in journeys:
            for need in filter(None, (journey.fetch, journey.read)):
                self._paths.give_back(need)
        if not failed:  # a farther source was chosen, whose order takes longer to reach it
            return self.plan([replace(wanted, start=start)])[0]
        cached = {(journey.cache, journey.file.name) for journey in journeys if journey.cache}
        if cached and wanted.destination.element is not None:  # the way through the cache may be what does not fit
            return self.plan([replace(wanted, unavailable=wanted.unavailable | cached)])[0]
        lacking = "path" if failed[0].fetch or failed[0].read else "space"
        return Plan(
            wanted.job, f"no {lacking}: {failed[0].file.name} cannot be brought to {wanted.destination.site} in time"
        )

    def _is_served(self, journey: _Journey) -> bool:
        fetch, read = journey.fetch, journey.read
        for need in (fetch, read):
            if need is None:
                continue
            if not need.taken:
                if need is fetch or not self._is_at_hand(need):
                    return False
                continue
            left = need.file.size
            for _, flow, _ in need.taken:
                left -= flow.size
            if left:
                raise ValueError(f"the flows that {self.policy.name} gave {need.file.name} do not add up to it")
        return fetch is not None or read is not None

    def _enter(self, plan: Plan, wanted: Wanted, journey: _Journey) -> None:
        file, fetch, read, cache = journey.file, journey.fetch, journey.read, journey.cache
        worker, masters = wanted.destination.element, self._grid.masters[file.name]
        if fetch is not None:
            self.add_transfers(plan, fetch, "replica" if cache else "scratch")
            plan.locks += [Lock(flow.source, file, name) for name, flow, _ in fetch.taken if flow.source not in masters]
        if fetch is not None and cache is not None:
            plan.spaces.append(
                Space(cache, file, fetch.taken[0][0], wanted.dispatch_id if worker else None, plan.ready)
            )
        if worker is None:  # no job will tell the site to expect this copy
            notice = Replicate(file, wanted.locations[file.name], tuple(plan.transfers))
            plan.orders.insert(0, Order(self._grid.nics[wanted.destination.site], notice, plan.orders[0].by))
        if read is None:
            plan.supplies.append(Supply(file, "miss", None))
            return
        found = "miss" if cache else "master" if read.sources[0] in masters else "hit"
        plan.supplies.append(Supply(file, found, read.sources[0]))
        if found == "hit":
            plan.locks.append(Lock(read.sources[0], file, wanted.dispatch_id))
        self.add_transfers(plan, read, "read")

    def add_transfers(self, plan: Plan, need: Need, purpose: Purpose) -> None:
        """Enter the flows that a need has been given, with the orders that start them."""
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
