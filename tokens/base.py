"""What every message has in common."""

from dataclasses import dataclass
from typing import TypeAlias

Address: TypeAlias = str
"""An actor's full name, such as `ral.ce`."""


@dataclass(frozen=True, slots=True)
class Token:
    """A message between actors. Subclasses are frozen dataclasses, so a receiver can keep one safely."""
