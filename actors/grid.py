"""What is fixed before a run starts, and so known to every actor: the outcome of EDGSim's registration phase."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from actors import settings
from director import Actor
from tokens import Address, DataFile, Job

if TYPE_CHECKING:
    from actors.brokering.policies import BrokerPolicy
    from actors.compute.hardware import ComputeSpec
    from actors.network.links import Link
    from actors.network.topology import Topology
    from actors.policy import Chosen
    from actors.storage.eviction import EvictionPolicy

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

    broker: Chosen[BrokerPolicy]
    eviction: Chosen[EvictionPolicy]
    start: Literal["first-input", "all-inputs"]
    cache: bool
    source: Literal["master", "nearest"]
    information_period: float
    give_up: float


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
    """The workload in order of submission, for the user interface."""
    rules: Rules

    def site_of(self, address: Address) -> str | None:
        """The site whose name is the longest that the address begins with."""
        name = address.rpartition(".")[0]
        while name and name not in self._storage_by_site:
            name = name.rpartition(".")[0]
        return name or None

    def storage_at(self, site: str) -> list[Address]:
        return list(self._storage_by_site[site])

    def home_of(self, job: Job) -> str:
        """The site of the job's user."""
        return self.services if job.user is None else self.users[job.user]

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
