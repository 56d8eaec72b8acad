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
    """The users, and the jobs and workflows that they submit."""

    users: dict[Name, UserSpec] = Field({}, description="Who submits jobs and workflows.")
    jobs: dict[Name, JobSpec] = Field({}, description="Single jobs, or series of them.")
    table: str | None = Field(None, description="A CSV file with a name column and any of a job's keys.")
    trace: TraceSpec | None = Field(None, description="Jobs from the log of a real system.")
    workflows: dict[Name, WorkflowSpec] = Field({}, description="Graphs of tasks that depend on one another.")


class PoliciesSpec(Settings):
    """The policies that the services follow. The model supplies the defaults."""

    broker: Annotated[Chosen[Any], PolicyOf("broker")] | None = Field(None, description="Chooses where each job runs.")
    site_scheduler: Annotated[Chosen[Any], PolicyOf("site_scheduler")] | None = Field(
        None, description="Chooses a job's cores within a site, in models whose sites book their own."
    )
    data_scheduler: Annotated[Chosen[Any], PolicyOf("data_scheduler")] | None = Field(
        None, description="Chooses the paths of reserved transfers."
    )
    replication: Annotated[Chosen[Any], PolicyOf("replication")] = Field(
        cast(Any, "none"), description="Decides which files are copied ahead, and where to."
    )
    eviction: Annotated[Chosen[EvictionPolicy], PolicyOf("eviction")] = Field(
        description="Chooses which replica a full storage element deletes."
    )
    start: Literal["first-input", "all-inputs"] = Field(description="When a job with inputs begins to compute.")
    cache: bool = Field(description="Whether a site keeps what its jobs fetched.")
    source: Literal["master", "nearest"] | None = Field(None, description="Where a file is fetched from.")
    prefetch: Literal["ahead", "none", "eager"] | None = Field(
        None, description="When queued jobs' inputs are fetched: if that holds nothing up, never, or at once."
    )
    planner: Annotated[Chosen[Any], PolicyOf("planner")] = Field(
        cast(Any, "heft"), description="Chooses where a workflow's tasks run."
    )
    handoff: Literal["direct", "via-broker"] = Field(
        "direct", description="The way of a workflow's data between sites."
    )


class InformationSpec(Settings):
    """How fresh the news is that schedulers have of the elements."""

    period: Duration = Field(description="An element pushes its state at most this often.")


class ScenarioSpec(Settings):
    """The keys at the top level of a scenario."""

    format: int = Field(FORMAT, ge=1, description="The version of the scenario format, which stored scenarios state.")
    imports: int | None = Field(
        None, ge=1, le=FORMAT, description="1 reads logs, workflow files and graphs as format 1 did, faults included."
    )
    name: Name = Field(description="Default: the file's.")
    description: str | None = Field(None, description="What the scenario is about, for reports.")
    model: str = Field("edgsim", description="A shipped model, or a model file.")
    seed: int = Field(1, ge=0, lt=2**63, description="Of all random streams.")
    services: Name | None = Field(None, description="Hosts the grid-level services. Default: the first site.")
    platform: str | None = Field(None, description="A SimGrid file that gives the sites and the network.")
    composites: dict[Name, CompositeSpec] = Field(
        {}, description="Groups of actors, with parameters, for sites to copy."
    )
    sites: dict[Name, Any] = Field({}, description="The grid's sites by name, each with its actors.")
    network: NetworkSpec = Field(
        default_factory=NetworkSpec, description="The routers, links and routes between the sites."
    )
    files: dict[Name, FileSpec] = Field(
        {}, description="Files that are there from the start, or are produced during the run."
    )
    datasets: dict[Name, DatasetSpec] = Field({}, description="Named groups of files.")
    rules: dict[Name, RuleSpec] = Field({}, description="How many copies of which data must be kept, and where.")
    transfers: TransferSettings = Field(
        default_factory=TransferSettings, description="The transfer service between sites, as in FTS."
    )
    workload: WorkloadSpec = Field(
        default_factory=WorkloadSpec, description="The users, and the jobs and workflows that they submit."
    )
    policies: PoliciesSpec = Field(description="How jobs and data are placed; the model supplies the defaults.")
    information: InformationSpec = Field(description="How elements report their state.")
    failures: list[FailureSpec] = Field([], description="Which sites, elements and links fail, and when.")
    detection: Annotated[Chosen[Any], PolicyOf("detection", "method", "poll")] | None = Field(
        None, description="How failures are noticed; `failures` or `recovery` turns it on."
    )
    recovery: RecoverySettings | None = Field(
        None, description="How lost jobs are submitted again, and how they save their progress."
    )
    give_up: Period = Field(30 * 86400.0, description="A job that nothing could serve for this long fails.")
    positions: dict[Name, Annotated[list[float], Field(min_length=2, max_length=2)]] | None = Field(
        None, description="Where the GUI and the report draw each site, router or actor: [to the right, down]."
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
