"""Charts of performance as a percentage of the baseline's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from spectrebench._compare.charts import colours, frames, style
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import ShownRow, View
from spectrebench._compare.view.titles import readable
from spectrebench._model.errors import InputError
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Verdict
from spectrebench._model.words import joined, listing


def axis_label(view: View, rows: pd.DataFrame) -> str:
    label = f"Performance, % of {view.baseline}"
    return f"{label}, with {phrases.percent(view.confidence)} intervals" if rows["ci_low"].notna().any() else label


def _title(view: View, rows: pd.DataFrame) -> str:
    configs = rows["config"].unique()
    return f"{configs[0] if len(configs) == 1 else 'Each config'} against {view.baseline}"


def star_note(rows: pd.DataFrame) -> str:
    return phrases.star_note(row.finding for row in rows["record"]).lower().removesuffix(".")


def forest(view: View, rows: pd.DataFrame, canvas: Canvas, title: str) -> Axes:
    """Draw ratios as points with their intervals.

    `rows` have a `section`, a `label` and `bold`. An inconclusive one is drawn hollow.
    """
    rows, labels, bold = style.in_sections(rows)
    rows["is_inconclusive"] = [row.finding.verdict is Verdict.INCONCLUSIVE for row in rows["record"]]
    palette = canvas.palette(view.configs, view.baseline)
    palette = {config: colour for config, colour in palette.items() if config in set(rows["config"])}
    marks_in_row = int(rows.groupby("position").size().max())
    ax = canvas.axes(9, 1.9 + len(labels) * canvas.row_height(labels, marks_in_row, 0.18))
    offsets = style.slots(len(palette), 0.75)[0] if marks_in_row > 1 else np.zeros(len(palette))
    for (config, colour), offset in zip(palette.items(), offsets, strict=True):
        for is_mean, part in rows[rows["config"] == config].groupby("bold"):
            heights = part["position"] + offset
            marker, size = ("D", 7) if is_mean else ("o", 6)
            ax.errorbar(
                100 * part["ratio"], heights, xerr=style.errors(part, "ratio", 100), fmt=marker, ms=size, color=colour
            )
            hollow = part["is_inconclusive"]
            ax.plot(100 * part["ratio"][hollow], heights[hollow], marker, ms=size - 3, color=colours.paper(), zorder=3)
    rows = rows.assign(height=rows["position"] + rows["config"].map(dict(zip(palette, offsets, strict=True))))
    _write_changes(
        ax, rows, each_on_its_line=canvas.has_room_for(round(len(labels) * marks_in_row / 0.75)) or marks_in_row == 1
    )
    margin = view.margin
    ax.axvspan(100 * (1 - margin), 100 * (1 + margin), color=colours.faint(), zorder=0)
    ax.axvline(100, color=colours.ink(), linewidth=1)
    low = 100 * min(rows["ci_low"].fillna(rows["ratio"]).min(), 1 - margin)
    high = 100 * max(style.upper_limit(rows, "ratio"), 1 + margin)
    ax.set_xlim(max(0, low - 0.05 * (high - low) - 0.1), high + 0.05 * (high - low) + 0.1)
    ax.xaxis.set_major_formatter(PercentFormatter(decimals=0 if high - low > 8 else 1))
    ax.locator_params(axis="x", nbins=4 if canvas.ax else 7)
    ax.grid(axis="x", color=colours.faint())
    key = f"The grey band is the margin of {phrases.percent(margin)}."
    if rows["is_inconclusive"].any():
        key += " Hollow points are inconclusive."
    ax.set_xlabel(f"{axis_label(view, rows)}\n{key}")
    canvas.label_rows(ax, labels, bold)
    return canvas.finish(
        ax, title, phrases.marks(rows["record"]), palette if marks_in_row > 1 else None, star_note(rows)
    )


def _write_changes(ax: Axes, rows: pd.DataFrame, each_on_its_line: bool) -> None:
    """Write each change as text beside its mark.

    In a column at the right. Where there is no room for the verdicts, a row's changes share one line.
    """
    size = 8 if rows["position"].duplicated().any() else 9
    for height, same in rows.sort_values("height").groupby("height" if each_on_its_line else "position"):
        first = same["record"].iloc[0]
        has_verdict = each_on_its_line and first.finding.verdict is not Verdict.UNTESTED
        verdict = phrases.starred_verdict(first.finding) if has_verdict else ""
        ax.annotate(
            joined(*map(show_change, same["ratio"]), verdict, separator="  "),
            xy=(1, float(str(height))),
            xycoords=ax.get_yaxis_transform(),
            xytext=(6, 0),
            textcoords="offset points",
            va="center",
            fontsize=size,
            fontweight="bold" if same["bold"].iloc[0] else "normal",
        )


def _means_alone(view: View, rows: pd.DataFrame, canvas: Canvas) -> Axes:
    """Means with a line for each config, where there are several."""
    rows = rows.assign(section=frames.telling_parts(rows["place"]))
    if rows["config"].nunique() > 1:
        suites = [mean.suite if mean.name.endswith(f" of {mean.suite}") else "" for mean in rows["record"]]
        rows = rows.assign(section=list(map(joined, rows["section"], suites)), label=rows["config"], bold=False)
    return forest(view, rows, canvas, f"{_title(view, rows)}: geometric mean")


def ratios(view: View, canvas: Canvas, metric: str | None = None, summaries_only: bool = False) -> Axes:
    parts = [] if summaries_only else [frames.of_tests(view.tests, metric)]
    if not metric and not (means := frames.of_rows(view.means)).empty:
        parts.append(means)
    style.require_drawable(len(parts))
    rows = canvas.of_device(pd.concat(parts, ignore_index=True))
    if summaries_only:
        return _means_alone(view, rows, canvas)
    title = joined(_title(view, rows), metric, separator=": ")
    return forest(view, rows.assign(section=frames.telling_parts(rows["place"])), canvas, title)


def whole_comparison(view: View, canvas: Canvas) -> Axes:
    """Every test where they fit, and otherwise the means."""
    too_many = len({(row.place, row.name) for row in view.primary_tests}) > style.MOST_ROWS // 2
    return ratios(view, canvas, summaries_only=too_many)


def synthetic_vs_application(view: View, means: list[ShownRow], canvas: Canvas) -> Axes:
    """Draw the change of synthetic tests beside that of applications.

    `means` are those of each kind of work.
    """
    tests = frames.of_tests(view.tests)["record"]
    every = sorted([*(row for row in tests if not row.is_control), *means], key=lambda row: row.kind, reverse=True)
    rows = canvas.of_device(frames.of_rows(every))
    sections = list(map(joined, (row.kind for row in rows["record"]), frames.telling_parts(rows["place"])))
    return forest(view, rows.assign(section=sections), canvas, f"{_title(view, rows)}, by kind of work")


def heatmap(view: View, canvas: Canvas, test: str, config: str | None) -> Axes:
    import seaborn

    rows = frames.of_tests(view.tests)
    shape = rows["record"].map(lambda row: row.workload).str.extract(r"^(?P<test>.+)-q(?P<depth>\d+)t(?P<jobs>\d+)$")
    config = config or str(rows["config"].iloc[-1])
    chosen = rows.join(shape)[(shape["test"] == test) & (rows["config"] == config)]
    if chosen.empty:
        raise InputError(
            f"There is no {test} under {config}. The tests are: {listing(shape['test'].dropna()) or 'none'}; "
            f"the configs are: {listing(rows['config'])}."
        )
    chosen, place = canvas.one_place(chosen.astype({"depth": int, "jobs": int}))
    if chosen.duplicated(["depth", "jobs"]).any():
        raise InputError(
            f"{test} was run in several ways ({listing(row.name for row in chosen['record'])}). Choose one first."
        )
    texts = [f"{show_change(row.finding.ratio)}\n{phrases.starred_verdict(row.finding)}" for row in chosen["record"]]
    grid = chosen.assign(change=100 * (chosen["ratio"] - 1), text=texts).pivot(index="jobs", columns="depth")
    ax = canvas.axes(max(7, 2.5 + 1.3 * grid["change"].shape[1]), 2.3 + 0.7 * len(grid))
    extent = max(100 * (chosen["ratio"] - 1).abs().max(), 5)
    seaborn.heatmap(
        grid["change"],
        annot=grid["text"],
        fmt="",
        annot_kws={"fontsize": 9},
        cmap="PuOr",
        vmin=-extent,
        vmax=extent,
        linewidths=2,
        linecolor=colours.paper(),
        cbar=canvas.ax is None,  # the cells hold the figures too
        cbar_kws={"label": "Change in performance, %"},
        ax=ax,
    )
    ax.set(xlabel="Queue depth", ylabel="Threads", facecolor=colours.faint())
    for line, column in np.argwhere(grid["change"].isna().to_numpy()):
        ax.text(column + 0.5, line + 0.5, "not run", ha="center", va="center", fontsize=9, color=colours.ink())
    ax.tick_params(axis="y", rotation=0)
    name = readable(f"{test}-q1t1").removesuffix(", Q1 T1").removesuffix("-q1t1")
    return canvas.finish(
        ax, f"{name}: {config} against {view.baseline}{place}", phrases.marks(chosen["record"]), note=star_note(chosen)
    )
