"""Loss against the rate at which a workload enters the kernel."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, PercentFormatter

from spectrebench._compare.charts import colours, frames, style
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import View
from spectrebench._model.errors import InputError
from spectrebench._model.words import listing

_LINE_INCHES = 0.2


def entry_rate(view: View, config: str | None, canvas: Canvas) -> Axes:
    """Every workload is named in a column at the side, in the order of its loss, so that no names collide."""
    rows = frames.of_tests(view.tests)
    rows["entry_rate"] = [row.entry_rate for row in rows["record"]]
    rows = canvas.of_device(rows[rows["entry_rate"] > 0])
    if rows.empty:
        raise InputError(
            "No workload has an entry rate. It is counted by `run` and `experiment`, with perf and as root."
        )
    config = config or str(rows.groupby("config")["ratio"].median().idxmin())
    if config not in set(rows["config"]):
        raise InputError(f"No workload has an entry rate under {config}. Choose from: {listing(rows['config'], 20)}.")
    rows = rows[rows["config"] == config]
    hosts = rows.assign(place=[place.without("device") for place in rows["place"]])
    rows, place = replace(canvas, device=None).one_place(hosts)
    rows = rows.assign(
        loss=100 * (1 - rows["ratio"]), where=frames.telling_parts(row.place for row in rows["record"])
    ).sort_values("loss")
    twice = rows["label"].duplicated(keep=False)
    style.require_drawable(len(rows))
    named = rows if canvas.has_room_for(round(1.1 * len(rows))) and not canvas.narrow else rows[:0]
    ax = canvas.axes(9.5, max(4.6, 1.9 + _LINE_INCHES * len(named)))
    colour = canvas.palette(view.configs, view.baseline)[config]
    errors = style.errors(rows, "ratio", 100)[::-1]
    ax.errorbar(rows["entry_rate"], rows["loss"], errors, fmt="o", color=colour, elinewidth=0.8)
    heights = (np.arange(len(rows)) + 0.5) / len(rows)
    for row, is_twice, height in zip(named.to_dict("records"), twice, heights, strict=False):
        ax.annotate(
            f"{row['label']}, {row['where']}" if is_twice and row["where"] else row["label"],
            xy=(row["entry_rate"], row["loss"]),
            xytext=(1.03, height),
            textcoords=ax.transAxes,
            va="center",
            fontsize=8,
            arrowprops={"arrowstyle": "-", "color": "#b8b8b8", "linewidth": 0.5, "relpos": (0, 0.5), "shrinkB": 4},
        )
    ax.axhline(0, color=colours.ink(), linewidth=1)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(FuncFormatter(lambda rate, _: f"{rate:,.0f}"))
    ax.xaxis.set_minor_formatter(FuncFormatter(lambda *_: ""))
    ax.tick_params(axis="x", labelrotation=30 if canvas.narrow or canvas.ax else 0, labelsize=9)
    ax.set_xlim(
        10 ** np.floor(np.log10(rows["entry_rate"].min())), 10 ** np.ceil(np.log10(rows["entry_rate"].max() * 1.05))
    )
    ax.set_ylim(min(rows["loss"].min() - 10, -3), min(max(rows["loss"].max() * 1.25, 5), 100))
    ax.yaxis.set_major_formatter(PercentFormatter(decimals=0))
    ax.set_xlabel(canvas.wrapped("System calls, context switches and page faults for each CPU-second", 70))
    ax.set_ylabel(f"Loss, with {phrases.percent(view.confidence)} intervals")
    ax.grid(color=colours.faint())
    return canvas.finish(
        ax, f"Loss by kernel entries: {config} against {view.baseline}{place}", phrases.marks(rows["record"])
    )
