"""Loads the Python files that are named with `--plugin`."""

import sys
import traceback
from hashlib import sha256
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path

from actors import PluginError


def load_plugin(path: Path) -> None:
    """Import a Python file, so that the actors, policies and metrics in it are registered.

    If its name is taken, it is imported under another, so that even `actors.py` hides nothing. A file that is imported
    already is left alone. Raises `PluginError` if the file is missing or raises an exception.
    """
    if not path.is_file():
        raise PluginError(f"there is no plug-in file {path}")
    file = str(path.resolve())
    if any(getattr(module, "__file__", None) == file for module in list(sys.modules.values())):
        return
    sys.path.append(str(path.resolve().parent))  # last: its own helpers are found, and hide nothing either
    found = find_spec(path.stem) if path.stem.isidentifier() and path.stem not in sys.modules else None
    # Under its own name where that is free, so that another plug-in's import gets the same classes.
    name = path.stem if found and found.origin == file else f"plugin_{sha256(file.encode()).hexdigest()[:8]}"
    loader = SourceFileLoader(name, file)
    spec = spec_from_loader(name, loader)
    assert spec is not None
    sys.modules[name] = module_from_spec(spec)
    try:
        loader.exec_module(sys.modules[name])
    except Exception as error:
        del sys.modules[name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise PluginError(f"{path}:{line}: {type(error).__name__}: {error}") from error
