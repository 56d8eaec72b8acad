"""Workflows: planning them, and handing data from task to task."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tokens.base import Address, ServiceToken, Token
from tokens.jobs import Job
from tokens.reservations import Slot
from tokens.scheduling import Order
from tokens.tasks import Feed
from tokens.transfers import StartTransfer


class Edge(NamedTuple):
    """Tasks are given by their positions. Data without a parent starts at the services site."""

    parent: int | None
    child: int
    size: int


@dataclass(frozen=True, eq=False, repr=False)
class Workflow:
    """Its tasks share one time of submission, user and deadline."""

    name: str
    tasks: tuple[Job, ...]
    edges: tuple[Edge, ...]
    order: tuple[int, ...]
    """Parents first, and else as listed."""

    @cached_property
    def into(self) -> list[list[Edge]]:
        edges: list[list[Edge]] = [[] for _ in self.tasks]
        for edge in self.edges:
            edges[edge.child].append(edge)
        return edges

    @cached_property
    def out_of(self) -> list[list[Edge]]:
        edges: list[list[Edge]] = [[] for _ in self.tasks]
        for edge in self.edges:
            if edge.parent is not None:
                edges[edge.parent].append(edge)
        return edges

    def short_name(self, task: int) -> str:
        return self.tasks[task].name.removeprefix(f"{self.name}/")

    def name_of(self, edge: Edge) -> str:
        """Of its data, in transfers."""
        return (
            f"{self.name}/{'' if edge.parent is None else self.short_name(edge.parent)}>{self.short_name(edge.child)}"
        )

    def __repr__(self) -> str:
        return f"<Workflow {self.name}>"


@dataclass(frozen=True, slots=True)
class PlanWorkflow(ServiceToken):
    """Answered by `WorkflowPlan`."""

    workflow: Workflow
    tasks: tuple[tuple[int, Job], ...]
    """Those to place, parents first, with what checkpoints have kept of them."""
    placed: tuple[tuple[int, Address, float], ...]
    """Where the data of other tasks is or will be, and when."""
    avoid: tuple[Address, ...]


class Step(NamedTuple):
    """One task's part of a plan."""

    task: int
    element: Address
    speed: float | None
    start: float
    finish: float
    feeds: tuple[Feed, ...]
    stay: str
    sources: tuple[tuple[Address, ...], ...] = ()
    slot: Slot | None = None
    held: tuple[tuple[Address, str], ...] = ()
    orders: tuple[Order, ...] = ()


@dataclass(frozen=True, slots=True)
class WorkflowPlan(ServiceToken):
    steps: tuple[Step, ...] = ()
    refusal: str = ""
    can_wait: bool = False
    """Whether a recovery could lift the refusal."""


@dataclass(frozen=True, slots=True)
class WhenMade(Token):
    """Has an element send a token once a task has finished there. One who asks gets `Noted`."""

    workflow: str
    round: int
    task: str
    receiver: Address
    token: Token


@dataclass(frozen=True, slots=True)
class SendEdge(Token):
    """Has a NIC start a transfer, when its reserved flow is due if it has one. One who asks gets `Noted`."""

    transfer: StartTransfer


@dataclass(frozen=True, slots=True)
class Noted(Token):
    pass


@dataclass(frozen=True, slots=True)
class FeedEnded(Token):
    stay: str
    feed: int
    arrived: bool


@dataclass(frozen=True, slots=True)
class Recall(ServiceToken):
    """Takes back the tasks of earlier rounds that still wait for data. One who asks gets `Holdings`."""

    workflow: str
    round: int
    is_over: bool = False


@dataclass(frozen=True, slots=True)
class Holdings(ServiceToken):
    recalled: frozenset[str]
    busy: frozenset[str]
    made: frozenset[str]
    """Finished tasks whose data is still there."""
