"""The public charts that take measurements."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from spectrebench._compare.charts import absolute
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.judging.compare import DEFAULT_BY
from spectrebench._compare.judging.levels import find_levels, series_named
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownValues
from spectrebench._compare.view.values import shown_boots, shown_values


def _values(measurements: pd.DataFrame, metric: str | None, baseline: str | None, overall: bool = False) -> ShownValues:
    return shown_values(find_levels(measurements, metric, baseline, overall), Names(measurements))


def bars(
    measurements: pd.DataFrame,
    *,
    metric: str | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw horizontal bars of each config's value and change, for each test and drive.

    Parameters
    ----------
    measurements : pandas.DataFrame
        As `load` gives them.
    metric : str, optional
        By default the primary metrics.
    baseline : str, optional
        The config that comes first, and that changes are against. By default an experiment's own, or one
        with a name such as unpatched.
    device : str, optional
        Draw only this device or host.
    title : str, optional
        Replaces the chart's own.
    colours : dict, optional
        A matplotlib colour for any of the configs.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> ax = sb.plots.bars(sb.articles.load("computerbase"), metric="throughput")
    """
    return absolute.bars(_values(measurements, metric, baseline), Canvas(ax, title, colours, device))


def geomeans(
    measurements: pd.DataFrame,
    *,
    metric: str | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each drive's geometric mean over the tests that all its configs share.

    Parameters
    ----------
    measurements : pandas.DataFrame
        As `load` gives them.
    metric : str, optional
        By default the primary metrics.
    baseline : str, optional
        The config that comes first, and that changes are against. By default an experiment's own, or one
        with a name such as unpatched.
    device : str, optional
        Draw only this device or host.
    title : str, optional
        Replaces the chart's own.
    colours : dict, optional
        A matplotlib colour for any of the configs.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> ax = sb.plots.geomeans(sb.articles.load("computerbase"), metric="duration")
    """
    return absolute.geomeans(_values(measurements, metric, baseline, overall=True), Canvas(ax, title, colours, device))


def diskmark(
    measurements: pd.DataFrame,
    *,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw CrystalDiskMark's read and write panel for each config, on one drive.

    Parameters
    ----------
    measurements : pandas.DataFrame
        As `load` gives them.
    baseline : str, optional
        The config that comes first, and that changes are against. By default an experiment's own, or one
        with a name such as unpatched.
    device : str, optional
        The device or host. By default the one with most results.
    title : str, optional
        Replaces the chart's own.
    colours : dict, optional
        A matplotlib colour for any of the configs.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> ax = sb.plots.diskmark(sb.articles.load("computerbase"))
    """
    return absolute.diskmark(_values(measurements, "throughput", baseline), Canvas(ax, title, colours, device))


def boots(
    measurements: pd.DataFrame,
    workload: str | None = None,
    *,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one workload's values as points, in a column for each boot, with each boot's geometric mean.

    Parameters
    ----------
    measurements : pandas.DataFrame
        As `load` gives them.
    workload : str, optional
        Its name, with its variant in brackets where it has several. By default the first.
    baseline : str, optional
        The config that comes first, and that changes are against. By default an experiment's own, or one
        with a name such as unpatched.
    device : str, optional
        The device or host. By default the one with most results.
    title : str, optional
        Replaces the chart's own.
    colours : dict, optional
        A matplotlib colour for any of the configs.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> ax = sb.plots.boots(sb.load(sb.articles.example_store(), suite="cdm6"), "randread-4k-q1t1")
    """
    names, canvas = Names(measurements), Canvas(ax, title, colours, device)
    return absolute.boots(shown_boots(*one_series(measurements, workload, baseline, names, canvas), names), canvas)


def one_series(
    measurements: pd.DataFrame, workload: str | None, baseline: str | None, names: Names, canvas: Canvas
) -> tuple[Group, int, str | None]:
    """A workload's fullest series on the chosen device, as its group and its index there. Also the baseline."""
    choice = series_named(measurements, workload, baseline)
    places = canvas.chosen_places(names.place(group, DEFAULT_BY) for group, _ in choice.found)
    allowed = [(group, index) for group, index in choice.found if names.place(group, DEFAULT_BY) in places]
    group, index = max(allowed, key=lambda pair: pair[0].panel.count[pair[1]].sum())
    return group, index, choice.baseline
