"""Dates and lengths of time, as logs and spreadsheets write them."""

import re
from datetime import datetime

from actors.plugin.quantities import DURATION

_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?![\d.,])(.*)")
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1(\d\d|\d{4})(?![\d.,]).*")
_CLOCK = re.compile(r"(?:(\d{1,7})(?:[-+]| days?,? ))?(\d{1,9}):([0-5]\d)(?::([0-5]\d))?([.,]\d{1,9})?")
_EPOCH = datetime(1970, 1, 1)


def is_date(text: str) -> bool:
    return bool(_YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text))


def seconds(text: str) -> float:
    """Read a length of time such as `90`, `2 h` or `1-02:30:00`. Raises ValueError."""
    if text.isdecimal() and len(text) < 12:
        return float(text)
    if (clock := _CLOCK.fullmatch(text)) is None:
        return DURATION.read(text)
    if clock[4] is None:
        raise ValueError(f"{text} could be hours and minutes, or minutes and seconds; write H:MM:SS")
    days, hours, minutes, whole = (int(part or 0) for part in clock.groups()[:4])
    return ((days * 24 + hours) * 60 + minutes) * 60 + whole + float((clock[5] or "0").replace(",", "."))


class Calendar:
    """Reads the moments of one file, which must all be written in the same way to be comparable."""

    def __init__(self) -> None:
        self._kind: str | None = None

    @property
    def has_dates(self) -> bool:
        return self._kind not in (None, "a number")

    def moment(self, text: str) -> float:
        """Read a number of seconds, or a date as the seconds since 1970. Raises ValueError."""
        if is_date(text):
            date = _date(text)
            kind = "a date with a time zone" if date.tzinfo else "a date without a time zone"
            moment = date.timestamp() if date.tzinfo else (date - _EPOCH).total_seconds()
        else:
            kind, moment = "a number", seconds(text)
        self._kind = self._kind or kind
        if kind != self._kind:
            raise ValueError(f"{text[:40]} is {kind}, but an earlier time is {self._kind}; write them alike")
        return moment


def _date(text: str) -> datetime:
    mend = "write it as in 2024-03-31 14:30:00"
    if (parts := _YEAR_FIRST.fullmatch(text)) is None:
        raise ValueError(f"{text[:40]} could have its day or its month first; {mend}")
    time = re.sub(r"^[ Tt]+(\d:)", r" 0\1", re.sub(r" ?UTC$", "Z", parts[5]))
    try:
        return datetime.fromisoformat(f"{parts[1]}-{parts[3]:0>2}-{parts[4]:0>2}{time}")
    except ValueError:
        raise ValueError(f"{text[:40]} is not a date and time; {mend}") from None
