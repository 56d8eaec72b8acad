"""The part of a workflow manager that sends tasks out and takes their results."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any

from pydantic import Field

from actors.failures.suspects import Suspects
from actors.failures.watcher import Watcher
from actors.jobs.interface import SUBMISSION, job_row
from actors.jobs.tracker import pause_after
from actors.plugin.settings import Peer
from actors.records import PlanRow
from actors.scheduling.workflows.planner import feed_for
from actors.scheduling.workflows.progress import Dispatched, Progress
from director import LAST, AskTimeout, handles
from tokens import (
    Address,
    Cancel,
    Feed,
    Job,
    JobEnded,
    PlanWorkflow,
    Recall,
    RunJob,
    Step,
    SubmitJob,
    Task,
    Token,
    Workflow,
    WorkflowPlan,
)


@dataclass(frozen=True, slots=True)
class WorkflowDue(Token):
    workflow: Workflow


@dataclass(frozen=True, slots=True)
class NotPlaced(Token):
    task: str
    attempt: int


class Dispatcher(Watcher):
    period_key = "user_period"

    class Settings(Watcher.Settings):
        planner: Peer = Field("planner", description="Who plans its workflows.")
        broker: Peer | None = Field(None, description="Who places tasks under the planner dynamic.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self.open: dict[str, Progress] = {}
        self.tasks: dict[str, tuple[Progress, int]] = {}
        self.suspects = Suspects()

    def on_start(self) -> None:
        for workflow in self.grid.workflows_of(self.grid.scope_of(self.address)):
            first = workflow.tasks[0]
            self.hold(f"workflow {workflow.name}")
            way = self.grid.topology.between(self.grid.home_of(first), self.site).latency
            self.set_timer(WorkflowDue(workflow), at=first.submit + way, priority=SUBMISSION)

    @handles(NotPlaced)
    def on_not_placed(self, due: NotPlaced) -> None:
        run, task = self.tasks.get(due.task, (None, 0))
        if run and run.numbers[task] == due.attempt and task in run.out and run.out[task].element is None:
            self.end(run, "failed", f"nothing could serve {due.task} for {self.grid.rules.give_up:g} s")

    def admit(self, workflow: Workflow) -> Progress:
        jobs = [self.grid.rules.recovery.checkpointing(job) for job in workflow.tasks]
        run = self.open[workflow.name] = Progress(workflow, jobs)
        self.tasks |= {job.name: (run, task) for task, job in enumerate(jobs)}
        return run

    async def send_out(self, run: Progress) -> None:
        """All that is neither done nor under way, waiting for a recovery if need be."""
        since, give_up = self.now, self.grid.rules.give_up
        while not run.is_over and not run.is_troubled and (tasks := run.to_run()):
            if not self.grid.rules.planner.policy.plans_ahead:
                run.unsent = set(tasks)
                self.submit_ready(run, tasks)
                return
            plan = await self._ask_for_plan(run, tasks)
            if not plan.refusal:
                self._deploy(run, plan.steps)
                return
            deadline = inf if run.jobs[0].deadline is None else run.jobs[0].submit + run.jobs[0].deadline
            left = min(since + give_up, deadline if self.grid.rules.data_scheduler else inf) - self.now
            if plan.can_wait and left > 1e-6:
                await self.sleep(min(max(self.watch_period, pause_after(self.now - since)), left))
            elif run.numbers:
                self.end(run, "failed", f"lost, and not planned again: {plan.refusal}")
            else:
                self.end(run, "failed" if plan.can_wait and self.now < deadline else "rejected", plan.refusal)

    def submit_ready(self, run: Progress, tasks: list[int]) -> None:
        for task in tasks:
            edges = run.workflow.into[task]
            if task in run.unsent and all(edge.parent is None or edge.parent in run.data_at for edge in edges):
                run.unsent.remove(task)
                run.out[task] = Dispatched(None, self.now, inf)
                job = self._next_attempt(run, task, tuple(feed_for(run.workflow, each, run.data_at) for each in edges))
                self.send(self.settings.broker, SubmitJob(job, run.numbers[task]))
                if self.grid.rules.detection is not None:
                    self.set_timer(NotPlaced(job.name, run.numbers[task]), delay=self.grid.rules.give_up, priority=LAST)

    def use(self, run: Progress, element: Address, since: float) -> None:
        run.trusted_since.setdefault(element, since)
        if self.grid.rules.detection is not None:
            self.watch(element)

    def cancel(self, held: tuple[tuple[Address, str], ...]) -> None:
        for owner, booking in held:
            self.send(owner, Cancel(booking))

    def end(self, run: Progress, status: Any, reason: str = "") -> None:
        """Tasks that are done stay so; the others take the workflow's status."""
        if run.is_over:
            return
        run.is_over, name = True, run.workflow.name
        del self.open[name]
        for task, job in enumerate(run.jobs):
            ended, returned = run.done.get(task, (JobEnded(job, status, reason), self.now))
            attempts = 0 if ended.status == "rejected" else run.attempts[task]
            self.record("jobs", job_row(self.grid, job, ended, attempts, returned))
            del self.tasks[job.name]
        for each in run.out.values():
            self.cancel(each.held)
        for receiver in (*run.trusted_since, self.settings.planner):
            self.send(receiver, Recall(name, run.round + 1, is_over=True))
            self.stop_watching(receiver)
        self.release(f"workflow {name}")

    def stop_watching(self, element: Address) -> None:
        if element not in self.suspects and not any(element in each.trusted_since for each in self.open.values()):
            self.unwatch(element)

    async def _ask_for_plan(self, run: Progress, tasks: list[int]) -> WorkflowPlan:
        placed = [(task, element, self.now) for task, element in run.data_at.items()]
        placed += [(task, each.element, max(each.finish, self.now)) for task, each in run.out.items() if each.element]
        jobs = tuple((task, run.jobs[task]) for task in tasks)
        request = PlanWorkflow(run.workflow, jobs, tuple(placed), tuple(self.suspects))
        try:
            patience = None if self.grid.rules.detection is None else self.grid.rules.give_up
            plan: WorkflowPlan = await self.ask(self.settings.planner, request, timeout=patience)
        except AskTimeout:
            return WorkflowPlan(refusal=f"{self.settings.planner} does not answer", can_wait=True)
        return plan

    def _deploy(self, run: Progress, steps: tuple[Step, ...]) -> None:
        for step in steps:
            if run.is_over:
                self.cancel(step.held)
                continue
            due = self.now + self.grid.latency(self.address, step.element)
            run.out[step.task] = Dispatched(step.element, self.now, due, step.finish, step.held)
            job = self._next_attempt(run, step.task, step.feeds, step.speed)
            self.record("plans", PlanRow(job.name, run.round, self.now, step.element, step.start, step.finish))
            self.use(run, step.element, self.now)
            self.send(
                step.element, RunJob(job, step.sources, self.address, step.stay, run.numbers[step.task], slot=step.slot)
            )
            for order in step.orders:
                self.send(order.to, order.token)

    @staticmethod
    def _next_attempt(run: Progress, task: int, feeds: tuple[Feed, ...], speed: float | None = None) -> Job:
        run.numbers[task] += 1
        run.attempts[task] += 1
        return replace(run.jobs[task], task=Task(run.workflow.name, run.round, feeds, speed))
