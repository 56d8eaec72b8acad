"""The jobs that a broker holds back, because its policy has declined them or no element for them is up."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from heapq import heapify, heappop, heappush
from itertools import count

from msgspec import Struct

from director import Timer
from tokens import Address, Job, Locations

THOROUGH_REFUSALS = 5_000
"""Until this many repeated questions have been in vain, every held job is offered again at every piece of news."""


class Request(Struct, eq=False):
    """One submission of a job to a broker."""

    job: Job
    report_to: Address
    attempt: int
    locations: tuple[Locations, ...] | None = None
    give_up: Timer | None = None
    held_since: float = 0.0


class HeldJobs:
    """Offers the held jobs again in order of arrival, in time that does not grow with their number.

    A policy that binds late mostly declines a job because the grid is full, and would decline the others of its kind
    too, so those are passed over. That shortcut is dropped for good once the policy is seen to tell them apart.
    """

    def __init__(self) -> None:
        self.requests: dict[str, Request] = {}
        self._lines: dict[Hashable, OrderedDict[str, int]] = {}
        """For each kind, its jobs with their places in order of arrival."""
        self._kinds: dict[str, Hashable] = {}
        self._places = count()
        self._refusals = 0
        self._is_choosy = False

    def add(self, request: Request, kind: Hashable) -> None:
        name = request.job.name
        self.requests[name], self._kinds[name] = request, kind
        self._lines.setdefault(kind, OrderedDict())[name] = next(self._places)

    def remove(self, name: str) -> Request:
        kind = self._kinds.pop(name)
        del self._lines[kind][name]
        if not self._lines[kind]:
            del self._lines[kind]
        return self.requests.pop(name)

    def offer(self, place: Callable[[Request], bool], *, thoroughly: bool) -> tuple[list[Request], Request | None]:
        """Returns those that `place` has accepted, which are to be removed, and the oldest that was passed over."""
        is_thorough = thoroughly or self._is_choosy or self._refusals < THOROUGH_REFUSALS
        lines = [iter(line.items()) for line in self._lines.values()]
        heads = [(turn, name, line) for line in lines for name, turn in [next(line)]]
        heapify(heads)
        placed, refused, passed_over = [], set(), None
        while heads:
            _, name, line = heappop(heads)
            if line in refused and not is_thorough:
                passed_over = passed_over or self.requests[name]
                continue
            if place(self.requests[name]):
                placed.append(self.requests[name])
                self._is_choosy |= line in refused
            else:
                refused.add(line)
                self._refusals += 1
            if following := next(line, None):
                heappush(heads, (following[1], following[0], line))
        return placed, passed_over
