"""Two ways to remember what has been worked out."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """This mapping works out a missing value from its key, and starts afresh when it holds `most` of them.

    Unlike `functools.lru_cache` on a method, it leaves its owner fit to be pickled.
    """

    def __init__(self, find: Callable[[K], V], most: int = 65_536) -> None:
        self._find = find
        self._most = most

    def __missing__(self, key: K) -> V:
        if len(self) >= self._most:
            self.clear()
        value = self[key] = self._find(key)
        return value


class once(Generic[V]):
    """This works like `functools.cached_property`, without the lock that slows an object made for each job."""

    def __init__(self, find: Callable[[Any], V]) -> None:
        self._find = find
        self._name = find.__name__
        self.__doc__ = find.__doc__

    def __get__(self, owner: object, _: object = None) -> V:
        if owner is None:
            return cast(V, self)
        value = owner.__dict__[self._name] = self._find(owner)
        return value
