"""The sites to which one site's scheduler may pass jobs, and what it has heard of their load."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

_FULL = 2


class Buddies:
    """This knows a site's own load, and the last load heard of its buddies, which are the sites it may pass jobs to."""

    def __init__(
        self, site: str, sites_with_cores: Sequence[str], cores: int, settings: Any, random: np.random.Generator
    ):
        others = [each for each in sites_with_cores if each != site]
        self.levels = {others[index]: 0 for index in random.permutation(len(others))[: settings.buddies]}
        """Each buddy's last known level of load, in order of preference."""
        self._settings = settings
        self._cores = cores
        self._booked = 0

    @property
    def level(self) -> int:
        """Return how many of the two thresholds this site's load has reached."""
        load = self._booked / self._cores if self._cores else 0.0
        return int(load >= self._settings.low) + int(load >= self._settings.high)

    def count(self, cores: int) -> bool:
        """Add booked cores, or take them off with a negative number, and say whether that crosses a threshold."""
        before = self.level
        self._booked += cores
        return self.level != before

    def next_for(self, able: Collection[str], tried: Collection[str]) -> str | None:
        """Return the least loaded buddy among the `able` sites that has not been `tried`.

        Return None if there is no such buddy, or if the job has been passed on as often as it may be.
        """
        if len(tried) > self._settings.hops:
            return None
        open_to_it = [
            site for site, level in self.levels.items() if site in able and site not in tried and level < _FULL
        ]
        return min(open_to_it, key=self.levels.__getitem__, default=None)
