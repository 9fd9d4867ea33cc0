"""No firm verdict on unlike things, and one verdict for one contrast."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from studies import nights, study
from support import FIXTURES

import spectrebench as sb

OFF, ON = (json.dumps({"meltdown": text}) for text in ("Vulnerable", "Mitigation: PTI"))


@pytest.fixture
def frame(rng):
    return study(rng, {"a": [1, 1], "b": [0.8, 0.8]}, 6, shared=0.002, own=0.002)


def by_side(frame, **columns):
    return frame.assign(
        **{name: frame["config"].map(dict(zip("ab", pair, strict=True))) for name, pair in columns.items()}
    )


def verdicts(frame, **options):
    result = sb.compare(frame, "a", **options)
    return {*result.table["verdict"], *result.summary["verdict"]}


@pytest.mark.parametrize(
    ("name", "columns", "verdict"),
    [
        ("size", {"size": (2**30, 2**24)}, "untested"),
        ("emulated", {"emulated": (None, True)}, "untested"),
        ("engine", {"engine": ("libaio", "psync")}, "untested"),
        ("revision", {"tool": ("fio", "fio"), "parameters": ("{}", '{"revision": 2}')}, "untested"),
        ("scale", {"parameters": ('{"scale": 10}', '{"scale": 100}')}, "untested"),
        ("runtime", {"parameters": ('{"runtime": 10}', '{"runtime": 60}')}, "looks slower"),
        ("direct", {"parameters": ('{"depth": 1}', '{"depth": 1, "direct": 1}')}, "looks slower"),
        *(
            (name, {name: ("this", "that")}, "looks slower")
            for name in ("cpu", "governor", "filesystem", "tool_version", "host", "device")
        ),
        ("virtualised", {"virtualised": (False, True)}, "looks slower"),
    ],
)
def test_what_follows_from_a_difference_unless_it_is_the_point(frame, name, columns, verdict):
    frame = by_side(frame, **columns)
    result = sb.compare(frame, "a", by=[])
    assert verdicts(frame, by=[]) == {verdict}
    assert name in result.table.loc[0, "reason"] and f"--vary {name}" in result.to_text(details=True)
    assert result.table["ratio"].isna().all() == (verdict == "untested")
    factors = {"a": {"x": False}, "b": {"x": True}}
    assert {*result.effects(factors)["verdict"], *result.shares(factors)["verdict"]} == {verdict}
    assert verdicts(frame, by=[], vary=name.upper()) == {"slower"}


@pytest.mark.parametrize(
    "columns",
    [{"kernel": ("6.1", "6.2")}, {"governor": ("performance", None)}, {"size": ("1G", "1024M")}, {"size": (1, None)}],
    ids=str,
)
def test_what_is_no_difference(frame, columns):
    assert verdicts(by_side(frame, **columns)) == {"slower"}


def test_a_name_to_vary_must_exist(frame):
    with pytest.raises(sb.SpectrebenchError, match=r"no column or parameter govenor.*governor"):
        sb.compare(frame, "a", vary="govenor")


def test_a_governor_that_a_plan_sets_needs_no_flag_and_one_that_it_lost_does(frame):
    frame = by_side(frame, governor=("performance", "powersave")).assign(study='{"plan": "0123"}')
    assert verdicts(by_side(frame, cmdline=("ro", "ro cpufreq.default_governor=powersave"))) == {"slower"}
    assert verdicts(by_side(frame, cmdline=("ro", "ro nopti"))) == {"looks slower"}


def test_a_fleet_of_unlike_hosts_is_fair_where_each_is_like_itself(frame):
    fleet = pd.concat(
        [
            frame.assign(
                host=f"h{one}",
                cpu=f"cpu{one}",
                value=frame["value"] * np.where(frame["config"] == "b", 1 + one / 100, 1),
            )
            for one in range(3)
        ]
    )
    assert verdicts(fleet, by=[]) == {"slower"}
    swapped = fleet.assign(governor=np.where((fleet["host"] == "h0") == (fleet["config"] == "a"), "this", "that"))
    assert verdicts(swapped, by=[]) == {"looks slower"}


def test_one_unlike_test_stays_out_of_the_summary_and_is_named(frame):
    is_changed = (frame["workload"] == "w1") & (frame["config"] == "b")
    frame = frame.assign(size=np.where(is_changed, 1, 2), value=frame["value"].mask(is_changed, 9e9))
    result = sb.compare(frame, "a")
    assert result.summary.loc[0, "ratio"] == pytest.approx(0.8, abs=0.01) and "no verdict: w1" in result.sentence


def test_emulated_and_real_boots_are_never_pooled(frame):
    emulated = frame.assign(emulated=True, boot=frame["boot"] + "e", value=frame["value"] ** 2)
    result = sb.compare(pd.concat([frame, emulated]), "a")
    assert result.summary.sort_values("emulated")["ratio"].tolist() == pytest.approx([0.8, 0.64], abs=0.01)


@pytest.mark.parametrize(
    ("odd_boots", "ratios"), [(["b/0", "b/1", "b/2"], [0.8, 1]), (["a/0", "a/1", "a/2"], [1, 0.8])]
)
def test_two_states_in_one_config_are_each_compared_with_the_other_side(frame, odd_boots, ratios):
    is_on = (frame["config"] == "b") != frame["boot"].isin(odd_boots)
    true_values = frame["value"] / np.where(frame["config"] == "b", 0.8, 1) * np.where(is_on, 0.8, 1)
    result = sb.compare(frame.assign(vulnerabilities=np.where(is_on, ON, OFF), value=true_values), "a")
    assert result.summary["ratio"].tolist() == pytest.approx(ratios, abs=0.01)
    assert result.table["variant"].unique().tolist() == ["meltdown: Mitigation: PTI", "meltdown: Vulnerable"]
    assert result.to_text(details=True).count("is not what a mitigation costs") == 1
    assert result.summary_by("kind")["ratio"].tolist() == pytest.approx(ratios, abs=0.01)
    assert "w0 (meltdown: Vulnerable)" in sb.report(result, redact=True).read_text()


def test_an_update_of_both_sides_compares_old_with_old_and_new_with_new(frame):
    is_new = frame["boot"].str[-1].astype(int) > 2
    frame = by_side(frame, vulnerabilities=(OFF, ON)).assign(microcode=np.where(is_new, "0x2", "0x1"))
    result = sb.compare(frame.assign(value=frame["value"] * np.where(is_new, 0.5, 1)), "a")
    assert result.summary[["n_baseline", "n_config"]].to_numpy().tolist() == [[3, 3], [3, 3]]
    assert result.summary["ratio"].tolist() == pytest.approx([0.8, 0.8], abs=0.01)


def test_a_file_that_only_says_not_affected_splits_nothing(frame):
    newer = json.dumps({"meltdown": "Mitigation: PTI", "tsa": "Not affected"})
    frame = by_side(frame, vulnerabilities=(OFF, ON))
    frame.loc[frame["boot"] == "b/0", "vulnerabilities"] = newer
    assert len(sb.compare(frame, "a").summary) == 1


def test_the_answer_starts_by_saying_when_the_setting_never_took(frame):
    alarm, _, remarks, _ = sb.compare(frame.assign(vulnerabilities=ON), "a").sentence.splitlines()
    assert "same mitigation state" in alarm and "not what a mitigation costs" in remarks
    for fair in (
        frame,
        by_side(frame, vulnerabilities=(OFF, ON)),
        by_side(frame.assign(vulnerabilities=ON), kernel="12"),
    ):
        assert "same mitigation state" not in sb.compare(fair, "a").sentence


def at_a_fixed_rate(frame, tool, parameters, rate="throughput"):
    frame = frame.assign(tool=tool, parameters=json.dumps(parameters))
    held = frame.assign(metric=rate, unit="1/s", value=100 + frame.index / 1e4, primary=True)
    return pd.concat([held, frame.assign(metric="latency_mean", unit="s", value=1 / frame["value"], primary=False)])


@pytest.mark.parametrize(
    ("tool", "parameters", "rate"),
    [
        ("pgbench", {"rate_limited": True}, "tps"),
        ("fio", {"rate_iops": "100"}, "iops"),
        ("fio", {"rate": ",10m"}, "throughput"),
        ("diskspd", {"throttle_throughput": 4096.0}, "throughput"),
    ],
)
def test_a_run_at_a_fixed_rate_is_judged_by_its_latency(frame, tool, parameters, rate):
    both = at_a_fixed_rate(frame, tool, parameters, rate)
    result = sb.compare(both, "a")
    assert result.summary.loc[0, ["ratio", "verdict"]].tolist() == [pytest.approx(0.8, abs=0.01), "slower"]
    assert set(result.table.query("not primary")["verdict"]) == {"untested"}
    with pytest.raises(sb.SpectrebenchError, match="fixed rate"):
        sb.compare(both[both["metric"] == rate], "a").regressions(by_ratio=True)


def test_a_rate_of_zero_is_no_limit(frame):
    assert sb.compare(at_a_fixed_rate(frame, "fio", {"rate": "0"}), "a").summary.loc[0, "verdict"] == "equivalent"


def test_failures_at_a_fixed_rate_count_against_its_latency(frame):
    both = at_a_fixed_rate(frame, "fio", {"rate": "1m"})
    lost = both["boot"].isin(["b/0", "b/1", "b/2"])
    both = pd.concat([both[~lost], both[lost & both["primary"]].assign(value=np.nan)])
    assert "repeats failed" in sb.compare(both, "a").summary.loc[0, "reason"]


def test_imported_pgbench_logs_with_a_rate_show_their_doubled_latency(tmp_path):
    log = (FIXTURES / "pgbench.txt").read_text().partition("latency average")
    for config, latency in (("a", 1), ("b", 2)):
        for boot in range(3):
            rest = log[2].partition("\n")[2]
            text = (
                f"{log[0]}latency average = {latency}.0{boot} ms\nrate limit schedule lag: avg 0.1 (max 1) ms\n{rest}"
            )
            (tmp_path / "run.log").write_text(text)
            sb.import_files((tmp_path / "run.log").rename(f"{config}{boot}.log"), config=config, boot=str(boot))
    assert sb.compare("results", "a").summary.loc[0, ["ratio", "verdict"]].tolist() == [
        pytest.approx(0.5, abs=0.01),
        "slower",
    ]


@pytest.mark.parametrize(
    ("ratios", "boots", "verdict"),
    [
        ({"a": 1, "b": 0.5}, 2, "looks slower"),
        ({"a": 1, "b": 0.5}, 3, "slower"),
        ({"a": [1, 1], "b": [0.5, 0.5]}, 2, "slower"),
        ({"a": 1, "b": 0.5, "c": 0.5}, 2, "slower"),
    ],
)
def test_two_boots_a_side_are_firm_only_with_peers(rng, ratios, boots, verdict):
    assert verdicts(study(rng, ratios, boots, shared=0.001, own=0.001)) == {verdict}


def test_the_headline_and_the_shares_give_the_total_one_verdict(rng):
    on = np.array([[0, 0, 0], [1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool)
    seen = set()
    for _ in range(12):
        frame = study(rng, {f"c{number}": 0.985 ** row.sum() for number, row in enumerate(on)}, 1, shared=0.01, own=0)
        levels = pd.DataFrame(on, [f"c{number}" for number in range(8)], list("xyz"))
        result = sb.compare(frame.join(levels, on="config"), "c0")
        total = result.shares().query("summary and mitigation == 'total'").iloc[0]
        assert f"{total['ratio'] - 1:+.1%} {total['ci_low'] - 1:+.1%} to" in " ".join(result.to_text().split())
        assert bool(re.match(r"w0 is \S+ slower", result.sentence)) == (total["verdict"] == "slower")
        seen.add(total["verdict"])
    assert seen == {"slower", "inconclusive"}


def test_vondras_total_leaves_out_pcid_which_wins_some_back(samples):
    result = sb.compare(samples / "vondra-2018.csv", "noretpoline-nopti-nopcid")
    effects = result.effects().query("host == 'i5-2500k' and not summary and workload.str.startswith('tpch')")
    of_queries = np.exp(np.log(effects["ratio"]).groupby(effects["effect"]).mean())
    loss = 1 - of_queries["pti"] * of_queries["retpoline"]
    assert of_queries["pcid"] > 1.05
    assert (
        f"On i5-2500k, PostgreSQL queries are {loss:.1%} slower with retpoline and pti on than off" in result.sentence
    )


def test_a_history_starts_a_new_series_at_another_size_unless_that_is_the_point(rng):
    frame = nights(rng, [1] * 10 + [2] * 10, ["6.1"] * 20, workloads=1)
    frame = frame.assign(size=[2**30] * 10 + [2**24] * 10, config=["old"] * 10 + ["new"] * 10)
    assert sb.history(frame).steps.empty
    assert sb.history(frame, vary="size").steps[["cause", "verdict"]].to_numpy().tolist() == [
        ["size 1g to 16m", "faster"]
    ]


@pytest.mark.parametrize("column", ["tool_version", "governor", "filesystem"])
def test_a_recorded_cause_in_a_history_needs_no_flag(rng, column):
    frame = nights(rng, [1] * 10 + [0.8] * 10, ["6.1"] * 20, workloads=1).assign(**{column: ["x"] * 10 + ["y"] * 10})
    (step,) = sb.history(frame).steps.itertuples()
    assert step.verdict == "slower" and step.cause.endswith("x to y")
