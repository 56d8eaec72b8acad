"""Pilots: placeholders that wait in a site's queue for a whole worker, and then ask a broker for jobs."""

from tokens.base import Address, ServiceMessage


class RunPilot(ServiceMessage, frozen=True):
    """This puts a pilot into a compute element's queue, for one worker of the element's `groups[group]`.

    The pilot tells `report_to` how it stands. It ends when it has had no job for `idle` seconds. It takes no more
    jobs once it has held its worker for `lifetime`, and ends with the last of those that it has.
    """

    name: str
    group: int
    report_to: Address
    idle: float
    lifetime: float


class PilotStatus(ServiceMessage, frozen=True):
    """A pilot asks for work with this, when it starts and whenever its free cores or memory have changed.

    The request stands until the next one. A pilot that takes no more jobs has no `free_cores`.
    """

    name: str
    element: Address
    group: int
    time: float
    free_cores: int = 0
    free_memory: float = 0.0
    killed_at: float = 0.0
    """When the element's `max_walltime` will end the pilot and its jobs. It is infinite if there is no such limit."""
    jobs: tuple[str, ...] = ()
    received: int = 0
    """The number of the last dispatch that has reached it."""
    has_ended: bool = True


class Disown(ServiceMessage, frozen=True):
    """This tells an element that a dispatched job had already been given up, so that no pilot keeps room for it."""

    job: str
    attempt: int
