"""The ReplicaCatalog."""

from typing import Any

from pydantic import Field

from actors.platform.grid import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from director import handles
from tokens import Address, FilesResolved, Locations, ReplicaAdded, ReplicaRemoved, ResolveFiles


@register
class ReplicaCatalog(GridActor):
    """Resolves logical file names to the storage elements that hold them, as far as it has been told."""

    class Settings(GridActor.Settings):
        parent: Peer | None = Field(None, description="For a site's own catalog: the grid's, which it keeps informed.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._replicas: dict[str, dict[Address, None]] = {}

    @handles(ResolveFiles)
    def on_resolve(self, request: ResolveFiles) -> FilesResolved:
        masters, replicas = self.grid.masters, self._replicas
        return FilesResolved(
            tuple([Locations(masters[file.name], tuple(replicas.get(file.name, ()))) for file in request.files])
        )

    @handles(ReplicaAdded)
    def on_added(self, added: ReplicaAdded) -> None:
        self._replicas.setdefault(added.file, {})[added.element] = None
        self._pass_on(added)

    @handles(ReplicaRemoved)
    def on_removed(self, removed: ReplicaRemoved) -> None:
        self._replicas.get(removed.file, {}).pop(removed.element, None)
        self._pass_on(removed)

    def _pass_on(self, news: ReplicaAdded | ReplicaRemoved) -> None:
        if self.settings.parent is not None:
            self.send(self.settings.parent, news)
