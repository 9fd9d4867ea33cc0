"""The public charts of the measured values themselves."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from spectrebench._compare.at_hand import Source
from spectrebench._compare.charts import absolute
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.plots.subject import Subject
from spectrebench._compare.view.values import shown_boots


def bars(
    measurements: Source,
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
    measurements : pandas.DataFrame, Comparison or path
        Measurements as `load` gives them, a comparison, or a store.
    metric : str, optional
        By default the primary metrics.
    baseline : str, optional
        The config that comes first, and that changes are against. By default a comparison's or an
        experiment's own, or one with a name such as unpatched.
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
    >>> import spectrebench as sb
    >>> ax = sb.plots.bars(sb.articles.load("computerbase"), metric="throughput")
    """
    subject = Subject.of(measurements, baseline, Canvas(ax, title, colours, device))
    return absolute.bars(subject.values(metric), subject.canvas)


def geomeans(
    measurements: Source,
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
    measurements : pandas.DataFrame, Comparison or path
        Measurements as `load` gives them, a comparison, or a store.
    metric : str, optional
        By default the primary metrics.
    baseline : str, optional
        The config that comes first, and that changes are against. By default a comparison's or an
        experiment's own, or one with a name such as unpatched.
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
    >>> import spectrebench as sb
    >>> ax = sb.plots.geomeans(sb.articles.load("computerbase"), metric="duration")
    """
    subject = Subject.of(measurements, baseline, Canvas(ax, title, colours, device))
    return absolute.geomeans(subject.values(metric, overall=True), subject.canvas)


def diskmark(
    measurements: Source,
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
    measurements : pandas.DataFrame, Comparison or path
        Measurements as `load` gives them, a comparison, or a store.
    baseline : str, optional
        The config that comes first, and that changes are against. By default a comparison's or an
        experiment's own, or one with a name such as unpatched.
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
    >>> import spectrebench as sb
    >>> ax = sb.plots.diskmark(sb.articles.load("computerbase"))
    """
    subject = Subject.of(measurements, baseline, Canvas(ax, title, colours, device))
    return absolute.diskmark(subject.values("throughput"), subject.canvas)


def boots(
    measurements: Source,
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
    measurements : pandas.DataFrame, Comparison or path
        Measurements as `load` gives them, a comparison, or a store.
    workload : str, optional
        Its name, with its variant in brackets where it has several. By default the first.
    baseline : str, optional
        The config that comes first, and that changes are against. By default a comparison's or an
        experiment's own, or one with a name such as unpatched.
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
    >>> import spectrebench as sb
    >>> ax = sb.plots.boots(sb.load(sb.articles.example_store(), suite="cdm6"), "randread-4k-q1t1")
    """
    subject = Subject.of(measurements, baseline, Canvas(ax, title, colours, device))
    return absolute.boots(shown_boots(*subject.series(workload), subject.names), subject.canvas)
