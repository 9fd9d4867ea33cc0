"""Charts of performance as a percentage of the baseline's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from spectrebench._comparison import Comparison
from spectrebench._errors import InputError
from spectrebench._stats.wording import workload_label
from spectrebench._storage_names import kind_of
from spectrebench._text import listing
from spectrebench._units import show_change
from spectrebench.plots import _style as style


def _rows(result: Comparison, metric: str | None = None) -> pd.DataFrame:
    table = result.table
    rows = table[(table["metric"] == metric if metric else table["primary"]) & table["ratio"].notna()]
    if rows.empty:
        raise InputError(f"There is no ratio to draw. The metrics are: {listing(table['metric'], 12)}.")
    return rows.assign(label=[workload_label(row) for row in rows.to_dict("records")], bold=False)


def _means(summary: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    several = summary.duplicated([*by, "config"], keep=False)
    labels = ("geometric mean of " + summary["suite"].astype(str)).where(several, "geometric mean")
    return summary.assign(label=labels, bold=True)[summary["ratio"].notna()]


def _axis_label(result: Comparison, rows: pd.DataFrame) -> str:
    intervals = f", with {result.confidence * 100:g}% intervals" * bool(rows["ci_low"].notna().any())
    return f"Performance, % of {result.baseline}{intervals}"


def _title(result: Comparison, rows: pd.DataFrame) -> str:
    configs = rows["config"].unique()
    return f"{configs[0] if len(configs) == 1 else 'Each config'} against {result.baseline}"


def _forest(result: Comparison, rows: pd.DataFrame, ax: Axes | None, title: str) -> Axes:
    rows, labels, bold = style.in_sections(rows)
    palette = style.colours([result.baseline, *rows["config"]])
    del palette[result.baseline]  # not drawn, but other charts need its colour
    ax = style.axes(ax, 8.5, 1.6 + len(labels) * style.row_height(labels, len(palette), 0.15))
    for (config, colour), offset in zip(palette.items(), style.slots(len(palette), 0.65)[0], strict=True):
        for is_mean, own in rows[rows["config"] == config].groupby("bold"):
            heights = own["position"] + offset
            marker, size = ("D", 7) if is_mean else ("o", 5.5)
            ax.errorbar(
                100 * own["ratio"], heights, xerr=style.errors(own, "ratio", 100), fmt=marker, ms=size, color=colour
            )
            for ratio, height in zip(own["ratio"], heights, strict=True) if len(palette) == 1 else ():
                weight = "bold" if is_mean else "normal"
                where = ax.get_yaxis_transform()
                ax.text(1.11, height, show_change(ratio), transform=where, ha="right", va="center", fontweight=weight)
    ax.axvspan(100 * (1 - result.margin), 100 * (1 + result.margin), color=style.FAINT, zorder=0)
    ax.axvline(100, color=style.INK, linewidth=1)
    low = 100 * min(rows["ci_low"].fillna(rows["ratio"]).min(), 1 - result.margin)
    high = 100 * max(style.upper_limit(rows, "ratio"), 1 + result.margin)
    ax.set_xlim(max(0, low - 0.05 * (high - low) - 0.1), high + 0.05 * (high - low) + 0.1)
    ax.xaxis.set_major_formatter(PercentFormatter())
    ax.grid(axis="x", color=style.FAINT)
    ax.set_xlabel(
        f"{style.wrapped(_axis_label(result, rows), 75)}\nThe grey band is the margin of {result.margin * 100:g}%"
    )
    style.label_rows(ax, labels, bold)
    return style.finish(ax, title, rows, palette if len(palette) > 1 else None)


def ratios(
    result: Comparison, *, metric: str | None = None, summaries_only: bool = False, ax: Axes | None = None
) -> Axes:
    """Each ratio with its interval, against the 100% line and the margin's band."""
    parts = [] if summaries_only else [_rows(result, metric)]
    parts += [_means(result.summary, list(result.by))] if len(result.summary) and not metric else []
    style.require_drawable(len(parts))
    rows = pd.concat(parts, ignore_index=True)
    title = _title(result, rows) + f": {metric}" * bool(metric)
    return _forest(result, rows.assign(section=style.places(rows, result.by)), ax, title)


def synthetic_vs_application(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Synthetic tests above the application-like ones, each kind with its geometric mean."""
    rows = _rows(result)
    rows = rows[~rows["control"]].assign(kind=rows["workload"].map(kind_of))
    by = [*result.by, "kind"]
    rows = pd.concat([rows, _means(result.summary_by(by), by)], ignore_index=True)
    rows = rows.sort_values("kind", ascending=False, kind="stable")
    sections = [
        f"{kind}{f', {place}' * bool(place)}"
        for kind, place in zip(rows["kind"], style.places(rows, result.by), strict=True)
    ]
    return _forest(result, rows.assign(section=sections), ax, f"{_title(result, rows)}, by kind of work")


def relative(result: Comparison, *, by: str | None = None, floor: float = 0, ax: Axes | None = None) -> Axes:
    """Grouped bars of every config as a percentage of the baseline.

    There is a group for each workload, or with `by` for each value of that column, such as device.
    `floor`, such as 0.75, starts the axis there, and the chart says so.
    """
    if not 0 <= floor < 1:
        raise InputError(f"floor is {floor}. Give a fraction from 0 to below 1, such as 0.75.")
    if by is None:
        rows = _rows(result)
        parts = zip(rows["label"], style.places(rows, result.by), strict=True)
    else:
        rows = result.summary_by(by).dropna(subset="ratio")
        others = [column for column in (*result.by, "suite") if column in rows and column != by]
        ambiguous = rows.duplicated([by, "config"]).any()
        parts = zip(
            rows[by].fillna("unknown").astype(str), style.places(rows, others if ambiguous else []), strict=True
        )
    codes, labels = pd.factorize(pd.Series([", ".join(filter(None, pair)) for pair in parts]))
    style.require_drawable(len(labels))
    rows = rows.assign(position=codes)
    palette = style.colours([result.baseline, *rows["config"]])
    ax = style.axes(ax, max(8.5, 3 + len(labels) * (0.1 + 0.075 * len(palette))), 4.8)
    offsets, width = style.slots(len(palette))
    ax.bar(np.arange(len(labels)) + offsets[0], 100, width, color=palette[result.baseline])
    for (config, colour), offset in list(zip(palette.items(), offsets, strict=True))[1:]:
        own = rows[rows["config"] == config]
        spread = {
            "yerr": style.errors(own, "ratio", 100),
            "error_kw": {"ecolor": style.INK, "elinewidth": 0.6, "alpha": 0.55},
        }
        ax.bar(own["position"] + offset, 100 * own["ratio"], width, color=colour, **spread)  # type: ignore[arg-type]
        below = own[own["ratio"] <= floor]
        ax.plot(
            below["position"] + offset,
            np.full(len(below), 100 * floor),
            "v",
            color=colour,
            ms=6,
            clip_on=False,
            zorder=5,
        )
    ax.axhline(100, color=style.INK, linewidth=1)
    ax.set_ylim(100 * floor, 103 * max(1, style.upper_limit(rows, "ratio")))
    ax.yaxis.set_major_formatter(PercentFormatter())
    ax.grid(axis="y", color=style.FAINT)
    ax.set_ylabel(style.wrapped(_axis_label(result, rows), 36))
    style.label_columns(ax, labels.tolist(), beside_legend=True)
    note = _mark_floor(ax, floor, bool((rows["ratio"] <= floor).any())) if floor else ""
    title = f"{'Geometric mean' if by else 'Each workload'} against {result.baseline}"
    return style.finish(ax, title, rows, palette, note)


def _mark_floor(ax: Axes, floor: float, any_below: bool) -> str:
    ax.plot(
        [0, 0],
        [0.02, 0.04],
        marker=[(-1, -0.4), (1, 0.4)],
        ms=14,
        ls="",
        color=style.INK,
        transform=ax.transAxes,
        clip_on=False,
    )
    return f"the axis starts at {floor * 100:g}%, not at zero" + "; a triangle is a bar below it" * any_below


def heatmap(
    result: Comparison,
    *,
    test: str = "randread-4k",
    config: str | None = None,
    device: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One config's change over queue depth and threads. By default the last config, on the fullest device."""
    import seaborn

    rows = _rows(result)
    shape = rows["workload"].str.extract(r"^(?P<test>.+)-q(?P<depth>\d+)t(?P<jobs>\d+)$")
    config = config or str(rows["config"].iloc[-1])
    chosen = rows.join(shape)[(shape["test"] == test) & (rows["config"] == config)]
    if chosen.empty:
        raise InputError(
            f"There is no {test} under {config}. The tests are: {listing(shape['test'].dropna()) or 'none'}; "
            f"the configs are: {listing(rows['config'])}."
        )
    chosen, place = style.one_place(chosen.astype({"depth": int, "jobs": int}), result.by, device)
    if chosen.duplicated(["depth", "jobs"]).any():
        raise InputError(f"{test} was run in several ways ({listing(chosen['variant'].dropna())}). Choose one first.")
    texts = [f"{show_change(row['ratio'])}\n{row['verdict']}" for row in chosen.to_dict("records")]
    grid = chosen.assign(change=100 * (chosen["ratio"] - 1), text=texts).pivot(index="jobs", columns="depth")
    ax = style.axes(ax, max(7, 2.5 + 1.3 * grid["change"].shape[1]), 2 + 0.7 * len(grid))
    reach = max(100 * (chosen["ratio"] - 1).abs().max(), 5)
    seaborn.heatmap(
        grid["change"],
        annot=grid["text"],
        fmt="",
        annot_kws={"fontsize": 9},
        cmap="PuOr_r",
        vmin=-reach,
        vmax=reach,
        linewidths=2,
        cbar_kws={"label": "Change in performance, %"},
        ax=ax,
    )
    ax.set(xlabel="Queue depth", ylabel="Threads")
    ax.tick_params(axis="y", rotation=0)
    return style.finish(ax, f"{test}: {config} against {result.baseline}{place}", chosen)
