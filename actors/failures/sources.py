"""The sources of outages. Each has its own random streams, so two policies meet the same failures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from actors.plugin.distributions import Distribution
from director import stream
from tokens import Outage


class FailureSource(Protocol):
    """A failure source says what fails, and when."""

    def outages(self) -> Iterator[tuple[float, Outage]]:
        """Yield each outage with its time, in order of time. There may be no end to them."""


def draw(value: Any, random: np.random.Generator) -> Any:
    """Return a sample if the value is a distribution, and otherwise the value itself."""
    return float(value.sample(random, 1)[0]) if isinstance(value, Distribution) else value


def choose_workers(count: float | None, of: int, random: np.random.Generator) -> tuple[int, ...] | None:
    """Choose `count` workers out of `of`, or return None for all. The choice is random, as the first are busiest."""
    return (
        None if count is None or count >= of else tuple(sorted(random.choice(of, int(count), replace=False).tolist()))
    )


@dataclass(frozen=True)
class Listed:
    """This source has a fixed list of outages, from a script, a burst or a trace."""

    listed: Sequence[tuple[float, Outage]]

    def outages(self) -> Iterator[tuple[float, Outage]]:
        return iter(sorted(self.listed, key=lambda each: each[0]))


@dataclass(frozen=True)
class Recurring:
    """This source has one target, which is up and down in turn for ever."""

    target: str
    time_to_failure: float | Distribution
    time_to_repair: float | Distribution
    workers: float | Distribution | tuple[int, ...] | None
    all_workers: int
    wipe: bool
    seed: int
    name: str

    def outages(self) -> Iterator[tuple[float, Outage]]:
        up, down, which = (stream(self.seed, f"{self.name}/{purpose}") for purpose in ("up", "down", "workers"))
        time = 0.0
        while True:
            time += draw(self.time_to_failure, up)
            duration, workers = draw(self.time_to_repair, down), self.workers
            if not isinstance(workers, tuple):
                workers = choose_workers(draw(workers, which), self.all_workers, which)
            yield time, Outage(self.target, duration, workers, self.wipe)
            time += duration
