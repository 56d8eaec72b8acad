"""Builds the views that policies get from plain values, so that a policy can be tested without a run.

Times are seconds, sizes bytes and speeds flop/s. Keys that are a scenario's take its units, as in `speed="2 GIPS"`.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np

import topologies
from actors import Board, CachedFile, Choices, Cluster, ComputeElement, Need, Paths, Policy, QueuePolicy, SiteOffers
from actors.compute.line import QueueEntry
from actors.compute.ordering import WaitingJobs
from actors.compute.queue import Queue
from actors.plugin.settings import suggest
from actors.scheduling.reserved.cores import Cores
from actors.scheduling.reserved.view import View
from actors.scheduling.workflows.costs import Costs
from director import stream
from tokens import DataFile, Endpoint, Job, JobEnded, Locations, RunJob, Tags

__all__ = ["board", "cached_files", "choices", "cluster", "needs", "offers", "outcome", "policy", "started"]

P = TypeVar("P", bound=Policy)

_SPEED = "1000 MIPS"
_COLUMNS = ("speed", "load", "wait", "staging", "run", "data", "burden", "finish", "completion", "staged_completion")
_OF_ELEMENT = ("cores", "tags", "notices")


def policy(policy_type: type[P], /, *, seed: int = 1, **settings: Any) -> P:
    """Make a policy with these settings, which are validated as a scenario's are. It need not be registered."""
    return policy_type(policy_type.Settings.model_validate(settings), stream(seed, "policy"))


def offers(sites: Mapping[str, Mapping[str, Any]], *, now: float = 0.0, deadline: float = inf) -> SiteOffers:
    """Make offers for a `BrokerPolicy` or a `BookingBrokerPolicy`, with one element at each of the sites.

    A site's keys are any figures of an `Offer`, its `tags`, and a list of `notices`. `cores` is 1 and `speed` 1e9
    unless given, `finish` and the completions follow from `wait`, `staging` and `run`, and the rest are 0.
    """
    rows = []
    for site, given in sites.items():
        for key in given.keys() - {*_COLUMNS, *_OF_ELEMENT}:
            raise ValueError(f"the offer of {site} cannot have {key!r}; {suggest(key, [*_COLUMNS, *_OF_ELEMENT])}")
        row = dict.fromkeys(_COLUMNS, 0.0) | {"speed": 1e9, **given}
        finish = max(row["wait"], row["staging"]) + row["run"]
        ends = {"finish": finish, "completion": now + row["wait"] + row["run"], "staged_completion": now + finish}
        rows.append(row | ends | dict(given))
    knowledge = SimpleNamespace(
        elements=[
            SimpleNamespace(address=f"{site}.ce", site=site, cores=given.get("cores", 1))
            for site, given in sites.items()
        ],
        notices={(type(each), site): each for site, given in sites.items() for each in given.get("notices", ())},
        grid=SimpleNamespace(site_tags={site: Tags(given.get("tags", ())) for site, given in sites.items()}),
    )
    made = SiteOffers.__new__(SiteOffers)
    vars(made).update({key: np.array([row[key] for row in rows], dtype=float) for key in _COLUMNS})
    vars(made).update(now=now, position=np.arange(len(rows)), _knowledge=knowledge, _deadline=deadline)
    return made


def outcome(job: Job, site: str, start: float, finish: float) -> JobEnded:
    """Make what `on_job_ended` gets for a job that is done. For any other, write `JobEnded(job, "failed")`."""
    return JobEnded(job, "done", "", f"{site}.ce", start, finish, site=site)


def cluster(*, running: Iterable[Job] = (), now: float = 0.0, **element: Any) -> Cluster:
    """Make a queue policy's view of a compute element with these settings, such as `workers=2, cores=4`.

    Each of the `running` jobs took its cores at its `submit`. The speed is 1000 MIPS unless given.
    """
    keys = {"type": "ComputeElement", "speed": _SPEED, **element}
    director = topologies.build(topologies.load({"sites": {"site": {"actors": {"ce": keys}}}}))
    made = cast(Queue, cast(ComputeElement, director.actors["site.ce"])._admission).cluster
    for job in running:
        director.now = job.submit
        _start(job, made)
    director.now = now
    return made


def started(queue_policy: QueuePolicy, waiting: Sequence[Job], on: Cluster) -> list[str]:
    """Have a queue policy decide once on jobs that are given in order of arrival, and name those that it starts."""
    line: WaitingJobs[QueueEntry] = WaitingJobs(on._element, queue_policy.settings)
    on._waiting, on._executor.usage, entries, names = line, line.usage, {}, []
    for place, job in enumerate(waiting):
        entries[job.name] = QueueEntry(job, (line.rank(job, on.expected_time(job)), place), on._demand_of(job))
        line.add(entries[job.name])
    for job in queue_policy.select((entry.job for entry in line.in_order()), on):
        _start(job, on)
        entries[job.name].is_taken = True
        names.append(job.name)
    return names


def _start(job: Job, on: Cluster) -> None:
    """Give a job its cores on the cluster now. Raises `ValueError` if it does not fit."""
    placement = on._placement_for(job)
    if placement is None:
        raise ValueError(f"{job.name} does not fit on the cores that are free")
    on._executor.begin(RunJob(job, (), "", job.name), placement, on.now)


def cached_files(files: Mapping[str, Mapping[str, Any]]) -> list[CachedFile]:
    """Make the replicas that an eviction policy gets, least recently used first.

    A file's keys are those of a `CachedFile`. By default it has 1 byte and one use, and came and was used as listed.
    """
    made = [
        CachedFile(name, **{"size": 1, "arrival": number, "last_used": float(number), "uses": 1, **given})
        for number, (name, given) in enumerate(files.items())
    ]
    return sorted(made, key=lambda file: file.last_used)


def choices(job: Job, sites: Mapping[str, Mapping[str, Any]], *, holders: Mapping[str, str] | None = None) -> Choices:
    """Make a core broker's or a site scheduler's view at time 0 of idle sites, each given by its element's settings.

    `holders` names the site of each of the job's inputs. The sites are 100 MB/s apart.
    """
    grid, view = _scenario(sites).grid, View()
    elements = [(Cores(element, view), 0.0) for element, _ in grid.fitting.able(job)]
    locations = {file: Locations((f"{site}.se",)) for file, site in (holders or {}).items()}
    return Choices(job, elements, locations, Paths(grid, view, "scheduler"), grid, 0.0)


def needs(files: Mapping[str, tuple[int, float]], *, bandwidth: str = "100 MB/s") -> tuple[list[Need], Paths]:
    """Make a data policy's view at time 0 of one idle path, and of files that must cross it.

    Each file is given by its size and the time when it is due. After `route`, a need's flows are in its `taken`.
    """
    grid = _scenario({"source": {}, "destination": {}}, bandwidth).grid
    wanted = [
        Need(DataFile(name, size), ("source.se",), Endpoint("destination"), 0.0, due)
        for name, (size, due) in files.items()
    ]
    return wanted, Paths(grid, View(), "scheduler")


def board(workflow: Mapping[str, Any], sites: Mapping[str, Mapping[str, Any]], *, bandwidth: str = "100 MB/s") -> Board:
    """Make a planner's blank board for a workflow, given as in a scenario, on idle sites, given as for `choices`."""
    scenario = _scenario(sites, bandwidth, workload={"workflows": {"workflow": workflow}})
    graph, costs = scenario.workload.workflows[0], Costs(scenario.grid)
    pools, jobs = costs.pools({}), {task: graph.tasks[task] for task in graph.order}
    times = {task: np.full(len(pools), inf) for task in jobs}
    for task, job in jobs.items():
        for index, pool in enumerate(pools):
            if job.may_run_at(pool.element.site) and pool.element.speed_for(job.cores, job.memory):
                times[task][index] = job.expected_time(pool.element.site, pool.speed)
    return Board(graph, jobs, times, pools, costs, np.zeros(len(sites)), {}, {})


def _scenario(sites: Mapping[str, Mapping[str, Any]], bandwidth: str = "100 MB/s", **more: Any) -> topologies.Scenario:
    store = {"type": "StorageElement", "capacity": "1 PB"}
    listed = {
        site: {"actors": {"ce": {"type": "ComputeElement", "speed": _SPEED, **given}, "se": store}}
        for site, given in sites.items()
    }
    return topologies.load({"sites": listed, "network": {"star": {"bandwidth": bandwidth}}, **more})
