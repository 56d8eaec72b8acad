"""The StorageElement."""

from dataclasses import dataclass, replace
from math import inf
from typing import Annotated, Any

from pydantic import Field

from actors.grid import GridActor, StorageSpec
from actors.network.links import Link
from actors.policy import Chosen, PolicyOf
from actors.quantities import Bandwidth, Duration, Size
from actors.records import ReplicaRow
from actors.registry import register
from actors.settings import Peer
from actors.storage.cache import Cache
from actors.storage.eviction import EvictionPolicy
from director import handles
from tokens import (
    Address,
    Admission,
    Admit,
    Claim,
    Claimed,
    Endpoint,
    FileMissing,
    Pin,
    Release,
    ReplicaAdded,
    ReplicaArrived,
    ReplicaRemoved,
    SendFile,
    SendReserved,
    StartTransfer,
    Token,
    Withdraw,
)


@dataclass(frozen=True, slots=True)
class ReadEnded(Token):
    file: str


@register
class StorageElement(GridActor):
    """Keeps master files for ever, and replicas for as long as there is room."""

    class Settings(GridActor.Settings):
        capacity: Size = Field(description="Room for replicas. Masters use none.")
        bandwidth: Bandwidth | None = Field(None, description="Of its link to the site's gateway; else unlimited.")
        latency: Duration = Field(0.0, description="Of that link.")
        eviction: Annotated[Chosen[EvictionPolicy], PolicyOf("eviction")] | None = Field(
            None, description="In place of policies.eviction."
        )
        nic: Peer = "nic"
        catalog: Peer = "catalog"

        def spec(self, address: Address, site: str) -> StorageSpec:
            link = Link(address, self.bandwidth or inf, self.latency) if self.bandwidth or self.latency else None
            return StorageSpec(address, site, self.capacity, link)

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        eviction = self.settings.eviction or self.grid.rules.eviction
        self.cache = Cache(self.settings.capacity, eviction.create(self.stream("eviction")))
        self._incoming: dict[str, int] = {}  # with the parts that have arrived
        self._locked_by: dict[str, list[str]] = {}

    def is_master(self, file: str) -> bool:
        return self.address in self.grid.masters.get(file, ())

    @handles(Claim)
    def on_claim(self, claim: Claim) -> Claimed:
        replicas = tuple(file.name for file in claim.files if file.name in self.cache)
        for name in replicas:
            self.cache.touch(name, self.now, new_use=not claim.repeated)
            self._lock_for(claim.lock_for, name)
        return Claimed(tuple(file.name for file in claim.files if self.is_master(file.name)), replicas, self.cache.free)

    @handles(Admit)
    def on_admit(self, admit: Admit) -> Admission:
        file = admit.file
        here = file.name in self.cache or self.is_master(file.name)
        victims = None if here else self.cache.victims_for(file.size, admit.sparing)
        if victims is None:
            return Admission(False, self.cache.free)
        for victim in victims:
            self.cache.remove(victim.name)
            self._record("evicted", victim.name, victim.size)
            self.send(self.settings.catalog, ReplicaRemoved(victim.name, self.address))
        self.cache.add(file, self.now)
        self.cache.lock(file.name)  # while it is written
        self._incoming[file.name] = 0
        self._lock_for(admit.lock_for, file.name)
        self._record("admitted", file.name, file.size)
        return Admission(True, self.cache.free)

    @handles(ReplicaArrived)
    def on_replica_arrived(self, arrived: ReplicaArrived) -> None:
        file = arrived.file
        self._incoming[file.name] += 1
        if self._incoming[file.name] < arrived.parts:
            return
        del self._incoming[file.name]
        self.cache.unlock(file.name)
        self._record("stored", file.name, file.size)
        self.send(self.settings.catalog, ReplicaAdded(file.name, self.address))

    @handles(Withdraw)
    def on_withdraw(self, withdraw: Withdraw) -> Admission:
        file = withdraw.file
        del self._incoming[file.name]
        self.cache.unlock(file.name)
        self.cache.remove(file.name)
        self._record("withdrawn", file.name, file.size)
        return Admission(True, self.cache.free)

    @handles(Pin)
    def on_pin(self, pin: Pin) -> Admission:
        name = pin.file.name
        stored = name in self.cache and name not in self._incoming
        if stored:
            self.cache.touch(name, self.now, new_use=True)
            self._lock_for(pin.holder, name)
        return Admission(stored, self.cache.free)

    @handles(SendReserved)
    def on_send_reserved(self, order: SendReserved) -> None:
        assert order.delivery.flow is not None
        start = StartTransfer(Endpoint(self.site, self.address), order.delivery)
        self.send(self.settings.nic, start, at=order.delivery.flow.start)

    @handles(Release)
    def on_release(self, release: Release) -> None:
        for name in self._locked_by.pop(release.job, ()):
            self.cache.unlock(name)

    @handles(SendFile)
    def on_send_file(self, request: SendFile) -> FileMissing | None:
        delivery, name = request.delivery, request.delivery.file.name
        if not self.is_master(name):
            if name not in self.cache or name in self._incoming:
                return FileMissing(request)
            self.cache.touch(name, self.now, new_use=True)
            self.cache.lock(name)
            delivery = replace(delivery, on_arrival=((self.address, ReadEnded(name)), *delivery.on_arrival))
        self.send(self.settings.nic, StartTransfer(Endpoint(self.site, self.address), delivery))
        return None

    @handles(ReadEnded)
    def on_read_ended(self, ended: ReadEnded) -> None:
        self.cache.unlock(ended.file)

    def _lock_for(self, job: str | None, file: str) -> None:
        if job is not None:
            self.cache.lock(file)
            self._locked_by.setdefault(job, []).append(file)

    def _record(self, event: str, file: str, size: int) -> None:
        self.record("replicas", ReplicaRow(self.now, event, file, self.address, size))
