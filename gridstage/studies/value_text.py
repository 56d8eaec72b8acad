"""Writes a Python value as text that changes if the value does, and is the same in every process."""

import dis
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from actors import PluginError

PACKAGES = ("tokens", "director", "actors", "topologies", "gridstage")


def value_text(root: Any, meet: Callable[[str], object] = lambda _: None) -> str:
    """Return such a text for a value, following all that it refers to.

    `meet` is called with the name of each module that the value depends on. A class or a function that can be imported
    is only named.
    """
    seen: dict[int, object] = {}

    def text(value: Any) -> str:
        if value is None or isinstance(value, int | float | str | bytes):
            return repr(value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return repr((value.shape, sha256(value.tobytes()).hexdigest()))
        if isinstance(value, ModuleType):
            meet(value.__name__)
            return value.__name__
        if isinstance(value, CodeType):
            for name in _imported(value):
                meet(name)
            return text((value.co_code, value.co_consts, value.co_names))
        named = value if isinstance(value, type | FunctionType) else type(value)
        meet(named.__module__ or "builtins")
        if id(value) in seen or (value is named and _has_home(named)):
            return f"{named.__module__} {named.__qualname__}"
        seen[id(value)] = value
        if isinstance(value, list | tuple | set | frozenset | dict):
            items = [text(each) for each in (value.items() if isinstance(value, dict) else value)]
            del seen[id(value)]
            return f"[{','.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
        return text((named.__qualname__, _parts(value)))

    return text(root)


def is_common(module: str) -> bool:
    """Say whether every worker has the module."""
    return module.partition(".")[0] in (*PACKAGES, *sys.stdlib_module_names)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object and all that are nested in it."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from codes_in(inner)


def _parts(value: Any) -> Any:
    """Return the values that make up a function, a class or another object, so that they can be written in turn."""
    if isinstance(value, FunctionType):
        own = value.__defaults__, value.__kwdefaults__, [cell.cell_contents for cell in value.__closure__ or ()]
        if value.__globals__.get("__name__") != "__main__" and value.__module__ in sys.modules:
            return value.__code__.co_firstlineno, own
        names = [name for code in codes_in(value.__code__) for name in code.co_names]
        return value.__code__, own, {name: value.__globals__[name] for name in names if name in value.__globals__}
    if isinstance(value, type):
        members = {name: item for name, item in vars(value).items() if _is_written_by_hand(name, item)}
        fields = value.model_fields if issubclass(value, BaseModel) else {}
        return value.__bases__, members, {name: field.default for name, field in fields.items()}
    if isinstance(value, property | cached_property | staticmethod | classmethod):
        return [getattr(value, name, None) for name in ("fget", "func", "__func__")]
    if hasattr(value, "cache_info") and value.__module__ == "__main__":
        raise PluginError(f"{value.__name__} has a cache, which cannot be sent to the workers; import it from a file")
    with suppress(Exception):
        return value.__reduce_ex__(2)[:3], list(value.items()) if isinstance(value, Mapping) else None
    return None


def _is_written_by_hand(name: str, member: object) -> bool:
    """Say whether a member of a class is one that its author wrote, and not one that Python added.

    From Python 3.14 on, a class has a function for its annotations, which holds the class's whole namespace.
    """
    return "__" not in name or (isinstance(member, FunctionType) and not name.startswith("__annotate"))


def _imported(code: CodeType) -> Iterator[str]:
    """Yield the names of the modules that a code object may import."""
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"


def _has_home(named: Any) -> bool:
    """Say whether another process can import this class or function."""
    module = None if named.__module__ == "__main__" else sys.modules.get(named.__module__)
    found = reduce(lambda holder, name: getattr(holder, name, None), named.__qualname__.split("."), module)
    return found is named or is_common(named.__module__ or "builtins")
