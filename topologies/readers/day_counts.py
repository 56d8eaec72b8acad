"""Dates that a spreadsheet has saved as counts of days, which would pass for seconds."""

import re
from collections.abc import Iterable

_FIVE_DIGITS = re.compile(r"\d{5}([.,]\d+)?")
_DAY_OF_1990, _DAY_OF_2050 = 32874, 54789
_LONGEST_SPAN = 1000


class DayCounts:
    """This watches the moments of a table for the signs that they are counts of days.

    Such moments have no unit, are days from 1990 to 2049, lie within 1,000 of each other, and are neither all equal nor
    all round. As seconds, they would say that nothing happens for nine hours or more, and then all within minutes.
    """

    def __init__(self) -> None:
        self._days: set[float] = set()
        self._is_possible = True

    def consider(self, cells: Iterable[str]) -> None:
        """Take in more cells. Once one is no count of days, as the first mostly is not, the rest cost nothing."""
        for cell in filter(None, cells) if self._is_possible else ():
            day = float(cell.replace(",", ".")) if _FIVE_DIGITS.fullmatch(cell) else 0
            if not _DAY_OF_1990 <= day < _DAY_OF_2050:
                self._is_possible = False
                return
            self._days.add(day)

    def example(self) -> str | None:
        """Return one of the moments if they look like counts of days, and else None."""
        days = self._days
        if not self._is_possible or len(days) < 2 or max(days) - min(days) > _LONGEST_SPAN:
            return None
        return next((f"{day:.15g}" for day in sorted(days) if day % 10), None)

    def refuse(self, mend: str) -> None:
        """Raise ValueError, which offers this mend, if the moments look like counts of days."""
        if day := self.example():
            raise ValueError(
                f"times such as {day} look like a spreadsheet's counts of days; "
                f"{mend}, or, if they are seconds, give one its unit, as in {day} s"
            )
