"""The workers of a compute element, as a scheduler reserves them."""

from collections.abc import Iterable

from msgspec import Struct

from actors.platform.hardware import ComputeSpec
from actors.platform.timeline import lasts
from actors.scheduling.reserved.view import View
from tokens import Resource


class Worker(Struct, frozen=True, gc=False):
    """This describes one worker, with the keys under which its cores and its memory are reserved."""

    rank: int
    """Its place among the element's workers, fastest first and then by number."""
    number: int
    speed: float
    cores: int
    memory: int | None
    cores_key: Resource
    memory_key: Resource
    one_core: tuple[tuple[int, int], ...]
    """The shares of a window that has one of its cores."""

    def with_memory(
        self, gaps: Iterable[tuple[float, float]], memory: int, duration: float, view: View
    ) -> list[tuple[float, float]]:
        """Return those parts of the gaps that last `duration`, and in which it has that much memory free."""
        if memory and self.memory is not None:
            if memory > self.memory:
                return []
            taken = view[self.memory_key]
            gaps = [part for gap in gaps for part in taken.gaps(self.memory - memory, *gap, duration)]
        return [gap for gap in gaps if lasts(*gap, duration)]


def fastest_first(element: ComputeSpec) -> list[Worker]:
    """Return an element's workers in order of rank."""
    groups = [group for group in element.groups for _ in range(group.workers)]
    workers = []
    for rank, (number, group) in enumerate(sorted(enumerate(groups), key=lambda pair: -pair[1].speed)):
        name = f"{element.address}/{number}"
        keys = (name, "cores"), (name, "memory")
        workers.append(Worker(rank, number, group.speed, group.cores, group.memory, *keys, ((number, 1),)))
    return workers
