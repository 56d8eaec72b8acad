"""What one storage element holds."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from actors.data.eviction import CachedFile, EvictionPolicy
from actors.platform.hardware import StorageSpec
from tokens import DataFile, Endpoint

_ENDLESS = 10**30
_Place: TypeAlias = "tuple[Any, int, Replica]"
"""A replica's place in the order of eviction is its rank, and then its recency."""


@dataclass(slots=True, eq=False, repr=False)
class Replica:
    """A replica is a copy of a file. Its room is `promised` to a booking, or taken as it is `incoming` or `stored`."""

    file: DataFile
    store: Store
    state: Literal["promised", "incoming", "stored", "gone"]
    arrival: int
    last_used: float
    recency: int
    uses: int = 1
    locks: int = 0
    parts: int = 0
    """How many transfers have yet to bring their parts of it."""
    ticket: str = ""
    """With a reservation, the name by which its room was promised."""
    victims: Collection[Replica] = ()
    """While it is only promised, the replicas that will make way for it."""
    is_doomed: bool = False
    """Whether it is the victim of a promised replica, and so is about to be evicted."""
    is_protected: bool = False
    is_permanent: bool = False
    """Whether its protection will never end."""
    is_expired: bool = False
    """Whether it is to be deleted as soon as it is unlocked."""
    waiters: tuple[Callable[[bool], None], ...] = ()
    """Each of these is called with True when the replica is stored, or with False when it is given up."""
    place: _Place | None = None
    """Its place among the replicas that may be evicted."""

    @property
    def is_new(self) -> bool:
        """Whether it has room, but nothing has been asked to bring it yet."""
        return self.state == "incoming" and not self.parts

    def view(self) -> CachedFile:
        """Return what an eviction policy sees of this replica."""
        file = self.file
        return tuple.__new__(CachedFile, (file.name, file.size, self.arrival, self.last_used, self.uses, file.tags))

    def __repr__(self) -> str:
        return f"<{self.state} replica of {self.file.name}>"


class Master(Struct, eq=False):
    """This stands for any of the files that a store has had from the start. They take no room and need no locks."""

    store: Store
    state: Literal["stored"] = "stored"


LocalCopy: TypeAlias = Replica | Master


class Store:
    """A store holds the replicas of one storage element, and the order in which they may be evicted."""

    def __init__(self, spec: StorageSpec, policy: EvictionPolicy) -> None:
        self.spec = spec
        self.address = spec.address
        self.endpoint = Endpoint(spec.site, spec.address)
        self.capacity = self.free = _ENDLESS if spec.tape else spec.capacity
        self.protected = self.permanent = 0
        """The bytes that are protected now, and how many of them are protected for ever."""
        self.master = Master(self)
        self.deleted_masters: set[str] = set()
        self.is_down = False
        self.replicas: dict[str, Replica] = {}
        self.unsorted: dict[Replica, None] = {}
        """The replicas that have been used, locked or unlocked since room was last made."""
        self._policy = policy
        self._evictable: list[_Place] = []
        """This heap has the `place` of each replica that may be evicted, among older places that no longer count."""
        self._offered: list[_Place] = []
        """The places that were taken off the heap when room was last made."""
        self._evictable_bytes = 0
        self.counter = 0
        """This goes up with each admission and each use, and so orders even those of one instant."""

    def add(self, file: DataFile, now: float) -> Replica:
        """Enter a replica as promised. The caller must make its room."""
        self.counter += 1
        replica = self.replicas[file.name] = Replica(file, self, "promised", self.counter, now, self.counter)
        return replica

    def remove(self, replica: Replica) -> None:
        """Mark a replica as gone. The caller must free its room."""
        del self.replicas[replica.file.name]
        replica.state = "gone"
        if replica.is_protected:
            self.protected -= replica.file.size
        if replica.is_permanent:
            self.permanent -= replica.file.size
        self.unsorted[replica] = None

    def victims_for(self, size: int, sparing: Collection[DataFile]) -> list[Replica] | None:
        """Return the replicas to evict so that `size` bytes fit, or None if the policy cannot make that much room."""
        missing = size - self.free
        if missing <= 0:
            return []
        self._sort()
        if missing > self._evictable_bytes:
            return None
        offered: dict[str, Replica] = {}
        victims = []
        for chosen in self._policy.victims(self._offers(offered, sparing)):
            if (victim := offered.pop(chosen.name, None)) is None:
                raise ValueError(f"the policy {self._policy.name} chose {chosen.name}, which it was not offered")
            victims.append(victim)
            missing -= victim.file.size
            if missing <= 0:
                return victims
        return None

    def _offers(self, offered: dict[str, Replica], sparing: Collection[DataFile]) -> Iterator[CachedFile]:
        """Yield the replicas that may be evicted, in order, and enter each in `offered`."""
        while self._evictable:
            place = heappop(self._evictable)
            replica = place[2]
            if replica.place is place:
                self._offered.append(place)
                if replica.file not in sparing:
                    offered[replica.file.name] = replica
                    yield replica.view()

    def _sort(self) -> None:
        """Bring the order of eviction up to date.

        This is put off until room is needed, since a popular file is used many times between two evictions.
        """
        rank, heap = self._policy.rank, self._evictable
        for replica in self.unsorted:
            if replica.place is not None:
                self._evictable_bytes -= replica.file.size
                replica.place = None
            if not replica.locks and replica.state == "stored" and not replica.is_protected:
                replica.place = 0 if rank is None else rank(replica.view()), replica.recency, replica
                heappush(heap, replica.place)
                self._evictable_bytes += replica.file.size
        for place in self._offered:
            if place[2].place is place:
                heappush(heap, place)
        self.unsorted, self._offered = {}, []
        if len(heap) > 2 * len(self.replicas):
            heap[:] = [place for place in heap if place[2].place is place]
            heapify(heap)
