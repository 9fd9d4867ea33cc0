"""Counting kernel entries, and estimates from them."""

import os
import warnings

import numpy as np
import pytest
from studies import study
from support import commands

import spectrebench as sb

RATES = np.geomspace(100, 1e6, 12)


def experiment(rng, ratios, rates=RATES):
    frame = study(rng, {"a": np.ones(len(rates)), "b": ratios}, 6, blocks=True, shared=0.002, own=0.005)
    rate = rates[frame["workload"].str[1:].astype(int)] * np.where(frame["config"] == "a", 2, 1)
    return sb.compare(frame.assign(system_call_rate=rate, context_switch_rate=0.0, page_fault_rate=0.0), "a")


def test_an_estimate_follows_the_rate_under_the_rows_own_config(rng):
    result = experiment(rng, 1 - 4e-7 * RATES)
    assert sorted(result.table["entry_rate"]) == pytest.approx(RATES)
    found = sb.estimate(result, rate=300_000)
    assert found.loc[0, "low"] < 0.88 < found.loc[0, "high"]
    assert found.loc[0, "ratio"] == pytest.approx(0.88, abs=0.03)
    assert found.attrs["sentence"].startswith("Estimate")


@pytest.mark.parametrize(
    ("ratios", "rates", "rate", "reason"),
    [
        (1 - 4e-7 * RATES[:9], RATES[:9], 1000, "9 workloads"),
        (1 - 4e-7 * RATES, RATES, 1e8, "outside"),
        (np.tile([0.7, 1], 6), RATES, 1000, "does not explain"),
    ],
)
def test_it_declines_with_the_reason(rng, ratios, rates, rate, reason):
    with pytest.raises(sb.SpectrebenchError, match=reason):
        sb.estimate(experiment(rng, ratios, rates), rate=rate)


def test_counting_sees_system_calls_and_stays_out_of_the_timed_repeats(tmp_path):
    count_perf_ancestors = (
        "n=0 p=$$; while [ $p -gt 1 ]; do grep -q ^perf /proc/$p/comm && n=1;"
        f" p=$(sed -n 's/^PPid:\\s*//p' /proc/$p/status); done; echo $n >> {tmp_path}/seen"
    )
    suite = commands(
        2,
        calls="dd if=/dev/zero of=/dev/null bs=1 count=200000",
        sums="head -c 40M /dev/zero | sha256sum",
        spy=count_perf_ancestors,
    )
    with warnings.catch_warnings(record=True, action="always") as said:
        frame = sb.run(suite, config="any")
    rates = frame.groupby("workload")["system_call_rate"].first()
    if os.geteuid():
        assert rates.isna().all() and any("count" in str(warning.message) for warning in said)
        return
    assert rates["calls"] > 5 * rates["sums"] > 0
    assert sorted((tmp_path / "seen").read_text().split()) == ["0", "0", "1"]
    assert frame.query("primary").groupby("workload").size().tolist() == [2] * 3
