"""What every message has in common."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

Address: TypeAlias = str
"""An actor's full name, such as `ral.ce`."""


@dataclass(frozen=True, slots=True)
class Token:
    """A message between actors. Subclasses are frozen dataclasses, so a receiver can keep one safely."""

    reliable: ClassVar[bool] = False
    """Whether, if the transport loses it, it is sent again once the way is open."""


@dataclass(frozen=True, slots=True)
class ServiceToken(Token):
    """What services tell each other over connections that outlast an outage: it may be late, but is not lost."""

    reliable: ClassVar[bool] = True
