"""What a NIC keeps about each job at its site, and about each piece of data that the job waits for."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from actors.data.errands import Errand
from actors.platform.actor import GridActor
from director.port import Port
from tokens import Address, DataAvailable, DataAwaited, DataLost, Ending, Endpoint, InputsReady, RunJob, Supply


class Visit(Struct, eq=False):
    """One dispatch of a job to one of the site's compute elements."""

    nic: GridActor
    port: Port
    order: RunJob
    element: Address
    worker: Endpoint | None = None
    """Where it reads its inputs, while it has cores."""
    is_open: bool = True
    has_looked: bool = False
    """Whether its inputs have been looked for, which counts as its one use of them."""
    round: int = 0
    """Goes up each time that it loses its cores, and with them what had been brought to its worker."""
    before_cores: int = 0
    """How many edges and reserved transfers must still come before it can have cores."""
    edges_unread: int = 0
    inputs_missing: int = 0
    ready: list[Supply] = []
    found: dict[str, str] = {}
    """How it found the files that it fetched, or joined, while it queued."""
    failing_since: dict[str, float] = {}
    stalled: dict[Errand, None] = {}
    moves: tuple[Any, ...] = ()
    """Those that bring files straight to its worker, and are of no use to any other job."""
    supplies: dict[str, Supply] = {}
    """For a job that streams, how it found each input that it has begun to read."""

    def hand_over(self) -> None:
        """Tell the element of the inputs that are ready, if the job can begin on them."""
        if self.edges_unread:
            return
        if not self.inputs_missing or (self.ready and self.nic.grid.rules.start == "first-input"):
            self.port.send(self.element, InputsReady(self.order.dispatch_id, tuple(self.ready)))
            self.ready = []

    def say_if_available(self) -> None:
        if not self.before_cores and not self.stalled and self.order.slot is None:
            self.port.send(self.element, DataAvailable(self.order.dispatch_id))

    def lose(self, status: Ending, reason: str) -> None:
        self.is_open = False
        self.port.send(self.element, DataLost(self.order.dispatch_id, status, reason))


class JobErrand(Errand):
    """One piece of data that a job waits for."""

    share_read = 0.0
    """For a part of a stream, how much of it has come."""

    def __init__(self, visit: Visit, name: str) -> None:
        super().__init__(name, visit.failing_since)
        self.visit = visit
        self.round = visit.round

    @property
    def is_open(self) -> bool:
        return self.visit.is_open and (self.round == self.visit.round or self.is_stalled)

    def fail(self, status: Ending, reason: str) -> None:
        self.visit.lose(status, reason)

    def stall(self) -> None:
        super().stall()
        visit = self.visit
        visit.stalled[self] = None
        if visit.worker is not None:
            visit.port.send(visit.element, DataAwaited(visit.order.dispatch_id, self.share_read))

    def resume(self) -> None:
        self.is_stalled = False
        del self.visit.stalled[self]
        self.visit.say_if_available()
        if self.round == self.visit.round:
            self.begin()
