"""Reading and writing numbers with units. Inside the simulator all are seconds, bytes and flop."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal, getcontext
from functools import lru_cache
from operator import itemgetter

_NUMBER = re.compile(r"([-+]?(?:\d(?:[\d.,_']| (?=\d{3}))*|\.\d+))(?:[eE]([-+]?\d{1,3}))?\s*(\D*)")
_PLAIN_LINE = re.compile(
    r"(?am)^(?:(\d{1,20}+(?:\.\d{1,20}+|,(?!\d{3}\D|\d{3}$)\d{1,20}+)?(?:[eE][-+]?\d{1,3})?) ?([A-Za-z%/]{0,20}+)|.*)$"
)
"""This gives the number and the unit of a line as programs write it, and two empty groups for any other line."""
_DECIMAL = {prefix: Decimal(1000) ** power for power, prefix in enumerate(["", *"kmgtpe"])}
_BINARY = {prefix + "i": Decimal(1024) ** power for power, prefix in enumerate("kmgtpe", 1)}
_SECONDS = {
    name: Decimal(seconds)
    for seconds, names in {
        "1e-9": "ns",
        "1e-6": "us \N{GREEK SMALL LETTER MU}s",
        "1e-3": "ms",
        "1": "s sec secs second seconds",
        "60": "min mins minute minutes",
        "3600": "h hr hrs hour hours",
        "86400": "d day days",
        "604800": "week weeks",
    }.items()
    for name in names.split()
}


@lru_cache
def _bytes(unit: str) -> Decimal | None:
    match = re.fullmatch(r"([kmgtpe]i?)?(b|bits?|bytes?)", unit, re.IGNORECASE | re.ASCII)
    if match is None:
        return None
    prefix, base = match[1] or "", match[2]
    if base == "b" and prefix.islower() and prefix != "k":
        raise ValueError(f"the unit {unit} could be bits or bytes; write {prefix.title()}b or {prefix.title()}B")
    return (_DECIMAL | _BINARY)[prefix.lower()] / (8 if base == "b" or base.lower().startswith("bit") else 1)


@lru_cache
def _bytes_per_second(unit: str) -> Decimal | None:
    match = re.fullmatch(r"(.+?) ?(?:/ ?|p)(s|sec)", unit, re.IGNORECASE)
    if match and match[1].endswith("B") and match[2].isupper():
        raise ValueError(f"the unit {unit}, in capitals, could be bits or bytes; write b/s for bits or B/s for bytes")
    return _bytes(match[1]) if match else None


def _prefixed(bases: str) -> Callable[[str], Decimal | None]:
    @lru_cache
    def factor(unit: str) -> Decimal | None:
        match = re.fullmatch(f"([kmgtpe]?)(?:{bases})", unit.lower())
        return _DECIMAL[match[1]] if match else None

    return factor


@dataclass(frozen=True, eq=False)
class Dimension:
    """A dimension is a kind of measure, such as time, with the units that it is written in."""

    name: str
    example: str
    factor: Callable[[str], Decimal | None]
    written_as: tuple[str, ...]
    """The units for output, largest first. The last is the base unit."""
    needs_unit: bool = True

    def parse(self, value: object) -> Decimal:
        """Return the exact value in the base unit. Raises ValueError, which says how to mend the text."""
        text = " ".join(str(value).replace("\N{MINUS SIGN}", "-").split())
        match = _NUMBER.fullmatch(text) if len(text) < 100 and not isinstance(value, bool) else None
        if match is None:
            got = "nothing" if value is None or not text else repr(text[:60])
            raise ValueError(f"expected a {self.name} such as {self.example}, but got {got}")
        number, unit = Decimal(f"{_plain_digits(match[1])}e{match[2] or 0}"), match[3]
        if not unit:
            if self.needs_unit and number:
                raise ValueError(f"the {self.name} {text} has no unit; write one, as in {self.example}")
            return number
        factor = self.factor(unit)
        if factor is None:
            raise ValueError(f"{unit!r} is not a unit of {self.name}; write it as in {self.example}")
        return number * factor

    def parse_all(self, texts: Sequence[str]) -> Sequence[Decimal | str]:
        """Return what `parse` gives for each text. A table's column has few units, so each is looked up once.

        Numbers that are in the base unit already are left as their digits, which `float` reads much faster.
        """
        parts = _PLAIN_LINE.findall(whole := "\n".join(texts))
        if len(parts) != len(texts):
            return list(map(self.parse, texts))
        numbers, units = (list(map(itemgetter(part), parts)) for part in (0, 1))
        if "," in whole:
            numbers = [number.replace(",", ".") for number in numbers]
        factors = {unit: self.factor(unit) if unit else None if self.needs_unit else Decimal(1) for unit in set(units)}
        if all(numbers) and set(factors.values()) == {1} and max(map(len, numbers)) <= getcontext().prec:
            return numbers
        scales = map(factors.__getitem__, units)
        return [
            Decimal(number) * scale if number and scale else self.parse(text)
            for text, number, scale in zip(texts, numbers, scales, strict=True)
        ]

    def format(self, value: float) -> str:
        """Return text that `parse` turns back into exactly this value."""
        for unit in self.written_as[:-1]:
            factor = self.factor(unit) or 1
            digits = f"{value / float(factor):.6g}"
            if not digits.startswith("0") and "e-" not in digits and float(Decimal(digits) * factor) == value:
                return f"{digits} {unit}"
        return f"{value!r}".removesuffix(".0") + f" {self.written_as[-1]}".rstrip()


def _plain_digits(digits: str) -> str:
    """Drop thousands separators and turn a decimal comma into a point, where that has only one reading."""
    if digits.replace(".", "", 1).isdecimal():
        return digits
    digits = re.sub(r"(?<=\d)[ _'](?=\d{3})", "", digits)
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(
            f"{digits} could be {digits.replace(',', '')} or {digits.replace(',', '.')}; write one of them"
        )
    for pattern, thousands in (
        (r"\d*\.?\d*|[1-9]\d{0,2}(,\d{3})+(\.\d+)?", ","),
        (r"\d+,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?", "."),
    ):
        if re.fullmatch(pattern, digits.lstrip("+-")):
            return digits.replace(thousands, "").replace(",", ".")
    raise ValueError(f"{digits} is not a number")


TIME = Dimension("time", "90 s, 5 min or 2 h", lambda unit: _SECONDS.get(unit.casefold()), ("s",), needs_unit=False)
SIZE = Dimension("size", "500 MB or 2 GiB", _bytes, ("PB", "TB", "GB", "MB", "kB", "B"))
BANDWIDTH = Dimension("bandwidth", "1 Gb/s (bits) or 100 MB/s (bytes)", _bytes_per_second, ("Gb/s", "Mb/s", "B/s"))
SPEED = Dimension("speed", "1000 MIPS or 2 Gflop/s", _prefixed("ips|flops|flop/s|f"), ("MIPS", "flop/s"))
LENGTH = Dimension("length", "60000 MI or 2 Tflop", _prefixed("i|flop"), ("MI", "flop"))
POWER = Dimension(
    "power", "250 W or 1.2 kW", lambda unit: {"w": Decimal(1), "kw": Decimal(1000)}.get(unit.lower()), ("W",)
)
SHARE = Dimension("share", "0.3 or 30%", {"%": Decimal("0.01")}.get, ("",), needs_unit=False)
NUMBER = Dimension("number", "4", lambda _: None, ("",), needs_unit=False)
