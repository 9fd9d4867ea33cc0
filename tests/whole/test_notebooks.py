import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from machines import machine
from notebook_runner import execute
from studies import simulate
from support import FIXTURES, ROOT

import spectrebench as sb

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"), key=lambda path: int(path.stem.partition("-")[0]))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def sources(path, kind):
    return [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_with_no_pink_box_and_is_committed_with_its_charts(path, tmp_path):
    executed = execute(path, tmp_path)
    assert pictures(executed) == pictures(nbformat.read(path, as_version=4)) > 0
    assert [output["text"] for output in outputs(executed) if output.get("name") == "stderr"] == []


def test_errors_warnings_and_progress_are_short_and_name_no_source(tmp_path):
    suite = {"tool": "command", "workloads": [{"name": "<b>", "command": "true"}]}
    cells = [f"import spectrebench as sb\nsb.run({suite}, config='a', quick=True);", "sb.load('absent')"]
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), "own.ipynb")
    *shown, error = outputs(execute("own.ipynb", tmp_path, allow_errors=True))
    assert len(error["traceback"]) == 1 and "There is no store" in error["traceback"][0]
    assert {output["output_type"] for output in shown} == {"display_data"} and ".py" not in str(shown)
    assert "<b>Note.</b> This is a smoke run" in str(shown) and "1 workload" in str(shown[0])


def test_an_experiment_and_a_recommendation_display_as_tables():
    plan = {"suites": ["cdm6"], "baseline": "<i>", "configs": {"<i>": {"cmdline": "nopti"}, "on": {}}}
    for shown in (sb.experiment(plan, dry_run=True), sb.recommend(protect="none", system=machine("skylake-6.1"))):
        assert shown._repr_html_().count("<tr>") > 5 and "<i>" not in shown._repr_html_()


def a_folder():
    Path("folder").mkdir()
    for config in ("patched", "unpatched"):
        shutil.copy(FIXTURES / f"crystaldiskmark-{config}.txt", f"folder/{config}.txt")
    return 'sb.read("folder")', "unpatched"


def a_table():
    return f'sb.read("{FIXTURES}/scores.csv")', "unpatched"


def a_screening():
    levels = np.random.default_rng(0).integers(0, 2, (12, 4))
    frame = simulate(np.random.default_rng(0), {f"c{at}": 0.8 ** on[0] for at, on in enumerate(levels)}, 1)
    factors = levels[frame["config"].cat.codes].T
    frame.assign(**dict(zip(("pti", "mds", "srso", "bhi"), factors, strict=True))).drop(columns="trial").to_csv(
        "s.csv", index=False
    )
    sb.import_files("s.csv")
    return 'sb.load("results")', "c0"


@pytest.mark.parametrize(("source", "charts"), [(a_folder, 2), (a_table, 2), (a_screening, 2)])
def test_your_own_results(source, charts):
    _, *cells = sources(NOTEBOOKS[8], "code")
    runs, baseline = source()
    names = {"sb": sb, "baseline": baseline, "runs": eval(runs)}
    plt.close("all")
    for cell in cells:
        exec(cell, names)
    drawn = len(plt.get_fignums())
    plt.close("all")
    assert drawn >= charts and Path("report.html").exists() and bool(names["result"].factors) == (source is a_screening)
    assert set(sb.plots.before_after(names["result"])) >= {"before", "after", "change"}
    assert set(names["result"].table["workload"]) == set(names["runs"]["workload"])


@pytest.mark.parametrize("path", NOTEBOOKS[1:6], ids=lambda path: path.stem)
def test_an_article_ends_with_how_to_measure_the_same(path, cli, monkeypatch):
    design, line = re.search(
        r"spectrebench plan (.*) > plan.toml.*```python\n(.*)\n```", sources(path, "markdown")[-1], re.DOTALL
    ).groups()
    monkeypatch.setattr("spectrebench._measure.planning._look_at", lambda _: machine("skylake-6.1"))
    baseline = re.search(r'baseline = "(.*)"', cli("plan", *design.split()).out)[1]
    suites = [name.replace("anvil", "depths").replace("copy", "cdm6") for name in design.split()[-1].split(",")]
    runs = sb.load(sb.articles.example_store(), suite=suites).replace({"config": {"nopti+noretpoline": baseline}})
    assert len(eval(line.replace('"results"', "runs"), {"sb": sb, "runs": runs}))


def changes(source, baseline, query="primary", **choice):
    """By config and workload, in per cent."""
    table = sb.compare(source, baseline, **choice).table.query(query)
    return 100 * (table.set_index(["config", "workload"])["ratio"] - 1)


def mean(percentages):
    return 100 * np.expm1(np.log1p(percentages / 100).mean())


def figures_of_1():
    return changes(sb.articles.load("epyc-together"), "unprotected")["store_bypass"][["python", "perl"]]


def figures_of_2():
    found = changes(sb.articles.load("computerbase"), "unpatched")["patched"]
    copy = found.filter(like="copy").min()
    return [found[["read-128k-q32t1", "randread-4k-q8t8"]].abs().max(), found.min(), 1e4 / (100 + copy) - 100, copy]


def figures_of_3():
    found = changes(sb.articles.load("vondra"), "noretpoline-nopti-nopcid", host="e5-2620-v4")
    sides = found["noretpoline-pti-nopcid"], found["noretpoline-pti-pcid"]
    in_memory = [end(side.filter(regex="-ro.*s1000?$")) for side in sides for end in (max, min)]
    retpolines = found["retpoline-nopti-nopcid"].filter(like="-ro").min()
    return [
        *in_memory,
        retpolines,
        *(mean(side.filter(like="10g")) for side in sides),
        mean(sides[1].filter(like="pgbench")),
    ]


def figures_of_4():
    steps = sb.history(sb.articles.example_history()).steps.query("verdict == 'slower'")
    return [100 * (1 - steps.query(f"workload == '{name}'")["ratio"].iloc[-1]) for name in ("redis-get", "pgbench-ro")]


def figures_of_5():
    drives = sb.compare(sb.articles.load("computerbase"), "unpatched").table.query("workload == 'randread-4k-q32t1'")
    slowest, *_, fastest = drives.sort_values("value_baseline")["ratio"]
    assert slowest >= 1
    reads = changes(sb.articles.example_store(), "nopti+noretpoline", suite="cdm6")["pti+retpoline"]
    return [100 * (1 - fastest), *reads["randread-4k-q1t1"]]


def figures_of_6():
    store = sb.articles.example_store()
    storage = changes(sb.articles.example_store("review"), "unpatched")["patched"]
    score = sb.articles.claims("tomshardware").query("claim.str.contains('throughput score is 3')")["low"].item()
    call, programs = (
        changes(store, "nopti+noretpoline", host="example-server", suite=name).min()
        for name in ("syscalls", "programs")
    )
    return [score, mean(storage.filter(like="rand")), mean(storage.filter(like="app-")), call, programs]


def figures_of_7():
    runs = sb.articles.load("freebsd")
    builds, found = runs.query("workload == 'buildworld'").groupby("config")["value"], changes(runs, "nopti+nopcid")
    widest = 100 * (1 - builds.min()["nopti+nopcid"] / builds.max()["pti+nopcid"])
    margin = 100 * sb.compare(runs, "nopti+nopcid").margin
    return [widest, found["pti+nopcid", "buildworld"], margin, found["pti+nopcid", "getppid"]]


def figures_of_8():
    calls = changes(sb.articles.load("freebsd"), "nopti+nopcid")[:, "getppid"]
    shares = (
        sb.compare(sb.articles.load("epyc"), "default").shares().query("workload == 'python'").set_index("mitigation")
    )
    ratios = [*shares.loc[["ssbd", "total"], "ratio"], *shares.loc["stibp", ["ci_low", "ci_high"]]]
    return [calls["pti+nopcid"], calls["pti+pcid"], *(100 * (ratio - 1) for ratio in ratios)]


@each_notebook
def test_each_figure_in_the_prose_is_the_datas(path):
    written = re.findall(r"([\d.]+)%", " ".join(sources(path, "markdown")))
    figures = list(globals().get(f"figures_of_{path.stem.partition('-')[0]}", list)())
    decimals = [len(text.partition(".")[2]) for text in written]
    assert written == [f"{abs(figure):.{places}f}" for figure, places in zip(figures, decimals, strict=True)]


def test_notebooks_are_copied_out_and_never_over_others(cli):
    assert len(cli("notebooks", "mine").out.splitlines()) == len(NOTEBOOKS) == 10
    with pytest.raises(sb.SpectrebenchError, match="already holds"):
        sb.copy_notebooks("mine")
