"""Keeping a job until it has ended: watching where it is, and submitting it again if it is lost."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from actors.failures.watcher import Watcher
from actors.plugin.quantities import NUMBER, WHOLE, Duration, Period
from actors.plugin.settings import Peer, Settings, key_error
from actors.records import DetectionRow, LossRow
from director import LAST, LATE, Timer, handles, tolerance
from tokens import Address, Alive, Cancel, Checkpointed, Entrusted, Job, JobEnded, SubmitJob, Suspicion, Token

# After all that the instant's timeouts have shown.
_RESUBMISSION = LAST + LATE


def pause_after(waited: float) -> float:
    """Before looking again for what was not there. It adds at most a tenth, and a long wait takes few tries."""
    return waited / 10


class Checkpoint(Settings):
    interval: Period = Field(description="Of computing between two checkpoints.")
    cost: Duration = Field(0.0, description="The time that one takes.")


class RecoverySettings(Settings):
    retries: Annotated[int, WHOLE] = Field(100, description="How often a lost job is submitted again.")
    backoff: Duration = Field(0.0, description="The wait before its first resubmission.")
    factor: Annotated[float, replace(NUMBER, least=1, most=1000)] = Field(2, description="By which that wait grows.")
    checkpoint: Checkpoint | None = None

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if not self.backoff and self.factor != RecoverySettings.model_fields["factor"].default:
            raise key_error("factor", "factor has no effect without a backoff")
        return self

    def checkpointing(self, job: Job) -> Job:
        saving = self.checkpoint
        return job if saving is None else replace(job, checkpoints=(saving.interval, saving.cost))

    def backoff_after(self, previous: float, most: float) -> float:
        """`previous` is 0 at the first loss."""
        return min(previous * self.factor or self.backoff, most)


@dataclass(frozen=True, slots=True)
class Resubmit(Token):
    job: str


@dataclass(frozen=True, slots=True)
class NoNews(Token):
    job: str


@dataclass(slots=True)
class _Charge:
    job: Job
    attempt: int = 1
    dispatches: int = 0
    losses: int = 0
    backoff: float = 0.0
    whereabouts: Entrusted | None = None
    unserved_since: float | None = None
    timer: Timer | None = None


class JobKeeper(Watcher):
    """Submissions are not acknowledged: the detector alone finds a loss. A job that ends twice counts once."""

    period_key = "user_period"

    class Settings(Watcher.Settings):
        broker: Peer = Field("broker", description="Whom it hands jobs to.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._charges: dict[str, _Charge] = {}
        self._at: dict[Address, dict[str, _Charge]] = {}

    def conclude(self, job: Job, ended: JobEnded, attempts: int) -> None:
        raise NotImplementedError

    def keep(self, job: Job, delay: float) -> None:
        self._charges[job.name] = charge = _Charge(self.grid.rules.recovery.checkpointing(job))
        self._submit_to_broker(charge, delay)

    @handles(JobEnded)
    def on_job_ended(self, ended: JobEnded) -> None:
        charge = self._charges.get(ended.job.name)
        if ended.element is not None and ended.finish is not None:
            self.hear(ended.element, ended.finish)
        if charge is None or (ended.status != "done" and ended.attempt != charge.attempt):
            if self.grid.rules.detection is None:
                raise ValueError(f"job {ended.job.name} is not open")
        elif ended.status == "lost":
            self._lose(charge, ended.reason)
        elif ended.status == "unserved":
            self._try_later(charge, ended.reason)
        elif ended.status == "rejected" and charge.dispatches:
            self._end(charge, replace(ended, status="failed", reason=f"lost, and not admitted again: {ended.reason}"))
        else:
            self._end(charge, ended)

    @handles(Entrusted)
    def on_entrusted(self, news: Entrusted) -> None:
        charge = self._charges.get(news.job)
        if charge is not None and news.due is not None:
            charge.dispatches += 1
        if charge is None or news.attempt != charge.attempt:
            self._cancel(news)
        elif news.due is not None or charge.whereabouts is None or charge.whereabouts.due is None:
            self._move(charge, news)
            if news.due is not None:
                charge.unserved_since = None
                self._set_timer(charge, None)

    @handles(Checkpointed)
    def on_checkpointed(self, news: Checkpointed) -> None:
        charge = self._charges.get(news.job)
        if charge is not None and news.saved > charge.job.saved:
            charge.job = replace(charge.job, saved=news.saved)

    @handles(Resubmit)
    def on_resubmit(self, due: Resubmit) -> None:
        self._submit_to_broker(self._charges[due.job], 0.0)

    @handles(NoNews)
    def on_no_news(self, due: NoNews) -> None:
        self._fail(self._charges[due.job], f"nothing could serve it for {self.grid.rules.give_up:g} s")

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        charges = self._at.get(news.target, {}).values()
        lost = [each for each in charges if each.whereabouts and each.whereabouts.sent <= news.time]
        if is_new or lost:
            self.send(self.settings.broker, news)
        for charge in lost:
            self._lose(charge, f"{news.target} does not answer")

    def on_cleared(self, news: Suspicion) -> None:
        self.send(self.settings.broker, news)
        if news.target not in self._at:
            self.unwatch(news.target)

    def on_answer(self, alive: Alive) -> None:
        charges = self._at.get(alive.element, {})
        missing = set() if tuple(charges) == alive.jobs else charges.keys() - alive.jobs
        asked = alive.time if alive.asked is None else alive.asked
        for charge in [charge for name, charge in charges.items() if name in missing] if missing else ():
            where = charge.whereabouts
            # Only a job dispatched before the poll, and due before the answer, can be missing from it.
            if where and where.due is not None and where.sent < asked and where.due < alive.time:
                self.record("detections", DetectionRow(self.now, self.address, alive.element, "missing", where.sent))
                self._lose(charge, f"{alive.element} no longer has it")

    def _submit_to_broker(self, charge: _Charge, delay: float) -> None:
        self.send(self.settings.broker, SubmitJob(charge.job, charge.attempt), delay=delay)
        if self.grid.rules.detection is not None:
            wait = delay + self.grid.rules.give_up
            self._set_timer(charge, self.set_timer(NoNews(charge.job.name), delay=wait, priority=LAST))

    def _lose(self, charge: _Charge, reason: str) -> None:
        where, recovery = charge.whereabouts, self.grid.rules.recovery
        self.record(
            "losses", LossRow(self.now, charge.job.name, charge.attempt, where.element if where else None, reason)
        )
        cancelled_by = self._cancel(where) if where else 0.0
        charge.losses += 1
        if charge.losses > recovery.retries:
            self._fail(charge, f"lost with no retries left: {reason}")
            return
        charge.backoff = recovery.backoff_after(charge.backoff, self.grid.rules.give_up)
        self._again(charge, max(charge.backoff, cancelled_by))

    def _try_later(self, charge: _Charge, reason: str) -> None:
        since = charge.unserved_since = self.now if charge.unserved_since is None else charge.unserved_since
        left = since + self.grid.rules.give_up - self.now
        if left <= tolerance(self.now):
            self._fail(charge, f"nothing could serve it for {self.grid.rules.give_up:g} s: {reason}")
        else:
            self._again(charge, min(max(self.watch_period, pause_after(self.now - since)), left))

    def _again(self, charge: _Charge, delay: float) -> None:
        self._move(charge, None)
        charge.attempt += 1
        self._set_timer(charge, self.set_timer(Resubmit(charge.job.name), delay=delay, priority=_RESUBMISSION))

    def _fail(self, charge: _Charge, reason: str) -> None:
        self._end(charge, JobEnded(charge.job, "failed", reason))

    def _end(self, charge: _Charge, ended: JobEnded) -> None:
        where = charge.whereabouts
        if where is not None and (ended.status != "done" or ended.attempt != where.attempt):
            self._cancel(where)
        self._move(charge, None)
        self._set_timer(charge, None)
        del self._charges[charge.job.name]
        self.conclude(charge.job, ended, max(charge.dispatches, int(ended.status == "done")))

    def _cancel(self, where: Entrusted) -> float:
        """Give back what was reserved. Returns how long until schedulers can have heard of that."""
        for owner, booking in where.held:
            self.send(owner, Cancel(booking))
        latency = self.grid.latency
        return max(
            (latency(self.address, owner) + latency(owner, self.address) for owner, _ in where.held), default=0.0
        )

    def _move(self, charge: _Charge, where: Entrusted | None) -> None:
        before, charge.whereabouts = charge.whereabouts, where
        if before is not None:
            del self._at[before.element][charge.job.name]
        if where is not None:
            self._at.setdefault(where.element, {})[charge.job.name] = charge
            self.watch(where.element)
        if before is not None and not self._at[before.element]:
            del self._at[before.element]
            self.unwatch(before.element)

    @staticmethod
    def _set_timer(charge: _Charge, timer: Timer | None) -> None:
        if charge.timer is not None:
            charge.timer.cancel()
        charge.timer = timer
