"""The actor types and policies that scenarios can name."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import ConfigDict, model_validator
from typing_extensions import TypedDict

from actors.plugin.settings import Settings, fold, suggest
from director import Actor

ACTOR = "actor"
METRIC = "metric"
Registered = TypeVar("Registered", bound=type)


class PluginError(Exception):
    """A plug-in cannot be loaded or registered. The message names the file or the class, and the cause."""


class Lineage(TypedDict):
    """A lineage is stored for each plug-in, so that a scenario which names it can be read without its code."""

    extends: str
    """The built-in actor type, if any."""
    defaults: dict[str, Any]


class Registry:
    """A registry holds the classes that scenarios can name, by kind and then by name in any letter case."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, type[Any]]] = {}

    def add(self, cls: type[Any]) -> None:
        """Enter a class. Raises `PluginError` if another class of its kind has its name."""
        kind, name = _kind_and_name(cls)
        known = self._kinds.setdefault(kind, {})
        other = known.get(fold(name))
        # The same class again is a module reloaded or a notebook cell run twice.
        if other is not None and (other.__module__, other.__qualname__) != (cls.__module__, cls.__qualname__):
            raise PluginError(f"the {_noun(kind)} name {name!r} is taken by {other.__module__}; choose another")
        known[fold(name)] = cls

    def kinds(self) -> list[str]:
        return sorted(self._kinds)

    def of_kind(self, kind: str) -> dict[str, type[Any]]:
        """Return the classes of one kind by their names, in alphabetical order."""
        return dict(sorted((_kind_and_name(cls)[1], cls) for cls in self._kinds.get(kind, {}).values()))

    def find(self, kind: str, name: str) -> type[Any]:
        """Return the class of that kind and name. Raises ValueError, which suggests a name, if there is none."""
        found = self._kinds.get(kind, {}).get(fold(name))
        if found is None:
            mend = suggest(name, self.of_kind(kind))
            hint = "If a plug-in defines it, name the plug-in with --plugin."
            raise ValueError(f"unknown {_noun(kind)} {name!r}; {mend} ({hint})")
        return found

    def with_stand_ins(self, ancestors: Mapping[str, Mapping[str, Lineage]]) -> "Registry":
        """Return a registry of the built-in types, with an inert stand-in for each plug-in among `ancestors`.

        A stand-in ignores its own settings. With these a stored scenario can be read, though not run, without the
        plug-ins' code.
        """
        copy = Registry()
        for known in self._kinds.values():
            for cls in filter(_is_built_in, known.values()):
                copy.add(cls)
        for kind, names in ancestors.items():
            for name, lineage in names.items():
                base = copy.find(kind, lineage["extends"]) if lineage["extends"] else Actor if kind == ACTOR else object
                lenient = _lenient(settings_of(base), lineage["defaults"])
                members = {"kind": kind, "name": name, "Settings": lenient, "__init__": _refuse_to_run}
                copy.add(type(name, (base,), {**members, "__module__": "stand-ins"}))
        return copy


REGISTRY = Registry()


def register(cls: Registered) -> Registered:
    """Let scenarios name this actor type (by its class name), policy or metric (by its `name`).

    Use it as a class decorator. Raises `PluginError` if the name is taken or the class is of no such kind.
    """
    if not isinstance(cls, type) or not (issubclass(cls, Actor) or hasattr(cls, "kind")):
        raise PluginError(f"@register goes on a subclass of Actor or of a policy such as BrokerPolicy, not {cls!r}")
    if not issubclass(cls, Actor) and cls.kind == ACTOR:
        raise PluginError(f"the kind of {cls.__name__} cannot be {ACTOR!r}; choose another word")
    if not issubclass(cls, Actor) and "name" not in vars(cls):
        raise PluginError(f'the policy {cls.__name__} needs a name, as in: name = "my-policy"')
    declared = settings_of(cls)
    if not issubclass(declared, Settings):
        raise PluginError(f"{cls.__name__}.Settings must be a subclass of actors.Settings")
    reserved = "type" if issubclass(cls, Actor) else "name"
    if reserved in declared.model_fields:
        raise PluginError(f"{cls.__name__} cannot have a setting called {reserved}, which selects it")
    REGISTRY.add(cls)
    return cls


def registered_name(cls: type) -> str:
    """Return the name by which a scenario selects a class that is given as a value, and register the class.

    A policy without a `name` of its own takes that of its class. Raises ValueError if it cannot be registered.
    """
    if hasattr(cls, "kind") and "name" not in vars(cls):
        cls.name = cls.__name__  # type: ignore[attr-defined]
    try:
        return _kind_and_name(register(cls))[1]
    except PluginError as error:
        raise ValueError(str(error)) from None


def settings_of(cls: type) -> type[Settings]:
    """Return the settings that a class declares, which are empty if it declares none."""
    return getattr(cls, "Settings", Settings)


def ancestry(classes: list[type]) -> dict[str, dict[str, Lineage]]:
    """Return the `Lineage` of each plug-in among the classes, by its kind and name."""
    built_in = [cls for cls in REGISTRY.of_kind(ACTOR).values() if _is_built_in(cls)]
    found: dict[str, dict[str, Lineage]] = {}
    for cls in classes:
        if not _is_built_in(cls):
            kind, name = _kind_and_name(cls)
            base = next((base for base in cls.__mro__ if base in built_in), None)
            inherited = settings_of(base).model_fields if base else ()
            defaults = {key: value for key, value in settings_of(cls).defaults().items() if key in inherited}
            found.setdefault(kind, {})[name] = Lineage(extends=base.__name__ if base else "", defaults=defaults)
    return found


@cache
def load_entry_points() -> None:
    """Import the plug-ins that installed packages name under `gridstage.plugins`, once. Raises `PluginError`."""
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group="gridstage.plugins"), key=lambda entry: entry.name):
        try:
            entry.load()
        except Exception as error:
            raise PluginError(f"the installed plug-in {entry.name} ({entry.value}) failed to load: {error}") from error


def _lenient(declared: type[Settings], defaults: dict[str, Any]) -> type[Settings]:
    class Lenient(declared):  # type: ignore[misc, valid-type]
        model_config = ConfigDict(extra="ignore")

        @model_validator(mode="before")
        @classmethod
        def _with_defaults(cls, given: Mapping[str, Any]) -> Any:
            return {**defaults, **given}

    return Lenient


def _refuse_to_run(self: object, *_: object, **__: object) -> None:
    raise PluginError(f"{type(self).__name__} only stands in for a plug-in; import that and load scenario.yaml again")


def _kind_and_name(cls: type[Any]) -> tuple[str, str]:
    return (ACTOR, cls.__name__) if issubclass(cls, Actor) else (cls.kind, cls.name)


def _noun(kind: str) -> str:
    return "actor type" if kind == ACTOR else f"{kind} policy"


def _is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("actors.")
