"""The policies that choose the sources and paths of files in the models with reservations."""

from collections.abc import Sequence
from math import inf

from pydantic import Field

from actors.platform.links import Hop, Link, Route
from actors.plugin.policy import Policy
from actors.plugin.quantities import Count, Period
from actors.plugin.registry import register
from actors.scheduling.reserved.paths import Need, Paths
from tokens import Address


class DataPolicy(Policy):
    """A data policy chooses the sources and paths of files in the models with reservations. Define `route`."""

    kind = "data_scheduler"
    whole_batch = False
    """Whether it gets the files of all waiting requests together, and not those of one request at a time."""

    class Settings(Policy.Settings):
        period: Period | None = Field(
            None, description="Requests are gathered for this long, or by default scheduled at once."
        )

    def route(self, needs: Sequence[Need], paths: Paths) -> None:
        """Give each need its flows, with `paths.take`. A need that gets none fails its request."""
        raise NotImplementedError


@register
class MinDelay(DataPolicy):
    """Gives each file in turn the path of least delay, from any replica, that has the rate which the file needs."""

    name = "min-delay-fpf"

    def route(self, needs: Sequence[Need], paths: Paths) -> None:
        for need in needs:
            if flow := paths.fitting(need):
                paths.take(need, [flow])


@register
class MinDelayMostOverbookedFirst(MinDelay):
    """Routes a batch independently, takes the largest requests off overbooked links, and retries those last."""

    name = "min-delay-fpf-moff"
    whole_batch = True

    def route(self, needs: Sequence[Need], paths: Paths) -> None:
        flows = {need: flow for need in needs if (flow := paths.fitting(need))}
        for need, flow in flows.items():
            paths.take(need, [flow])
        displaced = []
        while flows:
            spare = {
                (need, hop): paths.free(hop, flow.start, flow.end) / paths.capacity(hop.link)
                for need, flow in flows.items()
                for hop in flow.route.hops
                if hop.link.bandwidth < inf and flow.size
            }
            overbooked = [key for key, share in spare.items() if share < -1e-11]
            if not overbooked:
                break
            _, busiest = min(overbooked, key=spare.__getitem__)
            largest = max((need for need, hop in overbooked if hop == busiest), key=lambda need: flows[need].rate)
            paths.give_back(largest)
            displaced.append(largest)
            del flows[largest]
        super().route(displaced, paths)


@register
class DisjointPaths(DataPolicy):
    """Splits each file over up to k least-delay paths that share no link between routers, by their free bandwidth."""

    name = "kdp-bsmp"

    class Settings(DataPolicy.Settings):
        k: Count = Field(3, description="A file is split over at most this many paths.")

    def route(self, needs: Sequence[Need], paths: Paths) -> None:
        for need in needs:
            ways = self._ways(need, paths) if need.file.size else []
            total = sum(room for _, _, room in ways)
            if need.file.size <= total < inf and ways:
                left = need.file.size
                for source, route, room in ways:
                    part = min(round(left * min(room / total, 1)), int(room))
                    left, total = left - part, max(total - room, 1)
                    paths.take(need, [need.flow(source, route, part)] if part else [])
                if not left:
                    continue
                paths.give_back(need)
            if flow := paths.fitting(need):  # nothing to split, or the paths found were the narrow ones
                paths.take(need, [flow])

    def _ways(self, need: Need, paths: Paths) -> list[tuple[Address, Route, float]]:
        """Return each path's source and route, with the bytes that it could carry in time beside those before it."""
        ways: list[tuple[Address, Route, float]] = []
        used: set[Link] = set()

        def usable(hop: Hop) -> bool:
            return hop.link not in used and paths.free(hop, need.start, need.due) >= paths.capacity(hop.link) * 1e-6

        while len(ways) < self.settings.k and (found := paths.least_delay(need, usable)):
            source, route = found
            room = paths.width(route, need.start, need.due) * (need.due - need.start - route.latency)
            if not 1 <= room < inf or any(route == earlier for _, earlier, _ in ways):
                break
            ways.append((source, route, room))
            used.update(link for link, _ in route.hops if paths.is_core(link))
            paths.take(need, [need.flow(source, route, int(room))])
        paths.give_back(need)
        return ways
