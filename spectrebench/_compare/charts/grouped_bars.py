"""Performance as a percentage of the baseline's, in a group of bars for each test."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from spectrebench._compare.charts import colours, fitting, frames, style
from spectrebench._compare.charts.relative import axis_label
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import Place, ShownRow, View
from spectrebench._model.errors import InputError
from spectrebench._model.units import show_change, show_quantity
from spectrebench._model.words import joined

# A bar must be this wide for a line of small text along it, beside its interval.
_BAR_INCHES, _FILLED = 0.19, 0.86
_FIGURE_INCHES, _AXIS_INCHES, _LETTER_INCHES = 10, 1.1, 0.062


def relative(view: View, canvas: Canvas, floor: float, by: str | None = None, means: Sequence[ShownRow] = ()) -> Axes:
    """Draw each config's performance as a percentage of the baseline's.

    With `by`, the bars are `means`, which are grouped by that column.
    """
    if not 0 <= floor < 1:
        raise InputError(f"floor is {floor}. Give a fraction from 0 to below 1, such as 0.75.")
    rows, labels = _bar_groups(view, canvas, by, means)
    palette = canvas.palette([view.baseline, *rows["config"]], view.baseline)
    longest_word = max(len(word) for label in labels for word in [*label.split(), ""])
    group_inches = max(len(palette) * _BAR_INCHES / _FILLED, min(longest_word, 12) / 10)
    count = -(-len(labels) // max(int((_FIGURE_INCHES - _AXIS_INCHES) / group_inches), 1))
    each = -(-len(labels) // count)
    panels = canvas.panels(count, max(8, _AXIS_INCHES + each * group_inches), 2.2 + 2.9 * count)
    each = -(-len(labels) // len(panels))
    span = (100 * floor, 103 * max(1, style.upper_limit(rows, "ratio")))
    for first, ax in zip(range(0, len(labels), each), panels, strict=True):
        style.label_columns(ax, labels[first : first + each], room_for=each)
        some = rows[rows["position"].between(first, first + each - 1)]
        _draw_bars(
            ax,
            _with_the_baseline(some.assign(position=some["position"] - first), view),
            palette,
            span,
            canvas.ax is None,
        )
        ax.set_ylabel(style.wrapped(axis_label(view, rows), 28), fontsize=9)
        note = _mark_floor(ax, floor, bool((rows["ratio"] <= floor).any())) if floor else ""
    title = f"{'Geometric mean' if by else 'Each workload'} against {view.baseline}"
    return canvas.finish(panels[0], title, phrases.marks(rows["record"]), palette, note)


def _with_the_baseline(rows: pd.DataFrame, view: View) -> pd.DataFrame:
    """Each bar with its `change` and its `value` as text."""
    base = rows.drop_duplicates("position").assign(config=view.baseline, ratio=1.0, ci_low=np.nan, ci_high=np.nan)
    sides = (
        base.assign(change="", value=_values(base, 0)),
        rows.assign(change=rows["ratio"].map(show_change), value=_values(rows, 1)),
    )
    return pd.concat(sides, ignore_index=True)


def _values(rows: pd.DataFrame, side: int) -> list[str]:
    return [show_quantity(row.values[side], row.unit, row.metric) for row in rows["record"]]


def _draw_bars(ax: Axes, rows: pd.DataFrame, palette: dict[str, str], span: tuple[float, float], is_ours: bool) -> None:
    offsets, width = style.slots(len(palette), _FILLED)
    cell_width, cell_height = fitting.inches(ax)
    has_room = width * (cell_width - _AXIS_INCHES) / np.ptp(ax.get_xlim()) > 0.6 * _BAR_INCHES
    letters = max(cell_height - 2.3, 2 if is_ours else 1) / _LETTER_INCHES
    for (config, colour), offset in zip(palette.items(), offsets, strict=True):
        part = rows[rows["config"] == config]
        places, heights = part["position"] + offset, 100 * part["ratio"]
        ax.bar(places, heights, width, color=colour)
        # At the bar's edge, where it crosses no text.
        errors = style.errors(part, "ratio", 100)
        ax.errorbar(places + 0.4 * width, heights, errors, fmt="none", color=colours.ink(), linewidth=0.7)
        below = places[heights <= span[0]]
        ax.plot(below, np.full(len(below), span[0]), "v", color=colour, ms=6, clip_on=False, zorder=5, in_layout=False)
        for place, row in zip(places, part.to_dict("records") if has_room else [], strict=False):
            share = (100 * row["ratio"] - span[0]) / (span[1] - span[0])
            _label_bar(ax, (place - 0.06 * width, share), [row["change"], row["value"]], colour, letters)
    ax.axhline(100, color=colours.ink(), linewidth=1)
    ax.set_ylim(span)
    ax.yaxis.set_major_formatter(PercentFormatter(decimals=0))
    ax.grid(axis="y", color=colours.faint())


def _label_bar(ax: Axes, top: tuple[float, float], parts: list[str], colour: str, letters: float) -> None:
    """Text that runs up a bar from its foot, or above a short bar. `letters` fit in the height of the axes."""
    place, share = top[0], min(max(top[1], 0), 1)
    text = joined(*parts, separator="  ")
    text = text if len(text) + 1 < letters * max(share, 1 - share) else parts[0]
    is_inside = len(text) + 1 < letters * share or share > 0.5
    on_the_bar = "white" if colours.brightness(colour) < 0.5 else "black"
    ax.text(
        place,
        0.02 if is_inside else share + 0.02,
        text,
        transform=ax.get_xaxis_transform(),
        rotation=90,
        ha="center",
        va="bottom",
        fontsize=7.5,
        color=on_the_bar if is_inside else colours.ink(),
        bbox=None if is_inside else {"facecolor": colours.paper(), "linewidth": 0, "pad": 0},
    )


def _bar_groups(
    view: View, canvas: Canvas, by: str | None, means: Sequence[ShownRow]
) -> tuple[pd.DataFrame, list[str]]:
    """The rows, each with the `position` of its group of bars, and each group's label."""
    rows = canvas.of_device(frames.of_tests(view.tests) if by is None else frames.of_rows(means))
    if by is None:
        names, places = rows["label"].tolist(), frames.telling_parts(rows["place"])
    else:
        names, places = [place.part(by) or "unknown" for place in rows["place"]], [""] * len(rows)
        if len(set(zip(names, rows["config"], strict=True))) < len(rows):
            rest = (Place((*mean.place.without(by).parts, ("suite", mean.suite))) for mean in rows["record"])
            places = frames.telling_parts(rest)
    codes, labels = pd.factorize(pd.Series([joined(*pair) for pair in zip(names, places, strict=True)]))
    style.require_drawable(len(labels))
    return rows.assign(position=codes), labels.tolist()


def _mark_floor(ax: Axes, floor: float, any_below: bool) -> str:
    slash = [(-1, -0.4), (1, 0.4)]
    ax.plot(
        [0, 0], [0.02, 0.04], marker=slash, ms=14, ls="", color=colours.ink(), transform=ax.transAxes, clip_on=False
    )
    note = f"the axis starts at {phrases.percent(floor)}, not at zero"
    return f"{note}; a triangle is a bar below it" if any_below else note
