"""When each element could start a job, kept from one job to the next."""

from math import inf

import numpy as np

from actors.platform.fitting import Column, Fitting, cells_of
from actors.scheduling.queued.forecast import Forecast


class ReadyTimes:
    """This keeps the answers of all forecasts for jobs of one width, so that few need be asked for each new job.

    A job that wants more memory never starts sooner. So an answer that is the same for two amounts of memory holds for
    all between them.
    """

    def __init__(self, forecasts: list[Forecast], fitting: Fitting) -> None:
        self._forecasts = forecasts
        self._fitting = fitting
        self._times, self._good_until = np.zeros(len(forecasts)), np.full(len(forecasts), inf)
        self._least, self._most = np.zeros(len(forecasts)), np.zeros(len(forecasts))
        """Each answer is known to hold from the first of these amounts of memory to the second."""
        self._cells = tuple(map(cells_of, (self._times, self._good_until, self._least, self._most)))
        self._soonest_expiry = inf
        self._memory = 0
        """What the last job wanted, for which all answers hold."""
        self._shares: dict[int, int] = {}
        """The share of its memory that such a job takes, for each element that stands for its twins."""
        self.stale = set(range(len(forecasts)))
        """The positions of the elements of which the broker has learnt something since."""

    def for_job(self, cores: int, memory: int, now: float) -> Column:
        """Return when each element could start such a job. The column is only to be read, and not to be kept."""
        times, expiries, least, most = self._cells
        soonest_expiry, stale = self._soonest_expiry, self.stale
        if soonest_expiry < now:
            stale.update((self._good_until < now).nonzero()[0].tolist())
        doubtful = stale
        if memory != self._memory:
            doubtful = stale.union(((self._least > memory) | (self._most < memory)).nonzero()[0].tolist())
            self._memory, self._shares = memory, {}
        for position in doubtful:
            share = self._share_at(position, cores) if memory else 0
            time, expiry = self._forecasts[position].ready_at(cores, share, now)
            if position in stale or time != times[position]:
                times[position], least[position], most[position] = time, memory, memory
                expiries[position] = expiry
            else:
                (least if memory < least[position] else most)[position] = memory
                expiries[position] = min(expiry, expiries[position])
            if expiry < soonest_expiry:
                soonest_expiry = expiry
        stale.clear()
        self._soonest_expiry = soonest_expiry if soonest_expiry >= now else self._good_until.min()
        return self._times

    def _share_at(self, position: int, cores: int) -> int:
        twin = self._fitting.twin[position]
        if twin not in self._shares:
            self._shares[twin] = self._fitting.elements[twin].memory_share(cores, self._memory)
        return self._shares[twin]
