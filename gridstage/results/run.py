"""What a run produced."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from actors import Platform
from actors.records import TransferRow
from gridstage.results.derived import JobRow
from gridstage.results.formatting import figure
from gridstage.results.notebook import html_table
from gridstage.results.platform import PlatformRecord
from gridstage.results.submitted import submitted_jobs, submitted_workflows
from gridstage.results.tables import Table
from tokens import Job, Workflow
from topologies import Scenario


class TraceRow(NamedTuple):
    """A row of the trace records one token as it was delivered."""

    time: float
    sender: str | None
    receiver: str
    token: str
    content: Any


@dataclass(frozen=True, repr=False)
class RunData:
    """This holds a summary and tables, each of which is also an attribute. Times are seconds and sizes bytes."""

    scenario: Scenario
    summary: Mapping[str, Any]
    tables: Mapping[str, Table[Any]]
    trace: Table[TraceRow] | None = None
    stored_platform: PlatformRecord | None = None

    @cached_property
    def platform_record(self) -> PlatformRecord:
        return self.stored_platform or PlatformRecord.of(self.scenario, self.transfers.zipped("source", "destination"))

    @cached_property
    def grid(self) -> Platform:
        """The platform as it was drawn for this run."""
        stored = self.stored_platform
        return self.scenario.grid if stored is None else stored.built(self.scenario, self.tables["files"])

    @cached_property
    def submitted(self) -> dict[str, Job]:
        """Each job as it was submitted, by name."""
        return submitted_jobs(self.tables)

    @cached_property
    def graphs(self) -> list[Workflow]:
        """Each workflow as it was submitted."""
        return submitted_workflows(self.tables)

    @property
    def jobs(self) -> Table[JobRow]:
        return self.tables["jobs"]

    @property
    def transfers(self) -> Table[TransferRow]:
        return self.tables["transfers"]

    def __getattr__(self, name: str) -> Table[Any]:
        tables: Mapping[str, Table[Any]] = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"there is no table {name!r}; there are {', '.join(tables)}")
        return tables[name]

    def _repr_html_(self) -> str:
        numbers = [(key, value) for key, value in self.summary.items() if isinstance(value, int | float)]
        rows = [(key, figure(value)) for key, value in numbers if key not in ("format", "seed")]
        title = f"{self.scenario.name}, seed {self.scenario.seed}"
        notes = [
            *self.summary.get("notes", ()),
            f"Times are seconds and sizes bytes. Tables: {', '.join(self.tables)}.",
        ]
        return html_table(title, ("figure", "value"), rows, notes)

    def __repr__(self) -> str:
        return f"<Results of {self.scenario.name}: {self.summary['jobs_done']:,} of {len(self.jobs):,} jobs done>"
