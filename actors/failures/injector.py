"""The actor that makes things fail. It is part of the physical world: no service hears of a failure from it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from actors.failures.quiet import FailureReach, JobMoves, RegisterWatcher, Rest, Touched
from actors.failures.sources import FailureSource
from actors.platform.grid import NETWORK, Platform
from actors.records import FailureRow
from director import Actor, handles
from tokens import Address, BeginWatching, Condition, Message, Outage


class OutageDue(Message, frozen=True):
    """The next outage of one of the failure sources begins."""

    source: int
    outage: Outage


class Repair(Message, frozen=True):
    """An outage is over."""

    outage: Outage


class FailureInjector(Actor):
    """The injector takes sites, elements and links down when the failure sources say so, and repairs them.

    Outages may overlap. A target is up again when the last outage that took it down is over.
    """

    def __init__(self, sources: Sequence[FailureSource], first_submission: float | None, hubs: Collection[str]) -> None:
        super().__init__()
        self._grid: Platform = self.context
        self._sources = [source.outages() for source in sources]
        self._first_submission = first_submission
        self._is_quiet = True
        self._reach = FailureReach(self._grid, hubs)
        self._watchers: list[Address] = []
        self._down: Counter[str] = Counter()
        self._workers_down: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._elements_at: dict[str, list[str]] = {site: [] for site in self._grid.sites}
        for address, element in self._grid.topology.inside.items():
            self._elements_at[element.site].append(address)
        self._links = {name for link in self._grid.topology.links for name in link.names}

    def on_start(self) -> None:
        if self._first_submission is not None:
            self.set_timer(BeginWatching(), at=self._first_submission)
        for source in range(len(self._sources)):
            self._await_next(source)

    @handles(BeginWatching)
    def end_quiet_time(self, begin: BeginWatching) -> None:
        """Have the information services begin to watch, unless they have begun already."""
        if self._is_quiet:
            self._is_quiet = False
            for service in self._grid.roles:
                if service.address == self._grid.service("InformationService", service.scope):
                    self.send(service.address, begin)

    @handles(RegisterWatcher)
    def on_register_watcher(self, _: RegisterWatcher) -> Touched:
        assert self.sender is not None
        self._watchers.append(self.sender)
        return Touched(tuple(self._reach.until.items()))

    @handles(JobMoves)
    def on_job_moves(self, _: JobMoves) -> None:
        self._tell_watchers(self._reach.widen())

    @handles(Rest)
    def on_rest(self, rest: Rest) -> None:
        self.send(rest.element, rest)

    @handles(OutageDue)
    def on_outage_due(self, due: OutageDue) -> None:
        self.on_outage(due.outage)
        self._await_next(due.source)

    @handles(Outage)
    def on_outage(self, outage: Outage) -> None:
        """Begin an outage, and plan its repair. Raises ValueError for a target that does not exist."""
        if not any(
            outage.target in each for each in (self._elements_at, self._grid.compute, self._grid.storage, self._links)
        ):
            raise ValueError(f"there is no site, element or link {outage.target!r}")
        self.end_quiet_time(BeginWatching())
        finish = None if outage.duration is None else self.now + outage.duration
        workers = None if outage.workers is None else " ".join(map(str, outage.workers))
        self.record("failures", FailureRow(outage.target, workers, self.now, finish))
        self._change(outage, 1)
        if finish is not None:
            self.set_timer(Repair(outage), at=finish)

    @handles(Repair)
    def on_repair(self, repair: Repair) -> None:
        self._change(repair.outage, -1)

    def _tell_watchers(self, touched: Touched | None) -> None:
        if touched is not None:
            for watcher in self._watchers:
                self.send(watcher, touched)

    def _await_next(self, source: int) -> None:
        if coming := next(self._sources[source], None):
            self.set_timer(OutageDue(source, coming[1]), at=coming[0])

    def _change(self, outage: Outage, step: int) -> None:
        """Count an outage in with a step of 1, or out with -1, and tell those whose physical state it changes."""
        for target in (outage.target, *self._elements_at.get(outage.target, ())):
            if outage.workers is None:
                self._down[target] += step
            else:
                self._workers_down[target].update(dict.fromkeys(outage.workers, step))
                self._workers_down[target] = +self._workers_down[target]  # This drops those that are up again.
            workers, element = frozenset(self._workers_down[target]), self._grid.compute.get(target)
            dead = self._down[target] > 0 or (element is not None and len(workers) == element.workers)
            condition = Condition(target, dead, workers, outage.wipe and step > 0)
            # This goes first, since the polls that are under way left before the failure.
            self._tell_watchers(self._reach.change(target, dead, self.now))
            self.send(NETWORK, condition)
            if spec := self._grid.topology.inside.get(target):
                self.send(self._grid.nics[spec.site], condition)
                self.send(target, condition)
