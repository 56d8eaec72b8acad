"""The WorkflowManager, which sees each workflow through from its submission to its end."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from math import inf
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from actors.failures.suspects import Suspects
from actors.jobs.tracker import JobTracker, TrackedJob
from actors.platform.fitting import why_nothing_fits
from actors.platform.grid import Platform
from actors.plugin.policy import Mismatch
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.records import DetectionRow, PlanRow
from actors.scheduling.workflows.progress import Progress, feeds_for
from director import AskTimeout, Priority, handles
from tokens import (
    Address,
    Alive,
    Cancel,
    Ending,
    Endpoint,
    Entrusted,
    Holdings,
    JobEnded,
    PlanWorkflow,
    Recall,
    RunJob,
    Step,
    Suspicion,
    Task,
    Workflow,
    WorkflowPlan,
    WorkflowsDue,
)


@register
class WorkflowManager(JobTracker):
    """Has workflows planned, and deploys them. After a loss it has all that has not begun planned anew."""

    class Settings(JobTracker.Settings):
        planner: Peer = Field("planner", description="This service plans its workflows.")
        broker: Peer | None = Field(None, description="This broker places the tasks if the planner is `dynamic`.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        if not grid.rules.planner.policy.plans_ahead and settings.broker is None:
            raise Mismatch("planner", "this model admits a workflow whole, so it must be planned ahead")
        return ()

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._plans_ahead: bool = self.grid.rules.planner.policy.plans_ahead
        self._tasks: dict[str, tuple[Progress, int]] = {}
        self._users: defaultdict[Address, dict[Progress, None]] = defaultdict(dict)
        """The open workflows that use each element."""
        self._suspects = Suspects()
        self._opened: OrderedDict[Progress, float] = OrderedDict()

    @handles(WorkflowsDue)
    def on_workflows_due(self, due: WorkflowsDue) -> None:
        for workflow in due.workflows:
            if any(map(self.must_await_inputs, workflow.tasks)):
                self.spawn(self._begin_when_ready(workflow))
            else:
                self._begin(workflow, "")

    async def _begin_when_ready(self, workflow: Workflow) -> None:
        """Begin a workflow once the inputs of all its tasks exist."""
        tasks, refusal = list(workflow.tasks), ""
        for number, job in enumerate(tasks):
            if not refusal and self.must_await_inputs(job):
                tasks[number], refusal = await self.with_inputs(job, on_disk=False)
        if self.grid.recalls_first and not refusal:
            inputs = tuple(dict.fromkeys(file for job in tasks for file in job.inputs))
            _, refusal = await self.with_inputs(replace(tasks[0], inputs=inputs), on_disk=True)
        self._begin(Workflow(workflow.name, tuple(tasks), workflow.edges, workflow.order), refusal)

    def _begin(self, workflow: Workflow, refusal: str) -> None:
        run = Progress(workflow, [self.track(job) for job in workflow.tasks])
        self._opened[run] = self.now
        self._tasks |= {job.name: (run, task) for task, job in enumerate(workflow.tasks)}
        if unfit := next((job for job in workflow.tasks if not self.grid.fitting.could_run(job)), None):
            self._end_workflow(run, "rejected", f"no core: for {unfit.name}, {why_nothing_fits(unfit)}")
        elif refusal:
            self._end_workflow(run, "failed", refusal)
        else:
            self.spawn(self._drive(run, at_once=True))

    def on_entrusted(self, news: Entrusted) -> None:
        super().on_entrusted(news)
        run, task = self._tasks.get(news.job, (None, 0))
        if run is not None and run.tasks[task].whereabouts is news:
            self._use(run, news.element, news.sent)

    def conclude(self, tracked: TrackedJob, ended: JobEnded, returned: float) -> None:
        """Note where a finished task's data is and go on, or end the workflow if the task did not finish."""
        run, task = self._tasks[tracked.job.name]
        if ended.element is None:
            is_first = not any(each.attempt for each in run.tasks if each is not tracked)
            is_refused = is_first and ended.status == "rejected"
            self._end_workflow(run, "rejected" if is_refused else "failed", f"{ended.reason}, for {ended.job.name}")
            return
        self._use(run, ended.element, tracked.sent)
        run.done[task] = ended, returned
        run.data_at[task] = Endpoint(self.grid.compute[ended.element].site, ended.element, ended.worker)
        tracked.job = replace(tracked.job, saved=0.0)  # should its data be lost, it runs again from the start
        if len(run.done) == len(run.tasks):
            self._end_workflow(run, "done")
        elif run.unsent:
            self._submit_ready(run, [edge.child for edge in run.workflow.out_of[task]])
        if tracked.retry_at > self.now:  # A late result has ended the back-off, for which the task's children wait too.
            tracked.retry_at = 0.0
            self._wake(run, has_loss=False)

    def accepts(self, tracked: TrackedJob, ended: JobEnded) -> bool:
        """Accept a result only from where the task is now planned, since its children expect its data from there."""
        return not self._plans_ahead or tracked.whereabouts is None or tracked.whereabouts.element == ended.element

    def on_interrupted(self, tracked: TrackedJob) -> None:
        run, _ = self._tasks[tracked.job.name]
        if not run.is_recalling:
            self._wake(run, has_loss=True)

    def retry(self, tracked: TrackedJob) -> None:
        self._wake(self._tasks[tracked.job.name][0], has_loss=False)

    def relies_on(self, element: Address) -> bool:
        return bool(self._users.get(element)) or element in self._suspects

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        self._suspects.learn(news)
        super().on_silence(news, is_new)
        for run in [each for each in self._users[news.target] if each.needs_data_at(news.target)]:
            self._wake(run, has_loss=True)

    def on_cleared(self, news: Suspicion) -> None:
        self._suspects.learn(news)
        super().on_cleared(news)

    def on_life(self, element: Address, time: float) -> None:
        self._suspects.hear(element, time)

    def may_rest(self, element: Address, touched_until: float) -> bool:
        """Say whether polls of an element may be skipped, which they may not while a workflow from then is open.

        A workflow that was open during a failure may find out at any later time that it needs what was lost.
        """
        return next(iter(self._opened.values()), inf) > touched_until and element not in self._suspects

    def on_answer(self, alive: Alive) -> None:
        element = alive.element
        super().on_answer(alive)
        for run in list(self._users[element]) if alive.started > 0 else ():
            since = run.trusted_since[element]
            if alive.started >= since and not run.is_driven and run.needs_data_at(element, alive.started):
                self.record("detections", DetectionRow(self.now, self.address, element, "missing", since))
                self._wake(run, has_loss=True)
        self.stop_watching(element)

    def _use(self, run: Progress, element: Address, since: float) -> None:
        """Note that a workflow relies on an element, and watch that element."""
        run.trusted_since.setdefault(element, since)
        self._users[element][run] = None
        self.watch(element)

    def _wake(self, run: Progress, *, has_loss: bool) -> None:
        """Have a workflow's due tasks sent out, after a recall if something has been lost."""
        run.has_tasks_due, run.has_loss = True, run.has_loss or has_loss
        if not run.is_driven:
            self.spawn(self._drive(run))

    async def _drive(self, run: Progress, *, at_once: bool = False) -> None:
        """Recall and send out a workflow's tasks until none is due. One such conversation runs for each workflow."""
        run.is_driven = True
        while run.has_tasks_due and not run.is_over:
            if not at_once:
                await self.sleep(priority=Priority.RECOVERY)
            run.has_tasks_due = at_once = False
            if run.has_loss and not run.is_over:
                await self._recall_tasks(run)
            await self._send_out(run)
        run.is_driven = False

    async def _send_out(self, run: Progress) -> None:
        """Send out all that is neither done nor under way, waiting for a recovery if need be."""
        since, first = self.now, run.workflow.tasks[0]
        is_binding = first.deadline is not None and self.grid.rules.data_scheduler is not None
        deadline = first.submit + (first.deadline or 0.0) if is_binding else inf
        while not run.is_over and not run.has_loss and (tasks := run.to_run(self.now)):
            if not self._plans_ahead:
                run.unsent.update(tasks)
                self._submit_ready(run, tasks)
                return
            plan = await self._ask_for_plan(run, tasks)
            if not plan.refusal:
                for step in plan.steps:
                    self._deploy(run, step)
                return
            pause = min(self.pause_before_asking_again(since), deadline - self.now)
            if plan.can_wait and pause > 1e-6:
                await self.sleep(pause)
            elif run.planned:
                self._end_workflow(run, "failed", f"lost, and not planned again: {plan.refusal}")
            else:
                self._end_workflow(run, "failed" if plan.can_wait and self.now < deadline else "rejected", plan.refusal)

    def _submit_ready(self, run: Progress, tasks: list[int]) -> None:
        """Submit to the broker those of the tasks whose parents have finished. This is for the planner `dynamic`."""
        for task in tasks:
            edges, tracked = run.workflow.into[task], run.tasks[task]
            if task in run.unsent and run.has_data_for(task):
                run.unsent.remove(task)
                feeds = (feed for edge in edges for feed in feeds_for(self.grid, run.workflow, edge, run.data_at))
                tracked.job = replace(tracked.job, task=Task(run.workflow.name, run.round, tuple(feeds)))
                self.submit(tracked)

    async def _ask_for_plan(self, run: Progress, tasks: list[int]) -> WorkflowPlan:
        placed = [(task, there, self.now) for task, there in run.data_at.items()]
        placed += [
            (task, there, max(end, self.now)) for task, (there, end) in run.planned.items() if run.tasks[task].is_out
        ]
        jobs = tuple((task, run.tasks[task].job) for task in tasks)
        request = PlanWorkflow(run.workflow, jobs, tuple(placed), tuple(self._suspects))
        try:
            plan: WorkflowPlan = await self.ask(self.settings.planner, request, timeout=self.grid.rules.give_up)
        except AskTimeout:
            return WorkflowPlan(refusal=f"{self.settings.planner} does not answer", can_wait=True)
        return plan

    def _deploy(self, run: Progress, step: Step) -> None:
        """Send a task to its planned element, or cancel its reservations if the workflow has ended meanwhile."""
        if run.is_over:
            for owner, booking in step.held:
                self.send(owner, Cancel(booking))
            return
        tracked, element = run.tasks[step.task], step.element
        tracked.job = job = replace(
            tracked.job, task=Task(run.workflow.name, run.round, step.feeds, step.speed, is_deployed=True)
        )
        worker = None if step.slot is None else step.slot.shares[0][0]
        run.planned[step.task] = Endpoint(self.grid.compute[element].site, element, worker), step.finish
        self.record("plans", PlanRow(job.name, run.round, self.now, element, step.start, step.finish))
        self.begin_attempt(tracked)
        due = self.now + self.grid.latency(self.address, element)
        self.on_entrusted(Entrusted(job.name, tracked.attempt, element, self.now, due, step.held))
        self.send(element, RunJob(job, step.locations, self.address, step.dispatch_id, tracked.attempt, slot=step.slot))
        for order in step.orders:
            self.send(order.to, order.token)

    async def _recall_tasks(self, run: Progress) -> None:
        """Take back the tasks that still wait for data, and find out which tasks and which data have been lost."""
        run.round, run.unsent, run.has_loss, run.is_recalling = run.round + 1, set(), False, True
        recall, began, elements = Recall(run.workflow.name, run.round), self.now, list(run.trusted_since)
        has_tasks_out = run.data_at or any(tracked.is_out for tracked in run.tasks)
        asked = [each for each in elements if each not in self._suspects and has_tasks_out]
        for element in (each for each in elements if each not in asked):
            self.send(element, recall)
        answers = await self.try_asking_all(asked, recall)
        holdings: dict[str | None, Holdings] = {each: own for each, own in zip(asked, answers, strict=True) if own}
        for element in (each for each in asked if each not in holdings):
            self._suspects.learn(Suspicion(element, True, began))
        run.trusted_since = dict.fromkeys(run.trusted_since, began)
        # What was busy may have finished while other answers were awaited.
        present = {element: own.made | own.busy for element, own in holdings.items()}
        names = [job.name for job in run.workflow.tasks]
        run.keep_data_of(task for task, at in run.data_at.items() if names[task] in present.get(at.element, ()))
        for tracked in (each for each in run.tasks if each.is_out):
            where = tracked.whereabouts
            there = holdings.get(where.element if where else None)
            if there and tracked.job.name in there.busy:
                continue
            if where is None or where.element not in elements or (there and (where.due or 0.0) > began):
                self.withdraw(tracked)  # it was still on its way to an element
            else:
                self.lose(tracked, f"{where.element} {'no longer has it' if there else 'does not answer'}")
        run.is_recalling = False

    def _end_workflow(self, run: Progress, status: Ending, reason: str = "") -> None:
        """Record a workflow's end and release its elements. Tasks that are not done take the workflow's status."""
        if run.is_over:
            return
        run.is_over = True
        del self._opened[run]
        for task, tracked in enumerate(run.tasks):
            ended, returned = run.done.get(task) or (JobEnded(tracked.job, status, reason), self.now)
            self.withdraw(tracked)
            self.book.close(tracked.job, ended, 0 if ended.status == "rejected" else tracked.dispatches, returned)
            del self._tasks[tracked.job.name]
        for element in run.trusted_since:
            del self._users[element][run]
            self.stop_watching(element)
        for receiver in (*run.trusted_since, self.settings.planner):
            self.send(receiver, Recall(run.workflow.name, run.round + 1, is_over=True))
