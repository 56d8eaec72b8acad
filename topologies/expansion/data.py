"""The scenario's rules and caches, and refusing what could never work with its data."""

from collections.abc import Iterable, Mapping, Sequence

from actors import Platform, StorageElement, TapeLibrary
from actors.data.managing.plan import DataPlan, InputPool, ReplicationRule, Unit
from actors.data.result_delivery import default_site
from actors.jobs.workload import Workload
from tokens import Job
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import ScenarioError, blaming
from topologies.expansion.files import FileExpansion
from topologies.expansion.names import Namespace
from topologies.expansion.wiring import PlacedActor
from topologies.schema.data import RuleSpec
from topologies.schema.sites import SiteKeys


def data_plan(
    specs: Mapping[str, RuleSpec],
    files: FileExpansion,
    pools: Sequence[InputPool],
    triggers: Iterable[Unit],
    document: Map,
) -> DataPlan | None:
    """Return what will be produced, deleted and copied by rules during the run, or None if nothing will."""
    rules, copies = [], 0
    for name, spec in specs.items():
        with blaming(place := place_of(document, "rules", name), f"rules.{name}"):
            rules.append(_rule(name, spec, files))
        copies += spec.copies * sum(len(unit.files) for unit in rules[-1].units)
        limits.within(limits.MASTERS, copies, "copies under rules", place)
    plan = DataPlan(
        tuple(files.coming.values()), tuple(files.lifetimes.items()), tuple(rules), tuple(pools), tuple(triggers)
    )
    return None if plan == DataPlan() else plan


def _rule(name: str, spec: RuleSpec, files: FileExpansion) -> ReplicationRule:
    places = files.places(spec.at)
    elements = [element for place in places for element in place]
    if len(set(elements)) < len(elements):
        raise ValueError("at names one storage element twice")
    if spec.copies > len(places):
        raise ValueError(f"it asks for {spec.copies} copies, but at names only {len(places)} places for them")
    return ReplicationRule(name, tuple(files.units(spec.data)), spec.copies, tuple(places), spec.lifetime)


def remote_caches(keys: Iterable[tuple[list[str], SiteKeys, Map]], sites: Namespace) -> dict[str, str]:
    """Map each site that reads through another's cache to that site. Copies of a site take those of a group in turn."""
    caches: dict[str, str] = {}
    for members, own, written in keys:
        if own.reads_through is not None:
            with blaming(place_of(written, "reads_through"), "reads_through"):
                others = sites.all([own.reads_through])
                caches |= {site: others[number % len(others)] for number, site in enumerate(members)}
                import networkx as nx  # here, since it would slow every start

                if not nx.is_directed_acyclic_graph(nx.DiGraph(list(caches.items()))):
                    raise ValueError("a site would read through itself")
    return caches


def refuse_impossible_data(grid: Platform, workload: Workload, actors: list[PlacedActor], document: Map) -> None:
    """Raise ScenarioError for tapes, caches, outputs or streams that this grid or its model cannot serve."""
    for actor in (each for each in actors if issubclass(each.type, TapeLibrary)):
        buffer = next(each for each in actors if each.address == dict(actor.settings)["buffer"])
        if not issubclass(buffer.type, StorageElement) or buffer.site != actor.site:
            raise ScenarioError(f"{actor.address}: its buffer must be a StorageElement of its own site", actor.place)
    for site, cache in grid.reads_through.items():
        if not any(grid.storage[each].capacity for each in grid.storage_at(cache)):
            cause = f"{site} reads through {cache}, which has no StorageElement with any capacity"
            raise ScenarioError(cause, place_of(document, "sites", site))
    if workload.data is not None and grid.catalog is None:
        raise ScenarioError("this model has no ReplicaCatalog for the grid to manage the files", document.place)
    if grid.rules.data_scheduler is not None:
        _refuse_with_reservations(grid, workload, document)
    if workload.data is not None and any(workload.column("outputs")):
        with blaming(place_of(document, "workload"), "workload"):
            _check_outputs(grid, [*workload.jobs, *workload.tasks(), *workload.triggered], workload.data.pools)


def _refuse_with_reservations(grid: Platform, workload: Workload, document: Map) -> None:
    how = "in this model a job's inputs come on reserved paths before it starts"
    if grid.reads_through:
        raise ScenarioError(f"reads_through: {how}, and no cache stands on those", place_of(document, "sites"))
    if "stream" in workload.column("access"):
        raise ScenarioError(f"access: {how}, so it cannot stream them", place_of(document, "workload"))
    if grid.rules.transfers.has_effect and workload.data is None and not any(workload.column("output")):
        cause = f"{how}, so this would apply only to outputs and to the copies of rules, and there are none"
        raise ScenarioError(f"transfers: {cause}", place_of(document, "transfers"))


def _check_outputs(grid: Platform, jobs: list[Job], pools: Sequence[InputPool]) -> None:
    """Raise ValueError if an output has no place, or if a job waits for a file that waits for that job.

    A workflow waits as a whole.
    """
    import networkx as nx  # here, since it would slow every start

    diskless = {each.site for each in grid.compute.values() if default_site(grid, [each.site]) is None}
    needs: nx.DiGraph[tuple[str, str]] = nx.DiGraph()
    made = {new.file.name for job in jobs for new in job.outputs}
    outputs_in = [[file.name for file in pool.files if file.name in made] for pool in pools]
    for number, names in enumerate(outputs_in):
        needs.add_edges_from((("choice", str(number + 1)), ("file", name)) for name in names)
    for job in jobs:
        node = ("job", job.name) if job.task is None else ("workflow", job.task.workflow)
        for new in job.outputs:
            needs.add_edge(("file", new.file.name), node)
            site = next(filter(job.may_run_at, sorted(diskless)), None) if diskless and not new.at else None
            if site is not None and default_site(grid, [grid.home_of(job)]) is None:
                raise ValueError(f"neither {site} nor the site of its user could store {new.file.name}; give it an at")
        needs.add_edges_from((node, ("file", file.name)) for file in job.inputs if job.outputs or job.task)
        if (choice := job.choice) and len(choice.draws) > len(pools[choice.pool].files) - len(outputs_in[choice.pool]):
            needs.add_edge(node, ("choice", str(choice.pool + 1)))
    if not nx.is_directed_acyclic_graph(needs):
        circle = ", ".join(" ".join(edge[0]) for edge in nx.find_cycle(needs))
        raise ValueError(f"these wait for each other: {circle}; within a workflow, pass data on by edges")
