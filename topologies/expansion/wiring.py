"""Adding the model's services to the sites, and connecting every actor to its peers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from actors import Settings
from actors.platform.grid import Scope, Service
from actors.plugin.distributions import Distribution
from actors.plugin.registry import Registry, settings_of
from actors.plugin.settings import suggest
from topologies.documents.shapes import PART, merged
from topologies.documents.tree import Map
from topologies.errors import Place, ScenarioError
from topologies.expansion.sites import ActorEntry, DrawingContext, actor_entry, entries, section
from topologies.schema.validation import validate


class PlacedActor(NamedTuple):
    """This is an actor that is ready to be created, with its address and its validated settings."""

    site: str
    address: str
    type: type[Any]
    settings: Settings
    place: Place


class Wiring:
    """This adds the model's services to the listed actors, and finds the address of each peer that they name."""

    def __init__(
        self,
        listed: list[ActorEntry],
        model: Map,
        vos: Mapping[str, str],
        users: Mapping[str, str],
        services: str,
        registry: Registry,
    ) -> None:
        """Give each of the model's roles an actor. `vos` has every site's VO, and `users` every user's site."""
        sites = list(vos)
        self._vos = vos
        self._registry = registry
        self._actors: dict[str, ActorEntry] = {}
        self._by_site: dict[str, list[ActorEntry]] = {site: [] for site in sites}
        self.roles: dict[tuple[Scope, str], Service] = {}
        self._taken: set[str] = set()
        self._role_names = {*section(model, "grid"), *section(model, "site"), *section(model, "vo")}
        for entry in listed:
            self._add(entry)
            self._by_site[entry.site].append(entry)
        for role, keys, place in entries(section(model, "grid")):
            self._fill(None, role, actor_entry(services, f"{services}.{role}", keys, place, registry), listed)
        for role, keys, place in entries(section(model, "site")):
            for site in sites:
                self._fill(site, role, actor_entry(site, f"{site}.{role}", keys, place, registry), self._by_site[site])
        members: dict[str, list[str]] = {}
        for site in sorted(sites, key=lambda site: site != services):
            members.setdefault(vos[site], []).append(site)
        for role, keys, place in entries(section(model, "vo")):
            for vo, (first, *others) in members.items():
                own = [entry for site in (first, *others) for entry in self._by_site[site]]
                self._fill(("vo", vo), role, actor_entry(first, f"{first}.{role}", keys, place, registry), own)
        homes: dict[str | None, str] = dict([(None, services), *users.items()])
        for role, keys, place in entries(section(model, "user")):
            for user, site in homes.items():
                default = actor_entry(site, f"{site}.{user or 'default-user'}.{role}", keys, place, registry)
                self._fill(("user", user), role, default, [])
            for entry in (each for each in listed if issubclass(each.type, default.type)):
                raise ScenarioError(f"{entry.address} would be idle: in this model each user has a {role}", entry.place)

    def actors(self, seed: int, distributions: list[Distribution]) -> Iterator[PlacedActor]:
        """Yield every actor with validated settings, in which its peers are given by their addresses.

        The distributions among the settings are added to `distributions`.
        """
        for entry in self._actors.values():
            context = _PeerContext(seed, entry.address, self._registry, distributions, wiring=self, site=entry.site)
            settings = validate(settings_of(entry.type), entry.settings, entry.address, entry.place, context)
            yield PlacedActor(entry.site, entry.address, entry.type, settings, entry.place)

    def find(self, name: str, asker: str, site: str) -> str:
        """Return the address of a peer.

        The name may be that of a neighbour in the asker's composite or further out, that of a service of its site or of
        the grid, or a full address.
        """
        scope = asker
        while len(scope := scope.rpartition(".")[0]) >= len(site):
            if f"{scope}.{name}" in self._actors:
                return f"{scope}.{name}"
        service = (
            self.roles.get((site, name))
            or self.roles.get((("vo", self._vos[site]), name))
            or self.roles.get((None, name))
        )
        found = service.address if service else name
        if found not in self._actors:
            known = dict.fromkeys([*(role for _, role in self.roles), *self._actors])
            raise ValueError(f"there is no actor or service {name!r}; {suggest(name, known)}")
        return found

    def _add(self, entry: ActorEntry) -> None:
        other = self._actors.get(entry.address)
        if other is not None:
            kinds = f"a {other.type.__name__} and a {entry.type.__name__} (from {entry.place})"
            raise ScenarioError(f"{entry.address} names both {kinds}; rename one", other.place)
        self._actors[entry.address] = entry

    def _fill(self, scope: Scope, role: str, default: ActorEntry, listed: list[ActorEntry]) -> None:
        """Fill a role with a listed actor of its type that bears no other role's name, or else with the default."""
        own = [each for each in listed if issubclass(each.type, default.type) and each.address not in self._taken]
        names = {each.address: each.address.removeprefix(f"{each.site}.") for each in own}
        named = [each for each in own if names[each.address] == role]
        own = named or [each for each in own if names[each.address] not in self._role_names]
        if len(own) > 1:
            first, second = own[:2]
            cause = f"{first.address} and {second.address} are both the model's {role}, of which there is one"
            raise ScenarioError(cause + (" in the grid" if scope is None else " in each site or VO"), second.place)
        if own:
            entry = own[0]
            self._actors[entry.address] = replace(entry, settings=merged(default.settings, entry.settings, PART))
        else:
            entry = default
            self._add(entry)
        self.roles[scope, role] = Service(scope, role, entry.address, entry.type)
        self._taken.add(entry.address)


@dataclass(kw_only=True)
class _PeerContext(DrawingContext):
    """This lets the validation of an actor's settings look up the peers that they name."""

    wiring: Wiring
    site: str

    def find(self, name: str) -> str:
        return self.wiring.find(name, self.address, self.site)

    def check_role(self, name: str) -> None:
        if (self.site, name) not in self.wiring.roles:
            known = (role for site, role in self.wiring.roles if site == self.site)
            raise ValueError(f"the model puts no {name!r} in every site; {suggest(name, known)}")
