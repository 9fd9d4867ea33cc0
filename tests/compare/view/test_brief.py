"""The report's first screen, for a reader who will not read on."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from machines import machine
from studies import simulate

import spectrebench as sb
from spectrebench._system.state import columns


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch):
    monkeypatch.setattr("spectrebench._compare.report.pictures", lambda *_: [])


def parts(source, **options):
    page = BeautifulSoup(sb.report(source, **options).read_text(), "html.parser")
    names = ("headline", "subject", "certainty", "step", "exact", "screening", "mark")
    return {name: " ".join(found.text.split()) for name in names if (found := page.select_one(f".{name}"))}


def measured(rng, ratios, boots=5):
    return simulate(rng, ratios, boots).assign(workload="redis-get", origin="measured").drop(columns="trial")


def test_it_says_what_they_are_what_they_cost_how_sure_that_is_and_what_to_do(rng):
    frame = measured(rng, {"unpatched": 1, "patched": 0.7})
    found, row = parts(frame), sb.compare(frame, "unpatched").summary.iloc[0]
    assert found["headline"] == f"Security protections make Redis {1 - row.ratio:.1%} slower."
    assert "Meltdown and Spectre" in found["subject"] and found["subject"].endswith("patched with unpatched.")
    assert (
        f"chance. With 95% confidence, the loss is between {1 - row.ci_high:.1%} and {1 - row.ci_low:.1%}"
        in found["certainty"]
    )
    assert found["step"].startswith("What to do. Keep the protections on. Have an engineer")
    assert "spectrebench" not in found["step"] and "spectrebench plan screening" in found["exact"]


def test_against_a_protected_baseline_it_is_a_gain(rng):
    found = parts(measured(rng, {"unpatched": 1, "patched": 0.7}), baseline="patched")
    assert (
        found["headline"].startswith("Turning security protections off gains") and "the gain is" in found["certainty"]
    )


def test_it_speaks_of_protections_only_where_they_are_known_to_be_the_difference(rng):
    unknown = parts(measured(rng, {"before": 1, "after": 0.7}))
    assert "under after than under before" in unknown["headline"] and "Nothing on record" in unknown["subject"]
    assert "Keep the protections" not in unknown.get("step", "")
    frame = measured(rng, {"unpatched": 1, "patched": 0.7})
    confounded = parts(frame.assign(governor=frame["config"].map({"unpatched": "performance", "patched": "powersave"})))
    assert "protections" not in confounded["headline"] and "Something else may be" in confounded["subject"]
    assert "beyond chance" not in confounded["certainty"] and "measured in the same way" in confounded["step"]


@pytest.mark.parametrize(("ratio", "boots"), [(0.7, 1), (1, 3)], ids=["provisional", "no change"])
def test_only_a_firm_change_is_beyond_chance(rng, ratio, boots):
    assert "beyond chance" not in parts(measured(rng, {"unpatched": 1, "patched": ratio}, boots))["certainty"]


def test_a_switch_of_one_process_is_to_be_weighed_and_not_simply_kept(rng):
    frame = measured(rng, {"unpatched": 1, "patched": 0.7})
    base = machine("skylake-6.1")
    states = {"patched": replace(base, process={"ssbd": "on"}), "unpatched": replace(base, process={"ssbd": "off"})}
    recorded = pd.DataFrame.from_dict({config: columns(state) for config, state in states.items()}, "index")
    found = parts(frame.join(recorded[["vulnerabilities", "switches"]], on="config"))
    assert found["step"].startswith("What to do. Only processes that have the switch on pay this.")


def test_two_commands_are_not_taken_for_protections_whatever_they_are_called(rng):
    found = parts(measured(rng, {"unpatched": 1, "patched": 0.7}).assign(workload="the commands"))
    assert "protections" not in " ".join(found.get(part, "") for part in ("headline", "subject", "step"))


def test_the_page_names_no_path_of_its_author(rng, tmp_path):
    frame = measured(rng, {"unpatched": 1, "patched": 0.7})
    states = {"patched": machine("skylake-6.1"), "unpatched": machine("skylake-6.1", meltdown="Vulnerable")}
    lines = {config: columns(state)["vulnerabilities"] for config, state in states.items()}
    frame.assign(vulnerabilities=frame["config"].map(lines)).to_parquet("runs.parquet")
    sb.import_files("runs.parquet", store=tmp_path / "mine" / "results")
    assert parts(tmp_path / "mine" / "results")["exact"].endswith("spectrebench recommend results --baseline unpatched")
    assert str(tmp_path) not in (tmp_path / "report.html").read_text()


def test_published_figures_say_whose_they_are_and_a_firm_fit_above_untested_rows_is_explained():
    found = parts(sb.articles.load("vondra"))
    assert found["mark"] == "published figures from Tomas Vondra, 2ndQuadrant, 2018"
    assert "Measure your own machine" in found["step"] and re.search("untested.*fit across all 6", found["screening"])
    assert "screening" not in parts(sb.articles.load("freebsd"))
