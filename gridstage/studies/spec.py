"""Declares the keys of a study file, which are also the arguments of `gridstage.study`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from actors import Count, Duration, Name, Settings
from actors.plugin import units
from actors.plugin.quantities import Quantity
from actors.plugin.settings import key_error
from gridstage.studies.stopping import USUAL_LEAST_RUNS, StoppingRule
from topologies.documents.shapes import KEYS, tidied
from topologies.documents.tree import Map, tree_of
from topologies.documents.yaml_format import parse_yaml
from topologies.errors import Place
from topologies.reading import read_bytes
from topologies.schema.validation import validate

MOST_RUNS = 100_000
"""One cell may have this many runs at most."""
_LEAST_RUNS_OF_DGRIDSIM = 10


class StudySpec(Settings):
    """These are the validated keys of a study. docs/studies.md says what each means."""

    name: Name | None = None
    scenario: str | None = None
    overrides: dict[str, Any] = Field({}, alias="set")
    vary: dict[str, Any] = Field({})
    metrics: list[str] = Field([])
    compare: str | None = None
    seed: int | None = Field(None, ge=0, lt=2**63 - MOST_RUNS)
    warm_up: Duration = 0.0
    replications: Annotated[Count, Field(le=MOST_RUNS)] | None = None
    level: Annotated[float, Quantity(units.SHARE, least=0.5, most=0.999999)] = 0.9
    precision: Annotated[float, Quantity(units.SHARE, least=1e-9, most=1)] = 0.05
    rule: Literal["gridstage", "dgridsim"] = "gridstage"
    """DGridSim's paper stops each cell by itself, from 10 runs on, and uses Student's interval."""
    min_runs: int | None = Field(None, ge=2, le=MOST_RUNS)
    max_runs: int = Field(100, ge=2, le=MOST_RUNS)

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        for key in STOPPING_KEYS:
            if self.replications is not None and key in self.model_fields_set:
                raise key_error(key, f"replications fixes the number of runs, so {key} would have no effect")
        if self.min_runs is not None and self.min_runs > self.max_runs:
            raise key_error("max_runs", f"min_runs is {self.min_runs} and max_runs only {self.max_runs}; change one")
        return self

    def stopping_rule(self) -> StoppingRule:
        """Return the rule that these keys describe. A number of runs that was asked for is always made."""
        allow_for_skew = self.rule != "dgridsim"
        if self.replications is not None:
            return StoppingRule(self.replications, self.replications, self.level, None, allow_for_skew=allow_for_skew)
        usual = _LEAST_RUNS_OF_DGRIDSIM if self.rule == "dgridsim" else USUAL_LEAST_RUNS
        least = self.min_runs or min(usual, self.max_runs)
        return StoppingRule(least, self.max_runs, self.level, self.precision, self.min_runs is None, allow_for_skew)


STOPPING_KEYS = ("precision", "min_runs", "max_runs")


def study_document(source: object) -> Map | None:
    """Return the keys of a study file, or None if `source` is a scenario."""
    if not isinstance(source, str | PathLike) or Path(source).suffix.lower() not in (".yaml", ".yml"):
        return None
    tree = parse_yaml(read_bytes(Path(source)), str(source))
    document: Map = tidied(tree, KEYS)
    return document if isinstance(document, Map) and document.keys() & {"scenario", "vary"} else None


def read_spec(document: Map | None, arguments: Mapping[str, Any]) -> StudySpec:
    """Validate a study file's keys with the arguments laid over them.

    Raises `ScenarioError`. An argument `replications` replaces the file's keys for stopping by precision, and the other
    way round.
    """
    given = {key: value for key, value in arguments.items() if value is not None}
    replaced = [*STOPPING_KEYS] * ("replications" in given) + ["replications"] * bool(given.keys() & STOPPING_KEYS)
    whole = Map(Place("study")) if document is None else document.without(*replaced)
    for key, value in given.items():
        place = Place(f"--{key.replace('_', '-')}")
        whole.put(key, tree_of(value, place), place)
    return validate(StudySpec, whole, "", whole.place)
