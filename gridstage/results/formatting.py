"""Numbers and rows as text for people."""

import re
from collections.abc import Iterable, Sequence

_SECONDS_IN_TEXT = re.compile(r"(?<!\S)(\d+(?:\.\d+)?(?:e\+\d+)?) s\b")


def seconds(time: float | None) -> str:
    """Write a time in seconds, and a long one in hours or days as well. None becomes a dash."""
    if time is None:
        return "-"
    text = f"{time:,.1f} s" if abs(time) >= 100 else f"{time:.4g} s"
    return f"{text} ({long})" if (long := _in_hours_or_days(time)) else text


def _in_hours_or_days(time: float) -> str | None:
    units = (("days", 86400), ("h", 3600))
    return next((f"{time / length:,.1f} {unit}" for unit, length in units if abs(time) >= 2 * length), None)


def readable(reason: str) -> str:
    """Return a recorded reason, which gives times in seconds as all records do, with long ones in hours or days."""
    return _SECONDS_IN_TEXT.sub(lambda found: _in_hours_or_days(float(found[1])) or found[0], reason)


def counted(count: float, noun: str) -> str:
    """Write a count with its noun, as in `1 core` or `4 cores`."""
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def size(count: float) -> str:
    """Write a number of bytes in the decimal unit that suits it."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 1000:
            return f"{count:.4g} {unit}"
        count /= 1000
    return f"{count:,.3f} PB"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def columns(rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def figure(value: float | None, unit: str = "") -> str:
    """Write a number to about four digits, with its unit. None becomes a dash."""
    if value is None:
        return "-"
    digits = ".4g" if abs(value) < 1000 else ",.0f" if abs(value) >= 1e5 or value == round(value) else ",.1f"
    return f"{value:{digits}} {unit}".strip()
