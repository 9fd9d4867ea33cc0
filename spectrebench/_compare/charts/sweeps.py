"""Charts of a sweep over queue depths. Each pattern of access has a panel."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from matplotlib.axes import Axes

from spectrebench._compare.charts import colours, curves
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view.records import ShownSweep, SweepPoint
from spectrebench._model.errors import InputError
from spectrebench._model.words import counted, joined, listing

_Key = TypeVar("_Key", bound=Hashable)
_MOST_PANELS = 4
# The room between one count of threads and the next, as a share of the room that each has.
_GAP = 0.3
_LATENCIES = {"mean": "mean latency", "p99": "99th percentile", "p999": "99.9th percentile"}


def _by(points: Iterable[SweepPoint], key: Callable[[SweepPoint], _Key]) -> dict[_Key, list[SweepPoint]]:
    """Points in groups, each in the order of depth."""
    groups = defaultdict(list)
    for point in points:
        groups[key(point)].append(point)
    return {name: sorted(own, key=lambda point: point.depth) for name, own in groups.items()}


def _panels(shown: ShownSweep, canvas: Canvas, pattern: str | None) -> tuple[list[list[SweepPoint]], str, str]:
    """Each panel's points, on one drive. Also that drive's name, and what to say of the patterns that found no room."""
    if not shown.points:
        raise InputError("No storage test here was measured at two queue depths or more. Run the suite sweep or anvil.")
    places = Counter(point.any_value.place for point in shown.points)
    place = max(canvas.chosen_places(places), key=places.__getitem__)
    patterns = _by((point for point in shown.points if point.any_value.place == place), lambda point: point.pattern)
    if pattern is not None and pattern not in patterns:
        raise InputError(f"There is no sweep of {pattern!r}. Choose from: {listing(patterns, 12)}.")
    panels = [patterns[pattern]] if pattern else sorted(patterns.values(), key=len, reverse=True)
    room = 1 if canvas.ax else _MOST_PANELS
    left_out = listing((points[0].title for points in panels[room:]), 3)
    return panels[:room], str(place), left_out and f"not shown: {left_out}"


def _titled(axes: list[Axes], panels: list[list[SweepPoint]], what: str, place: str) -> str:
    """Name each panel, where there are several. Returns the chart's title."""
    for ax, points in zip(axes, panels, strict=True):
        ax.grid(color=colours.faint())
        ax.tick_params(labelsize=9)
        label = joined(points[0].title if len(panels) > 1 else "", ax.get_ylabel(), separator="\n")
        ax.set_ylabel(label, fontsize=9)
    return joined(joined(what, "" if len(panels) > 1 else panels[0][0].title, separator=": "), place, separator=" on ")


def depth_curve(shown: ShownSweep, canvas: Canvas, metric: str, pattern: str | None = None) -> Axes:
    panels, place, left_out = _panels(shown, canvas, pattern)
    points = [point for panel in panels for point in panel]
    palette = canvas.palette((point.any_value.config for point in points), shown.baseline)
    threads, depths = sorted({point.threads for point in points}), sorted({point.depth for point in points})
    width = math.log2(depths[-1] / depths[0])

    def across(count: int, depth: int) -> float:
        """Each count of threads has a part of the axis to itself, so that all share one scale."""
        return threads.index(count) * (1 + _GAP) + math.log2(depth / depths[0]) / width

    axes = canvas.panels(len(panels), min(5.5 + 1.1 * len(threads), 13), 1.5 + 2.6 * len(panels))
    for ax, panel in zip(axes, panels, strict=True):
        for (config, count), line in _by(panel, lambda point: (point.any_value.config, point.threads)).items():
            values = [point.values[metric] for point in line]
            at = [across(count, point.depth) for point in line]
            ax.errorbar(at, curves.centres(values), curves.errors(values), color=palette[config], **curves.LINE)
        values = [point.values[metric] for point in panel]
        ax.set_ylabel(curves.speed_axis(ax, "y", values[0].unit, metric, curves.extent(values)[1]))
        _label_depths(ax, threads, depths, across)
    values = [point.values[metric] for point in points]
    each = f", with {counted(threads[0], 'thread')}." if len(threads) == 1 else " of each thread."
    axes[-1].set_xlabel(curves.with_intervals(f"Queue depth{each}", values))
    title = _titled(axes, panels, f"{'IOPS' if metric == 'iops' else 'Throughput'} by queue depth", place)
    return canvas.finish(axes[0], title, curves.evidence(values), palette, left_out)


def _label_depths(ax: Axes, threads: list[int], depths: list[int], across: Callable[[int, int], float]) -> None:
    # Each figure takes about a quarter of an inch.
    room = max(int(3.4 * ax.figure.bbox.width / ax.figure.dpi * ax.get_position().width / len(threads) / (1 + _GAP)), 2)
    labelled = depths[:: math.ceil(len(depths) / room)]
    ticks = [(count, depth) for count in threads for depth in labelled]
    ax.set_xticks([across(*tick) for tick in ticks], [str(depth) for _, depth in ticks])
    ax.set_xlim(-_GAP / 2, across(threads[-1], depths[-1]) + _GAP / 2)
    if len(threads) > 1:
        middles = [across(count, depths[0]) + 0.5 for count in threads]
        names = [counted(count, "thread") if room > 2 else f"T{count}" for count in threads]
        ax.xaxis.remove_overlapping_locs = False
        ax.set_xticks(middles, names, minor=True, fontweight="bold")
        ax.tick_params(axis="x", which="minor", length=0, pad=20, labelsize=9)
        for middle in middles[1:]:
            ax.axvline(middle - (1 + _GAP) / 2, color=colours.GREY, linewidth=0.6)


def latency_curve(
    shown: ShownSweep, canvas: Canvas, metric: str, pattern: str | None = None, threads: int | None = None
) -> Axes:
    panels, place, left_out = _panels(shown, canvas, pattern)
    counts = Counter(sorted(point.threads for panel in panels for point in panel))
    if threads is not None and threads not in counts:
        raise InputError(f"This sweep has no test with {counted(threads, 'thread')}. Choose from: {listing(counts)}.")
    threads = threads or counts.most_common(1)[0][0]
    panels = list(filter(None, ([point for point in panel if point.threads == threads] for panel in panels)))
    palette = canvas.palette((point.any_value.config for panel in panels for point in panel), shown.baseline)
    axes = canvas.panels(len(panels), 7.5, 1.5 + 2.8 * len(panels))
    for ax, panel in zip(axes, panels, strict=True):
        for config, line in _by(panel, lambda point: point.any_value.config).items():
            speeds, latencies = ([point.values[name] for point in line] for name in ("iops", metric))
            ends = curves.errors(latencies), curves.errors(speeds)
            ax.errorbar(curves.centres(speeds), curves.centres(latencies), *ends, color=palette[config], **curves.LINE)
        curves.speed_axis(ax, "x", "1/s", "iops", 1.08 * curves.extent([point.values["iops"] for point in panel])[1])
        curves.latency_axis(ax, [point.values[metric] for point in panel])
        ax.set_ylabel(_LATENCIES.get(metric.rpartition("latency_")[2], metric))
        _mark_depths(ax, panel, metric)
    values = [value for panel in panels for point in panel for value in point.values.values()]
    key = f"IOPS, with {counted(threads, 'thread')}. Q is the queue depth."
    axes[-1].set_xlabel(curves.with_intervals(key, values))
    title = _titled(axes, panels, "Latency by IOPS", place)
    return canvas.finish(axes[0], title, curves.evidence(values), palette, left_out)


def _mark_depths(ax: Axes, panel: list[SweepPoint], metric: str) -> None:
    """A dotted line ties the configs' points of one depth together, and the fastest carries its name."""
    for depth, same in _by(panel, lambda point: point.depth).items():
        places = sorted((point.values["iops"].value, point.values[metric].value) for point in same)
        ax.plot(*zip(*places, strict=True), linestyle=":", linewidth=0.9, color=colours.GREY, zorder=1)
        ax.annotate(f"Q{depth}", places[-1], xytext=(4, -3), textcoords="offset points", fontsize=8, va="top")
