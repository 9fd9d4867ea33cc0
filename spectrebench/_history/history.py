"""`history`, and the result that it returns."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from spectrebench._compare.forms import export
from spectrebench._compare.gate_words import CANNOT_TELL
from spectrebench._compare.judging.compare import prepared
from spectrebench._compare.judging.likeness import names_to_vary
from spectrebench._compare.sources import measurements_at
from spectrebench._formats.options import Roles, TableOptions
from spectrebench._history import gate_words, words
from spectrebench._history.gate import judge_tonight
from spectrebench._history.timelines import Histories, find_history
from spectrebench._model.errors import InputError
from spectrebench._model.files import PathLike
from spectrebench._model.text_table import notebook_html, printable
from spectrebench._model.words import as_list, joined
from spectrebench._stats.inference import Thresholds
from spectrebench._store.selection import Chosen, Moment, Selection, as_moment

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class History:
    """Each machine through its updates, as `history` returns it. A ratio below 1 is slower.

    It displays itself in a terminal and in a notebook.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.history(sb.articles.example_history()).steps["cause"].nunique()
    3
    """

    def __init__(self, _histories: Histories) -> None:
        self._histories = _histories
        self._tonight = cache(partial(judge_tonight, _histories))

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each workload at each recorded change, and one for each unexplained step."""
        changes = [(timeline, change) for timeline in self._histories.timelines for change in timeline.changes]
        return words.frame(changes, no_cause=words.UNEXPLAINED)

    @cached_property
    def drifts(self) -> pd.DataFrame:
        """A row for each steady change of a workload, with the ratio of its `end` to its `start`."""
        return words.drift_frame(self._histories)

    @cached_property
    def wild_nights(self) -> pd.DataFrame:
        """A row for each night on which a workload lay far from its neighbours. These count for nothing else."""
        return words.wild_frame(self._histories)

    @cached_property
    def latest(self) -> pd.DataFrame:
        """A row for each workload: the newest boot against the boots since the last step before it."""
        changes = [(timeline, timeline.latest) for timeline in self._histories.timelines if timeline.latest]
        return words.frame(changes, no_cause=words.NOTHING)

    @cached_property
    def sentence(self) -> str:
        """Each step with its cause and the experiment that would prove it, then the newest boot, and the gate."""
        return self._sentence(0.1, False)

    def _sentence(self, tolerance: float, by_ratio: bool) -> str:
        gate = gate_words.verdict(self._histories, self._tonight(tolerance, by_ratio))
        return joined(*words.sentences(self._histories), gate, separator="\n")

    @cached_property
    def warnings(self) -> list[str]:
        """What a reader should know before quoting a figure, as sentences."""
        return list(words.warnings(self._histories))

    def regressions(self, *, by_ratio: bool = False, tolerance: float = 0.1) -> pd.DataFrame:
        """Find what `--fail-on slower` trips on: tests whose recent nights are slower than their noise explains.

        About 1 healthy night in 100 trips it. A loss that is two weeks old is the new level.

        Parameters
        ----------
        by_ratio : bool, default False
            Also trip on any test that loses more than `tolerance` tonight, whatever its noise.
        tolerance : float, default 0.1
            With `by_ratio`, that loss as a fraction.

        Returns
        -------
        pandas.DataFrame
            A row like those of `latest` for each such test, whose `time` is when the loss began. It is empty when
            the gate passes.

        Raises
        ------
        SpectrebenchError
            Where nothing is slower, but a test that ran on each of the last three nights is absent or failed, or
            the history is under eight nights long.

        Examples
        --------
        >>> import spectrebench as sb
        >>> len(sb.history(sb.articles.example_history()).regressions())
        0
        """
        tonight = self._tonight(tolerance, by_ratio)
        if not tonight.slower and (obstacles := list(gate_words.obstacles(self._histories, tonight))):
            raise InputError(" ".join([CANNOT_TELL, *obstacles]))
        return words.frame([(one.timeline, one.change) for one in tonight.slower], no_cause=words.NOTHING)

    def to_json(self, *, by_ratio: bool = False, tolerance: float = 0.1) -> str:
        """Give the steps, the drifts and tonight's verdict as JSON.

        Parameters
        ----------
        by_ratio, tolerance : optional
            As for `regressions`.

        Returns
        -------
        str
            One object, with a key for each attribute. Its `verdict` is "passes", "slower" or "cannot tell", with a
            `reason`, and `tonight` has a row for each test that the gate judged.

        Examples
        --------
        >>> import json
        >>> import spectrebench as sb
        >>> json.loads(sb.history(sb.articles.example_history()).to_json())["verdict"]
        'passes'
        """
        tonight = self._tonight(tolerance, by_ratio)
        obstacles = " ".join(gate_words.obstacles(self._histories, tonight))
        judged = words.frame([(one.timeline, one.change) for one in tonight.judged], no_cause=words.NOTHING)
        gate = {
            "verdict": "slower" if tonight.slower else "cannot tell" if obstacles else "passes",
            "reason": gate_words.verdict(self._histories, tonight) or obstacles,
            "tonight": judged.assign(
                trips=[one.trips for one in tonight.judged], detectable=[one.seen_tonight for one in tonight.judged]
            ),
        }
        attributes = ("steps", "drifts", "wild_nights", "latest", "sentence", "warnings")
        return export.to_json(gate | {name: getattr(self, name) for name in attributes})

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        device: str | None = None,
        title: str | None = None,
        colours: Mapping[str, str] | None = None,
    ) -> "Axes":
        """Draw each workload by date, with the changes marked.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure.
        device : str, optional
            The host or device. By default the one with most nights.
        title, colours : optional
            As for `plots.history`.

        Returns
        -------
        matplotlib.axes.Axes
            The chart.

        Examples
        --------
        >>> import spectrebench as sb
        >>> ax = sb.history(sb.articles.example_history()).plot()
        """
        from spectrebench._compare.charts import style
        from spectrebench._history import charts

        return charts.by_date(self._histories.timelines, style.Canvas(ax, title, colours, device))

    def __str__(self) -> str:
        return as_text(self, 0.1, False)

    def __repr__(self) -> str:
        return "\n".join([str(self), *(f"Warning: {printable(warning)}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in self.sentence.splitlines())
        shown = "".join(table.without_empty_columns().html() for table in words.text_tables(self._histories))
        return notebook_html(
            f"{lines}{shown}<ul>{''.join(f'<li>{html.escape(text)}</li>' for text in self.warnings)}</ul>"
        )


def as_text(result: History, tolerance: float, by_ratio: bool) -> str:
    """The tables and the sentences, with the gate as these options set it."""
    tables = (table.text() for table in words.text_tables(result._histories))
    return "\n\n".join([*tables, printable(result._sentence(tolerance, by_ratio))])


def require_a_comparison(result: History) -> None:
    if not any(timeline.has_compared for timeline in result._histories.timelines):
        raise InputError("No test ran on two nights, so nothing could be compared. Measure another night.")


def save_chart(result: History, path: PathLike) -> None:
    """Write the chart of a history as PNG or SVG."""
    from spectrebench._compare.charts import saving, style
    from spectrebench._history import charts

    saving.save(charts.by_date(result._histories.timelines, style.Canvas(detached=True)), path)


def history(
    measurements: pd.DataFrame | PathLike = "results",
    *,
    config: Chosen = None,
    suite: Chosen = None,
    host: Chosen = None,
    since: Moment = None,
    until: Moment = None,
    margin: float = 0.02,
    confidence: float = 0.95,
    higher_is_better: bool | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    configs: str | Sequence[str] = (),
    sheet: str | None = None,
    column: Roles = None,
    vary: str | Sequence[str] = (),
    accept: Moment = None,
) -> History:
    """Follow each machine through its updates: find the steps in its results, and their causes.

    Parameters
    ----------
    measurements : pandas.DataFrame or path, default "results"
        A frame, a store or a file. It needs each value's `time`, or its `commit`.
    config, suite, host, since, until, margin, confidence, higher_is_better : optional
        As for `compare`.
    decimal, unit, configs, sheet, column : optional
        For a file, as for `read`.
    vary : str or sequence of str, optional
        Parameters, such as size, whose change is a step's cause. Any other that changes starts a new series.
    accept : datetime or str, optional
        The day on which a loss began that you accept. The gate then judges against the nights from that day on.

    Returns
    -------
    History
        The steps, and the newest boot's verdict.

    Examples
    --------
    >>> import spectrebench as sb
    >>> steps = sb.history(sb.articles.example_history()).steps
    >>> steps.loc[steps["verdict"] == "slower", "cause"].iloc[0]
    'microcode 0xc2 to 0xd6; IBPB became active'
    """
    thresholds = Thresholds(margin, confidence)
    options = replace(TableOptions.of(decimal, unit, higher_is_better, configs, sheet, column), is_history=True)
    selection = Selection.of(host, config, suite, since, until)
    frame = measurements_at(measurements, options, replace(selection, keeps_undated=True))
    complete = prepared(frame if "config" in frame else frame.assign(config="any"), higher_is_better)
    found = find_history(complete, thresholds, names_to_vary(as_list(vary), frame))
    return History(replace(found, accepted=as_moment(accept, "accept")))
