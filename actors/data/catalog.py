"""The ReplicaCatalog."""

from typing import Any

from pydantic import Field

from actors.platform.actor import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from director import handles
from tokens import FilesResolved, Locations, ReplicaAdded, ReplicaRemoved, ResolveFiles


@register
class ReplicaCatalog(GridActor):
    """Resolves logical file names to the storage elements that hold them, as far as it has been told."""

    class Settings(GridActor.Settings):
        parent: Peer | None = Field(None, description="For a site's own catalog: the grid's, which it keeps informed.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._locations: dict[str, Locations] = {}
        """Of the files that have been asked about or copied. The others are where the scenario put them."""
        self._subscribers = {kind: self.subscribers(kind) for kind in (ReplicaAdded, ReplicaRemoved)}

    @handles(ResolveFiles)
    def on_resolve(self, request: ResolveFiles) -> FilesResolved:
        known = self._locations
        return FilesResolved(
            tuple([known[file.name] if file.name in known else self._locate(file.name) for file in request.files])
        )

    @handles(ReplicaAdded, ReplicaRemoved)
    def on_change(self, news: ReplicaAdded | ReplicaRemoved) -> None:
        where = self._locations.get(news.file) or self._locate(news.file)
        others = [each for each in where.replicas if each != news.element]
        replicas = (*others, news.element) if isinstance(news, ReplicaAdded) else tuple(others)
        self._locations[news.file] = Locations(where.masters, replicas)
        if self.settings.parent is not None:
            self.send(self.settings.parent, news)
        elif self._subscribers[type(news)]:
            self.publish(news)

    def _locate(self, file: str) -> Locations:
        where = self._locations[file] = Locations(self.grid.masters[file])
        return where
