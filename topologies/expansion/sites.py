"""Writing out sites: their copies, composites and actors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, pairwise
from typing import Any

from actors import Count, Settings
from actors.plugin.distributions import Distribution, distribution_of
from actors.plugin.quantities import Quantity
from actors.plugin.registry import ACTOR, Registry, settings_of
from actors.plugin.settings import clean_name, suggest
from director import stream
from topologies import limits
from topologies.documents.shapes import ACTORS, PARTS, merged
from topologies.documents.tree import Map, all_places, find_key
from topologies.errors import Place, ScenarioError, blaming
from topologies.expansion.names import Namespace, copies
from topologies.expansion.parameters import Substitution
from topologies.schema.network import TierSpec
from topologies.schema.sites import PartSpec, SiteKeys
from topologies.schema.validation import validate


@dataclass(frozen=True)
class ActorEntry:
    """This is an actor whose settings are complete but not yet validated."""

    site: str
    address: str
    type: type[Any]
    settings: Map
    place: Place


@dataclass
class DrawingContext:
    """This lets a number among the settings of one site or actor be a distribution, drawn once."""

    seed: int
    address: str
    registry: Registry
    distributions: list[Distribution] = field(default_factory=list)
    """Every distribution that is met is added to these."""
    _streams: dict[str, Any] = field(default_factory=dict)
    _latest: dict[str, tuple[Any, Distribution]] = field(default_factory=dict)
    """Each key's last distribution, as written and as validated, since all the copies of a group draw from one."""

    def draw(self, value: Any, quantity: Quantity, key: str) -> float:
        """Draw the value of an actor's setting that is given as a distribution."""
        written, distribution = self._latest.get(key, (None, None))
        if distribution is None or written is not value or distribution.quantity != quantity:
            distribution = distribution_of(quantity).model_validate(value)
            self.distributions.append(distribution)
            self._latest[key] = value, distribution
        shared = getattr(value, "draws_as", None)
        if shared is None and key not in self._streams:
            self._streams[key] = stream(self.seed, f"sites/{self.address}/{key}")
        random = self._streams[key] if shared is None else stream(self.seed, f"sites/{shared}")
        drawn = float(distribution.sample(random, 1)[0])
        return int(drawn) if quantity.whole else drawn


class _Counted(Settings):
    """This validates the `count` of an entry."""

    count: Count | None = None


def as_map(value: Any, place: Place, subject: str) -> Map:
    """Return the value as a mapping, which is empty for None. Raises ScenarioError for anything else."""
    if value is None:
        return Map(place)
    if not isinstance(value, Map):
        raise ScenarioError(f"{subject}: expected keys with values, but got {value!r:.60}", place)
    return value


def section(parent: Map, key: str) -> Map:
    return as_map(parent.get(key), parent.places.get(key, parent.place), key)


def entries(named: Map) -> Iterator[tuple[str, Map, Place]]:
    """Yield each name with its keys and its place."""
    for key, value in named.items():
        place = named.places[key]
        with blaming(place, "name"):
            name = clean_name(key)
        yield name, as_map(value, place, name), place


def actor_entry(site: str, address: str, keys: Map, place: Place, registry: Registry) -> ActorEntry:
    """Look up the type of an actor. Raises ScenarioError if that is missing or unknown."""
    if "type" not in keys:
        raise ScenarioError(
            f"{address}: type is missing; give one, as in type: ComputeElement, or use a composite", place
        )
    with blaming(keys.places["type"], address):
        return ActorEntry(site, address, registry.find(ACTOR, str(keys["type"])), keys.without("type"), place)


class SiteExpansion:
    """This writes out the sites and their actors, with every copy and every composite."""

    def __init__(self, document: Map, imported: Map | None, seed: int, registry: Registry) -> None:
        self.sites = Namespace("site")
        self.actors: list[ActorEntry] = []
        self.keys: list[tuple[list[str], SiteKeys, Map]] = []
        self.distributions: list[Distribution] = []
        self._seed = seed
        self._registry = registry
        self._composites = {name: keys for name, keys, _ in entries(section(document, "composites"))}
        self._substitution = Substitution()
        self._parts = 0
        self.used_composites: set[str] = set()
        for name, _, place in entries(section(document, "sites")) if imported else ():
            if imported and name not in imported:
                raise ScenarioError(f"sites can only amend those of the platform; {suggest(name, imported)}", place)
        for name, keys, place in entries(merged(imported, section(document, "sites"), PARTS)):
            count = self._count(name, keys, place)
            limits.within(limits.SITES, len(self.sites.members) + (count or 1), "sites", place)
            own = validate(
                SiteKeys, keys.without(*(key for key in keys if key not in SiteKeys.model_fields)), name, place
            )
            members = self.sites.define(name, count, place)
            self.keys.append((members, own, keys))
            for site in members:
                self._add_group(site, site, keys.without("count", *SiteKeys.model_fields), place, ())
        for name, keys in self._composites.items():
            for place in () if name in self.used_composites else filter(Place.is_option, all_places(keys)):
                raise ScenarioError(
                    f"no site uses the composite {name}; {suggest(name, sorted(self.used_composites))}", place
                )

    def parents(self, tiers: Sequence[TierSpec]) -> dict[str, str]:
        """Return the site above each site, as the sites say or else as the network's tiers are linked."""
        levels = [self.sites.all(tier.sites) for tier in tiers]
        parents = {site: above for upper, lower in pairwise(levels) for site, above in zip(lower, cycle(upper))}
        for members, own, keys in self.keys:
            with blaming(keys.places.get("parent"), "parent"):
                parents.update(zip(members, cycle(self.sites.all([own.parent]))) if own.parent else ())
        for site, above in parents.items():
            for _ in range(limits.NESTING):
                above = parents.get(above, "")
            if above:
                raise ScenarioError(f"the parents of {site} form a cycle, or too many tiers", self.sites.members[site])
        return parents

    def _count(self, address: str, keys: Map, place: Place) -> int | None:
        own = keys.without(*(key for key in keys if key != "count"))
        context = DrawingContext(self._seed, address, self._registry, self.distributions)
        return validate(_Counted, own, address, place, context).count

    def _add_group(self, site: str, address: str, keys: Map, place: Place, using: tuple[str, ...]) -> None:
        spec = validate(PartSpec, keys, address, place)
        actors = section(keys, "actors")
        limits.within(limits.NESTING, address.count(".") - site.count("."), "levels of composites", place)
        if spec.use is not None:
            if spec.use not in self._composites:
                cause = f"{address}: there is no composite {spec.use!r}; {suggest(spec.use, self._composites)}"
                raise ScenarioError(cause, keys.places["use"])
            if spec.use in using:
                cycle = " -> ".join((*using[using.index(spec.use) :], spec.use))
                raise ScenarioError(f"the composites form a cycle: {cycle}", keys.places["use"])
            self.used_composites.add(spec.use)
            composite = self._composites[spec.use]
            body, parameters = section(composite, "actors"), section(composite, "parameters")
            inherited = self._substitution.apply(spec.use, body, parameters, section(keys, "with"), address)
        elif spec.arguments:
            raise ScenarioError(
                f"{address}: with gives parameters to a composite, but use names none", keys.places["with"]
            )
        else:
            inherited = Map(place)
        for name, inner, inner_place in entries(merged(inherited, actors, ACTORS)):
            chain = (*using, spec.use) if spec.use is not None and name in inherited else using
            self._add_part(site, f"{address}.{name}", inner, inner_place, chain)

    def _add_part(self, site: str, address: str, keys: Map, place: Place, using: tuple[str, ...]) -> None:
        is_group = "type" not in keys and ("use" in keys or "actors" in keys)
        entry = None if is_group else actor_entry(site, address, keys, place, self._registry)
        count = None
        if entry is None or find_key(settings_of(entry.type).model_fields, "count") is None:
            count, keys = self._count(address, keys, place), keys.without("count")
        self._parts += count or 1
        limits.within(limits.ACTORS, self._parts, "actors", place)
        for copy in copies(address, count):
            if entry is None:
                self._add_group(site, copy, keys, place, using)
            else:
                self.actors.append(ActorEntry(site, copy, entry.type, keys.without("type"), place))
