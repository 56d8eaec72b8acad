"""What a scenario lays down about its data before the run."""

from typing import Literal, NamedTuple

from tokens import Address, DataFile, Message


class Unit(NamedTuple):
    """A dataset or a single file: what a rule keeps together, and what a job can be submitted for."""

    name: str
    files: tuple[DataFile, ...]


class Rule(NamedTuple):
    name: str
    units: tuple[Unit, ...]
    copies: int
    places: tuple[tuple[Address, ...], ...]
    """Each is one element, or the storage elements of one site, and holds at most one of the copies."""
    lifetime: float | None


class Pool(NamedTuple):
    """The files that some jobs choose among, of which not all are there for the whole run."""

    files: tuple[DataFile, ...]
    popularity: Literal["uniform", "zipf", "geometric", "in-turn", "recent"]
    weights: tuple[float, ...]
    """By rank among those that exist."""


class DataPlan(Message, frozen=True):
    """The source of the scenario's files gives this to the catalog before anything else happens."""

    coming: tuple[DataFile, ...] = ()
    """The files that are to be written during the run."""
    lifetimes: tuple[tuple[str, float], ...] = ()
    """Of the files that are there from the start and have one."""
    rules: tuple[Rule, ...] = ()
    pools: tuple[Pool, ...] = ()
    triggers: tuple[Unit, ...] = ()
    """Those that the sender is to be told of, since jobs are submitted when they appear."""

    def __repr__(self) -> str:
        return f"DataPlan({len(self.coming)} files to come, {len(self.rules)} rules)"
