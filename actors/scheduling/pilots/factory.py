"""Defines the factory, which sends pilots through the sites' own queues."""

from collections import Counter
from heapq import heapify, heappop, heappush
from itertools import count
from math import ceil
from typing import Any

from pydantic import Field

from actors.platform.actor import GridActor
from actors.plugin.quantities import Duration, Period
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.pilots.demand import DescribeDemand, JobGroup, JobsWaiting, PilotDemand, WorkerType
from director import Priority, handles, tolerance
from tokens import ComputeStatus, Notice, RunPilot, Suspicion


@register
class PilotFactory(GridActor):
    """In each period, sends as many pilots as the waiting jobs need, spread over the elements that could run them."""

    class Settings(GridActor.Settings):
        queue: Peer = Field("broker", description="Its pilots ask this central queue for work.")
        period: Period = Field(60.0, description="This much time passes between two rounds of pilots.")
        idle: Duration = Field(1200.0, description="A pilot ends when it has had no job for this long.")
        lifetime: Period = Field(86400.0, description="A pilot of this age takes no more jobs.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._numbers = count(1)
        self._pending: dict[str, tuple[WorkerType, float]] = {}
        """This maps each pilot that has not started yet to its worker type and the time when it was sent."""
        self._workers_down: dict[str, frozenset[int]] = {}
        self._is_awake = self._is_called = self._has_demand = False
        self._may_rest = self.grid.site_of(self.settings.queue) == self.site
        """Whether it gives the same results to skip rounds. At another site, news would come too late for its round."""
        self._rounds = 0
        """This is the first multiple of the period at which no round has been held."""

    @handles(JobsWaiting)
    async def on_jobs_waiting(self, _: JobsWaiting) -> None:
        await self._hold_rounds()

    async def _hold_rounds(self) -> None:
        """Hold a round at each multiple of the period, until no job waits or no further round could send a pilot.

        If a round leaves no pilot coming, every suitable worker has one, and that stays so until there is news.
        """
        self._is_called = True
        if self._is_awake:
            return
        self._is_awake, period = True, self.settings.period
        while self._is_called:
            self._rounds = max(self._rounds, ceil((self.now - tolerance(self.now)) / period)) + 1
            if self._has_demand and self.has_passed((self._rounds - 1) * period, Priority.ROUND):
                continue  # It has rested through this instant's round.
            await self.sleep(at=max((self._rounds - 1) * period, self.now), priority=Priority.ROUND)
            self._is_called = False
            demand: PilotDemand = await self.ask(self.settings.queue, DescribeDemand(self._may_rest))
            self._meet(demand)
            self._has_demand = bool(demand.wanted)
            self._is_called |= self._has_demand and (bool(self._coming()) or not self._may_rest)
        self._is_awake = False

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        """Note which workers are down, and forget the pilots that an element lost from its queue in an outage."""
        before = self._workers_down.get(status.element, frozenset()), len(self._pending)
        self._workers_down[status.element] = status.workers_down
        if status.up_since:
            for name, ((element, _), sent) in list(self._pending.items()):
                if element == status.element and sent <= status.up_since:
                    del self._pending[name]
        if self._has_demand and not self._is_awake and before != (status.workers_down, len(self._pending)):
            self.spawn(self._hold_rounds())

    @handles(Suspicion, Notice)
    def on_other_news(self, _: Suspicion | Notice) -> None:
        """Ignore the news, since the central queue leaves suspected elements out of its demand."""

    def _meet(self, demand: PilotDemand) -> None:
        """Send the pilots that the waiting jobs need, beginning with the jobs that fit the fewest worker types."""
        for name in demand.heard_of:
            self._pending.pop(name, None)
        pilots = Counter([*demand.running, *(worker_type for worker_type, _ in self._pending.values())])
        spare: dict[WorkerType, float] = dict(Counter(self._coming()))
        for wanted in sorted(demand.wanted, key=lambda wanted: (len(wanted.worker_types), -wanted.cores)):
            self._cover(wanted, pilots, spare)

    def _coming(self) -> list[WorkerType]:
        """Return the type of each pilot that should start soon. One stuck in a queue must not keep jobs from others."""
        coming = []
        for worker_type, sent in self._pending.values():
            element = worker_type.element
            way = self.grid.latency(self.address, element) + self.grid.latency(element, self.settings.queue)
            if self.now <= sent + way + self.grid.compute[element].overhead + self.settings.period:
                coming.append(worker_type)
        return coming

    def _cover(self, wanted: JobGroup, pilots: Counter[WorkerType], spare: dict[WorkerType, float]) -> None:
        """Send pilots for one group of jobs, until all are provided for or each suitable worker has a pilot.

        `pilots` counts all pilots by worker type, and `spare` those that are coming and that no jobs count on yet. Both
        are updated.
        """
        left = float(wanted.jobs)

        def use(worker_type: WorkerType) -> float:
            each = self._jobs_for_one(worker_type, wanted)
            jobs = min(left, int(spare.get(worker_type, 0.0) * each + 1e-9))
            spare[worker_type] = spare.get(worker_type, 0.0) - jobs / each
            return jobs

        for worker_type in wanted.worker_types:
            left -= use(worker_type)
        turns = [self._turn(worker_type, pilots, place) for place, worker_type in enumerate(wanted.worker_types)]
        heapify(turns)
        while left and turns and turns[0][0] < 1:
            *_, place, worker_type = heappop(turns)
            self._send_pilot(worker_type)
            pilots[worker_type], spare[worker_type] = pilots[worker_type] + 1, spare[worker_type] + 1
            left -= use(worker_type)
            heappush(turns, self._turn(worker_type, pilots, place))

    def _turn(
        self, worker_type: WorkerType, pilots: Counter[WorkerType], place: int
    ) -> tuple[float, float, int, WorkerType]:
        """Return the key by which worker types take turns: the least share with pilots first, and then the fastest.

        A share of 1 means that every worker of the type that is up has a pilot.
        """
        element = self.grid.compute[worker_type.element]
        workers = element.workers_of(worker_type.group)
        up = len(workers) - sum([worker in workers for worker in self._workers_down.get(worker_type.element, ())])
        return pilots[worker_type] / up if up else 1.0, -element.groups[worker_type.group].speed, place, worker_type

    def _jobs_for_one(self, worker_type: WorkerType, wanted: JobGroup) -> int:
        """Return how many jobs of the group one pilot on such a worker can run at once."""
        group = self.grid.compute[worker_type.element].groups[worker_type.group]
        by_cores = group.cores // wanted.cores
        return max(min(by_cores, int(group.memory // wanted.memory)), 1) if group.memory and wanted.memory else by_cores

    def _send_pilot(self, worker_type: WorkerType) -> None:
        name, settings = f"{self.address}#{next(self._numbers)}", self.settings
        self._pending[name] = worker_type, self.now
        self.send(
            worker_type.element, RunPilot(name, worker_type.group, settings.queue, settings.idle, settings.lifetime)
        )
