"""Rows of a comparison, against scipy and statsmodels, and their invariants."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from studies import simulate
from support import table

import spectrebench as sb

RATIOS = {"a": 1, "b": 0.9}
FIGURES = ["ratio", "ci_low", "ci_high", "p_value"]
designs = st.fixed_dictionaries(
    {"boots": st.sampled_from([1, 2, 5, (2, 6)]), "blocks": st.booleans(), "missing": st.sampled_from([0, 0.1])}
)
frames = st.builds(
    lambda seed, design: simulate(np.random.default_rng(seed), RATIOS, **design), st.integers(0, 10**6), designs
)


def logs(frame, config, unit=None):
    own = frame[frame["config"] == config]
    return np.log(own["value"]) if unit is None else np.log(own["value"]).groupby(own[unit], observed=True).mean()


def figures_of(test, estimate):
    return [np.exp(estimate), *np.exp(test.confidence_interval()), test.pvalue]


@pytest.mark.parametrize(
    ("basis", "unit", "boots", "workloads"),
    [
        ("blocks", "block", 5, 1),
        ("blocks", "block", 13, 4),
        ("boots", "boot", 5, 1),
        ("boots", "boot", 13, 4),
        ("repeats", None, 1, 4),
    ],
)
def test_rows_that_borrow_nothing_agree_with_scipy(rng, basis, unit, boots, workloads):
    frame = simulate(rng, RATIOS, boots, repeats=4, workloads=workloads, blocks=basis == "blocks")
    for row in sb.compare(frame, "a").table.to_dict("records"):
        ours, theirs = (logs(frame[frame["workload"] == row["workload"]], config, unit) for config in "ab")
        test = stats.ttest_rel(theirs, ours) if basis == "blocks" else stats.ttest_ind(theirs, ours, equal_var=False)
        assert [row[name] for name in FIGURES] == pytest.approx(figures_of(test, theirs.mean() - ours.mean()))
        assert (row["basis"], row["n_baseline"]) == (basis, len(ours))


def test_rows_that_borrow_agree_with_the_formula_in_the_manual(rng):
    frame = simulate(rng, RATIOS, 3, workloads=20, blocks=True)
    frame["value"] *= np.exp(rng.normal(0, 0.05, len(frame)))
    means = np.log(frame["value"]).groupby([frame[name] for name in ("config", "workload", "block")]).mean()
    differences = (means["b"] - means["a"]).unstack()
    own = differences.var(axis=1)
    typical = own.median() * 2 / stats.chi2.median(2)
    error = np.sqrt(np.maximum(own, (own + typical) / 2) / 3)
    rows = sb.compare(frame, "a").table.set_index("workload").loc[own.index]
    assert rows["p_value"].tolist() == pytest.approx(2 * stats.t.sf(abs(differences.mean(axis=1) / error), 4))


def test_unequal_counts_take_twice_the_smaller_sides_freedom_at_most(rng):
    frame = simulate(rng, RATIOS, (3, 10), workloads=1)
    ours, theirs = (logs(frame, config, "boot") for config in "ab")
    welch, pooled = (stats.ttest_ind(theirs, ours, equal_var=equal) for equal in (False, True))
    expected = 2 * stats.t.sf(min(abs(welch.statistic), abs(pooled.statistic)), min(welch.df, 4))
    assert sb.compare(frame, "a").table.loc[0, "p_value"] == pytest.approx(expected)


def test_hosts_are_the_unit_of_a_pooled_claim(rng):
    frame = simulate(rng, RATIOS, 3, trials=4, workloads=1).rename(columns={"trial": "host"})
    ours, theirs = (logs(frame, config, "host") for config in "ab")
    pooled = sb.compare(frame, "a", by=[]).summary.iloc[0]
    assert pooled["basis"] == "hosts"
    assert pooled[FIGURES].tolist() == pytest.approx(figures_of(stats.ttest_rel(theirs, ours), (theirs - ours).mean()))
    assert sb.compare(frame, "a").summary["basis"].tolist() == ["boots"] * 4


def test_holm_agrees_with_statsmodels_in_each_family(rng):
    frame = simulate(rng, {"a": 1, "b": 0.95, "c": 1}, 4)
    other = frame.assign(metric="latency_mean", unit="s", value=1 / frame["value"] * rng.uniform(0.9, 1, len(frame)))
    result = sb.compare(pd.concat([frame.assign(metric="throughput"), other]), "a").table
    assert result["primary"].value_counts().tolist() == [8, 8]
    for _, family in result.groupby("primary"):
        assert family["p_adjusted"].tolist() == pytest.approx(multipletests(family["p_value"], method="holm")[1])


@given(frames)
def test_swapping_the_sides_inverts_the_ratio(frame):
    forth, back = sb.compare(frame, "a"), sb.compare(frame, "b")
    for one, other in ((forth.table, back.table), (forth.summary, back.summary)):
        np.testing.assert_allclose(one[FIGURES[:3]], 1 / other[["ratio", "ci_high", "ci_low"]])
        np.testing.assert_allclose(one["p_value"], other["p_value"])


@given(frames)
def test_units_direction_and_row_order_do_not_matter(frame):
    changed = frame.assign(value=1e9 / frame["value"], unit="ms").sample(frac=1, random_state=0)
    one, other = sb.compare(frame, "a"), sb.compare(changed, "a")
    np.testing.assert_allclose(one.table[FIGURES], other.table[FIGURES], rtol=1e-6)
    np.testing.assert_allclose(one.summary[FIGURES], other.summary[FIGURES], rtol=1e-6)


@given(st.integers(0, 10**6), st.booleans())
def test_duplicated_repeats_narrow_nothing(seed, blocks):
    frame = simulate(np.random.default_rng(seed), RATIOS, 3, blocks=blocks)
    once, thrice = sb.compare(frame, "a"), sb.compare(pd.concat([frame] * 3), "a")
    np.testing.assert_allclose(once.table[FIGURES], thrice.table[FIGURES])
    np.testing.assert_allclose(once.summary[FIGURES], thrice.summary[FIGURES])


def test_each_boot_weighs_the_same():
    rows = [("a", "1", "w", 100)] * 9 + [("a", "2", "w", 400), ("b", "3", "w", 50), ("b", "4", "w", 200)]
    assert sb.compare(table(rows), "a").table.loc[0, "ratio"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("theirs", "verdict"),
    [
        ([90, 90.1, 89.9], "slower"),
        ([110, 110.1, 109.9], "faster"),
        ([99, 99.1, 98.9], "equivalent"),
        ([80, 99, 120], "inconclusive"),
    ],
)
def test_verdicts_and_their_provisional_forms(theirs, verdict):
    values = [("a", value) for value in (100, 100.1, 99.9)] + [("b", value) for value in theirs]
    frame = table([(config, str(boot), "w", value) for boot, (config, value) in enumerate(values)])
    assert sb.compare(frame, "a").table.loc[0, "verdict"] == verdict
    provisional = sb.compare(frame.drop(columns="boot"), "a")
    assert provisional.table.loc[0, "verdict"] == (verdict if verdict == "inconclusive" else f"looks {verdict}")
    assert "leaves out how much one boot differs from the next" in provisional.sentence


@pytest.mark.parametrize(
    ("theirs", "ratio", "reason"),
    [
        ([5, 5], 0.5, "do not vary"),
        ([0, 5], np.nan, "zero"),
        ([-1, 5], np.nan, "negative"),
        ([np.inf, 5], np.nan, "infinite"),
        ([None, None], np.nan, "missing"),
        ([5, None], 0.5, "one value"),
    ],
)
def test_degenerate_values_give_a_reason_and_no_verdict(theirs, ratio, reason):
    frame = table([("a", "1", "w", 10), ("a", "2", "w", 10), ("b", "3", "w", theirs[0]), ("b", "4", "w", theirs[1])])
    result = sb.compare(frame, "a")
    row = result.table.iloc[0]
    assert (row["verdict"], row["ratio"]) == ("untested", pytest.approx(ratio, nan_ok=True))
    assert reason in row["reason"]
    assert row[["ci_low", "p_value"]].isna().all()
    assert "untested" in repr(result) and result.to_json() and result.advice() is not None


def test_an_incomplete_block_is_left_out_and_named(rng):
    frame = simulate(rng, RATIOS, 4, blocks=True)
    result = sb.compare(frame[(frame["config"] == "a") | (frame["block"] != "block3")], "a")
    expected = sb.compare(frame[frame["block"] != "block3"], "a")
    np.testing.assert_allclose(result.table[FIGURES], expected.table[FIGURES])
    assert any("outside the blocks" in warning for warning in result.warnings)


def test_intervals_cover_the_truth_in_simulation(rng):
    frame = simulate(rng, RATIOS, (2, 10), trials=2000, workloads=1, noise="skewed")
    rows = sb.compare(frame.assign(workload=frame["trial"]), "a").table
    assert ((rows["ci_low"] <= 0.9) & (rows["ci_high"] >= 0.9)).mean() >= 0.94


def test_the_freebsd_study(samples):
    study = pd.read_csv(samples / "freebsd-pti-pcid.csv")
    getppid = study[study["workload"] == "getppid"]
    pairs = [
        getppid[getppid["config"].isin(["nopti+nopcid", config])] for config in set(study["config"]) - {"nopti+nopcid"}
    ]
    rows = pd.concat([sb.compare(pair, "nopti+nopcid").table for pair in pairs]).set_index("config")
    assert rows.loc["pti+nopcid", FIGURES[:3]].tolist() == pytest.approx([0.404, 0.396, 0.413], abs=5e-4)
    assert rows.loc["pti+pcid", FIGURES[:3]].tolist() == pytest.approx([0.472, 0.461, 0.482], abs=5e-4)
    assert rows.loc["nopti+pcid", ["verdict", "p_value"]].tolist() == ["inconclusive", pytest.approx(0.14, abs=5e-3)]
    effects = sb.compare(study, "nopti+nopcid").effects().set_index(["effect", "workload"])
    assert effects.loc[("pti x pcid", "getppid"), "verdict"] == "faster"


def test_splits_of_one_freebsd_config_raise_few_false_alarms(samples):
    study = pd.read_csv(samples / "freebsd-pti-pcid.csv").query("workload == 'getppid'")
    rows = []
    for config, own in study.groupby("config"):
        boots = dict(iter(own.groupby("boot")["value"]))
        for ours, theirs in itertools.combinations(itertools.combinations(boots, 4), 2):
            if not set(ours) & set(theirs):
                sides = [("a", boot) for boot in ours] + [("b", boot) for boot in theirs]
                rows += [
                    (side, boot, f"{config}{ours}{theirs}", value) for side, boot in sides for value in boots[boot]
                ]
    p_values = sb.compare(table(rows, unit="s"), "a").table["p_value"]
    assert len(p_values) == 1260
    assert (p_values < 0.05).mean() <= 0.05
