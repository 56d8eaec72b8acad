"""The InformationService."""

from functools import cached_property
from typing import Any

from pydantic import Field

from actors.failures.watcher import Watcher
from actors.platform.grid import Platform
from actors.plugin.registry import register
from actors.plugin.settings import Peer, Role
from director import handles
from director.actor import port_of
from tokens import Address, BeginWatching, ComputeStatus, ListResources, Notice, Resources, Suspicion, Tables, Token


def watched_by(grid: Platform, service: Address) -> list[Address]:
    """Return the elements of the site, the VO or the grid that an information service is for."""
    scope, elements = grid.scope_of(service), grid.topology.inside.values()
    return [each.address for each in elements if scope in (None, each.site, ("vo", grid.vos[each.site]))]


@register
class InformationService(Watcher):
    """Watches the elements of the grid or of one VO, passes on their status, and says what it knows when asked."""

    class Settings(Watcher.Settings):
        subscribers: list[Peer] = Field(
            ["broker"], description="These services hear of every status and every suspected failure."
        )
        site_subscribers: list[Role] = Field(
            [], description="At every site, these services hear of suspected failures."
        )

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._subscribers: list[Address] = self.settings.subscribers
        self._port = port_of(self)
        self._latest: dict[object, Token] = {}

    @handles(BeginWatching)
    def on_begin_watching(self, _: BeginWatching) -> None:
        for element in watched_by(self.grid, self.address):
            self.watch(element, at_once=True)

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        """Keep a status and pass it on. It is also a sign of life, which clears an element that was suspected."""
        self._latest[status.element] = status
        self.pass_on(status)
        if self._watched:
            self.hear(status.element, status.time)

    @handles(Notice)
    def on_notice(self, notice: Notice) -> None:
        self._latest[type(notice), notice.site] = notice
        self.pass_on(notice)

    @handles(Tables)
    def pass_on(self, news: Token) -> None:
        """Send a token to all the subscribers."""
        for subscriber in self._subscribers:
            self._port.send(subscriber, news)

    @handles(Suspicion)
    def on_peers_news(self, news: Suspicion) -> None:
        """Keep a suspicion for those who ask. It is not passed on, since another information service has sent it."""
        self._latest[Suspicion, news.target] = news

    @handles(ListResources)
    def on_list_resources(self, _: ListResources) -> Resources:
        return Resources(tuple(self._latest.values()))

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        if is_new:
            self.on_cleared(news)

    def on_cleared(self, news: Suspicion) -> None:
        self.on_peers_news(news)
        self.pass_on(news)
        for address in self._told_of_suspects:
            self.send(address, news)

    @cached_property
    def _told_of_suspects(self) -> list[Address]:
        """The other information services and the `site_subscribers`, which hear of every suspicion."""
        return [
            service.address
            for service in self.grid.roles
            if (issubclass(service.type, InformationService) and service.address != self.address)
            or service.role in self.settings.site_subscribers
        ]
