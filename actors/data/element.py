"""The StorageElement."""

from dataclasses import dataclass, replace
from itertools import count
from math import inf
from typing import Annotated, Any

from pydantic import Field

from actors.data.eviction import EvictionPolicy
from actors.data.store import Cache
from actors.failures.element import Element
from actors.platform.grid import StorageSpec
from actors.platform.links import Link
from actors.plugin.policy import Chosen, PolicyOf
from actors.plugin.quantities import Bandwidth, Duration, Size
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.records import ReplicaRow
from director import handles
from tokens import (
    Address,
    Admission,
    Admit,
    Alive,
    Claim,
    Claimed,
    Condition,
    Endpoint,
    Pin,
    Release,
    ReplicaAdded,
    ReplicaArrived,
    ReplicaRemoved,
    Restarted,
    SendFile,
    Sending,
    StartTransfer,
    Withdraw,
)


@dataclass(slots=True)
class _Incoming:
    ticket: str
    parts: int = 0


@register
class StorageElement(Element):
    """Keeps master files for ever, and replicas for as long as there is room."""

    class Settings(Element.Settings):
        capacity: Size = Field(description="Room for replicas. Masters use none.")
        bandwidth: Bandwidth | None = Field(None, description="Of its link to the site's gateway; else unlimited.")
        latency: Duration = Field(0.0, description="Of that link.")
        eviction: Annotated[Chosen[EvictionPolicy], PolicyOf("eviction")] | None = Field(
            None, description="In place of policies.eviction."
        )
        catalog: Peer = "catalog"

        def spec(self, address: Address, site: str) -> StorageSpec:
            link = Link(address, self.bandwidth or inf, self.latency) if self.bandwidth or self.latency else None
            return StorageSpec(address, site, self.capacity, link)

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        eviction = self.settings.eviction or self.grid.rules.eviction
        self.cache = Cache(self.settings.capacity, eviction.create(self.stream("eviction")))
        self._incoming: dict[str, _Incoming] = {}
        self._wiped: list[str] = []
        self._reads = (f"{self.address}#{number}" for number in count(1))

    def is_master(self, file: str) -> bool:
        return self.address in self.grid.masters.get(file, ())

    def is_stored(self, file: str) -> bool:
        return self.is_master(file) or (file in self.cache and file not in self._incoming)

    def die(self) -> None:
        for name in list(self._incoming):
            self._remove("withdrawn", name)
        self.cache.release_all()

    def follow(self, condition: Condition, restarted: bool) -> None:
        for name in list(self.cache) if condition.wipe else ():
            self._remove("lost", name)
            self._wiped.append(name)
        if restarted:  # until now the catalog has gone on listing what was lost
            while self._wiped:
                self.send(self.settings.catalog, ReplicaRemoved(self._wiped.pop(), self.address))
            self.send(self.settings.nic, Restarted())
            self.send(self.settings.information, Alive(self.address, self.now, self.now, ()))

    @handles(Claim)
    def on_claim(self, claim: Claim) -> Claimed:
        masters, replicas = [], []
        for file in claim.files:
            if file.name in self.cache:
                self.cache.touch(file.name, self.now, new_use=not claim.repeated)
                self.cache.lock(file.name, claim.lock_for)
                replicas.append(file.name)
            elif self.is_master(file.name):
                masters.append(file.name)
        return Claimed(tuple(masters), tuple(replicas), self.cache.free)

    @handles(Admit)
    def on_admit(self, admit: Admit) -> Admission | None:
        file = admit.file
        here = file.name in self.cache or self.is_master(file.name)
        victims = None if here else self.cache.victims_for(file.size, admit.sparing)
        if victims is None:
            return self._admission(False)
        for victim in victims:
            self._remove("evicted", victim.name)
            self.send(self.settings.catalog, ReplicaRemoved(victim.name, self.address))
        self.cache.add(file, self.now)
        self._incoming[file.name] = _Incoming(admit.ticket)
        self.cache.lock(file.name, _writer(admit.ticket))
        self.cache.lock(file.name, admit.lock_for)
        self._record("admitted", file.name, file.size)
        return self._admission(True)

    @handles(ReplicaArrived)
    def on_replica_arrived(self, arrived: ReplicaArrived) -> Admission | None:
        file, incoming = arrived.file, self._incoming.get(arrived.file.name)
        if incoming is None or incoming.ticket != arrived.ticket:
            return self._admission(False)
        incoming.parts += 1
        if incoming.parts == arrived.parts:
            del self._incoming[file.name]
            self.cache.release(_writer(arrived.ticket))
            self._record("stored", file.name, file.size)
            self.send(self.settings.catalog, ReplicaAdded(file.name, self.address))
        return self._admission(True)

    @handles(Withdraw)
    def on_withdraw(self, withdraw: Withdraw) -> Admission | None:
        incoming = self._incoming.get(withdraw.file.name)
        if incoming is not None and incoming.ticket == withdraw.ticket:
            self._remove("withdrawn", withdraw.file.name)
            self.cache.release(_writer(withdraw.ticket))
        return self._admission(True)

    @handles(Pin)
    def on_pin(self, pin: Pin) -> Admission | None:
        return self._admission(self._use(pin.file.name, pin.holder))

    @handles(Release)
    def on_release(self, release: Release) -> None:
        self.cache.release(release.holder)

    @handles(SendFile)
    def on_send_file(self, request: SendFile) -> Sending:
        delivery, reader = request.delivery, next(self._reads)
        if not self._use(delivery.file.name, reader):
            return Sending(has_it=False)
        if not self.is_master(delivery.file.name):
            unlock = (self.address, Release(reader))
            delivery = replace(
                delivery, on_arrival=(unlock, *delivery.on_arrival), on_abort=(unlock, *delivery.on_abort)
            )
        self.send(self.settings.nic, StartTransfer(Endpoint(self.site, self.address), delivery))
        return Sending(has_it=True)

    def _use(self, file: str, holder: str) -> bool:
        if self.is_stored(file) and not self.is_master(file):
            self.cache.touch(file, self.now, new_use=True)
            self.cache.lock(file, holder)
        return self.is_stored(file)

    def _admission(self, granted: bool) -> Admission | None:
        return Admission(granted, self.cache.free) if self.defer() else None

    def _remove(self, event: str, file: str) -> None:
        self._incoming.pop(file, None)
        self._record(event, file, self.cache.remove(file))

    def _record(self, event: str, file: str, size: int) -> None:
        self.record("replicas", ReplicaRow(self.now, event, file, self.address, size))


def _writer(ticket: str) -> str:
    return f"writing {ticket}"
