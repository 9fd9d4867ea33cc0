"""`compare`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from spectrebench._compare import frames, gate_words
from spectrebench._compare.causes.design import Factors, find_design
from spectrebench._compare.causes.effects import find_effects
from spectrebench._compare.causes.follow_up import follow_up
from spectrebench._compare.causes.shares import find_shares
from spectrebench._compare.findings import Findings, find_all
from spectrebench._compare.forms import export, mail, markup, text
from spectrebench._compare.judging.compare import DEFAULT_BY, analyse, prepared, regroup
from spectrebench._compare.judging.gate import absences_in, apply_gate, families_of
from spectrebench._compare.judging.likeness import names_to_vary
from spectrebench._compare.judging.precision import advise
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.baseline import usual_baseline
from spectrebench._compare.sorting.newest import without_superseded
from spectrebench._compare.sources import measurements_at, store_named
from spectrebench._compare.view import causes
from spectrebench._compare.view.building import build_view
from spectrebench._compare.view.labels import Given, Labels
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import View
from spectrebench._compare.view.warnings import alarms, other_warnings
from spectrebench._formats.options import Roles, TableOptions
from spectrebench._model.errors import FormatError, options_in, warn
from spectrebench._model.files import PathLike
from spectrebench._model.text_table import printable
from spectrebench._model.words import as_list
from spectrebench._stats.inference import Thresholds
from spectrebench._store.selection import Chosen, Moment, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparison:
    """Every config against one baseline, as `compare` returns it. A ratio below 1 is slower.

    It displays itself in a terminal and in a notebook.

    Attributes
    ----------
    baseline : str
        The config that the others are compared with.
    by : tuple of str
        The columns within which they are compared.
    margin, confidence : float
        As given to `compare`.

    Examples
    --------
    >>> import spectrebench as sb
    >>> result = sb.compare(sb.articles.load("akiba"), "unpatched")
    >>> result.table["ratio"].round(2).tolist()
    [0.78]
    """

    def __init__(self, _analysis: Analysis, _store: str | None = None, _labels: Labels | None = None) -> None:
        self._analysis, self._store, self._labels = _analysis, _store, _labels or Labels()
        self.baseline: str = _analysis.baseline
        self.by: tuple[str, ...] = _analysis.by
        self.margin: float = _analysis.thresholds.margin
        self.confidence: float = _analysis.thresholds.confidence

    # These three are worked out when something is first shown, so that `compare` itself stays quick.

    @cached_property
    def _findings(self) -> Findings:
        return find_all(self._analysis, self._store)

    @cached_property
    def _names(self) -> Names:
        return Names(self._analysis.frame, self._labels)

    @cached_property
    def _view(self) -> View:
        return build_view(self._findings, self._names)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each group, config, workload and metric. Values are in base units, such as bytes a second."""
        return frames.for_reading(frames.table(self._analysis))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The geometric mean of the primary metrics, for each group and config."""
        return frames.summary(self._analysis)

    @cached_property
    def hosts(self) -> pd.DataFrame:
        """Each host's own summaries and primary rows, where `by` pools several hosts. Otherwise empty."""
        return frames.hosts(self._analysis)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """What differed in the mitigation state, for each group and config."""
        return frames.differences(self._analysis, self._findings.differences)

    @cached_property
    def warnings(self) -> list[str]:
        """What a reader should know before quoting a figure, as sentences."""
        return [*alarms(self._findings, self._names), *other_warnings(self._findings, self._names)]

    @cached_property
    def sentence(self) -> str:
        """The result in plain words: what it costs, how sure that is, and what to do."""
        return text.sentence(self._view)

    @cached_property
    def factors(self) -> list[str]:
        """The on/off factors whose costs can be told apart. Empty where `effects` has none of its own to find."""
        return list(self._findings.effects.design.factors) if self._findings.effects else []

    def summary_by(self, columns: str | Sequence[str]) -> pd.DataFrame:
        """Summarise for each value of any columns, with the devices pooled.

        Parameters
        ----------
        columns : str or sequence of str
            Such as device, suite or operation. `kind`, unless the measurements have such a column, is
            synthetic or application.

        Returns
        -------
        pandas.DataFrame
            Rows like those of `summary`.

        Examples
        --------
        >>> import spectrebench as sb
        >>> result = sb.compare(sb.articles.load("computerbase"), "unpatched")
        >>> result.summary_by("kind")["kind"].tolist()
        ['application', 'synthetic']
        """
        return frames.summary(regroup(self._analysis, as_list(columns)))

    def effects(self, factors: Factors = None) -> pd.DataFrame:
        """Find what each on/off factor costs, as a ratio of on against off.

        Where every combination was measured, there are interactions too: `a x b` is a's effect with b on,
        over its effect with b off. Any other design is fitted by a regression. A warning says when the costs
        do not add up.

        Parameters
        ----------
        factors : sequence of str or dict, optional
            The columns that hold the factors, or each config's level of each factor. An experiment's own
            factors, and columns of 0 and 1, are found without it.

        Returns
        -------
        pandas.DataFrame
            A row for each group, `effect` and workload. `summary` marks the geometric means. Its
            `attrs["follow_up"]` names the plan that would settle what is still open.

        Examples
        --------
        >>> import spectrebench as sb
        >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
        >>> result.effects()["effect"].unique().tolist()
        ['pti', 'retpoline', 'pti x retpoline']
        """
        found = find_effects(self._analysis, find_design(self._analysis, factors))
        if caveat := causes.not_additive(found, self._names):
            warn(caveat)
        frame = frames.effects(self._analysis, found.effects)
        frame.attrs["follow_up"] = causes.next_experiment(follow_up(self._analysis, found), self._names)
        return frame

    def shares(self, factors: Factors = None) -> pd.DataFrame:
        """Find each mitigation's cost and its share of the total.

        Parameters
        ----------
        factors : sequence of str or dict, optional
            As for `effects`.

        Returns
        -------
        pandas.DataFrame
            A row for each group, `mitigation` and workload, with `share`, `share_low` and `share_high`.
            A share that would mean nothing is NaN, and `reason` says why.

        Examples
        --------
        >>> import spectrebench as sb
        >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
        >>> result.shares()["mitigation"].unique().tolist()
        ['pti', 'retpoline', 'unexplained', 'total']
        """
        return frames.shares(self._analysis, find_shares(self._analysis, find_design(self._analysis, factors)))

    def advice(self, effect: float = 0.02, *, power: float = 0.8, boot_seconds: float = 60) -> pd.DataFrame:
        """Work out the noise, and how much measuring it takes to show a loss.

        Parameters
        ----------
        effect : float, default 0.02
            The loss to show, as a fraction.
        power : float, default 0.8
            The chance with which to show it.
        boot_seconds : float, default 60
            How long a boot takes.

        Returns
        -------
        pandas.DataFrame
            A row for each summary and primary workload. `detectable` is the smallest loss that the data in
            hand would show. `needed` counts boots a side (hosts, on that basis), with `repeats` in each, and
            is only a floor where `at_least` is true. `seconds` is their machine time.

        Examples
        --------
        >>> import spectrebench as sb
        >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
        >>> bool((result.advice(0.1)["needed"] >= 2).all())
        True
        """
        analysis = self._analysis
        found = [advise(analysis, result, effect, power, boot_seconds) for result in analysis.headline_results]
        return frames.advice(analysis, found)

    def regressions(self, *, by_ratio: bool = False, tolerance: float = 0.1) -> pd.DataFrame:
        """Find what `--fail-on slower` trips on.

        False trips are held to 1 - confidence over the whole comparison, however many hosts it covers.

        Parameters
        ----------
        by_ratio : bool, default False
            Count every undecided result as slower when its ratio is below 1 - tolerance, and as passed otherwise.
        tolerance : float, default 0.1
            A result passes only where its interval rules out a loss of more than this fraction.

        Returns
        -------
        pandas.DataFrame
            The summaries and primary rows that are slower. It is empty when the gate passes.

        Raises
        ------
        SpectrebenchError
            Where nothing is slower, but something that the baseline has is absent, has no firm verdict, or may lose
            more than `tolerance`. The message names it, and says what would settle it.

        Examples
        --------
        >>> import spectrebench as sb
        >>> result = sb.compare(sb.articles.load("akiba"), "unpatched")
        >>> result.regressions(by_ratio=True)["workload"].tolist()
        ['geometric mean', 'randwrite-4k-q1t1']
        """
        analysis = self._analysis
        outcome = apply_gate(families_of(analysis, by_ratio), analysis.thresholds, tolerance, by_ratio)
        absent = gate_words.absences(analysis, absences_in(analysis))
        slower = gate_words.slower_or_raise(
            outcome, lambda result: gate_words.full_name(analysis, result), tolerance, absent
        )
        return frames.regressions(analysis, slower)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        metric: str | None = None,
        summaries_only: bool = False,
        device: str | None = None,
        title: str | None = None,
        colours: Mapping[str, str] | None = None,
    ) -> "Axes":
        """Draw the ratios with their intervals, as `plots.ratios` does.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure.
        metric, summaries_only, device, title, colours : optional
            As for `plots.ratios`.

        Returns
        -------
        matplotlib.axes.Axes
            The chart.

        Examples
        --------
        >>> import spectrebench as sb
        >>> ax = sb.compare(sb.articles.load("computerbase"), "unpatched").plot()
        """
        from spectrebench._compare.charts import relative, style

        canvas = style.Canvas(ax, title, colours, device).labelled(self._labels.configs)
        return relative.ratios(self._view, canvas, metric, summaries_only)

    def to_text(self, *, all_metrics: bool = False, details: bool = False) -> str:
        """Give the tests side by side and the answer, in 80 columns and without the warnings.

        Parameters
        ----------
        all_metrics : bool, default False
            Show latencies and the other secondary metrics too.
        details : bool, default False
            Give each config a table of its own, with p-values, sentences, and what differed in the mitigation state.

        Returns
        -------
        str
            What the command prints.

        Examples
        --------
        >>> import spectrebench as sb
        >>> "-21.9%" in sb.compare(sb.articles.load("akiba"), "unpatched").to_text()
        True
        """
        return text.terminal(self._view, all_metrics, details)

    def to_markdown(self, *, all_metrics: bool = False, details: bool = False) -> str:
        """Give the answer, one wide table and the warnings as Markdown.

        Parameters
        ----------
        all_metrics : bool, default False
            Show latencies and the other secondary metrics too.
        details : bool, default False
            Give each config a table of its own, with p-values, sentences, and what differed in the mitigation state.

        Returns
        -------
        str
            Markdown, in which names stay text.

        Examples
        --------
        >>> import spectrebench as sb
        >>> "| -21.9% |" in sb.compare(sb.articles.load("akiba"), "unpatched").to_markdown()
        True
        """
        return markup.markdown(self._view, all_metrics, details)

    def to_mail(self, *, all_metrics: bool = False) -> str:
        """Give the answer, the tests, the machine and the method, for a mail or a patch's message.

        Parameters
        ----------
        all_metrics : bool, default False
            Show latencies and the other secondary metrics too.

        Returns
        -------
        str
            Plain ASCII within 72 columns.

        Examples
        --------
        >>> import spectrebench as sb
        >>> sb.compare(sb.articles.load("akiba"), "unpatched").to_mail().isascii()
        True
        """
        return mail.mail(self._view, all_metrics)

    def to_csv(self) -> str:
        """Give `table` as CSV, in which the columns that identify a row come first.

        Returns
        -------
        str
            CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front.

        Examples
        --------
        >>> import spectrebench as sb
        >>> sb.compare(sb.articles.load("akiba"), "unpatched").to_csv()
        'host,device,config,workload,...'
        """
        return export.to_csv(frames.table(self._analysis))

    def to_json(self) -> str:
        """Give the whole result as JSON.

        Returns
        -------
        str
            One object, with a key for each attribute.

        Examples
        --------
        >>> import json
        >>> import spectrebench as sb
        >>> json.loads(sb.compare(sb.articles.load("akiba"), "unpatched").to_json())["baseline"]
        'unpatched'
        """
        settings = ("baseline", "by", "margin", "confidence")
        results = ("sentence", "warnings", "summary", "table", "differences", "hosts")
        return export.to_json({name: getattr(self, name) for name in (*settings, *results)})

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *(f"Warning: {printable(warning)}" for warning in self._view.warnings)])

    def _repr_html_(self) -> str:
        return markup.notebook(self._view)


def analysis_of(result: Comparison) -> Analysis:
    """The typed result behind a comparison, for the other public functions that take one."""
    return result._analysis


def findings_of(result: Comparison) -> Findings:
    return result._findings


def names_of(result: Comparison) -> Names:
    return result._names


def view_of(result: Comparison) -> View:
    return result._view


def in_store(result: Comparison, store: str | None) -> Comparison:
    """The same comparison, whose advice names the store that its measurements were loaded from."""
    return Comparison(result._analysis, store, result._labels)


def with_baseline(result: Comparison, baseline: str) -> Comparison:
    """The same measurements, settings and labels, against another config."""
    old = result._analysis
    new = replace(analyse(old.frame, baseline, old.by, old.thresholds, old.vary), superseded=old.superseded)
    return Comparison(new, result._store, result._labels)


def compare(
    measurements: pd.DataFrame | PathLike,
    baseline: str,
    *,
    by: str | Sequence[str] = DEFAULT_BY,
    margin: float = 0.02,
    confidence: float = 0.95,
    higher_is_better: bool | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    configs: str | Sequence[str] = (),
    sheet: str | None = None,
    column: Roles = None,
    config: Chosen = None,
    suite: Chosen = None,
    host: Chosen = None,
    since: Moment = None,
    until: Moment = None,
    vary: str | Sequence[str] = (),
    label: Given = None,
) -> Comparison:
    """Compare every config with a baseline.

    Parameters
    ----------
    measurements : pandas.DataFrame or path
        A frame, a store, or a file that names its configs.
    baseline : str
        The config that the others are compared with.
    by : str or sequence of str, default ("host", "device")
        Configs are compared within each group that these columns make.
    margin : float, default 0.02
        A change within this fraction counts as equivalent.
    confidence : float, default 0.95
        The level of the intervals.
    higher_is_better : bool, optional
        The direction, where neither the metric nor the unit settles it.
    decimal, unit, configs, sheet, column : optional
        For a file, as for `read`.
    config, suite, host, since, until : optional
        Compare only a part, as for `load`. The baseline is always among the configs.
    vary : str or sequence of str, optional
        The columns or parameters that are meant to differ between the sides, such as size or governor. Any other
        that differs makes the verdict provisional, or leaves it untested.
    label : dict or list of str, optional
        The name to show for a config or a test, as a dictionary or as "NAME=TEXT". Their order is the order in tables
        and charts. The frames, CSV and JSON keep the stored names.

    Returns
    -------
    Comparison
        Ratios, intervals and verdicts, with their warnings.

    Examples
    --------
    >>> import spectrebench as sb
    >>> result = sb.compare(sb.load(sb.articles.example_store(), suite="cdm6"), "nopti+noretpoline")
    >>> print(result.sentence)
    On RAM disk, storage is 57.8% slower under pti+... than under nopti+noretpoline ...
    """
    thresholds = Thresholds(margin, confidence)
    options = replace(TableOptions.of(decimal, unit, higher_is_better, configs, sheet, column), baseline=str(baseline))
    selection = Selection.of(host, None if config is None else [str(baseline), *as_list(config)], suite, since, until)
    frame, superseded = without_superseded(measurements_at(measurements, options, selection))
    varied = names_to_vary(as_list(vary), frame)
    analysis = analyse(prepared(frame, higher_is_better), str(baseline), as_list(by), thresholds, varied)
    analysis = replace(analysis, superseded=superseded)
    return Comparison(analysis, store_named(measurements), Labels.of(label, analysis))


def compare_with_usual_baseline(source: PathLike, baseline: str | None, host: Chosen) -> Comparison:
    """`compare`, for a command that does not depend on which config is the baseline."""
    try:
        frame = measurements_at(source, TableOptions(baseline=baseline), Selection.of(host=host))
    except FormatError as error:
        if not options_in(error):
            raise
        raise FormatError(
            error, " That is an option of `spectrebench import`: import the file, and pass the store."
        ) from error
    configs = sorted(map(str, frame["config"].unique())) if "config" in frame else []
    return compare(frame, baseline or (configs and (usual_baseline(frame, None) or configs[0])) or "")
