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
    """This is one task of a workflow or, with a count, several like it."""

    count: Count | None = Field(None, description="The entry stands for this many tasks, which are numbered from 1.")


class EdgeSpec(Settings):
    """An edge is the data that some tasks pass to others, which must wait for it."""

    source: list[Name] = Field(
        alias="from", min_length=1, description="Each of these tasks passes data to each task that the edge leads to."
    )
    to: list[Name] = Field(min_length=1, description="These tasks wait for those that the edge comes from.")
    size: DrawnSize = Field(0, description="This much data passes along each edge.")


class GeneratorSpec(Settings):
    """These keys give the shape and the sizes of a random graph of tasks."""

    shape: Literal["layered", "fork-join"] = Field(
        description="Layers are joined by random edges (layered), or through single tasks (fork-join)."
    )
    layers: Count = Field(description="The graph has this many layers of tasks.")
    width: Count = Field(description="Each layer has this many tasks.")
    task: Work = Field(description="Every task has these keys.")
    parents: Annotated[float | Distribution, Drawn(COUNT)] | None = Field(
        None, description="In a layered graph, each task reads from this many tasks of the layer before, by default 2."
    )
    ccr: Number = Field(0, description="On average, an edge's transfer takes this many times as long as a task.")
    bandwidth: Bandwidth | None = Field(
        None, description="`ccr` assumes this bandwidth, by default the harmonic mean between sites with cores."
    )

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if self.parents is not None and self.shape != "layered":
            raise key_error("parents", "parents is for the shape layered")
        if self.bandwidth is not None and not self.ccr:
            raise key_error("bandwidth", "bandwidth has no effect without a ccr")
        return self


class WorkflowSpec(Series):
    """This is one workflow or, with a count or a duration, a series of them numbered from 1."""

    tasks: dict[Name, TaskSpec] = Field(
        {}, description="The workflow has these tasks, unless `file` or `generate` gives them."
    )
    edges: list[EdgeSpec] = Field(
        [], description="Edges say which tasks wait for which, and without any the tasks are independent."
    )
    file: str | None = Field(
        None,
        description="The workflow is read from this file, as WfFormat if it ends in .json and else as Pegasus DAX.",
    )
    speed: RecordedSpeed | None = Field(
        None, description="The file's run times are for cores of this speed, and `recorded` keeps them as they are."
    )
    generate: GeneratorSpec | None = Field(
        None, description="A graph is generated from these keys, in place of `tasks`."
    )
    placement: dict[Name, Name] = Field(
        {}, description="Tasks must run at these sites, which are given by a task's name or by its type in `file`."
    )
    submit: DrawnDuration = Field(
        0.0, description="The workflow, or the first of a series with an interval, is submitted at this time."
    )
    deadline: DrawnDuration | None = Field(
        None, description="All its tasks should finish within this time of its submission."
    )
    user: NameOrPick | None = Field(
        None, description="This user submits it, by default one at the site of the grid's services."
    )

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
