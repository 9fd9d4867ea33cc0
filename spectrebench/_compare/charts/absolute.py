"""Charts of the measured values themselves."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from spectrebench._compare.charts import colours, frames, style
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import Place, ShownBoots, ShownValues
from spectrebench._model.errors import InputError
from spectrebench._model.units import display_unit, show_change, show_number
from spectrebench._model.verdicts import CONFIDENCE
from spectrebench._model.words import joined, listing

# Where tests differ by more than this, the smallest would be a sliver on a common scale.
_COMMON_SCALE = 6


def _value_axis(unit: str, metric: str, largest: float, higher_is_better: bool) -> tuple[str, float]:
    """The axis label, and the divisor that goes with its unit."""
    shown_unit, divisor = display_unit(unit, largest, metric)
    quantity = "per second" if shown_unit == "/s" else shown_unit or "value"
    return f"{quantity} ({'higher' if higher_is_better else 'lower'} is better)", divisor


def _axis_of_bars(rows: pd.DataFrame) -> tuple[str, float]:
    first = rows["record"].iloc[0]
    metric = first.metric if all(one.metric == first.metric for one in rows["record"]) else ""
    label, divisor = _value_axis(first.unit, metric, rows["value"].max(), first.higher_is_better)
    return f"{label}, with {CONFIDENCE:.0%} intervals" if rows["ci_low"].notna().any() else label, divisor


def _changes(rows: pd.DataFrame, baseline: str | None, keys: list[str]) -> "pd.Series[float]":
    """Each value over the baseline's in the same test. NaN for the baseline itself, and where the two are unlike."""
    is_baseline = rows["config"] == baseline
    theirs = rows["value"].where(is_baseline).groupby([rows[key] for key in keys], dropna=False).transform("max")
    return (rows["value"] / theirs).mask(is_baseline | ~rows["is_comparable"])


def _horizontal_bars(rows: pd.DataFrame, baseline: str | None, canvas: Canvas, title: str, apart: str) -> Axes:
    """Draw values as horizontal bars.

    `rows` have a `section` and a `label`. Where values differ widely, each value of `apart` gets its own scale.
    """
    rows, labels, bold = style.in_sections(rows.assign(bold=False))
    palette = canvas.palette(rows["config"], baseline)
    ax = canvas.axes(9.5, 1.7 + len(labels) * canvas.row_height(labels, len(palette), 0.17))
    axis_label, divisor = _axis_of_bars(rows)
    limit = style.upper_limit(rows, "value")
    limits = rows[apart].map({name: style.upper_limit(part, "value") for name, part in rows.groupby(apart)})
    # With scales of their own, only the text beside the bars gives their values.
    has_texts = canvas.has_room_for(round(len(labels) * len(palette) / 0.84))
    own_scales = has_texts and limit > _COMMON_SCALE * limits.min()
    rows = rows.assign(stretch=limit / limits if own_scales else 1.0, change=_changes(rows, baseline, ["position"]))
    offsets, height = style.slots(len(palette), 0.84)
    for (config, colour), offset in zip(palette.items(), offsets, strict=True):
        part = rows[rows["config"] == config]
        heights, scales = part["position"] + offset, part["stretch"].to_numpy(float) / divisor
        for bar, stretch in zip(
            ax.barh(heights, part["value"] / divisor, height, color=colour), part["stretch"], strict=True
        ):
            bar.set_transform(Affine2D().scale(stretch, 1) + ax.transData)
        ax.errorbar(
            part["value"] * scales,
            heights,
            xerr=style.errors(part, "value", scales),
            fmt="none",
            color=colours.ink(),
            linewidth=0.7,
        )
        ends = (part["ci_high"].fillna(part["value"]) * scales).clip(upper=limit / divisor)
        shown = part if has_texts else part[:0]
        for value, change, end, at in zip(shown["value"], shown["change"], ends, heights, strict=False):
            text = joined(
                show_number(value / divisor), show_change(change) and f"({show_change(change)})", separator="  "
            )
            backing = {"facecolor": colours.paper(), "linewidth": 0, "pad": 0.5}
            ax.text(end + 0.01 * limit / divisor, at, text, va="center", fontsize=8, bbox=backing)
    ax.set(xlim=(0, 1.28 * limit / divisor), xlabel=axis_label)
    if own_scales:
        ax.set_xticks([])
    ax.grid(axis="x", color=colours.faint())
    canvas.label_rows(ax, labels, bold)
    notes = [
        has_texts and rows["change"].notna().any() and f"changes are in the value, against {baseline}",
        own_scales and "each test has its own scale",
    ]
    return canvas.finish(
        ax, title, phrases.marks(rows["record"]), palette, joined(*filter(None, notes), separator="; ")
    )


def bars(shown: ShownValues, canvas: Canvas) -> Axes:
    rows = canvas.of_device(frames.of_values(shown))
    rows = rows.iloc[np.lexsort((-rows["value"], pd.factorize(rows["name"])[0]))]
    drives, tests = frames.telling_parts(rows["place"]), rows["title"]
    rows = rows.assign(section=tests, label=drives) if any(drives) else rows.assign(section="", label=tests)
    what = listing(shown.metrics)
    title = f"{what.upper() if what in ('fps', 'tps', 'iops') else what.capitalize()} by test"
    return _horizontal_bars(rows, shown.baseline, canvas, title, apart="name")


def geomeans(shown: ShownValues, canvas: Canvas) -> Axes:
    rows = canvas.of_device(frames.of_values(shown))
    rows = rows.sort_values("value", ascending=not shown.values[0].higher_is_better)
    with_suites = (Place((*mean.place.parts, ("suite", mean.name))) for mean in rows["record"])
    names = [name or "all tests" for name in frames.telling_parts(with_suites)]
    title = f"Geometric mean of {listing(shown.metrics)}"
    return _horizontal_bars(rows.assign(section="", label=names), shown.baseline, canvas, title, "section")


def diskmark(shown: ShownValues, canvas: Canvas) -> Axes:
    rows, baseline = frames.of_values(shown), shown.baseline
    parts = rows["workload"].str.extract(r"^(?P<order>rand|)(?P<side>read|write)-(?P<shape>\w+-q\d+t\d+.*)")
    if (rows := rows.join(parts).dropna(subset="side")).empty:
        raise InputError("There are no read or write tests here. Run cdm6, or import CrystalDiskMark's results.")
    rows, place = canvas.one_place(rows)
    rows = rows.assign(
        test=rows["order"].map({"rand": "RND ", "": "SEQ "}) + rows["shape"].str.upper().str.replace("-", " "),
        change=_changes(rows, baseline, ["workload"]),
        best=rows.groupby("workload")["value"].transform("max"),
    )
    tests = sorted(
        set(rows["test"]), key=lambda name: (name[0] == "R", -np.prod([int(n) for n in re.findall(r"\d+", name)[:3]]))
    )
    sides = [side for side in ("read", "write") if side in set(rows["side"])]
    palette = canvas.palette(rows["config"], baseline)
    pitch, lines = len(tests) + 2.2, (len(palette) + 1) // 2
    panel_width = 1.3 + 1.3 * len(sides)
    ax = canvas.axes(1 + 2.6 * panel_width, 1.2 + 0.36 * pitch * lines)
    for number, (config, colour) in enumerate(palette.items()):
        corner = (number % 2 * panel_width, number // 2 * pitch)
        _diskmark_panel(ax, rows[rows["config"] == config], config, colour, corner, tests, sides)
    ax.set(xlim=(0, 2 * panel_width - 0.3), ylim=(lines * pitch - 0.7, -0.4))
    ax.set_axis_off()
    for text in ax.texts if canvas.ax else []:
        text.set_fontsize(7)
    return canvas.finish(
        ax,
        f"{' and '.join(sides).capitalize()}{place}",
        phrases.marks(rows["record"]),
        note="each bar is against the best config in that test",
    )


def _diskmark_panel(
    ax: Axes,
    rows: pd.DataFrame,
    config: str,
    colour: str,
    corner: tuple[float, float],
    tests: list[str],
    sides: Sequence[str],
) -> None:
    left, top = corner
    width, height = 1.25, 0.88
    cells = {(row["test"], row["side"]): row for row in rows.to_dict("records")}
    ax.text(left, top + 0.2, config, fontweight="bold", va="center")
    for line, test in enumerate(tests):
        ax.text(left, top + line + 1.85, test, va="center", fontsize=9)
    for column, side in enumerate(sides):
        x = left + 1.05 + 1.3 * column
        ax.text(x + width, top + 0.95, f"{side.capitalize()}, MB/s", ha="right", va="center", fontsize=9)
        for line, test in enumerate(tests):
            y, row = top + line + 1.4, cells.get((test, side))
            ax.add_patch(Rectangle((x, y), width, height, color=colours.faint(), alpha=0.5, linewidth=0))
            if row is None:
                ax.text(x + width - 0.03, y + 0.45, "not run", ha="right", va="center", fontsize=9)
                continue
            ax.add_patch(
                Rectangle((x, y), width * row["value"] / row["best"], height, color=colour, alpha=0.35, linewidth=0)
            )
            ax.text(x + 0.03, y + 0.45, show_change(row["change"]), va="center", fontsize=8)
            ax.text(
                x + width - 0.03,
                y + 0.45,
                f"{row['value'] / 1e6:,.1f}",
                ha="right",
                va="center",
                fontsize=11,
                fontweight="bold",
            )


def boots(shown: ShownBoots, canvas: Canvas) -> Axes:
    palette = canvas.palette(shown.repeats, shown.baseline)
    ax = canvas.axes(max(7.5, min(1.7 * len(palette), 13)), 4.4)
    largest = max(max(values) for samples in shown.repeats.values() for values in samples)
    axis_label, divisor = _value_axis(shown.unit, shown.metric, largest, shown.higher_is_better)
    for position, (config, colour) in enumerate(palette.items()):
        offsets, width = style.slots(len(shown.repeats[config]), 0.75)
        for values, offset in zip(shown.repeats[config], offsets + position, strict=True):
            heights = np.array(values) / divisor
            ax.plot(np.full(len(values), offset), heights, "o", color=colour, alpha=0.7, ms=7, markeredgewidth=0)
            mean = np.exp(np.log(heights).mean())
            ax.hlines(mean, offset - 0.4 * width, offset + 0.4 * width, color=colours.ink(), linewidth=1)
    ax.set_ylabel(axis_label)
    key = f"A column for each {shown.sample or 'boot'}: points are repeats, and the dash is their mean"
    ax.set_xlabel(canvas.wrapped(key, 80))
    ax.grid(axis="y", color=colours.faint())
    style.label_columns(ax, list(palette))
    return canvas.finish(ax, shown.title, shown.marks, note="" if shown.sample else "boots not known")
