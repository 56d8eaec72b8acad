"""A site's door to the network."""

from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from actors.data.replication import ALREADY_THERE, report_remote
from actors.jobs.tracker import pause_after
from actors.platform.grid import NETWORK, GridActor
from actors.plugin.registry import register
from director import Question, handles
from tokens import (
    Address,
    Admit,
    Booking,
    Claim,
    ConnectionsLost,
    DataFile,
    DataVerdict,
    Delivery,
    Endpoint,
    InputLost,
    InputReady,
    Noted,
    Purpose,
    Release,
    RemoteRequest,
    ReplicaArrived,
    Replicate,
    Restarted,
    SendEdge,
    SendFile,
    SendReserved,
    StageInputs,
    StartTransfer,
    Supply,
    Token,
    Withdraw,
)


@dataclass(frozen=True, slots=True)
class FetchEnded(Token):
    ticket: str
    arrived: bool


@dataclass(slots=True)
class _Stay:
    """A job at one of the site's compute elements."""

    name: str
    job: str
    element: Address
    since: float
    inputs: tuple[DataFile, ...]
    worker: Endpoint | None = None
    awaited: dict[str, str] | None = None
    """How it found the files that it had fetched, or joined, while it queued. None until its first request."""
    failing_since: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class _Want:
    """One input of a job that has its cores."""

    stay: _Stay
    file: DataFile
    sources: tuple[Address, ...]
    supply: Supply
    claimed: float


@dataclass(slots=True)
class _Fetch:
    """A file on its way to a cache or a worker."""

    ticket: str
    file: DataFile
    cache: Address | None
    wants: list[_Want] = field(default_factory=list)
    source: Address = ""


@register
class NIC(GridActor):
    """Brings jobs' inputs to the site, joins requests for a file that is on its way, and sends what leaves."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._storage = self.grid.storage_at(self.site)
        self._silent: set[Address] = set()
        self._heard: dict[Address, float] = {}
        self._requests: deque[Callable[[], Awaitable[None] | None]] = deque()
        self._stays: dict[str, _Stay] = {}
        self._fetches: dict[str, _Fetch] = {}
        self._incoming: dict[tuple[Address, str], _Fetch] = {}
        self._given_up: dict[str, float] = {}
        self._tickets = (f"{self.address}#{number}" for number in count(1))

    @handles(StageInputs)
    async def on_stage_inputs(self, request: StageInputs) -> None:
        assert self.sender is not None
        order, job = request.order, request.order.job
        stay = self._stays.setdefault(order.stay, _Stay(order.stay, job.name, self.sender, self.now, job.inputs))
        await self._in_turn(
            partial(self._stage, stay, request.worker, dict(zip(job.inputs, order.sources, strict=True)))
        )

    @handles(Release)
    def on_release(self, release: Release) -> None:
        self._stays.pop(release.holder, None)
        if self._requests:
            self._requests.append(partial(self._tell_storage, release))
        else:
            self._tell_storage(release)

    @handles(ConnectionsLost)
    async def on_connections_lost(self, lost: ConnectionsLost) -> None:
        broken = [stay.name for stay in self._stays.values() if stay.element == lost.element]
        await self.sleep(self.grid.rules.timeout)  # until then they only look idle
        for name in broken:
            self.on_release(Release(name))

    @handles(Restarted)
    def on_restarted(self, _: Restarted) -> None:
        self._silent.discard(self.sender)

    @handles(Replicate)
    async def on_replicate(self, request: Replicate) -> None:
        await self._in_turn(partial(self._replicate, request, self.defer()))

    @handles(FetchEnded)
    async def on_fetch_ended(self, ended: FetchEnded) -> None:
        fetch = self._fetches.pop(ended.ticket, None)
        if fetch is not None:
            await self._in_turn(partial(self._conclude, fetch, ended.arrived))

    @handles(StartTransfer)
    def on_start_transfer(self, request: StartTransfer) -> None:
        self.send(NETWORK, request)

    @handles(SendReserved)
    def on_send_reserved(self, order: SendReserved) -> None:
        assert order.delivery.flow is not None
        start = StartTransfer(Endpoint(self.site, order.source), order.delivery)
        self.send(NETWORK, start, at=max(order.delivery.flow.start, self.now))

    @handles(SendEdge)
    def on_send_edge(self, order: SendEdge) -> Noted | None:
        flow = order.transfer.delivery.flow
        self.send(NETWORK, order.transfer, at=self.now if flow is None else max(flow.start, self.now))
        return Noted() if self.defer() else None

    async def _in_turn(self, serve: Callable[[], Awaitable[None]]) -> None:
        """One request at a time, or two of one instant would both find a file absent and fetch it twice."""
        self._requests.append(serve)
        if len(self._requests) == 1:
            while self._requests:
                if conversation := self._requests[0]():
                    await conversation
                self._requests.popleft()

    def _tell_storage(self, token: Token) -> None:
        for element in self._storage:
            self.send(element, token)

    async def _ask_storage(self, element: Address, token: Token) -> Any:
        """None if it is silent, which it is then taken to be until it says that it is back."""
        if element in self._silent:
            return None
        self._silent.add(element)
        answer = await self.try_asking(element, token)
        if answer is not None:
            self._silent.discard(element)
            self._heard[element] = self.now
        return answer

    async def _claim(self, claim: Claim) -> tuple[dict[str, tuple[Address | None, str]], dict[Address, int]]:
        """Where each file is here and how it was found, and each element's free room."""
        held: dict[str, tuple[Address | None, str]] = {}
        free = {}
        for storage in self._storage:
            if claimed := await self._ask_storage(storage, claim):
                for name in claimed.masters:
                    held[name] = storage, "master"
                for name in claimed.replicas:
                    held[name] = storage, "joined" if (storage, name) in self._incoming else "hit"
                free[storage] = claimed.free
        return held, free

    async def _stage(self, stay: _Stay, worker: Endpoint | None, files: dict[DataFile, tuple[Address, ...]]) -> None:
        if stay.name not in self._stays:
            return
        stay.worker, lock_for = worker, None if worker is None else stay.name
        is_first, awaited = stay.awaited is None, stay.awaited or {}
        stay.awaited = awaited
        # All that is here is claimed first, so that making room for one input cannot evict another.
        held, free = await self._claim(Claim(tuple(files), lock_for, repeated=not is_first))
        for file, sources in files.items():
            element, found = held.get(file.name, (None, "miss"))
            if found == "miss" and is_first:
                report_remote(self, RemoteRequest(file, self.site, self.grid.storage[sources[0]].site))
            if found == "miss" and self.grid.rules.cache:
                element = await self._cache(
                    Admit(file, next(self._tickets), lock_for, stay.inputs), free, stay.job, sources
                )
            if worker is not None:
                supply = Supply(file.name, found if found == "miss" else awaited.get(file.name, found), element)
                self._supply(_Want(stay, file, sources, supply, self._heard.get(element or "", self.now)))
            elif element is not None and found in ("miss", "joined"):
                awaited[file.name] = found

    async def _replicate(self, request: Replicate, asker: Question | None) -> None:
        held, free = await self._claim(Claim((request.file,), None, repeated=True))
        element = (
            None
            if held
            else await self._cache(Admit(request.file, next(self._tickets), None), free, "", request.sources)
        )
        if asker is not None:
            self.answer(
                asker, DataVerdict(Booking()) if element else DataVerdict(None, ALREADY_THERE if held else "no space")
            )

    async def _cache(
        self, admit: Admit, free: dict[Address, int], job: str, sources: tuple[Address, ...]
    ) -> Address | None:
        """Have the file brought to the storage element with most free room that will take it, if any."""
        for element in sorted(free, key=free.__getitem__, reverse=True):
            if admission := await self._ask_storage(element, admit):
                free[element] = admission.free
                if admission.granted:
                    fetch = self._incoming[element, admit.file.name] = _Fetch(admit.ticket, admit.file, element)
                    self.spawn(self._pull(fetch, Endpoint(self.site, element), "replica", job, sources))
                    return element
        return None

    def _supply(self, want: _Want) -> None:
        element, worker = want.supply.element, want.stay.worker
        assert worker is not None
        if element is None:
            fetch = _Fetch(next(self._tickets), want.file, None, [want])
            self.spawn(self._pull(fetch, worker, "scratch", want.stay.job, want.sources))
        elif (element, want.file.name) in self._incoming:
            self._incoming[element, want.file.name].wants.append(want)
        elif self.grid.topology.route(Endpoint(self.site, element), worker).hops:
            fetch = _Fetch(next(self._tickets), want.file, None, [want])
            self.send(
                NETWORK,
                StartTransfer(Endpoint(self.site, element), self._delivery(fetch, worker, "read", want.stay.job)),
            )
        else:
            self._hand_over(want)

    def _hand_over(self, want: _Want) -> None:
        self._given_up.pop(want.file.name, None)
        self.send(want.stay.element, InputReady(want.stay.name, want.file, want.supply, want.claimed))

    def _delivery(self, fetch: _Fetch, destination: Endpoint, purpose: Purpose, job: str) -> Delivery:
        self._fetches[fetch.ticket] = fetch
        arrival, abort = (((self.address, FetchEnded(fetch.ticket, arrived)),) for arrived in (True, False))
        return Delivery(fetch.file, destination, purpose, job, arrival, abort)

    async def _pull(
        self, fetch: _Fetch, to: Endpoint, purpose: Purpose, job: str, sources: tuple[Address, ...]
    ) -> None:
        request = SendFile(self._delivery(fetch, to, purpose, job))
        for fetch.source in sources:
            answer = await self.try_asking(fetch.source, request)
            if fetch.ticket not in self._fetches or (answer is not None and answer.has_it):
                return
        await self.on_fetch_ended(FetchEnded(fetch.ticket, False))

    async def _conclude(self, fetch: _Fetch, arrived: bool) -> None:
        if fetch.cache is not None:
            if arrived:
                stored = await self._ask_storage(fetch.cache, ReplicaArrived(fetch.file, fetch.ticket))
                arrived = stored is not None and stored.granted
            if not arrived:
                self.send(fetch.cache, Withdraw(fetch.file, fetch.ticket))
            if self._incoming.get((fetch.cache, fetch.file.name)) is fetch:
                del self._incoming[fetch.cache, fetch.file.name]
        for want in fetch.wants:
            if want.stay.name not in self._stays:
                continue
            if not arrived:
                self.spawn(self._try_again(want, fetch.source))
            elif fetch.cache is None:
                self._hand_over(want)
            else:
                self._supply(want)

    async def _try_again(self, want: _Want, failed: Address) -> None:
        """From the start, since the cache may be what has died, and with the source that failed last."""
        name = want.file.name
        waited = self.now - want.stay.failing_since.setdefault(name, self.now)
        if waited >= self.grid.rules.give_up:
            self._given_up[name] = self.now
        if want.stay.since <= self._given_up.get(name, -1.0):  # those that queued behind it do not each wait again
            self.send(want.stay.element, InputLost(want.stay.name, want.file.name, for_good=True))
            return
        await self.sleep(pause_after(waited))
        sources = tuple(sorted(want.sources, key=lambda source: source == failed))
        await self._in_turn(partial(self._stage, want.stay, want.stay.worker, {want.file: sources}))
