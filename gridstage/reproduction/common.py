"""What the papers' experiments share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from gridstage.results.study import StudyResults
from gridstage.results.tables import Table

PAPERS = Path(__file__).parent / "papers"

Conduct: TypeAlias = Callable[..., StudyResults]
"""Runs the study file of that name."""
Findings: TypeAlias = tuple[Table[Any], list[str]]
"""Ours beside the published values, as a table and as lines for people."""
