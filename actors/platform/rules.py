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
    interval: Period = Field(description="Of computing between two checkpoints.")
    cost: Duration = Field(0.0, description="The time that one takes.")


class RecoverySettings(Settings):
    retries: Annotated[int, WHOLE] = Field(100, description="How often a lost job is submitted again.")
    backoff: Duration = Field(0.0, description="The wait before its first resubmission.")
    factor: Annotated[float, replace(NUMBER, least=1, most=1000)] = Field(2, description="By which that wait grows.")
    checkpoint: Checkpoint | None = Field(
        None, description="Jobs pause to save their progress, and resume from there after a loss."
    )

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if not self.backoff and self.factor != RecoverySettings.model_fields["factor"].default:
            raise key_error("factor", "factor has no effect without a backoff")
        return self


class TransferSettings(Settings):
    """The transfer service between sites, as in FTS."""

    active: Count | None = Field(None, description="At once from one site to another. Default: no limit.")
    setup: Duration = Field(0.0, description="The time before each transfer's bytes move.")
    error_rate: Load = Field(0.0, description="The chance that a transfer breaks part-way, and must be sent again.")

    @property
    def has_effect(self) -> bool:
        return bool(self.active or self.setup or self.error_rate)


@dataclass(frozen=True)
class Rules:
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
    """None where no failures, detection or recovery are declared; nothing is then watched or timed."""
    recovery: RecoverySettings
    transfers: TransferSettings

    @cached_property
    def timeout(self) -> float | None:
        return None if self.detection is None else float(dict(self.detection.settings)["timeout"])

    @cached_property
    def user_period(self) -> float:
        """How often those who watch their own jobs poll, and try again what could not be served."""
        given = dict(self.detection.settings) if self.detection else {}
        return float(given.get("user_period") or given.get("period") or DETECTION_PERIOD)


def pause_after(waited: float) -> float:
    """Retries slow down over time. After something has been awaited for an hour, the next try comes in six minutes."""
    return waited / 10


def widened(margin: float) -> float:
    """The next margin to leave for tokens, after they have taken a detour and come too late for a reservation."""
    return max(2 * margin, 1.0)
