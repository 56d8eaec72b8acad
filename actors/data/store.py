"""The bookkeeping of a storage element's replicas."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import count

from actors.data.eviction import CachedFile, EvictionPolicy
from tokens import DataFile


class Cache:
    """Replicas in order of use, with their locks. A replica takes its room from when it is admitted."""

    def __init__(self, capacity: int, policy: EvictionPolicy) -> None:
        self.capacity = capacity
        self.free = capacity
        self._policy = policy
        self._replicas: OrderedDict[str, CachedFile] = OrderedDict()
        self._locks: dict[str, set[str]] = {}
        self._locked_by: dict[str, list[str]] = {}
        self._arrivals = count()

    def __contains__(self, name: str) -> bool:
        return name in self._replicas

    def add(self, file: DataFile, now: float) -> None:
        self._replicas[file.name] = CachedFile(file.name, file.size, next(self._arrivals), now, uses=1)
        self.free -= file.size

    def __iter__(self) -> Iterator[str]:
        return iter(self._replicas)

    def remove(self, name: str) -> int:
        """Returns its size."""
        size = self._replicas.pop(name).size
        self._locks.pop(name, None)
        self.free += size
        return size

    def touch(self, name: str, now: float, *, new_use: bool) -> None:
        _, size, arrival, _, uses = self._replicas.pop(name)
        self._replicas[name] = CachedFile(name, size, arrival, now, uses + new_use)

    def lock(self, name: str, holder: str | None) -> None:
        if holder is not None:
            self._locks.setdefault(name, set()).add(holder)
            self._locked_by.setdefault(holder, []).append(name)

    def release(self, holder: str) -> None:
        for name in self._locked_by.pop(holder, ()):
            holders = self._locks.get(name, set())
            holders.discard(holder)
            if not holders:
                self._locks.pop(name, None)

    def release_all(self) -> None:
        self._locks.clear()
        self._locked_by.clear()

    def victims_for(self, size: int, sparing: Iterable[DataFile]) -> list[CachedFile] | None:
        """The replicas to evict so that `size` fits, or None if the policy cannot make that much room."""
        missing = size - self.free
        if missing <= 0:
            return []
        if size > self.capacity:
            return None
        victims: dict[str, CachedFile] = {}
        kept = {file.name for file in sparing}

        def may_go(replica: CachedFile) -> bool:
            return replica.name not in self._locks and replica.name not in kept

        for victim in self._policy.victims(filter(may_go, self._replicas.values())):
            if not may_go(victim) or victim.name in victims or self._replicas.get(victim.name) != victim:
                raise ValueError(f"the policy {self._policy.name} chose {victim.name}, which it was not offered")
            victims[victim.name] = victim
            missing -= victim.size
            if missing <= 0:
                return list(victims.values())
        return None
