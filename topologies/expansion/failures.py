"""Writing out the sources of failures."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from actors import ComputeSpec, StorageSpec, Topology
from actors.failures.sources import FailureSource, Listed, Recurring, choose_workers
from actors.plugin.settings import suggest
from tokens import Outage
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, blaming
from topologies.expansion.draws import Draws
from topologies.expansion.names import Namespace
from topologies.formats import imports_as_format_1
from topologies.readers.availability import read_availability
from topologies.schema.failures import FailureSpec
from topologies.schema.workload import Pick

_UNIX_TIME = 5e8


class FailureExpansion:
    """This turns the entries under `failures` into sources of outages, each with its targets looked up."""

    def __init__(
        self,
        sites: Namespace,
        compute: Mapping[str, ComputeSpec],
        storage: Mapping[str, StorageSpec],
        topology: Topology,
        seed: int,
    ) -> None:
        self._sites = sites
        self._compute = compute
        self._storage = storage
        self._links = dict.fromkeys(name for link in topology.links for name in link.names)
        self._seed = seed
        self._listed = 0

    def expand(self, specs: Sequence[FailureSpec], document: Map) -> list[FailureSource]:
        """Return the sources of all the entries. Raises ScenarioError."""
        sources: list[FailureSource] = []
        for index, spec in enumerate(specs):
            place, draws = place_of(document, "failures", index), Draws(self._seed, f"failures/{index}")
            with blaming(place, f"failures.{index}"):
                if spec.trace is not None:
                    sources.append(self._from_trace(spec, Path(spec.trace), draws, imports_as_format_1(document)))
                elif spec.at is not None:
                    sources.append(Listed(self._scripted(spec, draws, place)))
                else:
                    sources += self._recurring(spec, index)
        return sources

    def _from_trace(self, spec: FailureSpec, path: Path, draws: Draws, as_format_1: bool) -> Listed:
        listed: list[tuple[float, Outage]] = []
        for row, place in read_availability(path, as_format_1):
            with blaming(place, "failure"):
                own = self._scripted(row, draws.within(str(len(listed))), place)
            listed += [
                (time, Outage(each.target, each.duration, each.workers, spec.replicas == "lost")) for time, each in own
            ]
        if not listed:
            raise ValueError(f"{path.name} lists no outage")
        if min(time for time, _ in listed) >= _UNIX_TIME:
            raise ValueError(f"the times in {path.name} look like Unix times; count them from the start of the run")
        self._check_replicas(spec, {outage.target for _, outage in listed})
        return Listed(listed)

    def _scripted(self, spec: FailureSpec, draws: Draws, place: Place | None) -> list[tuple[float, Outage]]:
        """Return an outage for each target or, in a burst, as many as are drawn, each on a target that is chosen
        afresh.
        """
        assert spec.target is not None
        targets = self._targets(spec)
        if spec.count is not None or isinstance(spec.target, Pick):
            count = draws.values("count", 1 if spec.count is None else spec.count, 1)[0]
            limits.within(limits.FAILURES, count, "failures", place)
            pick = spec.target if isinstance(spec.target, Pick) else Pick(among=spec.target)
            targets = [target for (target,) in draws.picks("target", pick, targets, [1] * count)]
        self._listed += len(targets)
        limits.within(limits.FAILURES, self._listed, "failures", place)
        columns = [draws.values(key, getattr(spec, key), len(targets)) for key in ("at", "duration", "workers")]
        random = draws.stream("which workers") if spec.workers is not None else None
        listed = []
        for target, time, duration, workers in zip(targets, *columns, strict=True):
            if random is not None and not isinstance(workers, list):
                workers = choose_workers(workers, self._compute[target].workers, random)
            listed.append((time, Outage(target, duration, workers and tuple(workers), spec.replicas == "lost")))
        return listed

    def _recurring(self, spec: FailureSpec, index: int) -> list[FailureSource]:
        assert spec.time_to_failure is not None
        assert spec.time_to_repair is not None
        for value in (spec.time_to_failure, spec.time_to_repair, spec.workers):
            Draws(self._seed, "failures").values("trial", value, 100)
        workers: Any = tuple(spec.workers) if isinstance(spec.workers, list) else spec.workers
        return [
            Recurring(
                target,
                spec.time_to_failure,
                spec.time_to_repair,
                workers,
                self._compute[target].workers if target in self._compute else 0,
                spec.replicas == "lost",
                self._seed,
                f"failures/{index}/{target}",
            )
            for target in self._targets(spec)
        ]

    def _targets(self, spec: FailureSpec) -> list[str]:
        names = spec.target.among if isinstance(spec.target, Pick) else spec.target or []
        targets = [target for name in names for target in self._resolve(name)]
        if not targets:
            raise ValueError("target is empty")
        for target in targets if spec.workers is not None else ():
            if target not in self._compute:
                raise ValueError(
                    f"workers is for a compute element, such as {next(iter(self._compute), 'a.ce')}, and not {target}"
                )
            most = max(spec.workers, default=-1) + 1 if isinstance(spec.workers, list) else spec.workers
            if isinstance(most, int) and not 0 < most <= self._compute[target].workers:
                raise ValueError(f"{target} has {self._compute[target].workers} workers, numbered from 0")
        self._check_replicas(spec, targets)
        return targets

    def _check_replicas(self, spec: FailureSpec, targets: Container[str]) -> None:
        if spec.replicas == "lost" and not any(
            each.address in targets or each.site in targets for each in self._storage.values()
        ):
            raise ValueError("replicas is for storage, and no target has any")

    def _resolve(self, name: str) -> list[str]:
        """Return the targets that a name stands for. A group of sites stands for each, also in an element's address."""
        is_site = self._sites.spelt(name) in self._sites
        if is_site and name in self._links:
            raise ValueError(f"{name} is both a site and a link; rename the link")
        if is_site:
            return self._sites.all([name])
        if name in self._compute or name in self._storage or name in self._links:
            return [name]
        for cut in (
            index for index, sign in enumerate(name) if sign == "." and self._sites.spelt(name[:index]) in self._sites
        ):
            elements = [site + name[cut:] for site in self._sites.all([name[:cut]])]
            if all(each in self._compute or each in self._storage for each in elements):
                return elements
        known = [*self._compute, *self._storage, *self._sites.members, *self._links]
        raise ValueError(f"there is no site, element or link {name!r}; {suggest(name, known)}")
