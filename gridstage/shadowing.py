"""Checks that none of Gridstage's packages, which have generic names, is hidden by a user's own module."""

import sys
from importlib.util import find_spec
from pathlib import Path


def refuse_shadowed_packages() -> None:
    """Raise `ImportError` if importing one of the packages would find another module of the same name."""
    root = Path(__file__).resolve().parent.parent
    for name in ("tokens", "director", "actors", "topologies"):
        spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
        found = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        if found and Path(found).resolve() != (root / name / "__init__.py").resolve():
            raise ImportError(f"{found} hides Gridstage's own package {name!r}; rename it, for example to my_{name}")
