"""Writing out the files: those that are there from the start, those produced later, jobs' outputs, and datasets."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from operator import itemgetter

from actors import StorageSpec
from actors.data.managing.plan import Unit
from actors.platform.files import InitialFiles, data_file
from tokens import Address, DataFile, NewFile, Tags
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import Place, blaming
from topologies.expansion.draws import Draws
from topologies.expansion.names import Namespace, copies
from topologies.expansion.series import submissions
from topologies.schema.data import DatasetSpec
from topologies.schema.workload import FileSpec, OutputSpec, Pick


class FileExpansion:
    """This names every file and dataset, and draws each file's size and first holders."""

    def __init__(
        self,
        specs: Mapping[str, FileSpec],
        document: Map,
        sites: Namespace,
        storage: Mapping[str, StorageSpec],
        seed: int,
    ) -> None:
        self.names = Namespace("file")
        self.files = InitialFiles()
        """These files are there from the start."""
        self.lifetimes: dict[str, float] = {}
        """Those of them that are deleted during the run have their lifetimes here."""
        self.coming: dict[str, DataFile] = {}
        """These files are written during the run."""
        self.production: list[tuple[float, NewFile]] = []
        self._datasets: dict[str, list[Unit]] = {}
        self._task_outputs: set[str] = set()
        self._sites = sites
        self._storage = storage
        self._at_site: dict[str, list[Address]] = {}
        for element in sorted(storage.values(), key=lambda each: each.tape is not None):
            self._at_site.setdefault(element.site, []).append(element.address)
        self._copies = 0
        total = sum(spec.count or 1 for spec in specs.values() if spec.duration is None)
        limits.within(limits.FILES, total, "files", place_of(document, "files"))
        for name, spec in specs.items():
            place = place_of(document, "files", name)
            with blaming(place, f"files.{name}"):
                self._add(name, spec, Draws(seed, f"files/{name}"), place)
        self.production.sort(key=itemgetter(0))

    def named(self, names: Iterable[str]) -> tuple[DataFile, ...]:
        """Return the files that these names of files and datasets stand for."""
        return tuple(map(self.file, self.names.all(names)))

    def file(self, name: str) -> DataFile:
        """Return the file of exactly this name."""
        return self.files.get(name) or self.coming[name]

    def are_lasting(self, names: Iterable[str]) -> bool:
        """Say whether all the files of these names are there from the start to the end."""
        return not (self.coming or self.lifetimes) or not any(
            name in self.coming or name in self.lifetimes for name in names
        )

    def units(self, names: Iterable[str]) -> list[Unit]:
        """Return each dataset that the names stand for, and each other file by itself."""
        units: list[Unit] = []
        for name in map(self.names.spelt, names):
            units += self._datasets.get(name) or [Unit(file.name, (file,)) for file in self.named([name])]
        if len({unit.name for unit in units}) < len(units):
            raise ValueError("a file or a dataset is listed twice")
        return units

    def add_dataset(self, entry: str, spec: DatasetSpec, place: Place | None) -> None:
        """Define one dataset or, if the entry gives a number of `files`, a numbered series of them."""
        files = self.named(spec.of)
        size = spec.files or len(files)
        parts = [files[first : first + size] for first in range(0, len(files), size)]
        units = list(map(Unit, copies(entry, spec.files and len(parts)), parts))
        for name, own in ({unit.name: [unit] for unit in units} | {entry: units}).items():
            self.names.define_group(name, [file.name for unit in own for file in unit.files], place)
            self._datasets[name] = own

    def add_outputs(
        self, specs: Mapping[str, OutputSpec], count: int | None, draws: Draws, place: Place | None
    ) -> list[tuple[NewFile, ...]]:
        """Define and return the files that each of `count` jobs writes. Without a count, there is one job."""
        self._require_room((count or 1) * len(specs), place)
        columns = [
            self._new_files(self.names.define(entry, count, place), spec, draws.within(f"outputs/{entry}"), place)
            for entry, spec in specs.items()
        ]
        return list(zip(*columns, strict=True)) or [()] * (count or 1)

    def add_task_outputs(
        self, specs: Mapping[str, OutputSpec], count: int, draws: Draws, place: Place | None
    ) -> list[tuple[NewFile, ...]]:
        """Do as `add_outputs` for tasks. Their outputs are numbered on through all workflows with such a task."""
        self._require_room(count * len(specs), place)
        columns = []
        for entry, spec in specs.items():
            if entry not in self._task_outputs:
                self._task_outputs.add(entry)
                self.names.define_group(entry, [], place)
            names = self.names.extend_group(entry, count, place)
            columns.append(self._new_files(names, spec, draws.within(f"outputs/{entry}"), place))
        return list(zip(*columns, strict=True)) or [()] * count

    def places(self, names: Sequence[str]) -> list[tuple[Address, ...]]:
        """Return the elements that each name stands for.

        An element stands for itself, and a site for its storage elements or else its tape libraries.
        """
        places: list[tuple[Address, ...]] = []
        for name in names:
            for site in () if name in self._storage else self._sites.all([name]):
                if site not in self._at_site:
                    raise ValueError(f"the site {site} has no StorageElement to hold the file; add one")
                disks = [each for each in self._at_site[site] if not self._storage[each].tape]
                places.append(tuple(disks or self._at_site[site]))
            places += [(name,)] * (name in self._storage)
        return places

    def _add(self, entry: str, spec: FileSpec, draws: Draws, place: Place | None) -> None:
        if spec.is_produced:
            room = limits.FILES - len(self.names.members)
            times = submissions(spec, spec.created or 0.0, draws, room, place, "files", limits.FILES).tolist()
            names = self.names.define(entry, len(times) if spec.is_series else None, place)
            self.production += zip(times, self._new_files(names, spec, draws, place), strict=True)
            return
        masters = self._first_holders(spec.at, spec.count or 1, draws, place)
        names = self.names.define(entry, spec.count, place)
        sizes = draws.values("size", spec.size, len(names))
        if spec.count is None:
            self.files.add(entry, sizes[0], masters[0], Tags(spec.tags))
        else:
            self.files.add_copies(entry, sizes, masters, Tags(spec.tags))
        if spec.lifetime is not None:
            self.lifetimes |= dict.fromkeys(names, spec.lifetime)

    def _new_files(self, names: list[str], spec: OutputSpec, draws: Draws, place: Place | None) -> list[NewFile]:
        holders = [()] * len(names) if spec.at is None else self._first_holders(spec.at, len(names), draws, place)
        files = list(map(data_file, names, draws.values("size", spec.size, len(names)), repeat(Tags(spec.tags))))
        self.coming.update(zip(names, files, strict=True))
        return [NewFile(file, at, spec.keep, spec.lifetime) for file, at in zip(files, holders, strict=True)]

    def _first_holders(
        self, at: list[str] | Pick, count: int, draws: Draws, place: Place | None
    ) -> Sequence[tuple[Address, ...]]:
        """Return the elements that hold each of `count` files first. A site stands for its first storage element."""
        elements = tuple([own[0] for own in self.places(at.among if isinstance(at, Pick) else at)])
        if len(set(elements)) < len(elements):
            raise ValueError("at names one storage element twice")
        holders = [elements] * count
        if isinstance(at, Pick):
            sizes = draws.values("at/count", at.count, count)
            self._copies += sum(sizes)
            limits.within(limits.MASTERS, self._copies, "master copies", place)
            holders = draws.picks("at", at, elements, sizes)
        if not all(holders):
            raise ValueError("every file needs at least one site under at")
        return holders

    def _require_room(self, more: int, place: Place | None) -> None:
        limits.within(limits.FILES, len(self.names.members) + more, "files", place)
