"""Each workflow's graph and Gantt chart, with its critical path."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from statistics import fmean
from typing import Any

from gridstage.pages.figures import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    SKY,
    Figure,
    TimeScale,
    figure,
    fill,
    label,
    rows_axis,
    rows_height,
    text,
)
from gridstage.pages.findings import Findings
from gridstage.pages.graphs import drawing, lines, names, points
from gridstage.pages.page import Panel, choice, first_of
from gridstage.pages.series import spread
from gridstage.results.formatting import counted, seconds, size
from tokens import Workflow

_MOST_TASKS = 1000
_MOST_EDGES = 3000
_MOST_NAMED = 40
_MOST_LISTED = 200


def workflow_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the table and the figures of the workflows, if the run has any."""
    results = findings.results
    rows = results.workflows[:_MOST_LISTED]
    if not rows:
        return
    jobs = {job.job: job for job in results.jobs}
    by_name = {workflow.name: workflow for workflow in results.graphs}
    workflows = [by_name[row.workflow] for row in rows]
    paths = [_tasks_on(row.critical_path, by_name[row.workflow]) for row in rows]
    listed = [
        (
            row.workflow,
            row.status,
            f"{row.tasks:,}",
            *map(seconds, (row.planned_makespan, row.makespan, row.turnaround)),
            size(row.bytes_moved),
        )
        for row in rows
    ]
    header = ("workflow", "status", "tasks", "planned makespan", "makespan", "turnaround", "data moved")
    yield Panel("Workflows", first_of(len(rows), len(results.workflows)), table=[header, *listed])
    titles = [row.workflow for row in rows]
    caption = "The critical path leads back from the last task, each time to the parent whose data came last, "
    caption += "or else to the task that had its cores."
    yield choice("Graph", caption, titles, lambda index: _graph(workflows[index], paths[index], jobs))
    if started := [index for index, each in enumerate(workflows) if any(jobs[task.name].site for task in each.tasks)]:
        caption = "When and where each task computed, in the attempt that counted. Tasks that overlap take a row each."
        titles = [titles[index] for index in started]
        yield choice("Gantt chart", caption, titles, lambda i: _gantt(workflows[started[i]], paths[started[i]], jobs))


def _tasks_on(path: str, workflow: Workflow) -> list[int]:
    """Return the tasks that a critical path names. A task's own name may hold the separator."""
    position = {workflow.short_name(task): task for task in range(len(workflow.tasks))}
    tasks, pieces = [], []
    for piece in path.split(" > "):
        pieces.append(piece)
        if (name := " > ".join(pieces)) in position:
            tasks.append(position[name])
            pieces.clear()
    return tasks


def _drawn(workflow: Workflow, path: list[int]) -> list[int]:
    kept = {*spread(workflow.order, _MOST_TASKS), *spread(path, _MOST_TASKS)}
    return [task for task in workflow.order if task in kept]


def _about(job: Any) -> str:
    if job.status != "done":
        return text(job.job, job.status)
    return text(job.job, f"at {job.site}", f"from {seconds(job.start)} to {seconds(job.finish)}")


def _graph(workflow: Workflow, path: list[int], jobs: Mapping[str, Any]) -> Figure:
    tasks, depth = _drawn(workflow, path), dict[int | None, int]({None: -1})
    for task in workflow.order:
        depth[task] = 1 + max((depth[edge.parent] for edge in workflow.into[task]), default=-1)
    layers, critical = defaultdict(list), {task: step for step, task in enumerate(path)}
    for task in tasks:
        layers[depth[task]].append(task)
    at: dict[int | None, tuple[float, float]] = {}
    for level, layer in sorted(layers.items()):
        level_with = {
            task: fmean([at[e.parent][1] for e in workflow.into[task] if e.parent in at] or [0]) for task in layer
        }
        together = [task for task in layer if task in critical]  # so that their line crosses no other task
        level_with.update((task, level_with[together[0]]) for task in together)
        layer.sort(key=lambda task: (-level_with[task], critical.get(task, -1)))
        at |= {task: (level, round(0.5 - (rank + 0.5) / len(layer), 4)) for rank, task in enumerate(layer)}
    edges = [(edge.parent, edge.child) for edge in workflow.edges if edge.parent in at and edge.child in at]
    real, steps = set(edges), [pair for pair in pairwise(path) if pair[0] in at and pair[1] in at]
    traces = [
        lines(name, [(at[one], at[other]) for one, other in pairs], look)
        for name, pairs, look in (
            ("edge, left to right", spread(edges, _MOST_EDGES), {"color": GREY, "width": 1}),
            ("critical edge", [pair for pair in steps if pair in real], {"color": RED, "width": 4}),
            ("had its cores", [pair for pair in steps if pair not in real], {"color": RED, "width": 3, "dash": "dot"}),
        )
    ]
    few = len(tasks) <= _MOST_NAMED
    kinds = defaultdict(list)
    for task in tasks:
        is_done = jobs[workflow.tasks[task].name].status == "done"
        kinds[
            ("critical task", "diamond", RED)
            if task in critical
            else ("task", "circle", BLUE)
            if is_done
            else ("not done", "x", GREY)
        ].append(task)
    for (name, symbol, colour), own in sorted(kinds.items(), reverse=True):
        hints = [_about(jobs[workflow.tasks[task].name]) for task in own]
        trace = points(name, [at[task] for task in own], hints, symbol=symbol, color=colour, size=15 if few else 7)
        traces.append(trace | (names(label(workflow.short_name(task), 20) for task in own) if few else {}))
    height = min(220 + 40 * max(map(len, layers.values())), 640)
    partial = len(tasks) < len(workflow.tasks) or len(edges) > _MOST_EDGES
    note = (
        f"{len(tasks):,} of {counted(len(workflow.tasks), 'task')} and {counted(min(len(edges), _MOST_EDGES), 'edge')}"
    )
    return drawing(traces, at.values(), height, note * partial)


def _gantt(workflow: Workflow, path: list[int], jobs: Mapping[str, Any]) -> Figure:
    tasks = _drawn(workflow, path)
    done = {task: job for task in tasks if (job := jobs[workflow.tasks[task].name]).status == "done"}
    lanes: dict[str, list[list[int]]] = defaultdict(list)
    for task, job in sorted(done.items(), key=lambda each: (each[1].start, each[1].finish)):
        free = next((lane for lane in lanes[job.site] if done[lane[-1]].finish <= job.start + 1e-9), None)
        if free is None:
            lanes[job.site].append(free := [])
        free.append(task)
    rows = [(site * (not number), lane) for site in sorted(lanes) for number, lane in enumerate(lanes[site])]
    clock, critical, traces = TimeScale.spanning(max((job.finish for job in done.values()), default=0)), set(path), []
    for name, look in (("task", fill(SKY)), ("critical task", fill(ORANGE, "/"))):
        own = [
            (row, task) for row, (_, lane) in enumerate(rows) for task in lane if (task in critical) == (name != "task")
        ]
        pieces = [(row, done[task].start, done[task].finish, _about(done[task])) for row, task in own]
        outline = {"color": "white", "width": int(len(rows) < 60)} if name == "task" else {"color": RED, "width": 1.5}
        trace = clock.spans(name, pieces, {**look, "line": outline})
        inside = {"textposition": "inside", "insidetextanchor": "middle", "textangle": 0}
        traces.append({**trace, **inside, "text": [label(workflow.short_name(task), 20) for _, task in own]})
    height = min(rows_height(len(rows), 34 if len(rows) < 12 else 16), 800)
    note = f"{len(tasks):,} of {len(workflow.tasks):,} tasks" * (len(tasks) < len(workflow.tasks))
    y = rows_axis([site for site, _ in rows])
    return figure(traces, clock.axis(), y, height, note, barmode="overlay", uniformtext={"minsize": 9, "mode": "hide"})
