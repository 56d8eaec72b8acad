"""What is fixed before a run starts, and so known to every actor: the outcome of EDGSim's registration phase."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from actors.plugin import settings
from director import Actor, AskTimeout
from tokens import Address, DataFile, Job, Locations, Token, Workflow

if TYPE_CHECKING:
    from actors.data.eviction import EvictionPolicy
    from actors.data.replication_policies import ReplicationPolicy
    from actors.failures.detectors import Detector
    from actors.failures.sources import FailureSource
    from actors.jobs.tracker import RecoverySettings
    from actors.platform.hardware import ComputeSpec
    from actors.platform.links import Link
    from actors.platform.topology import Topology
    from actors.plugin.policy import Chosen
    from actors.scheduling.reserved.data_policies import DataPolicy
    from actors.scheduling.workflows.policies import Planner

Scope: TypeAlias = str | tuple[str, str | None] | None
"""Whom a service is for: a site, ("vo", name), ("user", name or None for the default one), or None for the grid."""

DEFAULT_VO = "default"
FAILURES: Address = "failures"
"""The one FailureInjector, where failures are declared."""
NETWORK: Address = "network"
"""The one Network actor. It stands at no site, so tokens to and from it take no time."""


@dataclass(frozen=True)
class StorageSpec:
    address: Address
    site: str
    capacity: int
    link: Link | None = None

    def links(self, worker: int | None) -> tuple[Link, ...]:
        """From the element up to the site's gateway."""
        return () if self.link is None else (self.link,)


@dataclass(frozen=True)
class Rules:
    """The scenario's policies and periods."""

    broker: Chosen[Any] | None
    site_scheduler: Chosen[Any] | None
    data_scheduler: Chosen[DataPolicy] | None
    replication: Chosen[ReplicationPolicy]
    eviction: Chosen[EvictionPolicy]
    start: Literal["first-input", "all-inputs"]
    cache: bool
    source: Literal["master", "nearest"] | None
    planner: Chosen[Planner]
    handoff: Literal["direct", "via-broker"]
    information_period: float
    give_up: float
    detection: Chosen[Detector] | None
    """None where no failures, detection or recovery are declared; nothing is then watched or timed."""
    recovery: RecoverySettings

    @cached_property
    def timeout(self) -> float | None:
        return None if self.detection is None else float(dict(self.detection.settings)["timeout"])


class Service(NamedTuple):
    """The actor that has one of the model's roles."""

    scope: Scope
    role: str
    address: Address
    type: type


class Mismatch(ValueError):
    """A policy that means nothing in the model."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(reason)
        self.key = key


@dataclass(frozen=True)
class Grid:
    """Read-only facts. Whatever changes during a run is learnt by tokens instead."""

    sites: tuple[str, ...]
    services: str
    topology: Topology
    compute: Mapping[Address, ComputeSpec]
    storage: Mapping[Address, StorageSpec]
    files: Mapping[str, DataFile]
    masters: Mapping[str, tuple[Address, ...]]
    users: Mapping[str, str]
    """Each user's site."""
    jobs: Sequence[Job]
    """The workload in order of submission, with the tasks of workflows."""
    workflows: Sequence[Workflow]
    rules: Rules
    parents: Mapping[str, str]
    """For a site in a hierarchy of tiers, the one above it."""
    roles: Sequence[Service]
    vos: Mapping[str, str]
    """Each site's virtual organisation."""
    user_vos: Mapping[str, Sequence[str]]
    """For the users that have any, primary first."""
    failures: Sequence[FailureSource]

    def site_of(self, address: Address) -> str | None:
        """The site whose name is the longest that the address begins with."""
        name = address.rpartition(".")[0]
        while name and name not in self._storage_by_site:
            name = name.rpartition(".")[0]
        return name or None

    def storage_at(self, site: str) -> list[Address]:
        return list(self._storage_by_site[site])

    def service(self, kind: str | type, scope: Scope) -> Address | None:
        """The actor with a role, or else the first of a type, for that scope."""
        return self._services.get((kind, scope))

    def scope_of(self, address: Address) -> Scope:
        return self._scopes.get(address)

    def link(self, name: str) -> Link:
        """A link between sites, of an element (`ral.se`) or of a worker (`ral.ce/0`). Raises KeyError."""
        if name not in self._links:
            address, _, number = name.rpartition("/")
            element = self.compute.get(address)
            if element is not None and number.isdecimal() and len(number) < 10 and int(number) < element.workers:
                inside = element.links(int(number))
            else:
                inside = (self.compute.get(name) or self.storage[name]).links(None)
            self._links.update((link.name, link) for link in inside)
        return self._links[name]

    def latency(self, sender: Address, receiver: Address) -> float:
        """How long a token takes from one actor to another."""
        latency = self._latencies.get((sender, receiver))
        if latency is None:
            source, destination = self.site_of(sender), self.site_of(receiver)
            latency = self.topology.between(source, destination).latency if source and destination else 0.0
            self._latencies[sender, receiver] = latency
        return latency

    def sources(self, locations: Locations, site: str) -> tuple[Address, ...]:
        """Where `site` should fetch a file from, best first. A replica may be gone by then; a master never is."""
        if self.rules.source == "master":
            return locations.masters
        storage, between = self.storage, self.topology.between
        remote = [each for each in locations.replicas if storage[each].site != site]
        return tuple(sorted([*locations.masters, *remote], key=lambda each: between(storage[each].site, site).distance))

    def jobs_of(self, scope: Scope) -> Sequence[Job]:
        """Those of the workload that are submitted at a site, by a user, or in the whole grid."""
        if scope is None:
            return [job for job in self.jobs if job.task is None] if self.workflows else self.jobs
        return self._jobs_by_scope.get(scope, ())

    def workflows_of(self, scope: Scope) -> list[Workflow]:
        return [
            each
            for each in self.workflows
            if scope in (None, self.home_of(each.tasks[0]), ("user", each.tasks[0].user))
        ]

    def home_of(self, job: Job) -> str:
        """The site of the job's user."""
        return self.services if job.user is None else self.users[job.user]

    @cached_property
    def _links(self) -> dict[str, Link]:
        return {link.name: link for link in self.topology.links}

    @cached_property
    def _latencies(self) -> dict[tuple[Address, Address], float]:
        return {}

    @cached_property
    def _services(self) -> dict[tuple[str | type, Scope], Address]:
        kinds: list[tuple[Any, Service]] = [
            (kind, each) for each in reversed(self.roles) for kind in (each.role, *each.type.__mro__)
        ]
        return {(kind, each.scope): each.address for kind, each in kinds}

    @cached_property
    def _scopes(self) -> dict[Address, Scope]:
        return {each.address: each.scope for each in self.roles}

    @cached_property
    def _jobs_by_scope(self) -> dict[Scope, list[Job]]:
        by_scope: dict[Scope, list[Job]] = {}
        for job in self.jobs_of(None):
            by_scope.setdefault(job.origin or self.home_of(job), []).append(job)
            by_scope.setdefault(("user", job.user), []).append(job)
        return by_scope

    @cached_property
    def _storage_by_site(self) -> dict[str, list[Address]]:
        by_site: dict[str, list[Address]] = {site: [] for site in self.sites}
        for element in self.storage.values():
            by_site[element.site].append(element.address)
        return by_site


class GridActor(Actor):
    """An actor that stands at a site, knows the `grid`, and has the `settings` that its `Settings` class declares."""

    class Settings(settings.Settings):
        pass

    @classmethod
    def consults(cls, settings: Any, grid: Grid) -> Iterable[str]:
        """The keys under `policies` that such an actor follows. Raises `Mismatch` for a choice that it cannot."""
        return ()

    def __init__(self, **given: Any) -> None:
        super().__init__()
        if not isinstance(self.context, Grid):
            raise TypeError(f"{type(self).__name__} needs a grid; add it to a Director made by topologies.build")
        self.grid: Grid = self.context
        self.settings: Any = self.Settings.model_validate(given)
        site = self.grid.site_of(self.address)
        if site is None:
            raise ValueError(f"{self.address} is at no site; name it as in {self.grid.services}.{self.address}")
        self.site: str = site

    def patience(self, other: Address) -> float | None:
        """How long to wait for an answer from `other`; None where nothing can fail."""
        timeout, latency = self.grid.rules.timeout, self.grid.latency
        return timeout and timeout + latency(self.address, other) + latency(other, self.address)

    async def try_asking(self, other: Address, token: Token) -> Any:
        """The answer, or None if `other` is silent."""
        try:
            return await self.ask(other, token, timeout=self.patience(other))
        except AskTimeout:
            return None

    async def try_asking_all(self, others: Collection[Address], token: Token) -> list[Any]:
        """The same of several at once, waiting as long as the farthest needs."""
        patience = max((self.patience(other) or 0.0 for other in others), default=0.0) or None
        return await self.ask_all([(other, token) for other in others], timeout=patience)
