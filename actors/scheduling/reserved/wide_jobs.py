"""Finding a time at which enough of an element's cores are free together for a job of several cores."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import inf

import numpy as np
from numpy.typing import NDArray

from actors.platform.fitting import Column
from actors.scheduling.reserved.gap_index import GapIndex, Gaps, Room
from actors.scheduling.reserved.view import View
from actors.scheduling.reserved.workers import Worker
from tokens import Job


class WideSearch:
    """This gathers the cores for wide jobs from the workers of one element."""

    def __init__(self, workers: Sequence[Worker], view: View, index: GapIndex | None) -> None:
        """Without an index, each search visits every worker."""
        self._workers = workers
        self._view = view
        self._index = index
        self._most_cores = max(worker.cores for worker in workers)
        self._has_memory = any(worker.memory is not None for worker in workers)

    def fit(
        self, job: Job, allowed: NDArray[np.int64], duration: float, start: float, end: float, *, latest: bool
    ) -> tuple[tuple[tuple[int, int], ...], float, float] | None:
        """Return the shares, start and end of the job's earliest or latest window, or None if it has none.

        `allowed` says by rank how many cores each worker may give. Faster workers give theirs first.
        """
        # Each core offers gaps in which the job could start, and the job needs a time that lies in enough of them.
        gaps = self._gaps(job, allowed, duration, start, end)
        if gaps is None or len(gaps.ranks) < job.cores:
            return None
        ranks, _, opens, closes = gaps
        last_starts = np.maximum(opens, closes - duration)
        if latest:
            time = -_first_overlap(-last_starts, -opens, job.cores)
        else:
            time = _first_overlap(opens, last_starts, job.cores)
        if abs(time) == inf:
            return None
        rows = ((opens <= time) & (time <= last_starts)).nonzero()[0]
        rows = rows[ranks[rows].argsort(kind="stable")[: job.cores]]
        numbers = [self._workers[rank].number for rank in ranks[rows].tolist()]
        return (
            tuple([(number, len(list(own))) for number, own in groupby(numbers)]),
            time,
            min(time + duration, *closes[rows].tolist()),
        )

    def _gaps(self, job: Job, allowed: NDArray[np.int64], duration: float, start: float, end: float) -> Gaps | None:
        """Return the gaps that last the job, of each worker's first free core, of its second, and so on."""
        memory = job.memory // job.cores if self._has_memory else 0
        rough: Iterable[tuple[Worker, int, list[tuple[float, float]]]]
        if self._index is None:
            rough = [
                (worker, cores, self._view[worker.cores_key].gaps(worker.cores - cores, start, end, duration))
                for worker, most in zip(self._workers, allowed.tolist(), strict=True)
                if most
                for cores in range(1, min(most, worker.cores, job.cores) + 1)
            ]
        else:
            common = self._index.common_memory(memory)
            rooms = [Room(cores, cores * common) for cores in range(1, min(job.cores, self._most_cores) + 1)]
            gaps = self._index.gaps(rooms, start, end, duration)
            gaps = gaps.where(gaps.lasting(duration) & (gaps.cores <= allowed[gaps.ranks]))
            if memory <= common:
                return gaps
            rows = zip(*[column.tolist() for column in gaps], strict=True)
            rough = [(self._workers[rank], int(cores), [(opens, closes)]) for rank, cores, opens, closes in rows]
        parts = [
            (worker.rank, cores, *part)
            for worker, cores, own in rough
            if own
            for part in worker.with_memory(own, cores * memory, duration, self._view)
        ]
        return Gaps.of(np.array(parts, float)) if len(parts) >= job.cores else None


def _first_overlap(firsts: Column, lasts: Column, wanted: int) -> float:
    """Return the earliest time that lies in `wanted` of the closed intervals, or infinity if none does."""
    firsts = np.sort(firsts)[wanted - 1 :]
    # At the k-th of these, `wanted + k` intervals have begun, so that no more than k may have ended.
    is_enough = firsts <= np.sort(lasts)[: len(firsts)]
    first = is_enough.argmax()
    return firsts.item(first) if is_enough[first] else inf
