"""A site's door to the network."""

from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from actors.grid import NETWORK, GridActor
from actors.records import InputRow
from actors.registry import register
from actors.replication.service import ALREADY_THERE, report_remote
from director import Question, handles
from tokens import (
    Address,
    Admission,
    Admit,
    Booking,
    Claim,
    Claimed,
    DataFile,
    DataVerdict,
    Delivery,
    Endpoint,
    FileMissing,
    InputReady,
    RemoteRequest,
    ReplicaArrived,
    Replicate,
    SendFile,
    StageInputs,
    StartTransfer,
)


class _Reader(NamedTuple):
    job: str
    worker: Endpoint


@register
class NIC(GridActor):
    """Brings jobs' inputs to the site, joins requests for a file that is on its way, and sends what leaves."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._storage = self.grid.storage_at(self.site)
        self._requests: deque[Callable[[], Awaitable[None]]] = deque()
        self._incoming: dict[str, list[_Reader]] = {}
        self._awaited_in_queue: dict[str, dict[str, str]] = {}

    @handles(StageInputs)
    async def on_stage_inputs(self, request: StageInputs) -> None:
        await self._in_turn(partial(self._stage, request))

    @handles(Replicate)
    async def on_replicate(self, request: Replicate) -> None:
        await self._in_turn(partial(self._replicate, request, self.defer()))

    @handles(ReplicaArrived)
    def on_replica_arrived(self, arrived: ReplicaArrived) -> None:
        self.send(arrived.element, arrived)
        for reader in self._incoming.pop(arrived.file.name):
            self._read(arrived.file, arrived.element, reader)

    @handles(FileMissing)
    def on_file_missing(self, missing: FileMissing) -> None:
        self._fetch(missing.request.delivery, missing.request.fallbacks)

    @handles(StartTransfer)
    def on_start_transfer(self, request: StartTransfer) -> None:
        self.send(NETWORK, request)

    async def _in_turn(self, serve: Callable[[], Awaitable[None]]) -> None:
        """One request at a time, or two of one instant would both find a file absent and fetch it twice."""
        self._requests.append(serve)
        if len(self._requests) == 1:
            while self._requests:
                await self._requests[0]()
                self._requests.popleft()

    async def _replicate(self, request: Replicate, asker: Question | None) -> None:
        free, refusal = {}, ""
        for storage in self._storage:
            claimed: Claimed = await self.ask(storage, Claim((request.file,), None, repeated=True))
            free[storage] = claimed.free
            refusal = ALREADY_THERE if claimed.masters or claimed.replicas else refusal
        element = None if refusal else await self._admit(Admit(request.file, None), free)
        if element is not None:
            self._cache(request.file, element, "", request.sources)
        if asker is not None:
            self.answer(asker, DataVerdict(Booking()) if element else DataVerdict(None, refusal or "no space"))

    def _cache(self, file: DataFile, element: Address, job: str, sources: tuple[Address, ...]) -> None:
        self._incoming[file.name] = []
        arrival = ((self.address, ReplicaArrived(file, element)),)
        self._fetch(Delivery(file, Endpoint(self.site, element), "replica", job, arrival), sources)

    async def _stage(self, request: StageInputs) -> None:
        job = request.order.job
        reader = None if request.worker is None else _Reader(job.name, request.worker)
        lock_for = None if reader is None else job.name
        earlier = self._awaited_in_queue.pop(job.name, None)

        # All that is here is claimed first, so that making room for one input cannot evict another.
        held: dict[str, tuple[Address | None, str]] = {}
        free: dict[Address, int] = {}
        for storage in self._storage:
            claimed: Claimed = await self.ask(storage, Claim(job.inputs, lock_for, repeated=earlier is not None))
            held |= dict.fromkeys(claimed.masters, (storage, "master"))
            held |= {name: (storage, "joined" if name in self._incoming else "hit") for name in claimed.replicas}
            free[storage] = claimed.free

        awaited = earlier or {}
        for file, sources in zip(job.inputs, request.order.sources, strict=True):
            element, found = held.get(file.name, (None, "miss"))
            if found == "miss" and earlier is None:
                report_remote(self, RemoteRequest(file, self.site, self.grid.storage[sources[0]].site))
            if found == "miss" and self.grid.rules.cache:
                element = await self._admit(Admit(file, lock_for, job.inputs), free)
                if element is not None:
                    self._cache(file, element, job.name, sources)
            if reader is not None:
                outcome = found if found == "miss" else awaited.get(file.name, found)
                self.record("inputs", InputRow(job.name, file.name, self.site, outcome, element, self.now))
                self._supply(file, element, sources, reader)
            elif element is not None and found in ("miss", "joined"):
                awaited[file.name] = found
        if reader is None:
            self._awaited_in_queue[job.name] = awaited

    async def _admit(self, request: Admit, free: dict[Address, int]) -> Address | None:
        """The storage element that will cache the file: of those that can, the one with most free room."""
        for element in sorted(free, key=free.__getitem__, reverse=True):
            admission: Admission = await self.ask(element, request)
            free[element] = admission.free
            if admission.granted:
                return element
        return None

    def _supply(self, file: DataFile, element: Address | None, sources: tuple[Address, ...], reader: _Reader) -> None:
        if element is None:
            self._fetch(_to_worker(file, reader, None), sources)
        elif file.name in self._incoming:
            self._incoming[file.name].append(reader)
        else:
            self._read(file, element, reader)

    def _read(self, file: DataFile, element: Address, reader: _Reader) -> None:
        delivery = _to_worker(file, reader, element)
        source = Endpoint(self.site, element)
        if self.grid.topology.route(source, reader.worker).hops:
            self.send(NETWORK, StartTransfer(source, delivery))
        else:
            self.send(*delivery.on_arrival[0])

    def _fetch(self, delivery: Delivery, sources: tuple[Address, ...]) -> None:
        self.send(sources[0], SendFile(delivery, sources[1:]))


def _to_worker(file: DataFile, reader: _Reader, element: Address | None) -> Delivery:
    assert reader.worker.element is not None
    ready = (reader.worker.element, InputReady(reader.job, file, element))
    return Delivery(file, reader.worker, "scratch" if element is None else "read", reader.job, (ready,))
