"""What a compute element remembers of the workflows whose tasks it has."""

from collections import defaultdict

from msgspec import Struct

from actors.compute.admission import SendBack
from tokens import RunJob, Task


class _WorkflowState(Struct):
    """This is what an element knows of one workflow."""

    round: int = 0
    finished: set[str] = set()
    recallable: dict[str, RunJob] = {}
    """The tasks that still wait for their edges or their slots, by dispatch."""


class TaskBook:
    """This knows each workflow's latest round of planning, its tasks that finished here, and those that still wait."""

    def __init__(self, send_back: SendBack) -> None:
        self._send_back = send_back
        self._workflows: defaultdict[str, _WorkflowState] = defaultdict(_WorkflowState)

    def is_current(self, workflow: str, round: int) -> bool:
        """Say whether that is the workflow's latest round. A new one recalls the waiting tasks of earlier ones."""
        state = self._workflows[workflow]
        if round > state.round:
            state.round = round
            for order in list(state.recallable.values()):
                self._send_back(order, "recalled", "")
        return round == state.round

    def allow_recall(self, task: Task, order: RunJob) -> None:
        """Note a task that waits for its edges or its slot."""
        self._workflows[task.workflow].recallable[order.dispatch_id] = order

    def commit_to(self, order: RunJob) -> None:
        """Note that a job queues, runs or has left, so that no new round recalls it."""
        if order.job.task is not None:
            self._workflows[order.job.task.workflow].recallable.pop(order.dispatch_id, None)

    def finished(self, workflow: str) -> set[str]:
        """Return the live set of the workflow's tasks whose data the element keeps."""
        return self._workflows[workflow].finished
