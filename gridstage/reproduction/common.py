"""Defines what the papers' experiments share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from gridstage.results.study import StudyResults
from gridstage.results.tables import Table

PAPERS = Path(__file__).parent / "papers"

RunStudy: TypeAlias = Callable[..., StudyResults]
"""Such a function runs the study file of a given name, with further arguments of `gridstage.study`."""
BesidePublished: TypeAlias = tuple[Table[Any], list[str]]
"""This has our values beside the published ones, as a table and as lines for people."""
