"""Every chart is whole and legible, by the boxes and the colours of its texts."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from studies import simulate

import spectrebench as sb
from spectrebench import plots

LEVELS = {"nopti+nopcid": 1, "pti+pcid": 0.8, "pti+nopcid": 0.6, "nopti+pcid": 1.01}
REVIEW = sb.articles.example_store("review")
SHAPES = [f"randread-4k-q{depth}t{threads}" for depth in (1, 4, 32) for threads in (1, 8)]
TWELVE = [*SHAPES, "write-128k-q32t1", "pgbench-ro-prepared-s100", "redis-get-c50-p16", "tpch-q05-10g", "compile"]


def study(names, configs=2):
    """With the geometric mean, `TWELVE` makes 12 rows."""
    frame = simulate(np.random.default_rng(1), dict(list(LEVELS.items())[:configs]), 3, workloads=len(names))
    return frame.assign(workload=frame["workload"].map(lambda name: names[int(name[1:])]), host="db1", emulated=True)


def compared(frame):
    return sb.compare(frame, "nopti+nopcid")


CHARTS = {
    "ratios": lambda **given: plots.ratios(compared(study(TWELVE)), **given),
    "ratios of four configs": lambda **given: plots.ratios(compared(sb.articles.load("freebsd")), **given),
    "ratios of 12 rows and four configs": lambda **given: plots.ratios(compared(study(TWELVE, 4)), **given),
    "relative": lambda **given: plots.relative(compared(study(TWELVE)), floor=0.5, **given),
    "synthetic_vs_application": lambda **given: plots.synthetic_vs_application(compared(study(TWELVE[3:])), **given),
    "heatmap": lambda **given: plots.heatmap(compared(study(SHAPES)), **given),
    "shares": lambda **given: plots.shares(sb.compare(sb.articles.load("epyc"), "default"), **given),
    "interaction": lambda **given: plots.interaction(compared(sb.articles.load("freebsd")), **given),
    "entry_rate": lambda **given: plots.entry_rate(
        sb.compare(sb.load(sb.articles.example_store(), suite=["redis", "kernel"]), "nopti+noretpoline"), **given
    ),
    "bars": lambda **given: plots.bars(study(TWELVE[:6]), **given),
    "bars of 12 rows": lambda **given: plots.bars(study(TWELVE), **given),
    "geomeans": lambda **given: plots.geomeans(sb.articles.load("computerbase"), metric="duration", **given),
    "diskmark": lambda **given: plots.diskmark(study(TWELVE), **given),
    "depth_curve": lambda **given: plots.depth_curve(REVIEW, **given),
    "latency_curve": lambda **given: plots.latency_curve(REVIEW, **given),
    "percentiles": lambda **given: plots.percentiles(REVIEW, **given),
    "over_time": lambda **given: plots.over_time(REVIEW, **given),
    "boots": lambda **given: plots.boots(sb.articles.load("freebsd"), **given),
    "history": lambda **given: plots.history(sb.articles.example_history(), **given),
    "history by config": lambda **given: plots.history(study(TWELVE[:6], 4), order=list(LEVELS), **given),
}


def drawn_texts(ax):
    hidden = set()
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
        hidden |= {tick.label1 for tick in ticks if not (ax.axison and low <= tick.get_loc() <= high)}
    return [text for text in ax.findobj(Text) if text.get_visible() and text.get_text().strip() and text not in hidden]


def brightness(colour):
    return np.dot(to_rgb(colour), (0.3, 0.59, 0.11))


def faults(axes, room):
    """`room` is where their texts must lie, in pixels."""
    figure = axes[0].figure
    pixels = np.asarray(figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    boxes = {text: Text.get_window_extent(text) for ax in axes for text in drawn_texts(ax)}
    for text, box in boxes.items():
        if not (room.padded(1).contains(*box.p0) and room.padded(1).contains(*box.p1)):
            yield f"{text.get_text()!r} is cut"
            continue
        behind = np.median(pixels[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)].reshape(-1, 3), axis=0)
        if abs(brightness(text.get_color()) - brightness(behind)) < 0.3 or text.get_fontsize() < 7:
            yield f"{text.get_text()!r} is too faint or too small"
    upright = [text for text in boxes if text.get_rotation() % 90 == 0]
    for one, other in itertools.combinations(upright, 2):
        if boxes[one].padded(-1.5).overlaps(boxes[other].padded(-1.5)):
            yield f"{one.get_text()!r} overlaps {other.get_text()!r}"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["its own figure", "a dark grid"])
@pytest.mark.parametrize("name", CHARTS)
def test_a_chart_is_whole_and_legible(name, place):
    with plt.style.context("dark_background" if "dark" in place else "default"):
        if place == "its own figure":
            figure = CHARTS[name]().figure
            axes, room = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"], figure.bbox
        else:  # each of its cells is 7 by 4 inches
            figure, grid = plt.subplots(2, 2, figsize=(14, 8))
            axes, room = [CHARTS[name](ax=grid[1, 0])], figure.bbox.shrunk(0.5, 0.5)
        figure.canvas.draw()
    found = list(faults(axes, room))
    plt.close(figure)
    assert found == [] and axes[0].bbox.width > 150 and axes[0].bbox.height > 110


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_one_axes_of_7_by_4_inches_under_any_layout(layout):
    figure, ax = plt.subplots(figsize=(7, 4), layout=layout)
    CHARTS["ratios of four configs"](ax=ax).figure.canvas.draw()
    assert list(faults([ax], figure.bbox)) == []
    plt.close(figure)


def test_many_tests_are_wrapped_into_panels_that_fit_a_laptop():
    queries = sb.articles.load("vondra").query("host == 'e5-2620-v4' and workload.str.endswith('10g')")
    figure = plots.relative(sb.compare(queries, "noretpoline-nopti-nopcid"), floor=0.75).figure
    figure.canvas.draw()
    assert figure.get_figwidth() <= 10 and list(faults(figure.axes, figure.bbox)) == []
    assert sum(len(ax.get_xticklabels()) for ax in figure.axes) == 22 and "the axis starts at 75%" in " ".join(
        text.get_text() for text in figure.findobj(Text)
    )
    plt.close(figure)


def test_this_covers_every_chart():
    assert {name.split()[0] for name in CHARTS} == set(plots.__all__) - {"before_after", "largest_drop"}
