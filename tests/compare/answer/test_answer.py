"""The one answer, in each of its forms."""

import itertools
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from machines import machine
from matplotlib.text import Text
from studies import simulate

import spectrebench as sb

KINDS = ["redis-get", "redis-set", "pgbench-ro-s1", "pgbench-rw-s1", "getppid", "page-fault"]
LEVELS = {f"c{number}": levels for number, levels in enumerate(itertools.product((0, 1), repeat=3))}


def with_factors(rng, boots, names=("pti", "retpoline", "pcid"), costs=(0.8, 0.975, 1.05), **options):
    ratios = {config: np.prod(np.where(levels, costs, 1)) for config, levels in LEVELS.items()}
    frame = simulate(rng, ratios, boots, **options).astype({"config": str})
    return frame.join(pd.DataFrame.from_dict(LEVELS, "index", columns=list(names)), on="config")


def of_kinds(frame):
    return frame.assign(workload=[KINDS[int(name[1:])] for name in frame["workload"]])


def on_hosts(frame):
    return frame.assign(host=frame.pop("trial").map("db{}".format))


DESIGNS = {
    "on-off": lambda rng: of_kinds(simulate(rng, {"c0": 1, "on": 0.9}, 5, workloads=6, blocks=True)),
    "no change": lambda rng: simulate(rng, {"c0": 1, "on": 1}, 4, workloads=20),
    "one boot": lambda rng: simulate(rng, {"c0": 1, "on": 0.9}, 1, repeats=4),
    "single values": lambda rng: simulate(rng, {"c0": 1, "on": 0.9}, 1, repeats=1),
    "many configs": lambda rng: simulate(rng, {f"c{number}": 1 - number / 50 for number in range(14)}, 3),
    "hosts": lambda rng: on_hosts(of_kinds(simulate(rng, {"c0": 1, "on": 0.8}, 3, trials=5, workloads=6))),
    "factorial": lambda rng: of_kinds(with_factors(rng, 3, workloads=6, blocks=True)),
    "screening": lambda rng: of_kinds(with_factors(rng, 1, workloads=6)),
}


def page_of(result):
    return BeautifulSoup(sb.report(result).read_text(), "html.parser")


def figures(row):
    return [row.select_one(f".{name}").text for name in ("change", "interval", "verdict")]


def position(element):
    return float(re.search(r"left:([-\d.]+)%", element["style"])[1])


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_headline_equals_its_row_and_its_mark_in_every_form(design, seed, monkeypatch):
    monkeypatch.setattr("spectrebench._compare.report.pictures", lambda *_: [])
    result = sb.compare(DESIGNS[design](np.random.default_rng(seed)), "c0")
    page = page_of(result)
    headline, answer = page.select_one(".headline").text, [figures(row) for row in page.select(".short tbody tr")]
    size, direction = re.search(r"([\d.]+%) (slower|faster)", headline).groups()
    verdict = next((word for word in ("inconclusive", "untested", "equivalent") if word in headline), direction)
    verdict = f"looks {verdict}" if re.search("looks? |seems? ", headline) else verdict
    change = {"slower": "-", "faster": "+"}[direction] + size
    assert any(row[0] == change and re.match(verdict, row[2]) for row in answer)
    assert len(" ".join(part.text for part in page.select(".headline, .subject, .certainty, .step")).split()) < 110
    headline = result.sentence.splitlines()[0]
    assert size in headline and headline in page.select_one(".exact").text

    tests = [figures(row) for row in page.select(".primary tbody tr")]
    assert design == "screening" or all(row in tests for row in answer)
    in_frame = {(f"{row.ratio - 1:+.1%}", row.verdict) for row in result.table.itertuples()}
    assert in_frame <= {(change, verdict.rstrip("*")) for change, _, verdict in tests}
    for table in page.select(".figures"):
        ticks = [(float(tick.text.rstrip("%")), position(tick)) for tick in table.select("thead span")]
        slope, zero = np.polyfit(*zip(*ticks, strict=True), 1)
        for row in table.select("tbody tr"):
            drawn = (position(row.select_one(".point")) - zero) / slope
            assert drawn == pytest.approx(float(figures(row)[0][:-1]), abs=0.08)

    forms = [result.to_text(), result.to_mail(), BeautifulSoup(result._repr_html_(), "html.parser").get_text(" ")]
    for text in (" ".join(form.split()) for form in forms):
        assert headline in text and all(" ".join(filter(None, row)) in text for row in answer)
    assert all("simulated data" in " ".join(form.split()) for form in (*forms, result.sentence, result.to_markdown()))
    assert headline in result.sentence and headline in result.to_markdown()
    assert max(map(len, result.to_text().splitlines())) <= 80 and max(map(len, result.to_mail().splitlines())) <= 72
    assert result.to_markdown().count("|:--") <= 2 + (design != "screening") * 2


def test_a_kind_of_work_is_the_comparison_of_its_own_tests_and_applications_come_first(rng):
    frame = of_kinds(simulate(rng, {"off": 1, "on": 0.9}, 5, workloads=6))
    frame.loc[(frame["config"] == "on") & frame["workload"].isin(["getppid", "redis-set"]), "value"] *= 0.5
    rows = page_of(sb.compare(frame, "off")).select(".short tbody tr")
    assert [row.td.text for row in rows] == ["Redis", "PostgreSQL transactions", "kernel calls"]
    alone = sb.compare(frame[frame["workload"].str.startswith("redis")], "off").summary.iloc[0]
    assert figures(rows[0])[:2] == [f"{alone.ratio - 1:+.1%}", f"{alone.ci_low - 1:+.1%} to {alone.ci_high - 1:+.1%}"]
    assert "Of the 6 tests that are slower, redis-set loses most" in sb.compare(frame, "off").sentence


def test_the_one_host_of_many_that_chance_flags_is_not_called_firm():
    frame = on_hosts(simulate(np.random.default_rng(4), {"off": 1, "on": 1}, 4, trials=40, workloads=1))
    result = sb.compare(frame, "off")
    assert "slower" in set(result.summary["verdict"]) and "one of 40 hosts or drives could" in result.sentence
    assert "firm" not in result.sentence and "plan screening" not in result.sentence
    assert "beyond chance" not in page_of(result).select_one(".certainty").text


def test_a_summary_is_named_only_after_the_suites_that_it_holds():
    result = sb.compare(sb.load(sb.articles.example_store(), suite=["pgbench", "tpch", "cpu"]), "nopti+noretpoline")
    assert set(result.summary["suite"]) == {"tpch"} and not any("control" in text for text in result.warnings)


def test_controls_that_do_not_move_seldom_raise_a_warning_and_one_that_does_always(rng):
    def warns(ratio):
        frame = simulate(rng, {"off": 1, "a": ratio, "b": 1, "c": 1}, 6, workloads=4)
        noisy = frame["value"] * np.exp(rng.normal(0, 0.1, len(frame)))
        result = sb.compare(frame.assign(value=noisy, control=frame["workload"] != "w0"), "off")
        return any("The control" in text for text in result.warnings)

    assert sum(warns(1) for _ in range(40)) <= 5 and all(warns(0.7) for _ in range(3))


@pytest.mark.parametrize("design", DESIGNS)
def test_every_suggested_command_runs(design, cli):
    state = machine("skylake-6.1")
    Path("state.json").write_text(json.dumps(state.to_dict()))
    frame = DESIGNS[design](np.random.default_rng(0))
    frame.astype({"config": str}).replace({"c0": "unpatched", "on": "patched", "c13": "patched"}).to_csv(
        "study.csv", index=False
    )
    result = sb.compare("study.csv", "unpatched")
    commands = set(re.findall(r"`spectrebench (.*?)`", result.sentence + result.to_text(details=True)))
    assert commands or design == "no change"
    for words in map(shlex.split, commands):
        assert cli(*words, *(["--system", "state.json"] if words[0] == "plan" else [])).code == 0, words


def test_the_suggested_recommend_speaks_of_the_measured_host_and_chooses_no_protection(cli):
    result = sb.compare(sb.articles.example_store(), "nopti+noretpoline", suite=["redis", "cdm6"])
    words = shlex.split(re.search(r"`spectrebench (.*)`", result.sentence)[1])
    assert words[-2:] == ["--host", "example-server"] and "--protect" not in words
    assert "user_kernel" in cli(*words).out and cli(*words, "--protect", "none").code == 0


def test_a_follow_up_offers_enough_blocks_and_no_plan_for_unknown_factors():
    frame = with_factors(np.random.default_rng(8), 2, costs=(0.8, 0.975, 1), workloads=1, blocks=True)
    frame["value"] *= np.exp(np.random.default_rng(1).normal(0, 0.05, len(frame)))
    effects = sb.compare(frame, "c0").effects()
    effect = effects.query("summary and effect == 'retpoline'").iloc[0]
    blocks = int(re.search(r"--factors retpoline --blocks (\d+)", effects.attrs["follow_up"])[1])
    # Its interval is about 9 points either way from 8 boots a side, and the effect is 5.5.
    assert effect["verdict"] == "inconclusive" and blocks > 30
    renamed = sb.compare(frame.rename(columns={"retpoline": "magic"}), "c0").effects().attrs["follow_up"]
    assert "spectrebench" not in renamed and f"{blocks} boots" in renamed


def test_a_mail_is_ascii_that_git_keeps_whole(rng):
    frame = simulate(rng, {"#v1": 1, "--- größer": 0.5, "新": 1}, 3).assign(
        unit="s", higher_is_better=False, cpu="Xeon"
    )
    frame = frame.assign(value=frame["value"] * 1e-11, kernel=frame["config"].map({"#v1": "6.1", "新": "6.2"}))
    text = sb.compare(frame, "#v1").to_mail()
    assert text.isascii() and max(map(len, text.splitlines())) <= 72 and not re.search("^(#|---)", text, re.MULTILINE)
    assert not [
        fact for fact in (" us", "Machine: Xeon", "Kernel: 6.1 (#v1), 6.2", "3 boots", "simulated") if fact not in text
    ]


def test_labels_give_names_and_order_everywhere_but_in_the_data(rng, cli):
    frame = simulate(rng, {"a": 1, "b": 0.9, "idle=poll": 0.5}, 3, workloads=3)
    labels = ["idle=poll=Zeta = Z", "b=Alpha", "a=Base", "w2=Third", "w0=First"]
    result, plain = sb.compare(frame, "a", label=labels), sb.compare(frame, "a")
    assert result.to_csv() == plain.to_csv()
    for text in (
        result.to_text(),
        result.to_markdown().partition("\n")[2],
        page_of(result).select_one(".primary").text,
    ):
        assert text.index("Zeta") < text.index("Alpha") and text.index("Third") < text.index("First") < text.index("w1")
    for ax in (result.plot(), sb.plots.ratios(result, colours={"b": "red"})):
        assert [text.get_text() for text in ax.get_legend().texts] == ["Zeta = Z", "Alpha"]
        assert [tick.get_text() for tick in ax.get_yticklabels()][:3] == ["Third", "First", "w1"]
    frame.to_csv("study.csv", index=False)
    for label, message in (("c=New", "no config or test c"), ("b=a", "would name two things"), ("b", "NAME=TEXT")):
        assert message in cli("compare", "study.csv", "--baseline", "a", "--label", label).err


@pytest.mark.parametrize("chart", ["heatmap", "shares", "interaction", "entry_rate", "largest_drop"])
def test_every_chart_shows_the_labels(chart, rng):
    frame = with_factors(rng, 3, workloads=2, blocks=True)
    frame["workload"] = frame["workload"].map({"w0": "randread-4k-q1t1", "w1": "randread-4k-q32t1"})
    frame = frame.assign(system_call_rate=frame["value"], context_switch_rate=0, page_fault_rate=0)
    labels = {f"c{number}": f"Setting {number}" for number in range(8)} | {"randread-4k-q1t1": "Shallow reads"}
    result = sb.compare(frame, "c0", label=labels)
    options = {"workload": "randread-4k-q1t1"} if chart in ("shares", "interaction") else {}
    drawn = getattr(sb.plots, chart)(result, **options)
    shown = (
        drawn.to_string() if chart == "largest_drop" else " ".join(one.get_text() for one in drawn.figure.findobj(Text))
    )
    assert re.search("Shallow reads" if options else "Setting [1-7]", shown) and not re.search(r"\bc[0-7]\b", shown)
