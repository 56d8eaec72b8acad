"""Describes a declared setting as a form needs it, and converts between its value and the text in its field."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo

from actors import Settings
from actors.plugin.distributions import PARAMETERS, Distribution, Drawn, distribution_of, is_distribution
from actors.plugin.policy import PolicyOf
from actors.plugin.quantities import Quantity
from actors.plugin.registry import REGISTRY
from actors.plugin.settings import as_list, clean_name, fold
from gridstage.gui.editing.keys import ABSENT
from topologies import ScenarioError
from topologies.documents.tree import find_key, plain, scalar, text_of
from topologies.documents.yaml_format import parse_yaml


@dataclass(frozen=True)
class Setting:
    """This describes one key of a `Settings` class, for a form or for the reference of keys.

    Its `kind` says how it is edited. A `section` holds further settings, and `listed` and `named` stand for a list and
    a mapping of entries that do. The other kinds fit in one field.
    """

    key: str
    kind: Literal["value", "text", "list", "choice", "section", "listed", "named"] = "value"
    description: str = ""
    required: bool = False
    default: Any = ABSENT
    quantity: Quantity | None = None
    choices: tuple[Any, ...] = ()
    policy: PolicyOf | None = None
    inner: type[Settings] = Settings
    """This class declares the keys of a section, or of each entry that is listed or named."""
    shapes: tuple[type[Settings], ...] = ()
    """These mappings, such as a distribution, may stand in place of a plain value."""
    holds_names: bool = False
    """This says whether the value is a name, a list of names, or a mapping whose values are names."""
    is_keyed_by_names: bool = False

    @property
    def example(self) -> str:
        """Return an example of a value with its unit, or an empty string if the setting has no unit."""
        written = self.quantity.dimension.example if self.quantity else ""
        return "" if written.isdecimal() else re.split(r",| or | \(", written)[0]

    def drawn(self) -> Setting:
        """Return the setting as it is among an actor's settings, where any number may be a distribution."""
        return replace(self, shapes=(distribution_of(self.quantity),)) if self.quantity else self

    def shape_of(self, value: Any) -> type[Settings] | None:
        """Return the one of `shapes` in which the value is written, or None for a plain value."""
        fitting = (shape for shape in self.shapes if issubclass(shape, Distribution) == is_distribution(value))
        return next(fitting, None) if isinstance(value, dict) else None

    def write(self, value: Any) -> str:
        """Return the text that a field shows for a value."""
        if value is ABSENT:
            return ""
        if not isinstance(value, list | dict):
            return text_of(value)
        if self.kind == "list" and value and self.read(words := ", ".join(map(text_of, value))) in (value, *value):
            return words
        return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1e9).strip()

    def read(self, text: str) -> Any:
        """Return the value that a field's text stands for, or ABSENT if it is empty.

        What cannot be understood is returned as text, for validation to refuse.
        """
        text = text.strip()
        if not text or self.kind == "text":
            return text or ABSENT
        if text[0] in "[{":
            with suppress(ScenarioError):
                return plain(parse_yaml(text, self.key))
            return text
        if self.kind == "list" and "," in text:
            return [scalar(item) for item in as_list(text)]
        return None if text == "null" else scalar(text)


def declared(settings: type[Settings]) -> tuple[Setting, ...]:
    """Return the settings of a class, with the policies that are registered now as their choices."""
    return tuple(
        replace(each, choices=tuple(REGISTRY.of_kind(each.policy.kind))) if each.policy else each
        for each in _declared(settings)
    )


@cache
def _declared(settings: type[Settings]) -> tuple[Setting, ...]:
    settings.model_rebuild()
    defaults = settings.defaults()
    fields = {field.alias or name: field for name, field in settings.model_fields.items()}
    return tuple(_setting(key, field, defaults.get(key, ABSENT)) for key, field in fields.items())


def applying(settings: type[Settings], value: Any) -> list[Setting]:
    """Return the settings of a class. Of a distribution's, only those apply that the kind in `value` has."""
    if not issubclass(settings, Distribution):
        return list(declared(settings))
    wanted = {"distribution"}.union(*PARAMETERS.get(fold(lookup(value, "distribution")), ()))
    return [setting for setting in declared(settings) if setting.key in wanted]


def lookup(mapping: Any, keyword: str) -> Any:
    """Return the value of a keyword that is written in any letter case, or ABSENT."""
    key = find_key(mapping, keyword)
    return ABSENT if key is None else mapping[key]


def plain_value(setting: Setting, shaped: Any) -> Any:
    """Return the value that best stands for a distribution or a choice: its middle, or the names to choose among."""
    if (among := lookup(shaped, "among")) is not ABSENT:
        names = as_list(among)
        return names if setting.kind == "list" or not names else names[0]
    low, high, values = (lookup(shaped, key) for key in ("min", "max", "values"))
    if setting.quantity is not None and low != high:
        with suppress(ValueError):
            middle = (setting.quantity.read(low) + setting.quantity.read(high)) / 2
            return setting.quantity.write(round(middle) if setting.quantity.whole else middle)
    given = [*(lookup(shaped, key) for key in ("value", "mean", "scale")), low, high, *as_list(values)[:1]]
    return next((each for each in [*given, lookup(shaped, "slack")] if each is not ABSENT), ABSENT)


def summary_of(cls: type) -> str:
    """Return the first line of a class's docstring as plain text."""
    return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0].replace("`", "")


def _setting(key: str, field: FieldInfo, default: Any) -> Setting:
    """Work out from a pydantic field's type how the setting is edited."""
    parts = list(_parts(field.rebuild_annotation()))
    types = [part for part in parts if (isinstance(part, type) or get_origin(part)) and part is not NoneType]
    quantities = [part.quantity if isinstance(part, Drawn) else part for part in parts]
    quantity = next((each for each in quantities if isinstance(each, Quantity)), None)
    description = (field.description or "").replace("`", "")
    setting = Setting(key, "value", description, field.is_required(), default, quantity)
    keyed = any(get_origin(each) is dict and _holds_names(get_args(each)[0]) for each in types)
    setting = replace(setting, holds_names=_holds_names(field.rebuild_annotation()), is_keyed_by_names=keyed)
    if policy := next((part for part in parts if isinstance(part, PolicyOf)), None):
        return replace(setting, kind="choice", policy=policy)
    if len(types) == 1:
        only, origin, arguments = types[0], get_origin(types[0]), get_args(types[0])
        if only is bool or origin is Literal:
            return replace(setting, kind="choice", choices=arguments or (True, False))
        if only is str:
            return replace(setting, kind="text")
        if _is_settings(only):
            return replace(setting, kind="section", inner=only)
        if origin in (list, dict) and arguments and _is_settings(arguments[-1]):
            return replace(setting, kind="listed" if origin is list else "named", inner=arguments[-1])
    shapes = [distribution_of(quantity) if each is Distribution and quantity else each for each in types]
    is_list = quantity is None and any(get_origin(each) in (list, tuple) for each in types)
    return replace(setting, kind="list" if is_list else "value", shapes=tuple(filter(_is_settings, shapes)))


def _parts(annotation: Any) -> Iterator[Any]:
    """Yield each alternative of a type, and everything that they are annotated with."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        for argument in get_args(annotation):
            yield from _parts(argument)
    else:
        yield annotation


def _holds_names(annotation: Any) -> bool:
    """Say whether a type is or contains `Name`. The keys of a mapping do not count."""
    if getattr(annotation, "func", None) is clean_name:
        return True
    arguments = get_args(annotation)
    return any(map(_holds_names, arguments[1:] if get_origin(annotation) is dict else arguments))


def _is_settings(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Settings)
