"""Values drawn at random."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Discriminator, GetCoreSchemaHandler, Tag, ValidationInfo, create_model, model_validator
from pydantic_core import CoreSchema, core_schema

from actors.plugin.quantities import NUMBER, Number, Quantity
from actors.plugin.settings import Settings, fold

PARAMETERS = {
    "constant": [{"value"}],
    "uniform": [{"min", "max"}],
    "exponential": [{"mean"}],
    "normal": [{"mean", "sd"}],
    "lognormal": [{"mean", "sd"}],
    "weibull": [{"shape", "scale"}, {"shape", "mean"}],
    "hyperexponential": [{"mean", "sd"}],
    "empirical": [{"values"}, {"values", "weights"}],
}


class Distribution(Settings):
    """A distribution gives random values. A draw outside the setting's range, such as a negative time, is repeated."""

    quantity: ClassVar[Quantity] = NUMBER

    distribution: Literal[
        "constant", "uniform", "exponential", "normal", "lognormal", "weibull", "hyperexponential", "empirical"
    ]
    value: float | None = None
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    sd: float | None = None
    scale: float | None = None
    shape: Annotated[float, replace(NUMBER, least=0.01)] | None = None
    values: list[float] | None = None
    weights: list[Number] | None = None

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        given = {name for name, value in vars(self).items() if value is not None} - {"distribution"}
        if given not in PARAMETERS[self.distribution]:
            wanted = ", or ".join(" and ".join(sorted(each)) for each in PARAMETERS[self.distribution])
            raise ValueError(f"{self.distribution} takes {wanted}, but got {', '.join(sorted(given)) or 'nothing'}")
        if (self.min or 0) > (self.max or 0):
            raise ValueError("min is above max")
        if self.distribution in ("lognormal", "hyperexponential") and not self.mean:
            raise ValueError(f"{self.distribution} needs a mean above 0")
        if self.distribution == "hyperexponential" and (self.sd or 0) < (self.mean or 0):
            raise ValueError("hyperexponential needs an sd of at least its mean")
        if self.values == []:
            raise ValueError("values is empty")
        if self.weights is not None and (len(self.weights) != len(self.values or ()) or not any(self.weights)):
            raise ValueError("give one weight for each value, not all 0")
        return self

    @model_validator(mode="after")
    def _is_known_to_the_loader(self, info: ValidationInfo) -> Self:
        """Join the loader's list, which spares it a search through every job for its distributions."""
        getattr(info.context, "distributions", []).append(self)
        return self

    def sample(self, random: np.random.Generator, count: int) -> NDArray[np.float64]:
        """Return `count` draws.

        A longer sample from the same stream begins with the shorter one. Raises ValueError if nearly all draws are out
        of range.
        """
        kept, drawn = self._in_range(self._draw(random, count)), count
        while len(kept) < count:
            if drawn > 1000 + 100 * len(kept):
                raise ValueError(f"nearly all draws of this {self.distribution} distribution are out of range")
            batch = self._draw(random, count - len(kept))
            drawn += len(batch)
            kept = np.concatenate([kept, self._in_range(batch)])
        return kept

    def moved_mean(self) -> float | None:
        """Estimate the mean of what `sample` gives, or return None if drawing again moves it by less than 2%."""
        random = np.random.default_rng(0)  # These draws reach no run, and are the same for every seed.
        if len(self._in_range(self._draw(random, 1000))) in (0, 1000):
            return None
        draws = self._draw(random, 200_000)
        before, after = float(draws.mean()), float(self._in_range(draws).mean())
        return after if abs(after - before) > 0.02 * before else None

    def _in_range(self, draws: NDArray[np.float64]) -> NDArray[np.float64]:
        draws = np.rint(draws) if self.quantity.whole else draws
        return draws[(draws >= self.quantity.least) & (draws <= self.quantity.most)]

    def _draw(self, random: np.random.Generator, count: int) -> NDArray[np.float64]:
        mean, sd, low, high = self.mean or 0.0, self.sd or 0.0, self.min or 0, self.max or 0
        match self.distribution:
            case "constant":
                return np.full(count, self.value, dtype=float)
            case "uniform" if self.quantity.whole:
                return np.floor(random.uniform(low, high + 1, count))
            case "uniform":
                return random.uniform(low, high, count)
            case "exponential":
                return random.exponential(mean, count)
            case "normal":
                return random.normal(mean, sd, count)
            case "lognormal":
                variance = 2 * math.log(math.hypot(1, sd / mean))
                return random.lognormal(math.log(mean) - variance / 2, math.sqrt(variance), count)
            case "weibull":
                shape = self.shape or 1.0
                return (self.scale or mean / math.gamma(1 + 1 / shape)) * random.weibull(shape, count)
            case "hyperexponential":
                # Two phases with balanced means: each contributes half of the mean.
                common = (1 + math.sqrt(1 - 2 / (1 + (sd / mean) * (sd / mean)))) / 2
                phase, uniform = random.random((count, 2)).T
                return np.asarray(-np.log1p(-uniform) * mean / (2 * np.where(phase < common, common, 1 - common)))
            case "empirical":
                values = np.array(self.values, dtype=float)
                weights = np.array(self.weights or np.ones(len(values)))
                return random.choice(values, count, p=weights / weights.sum())


@cache
def distribution_of(quantity: Quantity) -> type[Distribution]:
    """Return the Distribution whose parameters are written in this quantity's units."""
    member: Any = Annotated[float, quantity]
    moment: Any = Annotated[float, replace(quantity, least=0.0, whole=False)]
    fields: dict[str, Any] = dict.fromkeys(("value", "min", "max"), (member | None, None))
    fields |= dict.fromkeys(("mean", "sd", "scale"), (moment | None, None))
    name = f"{quantity.dimension.name.title()}From{quantity.least:g}".partition(".")[0].replace("-", "")
    model = create_model(f"Random{name}", __base__=Distribution, values=(list[member] | None, None), **fields)
    model.quantity = quantity
    return model


def is_distribution(value: object) -> bool:
    return isinstance(value, Distribution) or (isinstance(value, Mapping) and "distribution" in map(fold, value))


@dataclass(frozen=True)
class Drawn:
    """This annotates a `float | Distribution` setting: a plain value of the quantity, or a distribution of such."""

    quantity: Quantity

    def _read(self, value: object, info: ValidationInfo) -> float | Distribution:
        """Make a quantity's kind of distribution only when a scenario uses it, since that takes milliseconds."""
        if isinstance(value, Mapping | Settings):
            return distribution_of(self.quantity).model_validate(value, context=info.context)
        return self.quantity.validate(value, info)

    def _write(self, value: float | Distribution) -> object:
        return value if isinstance(value, Distribution) else self.quantity.write(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(self._write)
        return core_schema.with_info_plain_validator_function(self._read, serialization=writer)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        keyed = distribution_of(self.quantity)
        keyed.model_rebuild()
        plain = self.quantity.__get_pydantic_json_schema__(schema, handler)
        return {"anyOf": [plain, handler.generate_json_schema.generate_inner(keyed.__pydantic_core_schema__)]}


def by_shape(plain: Any, keyed: Any) -> Any:
    """Return a union that is decided by whether the value has keys, so that an error speaks of one alternative only."""
    choose = Discriminator(lambda value: "<keyed>" if isinstance(value, Mapping | Settings) else "<plain>")
    return Annotated[Annotated[plain, Tag("<plain>")] | Annotated[keyed, Tag("<keyed>")], choose]
