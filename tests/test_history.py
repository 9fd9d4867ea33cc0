"""Steps in one machine's nights."""

import pytest
from matplotlib.text import Text
from studies import nights

import spectrebench as sb


def test_a_recorded_step_names_its_cause_and_an_unrecorded_one_says_so():
    found = sb.history(sb.articles.example_history())
    slower = found.steps.query("verdict == 'slower'")
    assert slower["cause"].value_counts().to_dict() == {
        "microcode 0xc2 to 0xd6; IBPB became active": 3,
        "unexplained": 1,
    }
    assert slower.query("workload == 'redis-get'")["ratio"].item() == pytest.approx(0.91, abs=0.015)
    assert "evidence, not proof" in found.sentence and "simulated" in found.sentence
    assert "microcode" in " ".join(text.get_text() for text in found.plot().figure.findobj(Text))


@pytest.mark.parametrize(("levels", "code"), [([1] * 19 + [0.85], 1), ([1] * 10 + [0.85] * 10, 0), ([1] * 20, 0)])
def test_only_the_newest_boot_trips_the_gate(cli, rng, levels, code):
    nights(rng, levels, ["6.1"] * 20).to_csv("nights.csv", index=False)
    assert cli("history", "nights.csv", "--fail-on", "slower").code == code


def test_nights_within_one_boot_are_weaker_evidence(rng):
    frame = nights(rng, [1] * 10 + [0.8] * 10, ["6.1"] * 10 + ["6.2"] * 10)
    found = sb.history(frame.assign(boot=frame["kernel"]))
    assert set(found.steps["verdict"]) == {"looks slower"}
    assert "weaker evidence" in " ".join([found.sentence, *found.warnings])


def test_selecting_by_date(rng):
    frame = nights(rng, [1] * 10 + [0.8] * 10, ["6.1"] * 10 + ["6.2"] * 10)
    assert len(sb.history(frame).steps) == 5
    assert sb.history(frame, since="2026-01-11").steps.empty
