"""What a scenario can say about a compute element."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, ValidationInfo, field_validator, model_validator

from actors.compute.ordering import order_of
from actors.failures.element import Element
from actors.platform.hardware import ComputeSpec, Power, WorkerGroup
from actors.platform.links import Link, Sharing
from actors.plugin.policy import Chosen, PolicyOf
from actors.plugin.quantities import COUNT, Bandwidth, Count, Duration, Period, Size, Speed, Watts
from actors.plugin.settings import Settings, fold, key_error
from tokens import Address

MOST_GROUPS = 50_000


class PowerSettings(Settings):
    idle: Watts = Field(description="Of one worker, while none of its cores computes.")
    active: Watts | None = Field(None, description="Under the least load. Default: idle.")
    busy: Watts = Field(description="While all its cores compute.")
    off: Watts = Field(0.0, description="While it is down, or out of service.")

    @model_validator(mode="after")
    def _rises_with_load(self) -> Self:
        if not self.idle <= self.spec().active <= self.busy:
            raise ValueError("power must not fall from idle to active to busy")
        return self

    def spec(self) -> Power:
        return Power(self.idle, self.idle if self.active is None else self.active, self.busy, self.off)


class Overhead(Settings):
    start: Duration = Field(0.0, description="Before a job gets its inputs.")
    end: Duration = Field(0.0, description="After it has finished, or has been killed.")


class Group(Settings):
    """Workers that differ from the rest. What a group leaves out it takes from the element."""

    workers: Count = Field(1, description="How many machines the group has.")
    cores: Count | None = Field(None, description="In each worker. Default: the element's.")
    speed: Speed | None = Field(None, description="Of each core. Default: the element's.")
    memory: Size | None = Field(None, description="Of each worker. Default: the element's.")
    bandwidth: Bandwidth | None = Field(None, description="Of each worker's own link. Default: the element's.")
    latency: Duration | None = Field(None, description="Of each worker's own link. Default: the element's.")
    link_sharing: Sharing | None = Field(None, description="Of each worker's own link. Default: the element's.")
    power: PowerSettings | None = Field(None, description="The watts of each worker. Default: the element's.")


class _Copies(Settings):
    count: Annotated[int, replace(COUNT, most=MOST_GROUPS)]


class Backbone(Settings):
    bandwidth: Bandwidth = Field(description="Of the link between all workers and the site's gateway.")
    latency: Duration = Field(0.0, description="Of that link, one way.")
    sharing: Sharing = Field("duplex", description="shared: both directions share; none: each flow has it all.")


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
    queue: Annotated[Chosen[Any], PolicyOf("queue", default="fcfs")] = Field(
        cast(Any, "fcfs"), description="Which waiting jobs start, and in what order they wait."
    )
    overhead: Overhead | None = Field(None, description="For how long each job holds its cores besides: start, end.")
    max_walltime: Period | None = Field(None, description="A job may ask for no more, and is killed after this.")
    power: PowerSettings | None = Field(None, description="The watts of each worker: idle, active, busy, off.")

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
            if self.has_own_queue:
                raise key_error("queue", "with time sharing all jobs run at once, so queue has no effect")
        if len({group.power is None for group in self.spec("", "").groups}) > 1:
            raise key_error("groups", "some groups have a power and others none, so the energy would be too low")
        for key in Group.model_fields if self.groups else ():
            if getattr(self, key) != ComputeSettings.model_fields[key].default and all(
                getattr(group, key) is not None for group in self.groups
            ):
                raise key_error(key, f"{key} has no effect, since every group gives its own")
        return self

    @property
    def has_own_queue(self) -> bool:
        return self.queue.policy.name != "fcfs" or order_of(self.queue.settings) != "arrival"

    def spec(self, address: Address, site: str) -> ComputeSpec:
        common: dict[str, Any] = {key: getattr(self, key) for key in Group.model_fields} | {
            "workers": self.workers or 1
        }
        own = [{key: value for key, value in group if value is not None} for group in self.groups] or [{}]
        shared = self.backbone
        backbone = None if shared is None else Link(address, shared.bandwidth, shared.latency, shared.sharing)
        keys = [common | each for each in own]
        groups = tuple(WorkerGroup(**each | {"power": each["power"] and each["power"].spec()}) for each in keys)
        overhead = (self.overhead.start, self.overhead.end) if self.overhead else (0.0, 0.0)
        return ComputeSpec(address, site, groups, backbone, self.sharing == "time", *overhead, self.max_walltime)
