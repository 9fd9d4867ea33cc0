"""One series, against the t-test and least squares with the correlation of nights allowed for."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from spectrebench._history.changepoints import Fits
from spectrebench._history.nightly import NightlyNoise
from spectrebench._history.trend import Track, _recorded_steps_fit_as_well, follow, newest_against
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._stats.inference import Thresholds

USUAL = Thresholds(0.02, 0.95)


def track_of(values, boots=None, leftovers=(), first=0, least_noise=1e-5):
    nights = np.arange(len(values)) + first
    boots = nights if boots is None else np.array(boots)
    return Track(nights, np.array(values, float), boots, np.isin(nights, leftovers), nights < 0, least_noise)


def levels(rng, *lengths, step=0.5, noise=0.01):
    return [
        step * number + np.broadcast_to(noise, len(lengths))[number] * rng.normal(size=length)
        for number, length in enumerate(lengths)
    ]


def noise_of(parts):
    return NightlyNoise.of(np.concatenate([part - part.mean() for part in parts]), len(parts))


def error_of_a_step(noise, *counts):
    return np.sqrt(noise.variance * sum(noise.inflation(np.array(count)) / count for count in counts))


def test_a_recorded_step_is_tested_with_the_noise_of_all_levels(rng):
    parts = levels(rng, 12, 2, 9, 8, noise=[0.004, 0.004, 0.002, 0.002])
    trend = follow(track_of(np.concatenate(parts), first=100), [50, 100, 112, 114, 123, 131], USUAL, 1)
    noise = noise_of(parts)
    assert (list(trend.recorded), trend.cuts, trend.found) == ([112, 114, 123], [12, 14, 23], {})
    assert trend.correlation == noise.measured_correlation
    for estimate, before, after in zip(trend.recorded.values(), parts, parts[1:], strict=False):
        assert (estimate.n_baseline, estimate.n_config, estimate.df) == (len(before), len(after), 31 - 4)
        assert estimate.log_ratio == approx(after.mean() - before.mean()) and estimate.basis is Basis.BOOTS
        assert estimate.standard_error == approx(error_of_a_step(noise, len(before), len(after)))


def test_levels_that_are_noisier_than_the_rest_are_taken_at_their_own_word(rng):
    parts = [np.tile([-0.001, 0.001], 4), np.array([0.49, 0.5, 0.51]), np.array([0.99, 1, 1.01, 1])]
    estimate = follow(track_of(np.concatenate(parts), least_noise=0.002), [8, 11], USUAL, 1).recorded[11]
    inflations = noise_of(parts).inflation(np.array([3, 4]))
    assert estimate.standard_error == approx(np.sqrt(inflations @ [stats.sem(part) ** 2 for part in parts[1:]]))


def test_rounding_is_the_least_noise_and_a_night_a_side_has_no_test():
    rounded = follow(track_of([1] * 4 + [2] * 6, least_noise=0.1), [4], USUAL, 1).recorded[4]
    assert rounded.standard_error == approx(0.1 * np.sqrt(1 / 4 + 1 / 6))
    single = follow(track_of([1, 3]), [1], USUAL, 1).recorded[1]
    assert (single.log_ratio, single.basis, single.reason) == (2, Basis.SINGLE, Reason.ONE_VALUE)
    assert np.isnan(single.standard_error)


def test_of_several_changes_with_no_value_between_them_the_last_gets_the_step():
    track = track_of([1.0, 1.1, 9, 9, 2, 2.1])[np.array([0, 1, 4, 5])]
    assert list(follow(track, [2, 3], USUAL, 1).recorded) == [3]


@pytest.mark.parametrize(
    ("lengths", "recorded", "found", "searches"),
    [((3, 3), [], [3], 1), ((10, 14), [], [10], 19), ((8, 8, 8), [8], [16], 19), ((8, 8, 8), [], [8, 16], 19 * 12)],
)
def test_a_step_that_was_searched_for_pays_for_every_place_where_it_could_have_been(
    rng, lengths, recorded, found, searches
):
    parts = levels(rng, *lengths)
    trend = follow(track_of(np.concatenate(parts), first=100), [100 + cut for cut in recorded], USUAL, 7)
    assert list(trend.found) == [100 + cut for cut in found] and list(trend.recorded) == [100 + cut for cut in recorded]
    finding = trend.found[100 + found[-1]]
    assert finding.estimate.log_ratio == approx(parts[-1].mean() - parts[-2].mean())
    assert finding.p_adjusted / finding.p_value == approx(7 * searches / 0.25)


def test_a_proposal_that_does_not_hold_goes_and_a_real_step_stays(rng):
    values = np.concatenate(levels(rng, 20, 20, noise=0.002))
    values[8:20] += 0.012  # clear, but within the margin
    assert list(follow(track_of(values), [], USUAL, 1).found) == [20]


def test_wild_nights_are_measured_and_left_out(rng):
    values = np.concatenate(levels(rng, 20, noise=1e-4))
    values[[5, 12]] += [-0.5, 0.015]
    trend = follow(track_of(values, first=100), [], USUAL, 1)
    assert trend.wild == approx({105: -0.5}, abs=1e-3) and 105 not in trend.steady.positions and len(trend.steady) == 19


@pytest.mark.parametrize(("flat", "sloping", "cuts"), [(0, 30, 0), (20, 30, 1)])
def test_a_drift_is_a_line_whose_error_allows_for_the_correlation(rng, flat, sloping, cuts):
    level, line = 3 + 0.004 * rng.normal(size=flat), 0.004 * rng.normal(size=sloping) - 0.1 * np.arange(sloping)
    trend = follow(track_of([*level, *line], first=100), [], USUAL, 7)
    (slope,) = trend.slopes
    fit = stats.linregress(np.arange(sloping), line)
    residuals = np.concatenate(
        [level - level.sum() / max(flat, 1), line - fit.intercept - fit.slope * np.arange(sloping)]
    )
    noise = NightlyNoise.of(residuals, cuts + 2)
    error = np.sqrt(noise.variance * noise.inflation(np.array(sloping)) / (sloping * np.arange(sloping).var()))
    estimate = slope.finding.estimate
    assert (slope.first, slope.last, estimate.n_baseline, estimate.n_config) == (
        100 + flat,
        99 + flat + sloping,
        30,
        30,
    )
    assert (estimate.log_ratio, estimate.standard_error, estimate.df) == approx((29 * fit.slope, 29 * error, noise.df))
    assert slope.finding.p_adjusted / slope.finding.p_value == approx(7 * (flat + sloping - 5) / 0.15)
    assert trend.steady.is_drifting.tolist() == [False] * flat + [True] * sloping
    at_the_end = residuals[flat:] + fit.intercept + 29 * fit.slope
    assert trend.steady.values == approx([*(level + 29 * fit.slope), *at_the_end])


def test_the_newest_night_is_held_against_the_end_of_a_drift_which_is_less_sure(rng):
    line = 0.004 * rng.normal(size=30) - 0.01 * np.arange(30)
    trend = follow(track_of(line), [], USUAL, 1)
    estimate = newest_against(trend, track_of([-0.5], first=30))
    noise = noise_of([trend.steady.values, np.zeros(1)])
    assert estimate.log_ratio == approx(-0.5 - np.polyval(np.polyfit(np.arange(30), line, 1), 29))
    assert estimate.standard_error == approx(error_of_a_step(noise, 30, 30, 30, 30, 1))


def test_a_slope_within_the_margin_or_within_rounding_is_no_drift(rng):
    slight = 1e-4 * rng.normal(size=30) + np.linspace(0, 0.015, 30)
    trend = follow(track_of(slight), [], USUAL, 1)
    assert trend.slopes == [] and trend.steady.values == approx(slight)
    (slope,) = follow(track_of(np.linspace(0, 0.3, 30), least_noise=0.02), [], USUAL, 1).slopes
    assert slope.finding.estimate.standard_error == approx(29 * 0.02 / np.sqrt(30 * np.arange(30).var()))


@pytest.mark.parametrize(("every", "is_drift"), [(2, False), (3, True), (15, True)])
def test_recorded_changes_explain_a_decline_only_where_they_fit_it_as_well_as_a_line(rng, every, is_drift):
    """The decline is a staircase of two nights a step."""
    values = np.repeat(np.arange(15) * -0.02, 2)
    trend = follow(track_of(values, least_noise=0.002), list(range(every, 30, every)), USUAL, 1)
    assert bool(trend.slopes) == is_drift


@pytest.mark.parametrize(
    ("night", "doubts"), [(0, [True, False, False]), (5, [True, True, False]), (15, [False, False, True])]
)
def test_what_kexec_left_taints_the_steps_on_both_sides_of_its_level(rng, night, doubts):
    trend = follow(track_of(np.concatenate(levels(rng, 4, 4, 4, 4)), leftovers=[night]), [4, 8, 12], USUAL, 1)
    assert [one.doubt for one in trend.recorded.values()] == [Reason.KEXEC if doubt else None for doubt in doubts]


def test_across_a_reboot_enough_long_boots_are_the_units(rng):
    parts, boots = levels(rng, 6, 6), [0, 0, 0, 1, 1, 2, 3, 3, 4, 4, 5, 5]
    values = np.concatenate(parts)
    means = np.bincount(boots, values) / np.bincount(boots)
    test = stats.ttest_ind(means[3:], means[:3])
    estimate = follow(track_of(values, boots), [6], USUAL, 1).recorded[6]
    assert (estimate.log_ratio / estimate.standard_error, estimate.df, estimate.doubt) == (
        approx(test.statistic),
        4,
        None,
    )
    rounded = follow(track_of(values, boots, least_noise=1), [6], USUAL, 1).recorded[6]
    assert rounded.standard_error == approx(np.sqrt(2 / 3))


@pytest.mark.parametrize(
    ("boots", "doubts"),
    [
        ("000111222", [True, True]),
        ("000000111", [False, True]),
        ("011111111", [False, False]),
        ("000001233", [False, True]),
        ("000123444", [True, True]),
    ],
)
def test_too_few_long_boots_leave_a_doubt_but_not_within_one_boot(rng, boots, doubts):
    values = np.concatenate(levels(rng, 3, 3, 3))
    with_doubt = follow(track_of(values, list(map(int, boots))), [3, 6], USUAL, 1).recorded
    plain = follow(track_of(values), [3, 6], USUAL, 1).recorded
    expected = [
        replace(one, doubt=Reason.LONG_BOOTS if doubt else None)
        for one, doubt in zip(plain.values(), doubts, strict=True)
    ]
    assert list(with_doubt.values()) == expected


def test_a_long_boot_elsewhere_does_not_weaken_a_step_between_short_ones(rng):
    values = np.concatenate(levels(rng, 3, 3, 3, 3))
    boots = [0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 7, 7]
    found, plain = (follow(track_of(values, some), [3, 6, 9], USUAL, 1).recorded for some in (boots, None))
    assert [found[cut] == plain[cut] for cut in (3, 6, 9)] == [False, True, False]


def test_a_newest_night_that_kexec_may_have_tainted_is_in_doubt(rng):
    trend = follow(track_of(*levels(rng, 8)), [], USUAL, 1)
    assert newest_against(trend, track_of([0], leftovers=[8], first=8)).doubt is Reason.KEXEC


def test_each_stretch_between_recorded_changes_is_searched(rng):
    assert list(follow(track_of(np.concatenate(levels(rng, 8, 8, 8, 8))), [16], USUAL, 1).found) == [8, 24]


def test_a_drift_whose_two_ends_were_both_searched_for_pays_for_both(rng):
    values = np.concatenate([np.full(20, 3), np.arange(20) * -0.005, np.full(20, 3)]) + 0.002 * rng.normal(size=60)
    (slope,) = follow(track_of(values), [], USUAL, 1).slopes
    assert slope.finding.p_adjusted / slope.finding.p_value == approx(55 * 30 / 0.15)


@pytest.mark.parametrize("cuts", [[], [6], [4, 8], [3, 6, 9]])
def test_recorded_steps_win_over_a_line_where_akaikes_criterion_prefers_them(rng, cuts):
    nights = np.arange(12)
    as_steps, as_a_line = np.eye(len(cuts) + 1)[np.searchsorted(cuts, nights, "right")], np.vander(nights, 2)
    for _ in range(60):
        values = 0.3 * nights + rng.normal(size=12)
        steps, line = (
            np.linalg.lstsq(model, values, rcond=None)[1][0] + 2 * model.shape[1] for model in (as_steps, as_a_line)
        )
        assert _recorded_steps_fit_as_well(Fits(values, 1, True), 0, 12, cuts) == (bool(cuts) and steps <= line)
