"""The `workload.trace` section: a log of a real system's jobs."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from actors import Count, Duration, Name, Settings, Speed
from actors.plugin import units
from actors.plugin.quantities import Quantity
from actors.plugin.settings import as_list, fold, key_error, suggest


def _recorded(value: Any) -> Any:
    return "recorded" if fold(value) == "recorded" else value


@cache
def _zones() -> dict[str, str]:
    """Return the time zones by their folded names, but for `localtime`, which differs from machine to machine."""
    return {fold(name): name for name in sorted(available_timezones() - {"localtime"})}


def _zone(name: str) -> str:
    if fold(name) not in _zones():
        # An abbreviation's nearest name, such as EST for CEST, is another zone, and often one without summer time.
        places = (zone for zone in _zones().values() if "/" in zone)
        mend = suggest(name, places) if "/" in name else "give a region and a city, from which summer time follows"
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin or UTC; {mend}")
    return _zones()[fold(name)]


RecordedSpeed = Annotated[
    Annotated[Literal["recorded"], Tag("<keyed>")] | Annotated[Speed, Tag("<plain>")],
    Discriminator(lambda value: "<keyed>" if value == "recorded" else "<plain>"),
    BeforeValidator(_recorded),
]
Partitions = Annotated[
    Annotated[list[Name], BeforeValidator(as_list), Tag("<plain>")] | Annotated[dict[Name, Name], Tag("<keyed>")],
    Discriminator(lambda value: "<keyed>" if isinstance(value, Mapping) else "<plain>"),
]


class TraceSpec(Settings):
    """These keys name a log of a real system's jobs, and say how to replay it."""

    file: str = Field(description="The log is read from this file, which is gzipped if its name ends in .gz.")
    format: Literal["swf", "sacct", "htcondor", "batsim"] = Field(
        "swf", description="The log is in the Standard Workload Format, or comes from Slurm, HTCondor or Batsim."
    )
    timezone: Annotated[Name, AfterValidator(_zone)] | None = Field(
        None, description="The dates in a Slurm or HTCondor log are in this time zone, such as Europe/Berlin or UTC."
    )
    speed: RecordedSpeed | None = Field(
        None, description="The logged machine's cores had this speed, and `recorded` keeps the run times as they are."
    )
    partitions: Partitions | None = Field(
        None, description="Each partition's jobs must run at its site, which is given by name or by position in a list."
    )
    first: Count | None = Field(None, description="Only this many of the earliest jobs are kept.")
    submit: Duration = Field(0.0, description="The log's first job is submitted at this time.")
    load: Annotated[float, Quantity(units.SHARE, least=1e-6, most=1e6)] = Field(
        1.0, description="The gaps between submissions are divided by this."
    )
    ignore: list[Annotated[Literal["memory", "users", "preceding"], BeforeValidator(fold)]] = Field(
        [], description="Any of `memory`, `users` and `preceding` can be left out of the log."
    )

    @model_validator(mode="after")
    def _has_partitions(self) -> Self:
        if self.partitions is not None and self.format in ("htcondor", "batsim"):
            raise key_error("partitions", f"the format {self.format} has no partitions")
        if isinstance(self.partitions, list) and self.format == "sacct":
            raise key_error("partitions", "Slurm's partitions have names; give each its site, as in {gpu: cern}")
        return self

    @model_validator(mode="after")
    def _has_dates(self) -> Self:
        if self.timezone is not None and self.format in ("swf", "batsim"):
            raise key_error("timezone", f"the format {self.format} has no dates, so a time zone has no effect")
        return self
