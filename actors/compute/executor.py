"""The part of a compute element that runs jobs once they have their cores, and returns them."""

from bisect import bisect_left, insort
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from actors.compute.attempt import Attempt
from actors.compute.pace import FullPace, PaceDue, SharedPace
from actors.compute.pool import Placement, SharedPool, WorkerPool
from actors.failures.element import Element
from actors.jobs.tracker import pause_after
from actors.records import AttemptRow, InputRow
from director import handles
from tokens import (
    Address,
    Checkpointed,
    DataFile,
    Delivery,
    Endpoint,
    InputReady,
    Job,
    JobEnded,
    Release,
    RunJob,
    StartTransfer,
    Token,
    Vacate,
)


@dataclass(frozen=True, slots=True)
class Milestone(Token):
    stay: str
    is_checkpoint: bool


@dataclass(frozen=True, slots=True)
class OutputEnded(Token):
    stay: str
    arrived: bool


@dataclass(slots=True)
class _Output:
    job: str
    request: StartTransfer
    failing_since: float | None = None


class _Held(dict[str, RunJob]):
    """Each poll asks for one keeper's jobs."""

    def __init__(self) -> None:
        self.by_keeper: defaultdict[Address, dict[str, None]] = defaultdict(dict)

    def put(self, order: RunJob) -> None:
        if order.job.name in self:
            self.take(order.job.name)
        self[order.job.name] = order
        self.by_keeper[order.report_to][order.job.name] = None

    def take(self, job: str) -> RunJob:
        order = self.pop(job)
        del self.by_keeper[order.report_to][job]
        return order


class Runner(Element):
    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.spec = self.grid.compute[self.address]
        self._reset()

    def state_changed(self) -> None:
        """Cores have been freed, or a job is expected to end at another time."""

    def finished(self, job: Job) -> None:
        """Called when a job has done all its computing."""

    def jobs_of(self, keeper: Address) -> tuple[str, ...]:
        return tuple(self.held.by_keeper.get(keeper, ()))

    def on_stop(self) -> None:
        for attempt in self.running.values():
            self._record(attempt, "unfinished")

    def die(self) -> None:
        for attempt in self.running.values():
            self._record(attempt, "lost")
        self._reset()

    def _reset(self) -> None:
        shared = self.spec.time_shared
        self.pool = SharedPool(self.spec) if shared else WorkerPool(self.spec)
        self.pace = SharedPace(self, self.spec.cores) if shared else FullPace(self)
        self.held = _Held()
        """The last order for each job that it has, in whatever state."""
        self.running: dict[str, Attempt] = {}
        self.outputs: dict[str, _Output] = {}
        self.expected_ends: list[tuple[float, int]] = []

    def begin(self, order: RunJob, placement: Placement, arrived: float) -> Attempt:
        self.pool.take(placement)
        attempt = self.running[order.stay] = Attempt(order, placement, self.site, arrived, self.now, self.pace.now)
        insort(self.expected_ends, (attempt.expected_end, placement.cores))
        return attempt

    def work_on(self, attempt: Attempt, file: DataFile | None) -> None:
        expected = attempt.expected_end
        attempt.work_on(file, self.now, self.pace.now)
        if attempt.alarm is None:
            self.pace.change(wanted=attempt.placement.cores)
        else:
            attempt.alarm.cancel()
        self._await_milestone(attempt)
        if attempt.expected_end != expected:
            self._forget_end(expected, attempt)
            insort(self.expected_ends, (attempt.expected_end, attempt.placement.cores))
            self.state_changed()

    def first_worker(self, attempt: Attempt) -> Endpoint:
        """It reads the job's inputs and writes its output. A time-shared job has no worker of its own."""
        return Endpoint(self.site, self.address, attempt.placement.shares[0][0] if attempt.placement.shares else None)

    def end(self, attempt: Attempt, status: str) -> None:
        """Take the job off its cores."""
        del self.running[attempt.order.stay]
        self._record(attempt, status)
        self.pool.give_back(attempt.placement)
        self._forget_end(attempt.expected_end, attempt)
        self._pause(attempt)
        self.release_inputs(attempt.order)
        self.state_changed()

    def release_inputs(self, order: RunJob) -> None:
        if order.job.inputs:
            self.send(self.settings.nic, Release(order.stay))

    def give_up(self, job: str, status: Any, reason: str) -> None:
        order = self.held.take(job)
        self.send(order.report_to, JobEnded(order.job, status, reason, attempt=order.attempt))

    @handles(InputReady)
    def on_input_ready(self, ready: InputReady) -> None:
        attempt = self.running.get(ready.stay)
        if attempt is not None:
            attempt.inputs.append(ready)
            if self.grid.rules.start == "first-input":
                self.work_on(attempt, ready.file)
            elif len(attempt.inputs) == len(attempt.order.job.inputs):
                self.work_on(attempt, None)

    @handles(PaceDue)
    def on_pace_due(self, _: PaceDue) -> None:
        for token in self.pace.due():
            assert isinstance(token, Milestone)
            self.on_milestone(token)

    @handles(Milestone)
    def on_milestone(self, milestone: Milestone) -> None:
        attempt = self.running[milestone.stay]
        order = attempt.order
        if milestone.is_checkpoint:
            attempt.checkpoints += 1
            self.send(order.report_to, Checkpointed(order.job.name, attempt.saved))
            self._await_milestone(attempt)
        elif not attempt.has_all:
            self._pause(attempt)
        else:
            self.end(attempt, "done")
            self.finished(order.job)
            if order.slot is not None and attempt.estimate > attempt.duration:
                self.send(order.slot.owner, Vacate(order.slot.booking))
            ended = JobEnded(order.job, "done", "", self.address, attempt.start, self.now, order.attempt)
            if order.job.output:
                self._send_output(attempt, ended)
            else:
                self.send(self.held.take(order.job.name).report_to, ended)

    @handles(OutputEnded)
    async def on_output_ended(self, ending: OutputEnded) -> None:
        output = self.outputs.get(ending.stay)
        if output is None:  # the element has restarted since
            return
        since = output.failing_since = self.now if output.failing_since is None else output.failing_since
        if ending.arrived:
            del self.outputs[ending.stay]
            self.held.take(output.job)
        elif self.now - since >= self.grid.rules.give_up:
            del self.outputs[ending.stay]
            self.give_up(output.job, "failed", f"its output could not reach {output.request.delivery.destination.site}")
        else:
            await self.sleep(pause_after(self.now - since))
            self.send(self.settings.nic, output.request)

    def _send_output(self, attempt: Attempt, ended: JobEnded) -> None:
        job, stay = ended.job, attempt.order.stay
        arrival = ((attempt.order.report_to, ended), (self.address, OutputEnded(stay, True)))
        abort = ((self.address, OutputEnded(stay, False)),)
        file, home = DataFile(f"{job.name}.out", job.output), Endpoint(self.grid.home_of(job))
        request = StartTransfer(self.first_worker(attempt), Delivery(file, home, "output", job.name, arrival, abort))
        self.outputs[stay] = _Output(job.name, request)
        self.send(self.settings.nic, request)

    def _await_milestone(self, attempt: Attempt) -> None:
        time, is_checkpoint = attempt.milestone()
        attempt.alarm = self.pace.alarm(time, Milestone(attempt.order.stay, is_checkpoint))

    def _pause(self, attempt: Attempt) -> None:
        if attempt.alarm is not None:
            attempt.alarm.cancel()
            attempt.alarm = None
            self.pace.change(wanted=-attempt.placement.cores)

    def _forget_end(self, expected: float, attempt: Attempt) -> None:
        del self.expected_ends[bisect_left(self.expected_ends, (expected, attempt.placement.cores))]

    def _record(self, attempt: Attempt, status: str) -> None:
        order, placement = attempt.order, attempt.placement
        row = AttemptRow(
            order.job.name,
            order.attempt,
            status,
            self.site,
            self.address,
            _workers_text(placement.shares),
            placement.cores,
            attempt.arrived,
            attempt.placed,
            attempt.start,
            self.now,
            float(attempt.duration if status == "done" else attempt.computed(self.pace.now)),
            order.job.saved,
            attempt.checkpointed,
            attempt.saved,
        )
        self.record("attempts", row)
        for ready in attempt.inputs if status == "done" else ():
            file, found, element = ready.supply
            self.record("inputs", InputRow(row.job, row.attempt, file, self.site, found, element, ready.claimed))


@lru_cache(maxsize=4096)
def _workers_text(shares: tuple[tuple[int, int], ...]) -> str:
    return " ".join([f"{worker}x{cores}" for worker, cores in shares])
