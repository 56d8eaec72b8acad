"""The part of a compute element that runs jobs once they have their cores."""

from math import inf

from actors.compute.attempt import Attempt
from actors.compute.claims import Claims
from actors.compute.expected_work import ExpectedWork
from actors.compute.ordering import Usage
from actors.compute.pace import FullPace, SharedPace
from actors.compute.pool import Placement, SharedPool, WorkerPool
from actors.compute.stream import StreamAttempt
from actors.compute.workforce import Workforce
from actors.platform.actor import GridActor
from actors.platform.memo import Memo
from actors.records import AttemptRow, InputRow, StallRow
from director import Priority, Timer
from director.actor import port_of
from tokens import Endpoint, Job, Message, RunJob, Supply


class Milestone(Message, frozen=True):
    """A job has completed a checkpoint, or has computed all that its inputs so far allow."""

    dispatch_id: str
    is_checkpoint: bool


class OverheadOver(Message, frozen=True):
    """A job has held its cores for the element's overhead at the start, and can get its inputs."""

    dispatch_id: str


class WalltimeOver(Message, frozen=True):
    """A job has held its cores for as long as it may."""

    dispatch_id: str


class CoresFree(Message, frozen=True):
    """The overhead after a job or a pilot is over."""

    name: str


class Executor:
    """The executor holds cores and memory for jobs, times their computing, and records each attempt."""

    def __init__(self, element: GridActor, workforce: Workforce) -> None:
        self._element = element
        self._clock = port_of(element).clock
        self._workforce = workforce
        self.spec = spec = element.grid.compute[element.address]
        self._has_power = spec.has_power
        self.pool = SharedPool(spec) if spec.time_shared else WorkerPool(spec)
        self.pool.close(retired=workforce.retired)
        workforce.switch_off_drained(sorted(workforce.retired), self.pool)
        self.pace = SharedPace(element, spec.cores) if spec.time_shared else FullPace(element)
        self.expected_work = ExpectedWork() if spec.time_shared else None
        self.usage: Usage | None = None
        self.running: dict[str, Attempt] = {}
        self.holds: dict[str, tuple[Job, Placement, float]] = {}
        """Each job or pilot that holds cores of the pool, with its placement and the time since when."""
        self.claims = Claims()
        """Each hold's expected end, the cores that it will free, and its share of memory."""
        self.cores = self.memory = 0
        """The total of the cores that are held, and of the shares of memory."""
        self.leaving: dict[str, Timer] = {}
        """The timers of the holds whose jobs have ended, and that last only for the overhead."""
        self.first_worker = Memo(self._find_first_worker, 4096)
        """For a placement's shares, the worker that reads the inputs and writes the output.

        A time-shared job has none.
        """
        self._texts = Memo(_text_of, 4096)
        self._record_attempt = element.recorder("attempts", AttemptRow)
        self._record_input = element.recorder("inputs", InputRow)

    def hold(self, name: str, job: Job, placement: Placement, now: float, until: float) -> None:
        """Take a placement's cores and memory under that name. They are expected to be free again at `until`."""
        self.pool.take(placement)
        memory = self.spec.memory_share(job.cores, job.memory) if job.memory else 0
        self.holds[name] = job, placement, now
        self.claims.set(name, (until, job.cores, memory))
        self.cores += job.cores
        self.memory += memory
        if self.usage is not None:
            self.usage.charge(job.user, job.cores, now)

    def release(self, name: str) -> None:
        """Free the cores and the memory that are held under that name."""
        job, placement, _ = self.holds.pop(name)
        self.pool.give_back(placement)
        self.cores -= job.cores
        self.memory -= self.claims.pop(name)[2]
        if name in self.leaving:
            self.leaving.pop(name).cancel()
        if self.usage is not None:
            self.usage.charge(job.user, -job.cores, self._clock.now)
        if self.pool.retired:
            self._workforce.switch_off_drained(dict(placement.shares), self.pool)

    def release_after_overhead(self, name: str) -> None:
        """Free a hold once the element's overhead at the end has passed."""
        if not self.spec.end_overhead:
            self.release(name)
            return
        end = self._clock.now + self.spec.end_overhead
        self.claims.move_end(name, end)
        self.leaving[name] = self._element.set_timer(CoresFree(name), at=end)

    def begin(self, order: RunJob, placement: Placement, arrived: float, killed_at: float = inf) -> Attempt:
        """Begin an attempt on these cores, and set the timers for its overhead and its wall time.

        A job in a pilot has the pilot's cores and no overheads, and is killed at `killed_at` at the latest.
        """
        job, spec, now = order.job, self.spec, self._clock.now
        clock = self.pace.now if spec.time_shared else now
        duration = job.true_time(spec.site, placement.speed)
        estimate = duration if job.estimate is None else job.expected_time(spec.site, placement.speed)
        ready = now + spec.start_overhead if order.pilot is None else now
        expected = (order.inputs_due if order.inputs_due > ready else ready) + estimate
        attempt = (StreamAttempt if job.access == "stream" and job.inputs else Attempt)(
            order, placement, arrived, now, duration, estimate, expected, ready, clock, clock, job.saved
        )
        self.running[order.dispatch_id] = attempt
        if ready > now:
            attempt.timers += (self._element.set_timer(OverheadOver(order.dispatch_id), at=ready),)
        if limit := job.walltime or spec.max_walltime:
            attempt.killed_at = min(now + limit, killed_at)
            over = WalltimeOver(order.dispatch_id)
            attempt.timers += (self._element.set_timer(over, at=attempt.killed_at, priority=Priority.FOLLOWING),)
        if order.pilot is None:
            until = (expected if expected < attempt.killed_at else attempt.killed_at) + spec.end_overhead
            self.hold(order.dispatch_id, job, placement, now, until)
        if self.expected_work is not None:
            self._note_work(attempt)
        return attempt

    def work_on(self, attempt: Attempt, supplies: tuple[Supply, ...]) -> bool:
        """Begin or go on computing, now that these inputs are there. Return whether the expected end has moved."""
        now, expected = self._clock.now, attempt.expected_end
        if self._has_power:
            self._record_stall(attempt)
        attempt.receive(supplies, now, self.pace.now if self.spec.time_shared else now)
        if attempt.alarm is None:
            attempt.data_wait += now - attempt.idle_since
            if self.spec.time_shared:
                self.pace.change(wanted=attempt.placement.cores)
        else:
            attempt.alarm.cancel()
        self.await_milestone(attempt)
        if self.expected_work is not None:
            self._note_work(attempt)
        if attempt.expected_end == expected:
            return False
        if attempt.order.pilot is None:
            end = min(attempt.expected_end, attempt.killed_at)
            self.claims.move_end(attempt.order.dispatch_id, end + self.spec.end_overhead)
        return True

    def await_milestone(self, attempt: Attempt) -> None:
        """Set the alarm for the job's next checkpoint, or for the end of the work that it has the data for."""
        time, is_checkpoint = attempt.milestone()
        attempt.alarm = self.pace.alarm(time, Milestone(attempt.order.dispatch_id, is_checkpoint))

    def pause(self, attempt: Attempt) -> None:
        """Stop a job's computing, while it keeps its cores."""
        if attempt.alarm is not None:
            attempt.alarm.cancel()
            attempt.alarm, attempt.idle_since = None, self._clock.now
            if self.spec.time_shared:
                self.pace.change(wanted=-attempt.placement.cores)
                self._note_work(attempt)

    def end(self, attempt: Attempt, status: str) -> None:
        """Take the job off its cores. If it is done or killed, they stay held for the overhead at the end."""
        dispatch_id = attempt.order.dispatch_id
        self.record(attempt, status)
        if status != "done" or attempt.timers or self.spec.time_shared:  # else its alarm has rung, and nothing is left
            self.pause(attempt)
        del self.running[dispatch_id]
        for timer in attempt.timers:
            timer.cancel()
        if self.expected_work is not None:
            self.expected_work.remove(dispatch_id)
        if attempt.order.pilot is not None:
            return
        if self.spec.end_overhead and status in ("done", "killed"):
            self.release_after_overhead(dispatch_id)
        else:
            self.release(dispatch_id)

    def resize(self, workers: int) -> None:
        """Keep this many workers in service, and count the cores of the others as never coming free."""
        self._workforce.resize(workers, self.pool)
        for name, (_, placement, _) in self.holds.items():
            end, _, memory = self.claims.by_name[name]
            self.claims.set(name, (end, self.pool.reusable_cores(placement), memory))

    def _note_work(self, attempt: Attempt) -> None:
        """Bring a job's entry up to date in the work that a time-shared element expects to have left."""
        assert self.expected_work is not None
        order, clock, is_computing = attempt.order, self.pace.now, attempt.alarm is not None
        left = attempt.estimate - attempt.computed(clock)
        self.expected_work.set(order.dispatch_id, order.job.cores, left, clock, is_computing=is_computing)

    def _record_stall(self, attempt: Attempt) -> None:
        """Record a wait for data in the middle of a job, since the energy used depends on when the job computes."""
        order, now = attempt.order, self._clock.now
        if attempt.alarm is None and attempt.start is not None and attempt.idle_since < now:
            self._element.record("stalls", StallRow(order.job.name, self.spec.address, attempt.idle_since, now))

    def record(self, attempt: Attempt, status: str) -> None:
        """Record an attempt that is over and, if it is done, how it got its inputs."""
        order, placement, now = attempt.order, attempt.placement, self._clock.now
        name, number, site = order.job.name, order.attempt, self.spec.site
        computing = float(attempt.duration if status == "done" else attempt.computed(self.pace.now))
        data_wait = attempt.data_wait + (max(now - attempt.idle_since, 0.0) if attempt.alarm is None else 0.0)
        self._record_attempt(
            (
                name, number, status, site, self.spec.address, self._texts[placement.shares], placement.cores,
                attempt.arrived, attempt.placed, attempt.start, now, computing,
                order.job.saved, attempt.checkpointed, attempt.saved, data_wait,
            )
        )  # fmt: skip
        if self._has_power:
            self._record_stall(attempt)
        for supply in attempt.supplies if status == "done" else ():
            self._record_input((name, number, supply.file.name, site, supply.found, supply.element, supply.time))

    def _find_first_worker(self, shares: tuple[tuple[int, int], ...]) -> Endpoint:
        return Endpoint(self.spec.site, self.spec.address, shares[0][0] if shares else None)


def _text_of(shares: tuple[tuple[int, int], ...]) -> str:
    """Write a placement's shares as in `0x4 1x2`, which means four cores of worker 0 and two of worker 1."""
    return " ".join([f"{worker}x{cores}" for worker, cores in shares])
