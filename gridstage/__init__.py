"""Gridstage: run a scenario and read its results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gridstage.shadowing import refuse_shadowed_packages

refuse_shadowed_packages()

if TYPE_CHECKING:
    from gridstage.audit import Audit, Violation
    from gridstage.broker_env import BrokerEnv as BrokerEnv
    from gridstage.calibration.calibrating import calibrate
    from gridstage.calibration.outcome import Calibration
    from gridstage.results.study import StudyResults
    from gridstage.results.tables import Table
    from gridstage.running import Results, run
    from gridstage.studies.conducting import study
    from gridstage.studies.metrics import Metric
    from gridstage.what_if import WhatIf

# BrokerEnv is left out, so that `import *` works without the extra that it needs.
__all__ = [
    "Audit",
    "Calibration",
    "Metric",
    "Results",
    "StudyResults",
    "Table",
    "Violation",
    "WhatIf",
    "calibrate",
    "run",
    "study",
]

# Imported on first use, so that `gridstage --help` does not wait for numpy and pydantic.
_HOMES = {
    "Audit": "audit",
    "Violation": "audit",
    "BrokerEnv": "broker_env",
    "testing": "testing",
    "Calibration": "calibration.outcome",
    "calibrate": "calibration.calibrating",
    "Results": "running",
    "Table": "results.tables",
    "run": "running",
    "study": "studies.conducting",
    "Metric": "studies.metrics",
    "StudyResults": "results.study",
    "WhatIf": "what_if",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gridstage' has no attribute {name!r}")
    module = import_module(f"gridstage.{_HOMES[name]}")
    return module if name == "testing" else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
