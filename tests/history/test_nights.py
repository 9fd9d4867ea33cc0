"""What counts as one night, what counts as a change of the machine, and which nights are the newest."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import spectrebench as sb
from spectrebench._compare.judging.compare import prepared
from spectrebench._history.nights import Undated, with_nights
from spectrebench._history.timelines import find_history, spans_days
from spectrebench._model.verdicts import Reason
from spectrebench._stats.inference import Thresholds

START = pd.Timestamp("2026-01-01", tz="UTC")
EXPERIMENT = json.dumps({"plan": "1234"})


def log(days, **columns):
    values = 100 + np.sin(np.arange(len(days)))
    plain = {
        "time": START + pd.to_timedelta(list(days), "D"),
        "config": "c",
        "workload": "w",
        "unit": "1/s",
        "value": values,
    }
    return pd.DataFrame(plain | columns)


def history(*frames, **options):
    return find_history(prepared(pd.concat(frames, ignore_index=True)), Thresholds(0.02, 0.95), **options)


def timeline(*frames, **options):
    (only,) = history(*frames, **options).timelines
    return only


def test_a_pause_of_more_than_six_hours_begins_a_night():
    found = timeline(log([0.76, 0, 0.5, 0.25], value=[8, 1, 4, 2], boot="b"))
    assert [(night.time, night.boot) for night in found.nights] == [
        (datetime(2026, 1, 1, tzinfo=UTC), "b"),
        (datetime(2026, 1, 1, 18, 14, 24, tzinfo=UTC), "b"),
    ]
    assert np.exp(found.log_performance[0]) == approx([2, 8]) and found.has_long_boots


@pytest.mark.parametrize("column", ["config", "boot", "kernel", "cmdline", "microcode", "switches"])
def test_so_does_another_boot_or_state(column):
    found = timeline(log([0, 0.01], **{column: ["a", "b"]}))
    assert len(found.nights) == 2 and not found.has_long_boots


def lines(**texts):
    return json.dumps({"spectre_v2": "Vulnerable"} | texts)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        *(({name: ["a", "b"]}, {name: ("a", "b")}) for name in ("kernel", "governor", "firmware", "microcode")),
        ({"cpu": ["a", "b"]}, {"CPU": ("a", "b")}),
        ({"cpu_flags": ["fpu pti", "fpu"]}, {"pti flag": ("present", "absent")}),
        ({"switches": ['{"smt": "on"}', '{"smt": "off"}']}, {"smt": ("on", "off")}),
        ({"virtualised": [False, True]}, {"virtualisation": ("False", "True")}),
        ({"filesystem": ["xfs", "ext4"], "suite": "s"}, {"file system of s": ("xfs", "ext4")}),
        ({"tool_version": ["1", "2"], "tool": "fio", "suite": "s"}, {"fio version": ("1", "2")}),
        ({"tool_version": ["1", "2"], "tool": "command", "suite": "s"}, {"s version": ("1", "2")}),
        ({"tool_version": ["1", "2"]}, {"tool version": ("1", "2")}),
        ({"cmdline": ["ro", "initrd=x ro nopti"]}, {"command line": ("ro", "ro nopti")}),
        ({"cmdline": ["BOOT_IMAGE=a ro", "BOOT_IMAGE=b ro rd.timeout=600 spectrebench.once=1"]}, None),
        ({"vulnerabilities": [lines(), lines(tsa="Vulnerable")]}, {"tsa": (None, "Vulnerable")}),
        ({"vulnerabilities": [lines(tsa="Vulnerable"), lines()]}, None),
        ({"vulnerabilities": [None, lines()]}, None),
        ({"vulnerabilities": [lines(itlb_multihit="a"), lines(itlb_multihit="b")]}, None),
        # What a night is the first to record has not changed.
        *(
            ({"vulnerabilities": lines(), name: [None, value]}, None)
            for name, value in {
                **dict.fromkeys(["kernel", "governor", "firmware", "microcode", "cpu", "cmdline"], "a"),
                "switches": '{"smt": "on"}',
                "virtualised": True,
            }.items()
        ),
    ],
)
def test_what_is_a_recorded_change(columns, cause):
    found = timeline(log([0, 1], **columns))
    assert [(change.position, change.cause, change.is_recorded) for change in found.changes] == [
        (1, cause, True)
    ] * bool(cause)
    assert found.latest.cause == (cause or {})


def test_a_fact_is_remembered_through_nights_that_lack_it():
    found = timeline(
        log(range(4), kernel=["a", "a", None, "b"], governor=["g", "g", "g", None], firmware=[None, None, "f", None])
    )
    assert [(change.time.day, change.cause) for change in found.changes] == [(4, {"kernel": ("a", "b")})]


def test_a_parameter_that_may_vary_is_a_cause():
    frame = log([0, 1], parameters=['{"size": 1024, "depth": 4}', '{"size": 2048, "depth": 4}'])
    found = timeline(frame, vary=frozenset({"size"}))
    assert [change.cause for change in found.changes] == [{"size of w": ("1k", "2k")}]
    assert list(found.nights[0].facts) == ["size of w"]


def test_recorded_steps_share_three_fifths_of_the_error_rate():
    frame = log(range(8), kernel=list("aaaabbbb"))
    frame.loc[4:, "value"] *= 0.8
    (change,) = timeline(frame).changes
    finding = change.steps[0].finding
    assert finding.p_adjusted == approx(finding.p_value / 0.6) and change.is_step
    assert not timeline(frame.assign(value=log(range(8))["value"])).changes[0].is_step


def test_searches_share_the_error_rate_among_all_tests():
    frame = log(range(12))
    frame.loc[6:, "value"] *= 0.5
    (change,) = timeline(frame, log(range(12), workload="quiet")).changes
    (step,) = change.steps
    assert (change.position, change.is_recorded, step.series.label) == (6, False, "w")
    assert step.finding.p_adjusted / step.finding.p_value == approx(2 * 7 / 0.25)


@pytest.mark.parametrize(("configs", "timelines"), [("aaabbb", 1), ("aabbaa", 1), ("abbabb", 2), ("abcabc", 3)])
def test_configs_that_alternate_each_have_a_history(configs, timelines):
    assert len(history(log(range(6), config=list(configs)).iloc[[0, 2, 4, 1, 3, 5]]).timelines) == timelines


def test_each_host_and_drive_has_a_history_and_hosts_do_not_alternate_with_each_other():
    hosts = [log(np.arange(4) + 0.1 * len(host), host=host, config=list(host * 4)[:4]) for host in ("a", "bb")]
    renamed = log([4, 5], host="a", config="new")
    assert len(history(*hosts, renamed).timelines) == 2
    assert len(history(log(range(4), device="sda"), log(range(4), device="sdb")).timelines) == 2


def test_an_experiments_runs_are_no_history_unless_of_one_config():
    runs = log(range(4), study=EXPERIMENT, config=list("abab"))
    with pytest.raises(sb.SpectrebenchError, match="Use `compare`"):
        history(runs)
    for frames, left_out, nights in (
        ([runs, log([5, 6, 7])], 4, 3),
        ([runs.query("config == 'a'"), log([5, 6])], 0, 4),
    ):
        found = history(*frames)
        assert (found.from_experiments, len(found.timelines[0].nights)) == (left_out, nights)


def test_what_spans_days():
    frames = [
        log([0, 0.5, 1.9]),
        log([0.9, 1, 2]),
        log([0, 1, 2], study=EXPERIMENT),
        log([0, 1, 2]).drop(columns="time"),
    ]
    assert [spans_days(frame) for frame in frames] == [False, True, False, False]
    assert not spans_days(log([0, 1, np.nan]))


def test_values_with_no_time_are_named_and_secondary_ones_are_not():
    latency = log([np.nan], workload="fine", metric="latency_mean", unit="s", primary=False)
    frames = log([0, 1, np.nan], host="h"), log([np.nan], workload="old"), log([0], workload="fine"), latency
    assert history(*frames).undated == [Undated("w", "h", True), Undated("old", None, False)]
    with pytest.raises(sb.SpectrebenchError, match="needs the time"):
        history(log([np.nan]))


@pytest.mark.parametrize(
    ("boots", "kernels", "newest"),
    [
        ("abcdefgh", "", 1),
        ("abcdefgg", "", 2),
        ("abcdefff", "", 3),
        ("abcdeeee", "", 1),
        ("abcdefff", "11111122", 2),
        ("aaa", "", 1),
        ("abb", "", 2),
    ],
)
def test_the_newest_boot_counts_whole_unless_it_is_long_or_something_changed_in_it(boots, kernels, newest):
    frame = log(range(len(boots)), boot=list(boots), kernel=list(kernels) or "1")
    latest = timeline(frame).latest
    logs = np.log(frame["value"])
    assert (latest.position, latest.time.day) == (len(boots) - newest, len(boots) - newest + 1)
    if len(boots) == 3:
        assert latest.steps[0].finding.estimate.log_ratio == approx(logs[-newest:].mean() - logs[:-newest].mean())


def test_the_newest_night_is_held_against_those_since_the_last_recorded_change():
    estimate = timeline(log(range(9), kernel=list("aaaabbbbc"))).latest.steps[0].finding.estimate
    assert (estimate.n_baseline, estimate.n_config) == (4, 1)


@pytest.mark.parametrize(
    ("values", "reason"),
    [([1, 2, 0], Reason.NOT_POSITIVE), ([1, 2, np.nan], Reason.ALL_MISSING), ([np.nan, np.nan, 3], Reason.ALL_MISSING)],
)
def test_a_newest_night_with_no_figure_says_why(values, reason):
    finding = timeline(log(range(3), value=values)).latest.steps[0].finding
    assert finding.reason == reason and np.isnan(finding.ratio)


def test_only_what_ran_tonight_and_before_is_judged_and_the_rest_is_absent():
    tests = {"stopped": range(4), "new": [4], "steady": range(5), "young": [3, 4]}
    retired = log([0, 1], host="retired")
    found = history(retired, *(log(days, workload=name, host="h") for name, days in tests.items()))
    assert [step.series.label for _, step in found.tonight] == ["steady", "young"]
    assert [series.label for _, series in found.expected] == ["steady", "stopped"]
    assert [series.label for _, series in found.absent] == ["stopped"]
    assert timeline(log([0])).latest is None


def test_a_wild_night_has_its_ratio_but_the_newest_is_not_called_wild():
    frame = log(range(20))
    frame.loc[[7, 19], "value"] = 50
    (wild,) = timeline(frame).wild
    assert (wild.series.label, wild.position, wild.time.day, wild.ratio) == ("w", 7, 8, approx(0.5, abs=0.01))


def test_a_drift_has_its_first_and_last_night():
    (drift,) = timeline(log(range(30), value=np.geomspace(100, 70, 30) + np.sin(np.arange(30) * 2) / 4)).drifts
    assert (drift.series.label, drift.first.day, drift.last.day) == ("w", 1, 30)


@pytest.mark.parametrize(("nights", "speed", "is_told"), [(20, 0.7, True), (19, 0.7, False), (20, 2.5, False)])
def test_a_notable_correlation_is_told_from_twenty_nights_on(nights, speed, is_told):
    found = timeline(log(range(nights), value=100 + np.sin(np.arange(nights) * speed) / 2))
    assert (found.correlation is not None) == is_told


@pytest.mark.parametrize(
    ("one", "other", "facts"),
    [
        ({"tool": "fio", "tool_version": "1"}, {"tool": "wrk", "tool_version": "1"}, ["fio version", "wrk version"]),
        ({"tool": "fio"}, {"tool": "fio", "tool_version": "1"}, ["fio version"]),
        (
            {"suite": "s", "filesystem": "xfs"},
            {"suite": "t", "filesystem": "xfs"},
            ["file system of s", "file system of t"],
        ),
        ({"suite": "s"}, {"suite": "s", "filesystem": "xfs"}, ["file system of s"]),
    ],
)
def test_a_night_has_the_facts_of_all_that_ran_in_it(one, other, facts):
    (night,) = timeline(log([0], **one), log([0], workload="x", **other)).nights
    assert sorted(night.facts) == facts


def test_every_night_has_the_varied_parameters_beside_its_other_facts():
    frames = (log([0, 1], workload=name, kernel="6.1", parameters='{"depth": 4}') for name in "wx")
    found = timeline(*frames, vary=frozenset({"depth"}))
    assert [night.facts for night in found.nights] == [{"kernel": "6.1", "depth of w": "4", "depth of x": "4"}] * 2


def test_a_night_of_mostly_failed_repeats_has_no_figure():
    found = timeline(log([0, 1, 2, 2, 2], value=[1, 2, 3, np.nan, np.nan]))
    assert np.isnan(found.log_performance[0, 2]) and found.latest.steps[0].finding.reason == Reason.MOSTLY_FAILED


def test_a_test_that_always_failed_or_a_host_of_one_night_stops_nothing():
    found = history(log(range(20), value=np.nan, host="failing"), log([19], host="new"))
    assert [one.correlation for one in found.timelines] == [None, None]
    assert [step.finding.reason for _, step in found.tonight] == [Reason.ALL_MISSING]


@pytest.mark.parametrize("unit", ["s", "1/s"])
def test_whole_figures_are_as_unsure_as_their_last_digit_in_either_direction(unit):
    estimate = timeline(log(range(5), value=7, unit=unit)).latest.steps[0].finding.estimate
    assert estimate.standard_error == approx(1 / 7 / np.sqrt(12) * np.sqrt(1 / 4 + 1))


def test_nights_of_unknown_boots_are_not_taken_for_one_long_boot():
    found = timeline(log(range(8), boot=[None] * 7 + ["new"]))
    assert found.latest.steps[0].finding.estimate.doubt is None


def test_measurements_with_no_time_column_are_refused():
    with pytest.raises(sb.SpectrebenchError, match="needs the time"):
        with_nights(prepared(log([0, 1])).drop(columns="time"))
