"""The public chart of a history."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from spectrebench._compare.at_hand import Source, measured_in
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.judging.compare import analyse_in_order, prepared
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.rows import RowMaker
from spectrebench._history import charts
from spectrebench._history.timelines import find_history, spans_days
from spectrebench._stats.inference import Thresholds

_USUAL = Thresholds(margin=0.02, confidence=0.95)


def history(
    measurements: Source,
    *,
    order: Sequence[str] | None = None,
    device: str | None = None,
    title: str | None = None,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each workload over time, by date and with the changes marked, or over successive configs.

    Parameters
    ----------
    measurements : pandas.DataFrame, Comparison or path
        Measurements as `load` gives them, a comparison, or a store.
    order : list of str, optional
        The configs, each standing for one more update. Without it, measurements that span days are drawn by date.
    device : str, optional
        The device or host. By default the one with most results.
    title : str, optional
        Replaces the chart's own.
    colours : dict, optional
        A matplotlib colour for any of the workloads.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The chart.

    Examples
    --------
    >>> import spectrebench as sb
    >>> ax = sb.plots.history(sb.articles.example_history())
    """
    measured, canvas = measured_in(measurements, None).frame, Canvas(ax, title, colours, device)
    if order is None and spans_days(frame := prepared(measured)):
        return charts.by_date(find_history(frame, _USUAL).timelines, canvas)
    analysis, configs = analyse_in_order(measured, order, _USUAL)
    names = Names(analysis.frame)
    return charts.by_config(RowMaker(analysis, names).tests(), list(map(names.config, configs)), canvas)
