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
    """Every link has these settings, however it is declared."""

    bandwidth: DrawnBandwidth = Field(description="A link carries data at this rate.")
    latency: DrawnDuration = Field(0.0, description="A link delays data by this much in each direction.")
    sharing: Sharing = Field(
        "duplex",
        description="The bandwidth is for each direction (duplex), for both (shared) or for each transfer (none).",
    )
    load: DrawnLoad | None = Field(
        None, description="Other traffic takes this share of a link, in place of `network.background`."
    )


class LinkSpec(LinkKind):
    """A link joins two sites or routers."""

    between: list[Name] = Field(min_length=2, max_length=2, description="The link joins these two sites or routers.")
    name: Name | None = Field(
        None, description="The link has this name, which by default is that of its ends, as in a-b."
    )


class RouteSpec(Settings):
    """A route lists the links that transfers from one site to another take, in place of the shortest way."""

    source: Name = Field(alias="from", description="The route starts at this site.")
    destination: Name = Field(alias="to", description="The route ends at this site.")
    links: list[Name] = Field(min_length=1, description="The route takes these links, in order.")
    symmetric: bool = Field(True, description="If true, the way back takes the same links.")


class AccessSpec(LinkKind):
    """These keys give a link to each of some sites."""

    sites: list[Name] | None = Field(
        None, description="These sites get a link, by default all that no listed link or tier connects."
    )


class StarSpec(AccessSpec):
    """A star is one router, with a link from each of the sites."""

    router: Name = Field("backbone", description="The router at the centre has this name.")


class AttachSpec(AccessSpec):
    """These keys link sites to routers in turn."""

    to: list[Name] | None = Field(
        None, min_length=1, description="The sites are linked in turn to these routers, by default to all."
    )


class TierSpec(LinkKind):
    """The sites of a tier are linked in turn to those of the tier above. The top tier has only `sites`."""

    sites: list[Name] = Field(min_length=1, description="These sites make up the tier.")
    bandwidth: DrawnBandwidth | None = Field(  # type: ignore[assignment]
        None, description="Each link to the tier above has this bandwidth, which every tier but the top one needs."
    )


class RandomSpec(LinkKind):
    """These keys make a connected random graph of routers, and link each site to a random one."""

    routers: Annotated[float | Distribution, Drawn(COUNT)] = Field(
        description="The network has this many routers, which are numbered from 1."
    )
    links: Annotated[float | Distribution, Drawn(WHOLE)] | None = Field(
        None, description="This many links join the routers, by default just enough to connect them."
    )
    access: AccessSpec | None = Field(
        None, description="The sites' own links have these keys, by default those of the links between routers."
    )


class BackgroundSpec(Settings):
    """These keys put other traffic on every link between sites and routers that gives no `load` of its own."""

    load: DrawnLoad = Field(description="Other traffic takes this share of each link's bandwidth.")
    period: Period | None = Field(None, description="A random load is drawn again this often, by default never.")

    @model_validator(mode="after")
    def _varies_if_periodic(self) -> Self:
        if self.period is not None and not isinstance(self.load, Distribution):
            raise ValueError("a period has no effect on a constant load; give a distribution, or no period")
        return self


class NetworkSpec(Settings):
    """The network has the links between sites, which are listed, generated or read from a file."""

    file: str | None = Field(
        None, description="Routers and links are read from this Topology Zoo graph, in GraphML or GML."
    )
    default_bandwidth: Bandwidth | None = Field(
        None, description="A link in `file` that has no speed gets this bandwidth."
    )
    rename: dict[Name, Name] | None = Field(
        None, description="The nodes in `file` get these new names, written as {OLD: NEW}."
    )
    routers: list[Name] = Field([], description="These nodes join links, and are not sites.")
    links: list[LinkSpec] = Field([], description="Each link joins two sites or routers.")
    routes: list[RouteSpec] = Field([], description="Each route fixes the links that lead from one site to another.")
    star: StarSpec | None = Field(None, description="A star has one router, with a link to each site.")
    tiers: list[TierSpec] = Field(
        [], description="Tiers are listed from the top, and each site is linked in turn to one of the tier above."
    )
    random: RandomSpec | None = Field(
        None, description="Routers are joined at random, and each site is linked to a random one."
    )
    attach: AttachSpec | None = Field(None, description="Sites are linked to routers in turn.")
    background: BackgroundSpec | None = Field(
        None, description="Other traffic takes a share of each link between sites and routers that gives no `load`."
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
