"""Choosing the workers that a search for one core should still visit."""

from collections.abc import Callable, Sequence
from math import inf, isqrt

import numpy as np

from actors.platform.fitting import Column, Positions
from actors.scheduling.reserved.gap_index import GapIndex, Gaps, Room
from actors.scheduling.reserved.workers import Worker
from director import tolerance
from tokens import Job

BATCH = 24
"""A search visits this many workers before it asks which others could do better. It has a bearing only on speed."""


class Shortlist:
    """This passes over the workers that cannot beat the best window which a search has found so far.

    A search visits workers in order of rank, a batch at a time, and a batch that is not full is its last. To rule a
    worker out, it is enough to know that its gaps are too poor even for the job's duration at a slightly higher speed.
    """

    def __init__(self, workers: Sequence[Worker], index: GapIndex, duration: Callable[[Job, float], float]) -> None:
        self._workers = workers
        self._index = index
        self._duration = duration
        speeds = sorted({worker.speed for worker in workers}, reverse=True)
        self._sampled_speeds = speeds[:: isqrt(len(speeds))]
        own_speeds = np.array([worker.speed for worker in workers])
        self._sample_of = np.searchsorted(-np.array(self._sampled_speeds), -own_speeds, "right") - 1
        """For each worker, the position of the slowest sampled speed that is at least its own."""

    def ending_before(
        self, soonest: float, job: Job, after: Worker, start: float, end_on: Callable[[Worker], float]
    ) -> list[Worker]:
        """Return the next batch of workers on which the job might end before `soonest`.

        `end_on` gives the job's true end on a worker, or infinity.
        """
        (ranks, _, opens, closes), durations = self._gaps(job, after, start, inf)
        ends = np.minimum(opens + durations, closes)
        return self._batch(self._promising(ranks, ends, soonest, end_on))

    def starting_after(
        self,
        latest: float,
        crowd: float,
        job: Job,
        after: Worker,
        start: float,
        deadline: float,
        start_on: Callable[[Worker], float],
    ) -> list[Worker]:
        """Return the next batch of workers on which the job might start after `latest`, or then in less of a crowd.

        `start_on` gives a start that the job can certainly have if the search visits a worker, or minus infinity.
        """
        (ranks, _, opens, closes), durations = self._gaps(job, after, start, deadline)
        starts = np.maximum(opens, closes - durations)
        ranks = self._promising(ranks, -starts, -latest, lambda worker: -start_on(worker))
        if crowd:
            margin = 2 * tolerance(deadline)
            end = latest + self._duration(job, self._workers[-1].speed) + margin
            quieter, _ = self._gaps(job, after, latest - margin, end, most_taken=crowd - 1)
            ranks = np.concatenate([ranks, quieter.ranks[quieter.opens <= latest + margin]])
        return self._batch(ranks)

    def _gaps(self, job: Job, after: Worker, start: float, end: float, most_taken: float = inf) -> tuple[Gaps, Column]:
        """Return the later workers' gaps that might last the job, and the least that it could take in each."""
        sampled = np.array([self._duration(job, speed) for speed in self._sampled_speeds])
        room = Room(1, self._index.common_memory(job.memory), most_taken)
        gaps = self._index.gaps([room], start, end, sampled.item(0))
        durations = sampled[self._sample_of[gaps.ranks]]
        ends = gaps.opens + durations
        is_kept = (gaps.ranks > after.rank) & (ends - tolerance(ends.max(initial=0.0)) <= gaps.closes)
        return gaps.where(is_kept), durations[is_kept]

    def _promising(self, ranks: Positions, hopes: Column, best: float, cost_on: Callable[[Worker], float]) -> Positions:
        """Return the ranks whose least possible cost is below `best`, and not clearly above the likeliest one's."""
        if not ranks.size or (least := hopes.min()) >= best:
            return ranks[:0]
        certain = cost_on(self._workers[ranks[hopes == least].min()])
        return ranks[(hopes < best) & (hopes <= certain + 2 * tolerance(certain))]

    def _batch(self, ranks: Positions) -> list[Worker]:
        return [self._workers[rank] for rank in np.bincount(ranks).nonzero()[0][:BATCH].tolist()]
