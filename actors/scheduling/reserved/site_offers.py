"""A Model I broker's view of the elements that could run one job."""

from collections.abc import Sequence
from math import inf

import numpy as np

from actors.platform.fitting import Column
from actors.platform.memo import once
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.queued.offers import Offer, Offers
from actors.scheduling.reserved.cores import Cores
from actors.scheduling.reserved.paths import Paths
from director import tolerance
from tokens import Endpoint, Job, Locations


class SiteOffers(Offers):
    """These are the `Offers` of Model I. Their figures come from reservation tables, and include completion times."""

    def __init__(
        self,
        job: Job,
        locations: tuple[Locations, ...],
        knowledge: Knowledge,
        now: float,
        elements: Sequence[tuple[Cores, float]],
        paths: Paths,
    ) -> None:
        """Make one job's offers. `elements` has each of the grid's, with the time that a job takes to reach it."""
        super().__init__(job, locations, knowledge, now)
        self._elements = [elements[position] for position in self.position.tolist()]
        self._paths = paths
        self._deadline = inf if job.deadline is None else job.submit + job.deadline

    @once
    def completion(self) -> Column:
        """Return when the job would end at each element if it took the earliest free cores, ignoring data."""
        return self._completion(np.zeros(len(self)))

    @once
    def staged_completion(self) -> Column:
        """Return when the job would end at each element if it could not start before its `staging` is over."""
        return self._completion(self.staging)

    def first_to_complete(self) -> Offer:
        """Return `least(completion)`, without working out the completions that are clearly later."""
        ends, bound = [], inf
        for cores, way in self._elements:
            ends.append(end := cores.earliest_end(self._job, self.now + way, bound))
            if end < bound:
                bound = min(bound, end + 2 * tolerance(end))
        return self.least(ends)

    def late(self, completion: Column) -> Column:
        """Return a column that has 1 where a completion is after the job's deadline, and else 0."""
        limit = self._deadline + tolerance(self._deadline) if self._deadline < inf else np.finfo(float).max
        return (completion > limit).astype(float)

    @once
    def load(self) -> Column:
        """Return the core-seconds that are reserved at each element from now on, divided by its cores."""
        return np.array([cores.load(self.now) for cores, _ in self._elements])

    @once
    def wait(self) -> Column:
        """Return the seconds until each element first has cores free for long enough."""
        return np.maximum(self.completion - self.run - self.now, 0.0)

    @once
    def finish(self) -> Column:
        """Return the seconds until the job would finish, if it first waits and then stages its inputs."""
        return self.wait + self.staging + self.run

    @once
    def staging(self) -> Column:
        """Return the seconds that the inputs take to reach each element.

        They have the bandwidth that is free until the job would have to start or, without a deadline, idle links.
        """
        if self._deadline == inf:
            return self._estimate.idle
        times = []
        for (cores, _), run in zip(self._elements, self.run.tolist(), strict=True):
            element, start = cores.element, max(self._deadline - run, self.now)
            times.append(0.0)
            for file, where in zip(self._job.inputs, self._locations, strict=True):
                if start > self.now:
                    holders, shared = where.masters + where.replicas, Endpoint(element.site, element.address)
                    source, route = self._paths.nearest(holders, shared)
                    # Which worker it will get is not known, so the worker's own link counts as idle.
                    whole = self._paths.usual(source, element.reader)
                    width = min(self._paths.width(route, self.now, start), whole.bandwidth)
                    times[-1] += whole.latency + (file.size / width if width > 0 else inf if file.size else 0.0)
        return np.array(times)

    def _completion(self, delays: Column) -> Column:
        return np.array(
            [
                cores.earliest_end(self._job, self.now + way + delay) if delay < inf else inf
                for (cores, way), delay in zip(self._elements, delays.tolist(), strict=True)
            ]
        )
