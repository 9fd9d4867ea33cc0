"""Small simulated studies that tempt a false sentence, each with its right answer."""

import re

import numpy as np
import pandas as pd
import pytest
from studies import study
from support import FIXTURES

import spectrebench as sb


def answer(name, baseline, **options):
    """The headline, the remarks and the next step."""
    return sb.compare(FIXTURES / "answers" / f"{name}.csv", baseline, **options).sentence.splitlines()


def size_in(text):
    return float(re.search(r"([\d.]+)%", text)[1])


@pytest.mark.parametrize("name", ["baseline-is-patched", "noise-leads-over-a-gain"])
def test_against_the_patched_side_turning_the_mitigations_off_gains(name):
    headline, _, step = answer(name, "patched")
    assert re.match(r"Turning the mitigations off gains \S+ in speed for PostgreSQL", headline)
    assert size_in(headline) == pytest.approx(35, abs=0.5) and "which mitigation costs" in step
    headline, _, same_step = answer(name, "unpatched")
    assert re.match(r"The mitigations make PostgreSQL transactions \S+ slower", headline)
    assert size_in(headline) == pytest.approx(26, abs=0.5) and same_step == step


def test_a_test_that_one_side_lacks_is_named_and_no_loss_is_ruled_out():
    headline, remarks, step = answer("a-test-is-missing", "unpatched")
    assert headline.startswith("Redis") and headline.endswith("counts as equivalent.")
    assert "Nothing is known of pgbench-ro, which patched lacks." in remarks
    assert step == "Measure that on both sides before you rule out a loss."


@pytest.mark.parametrize(
    ("name", "start", "loss"),
    [("cause-from-another-host", "On cache1, Redis is", 30), ("cause-from-other-work", "Redis is", 20)],
)
def test_a_cause_is_that_of_the_headlines_own_host_and_work(name, start, loss):
    headline, remarks, _ = answer(name, "neither")
    assert headline.startswith(start) and size_in(headline) == pytest.approx(loss, abs=0.5)
    assert re.findall(r"comes from (\w+)", remarks) == ["retpoline"]


@pytest.mark.parametrize("name", ["cause-from-another-host", "cause-from-other-work"])
def test_the_cause_is_picked_from_two_factors_that_both_differ(name):
    frame = pd.read_csv(FIXTURES / "answers" / f"{name}.csv")
    frame.loc[(frame["config"] == "both") & (frame["workload"] == "redis-get"), "value"] *= 0.99
    sentence = sb.compare(frame, "neither").sentence
    assert "slower under both" in sentence and "Most of that loss comes from retpoline" in sentence


def test_the_test_that_loses_most_is_that_of_all_tests():
    headline, remarks, _ = answer("worst-test-is-elsewhere", "unpatched")
    assert "Redis" in headline and "Of the 3 tests that are slower, getppid loses most, at -80.1%." in remarks


def test_a_loss_within_a_wide_margin_is_given_with_its_size():
    headline, _, step = answer("loss-within-a-wide-margin", "unpatched", margin=0.8)
    assert headline.startswith("Redis came out 39.8% slower") and "within 80%" in headline
    assert step == "A loss of more than 40.5% is ruled out in every test."


def test_tests_that_are_decided_lead_where_their_mean_is_not():
    headline, *_ = answer("two-noisy-tests-blunt-the-headline", "base")
    assert headline == "4 of the 6 tests look slower under barrier than under base, by 59.8% to 60.1%."


def test_the_example_store_blames_no_single_factor_for_redis():
    sentence = sb.compare(sb.articles.example_store(), "nopti+noretpoline").sentence
    assert "Redis" in sentence.splitlines()[0] and not re.search("comes? from", sentence)


def two_sides(fast, slow):
    return study(np.random.default_rng(0), {fast: 1, slow: 0.7}, 5).assign(workload="redis-get")


def says_the_mitigations_cost(frame, baseline):
    sentence = sb.compare(frame, baseline).sentence
    is_said = bool(re.match(r"(The mitigations make|\w+ makes) Redis \S+ slower", sentence))
    assert is_said == ("spectrebench" in sentence), "advice goes with knowing the protected side"
    return is_said


@pytest.mark.parametrize(
    ("fast", "slow", "is_known"),
    [
        ("unpatched", "patched", True),
        ("Not Patched", "Patched", True),
        ("mitigations=off", "mitigations=auto", True),
        ("mitigations=off", "default", True),
        ("nopti", "pti", True),
        ("pti=off", "pti=on", True),
        ("before", "after", False),
        ("old", "new", False),
        ("off", "on", False),
        ("nopcid", "pcid", False),
        ("pti+noretpoline", "nopti+retpoline", False),
    ],
)
def test_only_names_that_speak_of_mitigations_tell_the_protected_side(fast, slow, is_known):
    assert says_the_mitigations_cost(two_sides(fast, slow), fast) == is_known


def test_factors_tell_the_protected_side_and_outrank_the_names():
    frame = two_sides("patched", "unpatched")
    assert says_the_mitigations_cost(frame.assign(pti=frame["config"] == "unpatched"), "patched")
    frame = two_sides("before", "after")
    assert not says_the_mitigations_cost(frame.assign(cache=frame["config"] == "after"), "before")


def test_recorded_states_tell_the_protected_side_and_outrank_the_names():
    frame = two_sides("patched", "unpatched")
    states = {"patched": "meltdown: Vulnerable", "unpatched": "meltdown: Mitigation: PTI"}
    for config, rows in frame.drop(columns="trial").groupby("config"):
        rows.to_csv(f"{config}.csv", index=False)
        sb.import_files(f"{config}.csv", store="results", system=states[config])
    assert says_the_mitigations_cost("results", "patched")


@pytest.mark.parametrize(
    ("baseline", "words"),
    [("unpatched", r"patched takes 2\d\.\d% more"), ("patched", r"unpatched takes (19|2\d)\.\d% less")],
)
def test_a_cost_that_only_cpu_time_shows_is_part_of_the_answer(baseline, words, rng):
    speed = study(rng, {"unpatched": 1, "patched": 1}, 5, shared=0.001, own=0.001).assign(metric="throughput")
    cpu = study(rng, {"unpatched": 1, "patched": 1.25}, 5, shared=0.001, own=0.001)
    frame = pd.concat([speed, cpu.assign(metric="cpu_per_op", unit="s")]).assign(workload="randread-4k-q32t1")
    sentence = sb.compare(frame, baseline).sentence
    assert re.search(f"{words} CPU time for each request", sentence) and "ruled out" not in sentence


def test_the_time_that_more_blocks_take_is_at_the_measured_pace():
    frame = study(np.random.default_rng(1), {"unpatched": 1, "patched": 0.95}, 8, shared=0.08, blocks=True)
    seconds = 4 * frame["block"].str[5:].astype(int) + 2 * (frame["config"] == "patched")
    frame = frame.assign(boot="one", time=pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(seconds, "s"))
    step = sb.compare(frame, "unpatched").sentence
    blocks, amount, unit = re.search(r"about (\d+) blocks \(([\d.]+) (s|min)\w* at this pace\)", step).groups()
    assert float(amount) * {"s": 1, "min": 60}[unit] == pytest.approx(4 * int(blocks), rel=0.25)
