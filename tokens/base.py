"""What every message has in common."""

from typing import ClassVar, TypeAlias

from msgspec import Struct

Address: TypeAlias = str
"""An actor's full name, such as `ral.ce`."""


class Token:
    """A token is a message between actors. Subclass it as a frozen dataclass, so that a receiver can keep it safely."""

    __slots__ = ()

    reliable: ClassVar[bool] = False
    """Whether a token that the transport loses is sent again once there is a route."""
    is_published: ClassVar[bool] = True
    """Whether an actor may subscribe to this type."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ServiceToken(Token):
    """Services send these over connections that outlast an outage, so such a token may be late but is never lost."""

    __slots__ = ()

    reliable: ClassVar[bool] = True


class Message(Struct, Token, frozen=True):
    """Built-in tokens derive from this. They are msgspec structs, which are much quicker to make than dataclasses."""

    is_published: ClassVar[bool] = False


class ServiceMessage(Message, ServiceToken, frozen=True):
    """Built-in tokens derive from this if they may be late but are never lost."""
