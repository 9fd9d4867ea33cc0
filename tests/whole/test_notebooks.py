import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from jupyter_client.manager import run_kernel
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


@pytest.mark.slow
def test_completion_and_help_show_nothing_but_their_answer():
    def shown_after(request):
        messages = []
        while not messages or messages[-1]["content"].get("execution_state") != "idle":
            messages += [
                one for one in [client.get_iopub_msg(timeout=120)] if one["parent_header"].get("msg_id") == request
            ]
        return [one["content"] for one in messages if one["msg_type"] not in ("status", "execute_input")]

    with run_kernel() as client:
        start = "import spectrebench as sb; result = sb.compare(sb.articles.load('freebsd'), 'nopti+nopcid')"
        assert shown_after(client.execute(start)) == []
        for text, name in {
            "sb.": "inventory",
            "sb.plots.": "bars",
            "result.": "table",
            "result.factors.": "sort",
        }.items():
            answer = client.complete(text, reply=True, timeout=120)
            assert any(match.endswith(name) for match in answer["content"]["matches"]), text
            assert shown_after(answer["parent_header"]["msg_id"]) == []
        answer = client.inspect("sb.plots.relative", reply=True, timeout=120)
        assert ">>> import spectrebench as sb" in answer["content"]["data"]["text/plain"]


def test_an_experiment_and_a_recommendation_display_as_tables():
    plan = {"suites": ["cdm6"], "baseline": "<i>", "configs": {"<i>": {"cmdline": "nopti"}, "on": {}}}
    for shown in (sb.experiment(plan, dry_run=True), sb.recommend(protect="none", system=machine("skylake-6.1"))):
        assert shown._repr_html_().count("<tr>") > 5 and "<i>" not in shown._repr_html_()


def two_sides():
    for name, config in (("monday", "unpatched"), ("friday", "patched")):
        shutil.copy(FIXTURES / f"crystaldiskmark-{config}.txt", f"{name}.txt")
    return {'"unpatched": []': '"unpatched": ["monday.txt"]', '"patched": []': '"patched": ["friday.txt"]'}


def instead_of_the_example(runs, baseline):
    return {'sb.articles.load("freebsd"), "nopti+nopcid"': f"{runs}, {baseline!r}"}


def a_table():
    return instead_of_the_example(f'sb.read("{FIXTURES}/scores.csv")', "unpatched")


def a_screening():
    levels = np.random.default_rng(0).integers(0, 2, (12, 4))
    frame = simulate(np.random.default_rng(0), {f"c{at}": 0.8 ** on[0] for at, on in enumerate(levels)}, 1)
    factors = levels[frame["config"].cat.codes].T
    frame.assign(**dict(zip(("pti", "mds", "srso", "bhi"), factors, strict=True))).drop(columns="trial").to_csv(
        "s.csv", index=False
    )
    sb.import_files("s.csv")
    return instead_of_the_example('sb.load("results")', "c0")


@pytest.mark.parametrize(("source", "charts"), [(two_sides, 2), (a_table, 2), (a_screening, 2)])
def test_your_own_results(source, charts, capsys):
    cells, names = sources(NOTEBOOKS[8], "code"), {}
    for ours, theirs in source().items():
        assert ours in cells[0]
        cells[0] = cells[0].replace(ours, theirs)
    plt.close("all")
    for cell in cells:
        exec(cell, names)
    assert ("Files for patched: friday.txt" in capsys.readouterr().out) == (source is two_sides)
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
    runs = sb.articles.load("epyc-together")
    verdicts = sb.compare(runs, "unprotected").table.set_index("workload")["verdict"]
    assert len(verdicts) == 6 and verdicts["sha256"] == "equivalent"
    return changes(runs, "unprotected")["store_bypass"][["python", "perl"]]


def figures_of_2():
    table = sb.compare(sb.articles.load("computerbase"), "unpatched").table
    found = changes(sb.articles.load("computerbase"), "unpatched")["patched"]
    copy, copies = found.filter(like="copy").min(), table[table["workload"].str.startswith("copy")]
    worst, worst_copy = (rows.loc[rows["ratio"].idxmin()] for rows in (table, copies))
    assert (
        worst["workload"] == "randread-4k-q32t1" and "960 Pro" in worst["device"] and "960 Pro" in worst_copy["device"]
    )
    assert table["device"].nunique() == 5 and table["ci_low"].isna().all()
    assert set(sb.articles.claims("computerbase")["check"]) == {"follows", "no values to check", "cannot be checked"}
    return [found[["read-128k-q32t1", "randread-4k-q8t8"]].abs().max(), found.min(), 1e4 / (100 + copy) - 100, copy]


def figures_of_3():
    found = changes(sb.articles.load("vondra"), "noretpoline-nopti-nopcid", host="e5-2620-v4")
    sides = found["noretpoline-pti-nopcid"], found["noretpoline-pti-pcid"]
    in_memory = [end(side.filter(regex="-ro.*s1000?$")) for side in sides for end in (max, min)]
    assert found.filter(regex="-ro.*s10000").abs().max() < 2.5 and found.filter(like="-rw").max() > 15
    assert "follows on average" in set(sb.articles.claims("vondra")["check"])
    retpolines = found["retpoline-nopti-nopcid"].filter(like="-ro").min()
    return [
        *in_memory,
        retpolines,
        *(mean(side.filter(like="10g")) for side in sides),
        mean(sides[1].filter(like="pgbench")),
    ]


def figures_of_4():
    assert set(np.sign(changes(sb.articles.load("blog"), "unpatched"))) == {-1, 1}
    every = sb.history(sb.articles.example_history()).steps
    steps = every.query("verdict == 'slower'")
    assert every["cause"].str.contains("kernel").any() and not steps["cause"].str.contains("kernel").any()
    assert (steps["cause"].str.contains("microcode").sum(), every["workload"].nunique()) == (3, 4)
    return [100 * (1 - steps.query(f"workload == '{name}'")["ratio"].iloc[-1]) for name in ("redis-get", "pgbench-ro")]


def figures_of_5():
    stated = sb.articles.claims("akiba").set_index("claim")[["low", "high"]]
    assert stated.filter(regex="^(Hard disk|RAM disk)", axis=0).to_numpy().tolist() == [[0, 0], [-50, -30]]
    drives = sb.compare(sb.articles.load("computerbase"), "unpatched").table.query("workload == 'randread-4k-q32t1'")
    slowest, *_, fastest = drives.sort_values("value_baseline")["ratio"]
    table = sb.compare(sb.articles.example_store(), "nopti+noretpoline", suite="cdm6").table.query("primary")
    assert slowest >= 1 and table.query("config == 'nopti+retpoline'").eval("ci_low < 1 < ci_high").all()
    both = table.query("config == 'pti+retpoline'").sort_values("value_baseline", ascending=False)
    faster_first = dict(list(both.groupby("workload")))
    exceptions = [name for name, pair in faster_first.items() if not pair["ratio"].is_monotonic_increasing]
    assert (exceptions, len(faster_first)) == (["randread-4k-q32t1"], 8)
    single, large, deep = (faster_first[name] for name in ("randread-4k-q1t1", "read-128k-q32t1", *exceptions))
    assert [pair["device"].iloc[0] for pair in (single, large, deep)] == ["RAM disk", "virtual disk", "RAM disk"]
    assert deep["ci_low"].max() < deep["ci_high"].min()
    return [100 * (1 - ratio) for ratio in (fastest, *single["ratio"], *large["ratio"], *deep["ratio"][::-1])]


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
    assert 0 < builds.min()["pti+nopcid"] / builds.max()["nopti+nopcid"] - 1 < 0.003 and set(builds.size()) == {9}
    margin = 100 * sb.compare(runs, "nopti+nopcid").margin
    return [widest, found["pti+nopcid", "buildworld"], margin, found["pti+nopcid", "getppid"]]


def figures_of_8():
    calls = sb.compare(sb.articles.load("freebsd").query("workload == 'getppid'"), "nopti+nopcid")
    speed, verdicts = (calls.table.set_index("config")[column] for column in ("ratio", "verdict"))
    with pytest.warns(sb.SpectrebenchWarning, match="do not add up"):
        assert set(calls.effects().query("effect == 'pti x pcid'")["verdict"]) == {"faster"}
    lines = [speed["pti+nopcid"], speed["pti+pcid"] / speed["nopti+pcid"], speed["pti+pcid"] / speed["pti+nopcid"]]
    shares = (
        sb.compare(sb.articles.load("epyc"), "default").shares().query("workload == 'python'").set_index("mitigation")
    )
    assert {verdicts["nopti+pcid"], *shares.loc[["stibp", "unexplained"], "verdict"]} == {"inconclusive"}
    assert shares.drop("total")["ratio"].prod() == pytest.approx(shares.loc["total", "ratio"])
    ratios = [*lines, *shares.loc[["ssbd", "total"], "ratio"], 1 + shares.loc["ssbd", "share"]]
    ratios += [*shares.loc["stibp", ["ci_low", "ci_high"]], shares.loc["unexplained", "ratio"]]
    return [100 * (ratio - 1) for ratio in ratios]


@each_notebook
@pytest.mark.parametrize(
    ("word", "use"),
    {
        "PTI": r"(\b|no)pti\b",
        "PCID": "pcid",
        "STIBP": "stibp",
        "Retpolines": "retpoline",
        "Q32T1": r"q\d+ ?t\d",
    }.items(),
)
def test_a_word_of_the_trade_is_explained_before_its_first_use(path, word, use):
    for cell in nbformat.read(path, as_version=4).cells:
        if f"**{word}**" in cell.source:
            return
        shown = [output.get("data", {}).get("text/plain", output.get("text", "")) for output in cell.get("outputs", [])]
        assert not re.search(use, " ".join([cell.source, *shown]), re.IGNORECASE)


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
