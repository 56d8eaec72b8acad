"""A user's own labels."""

from typing import Any, NoReturn


class Tags(dict[str, Any]):
    """The `tags` of a job, a site or a file map names to plain values, and cannot be changed.

    Gridstage gives them no meaning. They are for policies and actors to read, as in `job.tags.get("kind")`.
    """

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tags, (dict(self),)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("tags cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


NO_TAGS = Tags()
