"""What the central queue knows of its pilots, and the search for one that has room."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import floor
from sys import maxsize

from actors.compute.line import QueueEntry
from actors.compute.ordering import WaitingJobs
from actors.scheduling.pilots.demand import WorkerType
from director import Actor
from tokens import Job, PilotStatus

_NO_JOB = Job("")


@dataclass(eq=False)
class PilotView:
    """This is the queue's view of a pilot: its last status, less the room for the jobs sent to it since."""

    status: PilotStatus
    worker_type: WorkerType
    site: str
    speed: float
    free_cores: int = 0
    free_memory: float = 0.0
    jobs: dict[str, tuple[Job, int]] = field(default_factory=dict)
    """This maps the name of each job on the pilot to the job and the number of its dispatch."""
    awaits: str = ""
    """This names the wider job for which the pilot lets its cores fall idle, if there is one."""


class _Room(QueueEntry, kw_only=True, eq=False):
    """This lists a pilot that has a free core. A queue finds small demands, so the room is given as a negative one."""

    pilot: PilotView


class PilotsWithRoom:
    """This has the pilots with a free core, in the order in which they came to have one."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self.free_cores = 0
        self._rooms: dict[PilotView, _Room] = {}
        self._by_type: dict[WorkerType, WaitingJobs[_Room]] = {}
        self._all: WaitingJobs[_Room] = WaitingJobs(actor, None)
        self._places = count()

    def __iter__(self) -> Iterator[PilotView]:
        """Yield the pilots, with those of each worker type together."""
        return (room.pilot for line in self._by_type.values() for room in line.in_order())

    def update(self, pilot: PilotView) -> None:
        """List the pilot with the room that it has now, or take it off the list if it has no free core."""
        old, demand = self._rooms.get(pilot), (-pilot.free_cores, -floor(min(pilot.free_memory, maxsize)), 0.0, False)
        if old is not None and old.demand == demand:
            return
        if (line := self._by_type.get(pilot.worker_type)) is None:
            line = self._by_type[pilot.worker_type] = WaitingJobs(self._actor, None)
        if old is not None:
            line.remove(self._rooms.pop(pilot))
            self._all.remove(old)
            self.free_cores += old.demand[0]
        if pilot.free_cores > 0:
            key = (0.0, next(self._places)) if old is None else old.key
            room = self._rooms[pilot] = _Room(_NO_JOB, key, demand, pilot=pilot)
            line.add(room)
            self._all.add(room)
            self.free_cores += pilot.free_cores
        elif not line.count:
            del self._by_type[pilot.worker_type]

    def any_has_room(self, wants: Sequence[float]) -> bool:
        """Say whether any pilot, of whatever type, has room for a job's demand."""
        return self._all.any_passes(_is_enough_for(wants))

    def first_of_each(
        self, worker_types: Container[WorkerType], wants: Sequence[float], suits: Callable[[PilotView], bool]
    ) -> Iterator[PilotView]:
        """Yield for each of these worker types the first pilot that has room for a demand and `suits` it."""
        is_enough = _is_enough_for(wants)
        for worker_type, line in self._by_type.items():
            for room in line.in_order(is_enough) if worker_type in worker_types else ():
                if suits(room.pilot):
                    yield room.pilot
                    break


def has_room(wants: Sequence[float], cores: float, memory: float) -> bool:
    """Say whether this is enough for a job's demand, which begins with its cores and the memory for each."""
    return wants[0] <= cores and wants[0] * wants[1] <= memory


def _is_enough_for(wants: Sequence[float]) -> Callable[[Sequence[float]], bool]:
    return lambda room: has_room(wants, -room[0], -room[1])
