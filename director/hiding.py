"""Support for a plug-in that gives its own method a name which its base class already uses."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import FunctionType
from typing import Any

_OWN_PACKAGES = ("director", "actors", "topologies", "gridstage")


def hides_by_accident(name: str, method: object) -> bool:
    """Say whether a method is unrelated to the inherited one of its name. A true override would call that one."""
    if not isinstance(method, FunctionType):
        return False
    return hasattr(method, "handled_tokens") or name not in inspect.unwrap(method).__code__.co_names


class SharedName:
    """This descriptor holds two members of one name. Gridstage's code gets the inherited one, and a plug-in its own.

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
