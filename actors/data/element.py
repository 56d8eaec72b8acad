"""The StorageElement."""

from math import inf
from typing import Annotated

from pydantic import Field

from actors.data.eviction import EvictionPolicy
from actors.failures.element import Element
from actors.platform.hardware import StorageSpec
from actors.platform.links import Link
from actors.plugin.policy import Chosen, PolicyOf
from actors.plugin.quantities import Bandwidth, Duration, Size
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from tokens import Address, Alive, Condition


@register
class StorageElement(Element):
    """Keeps master files, and keeps replicas for as long as it has room for them.

    It is the machine, which can fail and answers polls. Its site's NIC keeps account of what is on it.
    """

    class Settings(Element.Settings):
        capacity: Size = Field(
            description="It has this much room for replicas and written files, and masters use none of it."
        )
        bandwidth: Bandwidth | None = Field(
            None, description="Its link to the site's gateway has this bandwidth, which is unlimited by default."
        )
        latency: Duration = Field(
            0.0, description="Its link to the site's gateway delays data by this much in each direction."
        )
        read_bandwidth: Bandwidth | None = Field(
            None, description="All reads from it share this bandwidth, which is unlimited by default."
        )
        write_bandwidth: Bandwidth | None = Field(
            None, description="All writes to it share this bandwidth, which is unlimited by default."
        )
        eviction: Annotated[Chosen[EvictionPolicy], PolicyOf("eviction")] | None = Field(
            None, description="This element follows this policy in place of `policies.eviction`."
        )
        catalog: Peer = Field("catalog", description="It tells this catalog of the files that it gains and loses.")

        def spec(self, address: Address, site: str) -> StorageSpec:
            """Return the element's hardware, with its link and its limits on reading and writing."""
            link = Link(address, self.bandwidth or inf, self.latency) if self.bandwidth or self.latency else None
            rates = [
                self.read_bandwidth and Link(f"{address}/read", self.read_bandwidth, only="forward"),
                self.write_bandwidth and Link(f"{address}/write", self.write_bandwidth, only="back"),
            ]
            limits = tuple(each for each in rates if isinstance(each, Link))
            return StorageSpec(address, site, self.catalog, self.capacity, link, self.eviction, limits)

    def follow(self, condition: Condition, restarted: bool) -> None:
        """Tell the information service at once that the element is back, if it has restarted."""
        if restarted:
            self.send(self.settings.information, Alive(self.address, self.now, self.now, ()))
