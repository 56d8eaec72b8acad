"""When things fail. Each source has its own streams, so two policies meet the same failures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from actors.plugin.distributions import Distribution
from director import stream
from tokens import Outage


class FailureSource(Protocol):
    def outages(self) -> Iterator[tuple[float, Outage]]:
        """Each with its time, in order. There may be no end to them."""


def draw(value: Any, random: np.random.Generator) -> Any:
    return float(value.sample(random, 1)[0]) if isinstance(value, Distribution) else value


def choose_workers(count: float | None, of: int, random: np.random.Generator) -> tuple[int, ...] | None:
    """That many at random, since the first ones are the busiest. None for all."""
    return (
        None if count is None or count >= of else tuple(sorted(random.choice(of, int(count), replace=False).tolist()))
    )


@dataclass(frozen=True)
class Listed:
    """A script, a burst or a trace, written out."""

    listed: Sequence[tuple[float, Outage]]

    def outages(self) -> Iterator[tuple[float, Outage]]:
        return iter(sorted(self.listed, key=lambda each: each[0]))


@dataclass(frozen=True)
class Recurring:
    """One target, up and down in turn."""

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
