"""The gate, and verdicts that are neither a shrug nor too bold."""

import numpy as np
import pandas as pd
import pytest
from studies import simulate, study
from support import FIXTURES, table

import spectrebench as sb
from spectrebench._model.labels import UNREADABLE


def boots(ours, theirs, **constant):
    values = [("a", value) for value in ours] + [("b", value) for value in theirs]
    return table([(config, str(boot), "w", value) for boot, (config, value) in enumerate(values)], **constant)


@pytest.mark.parametrize(("options", "code"), [([], 2), (["--by-ratio"], 1), (["--tolerance", 0.6], 2)])
def test_a_large_loss_that_is_undecided_does_not_pass(cli, options, code):
    boots([100_000, 104_000], [50_000, 62_000]).to_csv("table.csv", index=False)
    ended = cli("compare", "table.csv", "--baseline", "a", "--fail-on", "slower", *options)
    assert ended.code == code
    assert ("more boot" in ended.err) == (code == 2)


def test_three_blocks_find_one_large_loss_among_many_tests(rng):
    frame = study(rng, {"a": [1] * 22, "b": [0.7] + [1] * 21}, 3, trials=40, blocks=True)
    rows = sb.compare(frame, "a", by="trial").table
    assert (rows.loc[rows["workload"] == "w0", "verdict"] == "slower").sum() >= 35


def test_the_released_example_has_its_large_losses_decided():
    rows = sb.compare(FIXTURES / "released-cdm6.csv", "nopti+noretpoline").table
    assert len(rows) == 48 and (rows["verdict"] == "slower").sum() >= 10


def test_a_further_boot_that_agrees_makes_p_smaller():
    before, after = (sb.compare(boots([100, 102], theirs), "a").table for theirs in ([90, 92], [90, 92, 91]))
    assert after.loc[0, "p_value"] < before.loc[0, "p_value"]


def test_two_blocks_do_not_spoil_ten_boots(rng):
    loss = {"a": 1, "b": 0.9}
    frame = pd.concat([study(rng, loss, 10), study(rng, loss, 2, blocks=True, prefix="later")])
    assert sb.compare(frame, "a").table.loc[0, "verdict"] == "slower"


def test_each_host_has_its_own_verdict_beside_the_pooled_one(rng):
    hosts = [study(rng, {"a": 1, "b": ratio}, 6).assign(host=f"h{ratio}") for ratio in (0.5, 0.9)]
    result = sb.compare(pd.concat(hosts), "a", by=[])
    assert result.summary["verdict"].tolist() == ["inconclusive"]
    assert set(result.hosts["verdict"]) == {"slower"} and result.hosts["host"].nunique() == 2


def test_configs_that_share_their_boots_are_paired_unless_their_kernels_differ(rng):
    frame = study(rng, {"a": 1, "b": 0.9}, 5, blocks=True)
    shared = frame.assign(boot=frame["block"], block=None)
    paired = sb.compare(frame, "a").table.loc[0, "p_value"]
    assert sb.compare(shared, "a").table.loc[0, "p_value"] == pytest.approx(paired)
    assert sb.compare(shared.assign(kernel=shared["config"]), "a").table.loc[0, "basis"] == "boots"


@pytest.mark.parametrize("same_label", [False, True])
def test_one_boot_a_side_is_provisional_whatever_its_labels(rng, same_label):
    frame = simulate(rng, {"a": 1, "b": 0.5}, 1, repeats=6)
    frame = frame.assign(boot="1") if same_label else frame.assign(block=frame["repeat"].astype(str))
    assert set(sb.compare(frame, "a").table["verdict"]) == {"looks slower"}


def test_a_time_is_described_as_a_time():
    assert "twice as long" in sb.compare(boots([1, 1.01, 0.99], [2, 2.02, 1.98], unit="s"), "a").to_text(details=True)


def test_sides_measured_at_different_times_are_warned_of():
    frame = boots([100, 101, 99], [90, 91, 89]).assign(time=pd.date_range("2026-01-01", periods=6, freq="7D", tz="UTC"))
    assert any("overlap" in warning for warning in sb.compare(frame, "a").warnings)


def test_a_wild_repeat_gives_the_figure_without_it():
    rows = [
        (config, f"{config}{boot}", "w", 100 + repeat / 10)
        for config in "ab"
        for boot in range(3)
        for repeat in range(5)
    ]
    frame = table([*rows[:-1], ("b", "b2", "w", 10)])
    assert any("without 1 wild repeat" in warning for warning in sb.compare(frame, "a").warnings)


def test_extreme_values_give_no_traceback(cli):
    boots([1e300, 2e300], [1e-300, 2e-300]).to_csv("table.csv", index=False)
    assert "check their units" in " ".join(cli("compare", "table.csv", "--baseline", "a").out.split())


def test_effects_of_a_design_with_holes_agree_with_least_squares(rng):
    on = rng.random((16, 3)) < 0.5
    factors = {f"c{number}": dict(zip("xyz", row.tolist(), strict=True)) for number, row in enumerate(on)}
    frame = study(rng, dict(zip(factors, 0.8 ** on[:, 0], strict=True)), 1)
    fitted = np.linalg.lstsq(np.column_stack([on, np.ones(16)]), np.log(frame["value"]), rcond=None)[0]
    effects = sb.compare(frame, "c0").effects(factors).query("summary").set_index("effect")
    assert effects.loc["x", "verdict"] == "slower"
    assert np.log(effects.loc[list("xyz"), "ratio"]).tolist() == pytest.approx(fitted[:3], abs=0.01)


@pytest.mark.parametrize("leftover", ["IBRS", UNREADABLE])
def test_what_kexec_may_have_left_on_comes_first(leftover):
    frame = boots([100, 101, 99], [80, 81, 79]).assign(kexec_leftover=[leftover] * 3 + [None] * 3)
    result = sb.compare(frame, "a")
    assert result.table.loc[0, "verdict"] == "looks slower" and result.sentence.startswith("kexec")
    assert result.to_text().index("kexec") < result.to_text().index("slower under b than under a")


def test_a_corrected_figure_is_never_compared_with_a_released_one_in_silence():
    frame = boots([100, 101, 99], [200, 202, 198], tool="syscalls", unit="1/s").assign(workload="context-switch")
    result = sb.compare(frame.assign(parameters=["{}"] * 3 + ['{"revision": 2}'] * 3), "a")
    assert "before a correction" in result.warnings[0]
