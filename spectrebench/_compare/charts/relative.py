"""Charts of performance as a percentage of the baseline's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from spectrebench._compare import frames
from spectrebench._compare.charts import colours, style
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.judging.results import GEOMETRIC_MEAN, Analysis
from spectrebench._compare.view import phrases
from spectrebench._compare.view.titles import readable
from spectrebench._model.errors import InputError
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Reason
from spectrebench._model.words import joined, listing
from spectrebench._model.workload_names import kind_of

_STAR = f"* undecided: {Reason.MANY_TESTS}"


def labelled_rows(analysis: Analysis, metric: str | None = None) -> pd.DataFrame:
    """The table's drawable rows of `metric`, or its primary ones, each with a `label` and a `kind`."""
    table = frames.table(analysis).assign(
        label=[
            phrases.without_serials(analysis, readable(row.label)) + (" [control]" if row.series.control else "")
            for row in analysis.rows
        ],
        kind=[kind_of(row.series.workload, row.series.descriptions[0].tool) for row in analysis.rows],
        bold=False,
    )
    rows = table[(table["metric"] == metric if metric else table["primary"]) & table["ratio"].notna()]
    if rows.empty:
        reasons = table.loc[table["ratio"].isna(), "reason"].dropna()
        why = f", since {listing(reasons, 2)}" if len(reasons) else ""
        raise InputError(f"There is no ratio to draw{why}. The metrics are: {listing(table['metric'], 12)}.")
    return rows


def labelled_means(analysis: Analysis) -> pd.DataFrame:
    summary = frames.summary(analysis)
    several = summary.duplicated([*analysis.by, "config"], keep=False)
    labels = (f"{GEOMETRIC_MEAN} of " + summary["suite"].astype(str)).where(several, GEOMETRIC_MEAN)
    return summary.assign(label=labels, bold=True)[summary["ratio"].notna()]


def axis_label(analysis: Analysis, rows: pd.DataFrame) -> str:
    label = f"Performance, % of {analysis.baseline}"
    return (
        f"{label}, with {phrases.percent(analysis.thresholds.confidence)} intervals"
        if rows["ci_low"].notna().any()
        else label
    )


def _title(analysis: Analysis, rows: pd.DataFrame) -> str:
    configs = rows["config"].unique()
    return f"{configs[0] if len(configs) == 1 else 'Each config'} against {analysis.baseline}"


def starred(row: dict[object, object]) -> str:
    """A row's verdict, with a star where `_STAR` explains it."""
    return f"{row['verdict']}*" if row["reason"] == Reason.MANY_TESTS else str(row["verdict"])


def star_note(rows: pd.DataFrame) -> str:
    return _STAR if (rows["reason"] == Reason.MANY_TESTS.value).any() else ""


def forest(analysis: Analysis, rows: pd.DataFrame, canvas: Canvas, title: str) -> Axes:
    """`rows` have a `section`, a `label` and `bold`. An undecided one is drawn hollow."""
    rows, labels, bold = style.in_sections(rows)
    palette = canvas.palette([analysis.baseline, *analysis.configs], analysis.baseline)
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
            undecided = part["verdict"] == "inconclusive"
            ax.plot(
                100 * part["ratio"][undecided], heights[undecided], marker, ms=size - 3, color=colours.paper(), zorder=3
            )
    rows = rows.assign(height=rows["position"] + rows["config"].map(dict(zip(palette, offsets, strict=True))))
    _write_changes(
        ax, rows, each_on_its_line=canvas.has_room_for(round(len(labels) * marks_in_row / 0.75)) or marks_in_row == 1
    )
    margin = analysis.thresholds.margin
    ax.axvspan(100 * (1 - margin), 100 * (1 + margin), color=colours.faint(), zorder=0)
    ax.axvline(100, color=colours.ink(), linewidth=1)
    low = 100 * min(rows["ci_low"].fillna(rows["ratio"]).min(), 1 - margin)
    high = 100 * max(style.upper_limit(rows, "ratio"), 1 + margin)
    ax.set_xlim(max(0, low - 0.05 * (high - low) - 0.1), high + 0.05 * (high - low) + 0.1)
    ax.xaxis.set_major_formatter(PercentFormatter(decimals=0 if high - low > 8 else 1))
    ax.locator_params(axis="x", nbins=4 if canvas.ax else 7)
    ax.grid(axis="x", color=colours.faint())
    key = f"The grey band is the margin of {phrases.percent(margin)}."
    if (rows["verdict"] == "inconclusive").any():
        key += " Hollow points are undecided."
    ax.set_xlabel(f"{axis_label(analysis, rows)}\n{key}")
    canvas.label_rows(ax, labels, bold)
    return canvas.finish(ax, title, rows, palette if marks_in_row > 1 else None, star_note(rows))


def _write_changes(ax: Axes, rows: pd.DataFrame, each_on_its_line: bool) -> None:
    """In a column at the right. Where there is no room for the verdicts, a row's changes share one line."""
    size = 8 if rows["position"].duplicated().any() else 9
    for height, same in rows.sort_values("height").groupby("height" if each_on_its_line else "position"):
        first = same.to_dict("records")[0]
        verdict = starred(first) if each_on_its_line and first["verdict"] != "untested" else ""
        ax.annotate(
            joined(*map(show_change, same["ratio"]), verdict, separator="  "),
            xy=(1, float(str(height))),
            xycoords=ax.get_yaxis_transform(),
            xytext=(6, 0),
            textcoords="offset points",
            va="center",
            fontsize=size,
            fontweight="bold" if first["bold"] else "normal",
        )


def summaries(analysis: Analysis, rows: pd.DataFrame, canvas: Canvas) -> Axes:
    """Some of `labelled_means`, with a line for each config where there are several."""
    rows = rows.assign(section=style.places(rows, analysis.by))
    if rows["config"].nunique() > 1:
        suites = rows["suite"].where(rows["label"] != GEOMETRIC_MEAN).astype(object)
        sections = [
            joined(place, None if pd.isna(suite) else suite)
            for place, suite in zip(rows["section"], suites, strict=True)
        ]
        rows = rows.assign(section=sections, label=rows["config"], bold=False)
    return forest(analysis, rows, canvas, f"{_title(analysis, rows)}: geometric mean")


def ratios(analysis: Analysis, canvas: Canvas, metric: str | None = None, summaries_only: bool = False) -> Axes:
    parts = [] if summaries_only else [labelled_rows(analysis, metric)]
    if analysis.summaries and not metric:
        parts.append(labelled_means(analysis))
    style.require_drawable(len(parts))
    rows = canvas.of_device(pd.concat(parts, ignore_index=True), analysis.by)
    if summaries_only:
        return summaries(analysis, rows, canvas)
    title = joined(_title(analysis, rows), metric, separator=": ")
    return forest(analysis, rows.assign(section=style.places(rows, analysis.by)), canvas, title)


def synthetic_vs_application(analysis: Analysis, by_kind: Analysis, canvas: Canvas) -> Axes:
    rows = labelled_rows(analysis)
    means = labelled_means(by_kind)
    rows = canvas.of_device(pd.concat([rows[~rows["control"]], means], ignore_index=True), analysis.by)
    rows = rows.sort_values("kind", ascending=False, kind="stable")
    sections = [joined(kind, place) for kind, place in zip(rows["kind"], style.places(rows, analysis.by), strict=True)]
    return forest(analysis, rows.assign(section=sections), canvas, f"{_title(analysis, rows)}, by kind of work")


def heatmap(analysis: Analysis, canvas: Canvas, test: str, config: str | None) -> Axes:
    import seaborn

    rows = labelled_rows(analysis)
    shape = rows["workload"].str.extract(r"^(?P<test>.+)-q(?P<depth>\d+)t(?P<jobs>\d+)$")
    config = config or str(rows["config"].iloc[-1])
    chosen = rows.join(shape)[(shape["test"] == test) & (rows["config"] == config)]
    if chosen.empty:
        raise InputError(
            f"There is no {test} under {config}. The tests are: {listing(shape['test'].dropna()) or 'none'}; "
            f"the configs are: {listing(rows['config'])}."
        )
    chosen, place = canvas.one_group(chosen.astype({"depth": int, "jobs": int}), analysis.by)
    if chosen.duplicated(["depth", "jobs"]).any():
        raise InputError(f"{test} was run in several ways ({listing(chosen['variant'].dropna())}). Choose one first.")
    texts = [f"{show_change(row['ratio'])}\n{starred(row)}" for row in chosen.to_dict("records")]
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
    return canvas.finish(ax, f"{name}: {config} against {analysis.baseline}{place}", chosen, note=star_note(chosen))
