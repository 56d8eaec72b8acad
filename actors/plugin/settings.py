"""Declared settings: the one source for validation, `gridstage list` and the JSON Schema."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import cache, lru_cache
from math import isfinite
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from tokens import Tags

_LONGEST_NAME = 200
_TYPED_TAG = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]*[1-9])?")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def fold(key: object) -> str:
    """Return a key or keyword without the differences that carry no meaning: case, and hyphen, space or underscore."""
    return _folded(str(key))


@lru_cache(1024)
def _folded(text: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", text).casefold().replace("-", " ").split())


def suggest(wrong: object, known: Iterable[str]) -> str:
    """Return the end of a message about an unknown name, which gives the likely one or else the choices."""
    names = list(known)
    folded = {fold(name): name for name in names[:20_000]}
    words = sorted(fold(wrong).split("_"))
    reordered = [name for name in folded if sorted(name.split("_")) == words]
    if close := reordered or get_close_matches(fold(wrong), folded, n=1):
        return f"did you mean {folded[close[0]]!r}?"
    return f"choose from {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}" if names else "there are none"


def clean_name(value: object) -> str:
    """Return a name as text, whatever the file's parser took it for. Raises ValueError if it cannot be a name."""
    if value is None or not isinstance(value, str | int | float):
        raise ValueError("expected a name")
    name = str(value).lower() if isinstance(value, bool) else unicodedata.normalize("NFC", " ".join(str(value).split()))
    if not name or len(name) > _LONGEST_NAME or _UNPRINTABLE.search(name):
        raise ValueError(f"a name has 1 to {_LONGEST_NAME} printable characters, unlike {name[:40]!r}")
    return name


def _find_peer(name: str, info: ValidationInfo) -> str:
    find = getattr(info.context, "find", None)
    return name if find is None else str(find(name))


Name = Annotated[str, BeforeValidator(clean_name)]
"""A setting that gives text, even if a file's parser took it for a number."""
Peer = Annotated[Name, AfterValidator(_find_peer)]
"""Another actor. A file names a neighbour, a service of the model or a full address; the actor gets the address."""


def _read_tags(given: Any) -> Any:
    """Read tags from a table's cell, which gives them as text, as in `kind=reco year=2024`."""
    if not isinstance(given, str):
        return given
    pairs = [pair.partition("=") for pair in re.split(r"[\s,;]+", given.strip()) if pair]
    if not all(key and equals for key, equals, _ in pairs):
        raise ValueError(f"write tags as names with values, as in kind=reco year=2024, and not {given[:40]!r}")
    return {key: json.loads(value) if _TYPED_TAG.fullmatch(value) else value for key, _, value in pairs}


def _as_tags(given: dict[str, Any]) -> Tags:
    for key, value in given.items():
        if not isinstance(value, str | int | float) or (isinstance(value, float) and not isfinite(value)):
            raise key_error(key, f"the tag {key} must be text, a number, true or false")
    return Tags(given)


Tagging = Annotated[dict[Name, Any], BeforeValidator(_read_tags), AfterValidator(_as_tags)]
"""The type of a `tags` setting, which gives `tokens.Tags`."""


def _check_role(name: str, info: ValidationInfo) -> str:
    if (check := getattr(info.context, "check_role", None)) is not None:
        check(name)
    return name


Role = Annotated[Name, AfterValidator(_check_role)]
"""A service that the model puts in every site."""


class Settings(BaseModel):
    """This frozen pydantic model is the base of every declaration of settings.

    An actor or a policy nests a subclass of its base's `Settings`. Unknown keys are refused, and the case of keys and
    keywords is free.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    @cache
    def defaults(cls) -> dict[str, Any]:
        """Return the settings that have a default, as a file would write them."""
        fields = {name: field for name, field in cls.model_fields.items() if not field.is_required()}
        written = {}
        for name, field in fields.items():
            adapter: TypeAdapter[Any] = TypeAdapter(field.rebuild_annotation())
            value = adapter.validate_python(field.get_default(call_default_factory=True))
            if value is not None:
                written[field.alias or name] = adapter.dump_python(value, mode="json", by_alias=True, exclude_none=True)
        return written

    def _as_arguments(self) -> dict[str, Any]:
        """Return these settings in a form that validates to the same again."""
        return self.model_dump(by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, given: Any) -> Any:
        """Respell the keys as they are declared, and tidy their values.

        A key that is unknown or repeated is refused.
        """
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            return given
        declared = _declared(cls)
        tidy: dict[str, Any] = {}
        for key, value in given.items():
            entry = declared.get(key) or declared.get(fold(key))
            if entry is None:
                if cls.model_config["extra"] == "ignore":
                    continue
                known = dict.fromkeys(name for name, _ in declared.values())
                raise key_error(key, f"unknown key {key!r}; {suggest(key, known)}")
            name, adapt = entry
            if name in tidy:
                raise key_error(key, f"{name} is given twice")
            tidy[name] = value if adapt is None else adapt(value)
        return tidy


class InputFile(Settings):
    """This is a file that a plug-in reads, written as `{file: PATH}`. It can be passed to `open` and to `Path`.

    It is one of the scenario's inputs, so it is saved with the results and sent to a study's workers.
    """

    file: str = Field(description="The file has this path, counted from the folder of the scenario that names it.")

    @model_validator(mode="before")
    @classmethod
    def _is_written_with_its_key(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError(f"write a file as {{file: {given}}}")
        return given

    def __fspath__(self) -> str:
        return self.file


def key_error(key: str, message: str) -> PydanticCustomError:
    """Return a validation error that is reported at the line of `key`."""
    return PydanticCustomError("bad_key", "{message}", {"key": key, "message": message})


@cache
def _declared(settings: type[Settings]) -> dict[str, tuple[str, Callable[[Any], Any] | None]]:
    """Return for each spelling of a key its declared name, and the function that tidies its value, if any."""
    declared = {}
    for name, field in settings.model_fields.items():
        key = field.alias or name
        declared[key] = declared[fold(key)] = (key, _adapter(field.annotation))
    return declared


def _adapter(annotation: Any) -> Callable[[Any], Any] | None:
    """Return the function that lets a value of this type be typed freely, such as a keyword in any case, or None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        options = [each for each in arguments if each is not type(None)]
        adapt = _adapter(options[0]) if len(options) == 1 else None
        return None if adapt is None else lambda value: None if value is None else adapt(value)
    if origin is Literal:
        keywords = {fold(each): each for each in arguments}
        return lambda value: keywords.get(fold(value), value)
    if origin is dict:
        return lambda value: {} if value is None else value
    return as_list if origin in (list, tuple) else None


def as_list(value: Any) -> Any:
    """Return a value as a list, so that one item or comma-separated text will do where a list is due."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [] if value is None else value if isinstance(value, list | tuple) else [value]
