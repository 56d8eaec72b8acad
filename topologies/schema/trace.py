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
        mend = suggest(name, _zones().values())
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
    """A log of a real system's jobs, and how to replay it."""

    file: str = Field(description="The log; gzipped if its name ends in .gz.")
    format: Literal["swf", "sacct", "htcondor", "batsim"] = Field(
        "swf", description="The Standard Workload Format, Slurm's sacct, HTCondor's history or a Batsim workload."
    )
    timezone: Annotated[Name, AfterValidator(_zone)] | None = Field(
        None, description="The time zone of the dates in a Slurm or HTCondor log, such as Europe/Berlin or UTC."
    )
    speed: RecordedSpeed | None = Field(
        None, description="Of the traced machine's cores, or `recorded` to keep the run times."
    )
    partitions: Partitions | None = Field(
        None, description="Pins the jobs of partition n to the n-th of these sites, or those of each name to its site."
    )
    first: Count | None = Field(None, description="Keeps only that many jobs, the earliest.")
    submit: Duration = Field(0.0, description="When its first job is submitted.")
    load: Annotated[float, Quantity(units.SHARE, least=1e-6, most=1e6)] = Field(
        1.0, description="Divides the gaps between submissions."
    )
    ignore: list[Annotated[Literal["memory", "users", "preceding"], BeforeValidator(fold)]] = Field(
        [], description="What to leave out of the log: any of memory, users and preceding."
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
