"""Charts of the measured values themselves."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from spectrebench._comparison import compare
from spectrebench._errors import InputError
from spectrebench._stats.analysis import DEFAULT_BY, prepared
from spectrebench._stats.levels import CONFIDENCE, levels, one_metric
from spectrebench._stats.series import natural
from spectrebench._text import listing
from spectrebench._units import display_unit, show_number
from spectrebench.plots import _style as style


def _configs(rows: pd.DataFrame) -> list[str]:
    return sorted(map(str, rows["config"].unique()), key=lambda name: (name != "unpatched", natural(name)))


def _value_axis(rows: pd.DataFrame) -> tuple[str, float]:
    """The axis label, and the divisor that goes with its unit."""
    unit, divisor = display_unit(str(rows["unit"].iloc[0]), rows["value"].max())
    better = "higher" if rows["higher_is_better"].iloc[0] else "lower"
    intervals = f", with {CONFIDENCE:.0%} intervals" if "ci_low" in rows and rows["ci_low"].notna().any() else ""
    return f"{'per second' if unit == '1/s' else unit or 'value'} ({better} is better){intervals}", divisor


def _horizontal_bars(
    rows: pd.DataFrame, sections: Sequence[str], names: Sequence[str], ax: Axes | None, title: str
) -> Axes:
    rows = rows.assign(section=sections, label=names, bold=False)
    rows, labels, bold = style.in_sections(rows)
    palette = style.colours(_configs(rows))
    ax = style.axes(ax, 9, 1.5 + len(labels) * style.row_height(labels, len(palette), 0.15))
    axis_label, divisor = _value_axis(rows)
    limit = style.upper_limit(rows, "value") / divisor
    offsets, height = style.slots(len(palette), 0.84)
    for (config, colour), offset in zip(palette.items(), offsets, strict=True):
        own = rows[rows["config"] == config]
        heights, values = own["position"] + offset, own["value"] / divisor
        ax.barh(heights, values, height, color=colour)
        ax.errorbar(
            values, heights, xerr=style.errors(own, "value", 1 / divisor), fmt="none", color=style.INK, linewidth=0.7
        )
        ends = (own["ci_high"].fillna(own["value"]) / divisor).clip(upper=limit)
        for value, end, at in zip(values, ends, heights, strict=True):
            backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
            ax.text(end + 0.01 * limit, at, show_number(value), va="center", fontsize=8, bbox=backing)
    ax.set(xlim=(0, 1.12 * limit), xlabel=axis_label)
    ax.grid(axis="x", color=style.FAINT)
    style.label_rows(ax, labels, bold)
    return style.finish(ax, title, rows, palette)


def bars(measurements: pd.DataFrame, *, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Horizontal bars of each config's value for each drive, grouped by test."""
    frame = one_metric(measurements, metric)
    rows = levels(frame)
    order = {str(name): place for place, name in enumerate(frame["workload"].unique())}
    rows = rows.iloc[np.lexsort((-rows["value"], rows["workload"].map(order)))]
    drives = style.places(rows, DEFAULT_BY)
    tests = rows["workload"].tolist()
    sections, names = (tests, drives) if any(drives) else (drives, tests)
    return _horizontal_bars(rows, sections, names, ax, f"{listing(frame['metric'].unique())} by test".capitalize())


def geomeans(measurements: pd.DataFrame, *, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Each drive's geometric mean over the tests that all its configs share."""
    frame = one_metric(measurements, metric)
    rows = levels(frame, overall=True)
    rows = rows.sort_values("value", ascending=not rows["higher_is_better"].iloc[0])
    names = [place or "all tests" for place in style.places(rows, [*DEFAULT_BY, "workload"])]
    return _horizontal_bars(rows, [""] * len(rows), names, ax, f"Geometric mean of {listing(frame['metric'].unique())}")


def diskmark(measurements: pd.DataFrame, *, device: str | None = None, ax: Axes | None = None) -> Axes:
    """CrystalDiskMark's read and write panel for each config, on one drive: by default the fullest."""
    rows = levels(one_metric(measurements, "throughput"))
    parts = rows["workload"].str.extract(r"^(?P<order>rand|)(?P<side>read|write)-(?P<shape>\w+-q\d+t\d+.*)")
    if (rows := rows.join(parts).dropna(subset="side")).empty:
        raise InputError("There are no read or write tests here. Run cdm6, or import CrystalDiskMark's results.")
    rows, place = style.one_place(rows, DEFAULT_BY, device)
    rows = rows.assign(
        test=rows["order"].map({"rand": "RND ", "": "SEQ "}) + rows["shape"].str.upper().str.replace("-", " ")
    )
    tests = sorted(
        set(rows["test"]), key=lambda name: (name[0] == "R", -np.prod([int(n) for n in re.findall(r"\d+", name)[:3]]))
    )
    palette = style.colours(_configs(rows))
    pitch, lines = len(tests) + 2.2, (len(palette) + 1) // 2
    ax = style.axes(ax, 9.5, 0.9 + 0.36 * pitch * lines)
    for number, (config, colour) in enumerate(palette.items()):
        left, top = number % 2 * 3.3, number // 2 * pitch
        ax.text(left, top + 0.2, config, fontweight="bold", va="center")
        for column, side in enumerate(("read", "write"), 1):
            ax.text(left + column + 0.92, top + 0.95, f"{side.capitalize()}, MB/s", ha="right", va="center", fontsize=9)
        for line, test in enumerate(tests):
            ax.text(left, top + line + 1.85, test, va="center", fontsize=9)
        for row in rows[rows["config"] == config].to_dict("records"):
            x, y = left + 1 + (row["side"] == "write"), top + tests.index(row["test"]) + 1.4
            best = rows.loc[rows["workload"] == row["workload"], "value"].max()
            ax.add_patch(Rectangle((x, y), 0.95, 0.88, color=style.FAINT, alpha=0.5, linewidth=0))
            ax.add_patch(Rectangle((x, y), 0.95 * row["value"] / best, 0.88, color=colour, alpha=0.45, linewidth=0))
            ax.text(
                x + 0.92,
                y + 0.45,
                f"{row['value'] / 1e6:,.1f}",
                ha="right",
                va="center",
                fontsize=12,
                fontweight="bold",
            )
    ax.set(xlim=(0, 6.3), ylim=(lines * pitch - 0.7, -0.4))
    ax.set_axis_off()
    return style.finish(ax, f"Read and write{place}", rows, note="each bar is against the best config in that test")


def history(measurements: pd.DataFrame, *, order: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Each workload over successive updates, as a percentage of the first. `order` lists the configs."""
    timed = measurements.sort_values("time", kind="stable") if "time" in measurements else measurements
    order = list(order or map(str, timed["config"].unique()))
    if unknown := set(order) - set(map(str, measurements["config"].unique())):
        raise InputError(
            f"There is no config {listing(unknown)}. Choose from: {listing(measurements['config'].unique())}."
        )
    result = compare(measurements[measurements["config"].astype(str).isin(order)], order[0])
    rows = result.table[result.table["primary"] & result.table["ratio"].notna()]
    names = zip(rows["workload"], rows["variant"].fillna(""), style.places(rows, result.by), strict=True)
    rows = rows.assign(line=[", ".join(filter(None, parts)) for parts in names], step=rows["config"].map(order.index))
    style.require_drawable(count := rows["line"].nunique())
    ax = style.axes(ax, 9, max(4.5, 1.2 + 0.24 * count))
    lines = rows.sort_values("step").groupby("line")
    for number, ((name, own), offset) in enumerate(zip(lines, style.slots(count, 0.2)[0], strict=True)):
        colour, marker = style.PALETTE[number % 9], "osD^vP"[number % 6]
        ax.plot([0, *own["step"] + offset], [100, *100 * own["ratio"]], marker=marker, color=colour, label=f" {name}")
        ax.errorbar(
            own["step"] + offset,
            100 * own["ratio"],
            style.errors(own, "ratio", 100),
            fmt="none",
            color=colour,
            linewidth=0.7,
        )
    ax.axhline(100, color=style.INK, linewidth=1)
    ax.set_ylim(max(0, ax.get_ylim()[0]), 103 * max(1, style.upper_limit(rows, "ratio")))
    ax.set_ylabel(style.wrapped(f"Performance, % of {order[0]}", 36))
    ax.grid(axis="y", color=style.FAINT)
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    style.label_columns(ax, order, beside_legend=True)
    return style.finish(ax, "Results over successive updates", rows)


def boots(
    measurements: pd.DataFrame, workload: str | None = None, *, device: str | None = None, ax: Axes | None = None
) -> Axes:
    """One workload's values as points, in a column for each boot, with each boot's geometric mean."""
    frame = prepared(measurements, None)
    frame = frame[frame["primary"].astype(bool) & (frame["value"] > 0)]
    names = frame["workload"].astype(str)
    style.require_drawable(min(len(names), 1))
    workload = workload or str(names.iloc[0])
    if not (names == workload).any():
        raise InputError(f"There is no workload {workload!r}. Choose from: {listing(names.unique(), 12)}.")
    absent = dict.fromkeys({"boot", "block", *DEFAULT_BY} - set(frame.columns))
    rows, place = style.one_place(frame[names == workload].assign(**absent), DEFAULT_BY, device)
    palette = style.colours(_configs(rows))
    ax = style.axes(ax, max(7.5, 1.7 * len(palette)), 4.2)
    axis_label, divisor = _value_axis(rows)
    for position, (config, colour) in enumerate(palette.items()):
        turns = rows[rows["config"].astype(str) == config].groupby(["block", "boot"], dropna=False, observed=True)
        offsets, width = style.slots(turns.ngroups, 0.75)
        for (_, own), offset in zip(turns, offsets + position, strict=True):
            values = own["value"] / divisor
            ax.plot(np.full(len(own), offset), values, "o", color=colour, alpha=0.7, ms=8, markeredgewidth=0)
            ax.hlines(
                np.exp(np.log(values).mean()), offset - 0.4 * width, offset + 0.4 * width, color=style.INK, linewidth=1
            )
    ax.set(ylabel=axis_label, xlabel="A column for each boot: points are repeats, and the dash is their mean")
    ax.grid(axis="y", color=style.FAINT)
    style.label_columns(ax, list(palette))
    return style.finish(ax, f"{workload}{place}", rows, note="boots not known" * bool(rows["boot"].isna().any()))
