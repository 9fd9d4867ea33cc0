"""Both gates pass only what they judged.

A case names a table, the command to `run` on it, its `exit` code, and patterns that its output `says` and `not_says`.
"""

import math
import re
import shlex
import shutil
import tomllib
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from simulation import gate_says
from statsmodels.stats.power import TTestPower
from studies import nights, study
from support import FIXTURES, table

import spectrebench as sb
from spectrebench._compare.judging.compare import analyse, prepared
from spectrebench._compare.judging.gate import absences_in, apply_gate
from spectrebench._model.verdicts import Basis
from spectrebench._stats.inference import Estimate, Thresholds, judge

USUAL = Thresholds(0.02, 0.95)
CASES = {
    (folder, name): case
    for folder in ("gates", "history")
    for name, case in tomllib.loads((FIXTURES / folder / "cases.toml").read_text()).items()
}
PLACES = [(host, device) for host in ("db1", "db2") for device in ("sda", "sdb")]
ITEMS = st.fixed_dictionaries(
    {},
    optional={
        "host": st.sampled_from(["db1", "db2"]),
        "device": st.sampled_from(["sda", "sdb"]),
        "workload": st.sampled_from(["w0", "w1", "w2"]),
    },
).filter(bool)


@pytest.mark.parametrize(("folder", "name"), CASES)
def test_a_case_gives_its_answer(folder, name, cli):
    case = CASES[folder, name]
    shutil.copy(FIXTURES / folder / f"{name}.csv", "results.csv")
    ended = cli(*shlex.split(*case["run"]))
    assert ended.code == case["exit"], ended.err
    said = ended.out + ended.err
    assert [pattern for pattern in case.get("says", []) if not re.search(pattern, said)] == []
    assert [pattern for pattern in case.get("not_says", []) if re.search(pattern, said)] == []


def spoilt(frame, among, item, how):
    chosen = among & (frame[list(item)] == pd.Series(item)).all(axis=1)
    if how == "removed":
        return frame[~chosen]
    if how == "undated":
        return frame.assign(time=frame["time"].mask(chosen))
    return frame.assign(value=frame["value"].mask(chosen, {"failed": np.nan, "zero": 0}[how]))


@cache
def fleet_study():
    rng = np.random.default_rng(24)
    parts = (study(rng, dict.fromkeys("ab", [1] * 3), 5, shared=0.001, own=0.001) for _ in PLACES)
    return pd.concat(
        [part.assign(host=host, device=device) for part, (host, device) in zip(parts, PLACES, strict=True)],
        ignore_index=True,
    )


@pytest.mark.parametrize("by", [["host", "device"], ["host"], ["device"], []])
def test_a_whole_comparison_passes(by):
    result = sb.compare(fleet_study(), "a", by=by)
    assert result.regressions().empty and result.regressions(by_ratio=True).empty


@pytest.mark.broad
@given(
    ITEMS,
    st.sampled_from(["removed", "failed", "zero"]),
    st.sampled_from([["host", "device"], ["host"], ["device"], []]),
    st.booleans(),
)
def test_a_comparison_never_passes_without_an_expected_item(item, how, by, by_ratio):
    frame = fleet_study()
    with pytest.raises(sb.SpectrebenchError, match="Cannot tell") as raised:
        sb.compare(spoilt(frame, frame["config"] == "b", item, how), "a", by=by).regressions(by_ratio=by_ratio)
    assert any(name in str(raised.value) for name in item.values()) or "sd" in str(raised.value)


def fleet_history(hours_apart):
    rng = np.random.default_rng(24)
    parts = []
    for number, (host, device) in enumerate(PLACES):
        part = nights(rng, [1] * 12, ["6.1"] * 12, workloads=3)
        late = pd.Timedelta(hours=hours_apart * number)
        parts.append(
            part.assign(
                host=host, device=device, night=part["boot"], boot=part["boot"] + device, time=part["time"] + late
            )
        )
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize("hours_apart", [0, 0.2, 1.5])
def test_a_whole_history_passes(hours_apart):
    assert sb.history(fleet_history(hours_apart)).regressions().empty


@pytest.mark.broad
@given(ITEMS, st.sampled_from(["removed", "failed", "zero", "undated"]), st.sampled_from([0, 0.2, 1.5]))
def test_a_history_never_passes_without_an_expected_item(item, how, hours_apart):
    frame = fleet_history(hours_apart)
    with pytest.raises(sb.SpectrebenchError, match="Cannot tell") as raised:
        sb.history(spoilt(frame, frame["night"] == "boot11", item, how)).regressions()
    assert item.get("workload", item.get("host", "w")) in str(raised.value)


def steady(count, **columns):
    return nights(np.random.default_rng(1), [1] * count, ["6.1"] * count, workloads=2).assign(**columns)


@pytest.mark.parametrize(
    ("missed", "outcome"), [([11], "undecided"), ([10, 11], "passes"), ([8, 11], "passes"), ([7, 11], "undecided")]
)
def test_what_ran_on_each_of_the_last_three_nights_is_expected(missed, outcome):
    frame = steady(12)
    gone = (frame["workload"] == "w1") & frame["boot"].isin([f"boot{night}" for night in missed])
    assert gate_says(sb.history(frame[~gone])) == outcome


@pytest.mark.parametrize("value", [1e6, np.nan])
def test_a_new_test_stops_nothing(value):
    frame = steady(12)
    new = frame.tail(3).drop_duplicates("boot").assign(workload="new", value=[5e6, value])
    assert gate_says(sb.history(pd.concat([frame, new]))) == "passes"


def test_a_job_that_reboots_between_its_tests_has_them_all_judged():
    frame = steady(12)
    is_first = frame["workload"] == "w0"
    frame = frame.assign(
        boot=frame["boot"] + frame["workload"], time=frame["time"].where(is_first, frame["time"] + pd.Timedelta("1h"))
    )
    frame.loc[frame.index[-2], "value"] *= 0.8
    assert sb.history(frame).regressions()["workload"].tolist() == ["w0"]
    assert gate_says(sb.history(frame.drop(frame.index[-2]))) == "undecided"


def test_a_host_that_was_retired_neither_trips_nor_stops_the_gate(rng):
    retired = nights(rng, [1] * 9 + [0.5], ["6.1"] * 10).assign(host="retired")
    assert gate_says(sb.history(pd.concat([steady(20), retired]))) == "passes"


def test_choosing_by_date_does_not_hide_an_undated_value():
    frame = steady(12)
    frame.loc[frame.index[-1], "time"] = pd.NaT
    with pytest.raises(sb.SpectrebenchError, match="no date"):
        sb.history(frame, since="2026-01-03").regressions()


def test_a_night_of_mostly_failed_repeats_gets_no_verdict():
    frame = steady(12)
    failures = pd.concat([frame.tail(1)] * 3).assign(value=np.nan)
    with pytest.raises(sb.SpectrebenchError, match=r"w1.*repeats failed"):
        sb.history(pd.concat([frame, failures])).regressions()


def test_a_newest_boot_after_one_long_boot_is_provisional_and_a_large_loss_still_trips():
    frame = steady(12, boot=["long"] * 22 + ["new"] * 2)
    frame.loc[frame["boot"] == "new", "value"] *= 0.7
    found = sb.history(frame)
    assert set(found.latest["verdict"]) == {"looks slower"} and len(found.regressions()) == 2


def sides(ours, theirs):
    values = [("a", value) for value in ours] + [("b", value) for value in theirs]
    return table([(config, str(boot), "w", value) for boot, (config, value) in enumerate(values)])


def test_it_is_the_interval_that_must_lie_within_the_tolerance():
    result = sb.compare(sides([100, 104, 96, 100], [101, 105, 97, 101]), "a")
    # Welch's t on the logarithms, by scipy.stats.ttest_ind: -4.5% to +6.8%.
    assert result.regressions(tolerance=0.046).empty
    with pytest.raises(sb.SpectrebenchError, match=r"w \(-4.5% to \+6.8%\).*about \d+ more boots a side"):
        result.regressions(tolerance=0.044)


@pytest.mark.broad
def test_the_boots_that_the_gate_asks_for_would_settle_it(rng):
    def compared(boots):
        return sb.compare(study(rng, {"a": 1, "b": 1}, boots, shared=0.08, own=0), "a")

    with pytest.raises(sb.SpectrebenchError) as raised:
        sb.compare(sides([100, 110, 90, 104], [100, 110, 90, 104]), "a").regressions()
    needed = 4 + int(re.search(r"about (\d+) more", str(raised.value))[1])
    assert 12 <= needed <= 30 and [gate_says(compared(needed)) for _ in range(20)].count("passes") >= 14


@pytest.mark.parametrize(("failed", "verdict"), [(4, "equivalent"), (5, "untested")])
def test_half_of_the_boots_failing_is_too_many_however_many_repeats_the_others_have(rng, failed, verdict):
    frame = study(rng, {"a": 1, "b": 1}, 10, shared=0.001, own=0)
    lost = frame["boot"].isin([f"b/{number}" for number in range(failed)])
    frame = pd.concat([frame[lost].assign(value=np.nan), *[frame[~lost]] * 5])
    latency = frame.dropna(subset="value").assign(metric="latency_mean", unit="s")
    assert set(sb.compare(pd.concat([frame.assign(metric="throughput"), latency]), "a").table["verdict"]) == {verdict}


@pytest.mark.parametrize(("cell", "code"), [("timeout", 2), ("FAILED", 2), ("", 0), ("n/a", 0)])
def test_a_failure_in_a_wide_table_counts_and_a_gap_does_not(cli, tmp_path, cell, code):
    rows = [f"{boot},10.{boot},{f'10.{boot}{boot}' if boot < 3 else cell}" for boot in range(8)]
    (tmp_path / "wide.csv").write_text("\n".join(["boot,old (s),new (s)", *rows]))
    assert cli("compare", "wide.csv", "--baseline", "old", "--fail-on", "slower").code == code


def item(log_ratio, p_value=None, *, error=None, share=1.0, **changes):
    """A result of ten blocks, judged alone as one host's row is."""
    error = abs(log_ratio) / stats.t.isf(p_value / 2, 9) if p_value else error
    estimate = replace(Estimate(log_ratio, error, 9, Basis.BLOCKS, 10, 10), **changes)
    return SimpleNamespace(finding=judge([estimate], USUAL, share)[0])


def outcomes(items, tolerance=0.05, by_ratio=False):
    gate = apply_gate([items], USUAL, tolerance, by_ratio)
    sorted_into = vars(gate) | {"doubtful": [result for result, _ in gate.doubtful]}
    return [
        next((name for name, some in sorted_into.items() if any(one is x for x in some)), "passed") for one in items
    ]


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [
        ([0.049], ["slower"]),
        ([0.024, 0.049], ["slower", "slower"]),
        ([0.026, 0.049], ["passed_with_doubt"] * 2),
        ([0.016, 0.026, 0.04], ["slower", "passed_with_doubt", "passed_with_doubt"]),
    ],
)
def test_losses_on_all_hosts_are_adjusted_together_by_holms_method(p_values, expected):
    assert outcomes([item(-0.02, p_value) for p_value in p_values]) == expected


def test_a_look_spends_only_its_share_and_what_is_not_firm_spends_nothing():
    assert outcomes([item(-0.02, 0.012, share=0.5), item(-0.02, 0.013, share=0.5)]) == ["slower"] * 2
    assert outcomes([item(-0.02, 0.013, share=0.5)] * 2) == ["passed_with_doubt"] * 2
    assert outcomes([item(-0.02, 0.04), item(-0.02, 0.03, basis=Basis.REPEATS)]) == ["slower", "unjudged"]


def test_by_ratio_the_estimate_is_held_against_the_tolerance():
    items = [item(math.log(ratio), error=math.nan) for ratio in (0.949, 0.951, math.nan)]
    assert outcomes(items, by_ratio=True) == ["slower", "passed", "unjudged"]


def test_a_tolerance_is_a_fraction():
    assert outcomes([item(0.1, 0.01), item(0.1, 0.1)], tolerance=0) == ["passed", "doubtful"]
    for tolerance in (-0.1, 1):
        with pytest.raises(sb.SpectrebenchError, match="Give a fraction"):
            outcomes([], tolerance)


@pytest.mark.parametrize(
    ("loss", "to_show", "tests"), [(-0.01, 0.01 - math.log(0.95), 1), (0.045, 0.045, 4), (0.06, 0.06, 4)]
)
def test_the_further_blocks_are_those_of_a_power_analysis(loss, to_show, tests):
    """Either the loss is shown among four tests, or the room that is left to the tolerance is, alone."""
    doubtful = item(-loss, error=0.2, share=0.5, df=1e5)
    ((_, more),) = apply_gate([[doubtful, *[item(0, error=0.001)] * 3]], USUAL, 0.05, False).doubtful
    size = to_show / (0.2 * math.sqrt(10))
    assert 10 + more == pytest.approx(TTestPower().solve_power(size, alpha=0.025 / tests, power=0.8), abs=1.5)


def test_what_is_absent_is_named_as_a_whole_host_or_as_single_tests():
    frame = fleet_study().query("device == 'sda'")
    lost = (frame["config"] == "b") & ((frame["host"] == "db2") | (frame["workload"] == "w1"))
    found = absences_in(analyse(prepared(frame[~lost]), "a", ["host"], USUAL))
    assert [(one.config, one.group.label, one.series and one.series.label) for one in found] == [
        ("b", "db1", "w1"),
        ("b", "db2", None),
    ]


def test_a_pool_stands_in_for_hosts_of_one_boot_each_unless_ratios_are_judged(rng):
    parts = (study(rng, {"a": 1, "b": 1}, 1, shared=0.001, own=0).assign(host=f"db{number}") for number in range(5))
    frame = pd.concat(parts, ignore_index=True)
    assert sb.compare(frame, "a", by=[]).regressions().empty
    frame.loc[frame.index[-1], "value"] *= 0.97
    assert sb.compare(frame, "a", by=[]).regressions(tolerance=0.1).empty
    assert set(sb.compare(frame, "a", by=[]).regressions(by_ratio=True, tolerance=0.02)["host"]) == {"db4"}
