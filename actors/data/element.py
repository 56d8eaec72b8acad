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
    """Keeps master files for ever, and replicas for as long as there is room.

    It is the machine, which can fail and answers polls. Its site's NIC keeps account of what is on it.
    """

    class Settings(Element.Settings):
        capacity: Size = Field(description="Room for replicas and for what is written. Masters use none.")
        bandwidth: Bandwidth | None = Field(None, description="Of its link to the site's gateway; else unlimited.")
        latency: Duration = Field(0.0, description="Of that link.")
        read_bandwidth: Bandwidth | None = Field(
            None, description="Shared by all that is read from it; else unlimited."
        )
        write_bandwidth: Bandwidth | None = Field(None, description="Shared by all that is written to it.")
        eviction: Annotated[Chosen[EvictionPolicy], PolicyOf("eviction")] | None = Field(
            None, description="In place of policies.eviction."
        )
        catalog: Peer = Field("catalog", description="Who is told of the files that it gains and loses.")

        def spec(self, address: Address, site: str) -> StorageSpec:
            link = Link(address, self.bandwidth or inf, self.latency) if self.bandwidth or self.latency else None
            rates = [
                self.read_bandwidth and Link(f"{address}/read", self.read_bandwidth, only="forward"),
                self.write_bandwidth and Link(f"{address}/write", self.write_bandwidth, only="back"),
            ]
            limits = tuple(each for each in rates if isinstance(each, Link))
            return StorageSpec(address, site, self.catalog, self.capacity, link, self.eviction, limits)

    def follow(self, condition: Condition, restarted: bool) -> None:
        if restarted:
            self.send(self.settings.information, Alive(self.address, self.now, self.now, ()))
