"""The public charts of a drive. Each takes a store, measurements or a comparison."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from spectrebench._compare import fio_output
from spectrebench._compare.at_hand import Source
from spectrebench._compare.charts import one_test, sweeps
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.plots.subject import Subject
from spectrebench._compare.view import storage
from spectrebench._model.errors import InputError


def depth_curve(
    source: Source,
    *,
    metric: str = "iops",
    pattern: str | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw IOPS or throughput by queue depth, with a part of the axis for each count of threads.

    Parameters
    ----------
    source : path, pandas.DataFrame or Comparison
        A store, measurements as `load` gives them, or a comparison.
    metric : str, default "iops"
        Or "throughput".
    pattern : str, optional
        Draw only the tests whose names start so, such as "randread-4k". Your own `ax` has room for one pattern.
    baseline : str, optional
        The config that comes first. By default a comparison's or an experiment's own, or one with a name such as
        unpatched.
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
        The chart, or its top panel where it has one for each pattern.

    Examples
    --------
    >>> import spectrebench as sb
    >>> ax = sb.plots.depth_curve(sb.articles.example_store("review"))
    """
    if metric not in ("iops", "throughput"):
        raise InputError(f"This chart draws iops or throughput, and not {metric!r}. For a latency, use latency_curve.")
    subject = Subject.of(source, baseline, Canvas(ax, title, colours, device))
    return sweeps.depth_curve(subject.sweep(metric), subject.canvas, metric, pattern)


def latency_curve(
    source: Source,
    *,
    metric: str = "latency_mean",
    pattern: str | None = None,
    threads: int | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw latency by the IOPS that was reached, with each queue depth marked.

    Parameters
    ----------
    source : path, pandas.DataFrame or Comparison
        A store, measurements as `load` gives them, or a comparison.
    metric : str, default "latency_mean"
        Or another latency, such as "latency_p99".
    pattern : str, optional
        Draw only the tests whose names start so, such as "randread-4k". Your own `ax` has room for one pattern.
    threads : int, optional
        The count of threads. By default the lowest of those with most queue depths.
    baseline : str, optional
        The config that comes first. By default a comparison's or an experiment's own, or one with a name such as
        unpatched.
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
        The chart, or its top panel where it has one for each pattern.

    Examples
    --------
    >>> import spectrebench as sb
    >>> ax = sb.plots.latency_curve(sb.articles.example_store("review"), pattern="randread-4k")
    """
    if "latency" not in metric:
        raise InputError(f"This chart draws a latency, such as latency_mean or latency_p99, and not {metric!r}.")
    subject = Subject.of(source, baseline, Canvas(ax, title, colours, device))
    return sweeps.latency_curve(subject.sweep("iops", metric), subject.canvas, metric, pattern, threads)


def percentiles(
    source: Source,
    workload: str | None = None,
    *,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one fio test's latency from the median to the 99.99th percentile, as far as its requests support.

    It reads fio's own output, which the store keeps.

    Parameters
    ----------
    source : path, pandas.DataFrame or Comparison
        A store, measurements as `load` gives them, or a comparison.
    workload : str, optional
        The test's name, with its variant in brackets where it has several. By default the first of fio's.
    baseline : str, optional
        The config that comes first. By default a comparison's or an experiment's own, or one with a name such as
        unpatched.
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
    >>> ax = sb.plots.percentiles(sb.articles.example_store("review"), "randread-4k-q16t1")
    """
    subject = Subject.of(source, baseline, Canvas(ax, title, colours, device))
    group, index, baseline = subject.fio_series(workload)
    tails = fio_output.find_tails(fio_output.kept_repeats(group, index), baseline)
    return one_test.percentiles(storage.shown_tails(tails, group, index, baseline, subject.names), subject.canvas)


def over_time(
    source: Source,
    workload: str | None = None,
    *,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one fio test's throughput through each repeat, so that a full cache or a hot drive can be seen.

    It reads fio's own log, which the store keeps.

    Parameters
    ----------
    source : path, pandas.DataFrame or Comparison
        A store, measurements as `load` gives them, or a comparison.
    workload : str, optional
        The test's name, with its variant in brackets where it has several. By default the first of fio's.
    baseline : str, optional
        The config that comes first. By default a comparison's or an experiment's own, or one with a name such as
        unpatched.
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
    >>> ax = sb.plots.over_time(sb.articles.example_store("review"), "randwrite-4k-q16t1")
    """
    subject = Subject.of(source, baseline, Canvas(ax, title, colours, device))
    group, index, baseline = subject.fio_series(workload)
    speeds = fio_output.find_speeds(fio_output.kept_repeats(group, index), baseline)
    return one_test.over_time(storage.shown_speeds(speeds, group, index, baseline, subject.names), subject.canvas)
