"""Writing out the workflows."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from msgspec.structs import replace

from actors import ComputeSpec, Topology
from actors.platform.fan import Fan
from actors.plugin.quantities import SIZE
from tokens import Edge, Endpoint, Job, Task, Workflow
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, blaming
from topologies.expansion import graphs
from topologies.expansion.draws import Draws
from topologies.expansion.jobs import JobExpansion
from topologies.expansion.names import Namespace
from topologies.expansion.series import submissions
from topologies.expansion.traces import scaling_speed
from topologies.formats import imports_as_format_1
from topologies.readers.recognising import naming_other_formats
from topologies.readers.task_files import FileGraph
from topologies.schema.workflows import GeneratorSpec, WorkflowSpec


class WorkflowExpansion:
    """This writes out the workflows. Each copy in a series draws its own values."""

    def __init__(
        self,
        jobs: JobExpansion,
        compute: Mapping[str, ComputeSpec],
        topology: Topology,
        document: Map,
        notes: list[str],
    ) -> None:
        self._jobs = jobs
        self._compute = compute
        self._topology = topology
        self._document = document
        self._notes = notes
        self._names = Namespace("workflow")
        self._read = cache(self._read_file)
        self._tasks = self._edges = 0

    def expand(self, specs: Mapping[str, WorkflowSpec], seed: int, traced: list[Workflow]) -> tuple[Workflow, ...]:
        """Return the workflows of the trace, and then those of these entries."""
        workflows = list(traced)
        for workflow in traced:
            self._names.define(workflow.name, None, place_of(self._document, "workload", "trace"))
        for entry, spec in specs.items():
            place, draws = self._place(entry), Draws(seed, f"workflows/{entry}")
            with blaming(place, f"workload.workflows.{entry}"):
                submits = submissions(spec, spec.submit, draws, limits.JOBS, place).tolist()
                tasks = self._task_count(spec)
                limits.within(limits.TASKS, tasks, "tasks in one workflow", place)
                self._tasks += tasks * len(submits)
                limits.within(limits.ALL_TASKS, self._tasks, "tasks, over all workflows", place)
                names = self._names.define(entry, len(submits) if spec.is_series else None, place)
                deadlines = draws.values("deadline", spec.deadline, len(names))
                users = self._jobs.choose("user", spec.user, draws, len(names))
                for name, submit, deadline, user in zip(names, submits, deadlines, users, strict=True):
                    keys = {"submit": submit, "deadline": deadline, "user": user, "task": Task(name)}
                    workflows.append(self._one(entry, name, spec, keys, draws.within(name), len(names)))
        return tuple(workflows)

    def _one(
        self, entry: str, name: str, spec: WorkflowSpec, keys: dict[str, Any], draws: Draws, copies: int
    ) -> Workflow:
        names, place = Namespace("task"), self._place(entry)
        if spec.file is not None:
            tasks, edges = self._from_file(spec.file, spec, names)
        elif spec.generate is not None:
            tasks, edges = self._generated(spec.generate, names, draws, place)
        else:
            tasks, edges = self._listed(entry, spec, names, draws)
        limits.within(limits.EDGES, len(edges) * copies, "edges", place)
        self._count_edges(len(edges), place)
        order = graphs.parents_first(list(names.members), edges)
        sites = self._placement(spec, names)
        tasks = [
            replace(task, name=f"{name}/{task.name}", site=sites.get(task.name, task.site), **keys) for task in tasks
        ]
        self._jobs.claim_names([task.name for task in tasks], place)
        return Workflow(name, tuple(tasks), tuple(edges), order)

    def _placement(self, spec: WorkflowSpec, names: Namespace) -> dict[str, str]:
        """Return the site of each task that is placed. A type stands for all of a file's tasks that have it."""
        by_type, by_name = dict[str, str](), dict[str, str]()
        for each, site in spec.placement.items():
            tasks = self._read(spec.file).tasks if spec.file and names.spelt(each) not in names else ()
            if typed := [task.name for task in tasks if task.type == each]:
                by_type |= dict.fromkeys(typed, self._jobs.sites.one(site))
            else:
                by_name |= dict.fromkeys(names.all([each]), self._jobs.sites.one(site))
        return by_type | by_name

    def _listed(self, entry: str, spec: WorkflowSpec, names: Namespace, draws: Draws) -> tuple[list[Job], list[Edge]]:
        tasks: list[Job] = []
        for name, task in spec.tasks.items():
            with blaming(place := self._place(entry, "tasks", name), f"task {name}"):
                tasks += self._jobs.write_out(names.define(name, task.count, place), task, draws.within(name), place)
        numbers, edges = {task.name: number for number, task in enumerate(tasks)}, dict[tuple[int, int], int]()
        for index, edge in enumerate(spec.edges):
            with blaming(place := self._place(entry, "edges", index), f"workload.workflows.{entry}.edges.{index}"):
                parents, children = names.all(edge.source), names.all(edge.to)
                limits.within(limits.EDGES, len(edges) + len(parents) * len(children), "edges", place)
                pairs = [(numbers[parent], numbers[child]) for parent in parents for child in children]
                for parent, child in (pair for pair in pairs if pair in edges):
                    raise ValueError(f"the edge from {tasks[parent].name} to {tasks[child].name} is listed twice")
                edges |= zip(pairs, draws.values(f"edges/{index}", edge.size, len(pairs)), strict=True)
        return tasks, [Edge(*pair, size) for pair, size in edges.items()]

    def _from_file(self, file: str, spec: WorkflowSpec, names: Namespace) -> tuple[list[Job], list[Edge]]:
        graph, tasks = self._read(file), []
        speed = scaling_speed(spec.speed, {group.speed for each in self._compute.values() for group in each.groups})
        for task, output in zip(graph.tasks, graph.outputs, strict=True):
            names.define(task.name, None, task.place)
            runtime, length = (task.runtime, None) if speed is None else (None, task.runtime * speed)
            tasks.append(
                Job(task.name, runtime=runtime, length=length, cores=task.cores, memory=task.memory, output=output)
            )
        return tasks, graph.edges

    def _generated(
        self, spec: GeneratorSpec, names: Namespace, draws: Draws, place: Place | None
    ) -> tuple[list[Job], list[Edge]]:
        """Return the tasks and the edges of a generated graph.

        Sizes are uniform up to twice their mean, and then scaled so that the ratio is exact.
        """
        if spec.shape == "layered":
            limits.within(limits.EDGES, sum(graphs.parent_counts(spec, draws)), "edges", place)
        tasks = self._jobs.write_out(names.define("t", graphs.task_count(spec), place), spec.task, draws, place)
        pairs, size = graphs.generated_pairs(spec, draws), 0.0
        if spec.ccr:
            size = spec.ccr * fmean(map(self._mean_time, tasks)) * (spec.bandwidth or self._mean_bandwidth)
            limits.within(int(SIZE.most), size, "bytes on an edge", place)
        shares = draws.stream("sizes").random(len(pairs))
        sizes = (shares * (size * len(pairs) / shares.sum())).tolist() if pairs else []
        return tasks, [Edge(*pair, round(each)) for pair, each in zip(pairs, sizes, strict=True)]

    def _mean_time(self, task: Job) -> float:
        kinds = [
            (each.site, group) for each in self._compute.values() if task.may_run_at(each.site) for group in each.groups
        ]
        times = [task.whole_time(site, group.speed) for site, group in kinds]
        return fmean(times, [group.workers * group.cores for _, group in kinds]) if kinds else 0.0

    @cached_property
    def _mean_bandwidth(self) -> float:
        sites = dict.fromkeys(each.site for each in self._compute.values())
        if len(sites) < 2:
            raise ValueError("a ccr needs two sites with cores, or a bandwidth")
        fan = Fan(self._topology, list(map(Endpoint, sites)))
        paces = (np.delete(fan.columns(fan.heads(Endpoint(site)))[1], fan.at[site]).mean() for site in sites)
        return 1 / fmean(paces)

    def _task_count(self, spec: WorkflowSpec) -> int:
        if spec.file is not None:
            return len(self._read(spec.file).tasks)
        return (
            graphs.task_count(spec.generate) if spec.generate else sum(each.count or 1 for each in spec.tasks.values())
        )

    def _count_edges(self, more: int, place: Place | None) -> None:
        self._edges += more
        limits.within(limits.EDGES, self._edges, "edges", place)

    def _read_file(self, file: str) -> FileGraph:
        from topologies.readers.dax import read_dax
        from topologies.readers.wfformat import read_wfformat

        reader, read = ("wfformat", read_wfformat) if file.lower().endswith(".json") else ("dax", read_dax)
        with naming_other_formats(Path(file), reader):
            return read(Path(file), self._notes, imports_as_format_1(self._document))

    def _place(self, *path: str | int) -> Place | None:
        return place_of(self._document, "workload", "workflows", *path)
