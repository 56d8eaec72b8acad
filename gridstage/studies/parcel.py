"""All that a worker needs for any run of a study, as plain values, and the fingerprints by which a change shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import numpy as np

from gridstage.studies.describing import PACKAGES
from gridstage.studies.metrics import Metric
from gridstage.studies.shipping import Shipment
from topologies import Scenario
from topologies.documents.files import document_text, relocate_inputs
from topologies.documents.tree import plain


@dataclass(frozen=True, eq=False)
class Parcel:
    files: Mapping[str, bytes]
    """Each cell's scenario and the inputs that they name, by relative path."""
    scenarios: Sequence[str]
    """The path of each cell's."""
    code: Shipment
    """The plug-ins and the metrics."""
    warm_up: float
    fingerprints: Mapping[str, str]
    """By what a message would call the thing."""

    def unpack(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


class Packer:
    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._scenarios: list[str] = []
        self._fingerprints: dict[str, str] = {}

    def add(self, label: str, scenario: Scenario) -> None:
        def pack(path: Path) -> Path:
            content = scenario.inputs[path]
            name = Path("inputs", _hash(content), path.name)
            self._files[name.as_posix()] = content
            self._fingerprints[f"the input {path}"] = _hash(content)
            return name

        document = plain(scenario.document)
        document.pop("seed", None)
        relocate_inputs(document, pack)
        text = document_text(document, Path("cell.yaml")).encode()
        self._scenarios.append(f"{_hash(text)}.yaml")
        self._files[self._scenarios[-1]] = text
        self._fingerprints[f"the scenario ({label})"] = _hash(text)

    def parcel(self, plugins: list[type], metrics: Sequence[Metric], warm_up: float) -> Parcel:
        code = Shipment.of(plugins, metrics)
        fingerprints = {SIMULATOR: simulator_fingerprint(), "the warm-up": repr(warm_up), **code.fingerprints}
        return Parcel(self._files, self._scenarios, code, warm_up, fingerprints | self._fingerprints)


SIMULATOR = "the installed Gridstage or numpy"


@cache
def simulator_fingerprint() -> str:
    """A version number would miss an edited checkout. numpy's random streams may change with its own."""
    return _hash(b"\0".join([np.__version__.encode(), *_sources()]))


def _sources() -> Iterator[bytes]:
    for package in PACKAGES:
        folder = Path(import_module(package).__path__[0])
        for path in sorted([*folder.rglob("*.py"), *folder.glob("models/*.yaml")], key=Path.as_posix):
            yield path.read_bytes().replace(b"\r\n", b"\n")


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]
