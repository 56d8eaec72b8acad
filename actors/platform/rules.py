"""The policies and periods that a scenario lays down for all actors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from actors.plugin.policy import Chosen
from actors.plugin.quantities import NUMBER, WHOLE, Count, Duration, Load, Period
from actors.plugin.settings import Settings, key_error

DETECTION_PERIOD = 30.0


class Checkpoint(Settings):
    """These keys say how often jobs save their progress, and what that costs."""

    interval: Period = Field(description="A job computes for this long between two checkpoints.")
    cost: Duration = Field(0.0, description="Each checkpoint takes this long.")


class RecoverySettings(Settings):
    """These keys say how lost jobs are submitted again."""

    retries: Annotated[int, WHOLE] = Field(100, description="A lost job is submitted again at most this many times.")
    backoff: Duration = Field(0.0, description="A lost job waits this long before it is first submitted again.")
    factor: Annotated[float, replace(NUMBER, least=1, most=1000)] = Field(
        2, description="The wait before a retry grows by this factor with each loss."
    )
    checkpoint: Checkpoint | None = Field(
        None, description="Jobs pause to save their progress, and resume from there after a loss."
    )

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if not self.backoff and self.factor != RecoverySettings.model_fields["factor"].default:
            raise key_error("factor", "factor has no effect without a backoff")
        return self


class TransferSettings(Settings):
    """These keys describe the transfer service between sites, as in FTS."""

    active: Count | None = Field(
        None, description="At most this many transfers run at once from one site to another, by default any number."
    )
    setup: Duration = Field(0.0, description="Each transfer takes this long before its bytes move.")
    error_rate: Load = Field(
        0.0, description="A transfer breaks part-way with this chance, and must then be sent again."
    )

    @property
    def has_effect(self) -> bool:
        """Whether any key differs from its default, so that transfers must pass through the service."""
        return bool(self.active or self.setup or self.error_rate)


@dataclass(frozen=True)
class GridRules:
    """This is `grid.rules`: the scenario's policies, and its settings for information, failures and transfers.

    The rules that keep copies of data are something else, and belong to `actors.data.managing`.
    """

    broker: Chosen[Any] | None
    site_scheduler: Chosen[Any] | None
    data_scheduler: Chosen[Any] | None
    replication: Chosen[Any]
    eviction: Chosen[Any]
    start: Literal["first-input", "all-inputs"]
    cache: bool
    source: Literal["master", "nearest"] | None
    prefetch: Literal["ahead", "none", "eager"] | None
    planner: Chosen[Any]
    handoff: Literal["direct", "via-broker"]
    information_period: float
    give_up: float
    detection: Chosen[Any] | None
    """It is None if no failures, detection or recovery are declared. Nothing is then watched, and nothing times out."""
    recovery: RecoverySettings
    transfers: TransferSettings

    @cached_property
    def timeout(self) -> float | None:
        """The seconds after which an unanswered request counts as failed, or None if nothing can fail."""
        return None if self.detection is None else float(dict(self.detection.settings)["timeout"])

    @cached_property
    def user_period(self) -> float:
        """The seconds between a tracker's polls, and its least pause before it retries what could not be served."""
        given = dict(self.detection.settings) if self.detection else {}
        return float(given.get("user_period") or given.get("period") or DETECTION_PERIOD)


def pause_after(waited: float) -> float:
    """Return the pause before the next try at something that has been awaited for that long.

    Retries slow down over time. After an hour of waiting, the next try comes in six minutes.
    """
    return waited / 10


def widened(margin: float) -> float:
    """Return the next margin to leave for tokens, after they took a detour and came too late for a reservation."""
    return max(2 * margin, 1.0)
