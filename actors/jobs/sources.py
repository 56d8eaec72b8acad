"""The actors that submit a scenario's jobs and workflows when they are due."""

from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any

from actors.jobs.recording import JobBook
from actors.jobs.workload import JobList, Workload
from actors.platform.grid import Platform, Scope
from actors.platform.memo import Memo
from actors.platform.rules import pause_after
from director import Actor, Unacknowledged, handles
from director.actor import port_of
from director.clock import SUBMISSION
from tokens import Address, Job, JobEnded, JobsDue, Message, Workflow, WorkflowsDue

_INSTANTS_AHEAD = 64
_SENDER_OF = attrgetter("origin", "user")


class MoreDue(Message, frozen=True):
    """The source has sent all that it had prepared."""


class SetOut(Message, frozen=True):
    """The work of one instant is due. Its `parts` are in the order listed, each with the site that it is sent from."""

    to: Address
    parts: tuple[tuple[str, JobsDue | WorkflowsDue], ...]


class Forward(Message, frozen=True):
    """This has a `Submitter` send work to a user interface or a workflow manager."""

    to: Address
    work: JobsDue | WorkflowsDue


class Outbox:
    """An outbox records work as submitted, and sends it from its users' sites to one user interface or manager."""

    def __init__(self, source: Actor, receiver: Address) -> None:
        self._port = port_of(source)
        self._grid: Platform = source.context
        self._receiver = receiver
        self._book = JobBook(source)
        self._site = self._grid.site_of(receiver)
        self._origins = Memo(self._find_origin)

    def submit(self, instants: list[tuple[Any, ...]]) -> None:
        """Have the jobs or the workflows of some instants sent at their `submit`, which must not be past."""
        everything, are_jobs = list(chain.from_iterable(instants)), type(instants[0][0]) is Job
        carrier = JobsDue if are_jobs else WorkflowsDue
        (self._book.open if are_jobs else self._book.open_workflows)(everything)
        remote = {each for each in set(map(_SENDER_OF, everything)) if any(each) and self._origins[each] != self._site}
        for work in instants:
            if remote and not remote.isdisjoint(map(_SENDER_OF, work)):
                runs = groupby(work, lambda each: self._origins[_SENDER_OF(each)])
                parts = tuple((site, carrier(tuple(own))) for site, own in runs)
                self._port.set_timer(SetOut(self._receiver, parts), float(work[0].submit), SUBMISSION)
            else:
                self._port.send_at(self._receiver, carrier(work), float(work[0].submit), SUBMISSION)

    def _find_origin(self, key: tuple[str | None, str | None]) -> str:
        return submitted_from(self._grid, self._receiver, *key)


class WorkSource(Actor):
    """This is the base of the actors that submit work through outboxes. They stand at no site."""

    @handles(SetOut)
    def on_set_out(self, due: SetOut) -> None:
        for site, work in due.parts:
            self.send(submitter_at(site), Forward(due.to, work))


class Source(WorkSource):
    """A source submits all the work with fixed submission times that one user interface or workflow manager takes."""

    def __init__(self, receiver: Address, work: JobList | list[Workflow]) -> None:
        super().__init__()
        self._receiver = receiver
        self._outbox = Outbox(self, receiver)
        self._instants = groupby(work, attrgetter("submit"))

    def on_start(self) -> None:
        self.hold(f"the submissions to {self._receiver}")
        self.on_more_due(MoreDue())

    @handles(MoreDue)
    def on_more_due(self, more: MoreDue) -> None:
        """Prepare the submissions of the next few instants, so that later jobs need not exist before their time."""
        instants: list[tuple[Any, ...]] = [tuple(together) for _, together in islice(self._instants, _INSTANTS_AHEAD)]
        if instants:
            self._outbox.submit(instants)
            self.set_timer(more, at=instants[-1][0].submit)
        else:
            self.release(f"the submissions to {self._receiver}")


class Submitter(Actor):
    """A submitter stands for the users at a site.

    If the site is cut off, it sends their work again until it arrives.
    """

    def __init__(self) -> None:
        super().__init__()
        self._grid: Platform = self.context
        self._book = JobBook(self)

    @handles(Forward)
    def on_forward(self, order: Forward) -> None:
        self.send_acknowledged(order.to, order.work, timeout=self._grid.rules.timeout)

    @handles(Unacknowledged)
    def on_unacknowledged(self, silence: Unacknowledged) -> None:
        """Send lost work again after a pause, or fail its jobs once `give_up` has passed."""
        work, give_up = silence.token, self._grid.rules.give_up
        assert isinstance(work, JobsDue | WorkflowsDue)
        jobs = work.jobs if isinstance(work, JobsDue) else [task for each in work.workflows for task in each.tasks]
        if (waited := self.now - jobs[0].submit) < give_up:
            self.set_timer(Forward(silence.to, work), delay=min(pause_after(waited), give_up - waited))
            return
        for job in jobs:
            self._book.close(
                job, JobEnded(job, "failed", f"{silence.to} could not be reached for {give_up:g} s"), 0, self.now
            )


def submitter_at(site: str) -> Address:
    """Return the address of a site's `Submitter`."""
    return f"{site}.#users"


def submitted_from(grid: Platform, receiver: Address, origin: str | None, user: str | None) -> str:
    """Return the site that work is sent from: its origin, or else its user's site, or else its receiver's."""
    return origin or (grid.users[user] if user else grid.site_of(receiver)) or grid.services


def receiver_for(grid: Platform, kind: str, origin: str | None, user: str | None) -> Address | None:
    """Find the user interface or the workflow manager that takes such work."""
    scopes: list[Scope] = [("user", user), origin or grid.users.get(user or "", grid.services), None]
    return next(filter(None, (grid.service(kind, scope) for scope in scopes)), None)


def share_out(grid: Platform, workload: Workload) -> dict[Address, JobList | list[Workflow]]:
    """Divide the work among its receivers, in order of submission. Work that no actor takes is left out."""
    keys = list(zip(workload.jobs.column("origin"), workload.jobs.column("user"), strict=True))
    receivers = {key: receiver_for(grid, "UserInterface", *key) for key in dict.fromkeys(keys)}
    positions: dict[Address | None, list[int]] = {receiver: [] for receiver in receivers.values()}
    for position, key in enumerate(keys) if len(positions) > 1 else ():
        positions[receivers[key]].append(position)
    workflows: dict[Address | None, list[Workflow]] = {}
    for workflow in sorted(workload.workflows, key=attrgetter("submit")):
        workflows.setdefault(receiver_for(grid, "WorkflowManager", None, workflow.user), []).append(workflow)
    shares: dict[Address | None, JobList | list[Workflow]] = {
        receiver: workload.jobs.selected(own) if own else workload.jobs for receiver, own in positions.items()
    }
    return {receiver: work for receiver, work in {**shares, **workflows}.items() if receiver is not None}
