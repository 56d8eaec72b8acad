"""What a manager knows of one workflow that is under way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf

from actors.jobs.tracker import TrackedJob
from actors.platform.grid import Platform
from tokens import Address, Edge, Endpoint, Feed, JobEnded, Workflow


def feeds_for(grid: Platform, workflow: Workflow, edge: Edge, made_at: Mapping[int, Endpoint]) -> list[Feed]:
    """Return what the child of an edge waits for: each of the edge's files, with where it is made."""
    if edge.parent is None:
        return [Feed(file, None, Endpoint(grid.services)) for file in workflow.files_of(edge)]
    return [Feed(file, workflow.tasks[edge.parent].name, made_at[edge.parent]) for file in workflow.files_of(edge)]


@dataclass(eq=False)
class Progress:
    """This says how far one workflow has come. Tasks are given by their positions."""

    workflow: Workflow
    tasks: list[TrackedJob]
    round: int = 0
    done: dict[int, tuple[JobEnded, float]] = field(default_factory=dict)
    """Each task's last result, and when it came."""
    data_at: dict[int, Endpoint] = field(default_factory=dict)
    """The workers that made the data of finished tasks, unless it is lost."""
    planned: dict[int, tuple[Endpoint, float]] = field(default_factory=dict)
    """Where and when the tasks that have been deployed are to make theirs."""
    trusted_since: dict[Address, float] = field(default_factory=dict)
    """The elements in use. One that has restarted since then has lost what it had."""
    unsent: set[int] = field(default_factory=set)
    """Without a plan, the tasks that wait for their parents."""
    has_loss: bool = False
    """Whether something has been lost since the manager last recalled the tasks."""
    has_tasks_due: bool = True
    is_driven: bool = False
    """Whether a conversation of the manager is sending its tasks out."""
    is_recalling: bool = False
    is_over: bool = False
    _checked_edges: dict[int, int] = field(default_factory=dict)

    def needs_data_at(self, element: Address, made_by: float = inf) -> bool:
        """Say whether data that was made at the element by that time may still be needed."""
        return any(
            there.element == element
            and (self.done[task][0].finish or 0.0) <= made_by
            and any(edge.child not in self.done or self._is_again(edge.child) for edge in self.workflow.out_of[task])
            for task, there in self.data_at.items()
        )

    def has_data_for(self, task: int) -> bool:
        """Say whether all the task's parents have made their data. It goes on from the edge where it stopped."""
        edges, checked = self.workflow.into[task], self._checked_edges.get(task, 0)
        while checked < len(edges) and (edges[checked].parent is None or edges[checked].parent in self.data_at):
            checked += 1
        self._checked_edges[task] = checked
        return checked == len(edges)

    def keep_data_of(self, tasks: Iterable[int]) -> None:
        """Take the data of all other tasks to be lost."""
        self.data_at = {task: self.data_at[task] for task in tasks}
        self._checked_edges.clear()

    def to_run(self, now: float) -> list[int]:
        """Return the tasks that are neither done nor under way, and the ancestors whose data they lack.

        Parents come first. Tasks that wait out a back-off are left for later, with all that depend on them.
        """
        tasks, into = self.tasks, self.workflow.into
        needed = {task for task, tracked in enumerate(tasks) if task not in self.done and not tracked.is_out}
        for task in reversed(self.workflow.order):
            for parent in (edge.parent for edge in into[task]) if task in needed else ():
                if parent is not None and parent not in self.data_at and not tasks[parent].is_out:
                    needed.add(parent)
        later: set[int | None] = set()
        for task in (task for task in self.workflow.order if task in needed):
            if tasks[task].retry_at > now or any(edge.parent in later for edge in into[task]):
                later.add(task)
        return [task for task in self.workflow.order if task in needed and task not in later]

    def _is_again(self, task: int) -> bool:
        """Say whether a task that was done is being run again."""
        return self.tasks[task].is_out or self.tasks[task].timer is not None or task in self.unsent
