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
    """These keys give the power that one worker draws."""

    idle: Watts = Field(description="A worker draws this power while none of its cores computes.")
    active: Watts | None = Field(
        None, description="A worker draws this power under the least load, by default the same as `idle`."
    )
    busy: Watts = Field(description="A worker draws this power while all its cores compute.")
    off: Watts = Field(0.0, description="A worker draws this power while it is down or out of service.")

    @model_validator(mode="after")
    def _rises_with_load(self) -> Self:
        if not self.idle <= self.spec().active <= self.busy:
            raise ValueError("power must not fall from idle to active to busy")
        return self

    def spec(self) -> Power:
        return Power(self.idle, self.idle if self.active is None else self.active, self.busy, self.off)


class Overhead(Settings):
    """These keys say for how long each job holds its cores before and after its own work."""

    start: Duration = Field(0.0, description="A job holds its cores for this long before it gets its inputs.")
    end: Duration = Field(0.0, description="A job holds its cores for this long after it has finished or been killed.")


class Group(Settings):
    """A group describes workers that differ from the rest. What it leaves out it takes from the element."""

    workers: Count = Field(1, description="The group has this many workers.")
    cores: Count | None = Field(None, description="Each worker has this many cores, by default as for the element.")
    speed: Speed | None = Field(None, description="Each core has this speed, by default as for the element.")
    memory: Size | None = Field(None, description="Each worker has this much memory, by default as for the element.")
    bandwidth: Bandwidth | None = Field(
        None, description="Each worker's own link has this bandwidth, by default as for the element."
    )
    latency: Duration | None = Field(
        None, description="Each worker's own link has this latency, by default as for the element."
    )
    link_sharing: Sharing | None = Field(
        None, description="Transfers share each worker's own link in this way, by default as for the element."
    )
    power: PowerSettings | None = Field(
        None, description="Each worker draws this power, by default as for the element."
    )


class _Copies(Settings):
    """This validates the `count` of a group."""

    count: Annotated[int, replace(COUNT, most=MOST_GROUPS)]


class Backbone(Settings):
    """These keys describe the link that all the workers of an element share."""

    bandwidth: Bandwidth = Field(description="The link between all workers and the site's gateway has this bandwidth.")
    latency: Duration = Field(0.0, description="The link delays data by this much in each direction.")
    sharing: Sharing = Field(
        "duplex",
        description="The bandwidth is for each direction (duplex), for both (shared) or for each transfer (none).",
    )


class ComputeSettings(Element.Settings):
    """These are the keys of a compute element."""

    workers: Count | None = Field(
        None, description="The element has this many machines, or one if neither this nor `groups` is given."
    )
    cores: Count = Field(1, description="Each worker has this many cores.")
    speed: Speed | None = Field(
        None, description="Each core has this speed, which must be given here or in every group."
    )
    memory: Size | None = Field(None, description="Each worker has this much memory, which is unlimited by default.")
    bandwidth: Bandwidth | None = Field(
        None, description="Each worker's own link has this bandwidth, which is unlimited by default."
    )
    latency: Duration = Field(0.0, description="Each worker's own link delays data by this much in each direction.")
    link_sharing: Sharing = Field(
        "duplex", description="Transfers share each worker's own link in this way, as with a backbone's `sharing`."
    )
    groups: list[Group] = Field(
        [], description="Workers that differ are listed in groups, each of which may have a `count` of copies."
    )
    backbone: Backbone | None = Field(None, description="All workers share this link to the site's gateway.")
    sharing: Literal["space", "time"] = Field(
        "space",
        description="Each job has its own cores (space), or all jobs run at once and share all cores (time).",
    )
    queue: Annotated[Chosen[Any], PolicyOf("queue", default="fcfs")] = Field(
        cast(Any, "fcfs"), description="This policy decides which waiting jobs start, and in what order they wait."
    )
    overhead: Overhead | None = Field(
        None, description="Each job holds its cores for these times before and after its own work."
    )
    max_walltime: Period | None = Field(
        None, description="No job may ask for a longer wall time, and any job is killed after this long."
    )
    power: PowerSettings | None = Field(None, description="Each worker draws this power.")

    @field_validator("groups", mode="before")
    @classmethod
    def _write_out_copies(cls, groups: Any, info: ValidationInfo) -> Any:
        """Replace a group that has a count by that many groups, each of which draws its own random values."""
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
        """Refuse keys that are missing, that contradict each other, or that would have no effect."""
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
        if len({(group.power or self.power) is None for group in self.groups}) > 1:
            raise key_error("groups", "some groups have a power and others none, so the energy would be too low")
        for key in Group.model_fields if self.groups else ():
            if getattr(self, key) != ComputeSettings.model_fields[key].default and all(
                getattr(group, key) is not None for group in self.groups
            ):
                raise key_error(key, f"{key} has no effect, since every group gives its own")
        return self

    def _as_arguments(self) -> dict[str, Any]:
        # There may be a group for each worker, and those that are passed on whole need not be validated again.
        return self.model_dump(by_alias=True, exclude={"groups"}) | {"groups": self.groups}

    @property
    def has_own_queue(self) -> bool:
        """Whether the queue differs from first come, first served in order of arrival."""
        return self.queue.policy.name != "fcfs" or order_of(self.queue.settings) != "arrival"

    def spec(self, address: Address, site: str) -> ComputeSpec:
        """Return the element's hardware, in which each group has the element's value for any key that it leaves out."""
        common: dict[str, Any] = {key: getattr(self, key) for key in Group.model_fields} | {
            "workers": self.workers or 1
        }
        own = [{key: value for key, value in vars(group).items() if value is not None} for group in self.groups] or [{}]
        shared = self.backbone
        backbone = None if shared is None else Link(address, shared.bandwidth, shared.latency, shared.sharing)
        keys = [common | each for each in own]
        groups = tuple(WorkerGroup(**each | {"power": each["power"] and each["power"].spec()}) for each in keys)
        overhead = (self.overhead.start, self.overhead.end) if self.overhead else (0.0, 0.0)
        return ComputeSpec(address, site, groups, backbone, self.sharing == "time", *overhead, self.max_walltime)
