"""Steps in one machine's nights."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import stats
from simulation import gate_says, shows_a_change
from studies import nights

import spectrebench as sb


@pytest.mark.broad
def test_a_recorded_step_names_its_cause_and_an_unrecorded_one_says_so():
    found = sb.history(sb.articles.example_history())
    slower = found.steps.query("verdict == 'slower'")
    assert slower["cause"].value_counts().to_dict() == {
        "microcode 0xc2 to 0xd6; IBPB became active": 3,
        "unexplained": 1,
    }
    assert slower.query("workload == 'redis-get'")["ratio"].item() == pytest.approx(0.91, abs=0.015)
    assert "evidence, not proof" in found.sentence and "simulated" in found.sentence
    assert "microcode" in " ".join(text.get_text() for text in found.plot().figure.findobj(Text))


@pytest.mark.broad
@pytest.mark.parametrize(("levels", "code"), [([1] * 19 + [0.85], 1), ([1] * 10 + [0.85] * 10, 0), ([1] * 20, 0)])
def test_only_the_newest_boot_trips_the_gate(cli, rng, levels, code):
    nights(rng, levels, ["6.1"] * 20).to_csv("nights.csv", index=False)
    assert cli("history", "nights.csv", "--fail-on", "slower").code == code


def test_nights_within_one_boot_are_weaker_evidence(rng):
    frame = nights(rng, [1] * 10 + [0.8] * 10, ["6.1"] * 10 + ["6.2"] * 10)
    found = sb.history(frame.assign(boot=frame["kernel"]))
    assert set(found.steps["verdict"]) == {"looks slower"}
    assert "weaker evidence" in " ".join([found.sentence, *found.warnings])


def test_selecting_by_date(rng):
    frame = nights(rng, [1] * 10 + [0.8] * 10, ["6.1"] * 10 + ["6.2"] * 10)
    assert len(sb.history(frame).steps) == 5
    assert sb.history(frame, since="2026-01-11").steps.empty


def log_of(values, **columns):
    days = pd.date_range("2026-01-01", periods=len(values), tz="UTC")
    return pd.DataFrame({"time": days, "workload": "w", "value": values, "unit": "1/s", **columns})


def noisy(rng, levels, deviation=0.01):
    return np.asarray(levels) * rng.lognormal(0, deviation, len(levels))


def positions(times):
    return (times.dt.tz_convert(None) - pd.Timestamp("2026-01-01")).dt.days.tolist() if len(times) else []


def test_wild_nights_are_named_and_move_no_level(rng):
    values = noisy(rng, [100] * 20 + [90] * 20)
    values[[0, 18, 30, 31]] *= [2, 0.5, 0.3, 0.4]
    found = sb.history(log_of(values))
    assert positions(found.wild_nights["time"]) == [0, 18, 30, 31] and "2026-01-19 (w -5" in found.sentence
    tame = np.log(np.delete(values, [0, 18, 30, 31]))
    assert positions(found.steps["time"]) == [20]
    assert found.steps.loc[0, "ratio"] == pytest.approx(np.exp(tame[18:].mean() - tame[:18].mean()))


def test_nights_of_two_speeds_are_noise_and_not_wild(rng):
    found = sb.history(log_of(noisy(rng, [100, 100, 80, 100, 80, 100, 100, 80, 100, 100] * 4 + [80])))
    assert found.wild_nights.empty and found.latest.loc[0, "verdict"] == "inconclusive"


def test_one_night_of_a_bad_kernel_is_a_step_and_not_wild(rng):
    found = sb.history(log_of(noisy(rng, [100] * 10 + [70] + [100] * 10), kernel=["6.1"] * 10 + ["6.2"] + ["6.1"] * 10))
    assert found.wild_nights.empty and found.steps["verdict"].tolist() == ["slower", "faster"]


def test_a_short_dip_in_a_long_history_is_found(rng):
    levels = np.full(1000, 100.0)
    levels[600:604] = 85
    assert positions(sb.history(log_of(noisy(rng, levels))).steps["time"]) == [600, 604]


@pytest.mark.parametrize(
    ("values", "step", "outcome"),
    [
        ([10] * 10 + [11] * 10, [10], "passes"),
        ([40] * 12, [], "passes"),
        ([40] * 12 + [50], [], "trips"),
        ([2] * 12, [], "passes"),
    ],
)
def test_whole_seconds_are_as_noisy_as_their_rounding(values, step, outcome):
    found = sb.history(log_of(values, unit="s"))
    assert (positions(found.steps["time"]), gate_says(found), found.warnings) == (step, outcome, [])


def test_a_drift_and_a_step_within_it_are_told_apart(rng):
    levels = np.concatenate([np.full(60, 100), np.geomspace(100, 80, 80)]) * np.repeat([1, 0.8], [100, 40])
    found = sb.history(log_of(noisy(rng, levels)))
    assert positions(found.steps["time"]) == [100] and found.steps.loc[0, "ratio"] == pytest.approx(0.8, abs=0.02)
    assert (
        found.drifts["ratio"].prod() == pytest.approx(0.8, abs=0.03) and 50 < positions(found.drifts["start"])[0] < 70
    )
    assert "drifted steadily" in " ".join(text.get_text() for text in found.plot().figure.findobj(Text))


def test_a_drift_agrees_with_least_squares(rng):
    values = noisy(rng, np.geomspace(100, 85, 50))
    line = stats.linregress(np.arange(50), np.log(values))
    (drift,) = sb.history(log_of(values)).drifts.itertuples()
    assert drift.ratio == pytest.approx(np.exp(49 * line.slope))
    # Nights are not taken for independent, so the interval is wider than the plain one, but not twice as wide.
    assert 1 < np.log(drift.ci_high / drift.ratio) / (49 * line.stderr * stats.t.ppf(0.975, 48)) < 2


def test_updates_that_each_cost_are_steps_and_no_drift(rng):
    kernels = np.repeat(["6.1", "6.2", "6.3", "6.4"], 8)
    found = sb.history(log_of(noisy(rng, np.repeat([100, 95, 90, 85], 8)), kernel=kernels))
    assert found.drifts.empty and found.steps["verdict"].tolist() == ["slower"] * 3


@pytest.mark.broad
def test_nights_that_drift_together_seldom_show_a_step(rng):
    kernels = ["6.1"] * 12 + ["6.2"] * 12
    assert sum(shows_a_change(sb.history(nights(rng, [1] * 24, kernels, 0.5))) for _ in range(60)) <= 5


def test_a_night_that_kexec_may_have_tainted_gives_a_provisional_step(rng):
    frame = log_of(noisy(rng, [100] * 10 + [80] * 10), kexec_leftover=[None] * 10 + ["unknown"] * 10)
    assert sb.history(frame).steps["verdict"].tolist() == ["looks slower"]


@pytest.mark.parametrize("column", ["kernel", "governor", "cpu", "filesystem"])
def test_a_cause_in_a_csv_file_does_not_cut_the_series_in_two(rng, column):
    log_of(noisy(rng, [100] * 10 + [80] * 10), **{column: ["old"] * 10 + ["new"] * 10}).to_csv("log.csv", index=False)
    (step,) = sb.history("log.csv").steps.itertuples()
    assert (step.workload, step.verdict) == ("w", "slower") and step.cause.endswith("old to new")


def test_a_change_that_no_test_spans_is_not_called_harmless(rng):
    frame = log_of(noisy(rng, [100] * 20), kernel=["6.1"] * 10 + ["6.2"] * 10, size=[1] * 10 + [2] * 10)
    assert "No test ran both before and after: 2026-01-11" in sb.history(frame).sentence
