"""Dates and lengths of time, as logs and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from actors.plugin.quantities import DURATION

_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?![\d.,])(.*)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:[-+.:Z\d]+")
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1(\d\d|\d{4})(?![\d.,]).*")
_DAY_FIRST = re.compile(r"(\d\d?)(?:\.(\d\d?)\.|[- ]([A-Za-z]{3})[a-z]*[- ])(\d{4})(?![\d.,])(.*)")
"""With points, or with the month's name, a date has only one reading."""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LEAST_UNIX_TIME = 10**8
_CLOCK = re.compile(r"(?:(\d{1,7})(?:[-+]| days?,? ))?(\d{1,9}):([0-5]\d)(?::([0-5]\d))?([.,]\d{1,9})?")
_MEND = "write it as in 2024-03-31 14:30:00"
_EPOCH = datetime(1970, 1, 1)
_LOCAL = "a date without a time zone"
_ZONES_WITH_SUMMER_TIME = ("Europe/Berlin", "Europe/London", "America/New_York", "Australia/Sydney")
_MONTH = 30 * 86400
CLOCK_CHANGE = "many countries changed their clocks between its dates, which would put the later ones out by an hour"


def is_date(text: str) -> bool:
    """Say whether the text has the form of a date, even of one that is ambiguous."""
    return bool(_YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text) or _DAY_FIRST.fullmatch(text))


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
    """This reads the moments of one file, which must all be written in the same way to be comparable.

    A local date, which is one that names no time zone, is taken to be in `zone`, or else on a clock that never changes.
    """

    def __init__(self, zone: str | None = None) -> None:
        self.zone = None if zone is None else ZoneInfo(zone)
        self.repeated: dict[float, float] = {}
        """When clocks go back, a local date stands for two moments. This maps the first to the second."""
        self._kind: str | None = None

    @property
    def has_local_dates(self) -> bool:
        return self._kind == _LOCAL

    @property
    def has_dates(self) -> bool:
        return self._kind not in (None, "a number")

    def moment(self, text: str) -> float:
        """Read a number of seconds, or a date as the seconds since 1970. Raises ValueError."""
        if not text.isdecimal() and is_date(text):
            date = _date(text)
            kind = "a date with a time zone" if date.tzinfo else _LOCAL
            if date.tzinfo:
                moment = date.timestamp()
            else:
                moment = (date - _EPOCH).total_seconds() if self.zone is None else self._moment_in(self.zone, date)
        else:
            kind, moment = "a number", seconds(text)
        self._kind = self._kind or kind
        if kind != self._kind:
            raise ValueError(f"{text[:40]} is {kind}, but another time is {self._kind}; write them alike")
        return moment

    def timestamp(self, text: str) -> float:
        """Read a date or a Unix time. A time of day, or a spreadsheet's count of days, would be misread as seconds."""
        moment = self.moment(text)
        if not self.has_dates and (":" in text or (moment % 1 and moment < _LEAST_UNIX_TIME)):
            raise ValueError(f"{text[:40]} is neither a date nor a Unix time; {_MEND}")
        return moment

    def may_have_missed_a_change(self, first: float, last: float) -> bool:
        """Say whether local dates were read without a zone, though summer time began or ended between these moments."""
        if self.zone is not None or not self.has_local_dates:
            return False
        moments = [*range(int(first), int(min(last, first + 12 * _MONTH)), _MONTH), last]
        with suppress(OverflowError):
            dates = [_EPOCH + timedelta(seconds=moment) for moment in moments]
            return any(len(set(map(ZoneInfo(zone).utcoffset, dates))) > 1 for zone in _ZONES_WITH_SUMMER_TIME)
        return False

    def _moment_in(self, zone: ZoneInfo, date: datetime) -> float:
        first, second = date.replace(tzinfo=zone).timestamp(), date.replace(tzinfo=zone, fold=1).timestamp()
        if first > second:
            raise ValueError(f"the clocks of {zone} skipped {date}; was the file written in another time zone?")
        if first < second:
            self.repeated[first] = second
        return first


def _date(text: str) -> datetime:
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if parts := _YEAR_FIRST.fullmatch(text):
        year, _, month, day, time = parts.groups()
    elif parts := _DAY_FIRST.fullmatch(text):
        day, month, name, year, time = parts.groups()
        month = str(_MONTHS.index(name.lower()) + 1) if name and name.lower() in _MONTHS else month or ""
    else:
        raise ValueError(f"{text[:40]} could have its day or its month first; {_MEND}")
    time = re.sub(r"^[ Tt]+(\d:)", r" 0\1", re.sub(r" ?UTC$", "Z", time))
    try:
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{time}")
    except ValueError:
        raise ValueError(f"{text[:40]} is not a date and time; {_MEND}") from None
