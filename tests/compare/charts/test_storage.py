"""The four charts of a drive, on a sweep that real fio ran. Each point is held against the stored figures."""

import json
import math
import os
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.colors import to_hex
from scipy import stats
from support import FIXTURES

import spectrebench as sb
from spectrebench._store.location import Store

REVIEW = sb.articles.example_store("review")
COLOURS = {"#8a8a8a": "unpatched", "#d55e00": "patched"}
DEPTHS = [1, 4, 16, 64]
TEST = "randread-4k-q16t1"


@pytest.fixture(scope="module")
def runs():
    return sb.load(REVIEW)


@pytest.fixture(autouse=True)
def closing():
    yield
    plt.close("all")


def lines_of(ax):
    """Each line with error bars, as its config, its x, its y, and the ends of its upright bars."""
    for line, _, bars in (container.lines for container in ax.containers):
        ends = [tuple(segment[:, 1]) for segment in bars[-1].get_segments() if len(segment)]
        yield COLOURS.get(to_hex(line.get_color())), list(line.get_xdata()), list(line.get_ydata()), ends


def estimate(values):
    """With one value in each boot: the geometric mean, and Student's interval for it."""
    logs = np.log(values)
    return np.exp(logs.mean()), tuple(np.exp(stats.t.interval(0.95, len(logs) - 1, logs.mean(), stats.sem(logs))))


def stored(runs, config, workload, metric):
    return runs.query("config == @config and workload == @workload and metric == @metric").sort_values("time")


def texts(ax):
    return " ".join(" ".join(text.get_text().split()) for text in ax.figure.findobj(plt.Text))


@pytest.mark.parametrize("metric", ["iops", "throughput"])
def test_depth_curve(runs, metric):
    panels = sb.plots.depth_curve(REVIEW, metric=metric).figure.axes
    for ax, pattern in zip(panels, ("randread-4k", "randwrite-4k"), strict=True):
        assert pattern[4:8] in ax.get_ylabel() and len(list(lines_of(ax))) == 4
        depth_at = dict(zip(ax.get_xticks(), (label.get_text() for label in ax.get_xticklabels()), strict=True))
        for config, across, heights, ends in lines_of(ax):
            label = min(ax.get_xticklabels(minor=True), key=lambda text: abs(text.get_position()[0] - np.mean(across)))
            names = [f"{pattern}-q{depth_at[x]}t{label.get_text().split()[0]}" for x in across]
            expected = [estimate(stored(runs, config, name, metric)["value"]) for name in names]
            assert heights == pytest.approx([centre for centre, _ in expected])
            assert ends == [pytest.approx(interval) for _, interval in expected]


def test_latency_curve_has_the_comparisons_own_figures_and_labels():
    result = sb.compare(REVIEW, "unpatched", label={"patched": "As shipped"})
    ax = sb.plots.latency_curve(result, pattern="randwrite-4k", threads=4, colours={"patched": "#d55e00"})
    table = result.table.set_index(["workload", "metric"])
    for config, speeds, latencies, _ in lines_of(ax):
        own = table["value_baseline" if config == "unpatched" else "value_config"]
        assert speeds == pytest.approx([own[f"randwrite-4k-q{depth}t4", "iops"] for depth in DEPTHS])
        assert latencies == pytest.approx([own[f"randwrite-4k-q{depth}t4", "latency_mean"] for depth in DEPTHS])
    marks = {text.get_text(): text.xy[0] for text in ax.texts if text.get_text().startswith("Q")}
    fastest = table[["value_baseline", "value_config"]].max(axis=1)
    assert marks == {f"Q{depth}": pytest.approx(fastest[f"randwrite-4k-q{depth}t4", "iops"]) for depth in DEPTHS}
    assert "As shipped" in texts(ax) and "emulated" in texts(ax)


def test_percentiles_are_fios_own_as_far_as_the_requests_go(runs):
    ax = sb.plots.percentiles(runs, TEST)
    assert {config for config, *_ in lines_of(ax)} == {"patched", "unpatched"} and "is left out" in texts(ax)
    for config, across, heights, _ in lines_of(ax):
        rows = stored(runs, config, TEST, "latency_p99")
        reads = [json.loads((REVIEW / raw).read_text())["jobs"][0]["read"] for raw in rows["raw"]]
        fewest = min(one["total_ios"] for one in reads)
        keys = [key for key in reads[0]["lat_ns"]["percentile"] if 50 <= float(key) <= 100 - 1000 / fewest]
        assert across == pytest.approx([-math.log10(1 - float(key) / 100) for key in keys])
        assert heights == pytest.approx(
            [estimate([one["lat_ns"]["percentile"][key] / 1e9 for one in reads])[0] for key in keys]
        )
        assert heights[keys.index("99.000000")] == pytest.approx(estimate(rows["value"])[0])


def test_over_time_has_each_repeats_log_in_order(runs):
    ax = sb.plots.over_time(REVIEW, TEST)
    for colour, config in COLOURS.items():
        *repeats, mean = (line for line in ax.lines if to_hex(line.get_color()) == colour)
        rows = stored(runs, config, TEST, "throughput")
        logs = [pd.read_csv((REVIEW / raw).with_suffix(".log"), header=None)[1] * 1024 for raw in rows["raw"]]
        assert [list(line.get_ydata()) for line in repeats] == [pytest.approx(log.tolist()) for log in logs]
        assert (np.diff(np.concatenate([line.get_xdata() for line in repeats])) > 0).all()
        assert mean.get_ydata()[0] == pytest.approx(estimate(rows["value"])[0])


def test_a_run_keeps_its_log_and_its_own_frame_can_be_drawn():
    suite = {"runtime": 0.5, "repeats": 2, "size": "4M", "warmup": False}
    suite["workloads"] = [{"rw": "randrw", "threads": 2, "options": {"rate_iops": 1000}}]
    frame = sb.run(suite, config="patched")
    repeats = [line for line in sb.plots.over_time(frame).lines if to_hex(line.get_color()) in COLOURS]
    assert len(repeats) == 2 and all(len(line.get_xdata()) >= 3 for line in repeats)
    assert len(list(lines_of(sb.plots.percentiles(frame)))) == 2
    assert set(frame["cpu_count"]) == {len(os.sched_getaffinity(0))}


@pytest.mark.parametrize("form", ["json", "normal"])
def test_imported_output_gives_what_it_holds_and_says_what_it_lacks(form):
    jobs = [word for depth in (1, 4) for word in (f"--name=q{depth}", f"--iodepth={depth}", "--stonewall")]
    shared = ["--filename=data", "--size=8m", "--rw=randread", "--direct=1", "--ioengine=libaio", "--number_ios=1500"]
    subprocess.run(["fio", f"--output-format={form}", "--output=out.txt", *shared, *jobs], check=True)
    sb.import_files("out.txt", config="patched")
    for chart in (sb.plots.depth_curve, sb.plots.latency_curve):
        assert [len(heights) for *_, heights, _ in lines_of(chart("results"))] == [2]
    ax = sb.plots.percentiles("results", "randread-4k-q4t1")
    ((_, across, heights, _),) = lines_of(ax)
    p99 = stored(sb.load(), "patched", "randread-4k-q4t1", "completion_latency_p99")["value"].item()
    assert (across[-1], heights[-1], ax.get_ylabel()) == (pytest.approx(2), pytest.approx(p99), "completion latency")
    with pytest.raises(sb.SpectrebenchError, match=r"no speed over time.*--status-interval"):
        sb.plots.over_time("results")


def test_what_is_absent_is_said(runs, monkeypatch):
    sb.import_files(FIXTURES / "crystaldiskmark-patched.txt", config="patched")
    with pytest.raises(sb.SpectrebenchError, match="not measured by fio"):
        sb.plots.percentiles("results")
    with pytest.raises(sb.SpectrebenchError, match="two queue depths"):
        sb.plots.depth_curve(runs.query("queue_depth == 1"))
    with pytest.raises(sb.SpectrebenchError, match="Choose from: randread-4k, randwrite-4k"):
        sb.plots.depth_curve(runs, pattern="read-1m")
    with pytest.raises(sb.SpectrebenchError, match="no test with 2 threads"):
        sb.plots.latency_curve(runs, threads=2)
    monkeypatch.setattr(Store, "opened", {})
    with pytest.raises(sb.SpectrebenchError, match="not at hand"):
        sb.plots.percentiles(runs, TEST)
    shutil.copytree(REVIEW, "partial")
    Path("partial", stored(runs, "patched", TEST, "iops")["raw"].iloc[0]).with_suffix(".log").unlink()
    assert "without 1 repeat that kept no log" in texts(sb.plots.over_time("partial", TEST))


def test_a_report_shows_the_charts_that_apply():
    def described(result):
        return [image["alt"] for image in BeautifulSoup(sb.report(result).read_text(), "html.parser").find_all("img")]

    assert len(described(sb.compare(REVIEW, "unpatched"))) == 5
    assert len(described(sb.compare(REVIEW, "unpatched", suite="apps"))) == 1
