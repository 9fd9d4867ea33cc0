"""What the charts of a drive share: lines through estimates, and axes of latency."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import ShownValue
from spectrebench._model.arrays import Floats
from spectrebench._model.units import display_unit, show_quantity
from spectrebench._model.verdicts import CONFIDENCE
from spectrebench._model.words import joined

# One wild interval runs off the edge, so that it does not squash the rest.
_MOST_BEYOND = 1.35
LINE: dict[str, Any] = {"marker": "o", "markersize": 4.5, "linewidth": 1.6, "elinewidth": 0.8, "capsize": 2.5}


def centres(values: Iterable[ShownValue]) -> Floats:
    return np.array([one.value for one in values])


def errors(values: Sequence[ShownValue]) -> Floats:
    """The intervals' lengths below and above, as matplotlib's error bars take them."""
    ends = np.array([(one.ci_low, min(one.ci_high, 1e3 * one.value)) for one in values]).T
    return np.asarray(np.abs(ends - centres(values)))


def extent(values: Sequence[ShownValue]) -> tuple[float, float]:
    """The lowest and the highest that an axis must hold."""
    low, high = centres(values).min(), centres(values).max()
    ends = [end for one in values for end in (one.value, one.ci_low, one.ci_high) if end > 0]
    return max(min(ends), low / _MOST_BEYOND), min(max(ends), high * _MOST_BEYOND)


def speed_axis(ax: Axes, side: str, unit: str, metric: str, largest: float) -> str:
    """Run an axis from 0, in figures that read well. Returns their unit. The data stays in base units."""
    name, divisor = display_unit(unit, largest, metric)
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value / divisor, unit == "1/s")))
    axis.get_major_locator().set_params(nbins=5, steps=[1, 2, 5, 10])  # type: ignore[call-arg]
    ax.set(**{f"{side}lim": (0, 1.08 * largest)})
    return name


def _short(number: float, takes_a_prefix: bool) -> str:
    return f"{number / 1000:,g}k" if takes_a_prefix and number >= 1000 else f"{number:,g}"


def latency_axis(ax: Axes, values: Sequence[ShownValue]) -> None:
    """A logarithmic axis whose ticks each carry their unit."""
    low, high = extent(values)
    steps = (1,) if high > 1000 * low else (1, 2, 5) if high > 4 * low else (1, 1.5, 2, 3, 4, 5, 7)
    ax.set(yscale="log", ylim=(low / 1.25, high * 1.25))
    ax.yaxis.set_major_locator(LogLocator(subs=steps, numticks=20))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda seconds, _: show_quantity(float(f"{seconds:.3g}"), "s")))
    ax.yaxis.set_minor_formatter(NullFormatter())


def evidence(values: Sequence[ShownValue]) -> list[str]:
    """What must be said of these estimates, below a chart."""
    unlike = "" if all(one.is_comparable for one in values) else "the configs were not measured alike"
    return list(filter(None, [*phrases.marks(values), unlike]))


def with_intervals(label: str, values: Iterable[ShownValue]) -> str:
    has_intervals = any(one.ci_low > 0 for one in values)
    return joined(label, f"Bars are {CONFIDENCE:.0%} intervals." if has_intervals else "", separator=" ")
