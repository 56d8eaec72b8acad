"""Gridstage: run a scenario and read its results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gridstage.shadowing import refuse_shadowed_packages

refuse_shadowed_packages()

if TYPE_CHECKING:
    from gridstage.audit import Audit, Violation
    from gridstage.results import Results
    from gridstage.running import run
    from gridstage.tables import Table

__all__ = ["Audit", "Results", "Table", "Violation", "run"]

# Imported on first use, so that `gridstage --help` does not wait for numpy and pydantic.
_HOMES = {"Audit": "audit", "Violation": "audit", "Results": "results", "Table": "tables", "run": "running"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gridstage' has no attribute {name!r}")
    return getattr(import_module(f"gridstage.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
