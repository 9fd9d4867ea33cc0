"""Charts of which mitigation is responsible."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from spectrebench._comparison import Comparison
from spectrebench._errors import InputError
from spectrebench._stats.factors import Factors, factor_levels
from spectrebench._text import listing
from spectrebench._units import show_change
from spectrebench.plots import _style as style


def _one_measure(
    rows: pd.DataFrame, result: Comparison, workload: str | None, device: str | None
) -> tuple[pd.DataFrame, str]:
    """One workload's rows, or one summary's, in one group, and the words for that choice."""
    chosen = rows[(rows["workload"] == workload if workload else rows["summary"]) & rows["ratio"].notna()]
    if chosen.empty:
        raise InputError(
            f"There is no result for {workload or 'a summary'}. Choose from: {listing(rows['workload'], 12)}."
        )
    chosen, place = style.one_place(chosen, result.by, device)
    name = chosen["workload"].iloc[0]
    return chosen[chosen["workload"] == name], f"{name}{place}"


def shares(
    result: Comparison,
    factors: Factors = None,
    *,
    workload: str | None = None,
    device: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each mitigation's cost and share of the total, for the geometric mean or one workload."""
    rows, what = _one_measure(result.shares(factors), result, workload, device)
    ax = style.axes(ax, 8.5, 1.9 + 0.4 * len(rows))
    positions = np.arange(len(rows))
    colours = [
        {"total": style.INK, "unexplained": "#8a8a8a"}.get(name, style.PALETTE[0]) for name in rows["mitigation"]
    ]
    changes = 100 * (rows["ratio"] - 1)
    ax.barh(positions, changes, 0.6, color=colours, alpha=0.75)
    ax.errorbar(changes, positions, xerr=style.errors(rows, "ratio", 100), fmt="none", color=style.INK)
    for position, row in enumerate(rows.to_dict("records")):
        share = "" if pd.isna(row["share"]) or row["mitigation"] == "total" else f", {row['share']:.0%} of the total"
        text = f"{show_change(row['ratio'])}{share}\n{row['verdict']}"
        ax.text(1.02, position, text, transform=ax.get_yaxis_transform(), va="center", fontsize=9)
    ax.axvline(0, color=style.INK, linewidth=1)
    ax.set_xlabel(f"Change in performance, %, with {result.confidence * 100:g}% intervals")
    ax.grid(axis="x", color=style.FAINT)
    style.label_rows(ax, rows["mitigation"].tolist(), [len(rows) - 1])
    stricter = (rows["verdict"] == "inconclusive") & ((rows["ci_high"] < 1) | (rows["ci_low"] > 1))
    note = "verdicts allow for the number of tests, so they are stricter than intervals" * bool(stricter.any())
    return style.finish(ax, f"Cost by mitigation: {what}", rows, note=note)


def interaction(
    result: Comparison,
    factors: Factors = None,
    *,
    workload: str | None = None,
    device: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The first factor off and on, with a line for each setting of the others. Parallel lines do not interact."""
    levels = factor_levels(result._analysis, factors)
    summaries = result.summary.assign(workload="geometric mean", summary=True)
    summaries["workload"] += (" of " + summaries["suite"].astype(str)).where(summaries["suite"].notna(), "")
    each = result.table[result.table["primary"]].assign(summary=False)
    rows, what = _one_measure(pd.concat([summaries, each], ignore_index=True), result, workload, device)
    baseline = pd.DataFrame({"config": [result.baseline], "ratio": 1.0})
    points = pd.concat([baseline, rows[["config", "ratio", "ci_low", "ci_high"]]]).drop_duplicates("config")
    points = points[points["config"].isin(list(levels))]
    first, *others = next(iter(levels.values()))
    settings = [
        ", ".join(f"{name} {'on' if levels[config].get(name) else 'off'}" for name in others)
        for config in points["config"]
    ]
    points = points.assign(on=[int(levels[config].get(first, 0)) for config in points["config"]], line=settings)
    lines = points.sort_values("on").groupby("line")
    ax = style.axes(ax, 8, 4.2)
    legend = {}
    for number, ((name, own), offset) in enumerate(zip(lines, style.slots(lines.ngroups, 0.08)[0], strict=True)):
        colour = legend[str(name)] = style.PALETTE[number % len(style.PALETTE)]
        ax.errorbar(
            own["on"] + offset,
            100 * own["ratio"],
            style.errors(own, "ratio", 100),
            marker="o",
            color=colour,
            elinewidth=0.8,
        )
    ax.set_ylabel(
        style.wrapped(f"Performance, % of {result.baseline}, with {result.confidence * 100:g}% intervals", 36)
    )
    ax.grid(axis="y", color=style.FAINT)
    style.label_columns(ax, [f"{first} off", f"{first} on"])
    return style.finish(ax, f"{' x '.join([first, *others])}: {what}", rows, legend if others else None)
