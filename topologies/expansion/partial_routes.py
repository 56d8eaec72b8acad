"""What follows for jobs and data where a platform has no route between some of its sites."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from msgspec.structs import replace

from actors import Hop, Link, Platform
from actors.jobs.workload import Workload
from actors.platform.links import NO_ROUTE
from actors.platform.topology import DeclaredRoutes
from tokens import Job, Workflow
from topologies.errors import ScenarioError

_SITES_NAMED = 5


class PartialRoutes:
    """This keeps each job off the sites that lack a route which it needs, and relays whatever else must pass."""

    def __init__(self, declared: DeclaredRoutes, sites: Sequence[str], services: str) -> None:
        self._declared = declared
        self._sites = sites
        self._services = services
        self._joined = cache(self._has_both_ways)
        self._ways = {services: [services]}
        """The fewest sites that lead from the services to each site, if any do."""
        reached, others = [services], [site for site in sites if site != services]
        for site in reached:
            for other in others:
                if self._has_both_ways(site, other):
                    self._ways[other] = [*self._ways[site], other]
                    reached.append(other)
            others = [other for other in others if other not in self._ways]

    @property
    def links(self) -> dict[str, Link]:
        """The link that stands between sites which nothing joins, if there are such sites."""
        return {NO_ROUTE.name: NO_ROUTE} if len(self._ways) < len(self._sites) else {}

    def route(self, source: str, destination: str) -> tuple[Hop, ...] | None:
        """Return the platform's own route, or else a chain of them through other sites."""
        if (own := self._declared(source, destination)) is not None:
            return own
        if source not in self._ways or destination not in self._ways:
            return (NO_ROUTE.hop(True),)
        up, down = self._ways[source], self._ways[destination]
        common = sum(one == other for one, other in zip(up, down, strict=False))
        chain = [*reversed(up[common - 1 :]), *down[common:]]
        return tuple(hop for pair in pairwise(chain) for hop in self._declared(*pair) or ())

    def is_served(self, site: str) -> bool:
        """Say whether routes join the site to the services, both ways."""
        return self._joined(self._services, site)

    def notes(self) -> list[str]:
        """Return the notes that tell the user what the missing routes mean."""
        cut_off = [site for site in self._sites if not self.is_served(site)]
        named = ", ".join(cut_off[:_SITES_NAMED]) + ", ..." * (len(cut_off) > _SITES_NAMED)
        return [
            "some sites have no route between them; a job runs only where routes bring it its inputs and return its "
            "output, and other data, such as a workflow's, is relayed through the sites between",
            *[f"no job runs at {named}, for lack of a route to the services at {self._services}"] * bool(cut_off),
        ]

    def restricted(self, workload: Workload, grid: Platform) -> Workload:
        """Return the workload with the sites that each job cannot use."""

        @cache
        def beyond(needs: frozenset[tuple[str, ...]]) -> tuple[str, ...]:
            """Return the sites that are not joined to one site of each group."""
            return tuple(
                site for site in self._sites if not all(any(self._joined(site, end) for end in ends) for ends in needs)
            )

        def out_of_reach(job: Job) -> tuple[str, ...]:
            home = grid.home_of(job)
            if not self.is_served(job.origin or home):
                return tuple(self._sites)
            holders = [_holding(grid.masters.get(file.name, ()), grid) for file in job.inputs]
            return beyond(frozenset(filter(None, [(self._services,), (home,) * bool(job.output), *holders])))

        jobs, triggered = (
            own.with_column("out_of_reach", list(map(out_of_reach, own))) for own in (workload.jobs, workload.triggered)
        )
        workflows = []
        for workflow in workload.workflows:
            if grid.rules.handoff == "direct":
                self._require_routes_of_pinned(workflow)
            tasks = tuple(replace(task, out_of_reach=out_of_reach(task)) for task in workflow.tasks)
            workflows.append(Workflow(workflow.name, tasks, workflow.edges, workflow.order))
        return dataclasses.replace(workload, jobs=jobs, workflows=workflows, triggered=triggered)

    def _require_routes_of_pinned(self, workflow: Workflow) -> None:
        for edge in workflow.edges:
            if edge.parent is not None and edge.size:
                parent, child = workflow.tasks[edge.parent], workflow.tasks[edge.child]
                if parent.site and child.site and not self._joined(parent.site, child.site):
                    cause = f"no route joins {parent.site} and {child.site}, where {parent.name} and {child.name} are"
                    raise ScenarioError(f"{cause}; add one, or set policies.handoff to via-broker")

    def _has_both_ways(self, one: str, other: str) -> bool:
        return one == other or None not in (self._declared(one, other), self._declared(other, one))


def _holding(elements: Sequence[str], grid: Platform) -> tuple[str, ...]:
    return tuple(grid.storage[element].site for element in elements)
