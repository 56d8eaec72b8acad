"""Letting a plug-in give its own method a name that its base class already uses."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import FunctionType
from typing import Any

_OWN_PACKAGES = ("director", "actors", "topologies", "gridstage")


def hides_by_accident(name: str, method: object) -> bool:
    """Whether a method is unrelated to the inherited one of its name. One that extends that one also calls it."""
    if not isinstance(method, FunctionType):
        return False
    return hasattr(method, "handled_tokens") or name not in inspect.unwrap(method).__code__.co_names


class SharedName:
    """Stands for two members of one name. Gridstage's own code gets the inherited one, and a plug-in gets its own.

    A call by the plug-in whose arguments do not fit its own method also goes to the inherited one.
    """

    def __init__(self, own: Callable[..., Any], inherited: Any) -> None:
        self._inherited = inherited
        signature = inspect.signature(own)

        @wraps(own)
        def whichever_fits(*arguments: Any, **keywords: Any) -> Any:
            method = inherited if callable(inherited) else own
            with suppress(TypeError):
                signature.bind(*arguments, **keywords)
                method = own
            return method(*arguments, **keywords)

        self._for_plugins = whichever_fits

    def __get__(self, actor: object, owner: type | None = None) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        member = self._inherited if caller.partition(".")[0] in _OWN_PACKAGES else self._for_plugins
        return member.__get__(actor, owner)
