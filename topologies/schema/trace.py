"""The `workload.trace` section: a log of a real system's jobs."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from actors import Count, Name, Settings, Speed
from actors.plugin.settings import fold


def _recorded(value: Any) -> Any:
    return "recorded" if fold(value) == "recorded" else value


RecordedSpeed = Annotated[
    Annotated[Literal["recorded"], Tag("<keyed>")] | Annotated[Speed, Tag("<plain>")],
    Discriminator(lambda value: "<keyed>" if value == "recorded" else "<plain>"),
    BeforeValidator(_recorded),
]


class TraceSpec(Settings):
    file: str = Field(description="In the Standard Workload Format; gzipped if its name ends in .gz.")
    speed: RecordedSpeed | None = Field(
        None, description="Of the traced machine's cores, or `recorded` to keep the run times."
    )
    partitions: list[Name] | None = Field(None, description="Pins the jobs of partition n to the n-th of these sites.")
    first: Count | None = Field(None, description="Keeps only that many jobs, the earliest.")
