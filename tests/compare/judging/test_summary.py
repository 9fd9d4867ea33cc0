"""Geometric means, effects and advice."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.power import TTestPower
from studies import BOOT_LUCK, REPEAT_NOISE, WORKLOAD_LUCK, simulate

import spectrebench as sb

RATIOS = {"a": 1, "b": 0.9}
SQUARE = {"a": {"x": 0, "y": 0}, "b": {"x": 1, "y": 0}, "c": {"x": 0, "y": 1}, "d": {"x": 1, "y": 1}}


@pytest.mark.parametrize(("boots", "unit"), [(4, "boot"), (1, "repeat")])
def test_workloads_are_averaged_within_each_unit_first(rng, boots, unit):
    frame = simulate(rng, RATIOS, boots, repeats=3)
    means = np.log(frame["value"]).groupby([frame["config"], frame[unit]], observed=True).mean()
    test = stats.ttest_ind(means["b"], means["a"], equal_var=False)
    summary = sb.compare(frame, "a").summary.iloc[0]
    assert summary[["ci_low", "ci_high", "p_value"]].tolist() == pytest.approx(
        [*np.exp(test.confidence_interval()), test.pvalue]
    )


def test_values_that_nothing_pairs_get_an_interval_no_narrower(rng):
    frame = simulate(rng, RATIOS, 1, repeats=5)
    paired, unpaired = (sb.compare(part, "a").summary.iloc[0] for part in (frame, frame.drop(columns="repeat")))
    assert unpaired["ratio"] == pytest.approx(paired["ratio"])
    assert unpaired["basis"] == "repeats" and unpaired["ci_low"] < paired["ci_low"]


@pytest.mark.parametrize(
    ("gap", "named"), [("boot == 'boot7'", "b in boot boot7"), ("boot not in ('boot0', 'boot7')", "w3")]
)
def test_a_gap_does_not_shift_the_mean(rng, gap, named):
    frame = simulate(rng, RATIOS, 5)
    result = sb.compare(frame.query(f"not (workload == 'w3' and {gap})"), "a")
    assert result.summary.loc[0, "ratio"] == pytest.approx(0.9, abs=0.05)
    assert any("incomplete" in warning and named in warning for warning in result.warnings)


def test_a_turn_resumed_in_a_second_boot_still_counts(rng):
    frame = simulate(rng, RATIOS, 3, blocks=True).astype({"boot": str})
    resumed = frame.assign(boot=frame["boot"].mask((frame["boot"] == "boot0") & (frame["workload"] == "w3"), "again"))
    pd.testing.assert_frame_equal(sb.compare(resumed, "a").summary, sb.compare(frame, "a").summary)


def test_suites_share_a_summary_only_if_they_shared_boots(rng):
    frame = simulate(rng, RATIOS, 3).astype({"boot": str})
    frame["suite"] = np.where(frame["workload"] == "w0", "one", "two")
    assert sb.compare(frame, "a").summary["workloads"].tolist() == [4]
    apart = sb.compare(frame.assign(boot=frame["boot"] + frame["suite"]), "a").summary
    assert apart[["suite", "workloads"]].to_numpy().tolist() == [["one", 1], ["two", 3]]


def test_summaries_by_a_column_name_the_worst_device():
    summary = sb.compare(sb.articles.load("computerbase"), "unpatched").summary_by(["interface", "kind"])
    sata = summary.set_index(["interface", "kind"]).loc[("SATA", "synthetic")]
    assert sata["worst_device"] == "Crucial MX500 1 TB"
    expected = stats.gmean([560.8 / 562.9, 392.5 / 400.9, 280.2 / 400.6, 38.0 / 46.0])
    assert (sata["worst_device_ratio"], sata["worst_ratio"]) == pytest.approx((expected, 280.2 / 400.6))


def test_effects_agree_with_a_regression_on_the_boots(rng):
    frame = simulate(rng, {"a": 1, "b": 0.8, "c": 0.9, "d": 0.6}, 4, workloads=1)
    frame = frame.join(pd.DataFrame(SQUARE).T, on="config")
    boots = frame.assign(log=np.log(frame["value"])).groupby("boot", observed=True)[["x", "y", "log"]].mean()
    fit = smf.ols("log ~ x * y", boots - [0.5, 0.5, 0]).fit(cov_type="HC2")
    found = sb.compare(frame, "a").effects().query("summary")
    assert found["effect"].tolist() == ["x", "y", "x x y"]
    assert np.log(found["ratio"]).tolist() == pytest.approx(fit.params.tolist()[1:])
    # Welch's degrees of freedom lie between one config's and the regression's.
    reach = np.log(found["ci_high"] / found["ratio"]).to_numpy() / fit.bse.to_numpy()[1:]
    assert (stats.t.ppf(0.975, 12) <= reach).all() and (reach <= stats.t.ppf(0.975, 3)).all()


def test_effects_are_refused_where_the_design_cannot_separate_them(rng):
    result = sb.compare(simulate(rng, {"a": 1, "d": 0.6}, 2), "a")
    with pytest.raises(sb.SpectrebenchError, match=r"cannot separate x.*y"):
        result.effects({name: SQUARE[name] for name in "ad"})
    with pytest.raises(sb.SpectrebenchError, match="No factors are known"):
        result.effects()


def test_advice_recovers_the_noise_and_agrees_with_statsmodels(rng):
    frame = simulate(rng, RATIOS, 1000, workloads=1, repeats=4, blocks=True).assign(elapsed=5.0)
    advice = sb.compare(frame, "a").advice(0.02, boot_seconds=30).iloc[1]
    between = np.hypot(BOOT_LUCK, WORKLOAD_LUCK)
    assert (advice["between_boots"], advice["within_boot"]) == pytest.approx((between, REPEAT_NOISE), rel=0.06)
    spread = np.sqrt(2 * (advice["between_boots"] ** 2 + advice["within_boot"] ** 2 / 4))
    assert advice["needed"] == pytest.approx(TTestPower().solve_power(-np.log(0.98) / spread, None, 0.05, 0.8), rel=0.1)
    assert advice["seconds"] == 2 * advice["needed"] * (4 * 5 + 30)


def test_an_inconclusive_sentence_says_how_much_more(rng):
    result = sb.compare(simulate(rng, {"a": 1, "b": 1}, 3), "a")
    assert "could be noise" in result.sentence
    change = abs(result.summary.loc[0, "ratio"] - 1)
    said = int(re.search(r"about (\d+) boots on each side", result.to_text(details=True))[1])
    assert re.search(r"It takes about \d+ boots on each side", result.sentence)
    assert said == pytest.approx(result.advice(change).loc[0, "needed"], rel=0.1)
