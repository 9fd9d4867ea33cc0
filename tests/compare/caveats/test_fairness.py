"""What a comparison warns of, keeps apart or refuses."""

import json

import numpy as np
import pandas as pd
import pytest
from studies import simulate

import spectrebench as sb

OFF, ON = (json.dumps({"meltdown": text}) for text in ("Vulnerable", "Mitigation: PTI"))


@pytest.fixture
def frame(rng):
    frame = simulate(rng, {"a": 1, "b": 0.8}, 5, repeats=4)
    return frame.assign(vulnerabilities=np.where(frame["config"] == "a", OFF, ON))


def warnings_of(frame, **options):
    return "\n".join(sb.compare(frame, "a", **options).warnings)


def test_a_fair_comparison_has_no_warning_and_shows_what_differed(frame):
    result = sb.compare(frame, "a")
    assert result.warnings == []
    assert result.differences[["name", "in_baseline", "in_config"]].to_numpy().tolist() == [
        ["meltdown", "Vulnerable", "Mitigation: PTI"]
    ]


def test_the_same_state_on_both_sides(frame):
    assert "same mitigation state" in warnings_of(frame.assign(vulnerabilities=ON))


def test_several_states_under_one_config(frame):
    frame.loc[frame["boot"] == "boot0", "vulnerabilities"] = ON
    assert "a holds 2 mitigation states, which differ in meltdown" in warnings_of(frame)


@pytest.mark.parametrize(
    "column", ["cpu", "kernel", "governor", "tool", "tool_version", "engine", "size", "filesystem"]
)
def test_anything_else_that_differs(frame, column):
    frame[column] = np.where(frame["config"] == "a", "this", "that")
    assert "differs too: this under a, and that under b" in warnings_of(frame)


def test_runs_with_other_parameters_are_never_pooled(frame):
    quick = frame.assign(engine="psync", value=frame["value"] * np.where(frame["config"] == "b", 0.5, 1))
    result = sb.compare(pd.concat([frame.assign(engine="libaio"), quick]), "a")
    assert set(result.table["variant"]) == {"engine=libaio", "engine=psync"}
    assert result.summary["ratio"][1] / result.summary["ratio"][0] == pytest.approx(0.5)


def test_two_drives_in_one_group_are_not_repeats():
    result = sb.compare(sb.articles.load("computerbase"), "unpatched", by=[])
    assert len(result.table) == 28
    assert set(result.table["basis"]) == {"single"}


def test_sides_that_share_no_group_are_told_the_way(frame):
    frame["host"] = np.where(frame["config"] == "a", "old", "new")
    with pytest.raises(sb.SpectrebenchError, match=r'share no host.*by=\["device"\]'):
        sb.compare(frame, "a")
    assert "The host differs too" in warnings_of(frame, by="device")


def test_a_wild_repeat_is_flagged_and_kept(frame):
    before = sb.compare(frame, "a").table.loc[0, "ratio"]
    frame.loc[0, "value"] /= 2
    assert "Wild repeats, which are kept, move w0 under b" in warnings_of(frame)
    assert sb.compare(frame, "a").table.loc[0, "ratio"] == pytest.approx(before * 2 ** (1 / 20))


def test_a_timer_that_is_coarse_beside_its_values(frame, rng):
    seconds = frame.assign(unit="s", value=rng.choice([0.11, 0.12, 0.13], len(frame)))
    assert "w0 (steps of 10 ms)" in warnings_of(seconds)
    assert "resolution" not in warnings_of(seconds.assign(value=seconds["value"] + 10))


def test_a_control_stays_out_of_the_mean_and_is_watched(frame):
    frame["control"] = frame["workload"] == "w0"
    assert sb.compare(frame, "a").summary.loc[0, "workloads"] == 3
    assert "The control w0 moved too" in warnings_of(frame)


def test_a_device_that_hides_the_cost(frame, rng):
    steady = frame.assign(metric="throughput", value=rng.normal(100, 0.1, len(frame)))
    cpu = frame.assign(metric="cpu_per_op", unit="s", value=1 / frame["value"])
    assert "more CPU time for each request" in sb.compare(pd.concat([steady, cpu]), "a").sentence


def test_emulation_is_marked_in_every_form(frame):
    result = sb.compare(frame.assign(emulated=True), "a")
    for shown in (result.sentence, result.to_text(), result.to_markdown(), result._repr_html_(), result.warnings[0]):
        assert "emulated" in shown.lower()
    assert result.table["emulated"].all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame, {"baseline": "c"}, "no config 'c'.*a, b"),
        (lambda frame: frame, {"by": "colour"}, "Cannot group by 'colour'"),
        (lambda frame: frame, {"margin": 2}, "0.02 for 2%"),
        (lambda frame: frame, {"confidence": 95}, "such as 0.95"),
        (lambda frame: frame.drop(columns="unit"), {}, "higher is better"),
        (lambda frame: frame.drop(columns="value"), {}, "lack the column value"),
        (lambda frame: frame.head(0), {}, "no measurements"),
        (lambda frame: frame[frame["config"] == "a"], {}, "only config"),
        (lambda frame: frame.assign(workload=frame["config"]), {}, "no workload in common"),
    ],
)
def test_bad_input(frame, change, options, message):
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.compare(change(frame), **{"baseline": "a"} | options)
