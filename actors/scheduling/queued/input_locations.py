"""The locations of the inputs of the jobs that wait at a scheduler."""

from collections import Counter
from collections.abc import Sequence

from director import Actor
from tokens import Address, DataFile, Locations, ReplicaAdded, ReplicaRemoved, ResolveFiles


class InputLocations:
    """This keeps the catalog's answers fresh while jobs wait, so that a job can be placed without a new lookup.

    Its actor hands it the `ReplicaAdded` and `ReplicaRemoved` that it subscribes to.
    """

    def __init__(self, actor: Actor, catalog: Address) -> None:
        self._actor = actor
        self._catalog = catalog
        self._readers: Counter[str] = Counter()
        self._known: dict[str, tuple[DataFile, Locations]] = {}

    def watch(self, files: Sequence[DataFile], locations: Sequence[Locations]) -> None:
        """Keep the locations of a waiting job's inputs up to date from now on."""
        if files:
            self._actor.subscribe(ReplicaAdded, ReplicaRemoved, of=self._catalog)
        for file, where in zip(files, locations, strict=True):
            self._readers[file.name] += 1
            self._known[file.name] = file, where

    def unwatch(self, files: Sequence[DataFile]) -> None:
        """Undo one `watch`, and forget the files that no other waiting job reads."""
        for file in files:
            self._readers[file.name] -= 1
            if not self._readers[file.name]:
                del self._readers[file.name], self._known[file.name]

    def locations(self, files: Sequence[DataFile]) -> tuple[Locations, ...]:
        return tuple([self._known[file.name][1] for file in files])

    async def refresh(self, name: str) -> None:
        """Ask the catalog again for a file whose replicas have changed, if a waiting job reads it."""
        if name in self._known:
            file = self._known[name][0]
            (where,) = (await self._actor.ask(self._catalog, ResolveFiles((file,)))).locations
            if name in self._known:
                self._known[name] = file, where
