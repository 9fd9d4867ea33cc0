"""A comparison as one HTML file, and its charts as pictures."""

from pathlib import Path

from spectrebench._compare.answer.claims import SomeTestsChange
from spectrebench._compare.at_hand import Source, comparison_of
from spectrebench._compare.charts import absolute, relative, saving
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.comparison import findings_of, names_of
from spectrebench._compare.findings import Findings
from spectrebench._compare.forms.page import page
from spectrebench._compare.forms.pictures import pictures, pictures_of_a_drive
from spectrebench._compare.judging.levels import levels_for_each_unit
from spectrebench._compare.view.building import build_view
from spectrebench._compare.view.drive import shown_drive
from spectrebench._compare.view.labels import Given, Labels
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownBoots, ShownValues
from spectrebench._compare.view.values import shown_boots, shown_values
from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import OUTPUT_SIGNATURE, PathLike, check_output, write_output
from spectrebench._model.verdicts import Basis

_TESTS_A_PICTURE = 120


def report(
    result: Source,
    output: PathLike = "report.html",
    *,
    baseline: str | None = None,
    chart: PathLike | None = None,
    bars: PathLike | None = None,
    title: str | None = None,
    redact: bool = False,
    label: Given = None,
) -> Path:
    """Write a comparison as one page that works offline.

    An earlier report or chart of the same name is replaced, and any other file is not.

    Parameters
    ----------
    result : Comparison, pandas.DataFrame or path
        A comparison, measurements as `load` gives them, or a store.
    output : path, default "report.html"
        The page.
    baseline : str, optional
        The config that the others are compared with. By default a comparison's or an experiment's own, or one with
        a name such as unpatched.
    chart : path, optional
        Also save the chart of ratios, as .png or .svg.
    bars : path, optional
        Also save the bar chart of the values. Where they have several units, each gets a file with its metric's name.
    title : str, optional
        A heading above the answer.
    redact : bool, default False
        Leave out host names, serial numbers and the command line, but for its mitigation parameters.
    label : dict or list of str, optional
        As for `compare`. By default the comparison's own.

    Returns
    -------
    pathlib.Path
        The page.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.report(sb.compare(sb.articles.load("akiba"), "unpatched"), "akiba.html").name
    'akiba.html'
    """
    result = comparison_of(result, baseline)
    findings = findings_of(result)
    labels = Labels.of(label, findings.analysis) if label else names_of(result).labels
    names = Names(findings.analysis.frame, labels, redact)
    bar_charts = {} if bars is None else _bar_charts(findings, names, bars)
    _check_files(output, [*([] if chart is None else [chart]), *bar_charts])

    view = build_view(findings, names)
    canvas = Canvas(detached=True, order=[names.config(config) for config in labels.configs])
    if chart is not None and any(row.has_ratio for row in view.primary_tests):
        saving.save(relative.whole_comparison(view, canvas), chart)
    elif chart is not None:
        warn(f"{chart} was not written, since no test has a ratio to draw. The report says why.")
    for file, values in bar_charts.items():
        saving.save(absolute.bars(values, canvas), file)
    shown = pictures(view, _headlines_values(findings, names))
    if drive := shown_drive(findings, names):
        shown += pictures_of_a_drive(drive)
    html = page(view, title and names.text(title), shown)
    return write_output(output, html.encode(), OUTPUT_SIGNATURE.encode())


def _bar_charts(findings: Findings, names: Names, path: PathLike) -> dict[PathLike, ShownValues]:
    """The values of each bar chart, by its file. Where there are several, each file has its metric's name."""
    parts = [shown_values(levels, names) for levels in levels_for_each_unit(findings.analysis, _TESTS_A_PICTURE)]
    if len(parts) == 1:
        return {path: parts[0]}
    by_name: dict[str, ShownValues] = {}
    for values in parts:
        metric = "".join(filter(str.isalnum, values.metrics[0]))[:40]
        by_name[f"{metric}-{len(by_name) + 1}" if metric in by_name else metric] = values
    return {Path(path).with_stem(f"{Path(path).stem}-{name}"): values for name, values in by_name.items()}


def _headlines_values(findings: Findings, names: Names) -> ShownBoots | None:
    """Every value of the test that changes most, among those that the headline speaks of and that have several."""
    if (headline := findings.answer.headline) is None:
        return None
    rows = headline.rows if isinstance(headline, SomeTestsChange) else headline.result.rows
    drawable = [row for row in rows if row.finding.basis is not Basis.SINGLE and row.finding.ratio > 0]
    if not drawable:
        return None
    row, baseline = max(drawable, key=lambda row: row.finding.size), findings.analysis.baseline
    return shown_boots(row.group, row.index, baseline, names, [baseline, row.config])


def _check_files(output: PathLike, charts: list[PathLike]) -> None:
    """Refuse a file that cannot be written, before anything is drawn."""
    for chart in charts:
        saving.picture_format(chart)
    files = [check_output(path, OUTPUT_SIGNATURE.encode()).resolve() for path in (output, *charts)]
    if twice := [file for file in files if files.count(file) > 1]:
        raise InputError(f"{twice[0].name} is named twice, so one would overwrite the other. Give each its own name.")
