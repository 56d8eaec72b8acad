"""Sites, composites and model files. An actor's own settings are validated when its parameters are known."""

from typing import Any, Literal

from pydantic import Field

from actors import Count, Name, Number, Settings
from actors.plugin.settings import Tagging


class PartSpec(Settings):
    """A site, or a group of actors inside one."""

    use: Name | None = Field(None, description="A composite to copy.")
    arguments: dict[str, Any] = Field({}, alias="with", description="Values for that composite's parameters.")
    actors: dict[Name, Any] = Field({}, description="Its actors; with `use`, further ones or changes to those.")
    count: Count | None = Field(None, description="Makes that many, numbered from 1.")


class PriceSettings(Settings):
    """What a site charges, in any one currency."""

    core_hour: Number | None = Field(None, description="For each core, while it is held.")
    gb_month: Number | None = Field(None, description="For each GB that is stored for 30 days.")
    gb_out: Number | None = Field(None, description="For each GB that leaves the site.")
    kwh: Number | None = Field(None, description="For the energy of its workers.")


class SiteKeys(Settings):
    """What a site has beyond a group of actors."""

    vo: Name | None = Field(None, description="Its virtual organisation.")
    parent: Name | None = Field(None, description="The site above it in a hierarchy. Copies take a group's in turn.")
    reads_through: Name | None = Field(None, description="The site whose cache its jobs' remote reads go through.")
    prices: PriceSettings | None = Field(None, description="What it charges: core_hour, gb_month, gb_out, kwh.")
    tags: Tagging = Field({}, description="Names with values of your own, for plug-ins to read.")


class CompositeSpec(Settings):
    """A named group of actors that sites can use as if it were one type."""

    parameters: dict[str, Any] = Field({}, description="Names for $name, with their defaults.")
    actors: dict[Name, Any] = Field({}, description="The actors that each copy has.")


class ModelSpec(Settings):
    """Which services stand where, how they are wired, and the defaults of a scenario that uses them."""

    description: str = ""
    grid: dict[Name, Any] = Field({}, description="Services of which the grid has one.")
    site: dict[Name, Any] = Field({}, description="Services that every site has.")
    vo: dict[Name, Any] = Field({}, description="Services that each VO has, at its first site.")
    user: dict[Name, Any] = Field({}, description="Services that each user has, at the user's site.")
    policies: dict[str, Any] = Field({}, description="Defaults for the scenario's policies.")
    replicating: dict[str, Any] = Field({}, description="Other defaults, for when a replication policy is on.")
    origin: Literal["user", "random"] = Field(
        "user", description="Of a job that gives none: random is a site with cores."
    )
    information: dict[str, Any] = Field({}, description="Defaults for the scenario's information.")
