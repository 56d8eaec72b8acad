"""Writing out the files and their masters."""

from collections.abc import Mapping

from actors import StorageSpec
from tokens import DataFile
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, blaming
from topologies.expansion.draws import Draws
from topologies.expansion.names import Namespace
from topologies.schema.workload import FileSpec, Pick


class FileExpansion:
    def __init__(
        self,
        specs: Mapping[str, FileSpec],
        document: Map,
        sites: Namespace,
        storage: Mapping[str, StorageSpec],
        seed: int,
    ) -> None:
        self.names = Namespace("file")
        self.files: dict[str, DataFile] = {}
        self.masters: dict[str, tuple[str, ...]] = {}
        self._sites = sites
        self._storage = storage
        self._first_at = {element.site: element.address for element in reversed(list(storage.values()))}
        self._copies = 0
        total = sum(spec.count or 1 for spec in specs.values())
        limits.within(limits.FILES, total, "files", place_of(document, "files"))
        for name, spec in specs.items():
            place = place_of(document, "files", name)
            with blaming(place, f"files.{name}"):
                self._add(name, spec, Draws(seed, f"files/{name}"), place)

    def _add(self, entry: str, spec: FileSpec, draws: Draws, place: Place | None) -> None:
        count = spec.count or 1
        elements = self._elements(spec.at.among if isinstance(spec.at, Pick) else spec.at)
        masters = [elements] * count
        if isinstance(spec.at, Pick):
            sizes = draws.values("at/count", spec.at.count, count)
            self._copies += sum(sizes)
            limits.within(limits.MASTERS, self._copies, "master copies", place)
            masters = draws.picks("at", spec.at, elements, sizes)
        if not all(masters):
            raise ValueError("every file needs at least one site under at")
        names = self.names.define(entry, spec.count, place)
        self.files.update(zip(names, map(DataFile, names, draws.values("size", spec.size, count)), strict=True))
        self.masters.update(zip(names, masters, strict=True))

    def _elements(self, names: list[str]) -> tuple[str, ...]:
        """A site stands for its first storage element."""
        elements = []
        for name in names:
            if name in self._storage:
                elements.append(name)
                continue
            for site in self._sites.all([name]):
                if site not in self._first_at:
                    raise ValueError(f"the site {site} has no StorageElement to hold the file; add one")
                elements.append(self._first_at[site])
        if len(set(elements)) < len(elements):
            raise ValueError("at names one storage element twice")
        return tuple(elements)
