"""The path of an input from a storage element to each compute element, in the form that estimates need."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actors.platform.fan import Fan
from actors.platform.fitting import Column, Fitting
from actors.platform.hardware import ComputeSpec, StorageSpec
from actors.platform.links import Hop, Route
from actors.platform.memo import Memo
from actors.platform.topology import Topology
from tokens import Address, Endpoint

_CELLS = 2**17
_LOCAL_HOPS = 2
"""A row has room at least for a storage element's link and a backbone."""


class StagingPath(NamedTuple):
    """An input takes this path to an element's fastest worker, through the site's cache if there is one."""

    latency: float
    pace: float
    """The seconds that one byte takes."""
    hops: tuple[int, ...]
    """The numbers of the hops on the path that other transfers share."""


class StagingPaths(NamedTuple):
    """This holds a `StagingPath` for each compute element, one in each row. Short rows of hops are padded with 0.

    Hops lie in memory column by column, since numpy is slow to reduce many short rows.
    """

    latency: Column
    pace: Column
    hops: NDArray[np.intp]

    def only(self, rows: NDArray[np.bool_]) -> "StagingPaths":
        """Return new paths that are like these in some rows, and empty in the others."""
        return StagingPaths(self.latency * rows, self.pace * rows, self.hops * rows[:, None])


def quickest_of(choices: Sequence[StagingPaths], size: int, rows: NDArray[np.bool_]) -> StagingPaths:
    """Return for some rows the first of the paths that would deliver that many bytes soonest. The others are empty."""
    if len(choices) == 1 or not rows.any():
        return choices[0].only(rows)
    times = np.array([each.latency for each in choices]) + size * np.array([each.pace for each in choices])
    quickest = times.argmin(axis=0)
    parts = [choices[index].only(rows & (quickest == index)) for index in set(quickest[rows].tolist())]
    hops = np.zeros((len(rows), max(part.hops.shape[1] for part in parts)), np.intp, order="F")
    for part in parts:
        hops[:, : part.hops.shape[1]] += part.hops
    return StagingPaths(np.sum([part.latency for part in parts], 0), np.sum([part.pace for part in parts], 0), hops)


class StagingRoutes:
    """This finds and remembers the paths of inputs, from each holder to one compute element or to all of them."""

    def __init__(
        self,
        topology: Topology,
        fitting: Fitting,
        storage: Mapping[Address, StorageSpec],
        caches: Mapping[str, StorageSpec],
        prefetches: bool,
    ) -> None:
        """Number the shared hops. `caches` has the largest storage element of each site that keeps fetched files."""
        self._topology = topology
        self._elements = elements = fitting.elements
        self._storage = storage
        self._caches = caches
        links = [*topology.links, *(link for element in topology.inside.values() for link in element.links(None))]
        hops = dict.fromkeys(link.hop(forward) for link in links if link.sharing != "none" for forward in (True, False))
        self._numbers: dict[Hop, int] = {hop: number for number, hop in enumerate(hops, 1)}
        self.hop_paces = [0.0, *(1 / hop.link.idle_bandwidth for hop in hops)]
        """The seconds that one byte takes on each hop, by the hop's number."""
        self.cache_sizes = [caches[each.site].capacity if each.site in caches else -1 for each in elements]
        """For each compute element, the largest file that its site could keep."""
        self.prefetches = [prefetches and size > 0 for size in self.cache_sizes]
        """For each compute element, whether inputs come while their job queues."""
        self.to_one = Memo(self._find_path)
        """The path for a holder and the position of one compute element."""
        self.remembered = max(_CELLS // (len(elements) + 1), 16)
        """How many values that have a row for each element are worth keeping."""
        self.to_all = Memo(self._find_paths, self.remembered)
        """The paths from a holder to all the compute elements."""

    def _find_path(self, key: tuple[Address, int]) -> StagingPath:
        holder, element = self._storage[key[0]], self._elements[key[1]]
        source = Endpoint(holder.site, holder.address)
        if holder.site == element.site:
            return self._path(self._topology.route(source, element.reader))
        first_end, second_leg = self._legs(element)
        return self._path(self._topology.route(source, first_end), second_leg)

    def _legs(self, element: ComputeSpec) -> tuple[Endpoint, Route]:
        """Return where a file from another site goes first, and its route from there to the worker."""
        cache = self._caches.get(element.site)
        if cache is None or not cache.capacity:
            return element.reader, Route(())
        middle = Endpoint(cache.site, cache.address)
        return middle, self._topology.route(middle, element.reader)

    def _path(self, *legs: Route) -> StagingPath:
        return StagingPath(
            sum([leg.latency for leg in legs]),
            sum([1 / leg.bandwidth for leg in legs]),
            tuple([self._numbers[hop] for leg in legs for hop in leg.hops if hop in self._numbers]),
        )

    @cached_property
    def _last_parts(self) -> tuple[Fan, StagingPaths, NDArray[np.intp]]:
        """What is the same from all other sites: the first legs, the second legs, and the hops past the gates."""
        legs = list(map(self._legs, self._elements))
        fan = Fan(self._topology, [end for end, _ in legs])
        hops = _columns([self._path(tail, second) for tail, (_, second) in zip(fan.tails, legs, strict=True)]).hops
        return fan, _columns([self._path(second) for _, second in legs]), hops

    def _find_paths(self, holder: Address) -> StagingPaths:
        """Find a holder's paths to all elements, by joining its routes to the gates with the parts past the gates."""
        site, (fan, second, last_hops) = self._storage[holder].site, self._last_parts
        latency, pace = fan.columns(heads := fan.heads(Endpoint(site, holder)))
        first_hops = _columns(list(map(self._path, heads))).hops
        width = max(first_hops.shape[1] + last_hops.shape[1], _LOCAL_HOPS)
        hops = np.zeros((len(fan.rows), width), np.intp, order="F")
        for column, own in zip(hops.T, [*first_hops.T.take(fan.rows, axis=1), *last_hops.T], strict=False):
            column[:] = own
        paths = StagingPaths(latency + second.latency, pace + second.pace, hops)
        for position in fan.at[site]:
            local, hops[position] = self._find_path((holder, position)), 0
            paths.latency[position], paths.pace[position], hops[position, : len(local.hops)] = local
        return paths


def _columns(paths: Sequence[StagingPath]) -> StagingPaths:
    """Turn a list of paths into columns."""
    width = max([len(path.hops) for path in paths], default=0)
    hops = np.array([path.hops + (0,) * (width - len(path.hops)) for path in paths], np.intp).reshape(len(paths), width)
    return StagingPaths(np.array([path.latency for path in paths]), np.array([path.pace for path in paths]), hops)
