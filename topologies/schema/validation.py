"""Validating part of a tree, with errors in the file's own terms."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from actors import Settings
from topologies.documents.tree import dotted, place_of
from topologies.errors import Place, Problem, ScenarioError

S = TypeVar("S", bound=Settings)

_MOST_REPORTED = 10
_EXPECTED = {
    "model_type": "keys with values",
    "dict_type": "names with their settings",
    "list_type": "a list",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_type": "text",
}


def validate(model: type[S], tree: Any, where: str, place: Place | None, context: Any = None) -> S:
    """Return a part of a scenario as settings of the class `model`. Raises `ScenarioError`, with the lines at fault.

    `where` is the dotted path of `tree`, and `place` is its line in case it has none of its own.
    """
    try:
        return model.model_validate(tree, context=context)
    except ValidationError as error:
        raise _refusal(error.errors(), tree, where, place) from None


def check_partly(
    model: type[Settings], tree: Any, where: str, place: Place, context: Any, excuses: Callable[[ErrorDetails], bool]
) -> None:
    """Check a tree as `validate` does, but pass over the faults that `excuses` accepts."""
    try:
        model.model_validate(tree, context=context)
    except ValidationError as error:
        if errors := [each for each in error.errors() if not excuses(each)]:
            raise _refusal(errors, tree, where, place) from None


def _refusal(errors: list[ErrorDetails], tree: Any, where: str, place: Place | None) -> ScenarioError:
    problems = dict.fromkeys(_describe(each, tree, where, place) for each in errors[:_MOST_REPORTED])
    more = [f"and {len(errors) - _MOST_REPORTED} more"] * (len(errors) > _MOST_REPORTED)
    return ScenarioError("\n".join([*dict.fromkeys(map(str, problems)), *more]), problems=list(problems))


def _describe(error: ErrorDetails, tree: Any, where: str, fallback: Place | None) -> Problem:
    path = [step for step in error["loc"] if step not in ("<plain>", "<keyed>", "<listed>", "[key]")]
    key = [error["ctx"]["key"]] if error["type"] == "bad_key" else []
    place = (place_of(tree, *path, *key) if path or key else fallback) or place_of(tree) or fallback
    got = "nothing" if error["input"] is None else repr(error["input"])[:60]
    missing = str(path.pop()) if error["type"] == "missing" else None
    if missing is not None:
        cause = f"{missing} is missing"
    elif error["type"] in _EXPECTED:
        cause = f"expected {_EXPECTED[error['type']]}, but got {got}"
    elif error["type"] in ("value_error", "bad_key"):
        cause = error["msg"].removeprefix("Value error, ")
    else:
        cause = f"{error['msg'].replace('Input should be', 'expected')}, but got {got}"
    return Problem(cause, place, dotted([where, *path]), missing)
