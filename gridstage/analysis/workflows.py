"""The table of workflows, which follows from the records."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from director import not_after, tolerance
from gridstage.results.derived import WorkflowRow
from gridstage.results.submitted import submitted_workflows
from gridstage.results.tables import Table
from tokens import Workflow


def workflow_table(tables: Mapping[str, Table[Any]]) -> Table[WorkflowRow]:
    """Return a row for each workflow that was submitted."""
    rows = Table(WorkflowRow)
    if not (workflows := submitted_workflows(tables)):
        return rows
    jobs, moved = {job.job: job for job in tables["jobs"]}, Counter[str]()
    arrivals: dict[tuple[str, str], list[float]] = defaultdict(list)
    for each in tables["transfers"]:
        moved[each.job] += each.bytes * (each.source != each.destination)
        if each.purpose == "edge" and each.status == "done":
            arrivals[each.file, each.destination].append(each.finish)
    attempts = {each.job: each for each in tables["attempts"] if each.status == "done"}
    starts: dict[str, float] = {}
    for each in (each for each in tables["attempts"] if each.start is not None):
        starts[each.job] = min(each.start, starts.get(each.job, each.start))
    plans: dict[str, list[Any]] = defaultdict(list)
    for each in tables["plans"]:
        plans[each.job].append(each)
    for workflow in workflows:
        own = [jobs[task.name] for task in workflow.tasks if task.name in jobs]
        if not own:
            continue
        decisive = next((job for job in own if job.status != "done"), own[0])
        is_done = decisive.status == "done" and all(
            task.name in attempts and task.name in starts for task in workflow.tasks
        )
        finish = max(job.finish for job in own) if is_done else None
        planned = max((plans[job.job][0].finish for job in own if plans[job.job]), default=None)
        row = WorkflowRow(
            workflow=workflow.name,
            status=decisive.status,
            reason=decisive.reason,
            user=decisive.user,
            tasks=len(own),
            submit=decisive.submit,
            deadline=decisive.deadline,
            planned_makespan=None if planned is None else planned - decisive.submit,
            makespan=None if finish is None else finish - decisive.submit,
            turnaround=None if finish is None else finish - min(starts[job.job] for job in own),
            returned=max(job.returned for job in own),
            bytes_moved=sum(moved[job.job] for job in own),
            critical_path=" > ".join(
                map(workflow.short_name, _critical_path(workflow, attempts, arrivals) if is_done else ())
            ),
        )
        rows.append(row)
    return rows


def _critical_path(
    workflow: Workflow, attempts: Mapping[str, Any], arrivals: Mapping[tuple[str, str], list[float]]
) -> list[int]:
    """Return the tasks that decided when the workflow ended.

    The path leads back from the last task to finish. Each step goes to the parent whose data came last, or else to the
    task that had held the cores.
    """
    runs = [attempts[task.name] for task in workflow.tasks]
    ranks = {task: rank for rank, task in enumerate(workflow.order)}
    ends: dict[str, list[tuple[float, int, int]]] = defaultdict(list)
    for end in sorted((run.finish, ranks[task], task) for task, run in enumerate(runs)):
        ends[runs[end[2]].element].append(end)
    path = {(task := max(own[-1] for own in ends.values())[2]): None}
    while True:
        run, limit = runs[task], runs[task].placed + 2 * tolerance(runs[task].placed)
        causes = []
        for edge in workflow.into[task]:
            came = [
                time
                for file in workflow.files_of(edge)
                for time in arrivals.get((file.name, run.site), ())
                if time <= limit
            ]
            made = 0.0 if edge.parent is None else runs[edge.parent].finish
            causes.append((max([made, *came]), -1 if edge.parent is None else edge.parent))
        time, cause = max(causes, default=(0.0, -1))
        freed = bisect_right(ends[run.element], limit, key=lambda end: end[0])
        for finish, _, other in reversed(ends[run.element][max(freed - 2, 0) : freed]):
            if other != task and not not_after(finish, time) and not_after(run.placed, finish + tolerance(finish)):
                time, cause = finish, other
        if cause < 0 or cause in path:
            return list(reversed(path))
        path[task := cause] = None
