"""Proof that a run was physically possible, from its scenario and records. It shares no logic with the actors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gridstage.audit import (
    batch,
    compute,
    data,
    failures,
    figures,
    files,
    jobs,
    limits,
    network,
    orders,
    precedence,
    references,
    reservations,
    storage,
    streams,
)
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results.formatting import counted
from gridstage.results.run import RunData

__all__ = ["RULES", "Audit", "Violation", "audit_of"]

RULES = (
    "records",
    "ends-once",
    "submission",
    "speed",
    "cores",
    "memory",
    "walltime",
    "overhead",
    "data",
    "stream",
    "existence",
    "precedence",
    "route",
    "bandwidth",
    "source",
    "cache",
    "eviction",
    "protection",
    "limits",
    "overbooking",
    "reserved-use",
    "leak",
    "on-time",
    "dead",
    "orders",
    "summary",
)
_CHECKS: tuple[Callable[[Evidence], Iterable[Violation]], ...] = (
    figures.check,  # This needs most memory, and so comes before the others have made their indexes.
    jobs.check,
    compute.check,
    batch.check,
    data.check,
    streams.check,
    files.check,
    precedence.check,
    network.check,
    storage.check,
    limits.check,
    reservations.check,
    failures.check,
    orders.check,
)
_SHOWN_FOR_EACH_RULE = 10


@dataclass(frozen=True)
class Audit:
    """This is an audit's verdict, with each violation that it found. It is true if no rule is broken."""

    violations: tuple[Violation, ...]
    jobs: int
    transfers: int

    @property
    def ok(self) -> bool:
        return not self.violations

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            jobs, transfers = counted(self.jobs, "job"), counted(self.transfers, "transfer")
            return f"The audit is clean: {jobs} and {transfers} keep all {len(RULES)} rules"
        lines = [f"The audit failed, with {counted(len(self.violations), 'violation')}:"]
        for rule in RULES:
            broken = [violation for violation in self.violations if violation.rule == rule]
            lines += [f"  {violation}" for violation in broken[:_SHOWN_FOR_EACH_RULE]]
            if len(broken) > _SHOWN_FOR_EACH_RULE:
                lines.append(f"  {rule}: and {len(broken) - _SHOWN_FOR_EACH_RULE:,} more")
        return "\n".join(lines)


def audit_of(run: RunData) -> Audit:
    """Check a run against every rule. If its rows name things that do not exist, only that is reported."""
    evidence = Evidence(run)
    # The other rules look up what the rows name, so they need those names to be sound.
    violations = list(references.check(evidence)) or [each for check in _CHECKS for each in check(evidence)]
    return Audit(tuple(violations), len(evidence.jobs), len(evidence.transfers))
