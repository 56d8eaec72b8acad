"""Sites, composites and model files. An actor's own settings are validated when its parameters are known."""

from typing import Any, Literal

from pydantic import Field

from actors import Count, Name, Number, Settings
from actors.plugin.settings import Tagging


class PartSpec(Settings):
    """These keys describe a site, or a group of actors inside one."""

    use: Name | None = Field(None, description="It is a copy of this composite.")
    arguments: dict[str, Any] = Field({}, alias="with", description="The composite's parameters take these values.")
    actors: dict[Name, Any] = Field(
        {}, description="It has these actors, which add to or amend those of its composite."
    )
    count: Count | None = Field(None, description="The entry stands for this many copies, which are numbered from 1.")


class PriceSettings(Settings):
    """A site charges these prices, in any one currency."""

    core_hour: Number | None = Field(None, description="Holding one core for an hour costs this much.")
    gb_month: Number | None = Field(None, description="Storing one GB for 30 days costs this much.")
    gb_out: Number | None = Field(None, description="Each GB that leaves the site costs this much.")
    kwh: Number | None = Field(None, description="Each kWh that the site's workers use costs this much.")


class SiteKeys(Settings):
    """A site has these keys in addition to those of a group of actors."""

    vo: Name | None = Field(None, description="The site belongs to this virtual organisation (VO).")
    parent: Name | None = Field(
        None, description="This site is above it in a hierarchy, and its copies take a group's sites in turn."
    )
    reads_through: Name | None = Field(None, description="Its jobs read remote files through the cache of this site.")
    prices: PriceSettings | None = Field(
        None, description="The site charges these prices for cores, storage, traffic and energy."
    )
    tags: Tagging = Field({}, description="Plug-ins can read these names and values of your own.")


class CompositeSpec(Settings):
    """A composite is a named group of actors that sites can use as if it were one type."""

    parameters: dict[str, Any] = Field(
        {}, description="Each parameter is listed with its default, and the actors use it as $name."
    )
    actors: dict[Name, Any] = Field({}, description="Each copy has these actors.")


class ModelSpec(Settings):
    """A model says which services stand where and how they are wired, and gives a scenario its defaults."""

    description: str = ""
    grid: dict[Name, Any] = Field({}, description="The grid has one of each of these services.")
    site: dict[Name, Any] = Field({}, description="Every site has these services.")
    vo: dict[Name, Any] = Field({}, description="Each VO has these services, at its first site.")
    user: dict[Name, Any] = Field({}, description="Each user has these services, at the user's site.")
    policies: dict[str, Any] = Field({}, description="These are the defaults for a scenario's `policies`.")
    replicating: dict[str, Any] = Field({}, description="These defaults apply instead when a replication policy is on.")
    origin: Literal["user", "random"] = Field(
        "user", description="A job without an origin is submitted at its user's site, or at a random site with cores."
    )
    information: dict[str, Any] = Field({}, description="These are the defaults for a scenario's `information`.")
