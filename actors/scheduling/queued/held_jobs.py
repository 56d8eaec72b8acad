"""The jobs that a broker holds back, because its policy has declined them or no element for them is up."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from heapq import heapify, heappop, heappush
from itertools import count

from actors.scheduling.queued.base import JobRequest

THOROUGH_REFUSALS = 5_000
"""Until the policy has declined held jobs this many times, every one is offered again at every piece of news."""


class HeldJobs:
    """This offers the held jobs again in order of arrival, in time that does not grow with their number.

    A policy that binds late mostly declines a job because the grid is full, and would decline the others of its kind
    too, so those are passed over. That shortcut is dropped for good once the policy is seen to tell them apart.
    """

    def __init__(self) -> None:
        self._lines: dict[Hashable, OrderedDict[JobRequest, int]] = {}
        """For each kind, its jobs with their places in order of arrival."""
        self._kinds: dict[JobRequest, Hashable] = {}
        self._places = count()
        self._refusals = 0
        self._is_choosy = False

    def add(self, request: JobRequest, kind: Hashable) -> None:
        self._kinds[request] = kind
        self._lines.setdefault(kind, OrderedDict())[request] = next(self._places)

    def remove(self, request: JobRequest) -> None:
        kind = self._kinds.pop(request)
        del self._lines[kind][request]
        if not self._lines[kind]:
            del self._lines[kind]

    def offer(
        self, place: Callable[[JobRequest], bool], *, thoroughly: bool
    ) -> tuple[list[JobRequest], JobRequest | None]:
        """Offer the held jobs to `place`. Unless `thoroughly`, the rest of a kind may be skipped after a refusal.

        Return the jobs that were placed, which the caller must remove, and the oldest that was skipped.
        """
        is_thorough = thoroughly or self._is_choosy or self._refusals < THOROUGH_REFUSALS
        lines = [iter(line.items()) for line in self._lines.values()]
        heads = [(turn, request, line) for line in lines for request, turn in [next(line)]]
        heapify(heads)
        placed, refused, passed_over = [], set(), None
        while heads:
            _, request, line = heappop(heads)
            if line in refused and not is_thorough:
                passed_over = passed_over or request
                continue
            if place(request):
                placed.append(request)
                self._is_choosy |= line in refused
            else:
                refused.add(line)
                self._refusals += 1
            if following := next(line, None):
                heappush(heads, (following[1], following[0], line))
        return placed, passed_over
