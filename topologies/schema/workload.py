"""The `files` and `workload` sections."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from actors import Count, Duration, Name, Number, Period, Settings, Speed
from actors.plugin import units
from actors.plugin.distributions import Distribution, Drawn, by_shape, is_distribution
from actors.plugin.quantities import COUNT, DURATION, LENGTH, LOAD, NUMBER, PERIOD, SIZE, WHOLE, Quantity
from actors.plugin.settings import Tagging, as_list, key_error
from topologies.schema.network import DrawnDuration

PRIORITY = replace(WHOLE, least=-(10**9))
CPU_LOAD = Quantity(units.SHARE, most=1)
DrawnSize = Annotated[float | Distribution, Drawn(SIZE)]
Names = Annotated[list[Name], BeforeValidator(as_list)]


class Pick(Settings):
    """The name is chosen from a list, and chosen again for each file or job."""

    among: list[Name] = Field(
        min_length=1,
        description="The choice is among these names, and an entry with a count stands for all its copies.",
    )
    count: Annotated[float | Distribution, Drawn(WHOLE)] = Field(1, description="This many different names are picked.")
    popularity: Literal["uniform", "zipf", "geometric", "in-turn", "recent"] = Field(
        "uniform", description="This law says how likely each name is, and `in-turn` takes the names in order."
    )
    exponent: Number | None = Field(
        None, description="Under `zipf` and `recent`, rank k has the weight 1 / k^exponent, and the default is 1."
    )
    p: Annotated[float, replace(NUMBER, least=1e-12, most=0.999999)] | None = Field(
        None, description="Under `geometric`, the k-th name has the weight (1 - p)^k."
    )

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        if self.exponent is not None and self.popularity not in ("zipf", "recent"):
            raise ValueError("exponent is for popularity: zipf or recent")
        if (self.p is None) == (self.popularity == "geometric"):
            raise ValueError("p and popularity: geometric go together")
        return self


class Slack(Settings):
    """The deadline is the job's length at a speed, plus some slack."""

    speed: Speed = Field(description="The job's length is divided by this speed, to give a time.")
    slack: DrawnDuration = Field(description="The deadline is this much later than the job would end at that speed.")


def _has_own_keys(value: object) -> str:
    return "<keyed>" if isinstance(value, Mapping | Slack) and not is_distribution(value) else "<plain>"


def _shape_of(value: object) -> str:
    return "<keyed>" if isinstance(value, Mapping | Pick) else "<listed>" if isinstance(value, list) else "<plain>"


if TYPE_CHECKING:
    NameOrPick = str | Pick
    NamesOrPick = list[str] | Pick
    SiteChoice = str | list[str] | Pick
    Runtime = float | Distribution | dict[str, float]
    Deadline = float | Distribution | Slack
else:
    Deadline = Annotated[
        Annotated[DrawnDuration, Tag("<plain>")] | Annotated[Slack, Tag("<keyed>")], Discriminator(_has_own_keys)
    ]
    NameOrPick = by_shape(Name, Pick)
    NamesOrPick = by_shape(Names, Pick)
    SiteChoice = Annotated[
        Annotated[Name, Tag("<plain>")]
        | Annotated[list[Name], Field(min_length=1), Tag("<listed>")]
        | Annotated[Pick, Tag("<keyed>")],
        Discriminator(_shape_of),
    ]
    Runtime = Annotated[
        Annotated[DrawnDuration, Tag("<plain>")] | Annotated[dict[Name, Duration], Tag("<keyed>")],
        Discriminator(_has_own_keys),
    ]


class Series(Settings):
    """These keys turn one file, job or workflow into a series of them."""

    count: Count | None = Field(
        None, description="The entry stands for a series of at most this many, which are numbered from 1."
    )
    duration: Period | None = Field(None, description="The series goes on for this long.")
    interval: Annotated[float | Distribution, Drawn(DURATION)] | None = Field(
        None, description="This much time passes from each member of the series to the next."
    )

    @property
    def is_series(self) -> bool:
        return self.count is not None or self.duration is not None

    @model_validator(mode="after")
    def _is_a_series_or_not(self) -> Self:
        if self.duration is not None and not self.interval:
            raise ValueError("a duration needs an interval above 0")
        if self.interval is not None and not self.is_series:
            raise ValueError("an interval needs a count or a duration")
        return self


class OutputSpec(Settings):
    """Each job writes this file, for other jobs to read."""

    size: DrawnSize = Field(description="Each file has this size.")
    at: NamesOrPick | None = Field(
        None, description="It is stored here, by default at the job's site or, if that has no storage, at its user's."
    )
    keep: Duration | None = Field(
        None, description="Its first copy is protected from eviction for this long, by default for ever."
    )
    lifetime: Period | None = Field(None, description="All its copies are deleted after this long.")
    tags: Tagging = Field({}, description="Plug-ins can read these names and values of your own.")


class FileSpec(Series, OutputSpec):
    """This is one file or, with a count or a duration, a series of them numbered from 1."""

    at: NamesOrPick = Field(description="These sites, storage elements or tape libraries hold it first.")
    created: DrawnDuration | None = Field(
        None, description="The file, or the first of a series, is written at this time."
    )

    @property
    def is_produced(self) -> bool:
        """Say whether the file is written during the run, and so is not there from the start."""
        return self.created is not None or self.interval is not None

    @model_validator(mode="after")
    def _can_be_kept(self) -> Self:
        if self.keep is not None and not self.is_produced:
            raise key_error("keep", "a file that is there from the start is never evicted; give created, or no keep")
        return self


class Work(Settings):
    """Jobs and tasks both have these keys."""

    length: Annotated[float | Distribution, Drawn(LENGTH)] | None = Field(
        None, description="Each of its cores has this much work to do."
    )
    runtime: Runtime | None = Field(
        None, description="In place of a `length`, it computes for this time, which may be given for each site."
    )
    estimate: DrawnDuration | None = Field(
        None, description="Schedulers expect it to run for this long, by default for its true time."
    )
    cores: Annotated[float | Distribution, Drawn(COUNT)] = Field(1, description="It needs this many cores at once.")
    memory: DrawnSize = Field(
        0, description="It needs this much memory in all, which is divided evenly among its cores."
    )
    inputs: NamesOrPick = Field([], description="It reads these files.")
    output: DrawnSize = Field(0, description="This much data is sent to its user's site when it has finished.")
    outputs: dict[Name, OutputSpec] = Field(
        {}, description="It writes these files, which in a series are numbered as the jobs are."
    )
    access: Literal["copy", "stream"] = Field(
        "copy", description="Its inputs are copied to its site (copy), or read while it computes (stream)."
    )
    read: Annotated[float, replace(LOAD, least=1e-12, most=1)] = Field(
        1, description="With `access: stream`, it reads this share of each input."
    )
    site: SiteChoice | None = Field(None, description="It may run only at these sites.")
    walltime: Annotated[float | Distribution, Drawn(PERIOD)] | None = Field(
        None, description="It is killed when it has held its cores for this long."
    )
    priority: Annotated[float | Distribution, Drawn(PRIORITY)] = Field(
        0, description="In a queue that is ordered by priority, a higher number goes first."
    )
    cpu_load: Annotated[float | Distribution, Drawn(CPU_LOAD)] = Field(
        1.0, description="It works its cores this hard, which decides the power that they draw."
    )
    tags: Tagging = Field({}, description="Plug-ins can read these names and values of your own.")

    @model_validator(mode="after")
    def _reads_what_it_says(self) -> Self:
        if self.read != 1 and self.access != "stream":
            raise key_error("read", "a copy takes the whole of each input, so read needs access: stream")
        return self

    @model_validator(mode="after")
    def _takes_some_time(self) -> Self:
        if (self.length is None) == (self.runtime is None) or self.runtime == {}:
            raise ValueError("give either length or runtime")
        for key in ("site", "origin", "user"):
            if isinstance(choice := getattr(self, key, None), Pick) and choice.count != 1:
                raise ValueError(f"a job has one {key}, so its choice takes no count")
        return self


class JobKeys(Work):
    """A single job has these keys, which are also the columns of a job table."""

    submit: DrawnDuration = Field(
        0.0, description="The job, or the first of a series with an interval, is submitted at this time."
    )
    deadline: Deadline | None = Field(None, description="It should finish within this time of its submission.")
    origin: NameOrPick | None = Field(None, description="It is submitted at this site, by default at its user's.")
    user: NameOrPick | None = Field(
        None, description="This user submits it, by default one at the site of the grid's services."
    )

    @model_validator(mode="after")
    def _can_have_its_deadline(self) -> Self:
        if isinstance(self.deadline, Slack) and self.length is None:
            raise ValueError("a deadline with a speed needs a length")
        return self


class JobSpec(Series, JobKeys):
    """This is one job or, with a count, a duration or for_each, a series of them numbered from 1."""

    for_each: list[Name] = Field(
        [], description="As each of these files or datasets appears, a job that reads it is submitted."
    )

    @model_validator(mode="after")
    def _is_counted_once(self) -> Self:
        if self.for_each and self.is_series:
            raise key_error("for_each", "the data says how many jobs there are and when, so give no count or duration")
        return self


class UserSpec(Settings):
    """A user submits jobs or workflows."""

    site: Name | None = Field(None, description="The user is at this site, by default at that of the grid's services.")
    vo: list[Name] = Field(
        [], description="The user's jobs go to the sites of these VOs, the primary first, or by default to any site."
    )
    share: Annotated[float, replace(NUMBER, least=1e-9)] = Field(
        1.0, description="The user has this weight under fair share."
    )
    count: Count | None = Field(None, description="The entry stands for this many users, who are numbered from 1.")
