"""What all policies have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import GenericAlias
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import numpy as np
from pydantic import GetCoreSchemaHandler, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from actors.plugin import settings
from actors.plugin.registry import REGISTRY, Registry
from tokens import Job, JobEnded


class Mismatch(ValueError):
    """An actor type's `consults` raises this to refuse a scenario. `key` says where that makes the wrong choice."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(reason)
        self.key = key


class Policy:
    """A policy is a rule that one actor consults. It gets a read-only view of what that actor knows, and decides.

    It has its `settings` and its own generator, `random`. A direct subclass with a new `kind` is a new kind of policy,
    which an actor takes through a setting of the type `Chosen`.
    """

    kind: ClassVar[str]
    """The key that selects it in a scenario, such as `broker`."""
    name: ClassVar[str]

    class Settings(settings.Settings):
        pass

    def __init__(self, settings: Any, random: np.random.Generator) -> None:
        self.settings = settings
        self.random = random

    @property
    def period(self) -> float:
        """Return how long its actor gathers requests before consulting it: the setting `period`, or else 0."""
        return getattr(self.settings, "period", None) or 0.0


class JobPolicy(Policy):
    """Such a policy decides about jobs, and so may want to know how they ended."""

    def on_job_ended(self, job: Job, outcome: JobEnded) -> None:
        """React to the news of a job's end, when that reaches the policy's actor. By default this does nothing.

        `outcome` has `status`, `site`, `start` and `finish`.
        """

    @property
    def wants_outcomes(self) -> bool:
        """Say whether it defines `on_job_ended`. If not, its actor need not be sent the news."""
        return getattr(self.on_job_ended, "__func__", None) is not JobPolicy.on_job_ended


P = TypeVar("P", bound=Policy)


@dataclass(frozen=True)
class Chosen(Generic[P]):
    """This is a policy as a scenario selects it, by a name or by `{name: ..., setting: ...}`.

    Declare a setting as `Chosen[MyKind]`, where `MyKind` is a subclass of `Policy` with a `kind`, and call `create`.
    """

    policy: type[P]
    settings: settings.Settings

    def create(self, random: np.random.Generator) -> P:
        """Make an instance that draws from this generator. Each actor has one of its own."""
        return self.policy(self.settings, random)

    def __class_getitem__(cls, base: Any) -> Any:
        """Return an annotation with the kind, which tells pydantic, the schema and the forms what may be chosen."""
        alias = GenericAlias(cls, base)
        return Annotated[alias, PolicyOf(base.kind)] if hasattr(base, "kind") else alias


def require(key: str, chosen: Chosen[Any] | None, fits: Callable[[type[Any]], bool], actor: str) -> None:
    """Refuse a policy that the actor cannot follow, naming those that it can. `actor` says what the actor does."""
    if chosen is None or not fits(chosen.policy):
        able = ", ".join(name for name, policy in REGISTRY.of_kind(key).items() if fits(policy))
        wrong = f"{chosen.policy.name} does not fit this model" if chosen else "none is given"
        raise Mismatch(key, f"{wrong}, where {actor}; choose from {able}")


@dataclass(frozen=True)
class PolicyOf:
    """This annotates a `Chosen` setting, which is written as a name or as `{name: ..., setting: ...}`."""

    kind: str
    selector: str = "name"
    default: str | None = None

    def _read(self, value: Any, info: ValidationInfo) -> Chosen[Any]:
        if isinstance(value, Chosen):
            return value
        given = dict(value) if isinstance(value, Mapping) else {self.selector: value}
        key = next((key for key in given if settings.fold(key) == self.selector), None)
        if key is None and self.default is None:
            raise ValueError(f"say which {self.kind} policy these settings are for, with name")
        registry: Registry = getattr(info.context, "registry", REGISTRY)
        policy = registry.find(self.kind, str(given.pop(key, self.default)))
        return Chosen(policy, policy.Settings.model_validate(given, context=info.context))

    def _write(self, chosen: Chosen[Any]) -> Any:
        own = chosen.settings.model_dump(mode="json", by_alias=True, exclude_none=True)
        return {self.selector: chosen.policy.name, **own} if own else chosen.policy.name

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(self._write)
        return core_schema.with_info_plain_validator_function(self._read, serialization=writer)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        policies = REGISTRY.of_kind(self.kind)
        options: list[dict[str, Any]] = [{"enum": list(policies)}]
        for name, policy in policies.items():
            policy.Settings.model_rebuild()
            own = handler(policy.Settings.__pydantic_core_schema__)
            own = handler.resolve_ref_schema(own)
            options.append({**own, "properties": {self.selector: {"const": name}, **own.get("properties", {})}})
        return {"anyOf": options, "x-unit": f"{self.kind} policy"}
