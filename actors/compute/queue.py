"""The admission of jobs through a queue."""

from collections import Counter
from itertools import islice
from operator import attrgetter
from typing import TypeAlias

from actors.compute.admission import SendBack, Start, record_abandoned_wait
from actors.compute.cluster import Cluster
from actors.compute.executor import Executor
from actors.compute.line import QueueEntry
from actors.compute.ordering import Usage, WaitingJobs
from actors.compute.queue_policies import QueuePolicy
from actors.compute.status import StatusReporter
from actors.platform.actor import GridActor
from actors.platform.hardware import ALL_MEMORY
from actors.platform.memo import Memo
from director import LATE, Timer, not_after
from director.actor import port_of
from tokens import Claim, Ending, Job, JobEnded, Message, Prefetch, RunJob, Task

# A status details this many waiting jobs and sums the rest, so its cost does not grow with the queue.
_DETAILED = 32
_JOB_OF, _CLAIM_OF, _TURN_OF = attrgetter("job"), attrgetter("claim"), attrgetter("turn")

_Needs: TypeAlias = tuple[int, int, float | None, int | None]
"""A job's cores and memory, and the speed and the group of workers to which it is tied."""


class PushDue(Message, frozen=True):
    """The information period has passed since the last push."""


_PUSH_DUE = PushDue()


class Stranded(Message, frozen=True):
    """A job has waited for `give_up` since too few workers were in service for it."""

    job: str


class _QueuedJob(QueueEntry, kw_only=True, eq=False):
    """This is a job that waits in the queue."""

    order: RunJob
    arrived: float
    claim: Claim | None = None
    """Its expected time on its cores, its cores and its share of memory. It is None until the job joins the line."""
    give_up: Timer | None = None
    turn: float = 0.0
    """This is lower for a job that is expected to start sooner, and so orders prefetches."""


class Queue:
    """The queue keeps the waiting jobs in order, and lets the queue policy choose among them once in an instant."""

    def __init__(
        self,
        element: GridActor,
        executor: Executor,
        status: StatusReporter,
        start: Start,
        send_back: SendBack,
        usage: Usage | None,
    ) -> None:
        """Begin with no jobs. `usage` is what fair share had counted before the element went down."""
        self._element = element
        self._port = port_of(element)
        self._clock = self._port.clock
        self._period = element.grid.rules.information_period
        self._executor = executor
        self._status = status
        self._start = start
        self._send_back = send_back
        self._policy: QueuePolicy = element.settings.queue.create(element.stream(f"queue{element.now or ''}"))
        self.wants_outcomes = self._policy.wants_outcomes
        self._starts_lone_jobs = self._policy.starts_lone_jobs
        self._line: WaitingJobs[_QueuedJob] = WaitingJobs(element, self._policy.settings, usage)
        executor.usage = self._line.usage
        self.cluster = Cluster(element, executor, self._line)
        self._prefetches = element.grid.rules.cache and element.grid.rules.prefetch != "none"
        self._speeds = Memo(self._find_speed, 1024)
        self._waiting: dict[str, _QueuedJob] = {}
        """The waiting jobs, by name."""
        self._arrivals: list[_QueuedJob] = []
        """The jobs that have arrived in this instant. Most start at once, and so never join the line."""
        self._places: dict[str, int] = {}
        """The place in order of arrival that each dispatch keeps, should it have to queue again."""
        self._count = self._cores = self._memory = 0
        self._core_seconds = self._memory_seconds = 0.0
        self._queued_work: Counter[str | None] = Counter()
        """Under fair share, the core-seconds that each user has waiting."""
        self._needs: dict[_Needs, int] = {}
        """How many jobs in the line have each set of needs."""
        self._is_deciding = self._is_push_pending = False
        self._next_push = 0.0

    def add(self, order: RunJob) -> None:
        """Take in a job, or send it back if it could not run here. A handler must call this last.

        The policy decides on the job once the instant has settled. If the job comes alone, fits, and would be started
        by the policy anyway, it starts at once.
        """
        job, self._count = order.job, self._count + 1
        place = self._places.setdefault(order.dispatch_id, self._count)
        is_alone = self._starts_lone_jobs and not self._waiting and self._port.is_settled()
        if is_alone and (placement := self._executor.pool.place(job)):
            self._is_deciding = True
            self._start(order, placement, self._clock.now)
            self._decide()
            return
        self.state_changed(True)
        if self._speed_for(job):
            entry = self._waiting[job.name] = _QueuedJob(job, (0.0, place), order=order, arrived=self._clock.now)
            self._arrivals.append(entry)
        else:
            status: Ending = "lost" if self._executor.pool.down else "rejected"
            self._send_back(order, status, f"{self._element.address} has too few cores or too little memory")

    def remove(self, order: RunJob) -> None:
        self._places.pop(order.dispatch_id, None)
        if order.job.name in self._waiting and self._waiting[order.job.name].order.dispatch_id == order.dispatch_id:
            self._leave(entry := self._waiting[order.job.name])
            self._arrivals = [each for each in self._arrivals if each is not entry]
            record_abandoned_wait(self._element, order, entry.arrived)

    def abandon_waits(self) -> None:
        for entry in self._waiting.values():
            record_abandoned_wait(self._element, entry.order, entry.arrived)

    def note_outcome(self, ended: JobEnded) -> None:
        self._policy.on_job_ended(ended.job, ended)

    def waiting_order(self, job: str) -> RunJob | None:
        """Return the dispatch of the waiting job of that name, or None."""
        return self._waiting[job].order if job in self._waiting else None

    def resized(self, has_shrunk: bool) -> None:
        """Take in a change of the workers in service, after which some waiting jobs may be unable to start."""
        for entry in self._waiting.values() if has_shrunk else ():
            self._give_up_if_stranded(entry)
        self.state_changed()

    def on_stranded(self, due: Stranded) -> None:
        """Fail a job if too few workers are still in service for it."""
        entry, element = self._waiting[due.job], self._element
        entry.give_up = None
        if not self.cluster.could_start(entry.job):
            reason = f"{element.address} had too few workers in service for {element.grid.rules.give_up:g} s"
            self._send_back(entry.order, "failed", reason)

    def state_changed(self, has_arrival: bool = False) -> None:
        """Decide on starts and on a status report when the instant has settled, unless neither can be needed."""
        if not self._is_deciding and (has_arrival or self._waiting or not self._is_push_pending):
            self._is_deciding = True
            self._port.when_settled(self._decide)

    def set_down(self, workers: frozenset[int]) -> list[RunJob]:
        self._speeds.clear()
        in_doubt = self._arrivals if all(self._speeds[needs] for needs in self._needs) else self._waiting.values()
        unfit = [entry.order for entry in in_doubt if not self._speed_for(entry.job)]
        for entry in self._waiting.values() if self._executor.pool.retired else ():
            self._give_up_if_stranded(entry)
        return unfit

    def report(self) -> None:
        """Send the element's status, with the front of the queue in detail and the rest as one backlog."""
        self._next_push = self._clock.now + self._period
        if not self._line.count:
            self._status.push()
            return
        spec = self._executor.spec
        front = tuple(map(_CLAIM_OF, islice(self._line.in_order(), _DETAILED)))
        backlog = 0.0
        if len(front) < self._line.count:
            of_cores = self._core_seconds - sum([time * cores for time, cores, _ in front])
            of_memory = (self._memory_seconds - sum([time * memory for time, _, memory in front])) / ALL_MEMORY
            backlog = max(0.0, of_cores, of_memory * spec.cores) / (self._executor.pool.cores or spec.cores)
        self._status.push(front, backlog, self._cores, self._memory)

    def on_push_due(self) -> None:
        self._is_push_pending = False
        if not self._is_deciding:  # else that pushes, once the instant's starts are decided
            self.report()

    def _decide(self) -> None:
        """Start what the policy chooses, and then report the element's state, or do so when the period is over."""
        if self._waiting:
            self._start_chosen()
        self._is_deciding = False
        if self._is_push_pending:
            return
        if not_after(self._next_push, self._clock.now):
            self.report()
        else:
            self._is_push_pending = True
            self._port.set_timer(_PUSH_DUE, self._next_push, LATE)

    def _start_chosen(self) -> None:
        """Start the jobs that the policy selects, and put the other arrivals of this instant into the line."""
        arrivals, line = self._arrivals, self._line
        if line.count or len(arrivals) > 1:
            for entry in arrivals:
                self._join_line(entry)
        if self._executor.pool.free_cores or self._policy.plans_ahead:
            jobs, taken = map(_JOB_OF, line.in_order() if line.count else arrivals), []
            for job in self._policy.select(jobs, self.cluster):
                taken.append(self._take(job))
            for entry in taken:
                self._leave(entry)
        if self._waiting:
            for entry in sorted(arrivals, key=_TURN_OF):
                if not entry.is_taken:
                    self._begin_waiting(entry)
        self._arrivals = []

    def _take(self, job: Job) -> _QueuedJob:
        """Start a job that the policy chose. Raises ValueError if it does not wait here or does not fit."""
        placement = self.cluster._placement_for(job) if self.cluster._promised else self._executor.pool.place(job)
        entry = self._waiting.get(job.name)
        if entry is None or entry.job is not job or entry.is_taken or placement is None:
            raise ValueError(f"the policy {self._policy.name} chose {job.name}, which is not waiting or does not fit")
        entry.is_taken = True
        self._start(entry.order, placement, entry.arrived)
        return entry

    def _join_line(self, entry: _QueuedJob) -> None:
        """Put a job into the ordered line, and count its expected work."""
        order, job, spec = entry.order, entry.job, self._executor.spec
        expected = job.expected_time(spec.site, self._speed_for(job))
        entry.claim = (
            spec.holding_time(job, order.staging + expected),
            job.cores,
            spec.memory_share(job.cores, job.memory),
        )
        entry.key, entry.demand = (self._line.rank(job, expected), entry.key[1]), self.cluster._demand_of(job)
        entry.turn = entry.key[0]
        if usage := self._line.usage:  # Its turn comes when its user has been charged for the work before it.
            queued = self._queued_work[job.user] / usage.share_of(job.user)
            entry.turn = usage.standing(job.user, self._clock.now)[0] + queued
        self._line.add(entry)
        self._count_in(job, entry.claim, 1)

    def _begin_waiting(self, entry: _QueuedJob) -> None:
        """Let a job that could not start on arrival wait in the line, and have its inputs prefetched."""
        if entry.claim is None:
            self._join_line(entry)
        if self._executor.pool.retired:
            self._give_up_if_stranded(entry)
        if entry.job.inputs and self._prefetches:
            self._port.send(self._element.settings.nic, Prefetch(entry.order, entry.turn))

    def _give_up_if_stranded(self, entry: _QueuedJob) -> None:
        """Start the `give_up` timer of a job for which too few workers are in service."""
        if entry.give_up is None and not self.cluster.could_start(entry.job):
            entry.give_up = self._element.set_timer(Stranded(entry.job.name), delay=self._element.grid.rules.give_up)

    def _leave(self, entry: _QueuedJob) -> None:
        del self._waiting[entry.job.name]
        if entry.give_up is not None:
            entry.give_up.cancel()
        if entry.claim is not None:
            self._line.remove(entry)
            self._count_in(entry.job, entry.claim, -1)

    def _count_in(self, job: Job, claim: Claim, sign: int) -> None:
        """Add a job to the totals of waiting work or, with a sign of -1, take it off them."""
        time, cores, memory = claim
        self._cores += sign * cores
        self._memory += sign * memory
        # An empty line starts the sums afresh, so that rounding does not build up.
        self._core_seconds = self._core_seconds + sign * cores * time if self._cores else 0.0
        self._memory_seconds = self._memory_seconds + sign * memory * time if self._cores else 0.0
        if count := self._needs.pop(needs := _needs_of(job), 0) + sign:
            self._needs[needs] = count
        if self._line.usage is not None:
            self._queued_work[job.user] += sign * round(cores * time)

    def _speed_for(self, job: Job) -> float:
        """Return the job's speed if all workers that are up were idle, or 0 if it could not run on them."""
        return self._speeds[_needs_of(job)]

    def _find_speed(self, needs: _Needs) -> float:
        cores, memory, speed, group = needs
        job = Job("", cores=cores, memory=memory, task=Task("", speed=speed), worker_group=group)
        return self._executor.pool.idle_speed(job, self._executor.pool.down)


def _needs_of(job: Job) -> _Needs:
    return job.cores, job.memory, job.task.speed if job.task else None, job.worker_group
