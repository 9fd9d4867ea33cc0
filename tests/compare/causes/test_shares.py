"""Costs and shares against a regression by statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from studies import study

import spectrebench as sb
from spectrebench._compare.causes.design import find_design
from spectrebench._compare.causes.effects import find_effects
from spectrebench._compare.causes.shares import find_shares, total_costs
from spectrebench._compare.judging.compare import analyse, prepared
from spectrebench._model.verdicts import Reason
from spectrebench._stats.inference import Thresholds

#: A config's name has the factors that are on in it.
LEAVE_ONE_OUT = {"-": 1, "xyz": 0.5, "yz": 0.7, "xz": 0.6, "xy": 0.52}
SCREENING = {name: 0.8 ** ("x" in name) * 0.9 ** ("y" in name) for name in ("-", "x", "y", "z", "xy", "xyz")}


def analysed(frame):
    analysis = analyse(prepared(frame), "-", ["host"], Thresholds(0.02, 0.9))
    factors = sorted(set("".join(analysis.configs)) - {"-"})
    levels = {config: {factor: factor in config for factor in factors} for config in analysis.configs}
    return analysis, find_design(analysis, levels)


def shares_of(frame, label="w0"):
    return {one.cost.name: one for one in find_shares(*analysed(frame)) if one.cost.response.label == label}


def regression(frame, columns):
    return sm.OLS(np.log(frame["value"]).to_numpy(), np.column_stack(columns).astype(float)).fit()


def check_against(fit, shares, contrasts):
    total = np.array(contrasts["total"])
    assert list(shares) == list(contrasts)
    for name, contrast in contrasts.items():
        found, test = shares[name], fit.t_test(contrast)
        estimate = found.cost.finding.estimate
        assert (estimate.log_ratio, estimate.standard_error) == approx((test.effect.item(), test.sd.item()))
        assert found.share == approx(test.effect.item() / (total @ fit.params)) and estimate.df == fit.df_resid
        if name != "total":  # Fieller's bounds are the shares that a t-test just rejects
            assert [fit.t_test(contrast - bound * total).pvalue for bound in (found.low, found.high)] == approx(
                [0.1] * 2
            )
            assert found.low < found.share < found.high
    assert (shares["total"].low, shares["total"].high) == (1, 1)


def test_leaving_one_out_gives_each_cost_and_what_they_leave_unexplained(rng):
    frame = study(rng, LEAVE_ONE_OUT, 4).query("boot != 'yz/0'")
    contrasts = {
        "x": [0, 1, -1, 0, 0],
        "y": [0, 1, 0, -1, 0],
        "z": [0, 1, 0, 0, -1],
        "unexplained": [-1, -2, 1, 1, 1],
        "total": [-1, 1, 0, 0, 0],
    }
    shares = shares_of(frame)
    total = shares["total"].cost.finding.estimate
    fit = regression(frame, [frame["config"] == name for name in LEAVE_ONE_OUT])
    # The total is the comparison's own row, so that one contrast has one verdict.
    assert total.log_ratio == approx(fit.params[1] - fit.params[0])
    pooled = replace(total, standard_error=fit.t_test(contrasts["total"]).sd.item(), df=fit.df_resid)
    cost = shares["total"].cost
    shares["total"] = replace(shares["total"], cost=replace(cost, finding=replace(cost.finding, estimate=pooled)))
    check_against(fit, shares, contrasts)
    counted = shares["x"].cost.finding.estimate
    assert (counted.n_baseline, counted.n_config) == (3, 4)


@pytest.mark.parametrize("boots", [1, 3])
def test_any_other_design_gives_main_effects_and_their_sum(rng, boots):
    frame = study(rng, SCREENING, boots, shared=0.003, own=0)
    fit = regression(frame, [*(frame["config"].str.contains(factor) for factor in "xyz"), np.ones(len(frame))])
    contrasts = {"x": [1, 0, 0, 0], "y": [0, 1, 0, 0], "z": [0, 0, 1, 0], "total": [1, 1, 1, 0]}
    shares = shares_of(frame)
    check_against(fit, shares, contrasts)
    assert shares["total"].cost.finding.estimate.n_config == len(frame)
    analysis, design = analysed(frame)
    for factors, contrast in ((None, [1, 1, 1, 0]), ("zyx", [1, 1, 1, 0]), ("xz", [1, 0, 1, 0])):
        totals = total_costs(analysis, find_effects(analysis, design), factors)
        assert [one.finding.estimate.log_ratio for one in totals] == approx([fit.params @ contrast] * 2)


def test_the_total_of_all_factors_is_all_on_against_all_off_where_both_were_measured(rng):
    frame = study(rng, LEAVE_ONE_OUT, 3, shared=1e-4, own=0)
    analysis, design = analysed(frame)
    for factors in (None, "xyz"):
        assert total_costs(analysis, find_effects(analysis, design), factors)[0].finding.ratio == approx(0.5, rel=1e-3)


def test_with_one_boot_each_the_fit_across_configs_gives_the_noise(rng):
    shares = shares_of(study(rng, LEAVE_ONE_OUT, 1))
    assert list(shares) == ["x", "y", "z", "total"] and shares["x"].cost.finding.estimate.df == 1


def test_a_single_factor_is_the_whole_cost_and_two_can_leave_a_rest(rng):
    assert {name: one.share for name, one in shares_of(study(rng, {"-": 1, "x": 0.5}, 3)).items()} == approx(
        {"x": 1, "total": 1}
    )
    assert "unexplained" in shares_of(study(rng, {"-": 1, "x": 0.8, "y": 0.9, "xy": 0.6}, 3))


def test_repeats_in_one_boot_give_a_share_with_no_interval(rng):
    share = shares_of(study(rng, {"-": 1, "x": 0.5}, 3).assign(boot=None))["x"]
    assert (share.share, share.cost.finding.verdict) == (1, "looks slower") and np.isnan([share.low, share.high]).all()


def noisy_square(total, spread):
    """Two boots of each config, which lie `spread` to either side. A difference has that error times √2."""
    logs = {"-": 0, "x": total / 2, "y": total / 2, "xy": total}
    rows = [
        (config, f"{config}{side}", np.exp(log + side * spread)) for config, log in logs.items() for side in (-1, 1)
    ]
    return pd.DataFrame(rows, columns=["config", "boot", "value"]).assign(workload="w0", unit="B/s")


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(
    ("margins_of_error", "reason"), [(0.5, Reason.NO_CLEAR_TOTAL), (1.9, Reason.NO_CLEAR_SHARE), (2.1, None)]
)
def test_a_share_is_withheld_where_it_would_mean_nothing(sign, margins_of_error, reason):
    """For a share of a half, Fieller's interval is as wide as the total where that is twice its margin of error."""
    share = shares_of(noisy_square(sign * margins_of_error * stats.t.ppf(0.95, 4) * 0.1 * np.sqrt(2), 0.1))["x"]
    assert np.isnan([share.share, share.low, share.high]).tolist() == [reason is not None] * 3
    assert share.cost.finding.reason == reason or (reason is None and share.cost.finding.reason == Reason.MANY_TESTS)


def test_each_host_and_workload_has_its_own_total(rng):
    parts = [
        study(rng, {"-": [1, 1], "x": [ratio, ratio**2]}, 3, shared=0, own=1e-4).assign(host=host)
        for host, ratio in (("db1", 0.5), ("db2", 0.9))
    ]
    shares = find_shares(*analysed(pd.concat(parts)))
    assert [one.share for one in shares] == approx([1] * 12)


def test_a_config_that_lacks_a_workload_leaves_the_other_costs_whole(rng):
    frame = study(rng, {name: [ratio] * 2 for name, ratio in LEAVE_ONE_OUT.items()}, 3, shared=0, own=1e-4)
    shares = shares_of(frame.query("config != 'yz' or workload == 'w1'"))
    assert [shares[name].share for name in "yz"] == approx(np.log([0.5 / 0.6, 0.5 / 0.52]) / np.log(0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("ratios", "problem"),
    [({"-": 1, "x": 0.8, "y": 0.9}, "more boots than factors"), ({"-": 1, "xy": 0.8}, "cannot separate")],
)
def test_too_little_data_is_refused(rng, ratios, problem):
    with pytest.raises(sb.SpectrebenchError, match=problem):
        shares_of(study(rng, ratios, 1))


def test_an_early_look_widens_a_shares_interval_as_a_higher_confidence_does(rng):
    analysis, design = analysed(study(rng, LEAVE_ONE_OUT, 4))
    at_98 = find_shares(replace(analysis, thresholds=Thresholds(0.02, 0.98)), design)[0]
    vars(analysis.groups[0])["alpha_share"] = 0.2
    early = find_shares(analysis, design)[0]
    assert (early.low, early.high) == approx((at_98.low, at_98.high))
