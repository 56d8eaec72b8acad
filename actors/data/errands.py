"""Something that waits for a file to be moved."""

from tokens import Ending, Endpoint, Locations, Transfer


class Errand:
    """The mover has it begin again until its file arrives or it is given up."""

    where = Locations(())
    """For a catalogued file, its holders as they were last heard of."""
    lacking: frozenset[Endpoint] = frozenset()
    """The holders that have said that they no longer have the file."""
    last_broken: Endpoint | None = None
    is_stalled = False
    is_located = False
    """Whether it has asked the catalog itself, since its source last failed."""

    def __init__(self, name: str, failing_since: dict[str, float]) -> None:
        self.name = name
        self.failing_since = failing_since
        """By name, when the first try failed. It outlasts the errand, so that giving up does not start afresh."""

    @property
    def is_open(self) -> bool:
        return True

    def begin(self) -> None:
        raise NotImplementedError

    def began(self, transfer: Transfer) -> None:
        """The first byte of a watched transfer has arrived."""

    def broke_off(self, sent: int) -> None:
        """Its transfer has stopped after that many bytes."""

    def arrived(self, transfer: Transfer | None = None) -> None:
        raise NotImplementedError

    def fail(self, status: Ending, reason: str) -> None:
        raise NotImplementedError

    def give_up(self, after: float) -> None:
        self.fail("failed", f"no source of {self.name} could be reached for {after:g} s")

    def stall(self) -> None:
        """None of its sources can be reached."""
        self.is_stalled = True

    def resume(self) -> None:
        """One of its sources has answered again."""
        self.is_stalled = False
        self.begin()
