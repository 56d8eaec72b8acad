"""The orders in which a queue can keep its jobs: by arrival, length, priority or fair share."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from heapq import heappop, heappush, merge
from math import exp, expm1, inf, log
from operator import attrgetter
from typing import Any, Generic, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from actors.compute.line import E, Key, Line, Test
from actors.plugin.policy import Policy
from actors.plugin.quantities import Period
from actors.plugin.settings import key_error
from director import Actor
from tokens import Job

HALF_LIFE = 7 * 86400.0


class OrderSettings(Policy.Settings):
    """These keys choose the order in which jobs wait."""

    order: Literal["arrival", "shortest", "priority", "fair-share"] = Field(
        "arrival", description="This order decides which waiting job counts as the first."
    )
    half_life: Period | None = Field(
        None, description="Under fair share, past usage halves in this time, which is 7 days by default."
    )

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if self.half_life is not None and self.order != "fair-share":
            raise key_error("half_life", "half_life has no effect without order: fair-share")
        return self


def order_of(settings: object) -> str:
    """Return the order that a policy's settings choose. A plug-in's own setting called `order` does not count."""
    if not isinstance(settings, OrderSettings):
        return "arrival"
    is_ours = type(settings).model_fields["order"].annotation == OrderSettings.model_fields["order"].annotation
    return settings.order if is_ours else "arrival"


class Usage:
    """This counts each user's core-seconds, running jobs included. They fade by half in each half-life."""

    def __init__(self, shares: Mapping[str, float], half_life: float) -> None:
        self._shares = shares
        self.half_life = half_life
        self._rate = log(2) / half_life
        self._accounts: dict[str | None, tuple[float, int, float]] = {}
        """For each user: the usage, the cores held since, and the time of that reading."""
        self.charges = 0
        """How many times the accounts have changed."""
        self.changed: set[str | None] = set()
        """The users whom the queue must rank anew."""

    def charge(self, user: str | None, cores: int, now: float) -> None:
        """Note that the user holds this many more cores from now on, or fewer if the number is negative."""
        used, held = self._read(user, now)
        self._accounts[user] = used, held + cores, now
        self.charges += 1
        self.changed.add(user)

    def free_all(self, now: float) -> None:
        self._accounts = {user: (self._read(user, now)[0], 0, now) for user in self._accounts}
        self.charges += 1
        self.changed.update(self._accounts)

    def standing(self, user: str | None, now: float) -> tuple[float, float]:
        """Return the user's usage and, to break ties, the cores held, each divided by its share.

        The least goes first.
        """
        (used, held), share = self._read(user, now), self.share_of(user)
        return used / share, held / share

    def least_left(self, user: str | None, time: float) -> float:
        """Return how much of the user's usage for its share is sure to be left at that time, rounding allowed for."""
        used, _, then = self._accounts.get(user, (0.0, 0, time))
        return used * max(self.fading(time - then) - 1e-12, 0.0) / self.share_of(user)

    def fading(self, seconds: float) -> float:
        """Return the share of any usage that is left after that long."""
        return exp(-seconds * self._rate)

    def share_of(self, user: str | None) -> float:
        return self._shares.get(user or "", 1.0)

    def _read(self, user: str | None, now: float) -> tuple[float, int]:
        used, held, then = self._accounts.get(user, (0.0, 0, now))
        return used + (used - held / self._rate) * expm1((then - now) * self._rate), held


class _Rank(NamedTuple):
    """A rank says how soon a user's jobs could have their turn. All usage fades alike, so ranks stay in order."""

    usage: float
    """This much of the user's usage for its share will be left when the ranking expires."""
    key: Key
    user: str | None


class WaitingJobs(Generic[E]):
    """This keeps waiting jobs in the `order` that a policy's settings choose. Fair share goes by each user's `usage`.

    Jobs can be kept apart by a kind, such as the places where they may run, so that a search need not pass the others.
    """

    def __init__(self, actor: Actor, settings: Any, usage: Usage | None = None) -> None:
        """Begin with no jobs. `usage` is that of an earlier queue of the same actor, if there was one."""
        self._actor = actor
        self.order = order_of(settings)
        if usage is None and self.order == "fair-share":
            usage = Usage(actor.context.shares, settings.half_life or HALF_LIFE)
        self.usage = usage
        self.count = 0
        self._lines: dict[str | None, defaultdict[Hashable, Line[E]]] = {None: defaultdict(Line)}
        """The line of each user and kind. Without fair share, all jobs count as those of the user None."""
        self._all_users: Line[E] = Line()
        """Under fair share, every job is here too, so that one search says whether any user's job passes a test."""
        self._ranks: dict[str | None, _Rank] = {}
        self._ranking: list[_Rank] = []
        self._ranked_until = -inf

    def rank(self, job: Job, expected_time: float) -> float:
        """Return the first part of the job's key. Under fair share, it orders the jobs of one user."""
        if self.order == "shortest":
            return min(expected_time, job.walltime or inf)
        return 0.0 if self.order == "arrival" else -job.priority

    def add(self, entry: E, kind: Hashable = None) -> None:
        """Put a job into its place."""
        self.count += 1
        user = entry.job.user if self.usage else None
        if user not in self._lines:
            self._lines[user] = defaultdict(Line)
        self._lines[user][kind].add(entry)
        if self.usage:
            self._all_users.add(entry)
            self.usage.changed.add(user)

    def remove(self, entry: E, kind: Hashable = None) -> None:
        """Take a job out. Do not do so while going through the jobs."""
        self.count -= 1
        own = self._lines[user := entry.job.user if self.usage else None]
        own[kind].remove(entry)
        if not own[kind]:
            del own[kind]
        if self.usage:
            self._all_users.remove(entry)
            self.usage.changed.add(user)

    def in_order(self, test: Test | None = None, kinds: set[Any] | None = None) -> Iterator[E]:
        """Yield all the jobs in order, or only those whose demand passes the test and whose kind is one of `kinds`.

        Under fair share, the order follows what is charged on the way.
        """
        if self.usage:
            return self._by_usage(self.usage, test, kinds)
        own = self._lines[None]
        if len(own) == 1 and (kinds is None or not kinds.isdisjoint(own)):
            (line,) = own.values()
            return iter(line) if test is None else line.passing(test)
        return merge(*self._lines_of(None, test, kinds), key=attrgetter("key"))

    def any_passes(self, test: Test) -> bool:
        """Say whether any job's demand passes the test."""
        return any(self._all_users.passing(test) if self.usage else self.in_order(test))

    def _has_tie(self) -> bool:
        """Say whether two waiting users have the same usage for their shares, so that a start may change the order."""
        if self.usage is None:
            return False
        users, now = [user for user, own in self._lines.items() if own], self._actor.now
        return len({self.usage.standing(user, now)[0] for user in users}) < len(users)

    def _lines_of(self, user: str | None, test: Test | None, kinds: set[Any] | None) -> list[Iterator[E]]:
        own = self._lines[user]
        lines = own.values() if kinds is None else [own[kind] for kind in own.keys() & kinds]
        return [iter(line) if test is None else line.passing(test) for line in lines]

    def _by_usage(self, usage: Usage, test: Test | None, kinds: set[Any] | None) -> Iterator[E]:
        """Yield the jobs of the user with the least usage first. A user is looked at only once it could be next."""
        now = self._actor.now
        heads: list[tuple[tuple[float, float], Key, E, Iterator[E]]] = []

        def advance(line: Iterator[E]) -> None:
            if entry := next(line, None):
                heappush(heads, (usage.standing(entry.job.user, now), entry.key, entry, line))

        unseen, fading = self._ranked(usage, now)[::-1], usage.fading(self._ranked_until - now)
        is_tested = False
        while heads or unseen:
            if unseen and (not heads or ((unseen[-1].usage / fading, 0.0), unseen[-1].key) <= heads[0][:2]):
                if test is not None and not is_tested and not self.any_passes(test):
                    unseen.clear()
                    continue
                is_tested = True
                for line in self._lines_of(unseen.pop().user, test, kinds):
                    advance(line)
                continue
            *_, entry, line = heappop(heads)
            standing, charges = usage.standing(entry.job.user, now), usage.charges
            leads = (not heads or standing < heads[0][0]) and (not unseen or standing[0] < unseen[-1].usage / fading)
            yield entry
            # A line that leads stays the first until somebody is charged, so its jobs need not be compared.
            while leads and usage.charges == charges and (following := next(line, None)):
                yield following
            advance(line)
            is_tested = is_tested and usage.charges == charges

    def _ranked(self, usage: Usage, now: float) -> list[_Rank]:
        """Return the ranks of the users who have jobs waiting, in order."""
        if now > self._ranked_until:
            self._ranked_until = now + usage.half_life
            usage.changed.update(self._ranks)
        for user in usage.changed:
            if rank := self._ranks.pop(user, None):
                del self._ranking[bisect_left(self._ranking, rank)]
            if own := self._lines.get(user):
                least = usage.least_left(user, self._ranked_until)
                first = min([next(iter(line)).key for line in own.values()])
                insort(self._ranking, self._ranks.setdefault(user, _Rank(least, first, user)))
        usage.changed.clear()
        return self._ranking
