"""Compute and storage elements, as built."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from math import inf
from typing import Any

from actors.platform.links import Link, Sharing
from actors.plugin.policy import Chosen
from tokens import Address, Endpoint, Job

ALL_MEMORY = 2**30
"""Shares of an element's memory are whole numbers out of this, so that their sums are exact."""


@dataclass(frozen=True)
class TapeSpec:
    """A tape library has this many drives, and recalls files to the storage element `buffer`."""

    drives: int
    buffer: Address


@dataclass(frozen=True)
class StorageSpec:
    """This describes a storage element or a tape library as it was built. `grid.storage` has it under its address."""

    address: Address
    site: str
    catalog: Address
    capacity: int
    link: Link | None = None
    eviction: Chosen[Any] | None = None
    """Its own policy, if it does not follow the grid's."""
    rates: tuple[Link, ...] = ()
    """Its limits on reading and on writing, each as a link that transfers cross in one direction."""
    tape: TapeSpec | None = None
    """Only a tape library has this. It has no capacity for replicas, and endless room for what is written to it."""

    @cached_property
    def has_links(self) -> bool:
        return bool(self.link or self.rates)

    def links(self, worker: int | None) -> tuple[Link, ...]:
        """Return the links from the element up to the site's gateway."""
        return self.rates if self.link is None else (*self.rates, self.link)


@dataclass(frozen=True)
class Power:
    """A worker draws these watts: with no core computing, under the least load, with all cores busy, and when off."""

    idle: float
    active: float
    busy: float
    off: float


@dataclass(frozen=True)
class Prices:
    """A site charges these prices, in any one currency."""

    core_hour: float | None = None
    gb_month: float | None = None
    gb_out: float | None = None
    kwh: float | None = None


@dataclass(frozen=True)
class WorkerGroup:
    """The workers of a group are identical. The cores, the memory and the link are those of each one."""

    workers: int
    cores: int
    speed: float
    memory: int | None = None
    bandwidth: float | None = None
    latency: float = 0.0
    link_sharing: Sharing = "duplex"
    power: Power | None = None


@dataclass(frozen=True)
class ComputeSpec:
    """This describes a compute element as it was built. `grid.compute` has it under its `address`.

    It stands at `site`, and has `groups` of like workers, each with `workers`, `cores`, `speed` and `memory`. Workers
    are numbered from 0, through the groups as listed.
    """

    address: Address
    site: str
    groups: tuple[WorkerGroup, ...]
    backbone: Link | None = None
    time_shared: bool = False
    start_overhead: float = 0.0
    end_overhead: float = 0.0
    max_walltime: float | None = None
    _worker_links: dict[int, Link] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def workers(self) -> int:
        """How many workers it has, in all groups."""
        return sum(group.workers for group in self.groups)

    @cached_property
    def cores(self) -> int:
        """How many cores it has, on all workers."""
        return sum(group.workers * group.cores for group in self.groups)

    @cached_property
    def has_worker_links(self) -> bool:
        """Whether any worker has a link of its own."""
        return any(group.bandwidth or group.latency for group in self.groups)

    @cached_property
    def has_links(self) -> bool:
        """Whether data crosses any link between the site's gateway and a worker."""
        return self.has_worker_links or self.backbone is not None

    @cached_property
    def reader(self) -> Endpoint:
        """The worker that would read a job's inputs if the element were idle. Estimates assume this one."""
        return Endpoint(self.site, self.address, self._fastest_first[0][0])

    @cached_property
    def overhead(self) -> float:
        """The seconds for which each job holds its cores before and after it runs."""
        return self.start_overhead + self.end_overhead

    @cached_property
    def has_power(self) -> bool:
        """Whether the power of its workers is given."""
        return any(group.power for group in self.groups)

    def holding_time(self, job: Job, seconds: float) -> float:
        """Return how long a job that needs `seconds` holds its cores, with the overheads and within its wall time."""
        return min(self.start_overhead + seconds, job.walltime or self.max_walltime or inf) + self.end_overhead

    def workers_of(self, group: int) -> range:
        """Return the numbers of the workers in the group with that index."""
        return range(self._group_ends[group] - self.groups[group].workers, self._group_ends[group])

    def memory_share(self, cores: int, memory: int) -> int:
        """Return how much of `ALL_MEMORY` such a job takes, counting remainders too small for another like it."""
        each = memory // cores
        if not each:
            return 0
        usable = sum([workers * _usable_cores(*size, each) for size, workers in self._sizes.items()])
        if usable < self.cores:
            return ALL_MEMORY * cores // max(usable, cores)
        total = sum([inf if own is None else workers * own for (_, own), workers in self._sizes.items()])
        return int(ALL_MEMORY * each * cores // total)

    def group_of(self, worker: int) -> WorkerGroup:
        """Return the group to which the worker of that number belongs."""
        return self.groups[bisect_right(self._group_ends, worker)]

    def speed_for(self, cores: int, memory: int, down: Collection[int] = (), only: float | None = None) -> float:
        """Return the speed of such a job on the idle element without the workers `down`, or 0 if it could not run.

        `only` keeps the job to the cores of one speed.
        """
        each = memory // cores
        for first, group in self._fastest_first:
            if only not in (None, group.speed):
                continue
            usable = _usable_cores(group.cores, group.memory, each) if each else group.cores
            lacking = sum(first <= worker < first + group.workers for worker in down) if down else 0
            cores -= usable * (group.workers - lacking)
            if cores <= 0:
                return group.speed
        return 0.0

    def links(self, worker: int | None) -> tuple[Link, ...]:
        """Return the links from a worker up to the site's gateway."""
        shared = () if self.backbone is None else (self.backbone,)
        if worker is None:
            return shared
        group = self.group_of(worker)
        if not group.bandwidth and not group.latency:
            return shared
        if worker not in self._worker_links:
            name = f"{self.address}/{worker}"
            self._worker_links[worker] = Link(name, group.bandwidth or inf, group.latency, group.link_sharing)
        return (self._worker_links[worker], *shared)

    @cached_property
    def _group_ends(self) -> list[int]:
        return list(accumulate(group.workers for group in self.groups))

    @cached_property
    def _sizes(self) -> Counter[tuple[int, int | None]]:
        """How many workers have each pair of cores and memory. There are far fewer such pairs than groups may be."""
        sizes = Counter[tuple[int, int | None]]()
        for group in self.groups:
            sizes[group.cores, group.memory] += group.workers
        return sizes

    @cached_property
    def _fastest_first(self) -> list[tuple[int, WorkerGroup]]:
        """The groups from the fastest to the slowest, each with the number of its first worker."""
        return sorted(zip([0, *self._group_ends], self.groups, strict=False), key=lambda each: -each[1].speed)


def _usable_cores(cores: int, memory: int | None, memory_per_core: int) -> int:
    """Return how many of one worker's cores its memory can serve."""
    return cores if memory is None else min(cores, memory // memory_per_core)
