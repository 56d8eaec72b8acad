"""Reads the command line's `--vary KEY=A,B` and `--with KEY=C,D`."""

from collections.abc import Iterable
from typing import Any

from topologies import ScenarioError
from topologies.documents.yaml_format import parse_yaml
from topologies.errors import Place


def read_varied(options: Iterable[tuple[str, str]] | None) -> dict[str, Any]:
    """Turn each flag with its text into the `vary` of a study file."""
    factors: list[dict[str, list[Any]]] = []
    for flag, text in options or ():
        key, equals, listed = (part.strip() for part in text.partition("="))
        place = Place(f"{flag} {key}")
        if not equals or not key:
            raise ScenarioError("write KEY=A,B, as in policies.broker=fastest,most-data", place)
        values = parse_yaml(f"[{listed}]", place.source, numbered=False)
        if any(key in factor for factor in factors):
            raise ScenarioError("it is varied twice; list all its values at once", place)
        if flag == "--vary":
            factors.append({})
        elif not factors or len(values) != len(next(iter(factors[-1].values()))):
            raise ScenarioError("it needs a --vary before it, with as many values", place)
        factors[-1][key] = values
    return {
        ",".join(factor): [step if len(factor) > 1 else step[0] for step in zip(*factor.values(), strict=True)]
        for factor in factors
    }
