"""Keeping a chart whole within its part of the figure, with no help from how it is saved."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, Transform, blended_transform_factory

# Text is a little wider at another resolution.
_EDGE_INCHES, _SUPTITLE_INCHES = (0.16, 0.06), 0.4
_ROUNDS, _SMALLEST = 3, 0.15


def figure_of(ax: Axes) -> Figure:
    figure = ax.figure.figure  # through a subfigure too
    assert isinstance(figure, Figure)
    return figure


def cell(ax: Axes) -> Bbox:
    """The part of the figure that some axes may fill.

    Its share of the figure, as fractions: its place in a grid with the margins, or else where it was put.
    """
    if (place := ax.get_subplotspec()) is None:
        return ax.get_position(original=True)
    outer = place.get_topmost_subplotspec()
    grid = outer.get_gridspec()
    across, down = (np.cumsum(np.append(0, ratios)) for ratios in (grid.get_width_ratios(), grid.get_height_ratios()))
    left, right = across[[outer.colspan.start, outer.colspan.stop]] / across[-1]
    top, bottom = 1 - down[[outer.rowspan.start, outer.rowspan.stop]] / down[-1]
    is_nested = outer is not place and ax.get_position().width < (right - left) / 2
    return ax.get_position(original=True) if is_nested else Bbox([[left, bottom], [right, top]])


def inches(ax: Axes) -> tuple[float, float]:
    """The width and the height of its cell."""
    own = cell(ax).transformed(ax.figure.transSubfigure)
    return own.width / ax.figure.dpi, own.height / ax.figure.dpi


def centred(ax: Axes) -> tuple[float, Transform]:
    """The middle of its cell, and a transform from that and a height in the axes. Long labels push the axes aside."""
    return float(cell(ax).intervalx.mean()), blended_transform_factory(ax.figure.transSubfigure, ax.transAxes)


def fit(ax: Axes) -> None:
    """Size the axes so that they and all around them fill the cell. A layout engine does that by itself."""
    if figure_of(ax).get_layout_engine() is not None:
        return
    to_pixels = ax.figure.transSubfigure
    room = cell(ax).transformed(to_pixels).padded(*(-edge * ax.figure.dpi for edge in _EDGE_INCHES))
    if figure_of(ax).get_suptitle():
        room.y1 = min(room.y1, figure_of(ax).bbox.y1 - _SUPTITLE_INCHES * ax.figure.dpi)
    for _ in range(_ROUNDS):
        own, whole = ax.get_position(original=True).transformed(to_pixels), ax.get_tightbbox(for_layout_only=True)
        assert whole is not None
        (left, bottom), (right, top) = own.get_points() + room.get_points() - whole.get_points()
        size = max(right - left, _SMALLEST * room.width), max(top - bottom, _SMALLEST * room.height)
        ax.set_position(Bbox.from_bounds(left, bottom, *size).transformed(to_pixels.inverted()))
        ax.set_in_layout(True)  # which set_position turns off
