import math

import pytest
from grids import ce, link, one_site, site

import topologies
from actors.plugin.distributions import distribution_of
from actors.plugin.quantities import COUNT, DURATION
from director import stream

WEIBULL_SD = 10 * math.sqrt(4 / math.pi - 1)  # shape 2, mean 10


def sample(count, quantity=DURATION, **keys):
    return distribution_of(quantity).model_validate(keys).sample(stream(1, "test"), count)


@pytest.mark.parametrize(
    ("keys", "mean", "sd"),
    [
        ({"distribution": "constant", "value": "1 min"}, 60, 0),
        ({"distribution": "uniform", "min": 2, "max": 8}, 5, math.sqrt(3)),
        ({"distribution": "exponential", "mean": 10}, 10, 10),
        ({"distribution": "normal", "mean": 10, "sd": 2}, 10, 2),
        ({"distribution": "normal", "mean": 0, "sd": 1}, math.sqrt(2 / math.pi), math.sqrt(1 - 2 / math.pi)),
        ({"distribution": "lognormal", "mean": 10, "sd": 5}, 10, 5),
        ({"distribution": "weibull", "mean": 10, "shape": 2}, 10, WEIBULL_SD),
        ({"distribution": "weibull", "scale": 3, "shape": 1}, 3, 3),
        ({"distribution": "hyperexponential", "mean": 10, "sd": 20}, 10, 20),
        ({"distribution": "empirical", "values": [0, 4], "weights": [3, 1]}, 1, math.sqrt(3)),
    ],
)
def test_moments_and_longer_samples_begin_with_shorter(keys, mean, sd):
    draws = sample(400_000, **keys)
    assert (draws.mean(), draws.std()) == pytest.approx((mean, sd), rel=0.02)
    assert list(draws[:50]) == list(sample(50, **keys))


@pytest.mark.parametrize(
    ("quantity", "keys", "mean"),
    [
        # A normal that is cut off at 0 has the mean m + s pdf(m / s) / cdf(m / s).
        (DURATION, {"distribution": "normal", "mean": 10, "sd": 10}, 10 + 10 * 0.24197 / 0.84134),
        (DURATION, {"distribution": "normal", "mean": 10, "sd": 5}, 10 + 5 * 0.05399 / 0.97725),
        (DURATION, {"distribution": "normal", "mean": 10, "sd": 4}, None),  # That gives 10.07.
        (DURATION, {"distribution": "lognormal", "mean": 10, "sd": 100}, None),
        # Rounded and without its zeros, an exponential is geometric.
        (COUNT, {"distribution": "exponential", "mean": 2}, 1 / (1 - math.exp(-1 / 2))),
    ],
)
def test_a_mean_that_moves_by_over_2_percent_is_estimated(quantity, keys, mean):
    expected = None if mean is None else pytest.approx(mean, rel=0.005)
    assert distribution_of(quantity).model_validate(keys).moved_mean() == expected


WIDE = {"distribution": "normal", "mean": "10 s", "sd": "10 s"}


@pytest.mark.parametrize(
    "scenario",
    [
        one_site({"j": {"runtime": WIDE}, "k": {"runtime": WIDE}}),
        {"sites": {"a": site(ce=ce(overhead={"start": WIDE}))}},
        {"sites": {"a": site(ce=ce()), "b": site(ce=ce())}, "network": {"links": [link("a", "b", latency=WIDE)]}},
        {"sites": {"a": site(ce=ce())}, "failures": [{"target": "a.ce", "time_to_failure": 9, "time_to_repair": WIDE}]},
    ],
    ids=["jobs", "actor", "link", "failure"],
)
def test_a_moved_mean_is_noted_once_wherever_it_stands(scenario):
    (note,) = topologies.load(scenario).notes
    assert note.startswith("the normal distribution with mean 10 s and sd 10 s gives a mean of about 12.9 s")


def test_uniform_counts_include_both_ends_equally():
    draws = list(sample(30_000, COUNT, distribution="uniform", min=1, max=3))
    assert [draws.count(value) for value in (1, 2, 3)] == pytest.approx([10_000] * 3, rel=0.03)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"distribution": "exponential", "mean": 1, "sd": 1}, "takes mean"),
        ({"distribution": "uniform", "min": 2, "max": 1}, "above max"),
        ({"distribution": "hyperexponential", "mean": 2, "sd": 1}, "at least its mean"),
        ({"distribution": "empirical", "values": [1, 2], "weights": [1]}, "one weight for each"),
        ({"distribution": "normal", "mean": 0, "sd": 0.01}, "out of range"),
    ],
)
def test_impossible_distributions_are_refused(keys, words):
    with pytest.raises(ValueError, match=words):
        sample(10, COUNT, **keys)
