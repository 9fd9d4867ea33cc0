"""The nightly gate. tests/compare/judging/test_gate.py has what is expected tonight, and the simulation its rates."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from simulation import gate_says
from studies import nights

import spectrebench as sb
from spectrebench._history.recent_loss import Nights, Noise, noises, recent_changes


def job(levels, boots=None, seed=1):
    """Three tests with 1.4% of noise, in one long boot unless `boots` numbers each night's."""
    frame = nights(np.random.default_rng(seed), levels, ["6.1"] * len(levels), workloads=3)
    return frame.assign(boot=np.repeat([f"boot{one}" for one in boots or [0] * len(levels)], 3))


@pytest.mark.parametrize(
    ("levels", "outcome"),
    [
        ([1] * 60, "passes"),
        ([1] * 7, "undecided"),
        ([1] * 8, "passes"),
        ([1] * 13 + [0.6], "trips"),
        ([1] * 60 + [1.5], "passes"),
        ([1] * 60 + [0.8] * 14, "trips"),
        ([1] * 60 + [0.8] * 15, "passes"),  # it is two weeks old
        ([1] * 60 + [0.8] * 20 + [0.7], "trips"),
        ([1] * 60 + [0.5, 1], "passes"),  # a wild night is over
        ([1] * 60 + [0.7] * 5 + [1], "passes"),  # a loss was mended
        ([1] * 30 + [0.4] + [1] * 30 + [0.85], "trips"),
    ],
)
def test_what_trips_it(levels, outcome):
    assert gate_says(sb.history(job(levels))) == outcome


def test_a_small_step_adds_up():
    first_night, twelfth = (
        [gate_says(sb.history(job([1] * 60 + [0.97] * count, seed=seed))) for seed in range(8)] for count in (1, 12)
    )
    assert first_night.count("trips") <= 4 and twelfth.count("trips") == 8


def test_a_sure_loss_within_the_margin_passes():
    frame = job([1] * 60 + [0.95] * 10)
    assert gate_says(sb.history(frame)) == "trips" and gate_says(sb.history(frame, margin=0.08)) == "passes"


@pytest.mark.parametrize(("level", "outcome"), [(0.6, "trips"), (0.93, "passes")])
def test_the_first_reboot_is_allowed_a_few_per_cent_of_luck(level, outcome):
    assert gate_says(sb.history(job([1] * 60 + [level] * 3, [0] * 60 + [1] * 3))) == outcome


@pytest.mark.parametrize(("luck", "outcome"), [(1, "trips"), (1.07, "passes")])
def test_later_reboots_are_allowed_the_luck_that_the_earlier_ones_had(luck, outcome):
    boots = [night // 10 for night in range(73)]
    levels = [0.91 if boot == 7 else luck ** (boot % 2 - 0.5) for boot in boots]
    assert gate_says(sb.history(job(levels, boots))) == outcome


def test_a_large_loss_trips_after_a_missed_night_and_though_another_test_is_absent():
    frame = job([1] * 30 + [1, 0.6], [0] * 31 + [1])
    frame = frame.drop(frame.index[[-6, -1]])
    slower = sb.history(frame).regressions()
    assert slower["workload"].tolist() == ["w0", "w1"] and slower["ratio"].between(0.55, 0.65).all()


def test_a_weekly_test_stops_nothing():
    frame = job([1] * 30)
    weekly = frame[(frame["workload"] == "w0") & (frame["time"].dt.day_of_week == 0)].assign(workload="weekly")
    assert gate_says(sb.history(pd.concat([frame, weekly]))) == "passes"


def test_an_accepted_step_trips_no_more_and_the_next_one_does():
    levels = [1] * 31 + [0.8] * 3
    slower = sb.history(job(levels)).regressions()
    assert set(slower["time"].astype(str).str[:10]) == {"2026-02-01"}
    for more, outcome in (([], "passes"), ([0.6], "trips")):
        assert gate_says(sb.history(job(levels + more), accept="2026-02-01")) == outcome
    assert "level begins tonight" in sb.history(job(levels), accept="2026-02-03").sentence


def test_by_ratio_adds_a_trip_for_a_night_past_the_tolerance():
    found = sb.history(job([1] * 60 + [0.92], [0] * 60 + [1]))
    assert found.regressions(tolerance=0.03).empty and found.regressions(by_ratio=True, tolerance=0.15).empty
    assert found.regressions(by_ratio=True, tolerance=0.03)["verdict"].tolist() == ["looks slower"] * 3


def test_the_loss_that_it_says_it_would_have_seen_is_mostly_seen():
    said = json.loads(sb.history(job([1] * 40)).to_json())
    loss = np.mean([test["detectable"] for test in said["tonight"]])
    seen = [len(sb.history(job([1] * 39 + [1 - loss], seed=seed)).regressions()) / 3 for seed in range(12)]
    assert 0.6 < np.mean(seen) < 0.98 and "would probably have seen a loss of" in said["reason"]


@pytest.mark.parametrize(
    ("levels", "code", "verdict"),
    [([1] * 20, 0, "passes"), ([1] * 20 + [0.6], 1, "slower"), ([1] * 3, 2, "cannot tell")],
)
def test_json_has_the_commands_own_verdict(cli, levels, code, verdict):
    job(levels).to_csv("nights.csv", index=False)
    ended = cli("history", "nights.csv", "--json", "--fail-on", "slower")
    said = json.loads(ended.out)
    assert (ended.code, said["verdict"], said["steps"], said["drifts"]) == (code, verdict, [], [])
    assert any(test["trips"] for test in said["tonight"]) == (code == 1)


def test_each_estimate_is_that_of_generalised_least_squares(rng):
    level = Nights(rng.normal(0, 0.03, 40), np.arange(40) // 12, np.arange(40.0)[::-1], 0)
    noise = Noise(variance=0.03**2, df=30, correlation=0.4, luck=0.02**2)
    distance = np.abs(np.subtract.outer(range(40), range(40)))
    covariance = 0.03**2 * 0.4**distance + 0.02**2 * np.equal.outer(level.boots, level.boots)
    estimates = recent_changes(level, noise)
    assert estimates[0].n_config == 1 and max(one.n_config for one in estimates) <= 14
    for estimate in estimates:
        fit = sm.GLS(level.values, sm.add_constant(1.0 * (np.arange(40) >= estimate.n_baseline)), covariance).fit()
        expected = fit.params[1], np.sqrt(fit.normalized_cov_params[1, 1])
        assert (estimate.log_ratio, estimate.standard_error) == pytest.approx(expected)


def test_the_luck_and_the_noise_that_it_learns_are_the_true_ones(rng):
    boots = np.arange(74) // 10
    tests = [
        Nights(rng.normal(0, 0.03, 74) + rng.normal(0, 0.02, 8)[boots], boots, np.arange(74.0)[::-1], 0)
        for _ in range(100)
    ]
    learnt = noises(tests)
    assert np.sqrt(np.mean([(one.variance, one.luck) for one in learnt], axis=0)) == pytest.approx(
        [0.03, 0.02], rel=0.12
    )
