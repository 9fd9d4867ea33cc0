"""Against least squares by NumPy, and against the best of all partitions (Jackson and others, 2005)."""

import numpy as np
import pytest
from pytest import approx

from spectrebench._history.changepoints import Fits, propose_cuts, weakest_of_neighbours


def squares(values, degree):
    nights = np.arange(len(values))
    return ((values - np.polyval(np.polyfit(nights, values, degree), nights)) ** 2).sum()


@pytest.mark.parametrize("with_slopes", [False, True])
def test_every_stretch_costs_what_least_squares_leaves(rng, with_slopes):
    values = 1000 + rng.normal(size=14) + np.arange(14)
    fits, penalty = Fits(values, 0.5, with_slopes), 2.5 * np.log(14)
    for start, stop in zip(*np.triu_indices(15, 1), strict=True):
        stretch = values[start:stop] / 0.5
        options = [squares(stretch, 0)]
        if with_slopes and len(stretch) >= 6:
            options.append(squares(stretch, 1) + 0.8 * penalty)
        assert fits.cost(np.array([start]), np.array([stop])) == approx([min(options)], abs=1e-6)


def best_of_all(fits):
    best, cuts = np.full(fits.length + 1, np.inf), {0: []}
    best[0] = 0
    for stop in range(3, fits.length + 1):
        starts = np.arange(stop - 2)
        totals = best[starts] + fits.cost(starts, np.full_like(starts, stop)) + fits.penalty
        best[stop], cuts[stop] = totals.min(), [*cuts[int(totals.argmin())], stop]
    return cuts[fits.length][:-1]


def test_the_search_finds_the_best_partition_nine_times_in_ten(rng):
    agree = []
    for _ in range(200):
        levels = rng.normal(0, 3, 4).cumsum()
        values = np.repeat(levels, rng.integers(3, 25, 4))
        fits = Fits(values + rng.normal(size=len(values)), 1, with_slopes=False)
        cuts = propose_cuts(fits)
        assert np.diff([0, *cuts, fits.length]).min() >= 3
        agree.append(cuts == best_of_all(fits))
    assert np.mean(agree) >= 0.9


@pytest.mark.parametrize(
    ("lengths", "cuts"),
    [
        ([3, 3], [3]),
        ([3, 30], [3]),
        ([30, 3], [30]),
        ([9, 3, 9], [9, 12]),
        ([3, 3, 3, 3], [3, 6, 9]),
        ([5], []),
        ([2, 3], []),
    ],
)
def test_a_level_of_three_nights_is_found_anywhere(lengths, cuts):
    values = np.repeat(np.arange(len(lengths)) % 2 * 9.0, lengths)
    assert propose_cuts(Fits(values, 1, with_slopes=False)) == cuts


@pytest.mark.parametrize(("times_the_penalty", "cuts"), [(1.01, [100]), (0.99, [])])
def test_a_step_too_small_for_any_short_window_is_found_once_it_pays(times_the_penalty, cuts):
    step = np.sqrt(times_the_penalty * 2.5 * np.log(200) / 50)
    assert propose_cuts(Fits(np.repeat([0, step], 100), 1, with_slopes=False)) == cuts


def test_a_steady_slope_needs_no_cut_unless_slopes_are_ruled_out():
    assert propose_cuts(Fits(np.arange(60) / 3, 1, with_slopes=True)) == []
    assert len(propose_cuts(Fits(np.arange(60) / 3, 1, with_slopes=False))) >= 3


@pytest.mark.parametrize(
    ("strength", "is_weak", "going"),
    [
        ([1, 2, 1], "yyy", {0, 2}),
        ([2, 1, 2], "yyy", {1}),
        ([1, 1, 1], "yyy", {0}),
        ([2, 1, 2], "yny", {0, 2}),
        ([1], "n", set()),
    ],
)
def test_two_neighbours_never_go_at_once(strength, is_weak, going):
    assert weakest_of_neighbours(np.array(strength, float), np.array(list(is_weak)) == "y") == going
