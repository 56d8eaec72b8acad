"""The types that settings are declared with: a number, its unit and its range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

from pydantic_core import core_schema

from actors.plugin import units


@dataclass(frozen=True)
class Quantity:
    """This validates a setting such as `2 GB` to a number in the base unit, and writes it back without loss."""

    dimension: units.Dimension
    least: float = 0.0
    most: float = 1e24
    whole: bool = False

    def read(self, value: object) -> float:
        """Return the value in the base unit. Raises ValueError if it cannot be read or is out of range."""
        number = self.dimension.parse(value)
        if self.whole and not self.dimension.needs_unit and number != number.to_integral_value():
            raise ValueError(f"expected a whole number, but got {value}")
        if float(number) < self.least:
            bound = "above 0" if number <= 0 < self.least < 1 else f"at least {self.write(self.least)}"
            raise ValueError(f"must be {bound}, but is {value}")
        if float(number) > self.most:
            raise ValueError(f"is {value}, past the limit of {self.write(self.most)}")
        return round(number) if self.whole else float(number)

    def read_all(self, texts: Sequence[str]) -> list[float]:
        """Return what `read` gives for each text, but several times as fast."""
        exact = self.dimension.parse_all(texts)
        numbers = list(map(float, exact))
        decimals = list(map(Decimal, exact)) if self.whole else []
        wholes: list[float] = list(map(round, decimals))
        is_in_range = self.least <= min(numbers, default=self.least) and max(numbers, default=0) <= self.most
        if not is_in_range or (self.whole and not self.dimension.needs_unit and wholes != list[object](decimals)):
            return list(map(self.read, texts))  # This raises the error.
        return wholes if self.whole else numbers

    def write(self, value: float) -> str | float:
        """Return the value as a scenario would give it, with a unit if it has one."""
        return self.dimension.format(value) if self.dimension.written_as[-1] else value

    def validate(self, value: object, info: core_schema.ValidationInfo) -> float:
        """Read a setting's value or, if it is a distribution and the context allows one, draw it."""
        if type(value) in (str, int):
            return _read_again(self, value)
        draw = getattr(info.context, "draw", None)
        if draw is not None and isinstance(value, Mapping):
            drawn: float = draw(value, self, info.field_name)
            return drawn if self.least <= drawn <= self.most else self.read(self.write(drawn))  # That says why not.
        return self.read(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(self.write)
        return core_schema.with_info_plain_validator_function(self.validate, serialization=writer)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        if self.dimension is units.NUMBER:
            return {"type": "integer" if self.whole else "number", "minimum": self.least, "maximum": self.most}
        bare = {"const": 0} if self.dimension.needs_unit else {"type": "number", "minimum": 0}
        with_unit = {"type": "string", "pattern": r"^\s*\+?[0-9.]"}
        return {"anyOf": [with_unit, bare], "x-unit": self.dimension.name}


# Every copy of a site has mostly the same few values, its defaults among them.
_read_again = lru_cache(1024)(Quantity.read)

DURATION = Quantity(units.TIME, most=1e12)
PERIOD = Quantity(units.TIME, least=1e-9, most=1e12)
SIZE = Quantity(units.SIZE, most=1e18, whole=True)
BANDWIDTH = Quantity(units.BANDWIDTH, least=1e-6)
SPEED = Quantity(units.SPEED, least=1e-6)
LENGTH = Quantity(units.LENGTH)
COUNT = Quantity(units.NUMBER, least=1, most=10**9, whole=True)
WHOLE = Quantity(units.NUMBER, least=0, most=10**9, whole=True)
NUMBER = Quantity(units.NUMBER)
POWER = Quantity(units.POWER, most=1e12)
LOAD = Quantity(units.SHARE, most=0.999)

Duration = Annotated[float, DURATION]
"""A setting such as `5 min`, which gives seconds from 0 up."""
Period = Annotated[float, PERIOD]
"""A setting such as `5 min`, which gives seconds above 0."""
Size = Annotated[int, SIZE]
"""A setting such as `2 GB`, which gives whole bytes."""
Bandwidth = Annotated[float, BANDWIDTH]
"""A setting such as `1 Gb/s`, which gives bytes a second."""
Speed = Annotated[float, SPEED]
"""A setting such as `1000 MIPS`, which gives flop a second."""
Length = Annotated[float, LENGTH]
"""A setting such as `60000 MI`, which gives flop."""
Count = Annotated[int, COUNT]
"""A setting that gives a whole number from 1 up."""
Number = Annotated[float, NUMBER]
"""A setting that gives a number from 0 up."""
Watts = Annotated[float, POWER]
"""A setting such as `250 W`, which gives watts."""
Load = Annotated[float, LOAD]
"""A setting such as `30%`, which gives a share below 1."""
