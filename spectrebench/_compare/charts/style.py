"""What all charts share: axes, labels that stay text, and the marks on the data."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform, blended_transform_factory

from spectrebench._compare.charts import colours, fitting
from spectrebench._compare.view.records import Place
from spectrebench._model.arrays import Floats
from spectrebench._model.errors import InputError
from spectrebench._model.words import joined, listing

MOST_ROWS = 400
_LONGEST_SLANTED = 21
# Characters in an inch of bold title, and of small text.
_IN_A_TITLE, _IN_SMALL_TEXT = 9.3, 12.5
_NARROW_INCHES = 4.6
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Yu Gothic",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
)


@dataclass(frozen=True)
class Canvas:
    """Where a chart is drawn, and what the user has chosen about it."""

    ax: Axes | None = None
    title: str | None = None
    colours: Mapping[str, str] | None = None
    #: Only this device, or this host and device.
    device: str | None = None
    #: Without `ax`: make a figure that pyplot does not know of, and one that fits a phone.
    detached: bool = False
    narrow: bool = False
    #: The configs that come first, after the baseline.
    order: Sequence[str] = ()

    def labelled(self, labels: Mapping[str, str]) -> "Canvas":
        """A canvas for configs that are shown under these labels. `colours` may use either name."""
        chosen = {labels.get(config, config): colour for config, colour in (self.colours or {}).items()}
        return replace(self, colours=chosen, order=list(labels.values()))

    def axes(self, width: float, height: float) -> Axes:
        return self.panels(1, width, height)[0]

    def panels(self, count: int, width: float, height: float) -> list[Axes]:
        """Axes for some panels, one above the other. The user's own axes are one, however many are asked for."""
        if self.ax is not None:
            return [self.ax]
        size = (_NARROW_INCHES, height + 0.5) if self.narrow else (width, height)
        if self.detached:
            figure = Figure(size, layout="constrained")
        else:
            from matplotlib import pyplot

            figure = pyplot.figure(figsize=size, layout="constrained")
        return list(figure.subplots(count, squeeze=False)[:, 0])

    def recoloured(self, usual: Mapping[str, str]) -> dict[str, str]:
        """The colours with the user's choices applied. `usual` has all that can be coloured."""
        chosen = self.colours or {}
        if wrong := [colour for colour in chosen.values() if not is_color_like(colour)]:
            raise InputError(f"{wrong[0]!r} is not a colour. Write it like 'tab:red' or '#d55e00'.")
        if unknown := [name for name in chosen if name not in usual]:
            raise InputError(
                f"colours names {listing(unknown)}, which this chart lacks. Choose from: {listing(usual, 20)}."
            )
        return {**usual, **chosen}

    def palette(self, configs: Iterable[object], baseline: str | None) -> dict[str, str]:
        return self.recoloured(colours.colours(configs, baseline, self.order))

    def palette_of_lines(self, names: Iterable[object]) -> dict[str, str]:
        return self.recoloured(dict(zip(map(str, names), itertools.cycle(colours.PALETTE))))

    def wrapped(self, text: object, width: int) -> str:
        return wrapped(text, round(0.56 * width) if self.narrow else width)

    def chosen_places(self, places: Iterable[Place]) -> list[Place]:
        """The places that `device` names: by the drive's name or model, by the host, or by both. Without it, all."""
        distinct = list(dict.fromkeys(places))
        chosen = [place for place in distinct if self.device is None or place.is_called(self.device)]
        if distinct and not chosen:
            raise InputError(f"There is no device {self.device!r} here. Choose from: {listing(distinct)}.")
        return chosen

    def of_device(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows of the chosen device or host."""
        return rows[rows["place"].isin(self.chosen_places(rows["place"]))]

    def one_place(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
        """The rows of the fullest place that may be chosen, for a chart with room for one. Also ` on ` and its name."""
        rows = self.of_device(rows)
        ((fullest, _),) = Counter(rows["place"]).most_common(1)
        return rows[rows["place"] == fullest], f" on {fullest}" if str(fullest) else ""

    def finish(
        self,
        ax: Axes,
        title: str,
        marks: Sequence[str],
        legend: Mapping[str, str | Artist] | None = None,
        note: str = "",
    ) -> Axes:
        """Add the title and the legend above the chart, and below it whatever must be said of its data."""
        panels = [ax] if self.ax else [one for one in ax.figure.axes if one.get_label() != "<colorbar>"]
        width, (middle, across) = fitting.inches(ax)[0], fitting.centred(ax)
        families = [*rcParams["font.family"], *_installed_fallbacks()]
        cut = "intervals that reach the edge go on beyond it" if any(map(_cuts_an_interval, panels)) else ""
        last, letters = panels[-1], int(_IN_SMALL_TEXT * width)
        last.annotate(
            wrapped(joined(*marks, note, cut, separator="; "), letters),
            xy=(middle, 0),
            xytext=(0, -4),
            xycoords=(ax.figure.transSubfigure, last.xaxis.label if last.axison else last.transAxes),
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=9,
            color=colours.warning(),
            annotation_clip=False,
        )
        if (label := last.xaxis.label).get_horizontalalignment() == "center":
            label.set(text="\n".join(wrapped(line, letters) for line in label.get_text().splitlines()), fontsize=9)
            label.set(x=middle, transform=blended_transform_factory(ax.figure.transSubfigure, IdentityTransform()))
        lines = _add_legend(ax, legend, letters) if legend else 0
        heading = wrapped(title if self.title is None else self.title, int(_IN_A_TITLE * width))
        ax.set_title(heading, fontweight="bold", fontsize=11, x=middle, y=1, pad=8 + 14.5 * lines)
        ax.title.set_transform(across + ax.titleOffsetTrans)  # type: ignore[attr-defined]
        for panel in panels:
            panel.spines[["top", "right"]].set_visible(False)
            panel.set_axisbelow(True)
            for text in panel.findobj(Text):
                text.set(parse_math=False, usetex=False, fontfamily=families)
        fitting.fit(ax)
        return ax

    def label_rows(self, ax: Axes, labels: Sequence[str], bold: Iterable[int] = ()) -> None:
        ax.set_yticks(
            range(len(labels)),
            [self.wrapped(label, 42) for label in labels],
            fontsize=9 if self.narrow or self.ax else 10,
        )
        ax.set_ylim(len(labels) - 0.4, -0.6)
        ax.tick_params(axis="y", length=0)
        ticks = ax.get_yticklabels()
        for position in bold:
            ticks[position].set_fontweight("bold")

    def has_room_for(self, lines: int) -> bool:
        """Whether so many lines of small text fit beside the chart. Our own figures grow with them."""
        return self.ax is None or lines * 0.115 < fitting.inches(self.ax)[1] - 1.4

    def row_height(self, labels: Iterable[str], marks_in_row: int, each: float) -> float:
        lines = max(self.wrapped(label, 42).count("\n") + 1 for label in labels)
        return max(0.1 + 0.17 * lines, 0.08 + each * marks_in_row)


def _add_legend(ax: Axes, entries: Mapping[str, str | Artist], letters: int) -> int:
    """Between the title and the chart, where it takes no width from either. Returns its lines."""
    names = [
        textwrap.shorten(name, letters - 8, placeholder="...") if len(name) > letters else name for name in entries
    ]
    columns = max(min(letters // (max(map(len, names)) + 6), len(names)), 1)
    handles = [Patch(facecolor=entry) if isinstance(entry, str) else entry for entry in entries.values()]
    middle, across = fitting.centred(ax)
    place: dict[str, Any] = {
        "loc": "lower center",
        "bbox_to_anchor": (middle, 1),
        "bbox_transform": across,
        "borderaxespad": 0,
    }
    ax.legend(handles, names, ncols=columns, frameon=False, fontsize=9, columnspacing=1.2, **place)
    return -(-len(names) // columns)


def require_drawable(count: int) -> None:
    if not 0 < count <= MOST_ROWS:
        raise InputError(f"A chart takes 1 to {MOST_ROWS} rows, and this has {count}. Choose other measurements.")


def wrapped(text: object, width: int = 44) -> str:
    return textwrap.fill(str(text), width, break_on_hyphens=False)


def slots(count: int, extent: float = 0.8) -> tuple[Floats, float]:
    """Offsets that set `count` marks side by side in one category, and the room that each has."""
    return (np.arange(count, dtype=float) - (count - 1) / 2) * extent / count, extent / count


def errors(rows: pd.DataFrame, centre: str, scale: float | Floats) -> Floats:
    """The intervals' lengths below and above, as matplotlib's error bars take them."""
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
    for section, members in rows.groupby("section", sort=False):
        if section:
            bold.append(len(labels))
            labels.append(str(section))
        codes, names = pd.factorize(members["label"])
        parts.append(members.assign(position=codes + len(labels)))
        if not section:
            bold += parts[-1].loc[members["bold"], "position"].tolist()
        labels += names.tolist()
    require_drawable(len(labels))
    return pd.concat(parts), labels, bold


def label_columns(ax: Axes, labels: Sequence[str], room_for: int = 0) -> None:
    """Label a chart's columns so that the labels fit.

    `room_for` is how many columns it has, if more than these.
    """
    count = max(len(labels), room_for)
    inches = fitting.inches(ax)[0] - 1.2
    characters = max(int(12 * inches / count), 1)
    crowded = max(len(word) for label in labels for word in [*label.split(), ""]) > characters
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    texts = [wrapped(label, _LONGEST_SLANTED if crowded else characters) for label in labels]
    ax.set_xticks(range(len(labels)), texts, fontsize=8 if crowded else 9, **slanted)
    ax.set_xlim(-0.6, count - 0.4)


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
