"""The broker `best-fit` for Model III, which is Gridstage's own and not one of DGridSim's."""

from collections.abc import Sequence
from math import inf

from pydantic import Field

from actors.platform.links import Hop
from actors.plugin.quantities import Number
from actors.plugin.registry import register
from actors.scheduling.reserved.choices import Choices
from actors.scheduling.reserved.cores import Window
from actors.scheduling.reserved.window_policies import CoreBrokerPolicy
from tokens import Job


@register
class BestFit(CoreBrokerPolicy):
    """Tries each site's fastest core that is free in time, first where the job would take least from later jobs."""

    name = "best-fit"
    needs_paths = True

    class Settings(CoreBrokerPolicy.Settings):
        steepness: Number = Field(
            4, le=100, description="A link's price grows with its reserved share, raised to this power."
        )
        compute: Number = Field(
            0.001, description="A core-second has this price, where a second of a full link costs 1."
        )

    def rank(self, job: Job, choices: Choices) -> Sequence[Window]:
        windows = choices.fastest()
        horizon = max((window.start for window in windows), default=choices.now)
        prices: dict[Hop, float] = {}

        def price(hop: Hop) -> float:
            """Return a byte's price on the hop: the seconds that it takes, which count for more on a fuller link."""
            if hop not in prices:
                capacity = choices.paths.capacity(hop.link)
                contended = capacity < inf and hop.link.sharing != "none"
                full = 1 - choices.paths.free(hop, choices.now, horizon) / capacity if contended else 0.0
                prices[hop] = max(full, 0.1) ** self.settings.steepness / capacity
            return prices[hop]

        def cost(window: Window) -> float:
            staging = sum(file.size * sum(map(price, route.hops)) for file, route in choices.routes(window))
            return float(staging + self.settings.compute * job.cores * (window.end - window.start))

        return sorted(windows, key=cost)
