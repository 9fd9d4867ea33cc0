"""Charts of one fio test in depth: its tail of latency, and its speed through each repeat."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from spectrebench._compare.charts import colours, curves
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view.records import ShownSpeeds, ShownTails
from spectrebench._model.verdicts import CONFIDENCE

_LABELLED_PERCENTILES = (50, 90, 99, 99.9, 99.99)
_MOST_NUMBERED_REPEATS = 12


def _nines(percentile: float) -> float:
    """A scale on which each further nine takes the same room."""
    return -math.log10(1 - percentile / 100)


def percentiles(shown: ShownTails, canvas: Canvas) -> Axes:
    palette = canvas.palette((config for config, _ in shown.lines), shown.baseline)
    directions = sorted({direction for _, direction in shown.lines})
    dashes: dict[str, Any] = dict(zip(directions, ("-", "--", ":"), strict=False))
    ax = canvas.axes(7.5, 4.6)
    for (config, direction), line in shown.lines.items():
        values = list(line.values())
        drawn = {**curves.LINE, "color": palette[config], "linestyle": dashes[direction]}
        ax.errorbar(list(map(_nines, line)), curves.centres(values), curves.errors(values), **drawn)
    values = [value for line in shown.lines.values() for value in line.values()]
    curves.latency_axis(ax, values)
    labels = ["median" if percentile == 50 else f"{percentile:g}" for percentile in _LABELLED_PERCENTILES]
    ax.set_xticks(list(map(_nines, _LABELLED_PERCENTILES)), labels)
    ax.set(xlim=(0.15, 4.15), xlabel=curves.with_intervals("Percentile.", values))
    ax.set_ylabel("completion latency" if shown.is_of_completion else "latency", fontsize=9)
    ax.tick_params(labelsize=9)
    ax.grid(color=colours.faint())
    legend: dict[str, str | Artist] = dict(palette)
    if len(directions) > 1:
        legend |= {f"{name}s": Line2D([], [], color=colours.ink(), linestyle=dashes[name]) for name in directions}
    return canvas.finish(ax, f"Latency by percentile: {shown.title}", [*curves.evidence(values), *shown.notes], legend)


def over_time(shown: ShownSpeeds, canvas: Canvas) -> Axes:
    """The repeats stand side by side, so that a fall shows whether it comes within them or between them."""
    palette = canvas.palette(shown.repeats, shown.baseline)
    every = [repeat for repeats in shown.repeats.values() for repeat in repeats]
    length, count = max(seconds[-1] for seconds, _ in every), max(map(len, shown.repeats.values()))
    pitch = 1.04 * length
    ax = canvas.axes(9, 4.4)
    for config, colour in palette.items():
        for number, (seconds, speeds) in enumerate(shown.repeats[config]):
            middles = (np.array(seconds) + np.array([0, *seconds[:-1]])) / 2
            ax.plot(number * pitch + middles, speeds, color=colour, linewidth=1.4)
    for mean in shown.means:
        ax.axhline(mean.value, color=palette[mean.config], linewidth=0.8, linestyle="--")
        if mean.ci_low > 0:
            ax.axhspan(mean.ci_low, min(mean.ci_high, 1e3 * mean.value), color=palette[mean.config], alpha=0.12, lw=0)
    largest = max(max(speeds) for _, speeds in every)
    ax.set_ylabel(curves.speed_axis(ax, "y", "B/s", "throughput", largest), fontsize=9)
    ax.set_xlim(0, count * pitch)
    ax.tick_params(labelsize=9)
    ax.grid(axis="y", color=colours.faint())
    key = _number_the_repeats(ax, count, pitch, length) if count > 1 else "Seconds."
    if shown.means:
        has_bands = any(mean.ci_low > 0 for mean in shown.means)
        key += f" Dashes are the means{f', and bands their {CONFIDENCE:.0%} intervals' if has_bands else ''}."
    ax.set_xlabel(key)
    return canvas.finish(ax, f"Throughput over time: {shown.title}", shown.notes, palette)


def _number_the_repeats(ax: Axes, count: int, pitch: float, length: float) -> str:
    """Returns what the axis then shows."""
    numbered = range(0, count, math.ceil(count / _MOST_NUMBERED_REPEATS))
    ax.set_xticks([(number + 0.5) * pitch for number in numbered], [str(number + 1) for number in numbered])
    ax.tick_params(axis="x", length=0)
    for number in range(1, count):
        ax.axvline(number * pitch - (pitch - length) / 2, color=colours.faint(), linewidth=0.8, zorder=0)
    return f"Each config's repeats in the order of measuring, {float(f'{length:.2g}'):g} s each."
