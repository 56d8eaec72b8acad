"""How the watts that workers draw above `idle` are shared among the users who compute on them."""

from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from gridstage.results.arrays import Categories, Floats
from gridstage.results.joins import spanned

User = TypeVar("User", bound=Hashable)

_PAIRS_AT_ONCE = 65_536


class _Stint(Struct, gc=False):
    """In a stint, one user computes on the same cores from period `first` until before period `last`."""

    cores: int
    load: float
    first: int
    last: int


class LoadShares(Generic[User]):
    """This notes the periods in which nothing changes, and the stints in which one user's load stays the same.

    Hundreds of users may share each period, so their shares are worked out afterwards, on arrays.
    """

    def __init__(self) -> None:
        self._periods: list[tuple[float, float, float, int, int]] = []
        self._users: list[User] = []
        self._stints: list[_Stint] = []
        self._open: dict[User, _Stint] = {}
        self._wanted = 0

    def add_period(self, seconds: float, step: float, span: float, cores: int) -> None:
        """Let time pass. Any load adds `step` watts, and full load on the `cores` that are on adds `span` more."""
        self._periods.append((seconds, step, span, cores, self._wanted))

    def change(self, user: User, cores: int, load: float) -> None:
        """Add to the cores on which a user computes, and to those cores weighted by their `cpu_load`."""
        self._wanted += cores
        if (stint := self._open.pop(user, None)) is not None:
            stint.last = len(self._periods)
            cores, load = stint.cores + cores, stint.load + load
        if cores:
            self._open[user] = stint = _Stint(cores, load, len(self._periods), len(self._periods))
            self._stints.append(stint)
            self._users.append(user)

    def end_stints(self) -> None:
        """Leave these workers, so that the next periods can be those of others."""
        for stint in self._open.values():
            stint.last = len(self._periods)
        self._open, self._wanted = {}, 0

    def shared_out(self) -> tuple[Floats, dict[User, float]]:
        """Return the watts above `idle` in each period, and the joules of each user who had any share."""
        seconds, step, span, cores, wanted = np.array(self._periods, float).reshape(-1, 5).T
        own, load, *bounds = np.array(list(map(astuple, self._stints)), float).reshape(-1, 4).T
        # Nobody has a share of a period in which all the workers are off.
        powered = cores.nonzero()[0]
        first, last = (powered.searchsorted(each) for each in bounds)
        sharing = (first < last).nonzero()[0]
        users = Categories.of(map(self._users.__getitem__, sharing.tolist()))
        extra, joules = np.zeros(len(seconds)), np.zeros(len(users.values))
        batches = (last - first)[sharing].cumsum() // _PAIRS_AT_ONCE
        for batch in np.split(np.arange(len(sharing)), np.diff(batches).nonzero()[0] + 1):
            which, places = spanned(first[sharing[batch]], last[sharing[batch]])
            stints, periods = sharing[batch][which], powered[places]
            total = wanted[periods]
            watts = step[periods] * own[stints] / total + span[periods] * load[stints] / np.maximum(
                total, cores[periods]
            )
            # These add one term after another, so the sums do not depend on the size of a batch.
            np.add.at(extra, periods, watts)
            np.add.at(joules, users.codes[batch].astype(np.intp)[which], watts * seconds[periods])
        return extra, dict(zip(users.values, joules.tolist(), strict=True))
