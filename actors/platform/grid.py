"""What is fixed before a run starts, and so known to every actor: the outcome of EDGSim's registration phase."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from actors.platform.files import InitialFiles, Masters
from actors.platform.fitting import Fitting
from actors.platform.hardware import ComputeSpec, Prices, StorageSpec
from actors.platform.input_paths import InputPaths
from actors.platform.links import Link
from actors.platform.memo import Memo
from actors.platform.rules import GridRules
from actors.platform.staging_routes import StagingRoutes
from actors.platform.topology import Topology
from tokens import Address, DataFile, Endpoint, Job, Tags

Scope: TypeAlias = str | tuple[str, str | None] | None
"""A service is for a site, for ("vo", name), for ("user", name or None), or, if its scope is None, for the grid."""

DEFAULT_VO = "default"
FAILURES: Address = "failures"
"""The address of the one FailureInjector, in a scenario that declares failures."""
PRODUCTION: Address = "#production"
"""The source of the files that are written during the run, if the scenario has any. It stands at no site."""
NETWORK: Address = "network"
"""The one Network actor. It stands at no site, so tokens to and from it take no time."""


class Service(NamedTuple):
    """A service is an actor that has one of the model's roles."""

    scope: Scope
    role: str
    address: Address
    type: type


@dataclass(frozen=True)
class Platform:
    """The platform holds the hardware, the routes and the policies, which all actors share and none can change.

    It holds no jobs and no failures. Whatever changes during a run is learnt by tokens instead.
    """

    sites: tuple[str, ...]
    services: str
    topology: Topology
    compute: Mapping[Address, ComputeSpec]
    storage: Mapping[Address, StorageSpec]
    nics: Mapping[str, Address]
    """The NIC of each site."""
    files: InitialFiles
    """The files at time 0."""
    masters: Masters
    users: Mapping[str, str]
    """Each user's site."""
    rules: GridRules
    parents: Mapping[str, str]
    """The site above each site that is in a hierarchy of tiers."""
    roles: Sequence[Service]
    vos: Mapping[str, str]
    """Each site's virtual organisation."""
    user_vos: Mapping[str, Sequence[str]]
    """The virtual organisations of each user that has any, with the primary one first."""
    site_tags: Mapping[str, Tags]
    prices: Mapping[str, Prices] = field(default_factory=dict)
    """The prices of each site that has any."""
    shares: Mapping[str, float] = field(default_factory=dict)
    """The fair share of each user for whom it is not 1."""
    reads_through: Mapping[str, str] = field(default_factory=dict)
    """For a site whose remote reads go through another site's cache, that site."""
    short_lived: frozenset[str] = frozenset()
    """The names of the files at time 0 that have a lifetime."""

    @cached_property
    def catalog(self) -> Address | None:
        """The replica catalog of the whole grid."""
        return self.service("ReplicaCatalog", None)

    @cached_property
    def tapes(self) -> frozenset[Address]:
        """The addresses of the tape libraries."""
        return frozenset(each.address for each in self.storage.values() if each.tape)

    @cached_property
    def recalls_first(self) -> bool:
        """Whether files come from tape to disk before their jobs are scheduled, as reservations need."""
        return bool(self.tapes) and self.rules.data_scheduler is not None

    def are_lasting(self, files: Iterable[DataFile]) -> bool:
        """Say whether these files are there for the whole run, so that a job need not ask whether they exist."""
        return all(map(self._lasts.__getitem__, files))

    @cached_property
    def _lasts(self) -> Memo[DataFile, bool]:
        return Memo(self._find_whether_it_lasts, 4096)

    def _find_whether_it_lasts(self, file: DataFile) -> bool:
        if self.files.get(file.name) != file or file.name in self.short_lived:
            return False
        return not (self.recalls_first and self.tapes.issuperset(self.masters[file.name]))

    @cached_property
    def fitting(self) -> Fitting:
        """The `Fitting` that knows which compute elements could ever run a job."""
        return Fitting(list(self.compute.values()), self.vos, self.user_vos)

    @cached_property
    def staging_routes(self) -> StagingRoutes:
        """The paths of inputs to each compute element, in the form that the built-in estimates need."""
        caches = {site: max(own, key=lambda each: each.capacity) for site, own in self._storage_by_site.items() if own}
        caches, prefetches = caches if self.rules.cache else {}, self.rules.prefetch != "none"
        return StagingRoutes(self.topology, self.fitting, self.storage, caches, prefetches)

    @cached_property
    def input_paths(self) -> InputPaths:
        """The paths of a file to each compute element, given where its copies are."""
        masters_only = self.rules.source == "master"
        return InputPaths(
            self.staging_routes, self.fitting, self.storage, self.reads_through, masters_only=masters_only
        )

    def site_of(self, address: Address) -> str | None:
        """Return an actor's site, which is the longest site name that its address begins with, or None."""
        return self._sites[address]

    def storage_at(self, site: str) -> list[Address]:
        """Return the addresses of a site's storage elements, without its tape libraries."""
        return [element.address for element in self._storage_by_site[site]]

    @cached_property
    def stores_at(self) -> Mapping[str, frozenset[Address]]:
        """For each site, the addresses of all that can hold a file there: its storage elements and tape libraries."""
        by_site: dict[str, list[Address]] = {site: [] for site in self.sites}
        for each in self.storage.values():
            by_site[each.site].append(each.address)
        return {site: frozenset(own) for site, own in by_site.items()}

    def elements_for(self, job: Job) -> list[list[ComputeSpec]]:
        """Return the compute elements that could ever run the job: a list for each of its user's VOs, primary first."""
        elements, by_vo = self.fitting.elements, self.fitting.by_vo[self.fitting.kind_of(job)]
        return [[elements[each] for each in own.positions.tolist()] for own in by_vo]

    def kind_of(self, job: Job) -> Hashable:
        """Return a key that jobs share only if the same workers are large enough for them, and open to them."""
        return self.fitting.kind_of(job)

    def home_of(self, job: Job) -> str:
        """Return the site of the job's user, or the services site if it has no user."""
        return self.services if job.user is None else self.users[job.user]

    def service(self, kind: str | type, scope: Scope) -> Address | None:
        """Return the address of a scope's service, or None. `kind` is a role, an actor class or a class's name."""
        return self._services.get((kind, scope))

    def user_interface(self, user: str | None = None) -> Address:
        """Return the address of the actor that takes a `SubmitJob` for that user's jobs, in any model."""
        scopes: list[Scope] = [("user", user), self.users.get(user or "", self.services), None]
        return next(filter(None, (self.service("UserInterface", scope) for scope in scopes)))

    def scope_of(self, address: Address) -> Scope:
        """Return the `Scope` that the service at this address is for."""
        return self._scopes.get(address)

    @cached_property
    def role_numbers(self) -> dict[Address, int]:
        """Each service's position in `roles`."""
        return {each.address: number for number, each in enumerate(self.roles)}

    def endpoint(self, name: str) -> Endpoint:
        """Return the `Endpoint` for the name of a site, an element or a worker such as `ral.ce/0`. Raises KeyError."""
        return self._endpoints[name]

    def link(self, name: str) -> Link:
        """Return a link between sites, of an element (`ral.se`) or of a worker (`ral.ce/0`). Raises KeyError."""
        if name not in self._links:
            owner = name.rpartition("/")[0]
            _, element, worker = self.endpoint(owner if owner in self.storage else name)
            self._links.update((link.name, link) for link in self.topology.inside[element or ""].links(worker))
        return self._links[name]

    def latency(self, sender: Address, receiver: Address) -> float:
        """Return the seconds that a token takes from one actor to another, by the usual route."""
        source, destination = self._sites[sender], self._sites[receiver]
        return self.topology.between(source, destination).latency if source and destination else 0.0

    def round_trip(self, one: Address, other: Address) -> float:
        """Return the seconds that a token and its answer take between two actors, by the usual routes."""
        return self.latency(one, other) + self.latency(other, one)

    def quickest_first(self, file: DataFile, holders: Iterable[Address], destination: Endpoint) -> list[Address]:
        """Sort holders by the time in which they would deliver the file over idle links.

        Ties go to the first listed.
        """
        ranked = list(holders)
        if len(ranked) > 1:
            ranked.sort(key=lambda each: self.topology.route(self._endpoints[each], destination).time_for(file.size))
        return ranked

    @cached_property
    def _sites(self) -> Memo[Address, str | None]:
        return Memo(self._find_site)

    def _find_site(self, address: Address) -> str | None:
        name = address.rpartition(".")[0]
        while name and name not in self.vos:
            name = name.rpartition(".")[0]
        return name or None

    @cached_property
    def _endpoints(self) -> Memo[str, Endpoint]:
        return Memo(self._find_endpoint)

    def _find_endpoint(self, name: str) -> Endpoint:
        if element := self.compute.get(name) or self.storage.get(name):
            return Endpoint(element.site, name)
        if name in self.vos:
            return Endpoint(name)
        address, _, number = name.rpartition("/")
        if not (number.isdecimal() and len(number) < 10 and int(number) < self.compute[address].workers):
            raise KeyError(name)
        return Endpoint(self.compute[address].site, address, int(number))

    @cached_property
    def _links(self) -> dict[str, Link]:
        return {link.name: link for link in self.topology.links}

    @cached_property
    def _services(self) -> dict[tuple[str | type, Scope], Address]:
        services: dict[tuple[str | type, Scope], Address] = {}
        for scope, role, address, actor_type in reversed(self.roles):
            services[role, scope] = address
            for base in actor_type.__mro__:
                services[base, scope] = services[base.__name__, scope] = address
        return services

    @cached_property
    def _scopes(self) -> dict[Address, Scope]:
        return {each.address: each.scope for each in self.roles}

    @cached_property
    def _storage_by_site(self) -> dict[str, list[StorageSpec]]:
        by_site: dict[str, list[StorageSpec]] = {site: [] for site in self.sites}
        for element in (each for each in self.storage.values() if not each.tape):
            by_site[element.site].append(element)
        return by_site
