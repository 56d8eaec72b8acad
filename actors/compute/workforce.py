"""The taking of an element's workers out of service, and their return."""

from collections.abc import Iterable

from actors.compute.pool import WorkerPool
from actors.platform.actor import GridActor
from actors.records import ResizeRow


class Workforce:
    """This remembers which workers are out of service, even while the element is down, and records each change."""

    def __init__(self, element: GridActor) -> None:
        self._element = element
        self._workers = range(element.grid.compute[element.address].workers)
        self._draining: set[int] = set()
        self.retired: frozenset[int] = frozenset()

    def resize(self, wanted: int, pool: WorkerPool) -> None:
        """Keep `wanted` workers in service.

        Workers that are down or idle leave first, and those that are still draining are the first to come back.
        """

        def worth(worker: int) -> tuple[bool, int, int]:
            return worker not in pool.down, pool.busy_cores(worker), -worker

        excess = len(self._workers) - len(self.retired) - wanted
        if excess > 0:
            leaving = sorted((each for each in self._workers if each not in self.retired), key=worth)[:excess]
            for worker in leaving:
                self._note(worker, "draining" if pool.busy_cores(worker) else "off")
            self.retired = self.retired.union(leaving)
        else:
            returning = sorted(self.retired, key=worth, reverse=True)[:-excess]
            for worker in returning:
                self._note(worker, "on")
            self.retired = self.retired.difference(returning)
        pool.close(retired=self.retired)

    def switch_off_drained(self, workers: Iterable[int], pool: WorkerPool) -> None:
        """Record as off any of these workers that was draining and has no job left."""
        for worker in [each for each in workers if each in self._draining and not pool.busy_cores(each)]:
            self._note(worker, "off")

    def _note(self, worker: int, event: str) -> None:
        (self._draining.add if event == "draining" else self._draining.discard)(worker)
        self._element.record("resizes", ResizeRow(self._element.now, self._element.address, worker, event))
