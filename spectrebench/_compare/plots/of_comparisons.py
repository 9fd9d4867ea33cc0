"""The public charts and tables of changes against a baseline."""

import math
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes

from spectrebench._compare.at_hand import Source, comparison_of
from spectrebench._compare.causes.design import Factors, factor_levels, find_design
from spectrebench._compare.causes.shares import find_shares
from spectrebench._compare.charts import causes, entries, grouped_bars, tables
from spectrebench._compare.charts import relative as relative_charts
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.comparison import Comparison, analysis_of, names_of, view_of
from spectrebench._compare.judging.compare import regroup
from spectrebench._compare.view.rows import RowMaker


def _canvas(
    result: Comparison, ax: Axes | None, title: str | None, colours: Mapping[str, str] | None, device: str | None
) -> Canvas:
    return Canvas(ax, title, colours, device).labelled(names_of(result).labels.configs)


def _rows_by(result: Comparison, *columns: str) -> RowMaker:
    """The rows of the same comparison for each value of some columns."""
    return RowMaker(regroup(analysis_of(result), columns), names_of(result))


def ratios(
    result: Source,
    *,
    metric: str | None = None,
    summaries_only: bool = False,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each ratio with its interval and verdict, against the 100% line and the margin's band.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    metric : str, optional
        By default the primary metrics.
    summaries_only : bool, default False
        Draw only the geometric means.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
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
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.ratios(result, summaries_only=True)
    """
    result = comparison_of(result, baseline)
    return result.plot(ax, metric=metric, summaries_only=summaries_only, device=device, title=title, colours=colours)


def relative(
    result: Source,
    *,
    by: str | None = None,
    floor: float = 0,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw grouped bars of every config as a percentage of the baseline.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    by : str, optional
        Make a group for each value of this column, such as device, and not for each workload.
    floor : float, default 0
        Start the axis here, such as at 0.75. The chart says so.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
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
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.relative(result, by="device")
    """
    result = comparison_of(result, baseline)
    means = [] if by is None else _rows_by(result, by, *(["device"] if device else [])).means()
    return grouped_bars.relative(view_of(result), _canvas(result, ax, title, colours, device), floor, by, means)


def synthetic_vs_application(
    result: Source,
    *,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw synthetic tests above the application-like ones, each kind with its geometric mean.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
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
    >>> ax = sb.plots.synthetic_vs_application(sb.compare(sb.articles.load("computerbase"), "unpatched"))
    """
    result = comparison_of(result, baseline)
    added = [] if "kind" in result.by else ["kind"]
    means = [
        replace(mean, kind=mean.place.part("kind"), place=mean.place.without(*added))
        for mean in _rows_by(result, *result.by, "kind").means()
    ]
    return relative_charts.synthetic_vs_application(view_of(result), means, _canvas(result, ax, title, colours, device))


def heatmap(
    result: Source,
    *,
    test: str = "randread-4k",
    config: str | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one config's change over queue depth and threads.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    test : str, default "randread-4k"
        The workloads' name, without its depth and threads.
    config : str, optional
        By default the last.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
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
    >>> import spectrebench as sb
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.heatmap(result)
    """
    result = comparison_of(result, baseline)
    return relative_charts.heatmap(
        view_of(result), Canvas(ax, title, device=device), test, config and names_of(result).config(config)
    )


def shares(
    result: Source,
    factors: Factors = None,
    *,
    workload: str | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each mitigation's cost and share of the total.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    factors : sequence of str or dict, optional
        As for `Comparison.effects`.
    workload : str, optional
        By default the geometric mean.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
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
    >>> import spectrebench as sb
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.shares(result)
    """
    result = comparison_of(result, baseline)
    analysis = analysis_of(result)
    costs = find_shares(analysis, find_design(analysis, factors))
    rows = RowMaker(analysis, names_of(result)).effects((share.cost for share in costs), costs)
    return causes.shares(view_of(result), rows, workload, Canvas(ax, title, colours, device))


def interaction(
    result: Source,
    factors: Factors = None,
    *,
    workload: str | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first factor off and on, with a line for each setting of the others. Parallel lines do not interact.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    factors : sequence of str or dict, optional
        As for `Comparison.effects`.
    workload : str, optional
        By default the geometric mean.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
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
    >>> import spectrebench as sb
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> ax = sb.plots.interaction(result)
    """
    result = comparison_of(result, baseline)
    levels = {names_of(result).config(name): own for name, own in factor_levels(analysis_of(result), factors).items()}
    return causes.interaction(view_of(result), levels, workload, Canvas(ax, title, colours, device))


def entry_rate(
    result: Source,
    *,
    config: str | None = None,
    baseline: str | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each workload's loss against the rate at which it enters the kernel.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    config : str, optional
        By default the one that loses most.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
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
    >>> ax = sb.plots.entry_rate(sb.compare(sb.articles.example_store(), "nopti+noretpoline"))
    """
    result = comparison_of(result, baseline)
    return entries.entry_rate(
        view_of(result), config and names_of(result).config(config), _canvas(result, ax, title, colours, device)
    )


def before_after(result: Source, *, baseline: str | None = None) -> pd.DataFrame:
    """Tabulate each workload's value before and after, with the change in performance.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.

    Returns
    -------
    pandas.DataFrame
        A row of text for each workload and config.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.plots.before_after(sb.compare(sb.articles.load("akiba"), "unpatched"))["change"].tolist()
    ['-21.9%']
    """
    result = comparison_of(result, baseline)
    return tables.before_after(view_of(result))


def largest_drop(result: Source, by: str = "device", *, baseline: str | None = None) -> pd.DataFrame:
    """Tabulate the worst drive's change in overall performance, by kind of test.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    by : str, default "device"
        A column, such as interface, whose values head the table.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.

    Returns
    -------
    pandas.DataFrame
        A row of text for each config and kind of test.

    Examples
    --------
    >>> import spectrebench as sb
    >>> result = sb.compare(sb.articles.load("computerbase"), "unpatched")
    >>> sb.plots.largest_drop(result, by="interface").columns.tolist()
    ['NVMe', 'SATA']
    """
    result = comparison_of(result, baseline)
    rows = _rows_by(result, by, "kind")
    ratios = [(summary.worst_device[1], summary.finding.ratio) for summary in rows.summaries()]
    worst = [overall if math.isnan(of_a_drive) else of_a_drive for of_a_drive, overall in ratios]
    return tables.largest_drop(view_of(result), rows.means(), worst, by)
