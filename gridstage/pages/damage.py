"""What each failure cost: the attempts that were lost to it, and the work that they had done."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from actors.records import FailureRow
from director import not_after, tolerance
from gridstage.analysis.reckoning import Reckoning
from gridstage.results.run import RunData

_MOST_LOOKED_BACK = 50


@dataclass
class Damage:
    """This has the attempts and the work that one failure cost, and when the first of them was known to be lost."""

    failure: FailureRow | None
    """None for what no failure accounts for, such as an attempt that a false suspicion ended."""
    attempts: int = 0
    core_seconds: float = 0.0
    first_loss: float | None = None


def damage_of(results: RunData) -> list[Damage]:
    """Return a row for each failure, and a last one for the rest. Together they have the summary's losses and waste."""
    attempts, numbers = results.attempts, results.attempts.rows_in(results.submissions, "job")
    troubled = [
        results.losses.rows_in(results.submissions, "job"),
        numbers[~attempts.categories("status").among("done")],
    ]
    is_troubled = np.zeros(len(results.submissions) + 1, bool)
    is_troubled[np.concatenate(troubled)] = True
    tries = defaultdict(list)
    saved = dict(zip(*(each.tolist() for each in Reckoning.of(results).saved), strict=True))
    if results.losses or results.summary["wasted_core_seconds"]:
        for number, attempt in attempts.rows_where(is_troubled[numbers]):
            # From here on, an attempt's computing is only what no later attempt resumed from.
            tries[attempt.job].append(attempt._replace(computing=attempt.computing - saved.get(number, 0.0)))
    since = {row.job: row.submit for _, row in results.submissions.rows_where(is_troubled[:-1])}
    ledger = _Ledger(results, Dependencies(results, since))
    blamed: dict[tuple[str, int], Damage] = {}
    for loss in results.losses:
        attempt = next((each for each in reversed(tries[loss.job]) if each.attempt == loss.attempt), None)
        row = ledger.behind(loss.job, loss.element, since[loss.job], loss.time, attempt)
        row.attempts += 1
        row.first_loss = loss.time if row.first_loss is None else row.first_loss
        since[loss.job], blamed[loss.job, loss.attempt] = loss.time, row
    for job, own in tries.items():
        for attempt in (each for each in own if each.status != "done" and each.computing):
            row = blamed.get((job, attempt.attempt)) or ledger.behind(
                job, attempt.element, attempt.arrived, attempt.finish, attempt
            )
            row.core_seconds += attempt.cores * attempt.computing
    return ledger.rows


class Dependencies:
    """This finds what a job needs beyond the site that runs it. It answers only for the `jobs` that it is given."""

    def __init__(self, results: RunData, jobs: Container[str]) -> None:
        self._results = results
        self._jobs = jobs

    @cached_property
    def _inputs(self) -> dict[str, list[str]]:
        inputs = defaultdict(list)
        for job, file in self._results.requests.zipped("job", "file"):
            if job in self._jobs:
                inputs[job].append(file)
        return inputs

    @cached_property
    def _homes(self) -> dict[str, str | None]:
        submissions = self._results.submissions.zipped("job", "origin", "user")
        return {
            job: origin or self._results.grid.users.get(user) for job, origin, user in submissions if job in self._jobs
        }

    def of(self, job: str, site: str | None) -> Iterator[str]:
        """Yield the other sites, stores and links that an attempt at `site` depends on."""
        grid = self._results.grid
        stores = [store for file in self._inputs[job] for store in grid.masters.get(file, ())]
        yield from stores
        for other in dict.fromkeys([grid.services, self._homes.get(job), *map(grid.site_of, stores)]):
            if other and site and other != site:
                yield other
                yield from (name for hop in grid.topology.between(other, site).hops for name in hop.link.names)


class _Ledger:
    """The ledger has a row of damage for each failure, and finds the one to which a lost attempt is put down."""

    def __init__(self, results: RunData, dependencies: Dependencies) -> None:
        self._results = results
        self.rows = [*map(Damage, results.failures), Damage(None)]
        self._by_target: dict[str, list[tuple[FailureRow, Damage]]] = defaultdict(list)
        for failure, row in zip(results.failures, self.rows, strict=False):
            self._by_target[failure.target].append((failure, row))
        self._dependencies = dependencies

    def behind(self, job: str, element: str | None, since: float, until: float, attempt: Any) -> Damage:
        """Find the failure that threw the attempt off its cores, or else the nearest one between these times."""
        grid = self._results.grid
        site = grid.site_of(element) if element else None
        at_the_element = self._overlapping([element or "", site or ""], since, until)
        if attempt is not None and attempt.status == "lost":
            workers = {share.partition("x")[0] for share in attempt.workers.split()}
            for failure, row in reversed(at_the_element):
                is_hit = not failure.workers or not workers or workers.intersection(failure.workers.split())
                if is_hit and abs(failure.start - attempt.finish) <= tolerance(attempt.finish):
                    return row
        whole = [each for each in at_the_element if not each[0].workers]
        found = whole or self._overlapping(self._dependencies.of(job, site), since, until) or at_the_element
        return found[0][1] if found else self.rows[-1]

    def _overlapping(self, targets: Iterable[str], since: float, until: float) -> list[tuple[FailureRow, Damage]]:
        """Return the recent failures of these targets that overlap the time, with their damage and the latest first."""
        found = []
        for own in (self._by_target.get(target, []) for target in dict.fromkeys(targets)):
            end = bisect_right(own, until + tolerance(until), key=lambda each: each[0].start)
            recent = own[max(end - _MOST_LOOKED_BACK, 0) : end]
            found += [each for each in recent if not_after(since, inf if each[0].finish is None else each[0].finish)]
        return sorted(found, key=lambda each: -each[0].start)
