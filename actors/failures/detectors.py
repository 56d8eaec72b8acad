"""When silence becomes suspicion."""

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
    """Decides when a watcher suspects an element whose heartbeats have stopped. Define `deadline`."""

    kind = "detection"
    polls: ClassVar[bool] = False
    """Whether watchers ask. Else elements send heartbeats, and `deadline` judges their silence."""

    class Settings(Policy.Settings):
        period: Period = Field(DETECTION_PERIOD, description="Between polls or heartbeats.")
        timeout: Period = Field(5.0, description="For a poll, and for any request or transfer that gets no answer.")
        user_period: Period | None = Field(None, description="For those who watch their own jobs. Default: period.")
        loss: Annotated[float, LOAD] = Field(
            0.0, description="The chance that a poll, an answer or a heartbeat is lost."
        )

    def deadline(self, gaps: Sequence[float], last: float, period: float) -> float:
        """When to suspect an element that has been silent since `last`. `gaps` lay between its recent heartbeats."""
        raise NotImplementedError

    def is_steady(self, gaps: Sequence[float], period: float) -> bool:
        """Whether no deadline can pass as long as heartbeats go on coming a period apart. Those need not be played."""
        return False


@register
class Polling(Detector):
    """Asks at each multiple of the period, and suspects whoever has not answered by the timeout."""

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
    """Suspects when, by the gaps seen so far, a silence this long has a chance below 10 to the minus threshold."""

    name = "phi-accrual"

    class Settings(Detector.Settings):
        threshold: Annotated[float, replace(NUMBER, least=0.5, most=15)] = Field(
            8, description="Suspects when the silence has a chance below 10 to the minus this."
        )
        window: Count = Field(100, le=1000, description="How many gaps it learns from.")
        least_sd: Period | None = Field(None, description="A floor under their spread. Default: a tenth of the period.")

    def deadline(self, gaps: Sequence[float], last: float, period: float) -> float:
        recent = np.array(list(gaps)[-self.settings.window :] or [period])
        spread = max(float(recent.std()), self.settings.least_sd or period / 10)
        return last + NormalDist(float(recent.mean()), spread).inv_cdf(1 - 10**-self.settings.threshold)

    def is_steady(self, gaps: Sequence[float], period: float) -> bool:
        """The deadline is at least 0.47 spreads after the mean gap, so no gap may be much shorter than the period."""
        shortest = min(list(gaps)[-self.settings.window :], default=period)
        spread: float = self.settings.least_sd or period / 10
        return type(self).deadline is PhiAccrual.deadline and shortest > period - spread / 4
