"""Charts, read back from what was drawn."""

import itertools

import matplotlib
import matplotlib.pyplot as plt
import pytest
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from studies import simulate
from support import table

import spectrebench as sb
from spectrebench import plots
from spectrebench._compare.charts.style import _installed_fallbacks

SQUARE = {"a": {"x": 0, "y": 0}, "b": {"x": 1, "y": 0}, "c": {"x": 0, "y": 1}, "d": {"x": 1, "y": 1}}
GRID = {"w0": "randread-4k-q1t1", "w1": "randread-4k-q4t1", "w2": "randread-4k-q1t2", "w3": "app"}
CHARTS = {
    **{
        name: lambda frame, name=name, **given: getattr(plots, name)(frame, **given)
        for name in ("bars", "geomeans", "diskmark", "history", "boots")
    },
    **{
        name: lambda frame, name=name, **given: getattr(plots, name)(sb.compare(frame, "a"), **given)
        for name in ("ratios", "relative", "heatmap", "synthetic_vs_application")
    },
    **{
        name: lambda frame, name=name, **given: getattr(plots, name)(sb.compare(frame, "a"), SQUARE, **given)
        for name in ("shares", "interaction")
    },
}


@pytest.fixture(autouse=True)
def closing():
    yield
    plt.close("all")


@pytest.fixture
def frame(rng):
    frame = simulate(rng, {"a": 1, "b": 0.8, "c": 0.9, "d": 0.6}, 3)
    return frame.assign(workload=frame["workload"].map(GRID))


def texts(ax):
    return " ".join(" ".join(text.get_text().split()) for text in ax.findobj(Text))


@pytest.mark.parametrize("name", CHARTS)
def test_every_chart_uses_its_axes_marks_its_data_and_keeps_the_style(frame, name):
    before, ax = dict(matplotlib.rcParams), plt.subplots()[1]
    assert CHARTS[name](frame.assign(emulated=True), ax=ax) is ax
    assert "emulated, not hardware; simulated data" in texts(ax)
    assert dict(matplotlib.rcParams) == before


def test_ratios_and_intervals_are_where_the_table_says(frame):
    result = sb.compare(frame[frame["config"].isin(["a", "b"])], "a")
    points, _, (lines,) = result.plot().containers[0]
    assert list(points.get_xdata()) == pytest.approx(list(100 * result.table["ratio"]))
    assert [segment[0, 0] for segment in lines.get_segments()] == pytest.approx(list(100 * result.table["ci_low"]))


def test_bars_are_the_published_values():
    ax = plots.bars(frame := sb.articles.load("computerbase"), metric="throughput")
    assert sorted(bar.get_width() for bar in ax.patches) == pytest.approx(
        sorted(frame.query("unit == 'B/s'")["value"] / 1e6)
    )
    assert "MB/s" in ax.get_xlabel() and "published figures from ComputerBase, April 2018" in texts(ax)
    with pytest.warns(sb.SpectrebenchWarning, match=r"one unit, so this one leaves out .* metric="):
        plots.bars(frame)


def test_of_mixed_units_a_chart_draws_that_of_most_tests(rng):
    frame = simulate(rng, {"a": 1, "b": 0.5}, 3, workloads=3)
    first, *others = frame["workload"].unique()
    with pytest.warns(sb.SpectrebenchWarning, match=f"leaves out {first}\\."):
        ax = plots.bars(frame.assign(unit=frame["unit"].where(frame["workload"] != first, "s")))
    assert len(ax.patches) == 2 * len(others)


@pytest.mark.parametrize("length", [10, 13, 16])
def test_level_labels_do_not_touch_beside_a_long_legend(rng, length):
    frame = simulate(rng, {"nopti+noretpoline": 1, "pti+retpoline": 0.8}, 3)
    ax = plots.relative(sb.compare(frame.assign(workload=frame["workload"].str.rjust(length, "p")), "pti+retpoline"))
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent().padded(2) for label in ax.get_xticklabels() if not label.get_rotation()]
    assert boxes or length > 10
    assert not any(one.overlaps(other) for one, other in itertools.pairwise(boxes))


@pytest.mark.parametrize("name", ["bars", "history", "ratios", "relative"])
def test_an_interval_that_runs_off_the_chart_is_marked(name):
    def note(spread):
        rows = [(config, f"{config}{n}", "w", 100 * spread**n) for config in "ab" for n in range(3)]
        return "go on beyond it" in texts(CHARTS[name](table(rows)))

    assert note(2) and not note(1.01)


def test_shares_have_the_sign_of_their_labels(frame):
    ax = CHARTS["shares"](frame)
    assert ax.patches[-1].get_width() < -20 and f"{ax.patches[-1].get_width():.1f}%" in texts(ax)


def test_a_wrong_name_among_the_colours_is_refused(frame):
    result = sb.compare(frame, "a")
    assert result.plot(title="Mine", colours={"b": "red"}).get_title() == "Mine"
    for name in set(CHARTS) - {"heatmap"}:
        with pytest.raises(sb.SpectrebenchError, match="colours names patchd, which this chart lacks"):
            CHARTS[name](frame, colours={"patchd": "red"})


def test_bars_give_no_change_between_unlike_sides(frame):
    assert "%)" in texts(plots.bars(frame, baseline="a"))
    assert "%)" not in texts(plots.bars(frame.assign(size=1 + (frame["config"] == "a")), baseline="a"))


def test_a_config_keeps_its_colour_whatever_was_drawn_before(frame):
    def colours(part):
        legend = plots.bars(part).get_legend()
        return {
            text.get_text(): patch.get_facecolor()
            for text, patch in zip(legend.get_texts(), legend.get_patches(), strict=True)
        }

    everything = colours(frame)
    assert len(set(everything.values())) == 4
    colours(frame.assign(config=frame["config"].map({"a": "d", "b": "x", "c": "y", "d": "z"})))
    assert (
        colours(frame) == everything and colours(frame[frame["config"].isin(["a", "b"])]).items() <= everything.items()
    )


@pytest.mark.filterwarnings("error:Glyph")
def test_labels_come_out_as_typed_even_in_a_font_installed_after_matplotlib(rng, monkeypatch):
    monkeypatch.setattr(fontManager, "ttflist", [font for font in fontManager.ttflist if "DejaVu" in font.name])
    _installed_fallbacks.cache_clear()
    names = [r"$\bad{$", "_<b>", "対策済み"]
    ax = sb.compare(simulate(rng, dict.fromkeys(["a", *names], 1), 2), "a").plot()
    ax.figure.canvas.draw()
    assert {text.get_text() for text in ax.get_legend().get_texts()} == set(names)
    _installed_fallbacks.cache_clear()
