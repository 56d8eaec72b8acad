"""The whole grid that a scenario describes for its seed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from actors import NIC, ComputeElement, ComputeSpec, GridRules, Platform, StorageElement, StorageSpec, TapeLibrary
from actors.compute.settings import MOST_GROUPS, ComputeSettings
from actors.failures.sources import FailureSource
from actors.jobs.workload import Workload
from actors.platform.files import Masters
from actors.platform.grid import DEFAULT_VO
from actors.platform.hardware import Prices
from actors.platform.rules import RecoverySettings
from actors.plugin.registry import REGISTRY, Registry
from actors.plugin.settings import fold
from tokens import Tags
from topologies import limits
from topologies.documents.files import input_files
from topologies.documents.tree import Map, place_of
from topologies.errors import ScenarioError, blaming
from topologies.expansion.batch import idle_batch_settings
from topologies.expansion.combinations import refuse_hopeless_polls, refuse_mismatches
from topologies.expansion.composites import check_unused_composites
from topologies.expansion.data import data_plan, refuse_impossible_data, remote_caches
from topologies.expansion.draws import Draws
from topologies.expansion.failures import FailureExpansion
from topologies.expansion.files import FileExpansion
from topologies.expansion.jobs import JobExpansion, with_random_origins
from topologies.expansion.links import LinkExpansion
from topologies.expansion.means import moved_means
from topologies.expansion.network import build_topology
from topologies.expansion.partial_routes import PartialRoutes
from topologies.expansion.sites import SiteExpansion
from topologies.expansion.traces import TraceExpansion
from topologies.expansion.users import UserExpansion
from topologies.expansion.wiring import PlacedActor, Wiring
from topologies.expansion.workflows import WorkflowExpansion
from topologies.formats import imports_as_format_1, is_format_1
from topologies.schema.scenario import ScenarioSpec


@dataclass(frozen=True)
class Layout:
    """This holds all that a run is built from: the platform, the workload, the failures and the actors."""

    grid: Platform
    workload: Workload
    failures: Sequence[FailureSource]
    actors: tuple[PlacedActor, ...]
    routers: int
    links: int
    """Links are counted as they are written, before parallel ones are added up."""
    notes: tuple[str, ...]
    """These say what the readers skipped or repaired."""


def expand(spec: ScenarioSpec, document: Map, model: Map, registry: Registry, notes: list[str]) -> Layout:
    """Write out a valid scenario for its seed. Raises ScenarioError if its parts do not fit together."""
    platform = reach = None
    if spec.platform is not None:
        from topologies.readers.simgrid.platform import SimGridPlatform

        platform = SimGridPlatform(Path(spec.platform), notes)
    expansion = SiteExpansion(document, platform.sites if platform else None, spec.seed, registry)
    sites = expansion.sites
    if not sites.members:
        raise ScenarioError("there are no sites; list at least one under sites", place_of(document, "sites"))
    with blaming(place_of(document, "services"), "services"):
        services = sites.one(spec.services or next(iter(sites.members)))
    vos = {site: own.vo or DEFAULT_VO for members, own, _ in expansion.keys for site in members}
    users = UserExpansion(spec.workload.users, document, sites, services, vos)
    trace = None if spec.workload.trace is None else TraceExpansion(spec.workload.trace, document, notes)
    for user in trace.new_users(users.names) if trace else ():
        users.sites[user] = services
    wiring = Wiring(expansion.actors, model, vos, users.sites, services, registry)
    actors = list(_within_limits(wiring.actors(spec.seed, expansion.distributions)))
    notes += moved_means(expansion.distributions)
    compute, storage = _elements(actors)
    inside: dict[str, ComputeSpec | StorageSpec] = {**compute, **storage}
    if platform is None:
        written = LinkExpansion(spec.network, document, sites, spec.seed, notes)
        routers, links = len(written.routers), len(written.links)
        topology = build_topology(spec.network, written.links, None, inside, sites, document, spec.seed)
    else:
        routers, links = platform.counts["router"], platform.counts["link"]
        imported, routes = platform.links, platform.route
        if not platform.has_all_routes:
            reach = PartialRoutes(platform.route, list(sites.members), services)
            imported, routes = imported | reach.links, reach.route
            notes += reach.notes()
        topology = build_topology(spec.network, imported, routes, inside, sites, document, spec.seed)
    files = FileExpansion(spec.files, document, sites, storage, spec.seed)
    jobs = JobExpansion(sites, users.names, files, spec.seed)
    jobs.name_data(spec, document, is_last_chance=False)
    graphs = WorkflowExpansion(jobs, compute, topology, document, notes)
    workflows = graphs.expand(spec.workload.workflows, spec.seed, [])
    jobs.name_data(spec, document, is_last_chance=True)
    jobs.expand(spec.workload, document, notes)
    if trace is not None:
        speeds = {group.speed for element in compute.values() for group in element.groups}
        workflows = graphs.expand({}, spec.seed, trace.add_to(jobs, speeds)) + workflows
    timed, triggered = jobs.jobs.in_order_of_submission(), jobs.triggered
    if fold(model.get("origin")) == "random":
        usable = {name: each for name, each in compute.items() if reach is None or reach.is_served(each.site)}
        timed = with_random_origins(timed, workflows, usable, Draws(spec.seed, "jobs"))
        triggered = with_random_origins(triggered, (), usable, Draws(spec.seed, "triggered jobs"))
    triggers = {unit.name: unit for unit in jobs.triggers}.values()
    plan = data_plan(spec.rules, files, list(jobs.inputs.pools), triggers, document)
    work = Workload(timed, workflows, triggered, [unit.name for unit in jobs.triggers], files.production, plan)
    grid = Platform(
        sites=tuple(sites.members),
        services=services,
        topology=topology,
        compute=compute,
        storage=storage,
        nics={actor.site: actor.address for actor in actors if issubclass(actor.type, NIC)},
        files=files.files,
        masters=Masters(files.files),
        users=users.sites,
        vos=vos,
        user_vos=users.vos,
        site_tags={site: Tags(own.tags) for members, own, _ in expansion.keys for site in members},
        prices={
            site: Prices(**dict(own.prices)) for members, own, _ in expansion.keys if own.prices for site in members
        },
        shares=users.shares,
        rules=rules_of(spec),
        parents=expansion.parents(spec.network.tiers),
        roles=tuple(wiring.roles.values()),
        reads_through=remote_caches(expansion.keys, sites),
        short_lived=frozenset(files.lifetimes),
    )
    work = reach.restricted(work, grid) if reach else work
    failures = FailureExpansion(sites, compute, storage, topology, spec.seed).expand(spec.failures, document)
    _refuse_unclear_names(grid, actors)
    if registry is REGISTRY:  # a stand-in for a plug-in cannot say what it fits
        refuse_mismatches(grid, work, actors, document, model)
        refuse_impossible_data(grid, work, actors, document)
        notes += idle_batch_settings(grid, work, actors)
        if not imports_as_format_1(document):  # which accepted these
            check_unused_composites(document, expansion.used_composites, spec.seed, registry)
            refuse_hopeless_polls(grid, actors, document)
    if grid.rules.prefetch == "eager" and not grid.rules.cache and not is_format_1(document):
        notes.append("policies.prefetch has no effect, since policies.cache is off")
    if imports_as_format_1(document) and any(key == "file" for _, key in input_files(document)):
        notes.append("logs, workflow files and graphs are read as format 1 read them; imports: 2 corrects that")
    return Layout(grid, work, failures, tuple(actors), routers, links, tuple(notes))


def rules_of(spec: ScenarioSpec) -> GridRules:
    """Gather the policies and the other settings that hold throughout the grid."""
    return GridRules(
        **dict(spec.policies),
        information_period=spec.information.period,
        give_up=spec.give_up,
        detection=spec.detection,
        recovery=spec.recovery or RecoverySettings(),
        transfers=spec.transfers,
    )


def _within_limits(actors: Iterable[PlacedActor]) -> Iterator[PlacedActor]:
    workers = groups = 0
    for actor in actors:
        if isinstance(actor.settings, ComputeSettings):
            groups += len(actor.settings.groups)
            workers += sum(group.workers for group in actor.settings.groups) or actor.settings.workers or 1
            limits.within(limits.WORKERS, workers, "workers", actor.place)
            limits.within(MOST_GROUPS, groups, "groups of workers", actor.place)
        yield actor


def _elements(actors: list[PlacedActor]) -> tuple[dict[str, ComputeSpec], dict[str, StorageSpec]]:
    compute: dict[str, ComputeSpec] = {}
    storage: dict[str, StorageSpec] = {}
    for site, address, actor_type, settings, place in actors:
        if issubclass(actor_type, ComputeElement | StorageElement | TapeLibrary):
            if isinstance(settings, ComputeSettings):
                compute[address] = settings.spec(address, site)
            elif isinstance(settings, StorageElement.Settings | TapeLibrary.Settings):
                storage[address] = settings.spec(address, site)
            else:
                raise ScenarioError(f"{actor_type.__name__}.Settings must extend the Settings of its base class", place)
    return compute, storage


def _refuse_unclear_names(grid: Platform, actors: list[PlacedActor]) -> None:
    link_names = {link.name for link in grid.topology.links}
    for actor in actors:
        if grid.site_of(actor.address) != actor.site:
            cause = f"{actor.address} at {actor.site} reads as an actor of the site {grid.site_of(actor.address)}"
            raise ScenarioError(f"{cause}; rename one", actor.place)
        nic = grid.nics.get(actor.site)
        if (issubclass(actor.type, NIC) and actor.address != nic) or (
            actor.address in grid.topology.inside and dict(actor.settings)["nic"] != nic
        ):
            raise ScenarioError(f"{actor.address}: a site has one NIC, which all its elements use", actor.place)
        if actor.address in link_names:
            raise ScenarioError(f"{actor.address} names both an actor and a link; rename the link", actor.place)
