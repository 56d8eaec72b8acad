"""The orders in which a queue can keep its jobs: by arrival, length, priority or fair share."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from heapq import heapify, heappop, heappush
from math import expm1, inf, log
from typing import Any, Generic, Literal, Self

from pydantic import Field, model_validator

from actors.compute.line import E, Line, Test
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
        self._rate = log(2) / half_life
        self._accounts: dict[str | None, tuple[float, int, float]] = {}
        """For each user: the usage, the cores held since, and the time of that reading."""
        self.charges = 0
        """How many times the accounts have changed."""

    def charge(self, user: str | None, cores: int, now: float) -> None:
        """Note that the user holds this many more cores from now on, or fewer if the number is negative."""
        used, held = self._read(user, now)
        self._accounts[user] = used, held + cores, now
        self.charges += 1

    def free_all(self, now: float) -> None:
        self._accounts = {user: (self._read(user, now)[0], 0, now) for user in self._accounts}
        self.charges += 1

    def standing(self, user: str | None, now: float) -> tuple[float, float]:
        """Return the user's usage and, to break ties, the cores held, each divided by its share.

        The least goes first.
        """
        (used, held), share = self._read(user, now), self.share_of(user)
        return used / share, held / share

    def share_of(self, user: str | None) -> float:
        return self._shares.get(user or "", 1.0)

    def _read(self, user: str | None, now: float) -> tuple[float, int]:
        used, held, then = self._accounts.get(user, (0.0, 0, now))
        return used + (used - held / self._rate) * expm1((then - now) * self._rate), held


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
        self._lines: defaultdict[tuple[Hashable, str | None], Line[E]] = defaultdict(Line)

    def rank(self, job: Job, expected_time: float) -> float:
        """Return the first part of the job's key. Under fair share, it orders the jobs of one user."""
        if self.order == "shortest":
            return min(expected_time, job.walltime or inf)
        return 0.0 if self.order == "arrival" else -job.priority

    def add(self, entry: E, kind: Hashable = None) -> None:
        """Put a job into its place."""
        self.count += 1
        self._lines[kind, entry.job.user if self.usage else None].add(entry)

    def remove(self, entry: E, kind: Hashable = None) -> None:
        """Take a job out. Do not do so while going through the jobs."""
        self.count -= 1
        line = self._lines[key := (kind, entry.job.user if self.usage else None)]
        line.remove(entry)
        if not line and (self.count or key != (None, None)):
            del self._lines[key]

    def in_order(self, test: Test | None = None, kinds: Callable[[Any], bool] | None = None) -> Iterator[E]:
        """Yield all the jobs in order, or only those whose demand passes the test and whose kind is accepted.

        Under fair share, the order follows what is charged on the way.
        """
        lines = [
            iter(line) if test is None else line.passing(test)
            for (kind, _), line in self._lines.items()
            if kinds is None or kinds(kind)
        ]
        return lines[0] if len(lines) == 1 else self._merged(lines)

    def _has_tie(self) -> bool:
        """Say whether two waiting users have the same usage for their shares, so that a start may change the order."""
        if self.usage is None:
            return False
        users, now = {user for (_, user), line in self._lines.items() if line}, self._actor.now
        return len({self.usage.standing(user, now)[0] for user in users}) < len(users)

    def _merged(self, lines: list[Iterator[E]]) -> Iterator[E]:
        """Yield the entries of several lines in one order, in which the user with the least usage goes first."""
        usage, now = self.usage, self._actor.now

        def turn(entry: E, line: Iterator[E]) -> tuple[Any, ...]:
            return (usage.standing(entry.job.user, now) if usage else None), entry.key, entry, line

        heads = [turn(entry, line) for line in lines if (entry := next(line, None))]
        heapify(heads)
        while heads:
            *_, entry, line = heappop(heads)
            if usage is not None and (not heads or usage.standing(entry.job.user, now) < heads[0][0]):
                # This line stays the first until somebody is charged, so its jobs need not be compared.
                charges = usage.charges
                yield entry
                while usage.charges == charges and (following := next(line, None)):
                    yield following
            else:
                yield entry
            if following := next(line, None):
                heappush(heads, turn(following, line))
