"""Charts of a machine through its updates."""

from collections.abc import Sequence

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from spectrebench._compare.charts import colours, frames, style
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.judging.compare import DEFAULT_BY
from spectrebench._compare.view import phrases
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownRow
from spectrebench._compare.view.titles import readable
from spectrebench._history import words
from spectrebench._history.timelines import Timeline
from spectrebench._model.words import joined

_MARKERS = "osD^vP"
_MOST_MARKED = 12
_FIRST_NIGHTS = 5


def by_config(tests: Sequence[ShownRow], order: list[str], canvas: Canvas) -> Axes:
    """Each config is one more update."""
    rows = canvas.of_device(frames.of_tests(tests))
    names = [joined(*pair) for pair in zip(rows["label"], frames.telling_parts(rows["place"]), strict=True)]
    rows = rows.assign(line=names, step=rows["config"].map(order.index))
    style.require_drawable(count := rows["line"].nunique())
    ax = canvas.axes(9.5, 4.6 + 0.21 * count / 2)
    lines = rows.sort_values("step").groupby("line")
    palette, legend = canvas.palette_of_lines(lines.groups), {}
    for number, ((name, line), offset) in enumerate(zip(lines, style.slots(count, 0.2)[0], strict=True)):
        colour, marker = palette[str(name)], _MARKERS[number % len(_MARKERS)]
        (legend[str(name)],) = ax.plot(
            [0, *line["step"] + offset], [100, *100 * line["ratio"]], marker=marker, color=colour
        )
        errors = style.errors(line, "ratio", 100)
        ax.errorbar(line["step"] + offset, 100 * line["ratio"], errors, fmt="none", color=colour, linewidth=0.7)
    ax.set_ylim(max(0, ax.get_ylim()[0]), 103 * max(1, style.upper_limit(rows, "ratio")))
    _finish_lines(ax, f"Performance, % of {order[0]}")
    style.label_columns(ax, order)
    return canvas.finish(ax, "Results over successive updates", phrases.marks(rows["record"]), legend)


def _finish_lines(ax: Axes, label: str) -> None:
    ax.axhline(100, color=colours.ink(), linewidth=1)
    ax.set_ylabel(style.wrapped(label, 24), fontsize=9)
    ax.yaxis.set_major_formatter(PercentFormatter(decimals=0))
    ax.grid(axis="y", color=colours.faint())


def by_date(timelines: Sequence[Timeline], canvas: Canvas) -> Axes:
    """Draw a history by date.

    One machine's nights, with a numbered line at each change. By default the one with most nights.
    """
    names = Names(timelines[0].group.frame)
    places = canvas.chosen_places(names.place(one.group, DEFAULT_BY) for one in timelines)
    allowed = (one for one in timelines if names.place(one.group, DEFAULT_BY) in places)
    timeline = max(allowed, key=lambda one: len(one.nights))
    style.require_drawable(len(timeline.series))
    notable = [change for change in timeline.changes if change.is_step or len(timeline.changes) <= _MOST_MARKED]
    key = [
        f"{number}. {words.day(timeline, change.time)}: {words.cause(change)}"
        for number, change in enumerate(notable[-_MOST_MARKED:], 1)
    ]
    key += list(words.drifts(timeline))[:_MOST_MARKED]
    key += ["A ring marks a wild night, which is left out of the tests."] if timeline.wild else []
    key_text = "\n".join(style.wrapped(line, 95) for line in key)
    ax = canvas.axes(10, 4.4 + 0.21 * len(timeline.series) / 2 + 0.18 * len(key_text.splitlines()))
    palette, legend = canvas.palette_of_lines(series.label for series in timeline.series), {}
    times = [night.time for night in timeline.nights]
    first_change = min((change.position for change in timeline.changes), default=len(times))
    for number, (series, logs) in enumerate(zip(timeline.series, timeline.log_performance, strict=True)):
        known = np.isfinite(logs)
        if not known.any():
            continue
        # A series that drifts has no first level but its first few nights.
        is_drifting = any(drift.series is series for drift in timeline.drifts)
        early = logs[known][: _FIRST_NIGHTS if is_drifting else max(int(known[:first_change].sum()), 1)]
        colour, marker = palette[series.label], _MARKERS[number % len(_MARKERS)]
        percentages = 100 * np.exp(logs - np.median(early))
        wild = [night.position for night in timeline.wild if night.series is series]
        if wild:
            ax.plot(np.array(times)[wild], percentages[wild], "o", ms=10, mfc="none", mec=colours.ink())
        (legend[readable(series.label)],) = ax.plot(
            np.array(times)[known],
            percentages[known],
            marker=marker,
            ms=3.5,
            linewidth=0.9,
            color=colour,
        )
    for number, change in enumerate(notable[-_MOST_MARKED:], 1):
        between = dates.date2num(times[change.position - 1 : change.position + 1]).mean()  # type: ignore[no-untyped-call]
        ax.axvline(between, color=colours.ink(), linewidth=1, linestyle="-" if change.is_recorded else "--")
        badge = {"boxstyle": "circle,pad=0.2", "facecolor": colours.paper(), "edgecolor": colours.ink()}
        ax.text(
            between,
            0.965,
            str(number),
            transform=ax.get_xaxis_transform(),
            ha="center",
            va="center",
            fontsize=8,
            bbox=badge,
        )
    locator = dates.AutoDateLocator()  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    if not timeline.is_dated:
        named = timeline.nights[:: -(-len(times) // _MOST_MARKED)]
        places = dates.date2num([night.time for night in named])  # type: ignore[no-untyped-call]
        ax.set_xticks(places, [str(night.commit)[:8] for night in named], fontsize=8)
    ax.margins(y=0.12)
    ax.set_xlabel("\n".join(key), multialignment="left", labelpad=14)
    _finish_lines(ax, "Performance, % of its first level")
    title = joined("Each workload over time", words.place(timeline), separator=" on ")
    return canvas.finish(ax, title, words.marks(timeline), legend)
