"""The ComputeElement."""

from dataclasses import dataclass
from typing import Any

from actors.compute.queue import Waiting, WaitingLine
from actors.compute.queue_policies import Cluster, QueuePolicy
from actors.compute.settings import ComputeSettings
from actors.compute.tasks import TaskHost
from actors.plugin.registry import register
from actors.scheduling.reserved.service import ReservationService
from director import LATE, handles, not_after
from tokens import Address, ComputeStatus, Condition, InputLost, Job, RunJob, StageInputs, Token, WorkersDown


@dataclass(frozen=True, slots=True)
class Schedule(Token):
    pass


@dataclass(frozen=True, slots=True)
class PushDue(Token):
    pass


_SCHEDULE, _PUSH_DUE = Schedule(), PushDue()


@register
class ComputeElement(TaskHost):
    """Queues jobs, gives them cores and memory, and runs them as their inputs arrive."""

    Settings = ComputeSettings

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._reservations = self.grid.service(ReservationService, self.site)
        self._up_since = 0.0

    def _reset(self) -> None:
        super()._reset()
        self._policy: QueuePolicy = self.settings.queue.create(self.stream(f"queue{self.now or ''}"))
        self._waiting = WaitingLine()
        self._arrivals: list[RunJob] = []
        self._received: dict[Address, int] = {}
        self._schedule_pending = False
        self._push_pending = False
        self._next_push = 0.0

    @handles(RunJob)
    def on_run_job(self, order: RunJob) -> None:
        job, task = order.job, order.job.task
        self._received[self.sender or ""] = order.number
        self.state_changed()
        if task is not None and not self.is_current(task):
            return
        earlier = self.held.get(job.name)
        if earlier is not None and earlier.attempt > order.attempt:
            return
        self.held.put(order)
        if earlier is not None and not self._drop_booking_of(job):
            return  # it was wrongly given up for lost, and simply goes on
        if order.slot is not None:
            self.book(order)
        if task is not None and task.feeds and job.name in self.held:
            self.suspend(order, task)
        elif order.slot is None:
            self.enqueue(order)

    def enqueue(self, order: RunJob) -> None:
        job = order.job
        self.state_changed()
        if speed := self._speed_for(job, self.pool.down):
            self._waiting.add(Waiting(order, self.now, job.expected_time(self.site, speed)))
            if job.inputs:
                self._arrivals.append(order)
        else:
            status = "lost" if self.pool.down else "rejected"
            self.give_up(job.name, status, f"{self.address} has too few cores or too little memory")

    @handles(InputLost)
    def on_input_lost(self, lost: InputLost) -> None:
        if lost.for_good:
            self.break_off(
                lost.stay, "failed", f"no source of {lost.file} could be reached for {self.grid.rules.give_up:g} s"
            )
        else:
            self.break_off(lost.stay, "lost", f"the reserved transfer of {lost.file} broke")

    @handles(Schedule)
    def on_schedule(self, _: Schedule) -> None:
        if self._waiting and self.pool.free_cores:
            cluster = Cluster(self.site, self.now, self.pool, self.running.values())
            for job in [self._start(job) for job in self._policy.select(self._waiting.jobs(), cluster)]:
                self._waiting.remove(job)
        for order in self._arrivals:
            if (entry := self._waiting.get(order.job.name)) and entry.order is order:
                self.send(self.settings.nic, StageInputs(order, None))
        self._arrivals.clear()
        self._schedule_pending = False
        self._push_when_allowed()

    @handles(PushDue)
    def on_push_due(self, _: PushDue) -> None:
        self._push_pending = False
        if not self._schedule_pending:  # else that pushes, once the instant's starts are decided
            self._push_when_allowed()

    def state_changed(self) -> None:
        """Decide once, after all the arrivals and finishes of this instant. With reservations there is nothing to."""
        if not self._schedule_pending and self._reservations is None:
            self._schedule_pending = True
            self.set_timer(_SCHEDULE, priority=LATE)

    def follow(self, condition: Condition, restarted: bool) -> None:
        """The workers that are left say so at once, and return the jobs that the others took with them."""
        if self.dead:
            return
        self._up_since = self.now if restarted else self._up_since
        down = condition.workers_down
        hit = [stay for stay, each in self.running.items() if down.intersection(dict(each.placement.shares))]
        hit += [
            stay
            for stay, each in self.booked.items()
            if each.order.slot and down.intersection(dict(each.order.slot.shares))
        ]
        lost = [self._take_off(stay) for stay in hit]
        for job in [job for job in self._waiting.jobs() if not self._speed_for(job, down)]:
            self.release_inputs(self._waiting.remove(job).order)
            lost.append(job)
        self.pool.set_down(down)
        self.pace.change(cores=self.pool.cores)
        if self._reservations is not None:
            self.send(self._reservations, WorkersDown(self.address, down))
        self._push()
        for job in lost:
            self.give_up(job.name, "lost", f"workers of {self.address} failed")
        self.state_changed()

    def _speed_for(self, job: Job, down: frozenset[int]) -> float:
        return self.spec.speed_for(job.cores, job.memory, down, job.planned_speed)

    def _take_off(self, stay: str) -> Job:
        if stay in self.booked:
            return self.unbook(stay).job
        attempt = self.running[stay]
        self.end(attempt, "lost")
        return attempt.order.job

    def _drop_booking_of(self, job: Job) -> bool:
        """A new reservation takes the place of an old one. False if the job has none here."""
        stays = [stay for stay, each in self.booked.items() if each.order.job.name == job.name]
        stays += [stay for stay, each in self.running.items() if each.order.job.name == job.name and each.order.slot]
        return bool([self._take_off(stay) for stay in stays])

    def _start(self, job: Job) -> Job:
        entry, placement = self._waiting.get(job.name), self.pool.place(job)
        if entry is None or entry.order.job is not job or entry.order.stay in self.running or placement is None:
            raise ValueError(f"the policy {self._policy.name} chose {job.name}, which is not waiting or does not fit")
        attempt = self.begin(entry.order, placement, entry.arrived)
        if job.inputs:
            self.send(self.settings.nic, StageInputs(entry.order, self.first_worker(attempt)))
        else:
            self.work_on(attempt, None)
        return job

    def _push_when_allowed(self) -> None:
        """Now or, if the last push was less than a period ago, when the period is over."""
        if not_after(self._next_push, self.now):
            self._push()
        elif not self._push_pending:
            self._push_pending = True
            self.set_timer(_PUSH_DUE, at=self._next_push, priority=LATE)

    def _push(self) -> None:
        self._next_push = self.now + self.grid.rules.information_period
        next_up, backlog = self._waiting.outline()
        free, running, excess = self.pool.free_cores, tuple(self.expected_ends), 0
        if self.spec.time_shared:
            free, running, excess = self._as_if_queued()
        status = ComputeStatus(
            element=self.address,
            time=self.now,
            received=tuple(self._received.items()),
            up_since=self._up_since,
            workers_down=self.pool.down,
            cores=self.pool.cores,
            free_cores=free,
            running=running,
            next_up=next_up,
            backlog=backlog,
            waiting_cores=self._waiting.cores + excess,
        )
        self.send(self.settings.information, status)

    def _as_if_queued(self) -> tuple[int, tuple[tuple[float, int], ...], int]:
        """A time-shared element's free cores, when the others will be, and the cores wanted beyond all it has."""
        wanted = sum(each.placement.cores for each in self.running.values())
        work = sum(
            each.placement.cores * max(each.estimate - each.computed(self.pace.now), 0)
            for each in self.running.values()
        )
        busy = min(wanted, self.pool.cores)
        return self.pool.cores - busy, ((self.now + work / busy, busy),) if busy else (), wanted - busy
