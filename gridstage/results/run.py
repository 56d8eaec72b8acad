"""What a run produced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from actors.records import JobRow, TransferRow
from gridstage.results.tables import Table
from topologies import Scenario


class TraceRow(NamedTuple):
    time: float
    sender: str | None
    receiver: str
    token: str
    content: Any


@dataclass(frozen=True, repr=False)
class RunData:
    """A summary and tables, each of which is also an attribute. Times are seconds and sizes bytes."""

    scenario: Scenario
    summary: Mapping[str, Any]
    tables: Mapping[str, Table[Any]]
    trace: Table[TraceRow] | None = None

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

    def __repr__(self) -> str:
        return f"<Results of {self.scenario.name}: {self.summary['jobs_done']:,} of {len(self.jobs):,} jobs done>"
