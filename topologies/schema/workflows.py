"""The `workload.workflows` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from actors import Bandwidth, Count, Name, Number, Settings
from actors.plugin.distributions import Distribution, Drawn
from actors.plugin.quantities import COUNT
from actors.plugin.settings import key_error
from topologies.schema.network import DrawnDuration
from topologies.schema.trace import RecordedSpeed
from topologies.schema.workload import DrawnSize, NameOrPick, Pick, Series, Work


class TaskSpec(Work):
    """One task of a workflow or, with a count, several like it."""

    count: Count | None = Field(None, description="Makes that many, numbered from 1.")


class EdgeSpec(Settings):
    """The data that some tasks pass to others, which must wait for it."""

    source: list[Name] = Field(alias="from", min_length=1, description="With several at an end, every pair is joined.")
    to: list[Name] = Field(min_length=1, description="The tasks that wait for those in `from`.")
    size: DrawnSize = Field(0, description="The data that passes along each edge.")


class GeneratorSpec(Settings):
    """The shape and the sizes of a random graph of tasks."""

    shape: Literal["layered", "fork-join"] = Field(
        description="Random edges from layer to layer, or one task before, between and after the layers."
    )
    layers: Count = Field(description="How many layers of tasks.")
    width: Count = Field(description="Tasks in each layer.")
    task: Work = Field(description="What each task is like.")
    parents: Annotated[float | Distribution, Drawn(COUNT)] | None = Field(
        None, description="For layered: how many tasks of the layer before each one reads from. Default: 2."
    )
    ccr: Number = Field(0, description="An edge's mean time over a task's.")
    bandwidth: Bandwidth | None = Field(None, description="For that. Default: the mean between sites with cores.")

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if self.parents is not None and self.shape != "layered":
            raise key_error("parents", "parents is for the shape layered")
        if self.bandwidth is not None and not self.ccr:
            raise key_error("bandwidth", "bandwidth has no effect without a ccr")
        return self


class WorkflowSpec(Series):
    """One workflow or, with a count or a duration, a series of them numbered from 1."""

    tasks: dict[Name, TaskSpec] = Field({}, description="Its tasks, unless `file` or `generate` gives them.")
    edges: list[EdgeSpec] = Field([], description="Which tasks wait for which; without any it is a bag of tasks.")
    file: str | None = Field(None, description="Pegasus DAX, or WfFormat if its name ends in .json.")
    speed: RecordedSpeed | None = Field(
        None, description="Of the cores that the file's run times are for, or `recorded`."
    )
    generate: GeneratorSpec | None = Field(None, description="In place of tasks: a generated graph.")
    placement: dict[Name, Name] = Field({}, description="Pins tasks to sites, by their names or a file's types.")
    submit: DrawnDuration = Field(0.0, description="When it is submitted; with an interval, when the first is.")
    deadline: DrawnDuration | None = Field(None, description="For all its tasks, counted from submit.")
    user: NameOrPick | None = Field(None, description="Who submits it. Default: a user at the services' site.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.tasks) + (self.file is not None) + (self.generate is not None) != 1:
            raise ValueError("give one of tasks, file and generate")
        if self.edges and not self.tasks:
            raise key_error("edges", "edges go with tasks")
        if self.speed is not None and self.file is None:
            raise key_error("speed", "speed is for a file; give other tasks a length")
        if isinstance(self.user, Pick) and self.user.count != 1:
            raise key_error("user", "a workflow has one user, so its choice takes no count")
        return self
