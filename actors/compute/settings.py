"""What a scenario can say about a compute element."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, ValidationInfo, field_validator, model_validator

from actors.compute.queue_policies import QueuePolicy
from actors.failures.element import Element
from actors.platform.hardware import ComputeSpec, WorkerGroup
from actors.platform.links import Link, Sharing
from actors.plugin.policy import Chosen
from actors.plugin.quantities import COUNT, Bandwidth, Count, Duration, Size, Speed
from actors.plugin.settings import Settings, fold, key_error
from tokens import Address

MOST_GROUPS = 50_000


class Group(Settings):
    """Workers that differ from the rest. What a group leaves out it takes from the element."""

    workers: Count = 1
    cores: Count | None = None
    speed: Speed | None = None
    memory: Size | None = None
    bandwidth: Bandwidth | None = None
    latency: Duration | None = None
    link_sharing: Sharing | None = None


class _Copies(Settings):
    count: Annotated[int, replace(COUNT, most=MOST_GROUPS)]


class Backbone(Settings):
    bandwidth: Bandwidth
    latency: Duration = 0.0
    sharing: Sharing = "duplex"


class ComputeSettings(Element.Settings):
    workers: Count | None = Field(None, description="How many machines; 1 unless this or groups is given.")
    cores: Count = Field(1, description="In each worker.")
    speed: Speed | None = Field(None, description="Of each core. Required, here or in every group.")
    memory: Size | None = Field(None, description="Of each worker; else unlimited.")
    bandwidth: Bandwidth | None = Field(None, description="Of each worker's own link; else unlimited.")
    latency: Duration = Field(0.0, description="Of each worker's own link.")
    link_sharing: Sharing = Field("duplex", description="Of each worker's own link.")
    groups: list[Group] = Field(
        [], description="Unlike workers, each with any of the keys above, and a count of copies."
    )
    backbone: Backbone | None = Field(None, description="A link that all workers share: bandwidth, latency, sharing.")
    sharing: Literal["space", "time"] = Field("space", description="A job has cores to itself, or all share them all.")
    queue: Chosen[QueuePolicy] = Field(cast(Any, "fcfs"), description="The order in which waiting jobs start.")

    @field_validator("groups", mode="before")
    @classmethod
    def _write_out_copies(cls, groups: Any, info: ValidationInfo) -> Any:
        """A group with a count is that many groups, each of which draws its own values."""
        copies = []
        for group in groups:
            key = next((key for key in group if fold(key) == "count"), None) if isinstance(group, Mapping) else None
            if key is None:
                copies.append(group)
            else:
                count = _Copies.model_validate({"count": group[key]}, context=info.context).count
                copies += [{name: value for name, value in group.items() if name != key}] * count
            if len(copies) > MOST_GROUPS:
                raise ValueError(f"too many groups: the limit is {MOST_GROUPS:,}")
        return copies

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.groups and self.workers is not None:
            raise ValueError("with groups, give workers in each group and not for the element")
        if self.speed is None and not (self.groups and all(group.speed for group in self.groups)):
            raise ValueError("speed is missing; add one, as in speed: 1000 MIPS")
        if self.sharing == "time":
            groups = self.spec("", "").groups
            if len({group.speed for group in groups}) > 1 or any(group.bandwidth or group.latency for group in groups):
                raise key_error(
                    "sharing", "time sharing puts a job on no one worker, so they need one speed and no links"
                )
            if self.queue.policy.name != "fcfs":
                raise key_error("queue", "with time sharing all jobs run at once, so queue has no effect")
        for key in Group.model_fields if self.groups else ():
            if getattr(self, key) != ComputeSettings.model_fields[key].default and all(
                getattr(group, key) is not None for group in self.groups
            ):
                raise key_error(key, f"{key} has no effect, since every group gives its own")
        return self

    def spec(self, address: Address, site: str) -> ComputeSpec:
        common: dict[str, Any] = {key: getattr(self, key) for key in Group.model_fields} | {
            "workers": self.workers or 1
        }
        own = [{key: value for key, value in group if value is not None} for group in self.groups] or [{}]
        shared = self.backbone
        backbone = None if shared is None else Link(address, shared.bandwidth, shared.latency, shared.sharing)
        return ComputeSpec(
            address, site, tuple(WorkerGroup(**common | each) for each in own), backbone, self.sharing == "time"
        )
