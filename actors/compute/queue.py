"""Admitting jobs through a queue."""

from itertools import chain
from operator import attrgetter

from msgspec import Struct
from sortedcontainers import SortedDict

from actors.compute.admission import SendBack, Start
from actors.compute.executor import Executor
from actors.compute.queue_policies import Cluster, QueuePolicy
from actors.compute.status import StatusReporter
from actors.platform.actor import GridActor
from actors.platform.hardware import ALL_MEMORY
from actors.platform.memo import Memo
from director import LATE, Timer, not_after
from tokens import Claim, Ending, Job, JobEnded, Message, Prefetch, RunJob

# A status details this many waiting jobs and sums the rest, so its cost does not grow with the queue.
_DETAILED = 32
_JOB_OF = attrgetter("order.job")


class PushDue(Message, frozen=True):
    """The information period has passed since the last push."""


_PUSH_DUE = PushDue()


class Stranded(Message, frozen=True):
    """A job has waited for `give_up` since too few workers were in service for it."""

    order: RunJob


class _Waiting(Struct, eq=False):
    order: RunJob
    arrived: float
    place: int
    claim: Claim | None = None
    """The time for which it is expected to hold its cores, the cores, and its share of memory. None while it is new."""
    give_up: Timer | None = None


class Queue:
    """Keeps the waiting jobs in order, and lets the queue policy choose among them once in an instant."""

    def __init__(
        self, element: GridActor, executor: Executor, status: StatusReporter, start: Start, send_back: SendBack
    ) -> None:
        self._element = element
        self._executor = executor
        self._status = status
        self._start = start
        self._send_back = send_back
        self._policy: QueuePolicy = element.settings.queue.create(element.stream(f"queue{element.now or ''}"))
        self.wants_outcomes = self._policy.wants_outcomes
        self.cluster = Cluster(element, executor)
        self._prefetches = element.grid.rules.cache and element.grid.rules.prefetch != "none"
        self._speeds = Memo(self._find_speed, 1024)
        self._waiting: dict[str, _Waiting] = {}
        """By the name of the job."""
        self._line: SortedDict[int, _Waiting] = SortedDict()
        self._arrivals: list[_Waiting] = []
        """Those of this instant. Most start at once, and so never join the line."""
        self._places: dict[str, int] = {}
        """The place in order of arrival that each dispatch keeps, should it have to queue again."""
        self._count = self._cores = self._memory = 0
        self._core_seconds = self._memory_seconds = 0.0
        self._is_deciding = self._is_push_pending = False
        self._next_push = 0.0

    def add(self, order: RunJob) -> None:
        job, element = order.job, self._element
        self.state_changed(has_arrival=True)
        if not self._speed_for(job):
            status: Ending = "lost" if self._executor.pool.down else "rejected"
            self._send_back(order, status, f"{element.address} has too few cores or too little memory")
        elif order.dispatch_id in self._places:
            self._waiting[job.name] = entry = _Waiting(order, element.now, self._places[order.dispatch_id])
            self._join_line(entry)
        else:
            self._places[order.dispatch_id] = self._count = self._count + 1
            self._waiting[job.name] = entry = _Waiting(order, element.now, self._count)
            self._arrivals.append(entry)

    def remove(self, order: RunJob) -> None:
        self._places.pop(order.dispatch_id, None)
        if order.job.name in self._waiting and self._waiting[order.job.name].order.dispatch_id == order.dispatch_id:
            self._leave(entry := self._waiting[order.job.name])
            self._arrivals = [each for each in self._arrivals if each is not entry]

    def note_outcome(self, ended: JobEnded) -> None:
        self._policy.on_job_ended(ended.job, ended)

    def waiting_order(self, job: str) -> RunJob | None:
        return self._waiting[job].order if job in self._waiting else None

    def resized(self, has_shrunk: bool) -> None:
        for entry in self._waiting.values() if has_shrunk else ():
            self._give_up_if_stranded(entry)
        self.state_changed()

    def on_stranded(self, due: Stranded) -> None:
        entry, element = self._waiting[due.order.job.name], self._element
        entry.give_up = None
        if not self.cluster.could_start(due.order.job):
            reason = f"{element.address} had too few workers in service for {element.grid.rules.give_up:g} s"
            self._send_back(due.order, "failed", reason)

    def _give_up_if_stranded(self, entry: _Waiting) -> None:
        if entry.give_up is None and not self.cluster.could_start(entry.order.job):
            entry.give_up = self._element.set_timer(Stranded(entry.order), delay=self._element.grid.rules.give_up)

    def state_changed(self, has_arrival: bool = False) -> None:
        if not self._is_deciding and (has_arrival or self._waiting or not self._is_push_pending):
            self._is_deciding = True
            self._element.when_settled(self._decide)

    def set_down(self, workers: frozenset[int]) -> list[RunJob]:
        self._speeds.clear()
        return [entry.order for entry in self._waiting.values() if not self._speed_for(entry.order.job)]

    def report(self) -> None:
        spec = self._executor.spec
        self._next_push = self._element.now + self._element.grid.rules.information_period
        if not self._line:
            self._status.push()
            return
        front = tuple([claim for place in self._line.islice(stop=_DETAILED) if (claim := self._line[place].claim)])
        backlog = 0.0
        if len(front) < len(self._line):
            of_cores = self._core_seconds - sum([time * cores for time, cores, _ in front])
            of_memory = (self._memory_seconds - sum([time * memory for time, _, memory in front])) / ALL_MEMORY
            backlog = max(0.0, of_cores, of_memory * spec.cores) / (self._executor.pool.cores or spec.cores)
        self._status.push(front, backlog, self._cores, self._memory)

    def on_push_due(self) -> None:
        self._is_push_pending = False
        if not self._is_deciding:  # else that pushes, once the instant's starts are decided
            self.report()

    def _decide(self) -> None:
        if self._waiting and self._executor.pool.free_cores:
            entries = chain(map(self._line.__getitem__, self._line), self._arrivals) if self._line else self._arrivals
            for entry in [self._take(job) for job in self._policy.select(map(_JOB_OF, entries), self.cluster)]:
                self._leave(entry)
        for entry in self._arrivals:
            if entry.order.job.name in self._waiting:
                self._join_line(entry)
        self._arrivals, self._is_deciding = [], False
        if self._is_push_pending:
            return
        if not_after(self._next_push, self._element.now):
            self.report()
        else:
            self._is_push_pending = True
            self._element.set_timer(_PUSH_DUE, at=self._next_push, priority=LATE)

    def _take(self, job: Job) -> _Waiting:
        entry, placement = self._waiting.get(job.name), self._executor.pool.place(job)
        if (
            not entry
            or entry.order.job is not job
            or entry.order.dispatch_id in self._executor.running
            or not placement
        ):
            raise ValueError(f"the policy {self._policy.name} chose {job.name}, which is not waiting or does not fit")
        self._start(entry.order, placement, entry.arrived)
        return entry

    def _join_line(self, entry: _Waiting) -> None:
        order, job, spec = entry.order, entry.order.job, self._executor.spec
        time = order.staging + job.expected_time(spec.site, self._speed_for(job))
        entry.claim = time, job.cores, spec.memory_share(job.cores, job.memory)
        self._line[entry.place] = entry
        self._count_in(entry.claim, 1)
        if self._executor.pool.retired:
            self._give_up_if_stranded(entry)
        if job.inputs and self._prefetches:
            self._element.send(self._element.settings.nic, Prefetch(order))

    def _leave(self, entry: _Waiting) -> None:
        del self._waiting[entry.order.job.name]
        if entry.give_up is not None:
            entry.give_up.cancel()
        if entry.claim is not None:
            del self._line[entry.place]
            self._count_in(entry.claim, -1)

    def _count_in(self, claim: Claim, sign: int) -> None:
        time, cores, memory = claim
        self._cores += sign * cores
        self._memory += sign * memory
        # An empty line starts the sums afresh, so that rounding does not build up.
        self._core_seconds = self._core_seconds + sign * cores * time if self._cores else 0.0
        self._memory_seconds = self._memory_seconds + sign * memory * time if self._cores else 0.0

    def _speed_for(self, job: Job) -> float:
        return self._speeds[job.cores, job.memory, job.task.speed if job.task else None]

    def _find_speed(self, demand: tuple[int, int, float | None]) -> float:
        return self._executor.spec.speed_for(demand[0], demand[1], self._executor.pool.down, demand[2])
