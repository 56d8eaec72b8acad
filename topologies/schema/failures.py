"""The `failures` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from actors import Settings
from actors.plugin.distributions import Distribution, Drawn
from actors.plugin.quantities import COUNT, PERIOD, WHOLE
from topologies.schema.network import DrawnDuration
from topologies.schema.workload import NamesOrPick, Pick

DrawnWhole = Annotated[float | Distribution, Drawn(WHOLE)]


def _as_list(value: Any) -> Any:
    """Read text with several numbers, or in brackets, as a list of workers.

    `1,500` stays, to be refused as ambiguous.
    """
    if isinstance(value, str) and not re.fullmatch(r"\d+,\d{3}", value.strip()):
        numbers = re.findall(r"[^\s,;\[\]]+", value)
        return numbers if len(numbers) > 1 or "[" in value else value
    return value


Workers = Annotated[
    Annotated[float | Distribution, Drawn(COUNT), Tag("<plain>")]
    | Annotated[list[Annotated[int, WHOLE]], Tag("<keyed>")],
    Discriminator(lambda value: "<keyed>" if isinstance(value, list) else "<plain>"),
    BeforeValidator(_as_list),
]


class FailureSpec(Settings):
    """This is a script (`at`), a burst (`at` and `count`), a recurring process (`time_to_failure`) or a `trace`."""

    target: NamesOrPick | None = Field(
        None, description="These sites, elements or links fail, and a burst may choose among them."
    )
    at: DrawnDuration | None = Field(None, description="The target fails at this time.")
    duration: DrawnDuration | None = Field(
        None, alias="for", description="The target stays down for this long, by default for ever."
    )
    count: DrawnWhole | None = Field(
        None, description="A burst has this many failures, each on a target that is chosen afresh."
    )
    time_to_failure: Annotated[float | Distribution, Drawn(PERIOD)] | None = Field(
        None, description="Each target is up for this long, counted from its last repair."
    )
    time_to_repair: DrawnDuration | None = Field(
        None, description="Each target is down for this long after each failure."
    )
    workers: Workers | None = Field(
        None, description="Only this many of an element's workers fail, or those whose numbers are listed."
    )
    replicas: Literal["kept", "lost"] = Field(
        "kept", description="The replicas on a failed storage element are either kept or lost."
    )
    trace: str | None = Field(
        None, description="This CSV file lists outages, in the columns `target`, `at`, and `for` or `until`."
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = {key for key, value in self if value is not None} - {"replicas"}
        kinds = [
            ({"target", "at"}, {"duration", "workers", "count"}),
            ({"target", "time_to_failure", "time_to_repair"}, {"workers"}),
            ({"trace"}, set()),
        ]
        if not any(needed <= given <= needed | optional for needed, optional in kinds):
            raise ValueError(
                "give a target with at, or a target with time_to_failure and time_to_repair, or just a trace"
            )
        if isinstance(self.target, Pick) and (self.at is None or self.target.count != 1):
            raise ValueError("a choice of targets is for a burst, and takes no count of its own")
        return self
