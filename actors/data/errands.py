"""The base class of everything that waits for a file to be moved."""

from actors.platform.memo import once
from tokens import Ending, Endpoint, Locations, Transfer


class Errand:
    """An errand is one need for one file, such as a job's input.

    The `Mover` has it `begin` again after each failure, until the file has `arrived` or the errand is given up.
    """

    name: str
    where = Locations(())
    """For a catalogued file, its holders as they were last heard of."""
    lacking: frozenset[Endpoint] = frozenset()
    """The holders that have said that they no longer have the file."""
    last_broken: Endpoint | None = None
    """The source whose transfer failed last, which is tried after the others."""
    is_stalled = False
    is_located = False
    """Whether it has asked the catalog itself, since its source last failed."""

    @once
    def failing_since(self) -> dict[str, float]:
        """When the first try for each name failed."""
        return {}

    @property
    def is_open(self) -> bool:
        """Whether the file is still wanted."""
        return True

    def begin(self) -> None:
        """Make a try at getting the file."""
        raise NotImplementedError

    def began(self, transfer: Transfer) -> None:
        """React to the first byte of a watched transfer."""

    def broke_off(self, sent: int) -> None:
        """React to a transfer that has stopped after that many bytes."""

    def arrived(self, transfer: Transfer | None = None) -> None:
        """React to the file's arrival, by that transfer if it needed one."""
        raise NotImplementedError

    def fail(self, status: Ending, reason: str) -> None:
        """End the errand without its file."""
        raise NotImplementedError

    def give_up(self, after: float) -> None:
        """Fail the errand, because it has been tried for `after` seconds."""
        self.fail("failed", f"no source of {self.name} could be reached for {after:g} s")

    def stall(self) -> None:
        """Note that none of the errand's sources can be reached."""
        self.is_stalled = True

    def resume(self) -> None:
        """Begin again, because one of the errand's sources has answered."""
        self.is_stalled = False
        self.begin()
