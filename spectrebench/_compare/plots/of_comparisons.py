"""The public charts and tables that take a comparison."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from spectrebench._compare.causes.design import Factors, factor_levels, find_design
from spectrebench._compare.causes.shares import find_shares
from spectrebench._compare.charts import causes, entries, grouped_bars, tables
from spectrebench._compare.charts import relative as relative_charts
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.comparison import Comparison, analysis_of, labels_of
from spectrebench._compare.judging.compare import regroup
from spectrebench._compare.view.labels import Labels


def ratios(
    result: Comparison,
    *,
    metric: str | None = None,
    summaries_only: bool = False,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each ratio with its interval and verdict, against the 100% line and the margin's band.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
    metric : str, optional
        By default the primary metrics.
    summaries_only : bool, default False
        Draw only the geometric means.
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
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.ratios(result, summaries_only=True)
    """
    return result.plot(ax, metric=metric, summaries_only=summaries_only, device=device, title=title, colours=colours)


def relative(
    result: Comparison,
    *,
    by: str | None = None,
    floor: float = 0,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw grouped bars of every config as a percentage of the baseline.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
    by : str, optional
        Make a group for each value of this column, such as device, and not for each workload.
    floor : float, default 0
        Start the axis here, such as at 0.75. The chart says so.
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
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.relative(result, by="device")
    """
    analysis = analysis_of(result)
    regrouped = analysis if by is None else regroup(analysis, [by, "device"] if device else [by])
    labels, canvas = labels_of(result), Canvas(ax, title, colours, device).labelled(labels_of(result).configs)
    return grouped_bars.relative(labels.on(analysis), canvas, by, labels.on(regrouped), floor)


def synthetic_vs_application(
    result: Comparison,
    *,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw synthetic tests above the application-like ones, each kind with its geometric mean.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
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
    >>> ax = sb.plots.synthetic_vs_application(sb.compare(sb.articles.load("computerbase"), "unpatched"))
    """
    analysis = analysis_of(result)
    by_kind = regroup(analysis, [*analysis.by, "kind"])
    labels = Labels(labels_of(result).configs)  # a test's kind is read from its stored name
    canvas = Canvas(ax, title, colours, device).labelled(labels_of(result).configs)
    return relative_charts.synthetic_vs_application(labels.on(analysis), labels.on(by_kind), canvas)


def heatmap(
    result: Comparison,
    *,
    test: str = "randread-4k",
    config: str | None = None,
    device: str | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one config's change over queue depth and threads.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
    test : str, default "randread-4k"
        The workloads' name, without its depth and threads.
    config : str, optional
        By default the last.
    device : str, optional
        The device or host. By default the one with most results.
    title : str, optional
        Replaces the chart's own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.heatmap(result)
    """
    return relative_charts.heatmap(analysis_of(result), Canvas(ax, title, device=device), test, config)


def shares(
    result: Comparison,
    factors: Factors = None,
    *,
    workload: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each mitigation's cost and share of the total.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
    factors : sequence of str or dict, optional
        As for `Comparison.effects`.
    workload : str, optional
        By default the geometric mean.
    device : str, optional
        The device or host. By default the one that loses most.
    title : str, optional
        Replaces the chart's own.
    colours : dict, optional
        A matplotlib colour for any of the mitigations.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.shares(result)
    """
    analysis = analysis_of(result)
    costs = find_shares(analysis, find_design(analysis, factors))
    return causes.shares(analysis, costs, workload, Canvas(ax, title, colours, device))


def interaction(
    result: Comparison,
    factors: Factors = None,
    *,
    workload: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first factor off and on, with a line for each setting of the others. Parallel lines do not interact.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
    factors : sequence of str or dict, optional
        As for `Comparison.effects`.
    workload : str, optional
        By default the geometric mean.
    device : str, optional
        The device or host. By default the one that loses most.
    title : str, optional
        Replaces the chart's own.
    colours : dict, optional
        A matplotlib colour for any of the lines.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.interaction(result)
    """
    analysis = analysis_of(result)
    return causes.interaction(analysis, factor_levels(analysis, factors), workload, Canvas(ax, title, colours, device))


def entry_rate(
    result: Comparison,
    *,
    config: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each workload's loss against the rate at which it enters the kernel.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
    config : str, optional
        By default the one that loses most.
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
    >>> ax = sb.plots.entry_rate(sb.compare(sb.articles.example_store(), "nopti+noretpoline"))
    """
    return entries.entry_rate(analysis_of(result), config, Canvas(ax, title, colours, device))


def before_after(result: Comparison) -> pd.DataFrame:
    """Tabulate each workload's value before and after, with the change in performance.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.

    Returns
    -------
    pandas.DataFrame
        A row of text for each workload and config.

    Examples
    --------
    >>> sb.plots.before_after(sb.compare(sb.articles.load("akiba"), "unpatched"))["change"].tolist()
    ['-21.9%']
    """
    return tables.before_after(labels_of(result).on(analysis_of(result)))


def largest_drop(result: Comparison, by: str = "device") -> pd.DataFrame:
    """Tabulate the worst drive's change in overall performance, by kind of test.

    Parameters
    ----------
    result : Comparison
        As `compare` gives it.
    by : str, default "device"
        A column, such as interface, whose values head the table.

    Returns
    -------
    pandas.DataFrame
        A row of text for each config and kind of test.

    Examples
    --------
    >>> result = sb.compare(sb.articles.load("computerbase"), "unpatched")
    >>> sb.plots.largest_drop(result, by="interface").columns.tolist()
    ['NVMe', 'SATA']
    """
    return tables.largest_drop(regroup(analysis_of(result), [by, "kind"]), by)
