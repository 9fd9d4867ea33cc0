"""What all charts share: axes, colours, labels that stay text, and the marks on the data."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.text import Text

from spectrebench._errors import InputError
from spectrebench._frames import Floats
from spectrebench._stats.wording import group_label, marks
from spectrebench._text import listing

INK, FAINT, WARNING = "#222222", "#e4e4e4", "#9a3b00"
MOST_ROWS = 400
_FITTED = "spectrebench"
_LEGEND_INCHES = 2
# Okabe and Ito's colour-blind-safe set, then Paul Tol's muted one.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#332288", "#999933", "#882255", "#117733", "#F0E442")
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Yu Gothic",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
)
_colour_of = {"unpatched": "#8a8a8a", "patched": "#D55E00"}


def colours(configs: Iterable[str]) -> dict[str, str]:
    """A config keeps its colour from chart to chart, unless another in the same chart holds it."""
    names = list(dict.fromkeys(configs))
    chosen: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name not in _colour_of):
        if _colour_of.get(name) in (None, *chosen.values()):
            known, here = list(_colour_of.values()), list(chosen.values())
            _colour_of[name] = min(PALETTE, key=lambda colour: (here.count(colour), known.count(colour)))
        chosen[name] = _colour_of[name]
    return {name: chosen[name] for name in names}


def detached_axes() -> Axes:
    """Axes that pyplot does not know of, on a figure that the chart will size."""
    figure = Figure(layout="constrained")
    figure.set_label(_FITTED)
    return figure.subplots()


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    if isinstance(ax.figure, Figure) and ax.figure.get_label() == _FITTED:
        ax.figure.set_size_inches(width, height)
    return ax


def require_drawable(count: int) -> None:
    if not 0 < count <= MOST_ROWS:
        raise InputError(f"A chart takes 1 to {MOST_ROWS} rows, and this has {count}. Choose other measurements.")


def wrapped(text: object, width: int = 44) -> str:
    return textwrap.fill(str(text), width, break_on_hyphens=False)


def places(frame: pd.DataFrame, by: Sequence[str]) -> list[str]:
    """Each row's group, in only the columns that tell the groups apart."""
    varying = [column for column in by if frame[column].nunique(dropna=False) > 1]
    return [group_label(row, varying) for row in frame.to_dict("records")]


def one_place(frame: pd.DataFrame, by: Sequence[str], device: str | None) -> tuple[pd.DataFrame, str]:
    """The rows of one group, for a chart that has room for one: that of `device`, or else the fullest."""
    labels = pd.Series([group_label(row, by) for row in frame.to_dict("records")], index=frame.index)
    candidates = labels if device is None else labels[(frame.get("device") == device) | (labels == device)]
    if candidates.empty:
        raise InputError(f"There is no device {device!r} here. Choose from: {listing(labels)}.")
    chosen = str(candidates.value_counts().index[0])
    return frame[labels == chosen], f" on {chosen}" * bool(chosen)


def slots(count: int, extent: float = 0.8) -> tuple[Floats, float]:
    """Offsets that set `count` marks side by side in one category, and the room that each has."""
    return (np.arange(count, dtype=float) - (count - 1) / 2) * extent / count, extent / count


def errors(rows: pd.DataFrame, centre: str, scale: float) -> Floats:
    middle = rows[centre].to_numpy(float)
    ends = rows[["ci_low", "ci_high"]].to_numpy(float).T.clip(max=middle * 1e3)
    return np.asarray(np.abs(ends - middle) * scale)


def upper_limit(rows: pd.DataFrame, centre: str) -> float:
    """Where an axis ends. One wild interval runs off the edge, so that it does not squash the rest."""
    top = rows[centre].max()
    return float(np.nanmax([top, min(rows["ci_high"].fillna(0).max(), 1.3 * top)]))


def in_sections(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str], list[int]]:
    """Give each row a `position`, under a heading for its `section`. Also the labels, and the bold ones."""
    labels: list[str] = []
    bold: list[int] = []
    parts = []
    for section, own in rows.groupby("section", sort=False):
        if section:
            bold.append(len(labels))
            labels.append(str(section))
        codes, names = pd.factorize(own["label"])
        parts.append(own.assign(position=codes + len(labels)))
        bold += parts[-1].loc[own["bold"] & (not section), "position"].tolist()
        labels += names.tolist()
    require_drawable(len(labels))
    return pd.concat(parts), labels, bold


def label_rows(ax: Axes, labels: Sequence[str], bold: Iterable[int] = ()) -> None:
    ax.set_yticks(range(len(labels)), [wrapped(label) for label in labels])
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ticks = ax.get_yticklabels()
    for position in bold:
        ticks[position].set_fontweight("bold")


def row_height(labels: Iterable[str], marks_in_row: int, each: float) -> float:
    lines = max(wrapped(label).count("\n") + 1 for label in labels)
    return max(0.1 + 0.17 * lines, 0.08 + each * marks_in_row)


def label_columns(ax: Axes, labels: Sequence[str], beside_legend: bool = False) -> None:
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi - _LEGEND_INCHES * beside_legend
    room = 13 * inches / len(labels)
    crowded = max(len(word) for label in labels for word in [*label.split(), ""]) > 0.85 * room
    turned: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    texts = [label if crowded else wrapped(label, max(int(0.85 * room), 1)) for label in labels]
    ax.set_xticks(range(len(labels)), texts, **turned)
    ax.set_xlim(-0.6, len(labels) - 0.4)


@cache
def _installed_fallbacks() -> list[str]:
    # matplotlib lists the fonts once for good, and so misses any that were installed since.
    known = font_manager.fontManager
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in known.ttflist}:
        with suppress(OSError, RuntimeError):
            known.addfont(file)
    return [font for font in _FALLBACK_FONTS if font in known.get_font_names()]


def _cuts_an_interval(ax: Axes) -> bool:
    bars = [lines for drawn in ax.containers if isinstance(drawn, ErrorbarContainer) for lines in drawn[2]]
    ends = [end for lines in bars for segment in lines.get_segments() for end in segment]
    return any(np.isfinite(end).all() and not ax.viewLim.contains(*end) for end in ends)


def finish(ax: Axes, title: str, data: pd.DataFrame, legend: Mapping[str, str] | None = None, note: str = "") -> Axes:
    cut = "intervals that reach the edge go on beyond it" * _cuts_an_interval(ax)
    notes = wrapped("; ".join(filter(None, [*marks(data), note, cut])), 80)
    lines = len(notes.splitlines())
    ax.set_title(wrapped(title, 60), loc="left", fontweight="bold", fontsize=11, pad=8 + 11 * lines)
    ax.annotate(
        notes,
        (0, 1),
        (0, 5),
        xycoords="axes fraction",
        textcoords="offset points",
        va="bottom",
        fontsize=9,
        color=WARNING,
    )
    if legend:
        handles = [Patch(facecolor=colour) for colour in legend.values()]
        labels = [wrapped(name, 24) for name in legend]
        ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    families = [*rcParams["font.family"], *_installed_fallbacks()]
    for text in ax.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=families)
    return ax
