"""The WorkflowManager."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from actors.failures.suspects import Suspects
from actors.platform.grid import Grid, Mismatch
from actors.plugin.registry import register
from actors.records import DetectionRow, LossRow
from actors.scheduling.queued.broker import why_nothing_fits
from actors.scheduling.queued.knowledge import Knowledge
from actors.scheduling.workflows.dispatching import Dispatcher, WorkflowDue
from actors.scheduling.workflows.progress import Progress
from director import LAST, LATE, handles
from tokens import Alive, Checkpointed, Entrusted, Holdings, JobEnded, Recall, Suspicion


@register
class WorkflowManager(Dispatcher):
    """Has workflows planned, and deploys them. After a loss it has all that has not begun planned anew."""

    @classmethod
    def consults(cls, settings: Any, grid: Grid) -> Iterable[str]:
        if not grid.rules.planner.policy.plans_ahead and settings.broker is None:
            raise Mismatch("planner", "this model admits a workflow whole, so it must be planned ahead")
        for job in grid.jobs if grid.rules.planner.policy.needs_sites else ():
            if job.task is not None and job.site is None:
                raise Mismatch("planner", f"it needs a site for every task, and {job.name} has none; see placement")
        return ()

    @cached_property
    def _hardware(self) -> Knowledge:
        return Knowledge(self.grid, Suspects())

    @handles(WorkflowDue)
    async def on_workflow_due(self, due: WorkflowDue) -> None:
        run = self.admit(due.workflow)
        if unfit := next((job for job in run.jobs if not self._hardware.able(job)), None):
            self.end(run, "rejected", f"no core: for {unfit.name}, {why_nothing_fits(unfit)}")
        else:
            await self._drive(run)

    @handles(JobEnded)
    def on_job_ended(self, ended: JobEnded) -> None:
        if ended.element is not None and ended.finish is not None:
            self.hear(ended.element, ended.finish)
        run, task = self.tasks.get(ended.job.name, (None, 0))
        if run is None or task not in run.out:
            return
        if ended.attempt != run.numbers[task] and (ended.element is None or ended.element != run.out[task].element):
            return
        if ended.status == "lost":
            run.out[task].lost = ended.reason
            self._trouble(run)
        elif ended.element is None:
            self.end(run, "failed", f"{ended.reason}, for {ended.job.name}")
        else:
            self.use(run, ended.element, run.out.pop(task).sent)
            run.done[task], run.data_at[task] = (ended, self.now), ended.element
            run.jobs[task] = replace(run.jobs[task], saved=0.0) if run.jobs[task].saved else run.jobs[task]
            if run.unsent:
                self.submit_ready(run, [edge.child for edge in run.workflow.out_of[task]])
            if len(run.done) == len(run.jobs):
                self.end(run, "done")

    @handles(Entrusted)
    def on_entrusted(self, news: Entrusted) -> None:
        run, task = self.tasks.get(news.job, (None, 0))
        if run is not None and task in run.out and news.attempt == run.numbers[task] and news.due is not None:
            run.out[task] = replace(run.out[task], element=news.element, sent=news.sent, due=news.due)
            self.use(run, news.element, news.sent)

    @handles(Checkpointed)
    def on_checkpointed(self, news: Checkpointed) -> None:
        run, task = self.tasks.get(news.job, (None, 0))
        if run is not None and news.saved > run.jobs[task].saved:
            run.jobs[task] = replace(run.jobs[task], saved=news.saved)

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        self.suspects.learn(news)
        self._tell_broker(news)
        for run in list(self.open.values()):
            if news.target in run.trusted_since and run.relies_on(news.target, news.time):
                self._trouble(run)

    def on_cleared(self, news: Suspicion) -> None:
        self._tell_broker(news)
        self.suspects.learn(news)
        self.stop_watching(news.target)

    def on_answer(self, alive: Alive) -> None:
        self.suspects.hear(alive.element, alive.time)
        element, held, asked = alive.element, set(alive.jobs), alive.time if alive.asked is None else alive.asked
        for run in [each for each in self.open.values() if element in each.trusted_since]:
            restarted = alive.started > 0 and alive.started >= run.trusted_since[element]
            missing = any(
                each.element == element
                and each.sent < asked
                and each.due < alive.time
                and run.jobs[task].name not in held
                for task, each in run.out.items()
            )
            if (
                missing or (restarted and run.relies_on(element, alive.started, made_by=alive.started))
            ) and not run.is_recovering:
                self.record(
                    "detections", DetectionRow(self.now, self.address, element, "missing", run.trusted_since[element])
                )
                self._trouble(run)
        self.stop_watching(element)

    def _tell_broker(self, news: Suspicion) -> None:
        if not self.grid.rules.planner.policy.plans_ahead:
            self.send(self.settings.broker, news)

    def _trouble(self, run: Progress) -> None:
        run.is_troubled = True
        if not run.is_recovering:
            self.spawn(self._drive(run))

    async def _drive(self, run: Progress) -> None:
        run.is_recovering = True
        await self.send_out(run)
        while run.is_troubled and not run.is_over:
            await self.sleep(priority=LAST + LATE)  # after all that the instant's timeouts show
            run.is_troubled = False
            if await self._take_stock(run):
                run.backoff = self.grid.rules.recovery.backoff_after(run.backoff, self.grid.rules.give_up)
                await self.sleep(run.backoff)
            await self.send_out(run)
        run.is_recovering = False

    async def _take_stock(self, run: Progress) -> bool:
        """Recall what waits for data, and forget what is gone. True if any task was lost."""
        run.round, run.unsent, began = run.round + 1, set(), self.now
        recall, elements = Recall(run.workflow.name, run.round), list(run.trusted_since)
        asked = [each for each in elements if each not in self.suspects]
        for element in (each for each in elements if each in self.suspects):
            self.send(element, recall)
        answers = await self.try_asking_all(asked, recall)
        if run.is_over:
            return False
        holdings: dict[str | None, Holdings] = {each: own for each, own in zip(asked, answers, strict=True) if own}
        for element in (each for each in asked if each not in holdings):
            self.suspects.learn(Suspicion(element, True, began))
        run.trusted_since = dict.fromkeys(run.trusted_since, began)
        # What was busy may have finished while other answers were awaited.
        present = {element: own.made | own.busy for element, own in holdings.items()}
        run.data_at = {task: at for task, at in run.data_at.items() if run.jobs[task].name in present.get(at, ())}
        lost = []
        for task, sent in list(run.out.items()):
            name, there = run.jobs[task].name, holdings.get(sent.element)
            if there and name in there.busy:
                sent.lost = ""
                continue
            del run.out[task]
            self.cancel(sent.held)
            if not sent.lost and (sent.element is None or (there and name in there.recalled)):
                run.attempts[task] -= 1
            else:
                reason = sent.lost or f"{sent.element} {'no longer has it' if there else 'does not answer'}"
                self.record("losses", LossRow(self.now, name, run.numbers[task], sent.element, reason))
                lost.append((task, reason))
        run.losses.update(task for task, _ in lost)
        for task, reason in lost:
            if run.losses[task] > self.grid.rules.recovery.retries:
                self.end(run, "failed", f"lost with no retries left: {run.jobs[task].name}: {reason}")
        return bool(lost)
