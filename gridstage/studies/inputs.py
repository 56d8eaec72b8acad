"""Packs all that a worker needs for any run of a study, with the fingerprints by which a change shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import numpy as np

from gridstage.studies.metrics import Metric
from gridstage.studies.plugin_code import PluginCode
from gridstage.studies.value_text import PACKAGES
from topologies import Scenario
from topologies.documents.files import document_text, relocate_inputs
from topologies.documents.tree import plain

SIMULATOR = "the installed Gridstage or numpy"


@dataclass(frozen=True, eq=False)
class StudyInputs:
    """This holds the scenarios, input files and code of a study, as values that can be sent to a worker."""

    files: Mapping[str, bytes]
    """This has the content of each cell's scenario and of the inputs that they name, by relative path."""
    scenarios: Sequence[str]
    """This has the relative path of each cell's scenario."""
    code: PluginCode
    warm_up: float
    fingerprints: Mapping[str, str]
    """This has the fingerprint of each thing that the runs depend on, by what a message would call it."""

    def unpack(self, folder: Path) -> None:
        """Write the files into a new folder."""
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


class InputPacker:
    """The packer collects the scenarios of a study's cells, one after another."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._scenarios: list[str] = []
        self._fingerprints: dict[str, str] = {}

    def add(self, label: str, scenario: Scenario) -> None:
        """Add the next cell's scenario, without its seed, and copies of the input files that it names."""

        def pack(path: Path) -> Path:
            content = scenario.inputs[path]
            name = input_name(path.name, content)
            self._files[name] = content
            self._fingerprints[f"the input {path}"] = _hash(content)
            return Path(name)

        document = plain(scenario.document)
        document.pop("seed", None)
        relocate_inputs(document, pack)
        text = document_text(document, Path("cell.yaml")).encode()
        self._scenarios.append(scenario_name(text))
        self._files[scenario_name(text)] = text
        self._fingerprints[f"the scenario ({label})"] = _hash(text)

    def pack(self, plugins: list[type], metrics: Sequence[Metric], warm_up: float) -> StudyInputs:
        """Return the collected files together with the code of the plug-ins and the metrics."""
        code = PluginCode.of(plugins, metrics)
        fingerprints = {SIMULATOR: simulator_fingerprint(), "the warm-up": repr(warm_up), **code.fingerprints}
        return StudyInputs(self._files, self._scenarios, code, warm_up, fingerprints | self._fingerprints)


def scenario_name(text: bytes) -> str:
    """Name a cell's scenario file after its text."""
    return f"{_hash(text)}.yaml"


def input_name(file_name: str, content: bytes) -> str:
    """Return the path of an input's copy, in a folder that is named after its content."""
    return f"inputs/{_hash(content)}/{file_name}"


@cache
def simulator_fingerprint() -> str:
    """Return a hash of Gridstage's source and models, and of numpy's version.

    Gridstage's version number would miss an edited checkout, and numpy's random streams may change from one version to
    the next.
    """
    return _hash(b"\0".join([np.__version__.encode(), *_sources()]))


def package_folders() -> list[Path]:
    """Return the folders of Gridstage's own packages."""
    return [Path(import_module(package).__path__[0]) for package in PACKAGES]


def _sources() -> Iterator[bytes]:
    for folder in package_folders():
        for path in sorted([*folder.rglob("*.py"), *folder.glob("models/*.yaml")], key=Path.as_posix):
            yield path.read_bytes().replace(b"\r\n", b"\n")


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]
