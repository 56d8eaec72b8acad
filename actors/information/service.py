"""The InformationService."""

from typing import Any

from pydantic import Field

from actors.failures.watcher import Watcher
from actors.plugin.registry import register
from actors.plugin.settings import Peer, Role
from director import handles
from tokens import ComputeStatus, ListResources, Notice, Resources, Suspicion, Tables, Token


@register
class InformationService(Watcher):
    """Watches the elements of the grid or of one VO, passes on what they push, and says what it knows when asked."""

    class Settings(Watcher.Settings):
        subscribers: list[Peer] = Field(["broker"], description="Who gets all that is pushed, and every suspicion.")
        site_subscribers: list[Role] = Field([], description="Services in every site that get the suspicions.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._latest: dict[tuple[type, str], Token] = {}

    def on_start(self) -> None:
        grid, scope = self.grid, self.grid.scope_of(self.address)
        for address in (*grid.compute, *grid.storage) if grid.rules.detection else ():
            site = grid.site_of(address) or ""
            if scope in (None, site, ("vo", grid.vos[site])):
                self.watch(address)

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        """After a failure this is also the element's registration."""
        self._latest[ComputeStatus, status.element] = status
        self.on_tables(status)
        self.hear(status.element, status.time)

    @handles(Notice)
    def on_notice(self, notice: Notice) -> None:
        self._latest[type(notice), notice.site] = notice
        self.on_tables(notice)

    @handles(Tables)
    def on_tables(self, news: Token) -> None:
        for subscriber in self.settings.subscribers:
            self.send(subscriber, news)

    @handles(Suspicion)
    def on_peers_news(self, news: Suspicion) -> None:
        self._latest[Suspicion, news.target] = news

    @handles(ListResources)
    def on_list_resources(self, _: ListResources) -> Resources:
        return Resources(tuple(self._latest.values()))

    def on_silence(self, news: Suspicion, is_new: bool) -> None:
        if is_new:
            self.on_cleared(news)

    def on_cleared(self, news: Suspicion) -> None:
        self.on_peers_news(news)
        self.on_tables(news)
        for service in self.grid.roles:
            is_peer = issubclass(service.type, InformationService) and service.address != self.address
            if is_peer or service.role in self.settings.site_subscribers:
                self.send(service.address, news)
