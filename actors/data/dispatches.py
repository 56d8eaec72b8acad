"""What a NIC keeps about each job at its site, and about each piece of data that the job waits for."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from actors.data.errands import Errand
from actors.data.store import LocalCopy, Replica
from actors.platform.actor import GridActor
from actors.platform.memo import once
from director.port import Port
from tokens import (
    Address,
    DataAvailable,
    DataAwaited,
    DataFile,
    DataLost,
    Ending,
    Endpoint,
    InputsReady,
    RunJob,
    Supply,
)


class DispatchState(Struct, eq=False, dict=True):
    """This is what a NIC knows of one dispatch of a job to one of the site's compute elements.

    Every running job has one, so what only a few of them need is made at its first use.
    """

    nic: GridActor
    port: Port
    order: RunJob
    element: Address
    worker: Endpoint | None = None
    """The worker at which the job reads its inputs. It is None while the job has no cores."""
    is_open: bool = True
    has_looked: bool = False
    """Whether its inputs have been looked for, which counts as its one use of them."""
    round: int = 0
    """This goes up each time that the job loses its cores, and with them what had been brought to its worker."""
    before_cores: int = 0
    """How many edges and reserved transfers must still come before it can have cores."""
    edges_unread: int = 0
    inputs_missing: int = 0
    ready: list[Supply] = []
    """The inputs that are at the worker, but of which the element has not been told yet."""
    found: dict[str, str] | None = None
    """How it found the files that it fetched, or joined, while it queued or streamed."""
    stalled: int = 0
    """How many of its errands have no source that can be reached."""
    moves: tuple[Any, ...] = ()
    """The transfers that bring files straight to the job's worker, and are of no use to any other job."""

    @once
    def failing_since(self) -> dict[str, float]:
        """When the first try for each name failed. It outlasts the errand, so that `give_up` is not counted afresh."""
        return {}

    @once
    def streamed(self) -> set[str]:
        """For a job that streams, the inputs that it has begun to read."""
        return set()

    def note_found(self, file: DataFile, how: str) -> None:
        """Remember how the job found a file, for when it reads the file later."""
        if self.found is None:
            self.found = {}
        self.found[file.name] = how

    def supply(self, file: DataFile, copy: LocalCopy, now: float) -> Supply:
        """Say how the job gets a file that its site has or awaits. A protected copy counts as a master, not a hit."""
        if type(copy) is not Replica:
            how = "master"
        elif self.found is not None and file.name in self.found:
            how = self.found[file.name]
        else:
            how = "joined" if copy.state != "stored" else "master" if copy.is_protected else "hit"
        return Supply(file, how, copy.store.address, now)

    def hand_over(self) -> None:
        """Tell the element of the inputs that are ready, if the job can begin on them."""
        if self.edges_unread:
            return
        if not self.inputs_missing or (self.ready and self.nic.grid.rules.start == "first-input"):
            self.port.send(self.element, InputsReady(self.order.dispatch_id, tuple(self.ready)))
            self.ready.clear()

    def say_if_available(self) -> None:
        """Tell the element that a job without a reservation can queue, if it waits for no edge and no repair."""
        if not self.before_cores and not self.stalled and self.order.slot is None:
            self.port.send(self.element, DataAvailable(self.order.dispatch_id))

    def lose(self, status: Ending, reason: str) -> None:
        """Give up the dispatch, and tell the element that the job's data will not come."""
        self.is_open = False
        self.port.send(self.element, DataLost(self.order.dispatch_id, status, reason))


class JobErrand(Errand):
    """This errand is one piece of data that a job waits for."""

    share_read = 0.0
    """For a part of a stream, this is the share of it that has come."""

    def __init__(self, dispatch: DispatchState, name: str) -> None:
        self.name = name
        self.dispatch = dispatch
        self.round = dispatch.round

    @once
    def failing_since(self) -> dict[str, float]:
        return self.dispatch.failing_since

    @property
    def is_open(self) -> bool:
        """Whether the job still wants the data. After it has lost its cores, only a stalled errand stays open."""
        return self.dispatch.is_open and (self.round == self.dispatch.round or self.is_stalled)

    def fail(self, status: Ending, reason: str) -> None:
        self.dispatch.lose(status, reason)

    def stall(self) -> None:
        dispatch = self.dispatch
        dispatch.stalled += not self.is_stalled
        super().stall()
        if dispatch.worker is not None:
            dispatch.port.send(dispatch.element, DataAwaited(dispatch.order.dispatch_id, self.share_read))

    def resume(self) -> None:
        self.is_stalled = False
        self.dispatch.stalled -= 1
        self.dispatch.say_if_available()
        if self.round == self.dispatch.round:
            self.begin()
