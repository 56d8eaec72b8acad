"""What a manager knows of one workflow that is under way."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

from tokens import Address, Job, JobEnded, Workflow


@dataclass(slots=True)
class Dispatched:
    element: Address | None
    """None while the broker has it."""
    sent: float
    due: float
    finish: float = 0.0
    held: tuple[tuple[Address, str], ...] = ()
    lost: str = ""
    """Why, once that is known."""


@dataclass(eq=False)
class Progress:
    workflow: Workflow
    jobs: list[Job]
    round: int = 0
    out: dict[int, Dispatched] = field(default_factory=dict)
    done: dict[int, tuple[JobEnded, float]] = field(default_factory=dict)
    """Each task's last result, and when it came."""
    data_at: dict[int, Address] = field(default_factory=dict)
    """Of finished tasks, unless it is lost."""
    trusted_since: dict[Address, float] = field(default_factory=dict)
    """The elements in use. One that has restarted since then has lost what it had."""
    unsent: set[int] = field(default_factory=set)
    """Without a plan, the tasks that wait for their parents."""
    numbers: Counter[int] = field(default_factory=Counter)
    attempts: Counter[int] = field(default_factory=Counter)
    losses: Counter[int] = field(default_factory=Counter)
    backoff: float = 0.0
    is_troubled: bool = False
    is_recovering: bool = False
    is_over: bool = False

    def relies_on(self, element: Address, by: float, made_by: float = inf) -> bool:
        """Whether a task sent by then is there, or data from before `made_by` that may still be needed."""
        return any(each.element == element and each.sent <= by for each in self.out.values()) or any(
            there == element
            and (self.done[task][0].finish or 0.0) <= made_by
            and any(self._is_open(edge.child) for edge in self.workflow.out_of[task])
            for task, there in self.data_at.items()
        )

    def to_run(self) -> list[int]:
        """The tasks that are neither done nor under way, and the ancestors whose data they lack; parents first."""
        needed = {task for task in range(len(self.jobs)) if task not in self.done and task not in self.out}
        for task in reversed(self.workflow.order):
            for parent, _, _ in self.workflow.into[task] if task in needed else ():
                if parent is not None and parent not in self.data_at and parent not in self.out:
                    needed.add(parent)
        return [task for task in self.workflow.order if task in needed]

    def _is_open(self, task: int) -> bool:
        return task not in self.done or task in self.out or task in self.unsent
