"""The rule for a clear fall, by worked cases and by seeded simulation."""

import numpy as np
import pytest

from spectrebench._stats.falls import fall_in


@pytest.mark.parametrize(
    ("speeds", "loss"),
    [
        ([100, 50, 50], 0.5),
        ([100, 65, 65], 0),  # too few values to be sure of so little
        ([100, 100, 100, 70, 70], 0.3),
        ([100, 100, 100, 80, 80], 0),
        ([100, 90, 80, 70, 60], 0.4),
        ([100, 100, 100, 100, 30], 0),  # one slow moment
        ([100, 30, 100, 60, 60], 0),  # it can recover, so it is noise
        ([50, 50, 100, 100, 100], 0),
        ([100] * 30 + [40] * 70, 0.6),
        ([100] * 50 + [0] * 50, 1),
        ([100, 10], 0),
        ([0, 0, 0], 0),
    ],
)
def test_what_is_a_fall(speeds, loss):
    assert fall_in(speeds) == pytest.approx(loss, abs=1e-5)


@pytest.mark.parametrize("count", [3, 5, 12, 40])
@pytest.mark.parametrize(("noise", "most"), [(0.05, 0), (0.1, 0.004), (0.2, 0.02)])
def test_steady_noise_seldom_sets_it_off(rng, count, noise, most):
    trials = np.exp(rng.normal(0, noise, (1000, count)))
    assert np.mean([fall_in(speeds) > 0 for speeds in trials.tolist()]) <= most


@pytest.mark.parametrize("count", [3, 5, 12, 40])
def test_a_halving_is_found_under_ordinary_noise(rng, count):
    levels = np.where(np.arange(count) < count // 3, 1, 0.5)
    trials = levels * np.exp(rng.normal(0, 0.04, (300, count)))
    assert np.mean([fall_in(speeds) > 0 for speeds in trials.tolist()]) >= 0.95
