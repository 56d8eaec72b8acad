"""Which compute elements could ever run a job."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from actors.platform.hardware import ComputeSpec, WorkerGroup
from actors.platform.memo import Memo
from actors.plugin import units
from tokens import Job

Column: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.intp]
Sites: TypeAlias = tuple[str, ...]
Kind: TypeAlias = tuple[int, int, str | None, Sites, tuple[str, ...], Sites, Sites, float]
"""A job's kind is all that decides where it can run.

That is its cores, memory, site, sites with a runtime, VOs, sites out of reach and allowed sites, and the longest
`max_walltime` that is too short for it. The memory is the least that leaves as few cores of each worker usable.
"""


def cells_of(column: Column) -> Any:
    """Return a view of a column, whose single cells are much quicker to read and to write than the array's."""
    return column.data


class Candidates(NamedTuple):
    """These are the positions of the elements that could run a job, and the speed that it would have at each.

    Policies get these very arrays, so they are read-only.
    """

    positions: Positions
    speeds: Column

    @classmethod
    def of(cls, positions: Positions, speeds: Column) -> "Candidates":
        """Return the elements whose speed is above 0."""
        able = cls(positions[speeds > 0], speeds[speeds > 0])
        able.positions.flags.writeable = able.speeds.flags.writeable = False
        return able


NO_CANDIDATES = Candidates.of(np.empty(0, np.intp), np.empty(0))


class Fitting:
    """This knows which of the grid's compute elements are large enough for a job, and allowed to run it.

    An element's position is its place in `elements`.
    """

    def __init__(
        self, elements: Sequence[ComputeSpec], vos: Mapping[str, str], user_vos: Mapping[str, Sequence[str]]
    ) -> None:
        self.elements = elements
        self.position = {element.address: position for position, element in enumerate(elements)}
        self.at_site: dict[str, list[int]] = {site: [] for site in vos}
        for position, element in enumerate(elements):
            self.at_site[element.site].append(position)
        first_with: dict[tuple[WorkerGroup, ...], int] = {}
        self.twin = [first_with.setdefault(each.groups, position) for position, each in enumerate(elements)]
        """For each element, the position of the first with the same workers, so that like elements share results."""
        self.by_vo = Memo(self._find_able, 2048)
        """For a kind of job, this has the elements that could run it, in each of its user's VOs that has any."""
        self._vos = vos
        self._user_vos: dict[str | None, tuple[str, ...]] = {user: tuple(own) for user, own in user_vos.items()}
        groups = [group for each in elements for group in each.groups]
        self._worker_sizes = {(group.memory, group.cores) for group in groups if group.memory is not None}
        self._least_alike = Memo(self._find_least_alike, 4096)
        self._walltimes = sorted({0.0, *(each.max_walltime or 0.0 for each in elements)})

    def kind_of(self, job: Job) -> Kind:
        """Return the job's `Kind`. Jobs whose memories and wall times differ share one if they fit alike."""
        return (
            job.cores,
            job.memory and self._least_alike[job.memory // job.cores] * job.cores,
            job.site,
            tuple(dict(job.site_runtimes)) if job.site_runtimes else (),
            self._user_vos.get(job.user, ()),
            job.out_of_reach,
            job.sites,
            self._walltimes[bisect_left(self._walltimes, job.walltime) - 1] if job.walltime else 0.0,
        )

    def could_run(self, job: Job) -> bool:
        """Say whether any element could ever run the job."""
        return bool(self.by_vo[self.kind_of(job)])

    def able(self, job: Job) -> list[tuple[ComputeSpec, float]]:
        """Return all the elements that could run the job, each with the job's speed there."""
        by_vo = self.by_vo[self.kind_of(job)]
        pairs = (zip(each.positions.tolist(), each.speeds.tolist(), strict=True) for each in by_vo)
        return [(self.elements[position], speed) for own in pairs for position, speed in own]

    def expected_times(self, job: Job, positions: Positions, speeds: Column) -> Column:
        """Return the job's expected computing time at each of these elements, where it has these speeds."""
        sites = [self.elements[each].site for each in positions.tolist()] if job.site_runtimes else ()
        return job.expected_times(sites, speeds)

    def _find_least_alike(self, each: int) -> int:
        """Return the least memory for a core that leaves as few cores of every worker usable as `each` does."""
        short = [memory for memory, cores in self._worker_sizes if each * cores > memory]
        return max([memory // (memory // each + 1) + 1 for memory in short], default=0)

    def _find_able(self, kind: Kind) -> list[Candidates]:
        """Find the elements that a kind of job may use and that are large enough, for each of its user's VOs."""
        cores, memory, site, sites, own_vos, out_of_reach, named, too_short = kind
        positions: Sequence[int] = range(len(self.elements))
        if site is not None or sites:
            allowed = sites if site is None else [site] * (not sites or site in sites)
            positions = sorted(position for each in allowed for position in self.at_site[each])
        if out_of_reach:
            positions = sorted(set(positions).difference(*(self.at_site[each] for each in out_of_reach)))
        if named:
            positions = [each for each in positions if self.elements[each].site in named]
        if too_short:
            positions = [each for each in positions if (self.elements[each].max_walltime or inf) > too_short]
        vos: Sequence[str | None] = (site is None and not named and own_vos) or [None]
        found, speed_at = [], Memo[int, float](lambda twin: self.elements[twin].speed_for(cores, memory))
        for vo in vos:
            own = positions if vo is None else [each for each in positions if self._vos[self.elements[each].site] == vo]
            speeds = np.array([speed_at[self.twin[each]] for each in own])
            if speeds.any():
                found.append(Candidates.of(np.array(own, dtype=np.intp), speeds))
        return found


def why_nothing_fits(job: Job) -> str:
    """Return the reason for rejecting a job that no element could ever run."""
    where = f" at {job.site}" if job.site else f" at {' or '.join(job.sites)}" if job.sites else ""
    where += " at a site with a runtime for it" if job.site_runtimes else ""
    where += " with a route to the services, its inputs and its user" if job.out_of_reach else ""
    memory = f" and {units.SIZE.format(job.memory)} of memory" if job.memory else ""
    time = "" if job.walltime is None else f" for a wall time of {job.walltime:g} s"
    return f"no compute element{where} can give {job.cores} core{'s' * (job.cores > 1)}{memory}{time}"
