"""The ReplicaCatalog."""

from typing import Any

from actors.grid import GridActor
from actors.registry import register
from director import handles
from tokens import Address, FilesResolved, Locations, ReplicaAdded, ReplicaRemoved, ResolveFiles


@register
class ReplicaCatalog(GridActor):
    """Resolves logical file names to the storage elements that hold them, as far as it has been told."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._replicas: dict[str, dict[Address, None]] = {}

    @handles(ResolveFiles)
    def on_resolve(self, request: ResolveFiles) -> FilesResolved:
        masters, replicas = self.grid.masters, self._replicas
        return FilesResolved(
            tuple(Locations(masters[file.name], tuple(replicas.get(file.name, ()))) for file in request.files)
        )

    @handles(ReplicaAdded)
    def on_added(self, added: ReplicaAdded) -> None:
        self._replicas.setdefault(added.file, {})[added.element] = None

    @handles(ReplicaRemoved)
    def on_removed(self, removed: ReplicaRemoved) -> None:
        del self._replicas[removed.file][removed.element]
