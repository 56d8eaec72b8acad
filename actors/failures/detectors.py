"""The policies that decide when a silent element is suspected of being down."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from actors.platform.rules import DETECTION_PERIOD
from actors.plugin.policy import Policy
from actors.plugin.quantities import LOAD, NUMBER, Count, Period
from actors.plugin.registry import register


class Detector(Policy):
    """A detector decides when a watcher suspects an element whose heartbeats have stopped. Define `deadline`."""

    kind = "detection"
    polls: ClassVar[bool] = False
    """Whether watchers poll. Otherwise elements send heartbeats, and `deadline` judges their silence."""

    class Settings(Policy.Settings):
        period: Period = Field(DETECTION_PERIOD, description="This much time passes between two polls or heartbeats.")
        timeout: Period = Field(5.0, description="A poll, a request or a transfer waits this long for an answer.")
        user_period: Period | None = Field(
            None,
            description="Users watch their own jobs with this period, which is by default the same as `period`.",
        )
        loss: Annotated[float, LOAD] = Field(
            0.0, description="A poll, an answer or a heartbeat is lost with this chance."
        )

    def deadline(self, gaps: Sequence[float], last: float, period: float) -> float:
        """Return when to suspect an element that has been silent since `last`.

        `gaps` has the seconds between its recent heartbeats, and `period` is what those should be.
        """
        raise NotImplementedError

    def is_steady(self, gaps: Sequence[float], period: float) -> bool:
        """Say whether no deadline can pass while heartbeats come a period apart. They need not be simulated then."""
        return False


@register
class Polling(Detector):
    """Polls at each multiple of the period, and suspects an element that has not answered by the timeout."""

    name = "poll"
    polls = True


@register
class Heartbeat(Detector):
    """Suspects an element whose heartbeat is overdue by the timeout."""

    name = "heartbeat"

    def deadline(self, gaps: Sequence[float], last: float, period: float) -> float:
        return float(last + period + self.settings.timeout)

    def is_steady(self, gaps: Sequence[float], period: float) -> bool:
        return type(self).deadline is Heartbeat.deadline  # a subclass's own may be any time


@register
class PhiAccrual(Detector):
    """Suspects an element once its silence is too unlikely, judging by the gaps between its heartbeats so far."""

    name = "phi-accrual"

    class Settings(Detector.Settings):
        threshold: Annotated[float, replace(NUMBER, least=0.5, most=15)] = Field(
            8, description="An element is suspected when its silence has a chance below 10 to the power of minus this."
        )
        window: Count = Field(
            100, le=1000, description="It learns from this many of the latest gaps between heartbeats."
        )
        least_sd: Period | None = Field(
            None,
            description="The gaps count as having at least this standard deviation, by default a tenth of `period`.",
        )

    def deadline(self, gaps: Sequence[float], last: float, period: float) -> float:
        recent = np.array(list(gaps)[-self.settings.window :] or [period])
        spread = max(float(recent.std()), self.settings.least_sd or period / 10)
        return last + NormalDist(float(recent.mean()), spread).inv_cdf(1 - 10**-self.settings.threshold)

    def is_steady(self, gaps: Sequence[float], period: float) -> bool:
        """Say whether no recent gap is much shorter than the period.

        That is enough, because the deadline lies at least 0.47 standard deviations after the mean gap.
        """
        shortest = min(list(gaps)[-self.settings.window :], default=period)
        spread: float = self.settings.least_sd or period / 10
        return type(self).deadline is PhiAccrual.deadline and shortest > period - spread / 4
