"""Sending users' code to a process that shares no disk with this one.

A module goes as its source, with its own helpers and the present values of its constants. What has no module to come
from, such as a class of a script or a notebook, goes by cloudpickle.
"""

import ast
import linecache
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from hashlib import sha256
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from pydantic import BaseModel

from actors import PluginError
from actors.registry import REGISTRY
from director import Actor

PACKAGES = ("tokens", "director", "actors", "topologies", "gridstage")
_SCALARS = (type(None), bool, int, float, str, bytes)


class _Module(NamedTuple):
    file: str
    source: str


@dataclass(frozen=True)
class Shipment(MetaPathFinder, Loader):
    modules: Mapping[str, _Module]
    plugin_files: Sequence[str]
    pickled: bytes
    fingerprints: Mapping[str, str]

    @classmethod
    def of(cls, plugins: Sequence[type], metrics: Sequence[object]) -> "Shipment":
        own = [each for each in (*plugins, *map(type, metrics)) if _top(each.__module__) not in PACKAGES]
        packing = _Packing({_top(each.__module__) for each in own})
        described = {_title(each): f"{each.__module__} {packing.describe(each)}" for each in own}
        constants = [each for name in packing.modules for each in _constants(name)]
        for name, module in packing.modules.items():
            values = [(each[1:3], packing.describe(each[3])) for each in constants if each[0] == name]
            described[f"the plug-in module {name}"] = repr([module.source, values])
        try:
            pickled = cloudpickle.dumps((plugins, metrics, constants))
        except (TypeError, pickle.PicklingError) as error:
            raise PluginError(f"a plug-in cannot be sent to the workers ({error}); import it from a file") from error
        fingerprints = {name: sha256(text.encode()).hexdigest() for name, text in described.items()}
        homes = dict.fromkeys(each.__module__ for each in plugins if each.__module__ in packing.modules)
        return cls(packing.modules, [packing.modules[name].file for name in homes], pickled, fingerprints)

    def install(self) -> Any:
        """Register the plug-ins and return the metrics. All are made afresh, so no run inherits any state."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        for name in self.modules:
            sys.modules.pop(name, None)
        plugins, metrics, constants = pickle.loads(self.pickled)
        for module, holder, name, value in constants:
            setattr(reduce(getattr, holder, import_module(module)), name, value)
        for plugin in plugins:
            REGISTRY.add(plugin)
        return metrics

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


class _Packing:
    def __init__(self, plugin_packages: set[str]) -> None:
        self.modules: dict[str, _Module] = {}
        self._plugin_packages = plugin_packages
        self._described: dict[int, object] = {}

    def describe(self, value: Any) -> str:
        """Text that changes if the value does, and is the same in every process. It collects the modules it meets."""
        if isinstance(value, _SCALARS):
            return repr(value)
        if isinstance(value, list | tuple | set | frozenset | dict):
            items = [self.describe(each) for each in (value.items() if isinstance(value, dict) else value)]
            return repr(sorted(items) if isinstance(value, set | frozenset) else items)
        if isinstance(value, np.ndarray | np.generic):
            return repr((value.shape, sha256(value.tobytes()).hexdigest()))
        if isinstance(value, ModuleType):
            self._collect(value.__name__)
            return value.__name__
        if isinstance(value, CodeType):
            return self.describe((value.co_code, value.co_consts, value.co_names))
        if isinstance(value, property | staticmethod | classmethod):
            return self.describe(value.fget if isinstance(value, property) else value.__func__)
        named = value if isinstance(value, type | FunctionType) else type(value)
        self._collect(named.__module__)
        if id(value) in self._described or (_has_home(named) and value is named):
            return named.__qualname__
        self._described[id(value)] = value
        return self.describe((named.__qualname__, _parts(value)))

    def _collect(self, name: str) -> None:
        if name in self.modules or name == "__main__" or _top(name) in (*PACKAGES, *sys.stdlib_module_names):
            return
        if "." in name:
            self._collect(name.rpartition(".")[0])
            if name.rpartition(".")[0] not in self.modules:
                return
        file = None
        with suppress(ImportError, ValueError):
            spec = getattr(sys.modules.get(name), "__spec__", None) or find_spec(name)
            folders = list(spec.submodule_search_locations or ()) if spec else []
            file = spec and (spec.origin or (folders and str(Path(folders[0], "__init__.py"))))
        if not file or not file.endswith(".py") or (_is_installed(file) and _top(name) not in self._plugin_packages):
            return
        source = decode_source(Path(file).read_bytes()) if Path(file).is_file() else ""
        self.modules[name] = _Module(file, source)
        for imported in _imports(source, name if Path(file).stem == "__init__" else name.rpartition(".")[0]):
            self._collect(imported)


def _title(plugin: Any) -> str:
    """By the name that a scenario uses, which another class may take over."""
    return f"the plug-in {plugin.__name__}" if issubclass(plugin, Actor) else f"the {plugin.kind} plug-in {plugin.name}"


def _parts(value: Any) -> Any:
    if isinstance(value, FunctionType):
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, used, cells
    if isinstance(value, type):
        own = {name: item for name, item in vars(value).items() if isinstance(item, FunctionType) or "__" not in name}
        fields = value.model_fields if issubclass(value, BaseModel) else {}
        return value.__bases__, own, {name: field.default for name, field in fields.items()}
    with suppress(Exception):
        return value.__reduce_ex__(2)[1:3], list(value.items()) if isinstance(value, Mapping) else None
    return None


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)),
    ]


def _has_home(named: Any) -> bool:
    """Whether another process can import it."""
    module = None if named.__module__ == "__main__" else sys.modules.get(named.__module__)
    found = reduce(lambda holder, name: getattr(holder, name, None), named.__qualname__.split("."), module)
    return found is named or _top(named.__module__ or "") in (*PACKAGES, *sys.stdlib_module_names)


def _imports(source: str, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _constants(name: str) -> Iterator[tuple[str, tuple[str, ...], str, Any]]:
    """Of a module and its classes. A script may have assigned to them since the import."""
    members = vars(sys.modules[name]) if name in sys.modules else {}
    holders: dict[tuple[str, ...], Mapping[str, Any]] = {
        (key,): vars(each) for key, each in members.items() if isinstance(each, type) and each.__module__ == name
    }
    for holder, own in {(): members, **holders}.items():
        for key, value in own.items():
            if not key.startswith("_" if holder else "__") and key != "model_config" and _is_plain(value):
                yield name, holder, key, value


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return type(value) in (*_SCALARS, np.ndarray) or isinstance(value, np.generic)


def _is_installed(file: str) -> bool:
    return bool({"site-packages", "dist-packages"} & {*Path(file).parts}) or file.startswith(
        sysconfig.get_path("stdlib")
    )


def _top(module: str) -> str:
    return module.partition(".")[0]
