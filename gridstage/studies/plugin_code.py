"""Sends users' code to a process that shares no disk with this one.

A module goes as its source, with its own helpers and whatever a script has changed in it since it was imported. What
has no module to come from, such as a class of a script or a notebook, goes by cloudpickle.
"""

import ast
import linecache
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import reduce
from hashlib import sha256
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
from pydantic import BaseModel

from actors import PluginError
from actors.plugin.registry import REGISTRY
from director import Actor
from gridstage.studies.value_text import codes_in, is_common, value_text


class _Module(NamedTuple):
    file: str
    source: str


class _Member(NamedTuple):
    """This is a member of a module or of one of its classes, as it is in the study's process."""

    module: str
    path: tuple[str, ...]
    fingerprint: str
    pickled: bytes | None

    def is_in_place(self) -> bool:
        """Say whether this process has the same value."""
        return _hash(value_text(vars(self._holder()).get(self.path[-1], ...))) == self.fingerprint

    def restore(self) -> None:
        """Give the member the study's value in this process. Raises `PluginError` if that could not be sent."""
        if self.is_in_place():
            return
        if self.pickled is None:
            name = ".".join([self.module, *self.path])
            raise PluginError(f"{name} has another value in a worker than in the study, and cannot be sent there")
        setattr(self._holder(), self.path[-1], pickle.loads(self.pickled))

    def _holder(self) -> object:
        return reduce(getattr, self.path[:-1], import_module(self.module))


@dataclass(frozen=True)
class PluginCode(MetaPathFinder, Loader):
    """This holds a study's plug-ins and metrics. In a worker, it is also the importer of their modules."""

    modules: Mapping[str, _Module]
    members: Sequence[_Member]
    plugin_files: Sequence[str]
    script: str | None
    """This is the path of the user's script, if that defines one of the plug-ins."""
    pickled: bytes
    fingerprints: Mapping[str, str]

    @classmethod
    def of(cls, plugins: Sequence[type], metrics: Sequence[object]) -> "PluginCode":
        """Collect the code that these plug-ins and metrics need. Raises `PluginError` if it cannot be sent."""
        own = [each for each in (*plugins, *map(type, metrics)) if not is_common(each.__module__)]
        collector = _ModuleCollector({each.__module__.partition(".")[0] for each in own})
        described = {_title(each): value_text(each, collector.collect) for each in own}
        for name, module in collector.modules.items():
            values = [(each.path, each.fingerprint) for each in collector.members if each.module == name]
            described[f"the plug-in module {name}"] = repr([module.source, values])
        try:
            pickled = cloudpickle.dumps((plugins, metrics))
        except (TypeError, pickle.PicklingError) as error:
            raise PluginError(f"a plug-in cannot be sent to the workers ({error}); import it from a file") from error
        homes = dict.fromkeys(each.__module__ for each in own if each.__module__ in collector.modules)
        fingerprints = {name: _hash(text) for name, text in described.items()}
        files = [collector.modules[name].file for name in homes]
        is_in_script = any(each.__module__ == "__main__" for each in own)
        script = getattr(sys.modules["__main__"], "__file__", None) if is_in_script else None
        return cls(collector.modules, collector.members, files, script, pickled, fingerprints)

    def install(self) -> Any:
        """Register the plug-ins and return the metrics. All are made afresh, so no run inherits any state."""
        self._forget_imports()
        plugins, metrics = pickle.loads(self.pickled)
        for member in self.members:
            member.restore()
        for plugin in plugins:
            REGISTRY.add(plugin)
        return metrics

    def members_as_imported(self) -> list[bool]:
        """Import the modules afresh, and say for each member whether that alone gave it its value."""
        self._forget_imports()
        return [member.is_in_place() for member in self.members]

    def withholding(self, withheld: Sequence[bool]) -> "PluginCode":
        """Return a copy without the values of some members. A worker must then arrive at those by itself."""
        pairs = zip(self.members, withheld, strict=True)
        return replace(self, members=[member._replace(pickled=None) if gone else member for member, gone in pairs])

    def has_in_a_package(self, path: Path) -> bool:
        """Say whether the file lies in the folder of one of the packages that are sent."""
        files = (Path(module.file) for module in self.modules.values())
        return any(path.is_relative_to(file.parent) for file in files if file.stem == "__init__")

    def _forget_imports(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        for name in self.modules:
            sys.modules.pop(name, None)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        file = Path(self.modules[name].file)
        spec = ModuleSpec(name, self, origin=str(file))
        spec.has_location = True
        spec.submodule_search_locations = [str(file.parent)] if file.stem == "__init__" else None
        return spec

    def exec_module(self, module: ModuleType) -> None:
        file, source = self.modules[module.__name__]
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))


class _ModuleCollector:
    """This gathers the source and the members of users' modules, and of the users' modules that they import."""

    def __init__(self, plugin_packages: set[str]) -> None:
        self.modules: dict[str, _Module] = {}
        self.members: list[_Member] = []
        self._plugin_packages = plugin_packages
        self._met = {"__main__"}

    def collect(self, name: str) -> None:
        """Add a module and all that it needs, unless it belongs to Python, to Gridstage or to another library."""
        if name in self._met or is_common(name):
            return
        self._met.add(name)
        if package := name.rpartition(".")[0]:
            self.collect(package)
        file = None if package and package not in self.modules else _source_file(name, self.modules.get(package))
        if file is None or (is_installed(file) and name.partition(".")[0] not in self._plugin_packages):
            return
        source = decode_source(Path(file).read_bytes()) if Path(file).is_file() else ""
        self.modules[name] = _Module(file, source)
        try:
            codes = set(codes_in(compile(source, file, "exec", dont_inherit=True)))
        except SyntaxError as error:
            raise PluginError(f"{file}:{error.lineno}: SyntaxError: {error.msg}") from None
        for imported in _imports(source, name if Path(file).stem == "__init__" else package):
            self.collect(imported)
        for path, value in _members(name):
            is_own = isinstance(value, FunctionType) and value.__code__.co_filename == file
            if is_own and value.__code__ not in codes and type(sys.modules[name].__loader__) is SourceFileLoader:
                raise PluginError(f"{file} has changed since it was imported; import it again")
            self.members.append(_Member(name, path, _hash(value_text(value, self.collect)), _pickled(value)))


def _title(plugin: Any) -> str:
    """Name a plug-in as a scenario does, since another class may take over that name."""
    return f"the plug-in {plugin.__name__}" if issubclass(plugin, Actor) else f"the {plugin.kind} plug-in {plugin.name}"


def _source_file(name: str, package: _Module | None) -> str | None:
    """Find a module's source file without importing anything."""
    if name in sys.modules:
        spec = sys.modules[name].__spec__
    elif package is None:
        spec = find_spec(name) if name else None
    else:
        folder, last = Path(package.file).parent, name.rpartition(".")[2]
        spec = PathFinder.find_spec(last, [str(folder)]) if Path(package.file).stem == "__init__" else None
    folders = (spec and spec.submodule_search_locations) or ()
    file = (spec and spec.origin) or next((str(Path(folder, "__init__.py")) for folder in folders), "")
    return file if file.endswith(".py") else None


def _imports(source: str, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _members(name: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the path and the value of each member of an imported module, and of the classes that it defines."""
    for key, value in list(vars(sys.modules[name]).items()) if name in sys.modules else ():
        if key.isidentifier() and not key.startswith("__"):
            yield (key,), value
            if isinstance(value, type) and value.__module__ == name and not issubclass(value, BaseModel | Enum):
                yield from (((key, inner), item) for inner, item in vars(value).items() if not inner.startswith("__"))


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _pickled(value: Any) -> bytes | None:
    with suppress(Exception):
        return bytes(cloudpickle.dumps(value))
    return None


def is_installed(file: str) -> bool:
    """Say whether the file belongs to Python or to an installed library."""
    return bool({"site-packages", "dist-packages"} & {*Path(file).parts}) or file.startswith(
        sysconfig.get_path("stdlib")
    )
