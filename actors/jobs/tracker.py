"""The tracking of a job until it has ended: watching where it is, and trying again if it is lost."""

from collections import OrderedDict
from functools import cached_property
from math import inf
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from actors.data.asking import ask_while_reachable
from actors.failures.watcher import Watcher
from actors.jobs.recording import JobBook
from actors.platform.actor import GridActor
from actors.platform.rules import pause_after, widened
from actors.records import DetectionRow, FileWaitRow, LossRow
from director import LAST, Priority, Timer, handles, tolerance
from director.actor import port_of
from tokens import (
    Address,
    Alive,
    AwaitFiles,
    Cancel,
    Checkpointed,
    Disown,
    Entrusted,
    FilesThere,
    Job,
    JobComputed,
    JobEnded,
    JobSubmitted,
    Message,
    SubmitJob,
    Suspicion,
)

_FIRST_PAUSE = 1.0


def entrust(
    scheduler: GridActor,
    tracker: Address,
    job: Job,
    attempt: int,
    element: Address,
    via: Address | None,
    held: tuple[tuple[Address, str], ...] = (),
) -> None:
    """Tell a job's tracker which element to watch for it, if the scenario detects failures.

    A task's tracker is always told, since the workflow may end while the task is still at the element.
    `via` is the actor that sends the job to the element. It is None if the job only goes to the element's site, to be
    scheduled there. `held` has the bookings to cancel if the job is lost.
    """
    if scheduler.grid.rules.detection is not None or job.task is not None:
        grid, now = scheduler.grid, scheduler.now
        due = None if via is None else now + grid.latency(scheduler.address, via) + grid.latency(via, element)
        scheduler.send(tracker, Entrusted(job.name, attempt, element, now, due, held))


def _supersedes(news: Entrusted, known: Entrusted) -> bool:
    """Say whether news of an attempt is later than what is known. It has several senders, so it comes in any order."""
    if known.due is None:
        return True
    return news.due is not None and (not known.is_move or (news.is_move and news.sent >= known.sent))


class RetryDue(Message, frozen=True):
    """A job has waited long enough to be submitted again."""

    job: str


class NoNews(Message, frozen=True):
    """It is time to look for jobs that the broker has neither dispatched nor answered within `give_up`."""


class TrackedJob(Struct, eq=False):
    """This is all that a tracker knows about one job."""

    job: Job
    attempt: int = 0
    """The number of its latest submission."""
    is_out: bool = False
    """Whether that submission is under way."""
    sent: float = 0.0
    dispatches: int = 0
    losses: int = 0
    backoff: float = 0.0
    pause: float = 0.0
    """The last wait after an attempt that was lost at once."""
    retry_at: float = 0.0
    whereabouts: Entrusted | None = None
    """The element to which the current attempt was sent, once the tracker has heard of that."""
    unserved_since: float | None = None
    """Since when schedulers have been answering that nothing can serve the job."""
    turned_away_since: float = inf
    """Since when pilots have been sending the job back."""
    computed: tuple[tuple[int, float], ...] = ()
    """The attempts that are known to have finished while their outputs are on their way, and since when."""
    timer: Timer | None = None
    """The timer for its next retry."""


class JobTracker(Watcher):
    """A tracker counts the attempts, losses and checkpoints of jobs and tasks, and decides when to retry or give up.

    Submissions are not acknowledged: the detector alone finds a loss. A job that ends twice counts once.
    """

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._port = port_of(self)
        self._clock = self._port.clock
        self.book = JobBook(self)
        self.broker: Address | None = self.settings.broker
        self._follow_submissions = self.subscribers(JobSubmitted)
        saving = self.grid.rules.recovery.checkpoint
        self._checkpoints = saving and (saving.interval, saving.cost)
        self._unanswered: OrderedDict[TrackedJob, float] = OrderedDict()
        """Until when to wait for news of each job that the broker has. All wait alike, so one timer serves them."""
        self._awaits_news = False
        self._tracked: dict[str, TrackedJob] = {}
        self._at: dict[Address, dict[str, TrackedJob]] = {}

    def retry(self, tracked: TrackedJob) -> None:
        """Submit a job again. This is called when one that was lost, or that nothing could serve, has waited enough."""
        self.submit(tracked)

    def conclude(self, tracked: TrackedJob, ended: JobEnded, returned: float) -> None:
        """Deal with a job that is done, rejected or failed, and is no longer tracked. A subclass must define this."""
        raise NotImplementedError

    def on_interrupted(self, tracked: TrackedJob) -> None:
        """React to an attempt that has been lost or recalled. By default this does nothing."""

    def accepts(self, tracked: TrackedJob, ended: JobEnded) -> bool:
        """Say whether the result of an attempt that was given up for lost still counts."""
        return True

    def relies_on(self, element: Address) -> bool:
        """Say whether the element must be watched."""
        return element in self._at

    @cached_property
    def watch_period(self) -> float:
        return self.grid.rules.user_period

    def track(self, job: Job) -> TrackedJob:
        """Take in a job that has just been submitted."""
        if self._follow_submissions:
            self.publish(JobSubmitted(job))
        return TrackedJob(job if self._checkpoints is None else replace(job, checkpoints=self._checkpoints))

    def begin_attempt(self, tracked: TrackedJob) -> None:
        """Count a new submission of the job, and track it as under way."""
        self._tracked[tracked.job.name] = tracked
        tracked.attempt, tracked.is_out, tracked.sent = tracked.attempt + 1, True, self._clock.now

    def submit(self, tracked: TrackedJob) -> None:
        """Begin an attempt by handing the job to the broker, as soon as its inputs exist."""
        self.begin_attempt(tracked)
        if self.must_await_inputs(tracked.job):
            self.spawn(self._hand_over_when_ready(tracked))
        else:
            self._hand_over(tracked)

    def must_await_inputs(self, job: Job) -> bool:
        """Say whether the catalog must be asked if the job's inputs exist, before the job can be scheduled."""
        return job.choice is not None or (bool(job.inputs) and not self.grid.are_lasting(job.inputs))

    async def with_inputs(self, job: Job, *, on_disk: bool) -> tuple[Job, str]:
        """Wait until a job's inputs exist, and with `on_disk` until they have been recalled from tape.

        Return the job with any inputs that were picked for it, and a reason that is empty unless one cannot be had.
        """
        catalog, asked = self.grid.catalog or "", self.now
        question = AwaitFiles(job.name, job.inputs, job.choice, on_disk, bool(job.outputs or job.task))
        there: FilesThere | None = await ask_while_reachable(self, catalog, question)
        if self.now > asked:
            self.record("file_waits", FileWaitRow(job.name, asked, self.now))
        if there is None:
            return job, f"{catalog} could not be reached for {self.grid.rules.give_up:g} s"
        self.book.add_requests(job, there.files[len(job.inputs) :])
        return replace(job, inputs=there.files, choice=None), there.refusal

    async def _hand_over_when_ready(self, tracked: TrackedJob) -> None:
        """Hand a job to the broker once its inputs exist, or fail it if one never will, unless the attempt is over."""
        attempt = tracked.attempt
        job, refusal = await self.with_inputs(tracked.job, on_disk=self.grid.recalls_first)
        if not tracked.is_out or tracked.attempt != attempt:
            return
        tracked.job, tracked.sent = replace(tracked.job, inputs=job.inputs, choice=None), self.now
        if refusal:
            self._fail(tracked, refusal)
        else:
            self._hand_over(tracked)

    def _hand_over(self, tracked: TrackedJob) -> None:
        assert self.broker is not None
        self._port.send(self.broker, SubmitJob(tracked.job, tracked.attempt))
        if self.grid.rules.detection is not None:  # Otherwise the broker is sure to answer.
            self._stop_waiting(tracked)
            self._unanswered[tracked] = due = self._clock.now + self._wait_for_broker
            if not self._awaits_news:
                self._await_news(due)

    def _await_news(self, until: float) -> None:
        self._awaits_news = True
        self._port.set_timer(NoNews(), until, LAST)

    @cached_property
    def _wait_for_broker(self) -> float:
        """How long to wait for news of a job that has been handed to the broker."""
        return self.grid.rules.give_up + self.grid.round_trip(self.address, self.broker or "")

    def withdraw(self, tracked: TrackedJob) -> None:
        """Stop tracking a job, and give back what is reserved for it."""
        self._cancel(tracked.whereabouts)
        self._leave(tracked)
        self._tracked.pop(tracked.job.name, None)

    def pause_before_asking_again(self, since: float) -> float:
        """Return the pause after a scheduler has found nothing up, or 0 once that has gone on for `give_up`."""
        left = since + self.grid.rules.give_up - self.now
        return 0.0 if left <= tolerance(self.now) else min(max(self.watch_period, pause_after(self.now - since)), left)

    @handles(JobEnded)
    def on_job_ended(self, ended: JobEnded) -> None:
        """End the job or try it again, as the status demands. Of an earlier attempt, only a success can count."""
        if ended.element in self._watched and ended.finish is not None:
            self.hear(ended.element, ended.finish)
        tracked = self._tracked.get(ended.job.name)
        if tracked is None:
            return
        is_current = tracked.is_out and ended.attempt == tracked.attempt
        if ended.status == "done":
            if is_current or self.accepts(tracked, ended):
                self._end(tracked, ended)
        elif not is_current:
            return
        elif ended.status in ("lost", "late"):
            tracked.job = (
                replace(tracked.job, margin=widened(tracked.job.margin)) if ended.status == "late" else tracked.job
            )
            self.lose(tracked, ended.reason, has_computed=ended.start is not None and ended.start < self.now)
        elif ended.status == "recalled":
            tracked.dispatches -= tracked.whereabouts is not None
            self.withdraw(tracked)
            self.on_interrupted(tracked)
        elif ended.status == "killed":
            self._move(tracked, None)  # Its reservations have run out, or still cover the overhead at its end.
            tracked.dispatches = tracked.dispatches or 1
            self._end(tracked, replace(ended, status="failed"))
        elif ended.status == "unserved" and ended.site is not None:
            self._take_back(tracked, ended.reason)
        elif ended.status == "unserved":
            self._try_later(tracked, ended.reason)
        elif ended.status == "rejected" and tracked.dispatches:
            self._fail(tracked, f"lost, and not admitted again: {ended.reason}")
        else:
            self._end(tracked, ended)

    @handles(JobComputed)
    def on_job_computed(self, news: JobComputed) -> None:
        if tracked := self._tracked.get(news.job):
            tracked.computed += ((news.attempt, self.now),)

    @handles(Entrusted)
    def on_entrusted(self, news: Entrusted) -> None:
        """Watch the element to which a job has gone or, if that attempt is out of date, undo what was set up for it."""
        tracked = self._tracked.get(news.job)
        if tracked is not None and news.due is not None and not news.is_move:
            tracked.dispatches += 1
        if tracked is None or not tracked.is_out or news.attempt != tracked.attempt:
            self._cancel(news)
            if news.due is not None and not news.held:
                self.send(news.element, Disown(news.job, news.attempt))
        elif (known := tracked.whereabouts) is None or _supersedes(news, known):
            self._move(tracked, news)
            if news.due is not None:
                tracked.unserved_since = None
                self._stop_waiting(tracked)

    @handles(Checkpointed)
    def on_checkpointed(self, news: Checkpointed) -> None:
        tracked = self._tracked.get(news.job)
        if tracked is not None and news.saved > tracked.job.saved:
            tracked.job = replace(tracked.job, saved=news.saved)

    @handles(RetryDue)
    def on_retry_due(self, due: RetryDue) -> None:
        tracked = self._tracked[due.job]
        tracked.timer = None
        self.retry(tracked)

    @handles(NoNews)
    def on_no_news(self, _: NoNews) -> None:
        """Fail the jobs that have waited for too long, and set the timer for the next that may."""
        self._awaits_news = False
        while self._unanswered and not self._awaits_news:
            tracked, until = next(iter(self._unanswered.items()))
            if until > self.now:
                self._await_news(until)
            else:
                self._fail(tracked, f"nothing could serve it for {self.grid.rules.give_up:g} s")

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        """Take as lost the jobs that were sent to an element before it fell silent, and tell the broker."""
        there = self._at.get(news.target, {}).values()
        lost = [each for each in there if each.whereabouts and each.whereabouts.sent <= news.time]
        if self.broker is not None and (is_new or lost):
            self.send(self.broker, news)
        for tracked in lost:
            self.lose(tracked, f"{news.target} does not answer")

    def on_cleared(self, news: Suspicion) -> None:
        if self.broker is not None:
            self.send(self.broker, news)
        self.stop_watching(news.target)

    def on_answer(self, alive: Alive) -> None:
        """Take as lost the jobs that should be at the element, but that its answer does not list."""
        there = self._at.get(alive.element, {})
        missing = set() if tuple(there) == alive.jobs else there.keys() - alive.jobs
        asked = alive.time if alive.asked is None else alive.asked
        for tracked in [each for name, each in there.items() if name in missing] if missing else ():
            where = tracked.whereabouts
            # Only a job dispatched before the poll, and due before the answer, can be missing from it.
            if where and where.due is not None and where.sent < asked and where.due < alive.time:
                self.record("detections", DetectionRow(self.now, self.address, alive.element, "missing", where.sent))
                self.lose(tracked, f"{alive.element} no longer has it")

    def stop_watching(self, element: Address) -> None:
        """Stop watching an element, unless the tracker still relies on it."""
        if not self.relies_on(element):
            self.unwatch(element)

    def lose(self, tracked: TrackedJob, reason: str, *, has_computed: bool = False) -> None:
        """Record that the current attempt is lost. Retry the job after a back-off, or fail it if no retry is left."""
        if not tracked.is_out:  # the loss of another task has ended its workflow
            return
        where, rules = tracked.whereabouts, self.grid.rules
        self.record(
            "losses", LossRow(self.now, tracked.job.name, tracked.attempt, where.element if where else None, reason)
        )
        tracked.losses, tracked.turned_away_since = tracked.losses + 1, inf
        if tracked.losses > rules.recovery.retries:
            self._fail(tracked, f"lost with no retries left: {reason}")
            return
        tracked.backoff = min(tracked.backoff * rules.recovery.factor or rules.recovery.backoff, rules.give_up)
        # Without this pause, a brief outage would use up all the retries of a job that is lost as soon as it is sent.
        pause = min(2 * tracked.pause or _FIRST_PAUSE, rules.give_up)
        tracked.pause = 0.0 if has_computed or self.now - tracked.sent >= pause else pause
        self._retry_after(tracked, max(tracked.backoff, tracked.pause, self._cancel(where)))
        self.on_interrupted(tracked)

    def _try_later(self, tracked: TrackedJob, reason: str) -> None:
        """Retry a job that nothing can serve now after a pause, or fail it once that has gone on for `give_up`."""
        since = tracked.unserved_since = self.now if tracked.unserved_since is None else tracked.unserved_since
        if pause := self.pause_before_asking_again(since):
            if tracked.job.deadline is not None and self.grid.rules.data_scheduler is not None:
                pause = min(pause, max(pause_after(tracked.job.submit + tracked.job.deadline - self.now), _FIRST_PAUSE))
            self._retry_after(tracked, pause)
        else:
            self._fail(tracked, f"nothing could serve it for {self.grid.rules.give_up:g} s: {reason}")

    def _take_back(self, tracked: TrackedJob, reason: str) -> None:
        """Submit a job that its pilot has turned away again at once. That does not count as a dispatch."""
        tracked.dispatches -= tracked.whereabouts is not None
        since = tracked.turned_away_since = min(tracked.turned_away_since, self.now)
        if self.now - since < self.grid.rules.give_up:
            self._retry_after(tracked, 0.0)
        else:
            self._fail(tracked, f"nothing could serve it for {self.grid.rules.give_up:g} s: {reason}")

    def _retry_after(self, tracked: TrackedJob, delay: float) -> None:
        self._leave(tracked)
        tracked.job, tracked.retry_at = replace(tracked.job, is_retry=True), self.now + delay
        tracked.timer = self.set_timer(RetryDue(tracked.job.name), delay=delay, priority=Priority.RECOVERY)

    def _fail(self, tracked: TrackedJob, reason: str) -> None:
        self._end(tracked, JobEnded(tracked.job, "failed", reason))

    def _end(self, tracked: TrackedJob, ended: JobEnded) -> None:
        """Stop tracking a job that has ended for good, and conclude it."""
        where, returned = tracked.whereabouts, self._clock.now
        if where is not None and (ended.status != "done" or ended.attempt != where.attempt):
            self._cancel(where)
        if ended.output_arrived is not None:
            returned = max(ended.output_arrived, dict(tracked.computed).get(ended.attempt, returned))
        if not tracked.dispatches and (ended.status == "done" or self.sender in self.grid.compute):
            tracked.dispatches = 1
        self._leave(tracked)
        del self._tracked[tracked.job.name]
        if self.book.is_followed:
            self.book.announce(ended)
        self.conclude(tracked, ended, returned)

    def _cancel(self, where: Entrusted | None) -> float:
        """Give back what was reserved, and return the seconds until schedulers can have heard of that."""
        held = () if where is None else where.held
        for owner, booking in held:
            self.send(owner, Cancel(booking, was_dispatched=True))
        return max([self.grid.round_trip(self.address, owner) for owner, _ in held], default=0.0)

    def _leave(self, tracked: TrackedJob) -> None:
        """Mark the job's attempt as over, and drop its element and its timer."""
        tracked.is_out = False
        if tracked.whereabouts is not None:
            self._move(tracked, None)
        if tracked.timer is not None or self._unanswered:
            self._stop_waiting(tracked)

    def _move(self, tracked: TrackedJob, where: Entrusted | None) -> None:
        """Note where a job is now. Watch that element, and stop watching the last one if nothing else is there."""
        before, tracked.whereabouts = tracked.whereabouts, where
        if before is not None:
            del self._at[before.element][tracked.job.name]
        if where is not None:
            self._at.setdefault(where.element, {})[tracked.job.name] = tracked
            self.watch(where.element)
        if before is not None and not self._at[before.element]:
            del self._at[before.element]
            self.stop_watching(before.element)

    def _stop_waiting(self, tracked: TrackedJob) -> None:
        """Wait no longer for the job's retry, or for the broker's news of it."""
        self._unanswered.pop(tracked, None)
        if tracked.timer is not None:
            tracked.timer.cancel()
            tracked.timer = None
