"""Picks a job's inputs among the files that exist when the job is submitted."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, count

from sortedcontainers import SortedDict

from actors.data.managing.plan import InputPool
from actors.data.managing.register import CatalogEntry, Register
from tokens import DataFile


class InputChooser:
    """A chooser keeps the existing files of one pool in order of popularity, and draws jobs' inputs from them."""

    def __init__(self, pool: InputPool, register: Register) -> None:
        self._pool = pool
        self._totals = [0.0, *accumulate(pool.weights)]
        self._existing: SortedDict[int, DataFile] = SortedDict()
        self._keys: dict[CatalogEntry, int] = {}
        self._arrivals = count()
        self.coming = 0
        """This many of the pool's files have yet to be written."""
        self._waiting: dict[Callable[[list[DataFile], str], None], Sequence[float]] = {}
        for position, entry in enumerate(register[file.name] for file in pool.files):
            entry.observers += (partial(self._follow, position),)
            self._follow(position, entry)
            if entry.is_coming:
                self.coming += 1
                entry.waiters += (self._on_settled,)

    def choose(self, draws: Sequence[float], then: Callable[[list[DataFile], str], None]) -> None:
        """Call `then` with a different file for each draw, as soon as enough files exist.

        Its second argument is empty on success. If there will never be enough files, it gets no file and the reason.
        """
        if len(draws) <= len(self._existing):
            then([self._existing.peekitem(rank)[1] for rank in self._ranks(draws)], "")
        elif len(draws) <= len(self._existing) + self.coming:
            self._waiting[then] = draws
        else:
            then([], f"it chooses {len(draws)} of some files of which only {len(self._existing)} exist or ever will")

    def keeps_waiting(self, then: Callable[[list[DataFile], str], None]) -> bool:
        """Say whether the request with this callback still waits for files."""
        return then in self._waiting

    def turn_away(self, then: Callable[[list[DataFile], str], None], refusal: str) -> None:
        """Refuse the request with this callback, if it still waits."""
        if self._waiting.pop(then, None) is not None:
            then([], refusal)

    def _follow(self, position: int, entry: CatalogEntry) -> None:
        """Add the file to those that can be chosen, or remove it, according to whether it exists now."""
        if entry.exists and entry not in self._keys:
            self._keys[entry] = -next(self._arrivals) if self._pool.popularity == "recent" else position
            self._existing[self._keys[entry]] = entry.file
        elif not entry.exists and entry in self._keys:
            del self._existing[self._keys.pop(entry)]

    def _on_settled(self, _: CatalogEntry) -> None:
        """Try the waiting requests again, since a file has appeared or is known never to."""
        self.coming -= 1
        waiting, self._waiting = self._waiting, {}
        for then, draws in waiting.items():
            self.choose(draws, then)

    def _ranks(self, draws: Sequence[float]) -> list[int]:
        """Turn the draws into ranks among the existing files. Each is drawn by weight from those not yet taken."""
        size, totals, weights = len(self._existing), self._totals, self._pool.weights
        if self._pool.popularity == "in-turn":
            return [int(turn) % size for turn in draws]
        taken: list[int] = []
        for draw in draws:
            target = draw * (totals[size] - sum([weights[rank] for rank in taken]))
            for rank in sorted(taken):
                target += weights[rank] if totals[rank] <= target else 0.0
            rank = bisect_right(totals, target, hi=size) - 1
            # With very steep weights, rounding can lead to one that is taken.
            taken.append(rank if rank >= 0 and rank not in taken else next(n for n in count() if n not in taken))
        return taken
