"""Workflows: planning them, and handing data from task to task."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from tokens.base import Address, Message, ServiceMessage
from tokens.catalog import DataFile, Locations
from tokens.jobs import Feed, Job
from tokens.reservations import Slot
from tokens.scheduling import Order
from tokens.transfers import Endpoint


class Edge(NamedTuple):
    """An edge is the data that one task passes to another. Tasks are given by their positions.

    Data without a parent starts at the services site.
    """

    parent: int | None
    child: int
    size: int
    shared: tuple[DataFile, ...] = ()
    """The parts of that size which other children read too, and which go to each site only once."""


@dataclass(frozen=True, eq=False, repr=False)
class Workflow:
    """A workflow is a graph of tasks, which share one time of submission, one user and one deadline."""

    name: str
    tasks: tuple[Job, ...]
    edges: tuple[Edge, ...]
    order: tuple[int, ...]
    """The positions of the tasks, with parents first and otherwise as listed."""

    origin: ClassVar[None] = None
    """A workflow always sets out from its user's site."""

    @property
    def submit(self) -> float:
        return self.tasks[0].submit

    @property
    def user(self) -> str | None:
        return self.tasks[0].user

    @cached_property
    def into(self) -> list[list[Edge]]:
        """Return for each task the edges that lead to it."""
        edges: list[list[Edge]] = [[] for _ in self.tasks]
        for edge in self.edges:
            edges[edge.child].append(edge)
        return edges

    @cached_property
    def out_of(self) -> list[list[Edge]]:
        """Return for each task the edges that leave it."""
        edges: list[list[Edge]] = [[] for _ in self.tasks]
        for edge in self.edges:
            if edge.parent is not None:
                edges[edge.parent].append(edge)
        return edges

    def short_name(self, task: int) -> str:
        """Return a task's name without that of the workflow."""
        return self.tasks[task].name.removeprefix(f"{self.name}/")

    def files_of(self, edge: Edge) -> list[DataFile]:
        """Return the data of an edge as files, with the names that the table of transfers shows."""
        files = [DataFile(f"{self.name}/{file.name}", file.size) for file in edge.shared]
        if (own := edge.size - sum([file.size for file in files])) or not files:
            parent = "" if edge.parent is None else self.short_name(edge.parent)
            files.append(DataFile(f"{self.name}/{parent}>{self.short_name(edge.child)}", own))
        return files

    def __repr__(self) -> str:
        return f"<Workflow {self.name}>"


class WorkflowsDue(Message, frozen=True):
    """A source hands these workflows to a manager at one instant."""

    workflows: tuple[Workflow, ...]


class PlanWorkflow(ServiceMessage, frozen=True):
    """This asks a planning service to place some or all of a workflow's tasks. The answer is `WorkflowPlan`."""

    workflow: Workflow
    tasks: tuple[tuple[int, Job], ...]
    """The tasks to place, parents first, with what checkpoints have kept of them."""
    placed: tuple[tuple[int, Endpoint, float], ...]
    """Where the data of other tasks is or will be, and when."""
    avoid: tuple[Address, ...]


class Step(NamedTuple):
    """A step is one task's part of a plan."""

    task: int
    element: Address
    speed: float | None
    start: float
    finish: float
    feeds: tuple[Feed, ...]
    dispatch_id: str
    locations: tuple[Locations, ...] = ()
    slot: Slot | None = None
    held: tuple[tuple[Address, str], ...] = ()
    orders: tuple[Order, ...] = ()


class WorkflowPlan(ServiceMessage, frozen=True):
    """This has the steps of a plan with parents first, or the reason why there is none."""

    steps: tuple[Step, ...] = ()
    refusal: str = ""
    can_wait: bool = False
    """Whether a recovery could lift the refusal."""


class Recall(ServiceMessage, frozen=True):
    """This takes back the tasks of earlier rounds that still wait for data.

    An `ask` is answered with `Holdings`.
    """

    workflow: str
    round: int
    is_over: bool = False


class Holdings(ServiceMessage, frozen=True):
    """An element answers `Recall` with this, which says what it still has of the workflow."""

    busy: frozenset[str]
    """The jobs that the element still has."""
    made: frozenset[str]
    """The finished tasks whose data is still there."""


class ForgetWorkflow(Message, frozen=True):
    """This tells a NIC that a workflow is over, so that the data of its edges can go."""

    workflow: str
