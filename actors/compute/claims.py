"""What an element's running jobs hold, in a form of which a status can keep a snapshot at no cost."""

from collections.abc import Iterator

from msgspec import Struct

from tokens import Claim

_FEWEST_CHANGES = 32
"""A journal may always grow this long. That has a bearing only on speed."""


class ClaimsSnapshot(Struct, frozen=True, eq=False, gc=False):
    """This has the claims as they stood after the first `count` changes of a journal, which may have grown since."""

    before: dict[str, Claim]
    changes: list[tuple[str, Claim | None]]
    count: int

    def __iter__(self) -> Iterator[Claim]:
        return filter(None, {**self.before, **dict(self.changes[: self.count])}.values())

    def __repr__(self) -> str:
        return repr(tuple(self))


class Claims:
    """This has the claim of each job or pilot that holds cores, and a journal of their changes.

    Most statuses are replaced before anyone reads their claims, so to copy those for each would be the dearest thing
    that a large element does.
    """

    def __init__(self) -> None:
        self.by_name: dict[str, Claim] = {}
        self._before: dict[str, Claim] = {}
        self._changes: list[tuple[str, Claim | None]] = []

    def set(self, name: str, claim: Claim) -> None:
        self.by_name[name] = claim
        self._changes.append((name, claim))

    def move_end(self, name: str, end: float) -> None:
        """Give a claim another end."""
        _, cores, memory = self.by_name[name]
        self.set(name, (end, cores, memory))

    def pop(self, name: str) -> Claim:
        """Remove a claim and return it. A journal that has outgrown the claims is begun afresh."""
        claim = self.by_name.pop(name)
        self._changes.append((name, None))
        if len(self._changes) > len(self.by_name) + _FEWEST_CHANGES:
            self._before, self._changes = self.by_name.copy(), []
        return claim

    def snapshot(self) -> ClaimsSnapshot:
        return ClaimsSnapshot(self._before, self._changes, len(self._changes))
