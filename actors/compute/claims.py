"""What an element's running jobs hold, in forms whose cost does not grow with the number of those jobs."""

from bisect import bisect_left, insort
from operator import itemgetter

from tokens import Claim, ClaimsSnapshot

CORES_OF, MEMORY_OF = itemgetter(1), itemgetter(2)
_FEWEST_CHANGES = 32
"""A journal may always grow this long. That has a bearing only on speed."""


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


class SortedClaims:
    """This keeps an element's claims in order of their ends, by following their journal as far as it is asked to."""

    def __init__(self) -> None:
        self.by_end: list[tuple[Claim, str]] = []
        """Each claim with its name."""
        self.cores = self.memory = 0
        """The totals of all the claims."""
        self._by_name: dict[str, Claim] = {}
        self._seen = ClaimsSnapshot({})

    def follow(self, snapshot: ClaimsSnapshot) -> None:
        """Take on the claims of a snapshot. After many changes it is quicker to sort them all afresh."""
        changes, self._seen = snapshot.changes_since(self._seen), snapshot
        if changes is not None and len(changes) <= len(self.by_end) // 2:
            for name, claim in changes:
                self._change(name, claim)
            return
        claims = self._by_name = snapshot.by_name()
        self.by_end = sorted(zip(claims.values(), claims, strict=True))
        self.cores, self.memory = sum(map(CORES_OF, claims.values())), sum(map(MEMORY_OF, claims.values()))

    def _change(self, name: str, claim: Claim | None) -> None:
        if (old := self._by_name.pop(name, None)) is not None:
            del self.by_end[bisect_left(self.by_end, (old, name))]
            self.cores, self.memory = self.cores - old[1], self.memory - old[2]
        if claim is not None:
            self._by_name[name] = claim
            insort(self.by_end, (claim, name))
            self.cores, self.memory = self.cores + claim[1], self.memory + claim[2]
