"""What every message has in common."""

from typing import ClassVar, TypeAlias

from msgspec import Struct

Address: TypeAlias = str
"""An actor's full name, such as `ral.ce`."""


class Token:
    """A message between actors. Subclass it as a frozen dataclass, so that a receiver can keep one safely."""

    __slots__ = ()

    reliable: ClassVar[bool] = False
    """Whether, if the transport loses it, it is sent again once the way is open."""
    is_published: ClassVar[bool] = True
    """Whether an actor may subscribe to this type."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ServiceToken(Token):
    """What services tell each other over connections that outlast an outage: it may be late, but is not lost."""

    __slots__ = ()

    reliable: ClassVar[bool] = True


class Message(Struct, Token, frozen=True):
    """The base of the built-in tokens, which are msgspec structs because those are much quicker to make."""

    is_published: ClassVar[bool] = False


class ServiceMessage(Message, ServiceToken, frozen=True):
    """The base of the built-in tokens that may be late, but are not lost."""
