"""What makes a job part of a workflow."""

from typing import NamedTuple

from tokens.base import Address
from tokens.transfers import ReservedFlow


class Feed(NamedTuple):
    """Something that a task waits for: an edge's data, or the task before it on its core."""

    name: str
    parent: str | None
    element: Address | None
    """Where the parent runs. With neither, the data starts at the services site."""
    size: int
    flows: tuple[ReservedFlow, ...] = ()
    """With reservations, one for each leg of its way."""


class Task(NamedTuple):
    workflow: str
    round: int = 0
    """Goes up each time that the workflow is planned anew."""
    feeds: tuple[Feed, ...] = ()
    speed: float | None = None
    """Of the cores that it is planned for; it takes no others."""
