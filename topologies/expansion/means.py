"""Notes on distributions whose mean has moved, since draws outside a setting's range are made again."""

from collections.abc import Iterable, Iterator

from actors.plugin.distributions import Distribution

_PARAMETERS = ("mean", "sd", "scale")


def moved_means(distributions: Iterable[Distribution]) -> Iterator[str]:
    """Yield a note for each different distribution whose draws lack the mean that its parameters give."""
    # The other kinds draw only among values that were checked to be in range.
    for each in dict.fromkeys(each for each in distributions if each.mean is not None or each.scale is not None):
        if (mean := each.moved_mean()) is not None:
            write = each.quantity.write
            given = [f"{key} {write(value)}" for key, value in each if key in _PARAMETERS and value is not None]
            yield (
                f"the {each.distribution} distribution with {' and '.join(given)} gives a mean of about "
                f"{write(float(f'{mean:.3g}'))}, since draws outside the setting's range are made again"
            )
