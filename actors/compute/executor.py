"""The part of a compute element that runs jobs once they have their cores."""

from actors.compute.attempt import Attempt
from actors.compute.pace import FullPace, SharedPace
from actors.compute.pool import Placement, SharedPool, WorkerPool
from actors.compute.stream import StreamAttempt
from actors.compute.workforce import Workforce
from actors.platform.actor import GridActor
from actors.platform.memo import Memo
from actors.records import AttemptRow, InputRow
from tokens import Claim, Endpoint, Message, RunJob, Supply


class Milestone(Message, frozen=True):
    """A job has completed a checkpoint, or has computed all that its inputs so far allow."""

    dispatch_id: str
    is_checkpoint: bool


class Executor:
    """Holds cores and memory for jobs, times their computing, and records each attempt."""

    def __init__(self, element: GridActor, workforce: Workforce) -> None:
        self._element = element
        self._workforce = workforce
        self.spec = spec = element.grid.compute[element.address]
        self.pool = SharedPool(spec) if spec.time_shared else WorkerPool(spec)
        self.pool.close(retired=workforce.retired)
        workforce.switch_off_drained(sorted(workforce.retired), self.pool)
        self.pace = SharedPace(element, spec.cores) if spec.time_shared else FullPace(element)
        self.running: dict[str, Attempt] = {}
        self.claims: dict[str, Claim] = {}
        """For each running job, its expected end, the cores that it will free and its share of memory."""
        self.memory = 0
        """The sum of those shares."""
        self.first_worker = Memo(self._find_first_worker, 4096)
        """By a placement's shares. It reads the job's inputs and writes its output; a time-shared job has none."""
        self._texts = Memo(_text_of, 4096)
        self._record_attempt = element.recorder("attempts", AttemptRow)
        self._record_input = element.recorder("inputs", InputRow)

    def begin(self, order: RunJob, placement: Placement, arrived: float) -> Attempt:
        job, site, now, clock = order.job, self.spec.site, self._element.now, self.pace.now
        self.pool.take(placement)
        duration = job.true_time(site, placement.speed)
        estimate = duration if job.estimate is None else job.expected_time(site, placement.speed)
        expected = (order.inputs_due if order.inputs_due > now else now) + estimate
        attempt = (StreamAttempt if job.access == "stream" and job.inputs else Attempt)(
            order, placement, arrived, now, duration, estimate, expected, now, clock, clock, saved=job.saved
        )
        memory = self.spec.memory_share(job.cores, job.memory) if job.memory else 0
        self.running[order.dispatch_id], self.claims[order.dispatch_id] = attempt, (expected, job.cores, memory)
        self.memory += memory
        return attempt

    def work_on(self, attempt: Attempt, supplies: tuple[Supply, ...]) -> None:
        """Begin or go on computing, now that these inputs are there."""
        now, dispatch_id = self._element.now, attempt.order.dispatch_id
        attempt.receive(supplies, now, self.pace.now)
        if attempt.alarm is None:
            attempt.data_wait += now - attempt.idle_since
            self.pace.change(wanted=attempt.placement.cores)
        else:
            attempt.alarm.cancel()
        self.await_milestone(attempt)
        self.claims[dispatch_id] = attempt.expected_end, *self.claims[dispatch_id][1:]

    def await_milestone(self, attempt: Attempt) -> None:
        time, is_checkpoint = attempt.milestone()
        attempt.alarm = self.pace.alarm(time, Milestone(attempt.order.dispatch_id, is_checkpoint))

    def pause(self, attempt: Attempt) -> None:
        if attempt.alarm is not None:
            attempt.alarm.cancel()
            attempt.alarm, attempt.idle_since = None, self._element.now
            self.pace.change(wanted=-attempt.placement.cores)

    def end(self, attempt: Attempt, status: str) -> None:
        """Take the job off its cores."""
        dispatch_id = attempt.order.dispatch_id
        self.record(attempt, status)
        self.pause(attempt)
        self.pool.give_back(attempt.placement)
        if self.pool.retired:
            self._workforce.switch_off_drained(dict(attempt.placement.shares), self.pool)
        self.memory -= self.claims[dispatch_id][2]
        del self.running[dispatch_id], self.claims[dispatch_id]

    def resize(self, workers: int) -> None:
        self._workforce.resize(workers, self.pool)
        for name, attempt in self.running.items():
            end, _, memory = self.claims[name]
            self.claims[name] = end, self.pool.reusable_cores(attempt.placement), memory

    def record(self, attempt: Attempt, status: str) -> None:
        order, placement, site, now = attempt.order, attempt.placement, self.spec.site, self._element.now
        who = order.job.name, order.attempt, status, site, self.spec.address, self._texts[placement.shares]
        times = attempt.arrived, attempt.placed, attempt.start, now
        computing = float(attempt.duration if status == "done" else attempt.computed(self.pace.now))
        data_wait = attempt.data_wait + (now - attempt.idle_since if attempt.alarm is None else 0.0)
        progress = order.job.saved, attempt.checkpointed, attempt.saved
        self._record_attempt((*who, placement.cores, *times, computing, *progress, data_wait))
        for supply in attempt.supplies if status == "done" else ():
            self._record_input((*who[:2], supply.file.name, site, supply.found, supply.element, supply.time))

    def _find_first_worker(self, shares: tuple[tuple[int, int], ...]) -> Endpoint:
        return Endpoint(self.spec.site, self.spec.address, shares[0][0] if shares else None)


def _text_of(shares: tuple[tuple[int, int], ...]) -> str:
    return " ".join([f"{worker}x{cores}" for worker, cores in shares])
