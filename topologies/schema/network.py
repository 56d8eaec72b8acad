"""The `network` section."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from actors import Bandwidth, Name, Period, Settings
from actors.platform.links import Sharing
from actors.plugin.distributions import Distribution, Drawn
from actors.plugin.quantities import BANDWIDTH, COUNT, DURATION, LOAD, WHOLE

DrawnBandwidth = Annotated[float | Distribution, Drawn(BANDWIDTH)]
DrawnDuration = Annotated[float | Distribution, Drawn(DURATION)]
DrawnLoad = Annotated[float | Distribution, Drawn(LOAD)]


class LinkKind(Settings):
    """The settings that every link has, however it is declared."""

    bandwidth: DrawnBandwidth = Field(description="The rate that a link can carry.")
    latency: DrawnDuration = Field(0.0, description="A link's delay, one way.")
    sharing: Sharing = Field("duplex", description="shared: both directions share; none: each flow has it all.")
    load: DrawnLoad | None = Field(None, description="The share that other traffic takes, in place of `background`.")


class LinkSpec(LinkKind):
    """One link between two sites or routers."""

    between: list[Name] = Field(min_length=2, max_length=2, description="Two sites or routers.")
    name: Name | None = Field(None, description="Default: a-b.")


class RouteSpec(Settings):
    """The links that transfers from one site to another take, in place of the shortest way."""

    source: Name = Field(alias="from", description="The site where it starts.")
    destination: Name = Field(alias="to", description="The site where it ends.")
    links: list[Name] = Field(min_length=1, description="Their names, in order.")
    symmetric: bool = Field(True, description="The way back takes the same links.")


class AccessSpec(LinkKind):
    """A link for each of some sites."""

    sites: list[Name] | None = Field(None, description="Default: all that no listed link or tier connects.")


class StarSpec(AccessSpec):
    """One router, with a link from each of the sites."""

    router: Name = Field("backbone", description="The name of the router at its centre.")


class AttachSpec(AccessSpec):
    """Links sites to routers in turn."""

    to: list[Name] | None = Field(None, min_length=1, description="Default: all routers.")


class TierSpec(LinkKind):
    """Sites that are linked in turn to those of the tier above. The top tier has only `sites`."""

    sites: list[Name] = Field(min_length=1, description="The sites of this tier.")
    bandwidth: DrawnBandwidth | None = Field(  # type: ignore[assignment]
        None, description="Of each link to the tier above. Required, except in the top tier."
    )


class RandomSpec(LinkKind):
    """A connected random graph of routers, with each site linked to a random one."""

    routers: Annotated[float | Distribution, Drawn(COUNT)] = Field(description="How many routers, numbered from 1.")
    links: Annotated[float | Distribution, Drawn(WHOLE)] | None = Field(
        None, description="Among the routers. Default: a tree."
    )
    access: AccessSpec | None = Field(None, description="The sites' links. Default: like the others.")


class BackgroundSpec(Settings):
    """Other traffic, on every link between sites and routers that gives no `load` of its own."""

    load: DrawnLoad = Field(description="The share of the bandwidth that it takes.")
    period: Period | None = Field(None, description="How often a random load is drawn again. Default: never.")

    @model_validator(mode="after")
    def _varies_if_periodic(self) -> Self:
        if self.period is not None and not isinstance(self.load, Distribution):
            raise ValueError("a period has no effect on a constant load; give a distribution, or no period")
        return self


class NetworkSpec(Settings):
    """The links between sites, which are listed, generated or read from a file."""

    file: str | None = Field(None, description="A Topology Zoo graph, in GraphML or GML.")
    default_bandwidth: Bandwidth | None = Field(None, description="For that file's links without a speed.")
    rename: dict[Name, Name] | None = Field(None, description="New names for that file's nodes, as {OLD: NEW}.")
    routers: list[Name] = Field([], description="Nodes that join links and are not sites.")
    links: list[LinkSpec] = Field([], description="Each joins two sites or routers.")
    routes: list[RouteSpec] = Field([], description="Each fixes the links from one site to another.")
    star: StarSpec | None = Field(None, description="One router with a link to each site.")
    tiers: list[TierSpec] = Field(
        [], description="A tree, from the top: each site is linked to one of the tier above, in turn."
    )
    random: RandomSpec | None = Field(
        None, description="A connected random graph of routers, with each site linked to a random one."
    )
    attach: AttachSpec | None = Field(None, description="Links sites to routers in turn.")
    background: BackgroundSpec | None = Field(
        None, description="Other traffic, on every link between sites and routers that gives no `load` of its own."
    )

    @model_validator(mode="after")
    def _leaves_nothing_unused(self) -> Self:
        if self.default_bandwidth is not None and self.file is None:
            raise ValueError("default_bandwidth is for the links of a file, and there is none")
        if self.rename and self.file is None:
            raise ValueError("rename is for the nodes of a file, and there is none")
        if self.tiers:
            top, *lower = self.tiers
            if top != TierSpec(sites=top.sites) or not lower or any(tier.bandwidth is None for tier in lower):
                raise ValueError("the first of the tiers has only sites; each of one or more below needs a bandwidth")
        return self
