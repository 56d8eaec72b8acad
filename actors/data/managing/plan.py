"""Describes the files, rules and pools of inputs that a scenario fixes before the run."""

from typing import Literal, NamedTuple

from tokens import Address, DataFile, Message


class Unit(NamedTuple):
    """A unit is a dataset or a single file. A rule keeps it together, and a job can be submitted for it."""

    name: str
    files: tuple[DataFile, ...]


class ReplicationRule(NamedTuple):
    """A rule demands `copies` replicas of each unit among the `places`, until `lifetime` after the unit appears."""

    name: str
    units: tuple[Unit, ...]
    copies: int
    places: tuple[tuple[Address, ...], ...]
    """A place is one element, or the storage elements of one site. It holds at most one of the copies."""
    lifetime: float | None


class InputPool(NamedTuple):
    """Some jobs choose their inputs among these files, of which not all exist for the whole run."""

    files: tuple[DataFile, ...]
    popularity: Literal["uniform", "zipf", "geometric", "in-turn", "recent"]
    weights: tuple[float, ...]
    """The weights go by a file's rank among those that exist at the time of the choice."""


class DataPlan(Message, frozen=True):
    """The source of the scenario's files gives this to the catalog before anything else happens."""

    coming: tuple[DataFile, ...] = ()
    """These files are to be written during the run."""
    lifetimes: tuple[tuple[str, float], ...] = ()
    """These are the names and lifetimes of the files that exist from the start and have a lifetime."""
    rules: tuple[ReplicationRule, ...] = ()
    pools: tuple[InputPool, ...] = ()
    triggers: tuple[Unit, ...] = ()
    """The sender is told when each of these appears, so that it can submit jobs for it."""

    def __repr__(self) -> str:
        return f"DataPlan({len(self.coming)} files to come, {len(self.rules)} rules)"
