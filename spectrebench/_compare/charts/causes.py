"""Charts of which mitigation is responsible."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spectrebench._compare import frames
from spectrebench._compare.causes.attribution import TOTAL
from spectrebench._compare.causes.shares import UNEXPLAINED, Share
from spectrebench._compare.charts import colours, style
from spectrebench._compare.charts.colours import GREY, PALETTE
from spectrebench._compare.charts.relative import star_note, starred
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.judging.results import GEOMETRIC_MEAN, Analysis
from spectrebench._compare.view import phrases
from spectrebench._compare.view.titles import readable
from spectrebench._model.errors import InputError
from spectrebench._model.units import show_change
from spectrebench._model.words import joined, listing


def _one_response(
    rows: pd.DataFrame, analysis: Analysis, workload: str | None, canvas: Canvas
) -> tuple[pd.DataFrame, str]:
    """One workload's rows, or one summary's, in one group, and the words for that choice.

    Without a choice of device, it is the group that loses most.
    """
    chosen = rows[(rows["workload"] == workload if workload else rows["summary"]) & rows["ratio"].notna()]
    if chosen.empty:
        raise InputError(
            f"There is no result for {workload or 'a summary'}. Choose from: {listing(rows['workload'], 12)}."
        )
    chosen = canvas.of_device(chosen, analysis.by)
    worst = chosen.loc[[chosen["ratio"].idxmin()], [*analysis.by, "workload"]]
    chosen, place = canvas.one_group(chosen.merge(worst), analysis.by)
    name, group = str(worst["workload"].iloc[0]), tuple(None if pd.isna(cell) else cell for cell in worst.iloc[0, :-1])
    if workload:
        return chosen, f"{readable(name)}{place}"
    summary = next(
        (
            one
            for one in analysis.summaries
            if one.group.key == group and (name == GEOMETRIC_MEAN or name.endswith(str(one.suite)))
        ),
        None,
    )
    if summary and len(summary.rows) == 1:
        return chosen, f"{readable(summary.worst.label)}{place}"
    members = summary and (summary.suite or listing((row.label for row in summary.rows), 3))
    return chosen, f"{GEOMETRIC_MEAN} of {members}{place}" if members else f"{name}{place}"


def shares(analysis: Analysis, costs: list[Share], workload: str | None, canvas: Canvas) -> Axes:
    found = frames.shares(analysis, costs)
    rows, what = _one_response(found, analysis, workload, canvas)
    is_sum = rows["mitigation"].isin([UNEXPLAINED, TOTAL])
    rows = pd.concat([rows[~is_sum].sort_values("ratio", kind="stable"), rows[is_sum]])
    ax = canvas.axes(9, 2.1 + 0.42 * len(rows))
    positions, is_roomy = np.arange(len(rows)), canvas.has_room_for(3 * len(rows))
    special = {TOTAL: "#D55E00", UNEXPLAINED: GREY}
    palette = canvas.recoloured({name: special.get(name, PALETTE[0]) for name in rows["mitigation"]})
    changes = 100 * (rows["ratio"] - 1)
    ax.barh(positions, changes, 0.6, color=list(palette.values()), alpha=0.75)
    ax.errorbar(changes, positions, xerr=style.errors(rows, "ratio", 100), fmt="none", color=colours.ink())
    for position, row in enumerate(rows.to_dict("records")):
        share = ""
        if row["mitigation"] != TOTAL and pd.notna(row["share"]) and "slower" in row["verdict"]:
            span = (
                ""
                if pd.isna(row["share_low"]) or not is_roomy
                else f" ({row['share_low']:.0%} to {row['share_high']:.0%})"
            )
            share = f"{row['share']:.0%} of the total{span}"
        text = joined(f"{show_change(row['ratio'])}  {starred(row)}", share, separator="\n" if is_roomy else ", ")
        ax.annotate(text, (1, position), (6, 0), ax.get_yaxis_transform(), "offset points", va="center", fontsize=9)
    ax.axvline(0, color=colours.ink(), linewidth=1)
    level = phrases.percent(analysis.thresholds.confidence)
    ax.set_xlabel(canvas.wrapped(f"Change in performance, %, with {level} intervals", 60))
    ax.grid(axis="x", color=colours.faint())
    canvas.label_rows(ax, rows["mitigation"].tolist(), [len(rows) - 1])
    return canvas.finish(ax, f"Cost by mitigation: {what}", rows, note=star_note(rows))


def interaction(analysis: Analysis, levels: dict[str, dict[str, bool]], workload: str | None, canvas: Canvas) -> Axes:
    """`levels` has each config's level of each factor."""
    summaries = frames.summary(analysis).assign(workload=GEOMETRIC_MEAN, summary=True)
    summaries["workload"] += (" of " + summaries["suite"].astype(str)).where(summaries["suite"].notna(), "")
    table = frames.table(analysis).assign(summary=False, workload=[row.label for row in analysis.rows])
    rows, what = _one_response(
        pd.concat([summaries, table[table["primary"]]], ignore_index=True), analysis, workload, canvas
    )
    baseline = pd.DataFrame({"config": [analysis.baseline], "ratio": 1.0})
    points = pd.concat([baseline, rows[["config", "ratio", "ci_low", "ci_high"]]]).drop_duplicates("config")
    points = points[points["config"].isin(list(levels))]
    first, *others = next(iter(levels.values()))
    points = points.assign(
        on=[int(levels[config].get(first, 0)) for config in points["config"]],
        line=[
            joined(*(f"{name} {'on' if levels[config].get(name) else 'off'}" for name in others))
            for config in points["config"]
        ],
    )
    lines = points.sort_values("on").groupby("line")
    ax = canvas.axes(8, 4.4)
    legend = canvas.palette_of_lines(lines.groups)
    for (name, line), offset in zip(lines, style.slots(lines.ngroups, 0.08)[0], strict=True):
        colour = legend[str(name)]
        errors = style.errors(line, "ratio", 100)
        ax.errorbar(line["on"] + offset, 100 * line["ratio"], errors, marker="o", color=colour, elinewidth=0.8)
    level = phrases.percent(analysis.thresholds.confidence)
    ax.set_ylabel(style.wrapped(f"Performance, % of {analysis.baseline}, with {level} intervals", 28), fontsize=9)
    ax.grid(axis="y", color=colours.faint())
    style.label_columns(ax, [f"{first} off", f"{first} on"])
    return canvas.finish(ax, f"{' x '.join([first, *others])}: {what}", rows, legend if others else None)
