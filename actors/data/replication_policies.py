"""Defines the policies that decide when a file is copied to a site without a job asking for it."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from actors.plugin.policy import Policy
from actors.plugin.quantities import Number, Period
from actors.plugin.registry import register
from director import not_after
from tokens import DataFile, RemoteRequest

_PERIOD = 100.0
_FORGOTTEN = 1 / 256


class Copy(NamedTuple):
    """A replication policy returns this to have the `file` copied to the cache of the `site`."""

    file: DataFile
    site: str


class ReplicationPolicy(Policy):
    """A replication policy decides when a file is copied to a site without a job asking for it.

    A subclass defines `on_request`, `on_period` or both.
    """

    kind = "replication"
    level: ClassVar[Literal["grid", "requester", "holder"] | None] = "grid"
    """This says whose service hears of a request: the grid's, or that of the site that wants or has the file."""

    class Settings(Policy.Settings):
        threshold: Number = Field(
            1, description="A file is copied when the count or weight of the requests for it reaches this."
        )
        period: Period = Field(
            _PERIOD,
            description="Built-in policies halve their weights in this time, and a reserved copy is due within it.",
        )

    @property
    def period(self) -> float:
        """Return the seconds between two calls of `on_period`."""
        return self.settings.period or _PERIOD

    def on_request(self, request: RemoteRequest, above: list[str], now: float) -> Iterable[Copy]:
        """Return the copies to make now that a job wants a file from another site.

        `above` lists the sites over the requester in the hierarchy, nearest first, that could hold the file.
        """
        return ()

    def on_period(self) -> Iterable[Copy] | None:
        """Return the copies to make at a multiple of the period, or None to be left alone until the next request."""
        return None


@register
class NoReplication(ReplicationPolicy):
    """Copies nothing ahead of the jobs that need it."""

    name = "none"
    level = None
    Settings = Policy.Settings  # type: ignore[assignment]


@register
class PullAtThreshold(ReplicationPolicy):
    """Has each site count its requests for files that it lacks, and fetch a file whose count reaches the threshold."""

    name = "mrd"
    level = "requester"

    class Settings(ReplicationPolicy.Settings):
        period: Period | None = Field(  # type: ignore[assignment]
            None,
            description="A request counts for this long (by default for ever), and a reserved copy is due within it.",
        )

    def __init__(self, settings: Any, random: np.random.Generator) -> None:
        super().__init__(settings, random)
        self._requests: defaultdict[DataFile, deque[float]] = defaultdict(deque)

    def on_request(self, request: RemoteRequest, above: list[str], now: float) -> Iterable[Copy]:
        times = self._requests[request.file]
        times.append(now)
        while self.settings.period is not None and not not_after(now, times[0] + self.settings.period):
            times.popleft()
        if len(times) >= self.settings.threshold:
            del self._requests[request.file]
            yield Copy(request.file, request.site)


@register
class PushByDecayingWeight(ReplicationPolicy):
    """Has each holder push its most wanted files one tier down. A request's weight halves in each period."""

    name = "rt-diw"
    level = "holder"

    def __init__(self, settings: Any, random: np.random.Generator) -> None:
        super().__init__(settings, random)
        self._weights: dict[Copy, tuple[float, float]] = {}

    def on_request(self, request: RemoteRequest, above: list[str], now: float) -> Iterable[Copy]:
        line = [request.site, *above]
        copy = Copy(request.file, line[line.index(request.holder) - 1] if request.holder in above else request.site)
        weight, then = self._weights.pop(copy, (0.0, now))
        weight = 1 + weight * 0.5 ** ((now - then) / self.settings.period)
        if weight >= self.settings.threshold:
            yield copy
        else:
            self._weights[copy] = weight, now


@register
class CentralPush(ReplicationPolicy):
    """Copies in each period what sites and their tiers have asked for most, and then halves the requests' weights."""

    name = "rt-cent"

    def __init__(self, settings: Any, random: np.random.Generator) -> None:
        super().__init__(settings, random)
        self._weights: dict[Copy, float] = {}

    def on_request(self, request: RemoteRequest, above: list[str], now: float) -> Iterable[Copy]:
        for site in [request.site, *above]:
            copy = Copy(request.file, site)
            self._weights[copy] = self._weights.get(copy, 0.0) + 1
        return ()

    def on_period(self) -> Iterable[Copy] | None:
        if not self._weights:
            return None
        due = [copy for copy, weight in self._weights.items() if weight >= self.settings.threshold]
        due.sort(key=self._weights.__getitem__, reverse=True)
        self._weights = {copy: weight / 2 for copy, weight in self._weights.items() if weight > _FORGOTTEN}
        return due
