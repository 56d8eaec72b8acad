"""The ComputeElement."""

from bisect import bisect_left, insort
from collections import Counter
from dataclasses import dataclass
from typing import Any

from actors.compute.attempt import Attempt
from actors.compute.pool import Placement, WorkerPool
from actors.compute.queues import Cluster, QueuePolicy
from actors.compute.settings import ComputeSettings
from actors.compute.waiting import Waiting, WaitingLine
from actors.grid import GridActor
from actors.records import AttemptRow, InputRow
from actors.registry import register
from director import LATE, handles, not_after
from tokens import (
    ComputeStatus,
    DataFile,
    Delivered,
    Delivery,
    Endpoint,
    InputReady,
    Job,
    JobEnded,
    Release,
    RunJob,
    StageInputs,
    StartTransfer,
    Token,
    Vacate,
)


@dataclass(frozen=True, slots=True)
class Computed(Token):
    job: str


@dataclass(frozen=True, slots=True)
class Schedule(Token):
    pass


@dataclass(frozen=True, slots=True)
class PushDue(Token):
    pass


@dataclass(frozen=True, slots=True)
class SlotDue(Token):
    order: RunJob
    arrived: float


_SCHEDULE, _PUSH_DUE = Schedule(), PushDue()


@register
class ComputeElement(GridActor):
    """Queues jobs, gives them cores and memory, and runs them as their inputs arrive."""

    Settings = ComputeSettings

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.spec = self.grid.compute[self.address]
        self.pool = WorkerPool(self.spec)
        self._policy: QueuePolicy = self.settings.queue.create(self.stream("queue"))
        self._waiting = WaitingLine()
        self._running: dict[str, Attempt] = {}
        self._expected_ends: list[tuple[float, int]] = []
        self._arrivals: list[RunJob] = []
        self._received = 0
        self._delivered: Counter[str] = Counter()
        self._schedule_pending = False
        self._push_pending = False
        self._next_push = 0.0

    @handles(RunJob)
    def on_run_job(self, order: RunJob) -> None:
        job = order.job
        if order.slot is not None:
            self.set_timer(SlotDue(order, self.now), at=order.slot.start, priority=LATE)
            return
        self._received += 1
        speed = self.spec.speed_for(job.cores, job.memory)
        if not speed:
            self.send(
                order.report_to, JobEnded(job, "rejected", f"{self.address} has too few cores or too little memory")
            )
            return
        self._waiting.add(Waiting(order, self.now, job.expected_time(self.site, speed)))
        if job.inputs:
            self._arrivals.append(order)
        self._schedule_soon()

    @handles(Delivered)
    def on_delivered(self, delivered: Delivered) -> None:
        self._delivered[delivered.job] += 1

    @handles(SlotDue)
    def on_slot_due(self, due: SlotDue) -> None:
        job, slot = due.order.job, due.order.slot
        assert slot is not None
        placement = self.pool.place_on(job, slot.shares)
        if placement is None or self._delivered.pop(job.name, 0) < slot.deliveries:
            raise ValueError(f"the reservation of {job.name} is broken: its cores are taken or its data is late")
        attempt = self._begin(due.order, placement, due.arrived)
        for file, found, element in slot.supplies:
            self.record("inputs", InputRow(job.name, file, self.site, found, element, self.now))
            attempt.locks.update(dict.fromkeys([element] if element else ()))
        finish = attempt.work_on_all(self.now)
        # Rounding must not add up over reservations that follow each other.
        self.set_timer(Computed(job.name), at=min(finish, slot.end) if not_after(finish, slot.end) else finish)

    @handles(Schedule)
    def on_schedule(self, _: Schedule) -> None:
        self._schedule_pending = False
        if self._waiting and self.pool.free_cores:
            cluster = Cluster(self.site, self.now, self.pool, self._running.values())
            for job in [self._start(job) for job in self._policy.select(self._waiting.jobs(), cluster)]:
                self._waiting.remove(job)
        for order in self._arrivals:
            if self._waiting.get(order.job.name):
                self.send(self.settings.nic, StageInputs(order, None))
        self._arrivals.clear()
        self._state_changed()

    @handles(InputReady)
    def on_input_ready(self, ready: InputReady) -> None:
        attempt = self._running[ready.job]
        attempt.missing -= 1
        if ready.locked_at is not None:
            attempt.locks[ready.locked_at] = None
        expected = attempt.expected_end
        if self.grid.rules.start == "first-input":
            finish = attempt.work_on(ready.file, self.now)
        elif not attempt.missing:
            finish = attempt.work_on_all(self.now)
        if not attempt.missing:
            self.set_timer(Computed(ready.job), at=max(finish, self.now))
        if attempt.expected_end != expected:
            self._forget_end(expected, attempt)
            insort(self._expected_ends, (attempt.expected_end, attempt.placement.cores))
            self._state_changed()

    @handles(Computed)
    def on_computed(self, computed: Computed) -> None:
        attempt = self._running.pop(computed.job)
        self.pool.give_back(attempt.placement)
        self._forget_end(attempt.expected_end, attempt)
        for element in attempt.locks:
            self.send(element, Release(computed.job))
        self._record(attempt)
        self._return(attempt)
        slot = attempt.order.slot
        if slot is None:
            self._schedule_soon()
        elif attempt.estimate > attempt.duration:
            self.send(slot.owner, Vacate(slot.booking))

    @handles(PushDue)
    def on_push_due(self, _: PushDue) -> None:
        self._push_pending = False
        if not self._schedule_pending:  # else that pushes, once the instant's starts are decided
            self._state_changed()

    def _schedule_soon(self) -> None:
        """Decide once, after all the arrivals and finishes of this instant."""
        if not self._schedule_pending:
            self._schedule_pending = True
            self.set_timer(_SCHEDULE, priority=LATE)

    def _start(self, job: Job) -> Job:
        entry, placement = self._waiting.get(job.name), self.pool.place(job)
        if entry is None or entry.order.job is not job or job.name in self._running or placement is None:
            raise ValueError(f"the policy {self._policy.name} chose {job.name}, which is not waiting or does not fit")
        attempt = self._begin(entry.order, placement, entry.arrived)
        if job.inputs:
            self.send(self.settings.nic, StageInputs(entry.order, self._first_worker(attempt)))
        else:
            self.set_timer(Computed(job.name), at=attempt.work_on_all(self.now))
        return job

    def _begin(self, order: RunJob, placement: Placement, arrived: float) -> Attempt:
        self.pool.take(placement)
        attempt = self._running[order.job.name] = Attempt(order, placement, self.site, arrived, self.now)
        insort(self._expected_ends, (attempt.expected_end, placement.cores))
        return attempt

    def _first_worker(self, attempt: Attempt) -> Endpoint:
        """It reads the job's inputs and writes its output."""
        return Endpoint(self.site, self.address, attempt.placement.shares[0][0])

    def _forget_end(self, expected: float, attempt: Attempt) -> None:
        del self._expected_ends[bisect_left(self._expected_ends, (expected, attempt.placement.cores))]

    def _record(self, attempt: Attempt) -> None:
        assert attempt.start is not None
        row = AttemptRow(
            job=attempt.order.job.name,
            attempt=attempt.order.attempt,
            status="done",
            site=self.site,
            element=self.address,
            workers=" ".join([f"{worker}x{cores}" for worker, cores in attempt.placement.shares]),
            cores=attempt.placement.cores,
            arrived=attempt.arrived,
            placed=attempt.placed,
            start=attempt.start,
            finish=self.now,
            computing=float(attempt.duration),
        )
        self.record("attempts", row)

    def _return(self, attempt: Attempt) -> None:
        order, job = attempt.order, attempt.order.job
        ended = JobEnded(job, "done", "", self.address, attempt.start, self.now, order.attempt)
        if job.output:
            output, home = DataFile(f"{job.name}.out", job.output), Endpoint(self.grid.home_of(job))
            delivery = Delivery(output, home, "output", job.name, ((order.report_to, ended),))
            self.send(self.settings.nic, StartTransfer(self._first_worker(attempt), delivery))
        else:
            self.send(order.report_to, ended)

    def _state_changed(self) -> None:
        """Push the state now or, if the last push was less than a period ago, when the period is over."""
        if self._push_pending:
            return
        if not not_after(self._next_push, self.now):
            self._push_pending = True
            self.set_timer(_PUSH_DUE, at=self._next_push, priority=LATE)
            return
        self._next_push = self.now + self.grid.rules.information_period
        next_up, backlog = self._waiting.outline()
        status = ComputeStatus(
            element=self.address,
            time=self.now,
            received=self._received,
            free_cores=self.pool.free_cores,
            running=tuple(self._expected_ends),
            next_up=next_up,
            backlog=backlog,
            waiting_cores=self._waiting.cores,
        )
        self.send(self.settings.information, status)
