"""Charts of which mitigation is responsible."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spectrebench._compare.charts import colours, frames, style
from spectrebench._compare.charts.colours import GREY, PALETTE
from spectrebench._compare.charts.relative import star_note
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import ShownRow, View
from spectrebench._model.errors import InputError
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import TOTAL, UNEXPLAINED
from spectrebench._model.words import joined, listing


def _one_response(every: Sequence[ShownRow], workload: str | None, canvas: Canvas) -> tuple[pd.DataFrame, str]:
    """One test's rows, or one mean's, in one place, and the words for that choice.

    Without a choice of device, it is the place that loses most.
    """
    rows = frames.of_rows(row for row in every if (workload in (row.name, row.workload) if workload else row.mean_of))
    if rows.empty:
        names = listing((row.name for row in every), 12)
        raise InputError(f"There is no result for {workload or 'a summary'}. Choose from: {names}.")
    worst = min(canvas.of_device(rows)["record"], key=lambda row: row.finding.ratio)
    rows, place = canvas.one_place(rows[[(row.place, row.name) == (worst.place, worst.name) for row in rows["record"]]])
    if worst.mean_of > 1:
        return rows, f"geometric mean of {worst.suite or f'{worst.mean_of} tests'}{place}"
    return rows, f"{worst.suite if worst.mean_of and worst.suite else worst.title}{place}"


def shares(view: View, costs: Sequence[ShownRow], workload: str | None, canvas: Canvas) -> Axes:
    rows, what = _one_response(costs, workload, canvas)
    rows = rows.assign(mitigation=[row.factor for row in rows["record"]])
    is_sum = rows["mitigation"].isin([UNEXPLAINED, TOTAL])
    rows = pd.concat([rows[~is_sum].sort_values("ratio", kind="stable"), rows[is_sum]])
    ax = canvas.axes(9, 2.1 + 0.42 * len(rows))
    positions, is_roomy = np.arange(len(rows)), canvas.has_room_for(3 * len(rows))
    special = {TOTAL: "#D55E00", UNEXPLAINED: GREY}
    palette = canvas.recoloured({name: special.get(name, PALETTE[0]) for name in rows["mitigation"]})
    changes = 100 * (rows["ratio"] - 1)
    ax.barh(positions, changes, 0.6, color=list(palette.values()), alpha=0.75)
    ax.errorbar(changes, positions, xerr=style.errors(rows, "ratio", 100), fmt="none", color=colours.ink())
    for position, row in enumerate(rows["record"]):
        change = f"{show_change(row.finding.ratio)}  {phrases.starred_verdict(row.finding)}"
        text = joined(change, _share(row, with_interval=is_roomy), separator="\n" if is_roomy else ", ")
        ax.annotate(text, (1, position), (6, 0), ax.get_yaxis_transform(), "offset points", va="center", fontsize=9)
    ax.axvline(0, color=colours.ink(), linewidth=1)
    level = phrases.percent(view.confidence)
    ax.set_xlabel(canvas.wrapped(f"Change in performance, %, with {level} intervals", 60))
    ax.grid(axis="x", color=colours.faint())
    canvas.label_rows(ax, rows["mitigation"].tolist(), [len(rows) - 1])
    return canvas.finish(ax, f"Cost by mitigation: {what}", phrases.marks(rows["record"]), note=star_note(rows))


def _share(row: ShownRow, with_interval: bool) -> str:
    """A share is given only for a part that was shown to cost."""
    share, low, high = row.share
    if row.factor == TOTAL or math.isnan(share) or not row.finding.verdict.is_loss:
        return ""
    return f"{share:.0%} of the total" + (
        f" ({low:.0%} to {high:.0%})" if with_interval and not math.isnan(low) else ""
    )


def interaction(view: View, levels: Mapping[str, Mapping[str, bool]], workload: str | None, canvas: Canvas) -> Axes:
    """Draw how the cost of one factor depends on the level of another.

    `levels` has each config's level of each factor.
    """
    rows, what = _one_response([*view.means, *view.primary_tests], workload, canvas)
    baseline = pd.DataFrame({"config": [view.baseline], "ratio": 1.0})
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
    level = phrases.percent(view.confidence)
    ax.set_ylabel(style.wrapped(f"Performance, % of {view.baseline}, with {level} intervals", 28), fontsize=9)
    ax.grid(axis="y", color=colours.faint())
    style.label_columns(ax, [f"{first} off", f"{first} on"])
    return canvas.finish(
        ax, f"{' x '.join([first, *others])}: {what}", phrases.marks(rows["record"]), legend if others else None
    )
