"""SimGrid's units, which differ from ours: a bare number is in the base unit, and `m` is minutes."""

import re
from decimal import Decimal

from actors.plugin.quantities import BANDWIDTH, DURATION, SPEED, Quantity

_DECIMAL = {prefix: Decimal(1000) ** power for power, prefix in enumerate(["", *"kMGTPEZY"])}
_BINARY = {f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGTPEZY", 1)}
_SPELT = dict(zip(["", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"], _DECIMAL.values(), strict=True))
_SECONDS = {
    "w": 604800,
    "d": 86400,
    "h": 3600,
    "m": 60,
    "s": 1,
    "ms": "1e-3",
    "us": "1e-6",
    "ns": "1e-9",
    "ps": "1e-12",
}
_FACTORS = {
    DURATION: {unit: Decimal(str(seconds)) for unit, seconds in _SECONDS.items()},
    SPEED: {f"{prefix}f": size for prefix, size in _DECIMAL.items()}
    | {f"{prefix}flops": size for prefix, size in _SPELT.items()},
    BANDWIDTH: {
        prefix + unit: size / bits
        for prefix, size in (_DECIMAL | _BINARY).items()
        for unit, bits in (("Bps", 1), ("bps", 8))
    },
}


def measure(text: str, quantity: Quantity) -> float:
    """Read a number in SimGrid's units, which differ from ours. Raises ValueError."""
    match = re.fullmatch(
        r"\s*((?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,3})?)\s*([A-Za-z]*)\s*", text
    )
    factor = match and (_FACTORS[quantity].get(match[2]) if match[2] else Decimal(1))
    if not match or not factor:
        raise ValueError(f"{text[:40]!r} is not a {quantity.dimension.name} in SimGrid's units")
    return quantity.read(f"{Decimal(match[1]) * factor:.20e} {quantity.dimension.written_as[-1]}")
