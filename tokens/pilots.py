"""Pilots: placeholders that wait in a site's queue for a whole worker, and then ask a broker for jobs."""

from tokens.base import Address, ServiceMessage


class RunPilot(ServiceMessage, frozen=True):
    """Puts a pilot into a compute element's queue, for one worker of the group at that position in its `groups`.

    The pilot tells `report_to` how it stands. It ends when it has had no job for `idle` seconds. It takes no more
    jobs once it has held its worker for `lifetime`, and ends with the last of those that it has.
    """

    name: str
    group: int
    report_to: Address
    idle: float
    lifetime: float


class PilotStatus(ServiceMessage, frozen=True):
    """A pilot's request for work, which it sends when it starts and whenever its room has changed.

    The request stands until the next one. A pilot that takes no more jobs has no `free_cores`.
    """

    name: str
    element: Address
    group: int
    time: float
    free_cores: int = 0
    free_memory: float = 0.0
    killed_at: float = 0.0
    """When the element's `max_walltime` will end it, together with its jobs; infinite without one."""
    jobs: tuple[str, ...] = ()
    received: int = 0
    """The number of the last dispatch that has reached it."""
    has_ended: bool = True


class Disown(ServiceMessage, frozen=True):
    """Tells an element that a dispatch came after its job had been given up, so that no pilot keeps room for it."""

    job: str
    attempt: int
