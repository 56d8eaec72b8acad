"""Sets bounds on input, far above real use. docs/scenarios.md lists them."""

from topologies.errors import Place, ScenarioError

DOCUMENT_BYTES = 16 * 10**6
TABLE_BYTES = 512 * 10**6
LINE_BYTES = 10**6
VALUES = 1_000_000
"""This counts the values in one document, with aliases and parameters written out."""
NESTING = 40
INCLUDES = 200
SITES = 10_000
ACTORS = 50_000
WORKERS = 2_000_000
ROUTED_MEMBERS = 1_500
"""This counts the members of one SimGrid zone that finds shortest paths."""
LINKS = 200_000
FILES = 2_000_000
FAILURES = 1_000_000
"""This counts the failures that are listed or drawn before the run."""
USERS = 10_000
JOBS = 5_000_000
INPUTS = 20_000_000
"""This counts the inputs of all jobs together."""
TASKS = 100_000
"""This counts the tasks of one workflow."""
ALL_TASKS = 1_000_000
EDGES = 2_000_000
MASTERS = 20_000_000


def within(limit: int, amount: float, what: str, place: Place | None) -> None:
    """Raise `ScenarioError` at `place` if `amount` is above the limit. `what` names the things that are counted."""
    if amount > limit:
        raise ScenarioError(f"too many {what}: the limit is {limit:,}", place)
