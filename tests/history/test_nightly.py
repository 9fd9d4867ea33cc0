import numpy as np
import pytest
from pytest import approx
from scipy import linalg, signal, stats
from statsmodels.tsa.stattools import acf

from spectrebench._history.nightly import NightlyNoise, night_to_night, rounding_noise, wild_nights


def wild_in(values, cuts=(), least_noise=1.0, least_distance=0.0):
    found = wild_nights(np.array(values, float), np.array([0, *cuts, len(values)]), least_noise, least_distance)
    return {night: distance for night, distance in enumerate(found.tolist()) if distance}


def flat(length, **nights):
    return [nights.get(f"n{night}", 0) for night in range(length)]


@pytest.mark.parametrize(
    ("values", "last_digit"), [([40, 41, 43], 1), ([40.5, 41, 43.25], 0.01), ([1e-6, 41e-6, 1], 1e-6)]
)
def test_rounding_adds_the_noise_of_a_uniform_distribution(values, last_digit):
    assert rounding_noise(np.array(values)) == approx(stats.uniform(0, last_digit).std() / values[1])


@pytest.mark.parametrize("values", [[4e9, 5e9], [np.pi, np.e], [3e-7, 4e-7], [1000.0000001, 1000.0000002]])
def test_digits_that_hide_nothing_leave_only_the_least_noise(values):
    assert rounding_noise(np.array(values)) == 1e-5


def test_the_noise_between_nights_is_the_standard_deviation_whatever_steps_there_are(rng):
    values = rng.normal(0, 3, 100_000) + np.repeat(rng.normal(0, 500, 100), 1000)
    assert night_to_night(values) == approx(3, rel=0.01)
    assert night_to_night(np.array([5.0])) == 0
    assert night_to_night(np.array([5.0, 6.0])) == approx(1 / stats.halfnorm(scale=np.sqrt(2)).median())


@pytest.mark.parametrize(
    ("values", "wild"),
    [
        (flat(20, n7=5.1), {7: 5.1}),
        (flat(20, n7=5), {}),
        (flat(20, n0=-9, n19=8), {0: -9, 19: 8}),
        (flat(20, n7=9, n8=-20), {7: 9, 8: -20}),
        (flat(20, n7=9, n8=9), {7: 9, 8: 9}),
        (flat(20, n7=9, n8=9, n9=9), {}),
        (flat(6, n2=9), {2: 9}),
        (flat(5, n2=9), {}),
        (flat(8, n0=9, n7=9), {}),
        (flat(9, n0=9, n8=9), {0: 9, 8: 9}),
        (flat(19, n1=9, n8=9, n15=9), {}),
        (flat(20, n1=9, n8=9, n15=9), {1: 9, 8: 9, 15: 9}),
        ([0] * 10 + [30] * 10, {}),
        ([0] * 8 + [90, 0] + [30] * 10, {8: 90}),
    ],
)
def test_a_wild_night_is_rare_short_and_five_deviations_from_its_neighbours(values, wild):
    assert wild_in(values) == wild


def test_a_night_too_near_to_matter_is_not_wild():
    assert wild_in(flat(20, n7=9, n14=11), least_distance=10) == {14: 11}


@pytest.mark.parametrize(
    ("stretch", "wild"),
    [
        ([50, 90], {}),
        ([50, 90, 50], {11: 40}),
        ([50, 90, 50, 90], {}),
        ([90, 50, 50, 50], {10: 40}),
        ([50, 51, 52, 20], {13: -30}),
    ],
)
def test_no_neighbour_comes_from_beyond_a_known_change(stretch, wild):
    assert wild_in([0] * 10 + stretch + [0] * 10, cuts=(10, 10 + len(stretch))) == wild


def test_in_normal_noise_the_limit_is_five_of_its_deviations(rng):
    values = rng.normal(0, 2, 5000)
    values[98:103], values[198:203] = [0, 0, 9, 0, 0], [0, 0, 11.5, 0, 0]
    assert wild_in(values, least_noise=0) == {200: 11.5}


def test_where_odd_nights_are_common_they_set_the_limit():
    """A fifth of the nights lie 10 away, which for normal noise would be the 85% point of its size."""
    limit = 5 * 10 / stats.halfnorm.ppf(0.85)
    values = flat(100, **{f"n{night}": 10 for night in range(2, 100, 5)})
    values[12], values[52] = 0.99 * limit, 1.01 * limit
    assert list(wild_in(values)) == [52]


@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
def test_the_variance_of_a_mean_of_correlated_nights(correlation):
    counts = [1, 2, 7, 40]
    expected = [linalg.toeplitz(correlation ** np.arange(count)).sum() / count for count in counts]
    assert NightlyNoise(1, 1, correlation, correlation).inflation(np.array(counts)) == approx(expected)


def luck(rng, correlation, length):
    values = signal.lfilter([1], [1, -correlation], rng.normal(size=length + 50))[50:]
    return values - values.mean()


@pytest.mark.parametrize(
    ("correlation", "measured", "assumed"), [(-0.4, 0, 0), (0.3, 0.3, 0.3), (0.7, 0.7, 0.7), (0.98, 0.9, 0.9)]
)
def test_a_long_history_shows_its_own_correlation(rng, correlation, measured, assumed):
    values = luck(rng, correlation, 100_000)
    noise = NightlyNoise.of(values, 1)
    assert (noise.variance, noise.df) == approx((values.var(ddof=1), 99_999))
    assert (noise.measured_correlation, noise.correlation) == approx((measured, assumed), abs=0.04)


def test_a_short_history_corrects_kendalls_bias_and_leans_on_a_correlation_of_a_half():
    values = np.array([1, 2, -1, -1, -2, 1, 0.0]) / 100
    first_lag = acf(values, nlags=1)[1]
    measured = first_lag + (1 + 3 * first_lag) * 2 / 7
    noise = NightlyNoise.of(values, 2)
    assert noise.measured_correlation == approx(measured) and measured < 0.9
    assert noise.correlation == approx(max(measured, np.average([measured, 0.5], weights=[5, 40])))


def test_luck_that_lasts_longer_than_the_first_lag_suggests_is_allowed_for(rng):
    """The sum of all correlations decides how much a mean varies. For AR(1) it is rho / (1 - rho)."""
    values = luck(rng, 0.8, 200_000) * 0.6 + rng.normal(size=200_000)
    total = 0.5 * 0.8 / (1 - 0.8)
    assert NightlyNoise.of(values, 1).measured_correlation == approx(total / (1 + total), abs=0.02)


@pytest.mark.parametrize(("values", "variance"), [([0.0] * 30, 0), ([1.0, 0, -1], 1), ([1.0, -1], 2), ([0.0], np.nan)])
def test_too_few_or_equal_nights_show_no_correlation(values, variance):
    noise = NightlyNoise.of(np.array(values), 1)
    assert (noise.variance, noise.measured_correlation) == approx((variance, 0), nan_ok=True)
    assert noise.correlation == approx(0.5 * 40 / (40 + len(values) - 1))
