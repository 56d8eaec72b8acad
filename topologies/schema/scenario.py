"""The top of a scenario."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, model_validator

from actors import Duration, EvictionPolicy, Name, Period, Settings
from actors.platform.rules import RecoverySettings, TransferSettings
from actors.plugin.policy import Chosen, PolicyOf
from actors.plugin.settings import key_error
from topologies.formats import FORMAT
from topologies.schema.data import DatasetSpec, RuleSpec
from topologies.schema.failures import FailureSpec
from topologies.schema.network import NetworkSpec
from topologies.schema.sites import CompositeSpec
from topologies.schema.trace import TraceSpec
from topologies.schema.workflows import WorkflowSpec
from topologies.schema.workload import FileSpec, JobSpec, UserSpec


class WorkloadSpec(Settings):
    """The workload has the users, and the jobs and workflows that they submit."""

    users: dict[Name, UserSpec] = Field({}, description="These users submit the jobs and workflows.")
    jobs: dict[Name, JobSpec] = Field({}, description="Each entry is a single job or a series of jobs.")
    table: str | None = Field(
        None, description="This CSV file lists jobs, with a column `name` and any of a job's keys."
    )
    trace: TraceSpec | None = Field(None, description="Jobs are replayed from the log of a real system.")
    workflows: dict[Name, WorkflowSpec] = Field(
        {}, description="Each workflow is a graph of tasks that depend on one another."
    )


class PoliciesSpec(Settings):
    """The services follow these policies. The model supplies the defaults."""

    broker: Annotated[Chosen[Any], PolicyOf("broker")] | None = Field(
        None, description="This policy chooses where each job runs."
    )
    site_scheduler: Annotated[Chosen[Any], PolicyOf("site_scheduler")] | None = Field(
        None, description="This policy chooses a job's cores within a site, in models whose sites book their own."
    )
    data_scheduler: Annotated[Chosen[Any], PolicyOf("data_scheduler")] | None = Field(
        None, description="This policy chooses the paths of reserved transfers."
    )
    replication: Annotated[Chosen[Any], PolicyOf("replication")] = Field(
        cast(Any, "none"), description="This policy decides which files are copied ahead, and where to."
    )
    eviction: Annotated[Chosen[EvictionPolicy], PolicyOf("eviction")] = Field(
        description="This policy chooses which replica a full storage element deletes."
    )
    start: Literal["first-input", "all-inputs"] = Field(
        description="A job begins to compute when its first input has arrived, or when all have."
    )
    cache: bool = Field(description="If true, a site keeps the files that its jobs fetched.")
    source: Literal["master", "nearest"] | None = Field(
        None, description="A file comes from the quickest of its masters (master) or of all its copies (nearest)."
    )
    prefetch: Literal["ahead", "none", "eager"] | None = Field(
        None,
        description="Queued jobs' inputs are fetched if that delays nothing (ahead), never (none) or at once (eager).",
    )
    planner: Annotated[Chosen[Any], PolicyOf("planner")] = Field(
        cast(Any, "heft"), description="This policy chooses where a workflow's tasks run."
    )
    handoff: Literal["direct", "via-broker"] = Field(
        "direct",
        description="A workflow's data goes straight from site to site, or through the site of the grid's services.",
    )


class InformationSpec(Settings):
    """These keys say how fresh the news is that schedulers have of the elements."""

    period: Duration = Field(description="An element reports its state at most this often.")


class ScenarioSpec(Settings):
    """These are the keys at the top level of a scenario."""

    format: int = Field(
        FORMAT, ge=1, description="The scenario is written in this version of the format, which stored scenarios state."
    )
    imports: int | None = Field(
        None, ge=1, le=FORMAT, description="With 1, imported files are read as format 1 read them, faults included."
    )
    name: Name = Field(description="Reports show this name, which by default is that of the file.")
    description: str | None = Field(None, description="Reports show this text, which says what the scenario is about.")
    model: str = Field("edgsim", description="The grid's services are those of this shipped model or model file.")
    seed: int = Field(1, ge=0, lt=2**63, description="All random draws follow from this number.")
    services: Name | None = Field(
        None, description="This site hosts the grid-wide services, and by default it is the first site."
    )
    platform: str | None = Field(None, description="The sites and the network are read from this SimGrid file.")
    composites: dict[Name, CompositeSpec] = Field(
        {}, description="A composite is a group of actors, with parameters, that sites can copy."
    )
    sites: dict[Name, Any] = Field({}, description="The grid has these sites, each with its actors.")
    network: NetworkSpec = Field(
        default_factory=NetworkSpec, description="These routers, links and routes join the sites."
    )
    files: dict[Name, FileSpec] = Field(
        {}, description="These files are there from the start, or are produced during the run."
    )
    datasets: dict[Name, DatasetSpec] = Field({}, description="A dataset is a named group of files.")
    rules: dict[Name, RuleSpec] = Field(
        {}, description="A rule says how many copies of some data must be kept, and where."
    )
    transfers: TransferSettings = Field(
        default_factory=TransferSettings, description="These settings govern the transfers between sites, as in FTS."
    )
    workload: WorkloadSpec = Field(
        default_factory=WorkloadSpec,
        description="The workload consists of the users, and the jobs and workflows that they submit.",
    )
    policies: PoliciesSpec = Field(
        description="The policies decide where jobs and data go, and the model supplies their defaults."
    )
    information: InformationSpec = Field(description="These settings say how often elements report their state.")
    failures: list[FailureSpec] = Field(
        [], description="Each entry says which sites, elements or links fail, and when."
    )
    detection: Annotated[Chosen[Any], PolicyOf("detection", "method", "poll")] | None = Field(
        None, description="Failures are noticed by this method, which `failures` or `recovery` turns on."
    )
    recovery: RecoverySettings | None = Field(
        None, description="These settings say how lost jobs are submitted again, and how jobs save their progress."
    )
    give_up: Period = Field(30 * 86400.0, description="A job fails if nothing could serve it for this long.")
    positions: dict[Name, Annotated[list[float], Field(min_length=2, max_length=2)]] | None = Field(
        None, description="The GUI and the report draw each site, router or actor at its [to the right, down]."
    )

    @model_validator(mode="before")
    @classmethod
    def _watches_what_can_fail(cls, given: Any) -> Any:
        needed = isinstance(given, Mapping) and (given.get("failures") or given.get("recovery"))
        return {**given, "detection": given.get("detection") or {}} if needed else given

    @model_validator(mode="after")
    def _is_known_format(self) -> Self:
        if self.format > FORMAT:
            raise key_error("format", f"the format is {self.format}, and this Gridstage reads {FORMAT}; upgrade it")
        return self

    @model_validator(mode="after")
    def _has_one_network(self) -> Self:
        if self.platform is not None and self.network != NetworkSpec(background=self.network.background):
            raise key_error("network", "a platform has its own links and routes, so network can only give a background")
        return self
