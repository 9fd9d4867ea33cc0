"""A comparison as one HTML file, and its charts as pictures."""

from pathlib import Path

from spectrebench._compare.charts import absolute, saving
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.comparison import Comparison, findings_of, labels_of
from spectrebench._compare.forms import pictures as report_charts
from spectrebench._compare.forms.page import page
from spectrebench._compare.forms.renaming import renamed
from spectrebench._compare.judging.levels import levels_for_each_unit
from spectrebench._compare.view.labels import Given, Labels
from spectrebench._compare.view.redaction import Redactor
from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import PathLike, check_output, write_output


def report(
    result: Comparison,
    output: PathLike = "report.html",
    *,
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
    result : Comparison
        As `compare` gives it.
    output : path, default "report.html"
        The page.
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
    >>> sb.report(sb.compare(sb.articles.load("akiba"), "unpatched"), "akiba.html").name
    'akiba.html'
    """
    findings = findings_of(result)
    labels = Labels.of(label, findings.analysis) if label else labels_of(result)
    parts = levels_for_each_unit(findings.analysis, report_charts.ROWS_A_PICTURE) if bars is not None else []
    levels = report_charts.named_for_files(map(labels.on, parts))
    bar_files = [
        Path(bars).with_stem(f"{Path(bars).stem}-{name}") if len(levels) > 1 else bars for name in levels if bars
    ]
    _check_files(output, [*([] if chart is None else [chart]), *bar_files])
    shown, bar_levels, order = labels.on(findings), list(levels.values()), list(labels.configs.values())
    if redact:
        redactor = Redactor(findings.analysis.frame)
        shown, bar_levels, order, title = renamed((shown.finished(), bar_levels, order, title), redactor)
        shown.recommend_arguments.clear()  # a store's path is private too
        shown.analysis.drive_models.clear()
    canvas = Canvas(detached=True, order=order)
    if chart is not None and any(row.finding.ratio > 0 for row in shown.analysis.primary_rows):
        saving.save(report_charts.main_chart(shown.analysis, canvas), chart)
    elif chart is not None:
        warn(f"{chart} was not written, since no test has a ratio to draw. The report says why.")
    for file, some in zip(bar_files, bar_levels, strict=True):
        saving.save(absolute.bars(some, canvas), file)
    return write_output(output, page(shown, title, redact).encode(), saving.SIGNATURE.encode())


def _check_files(output: PathLike, pictures: list[PathLike]) -> None:
    """Before anything is drawn."""
    for picture in pictures:
        saving.picture_format(picture)
    files = [check_output(path, saving.SIGNATURE.encode()).resolve() for path in (output, *pictures)]
    if twice := [file for file in files if files.count(file) > 1]:
        raise InputError(f"{twice[0].name} is named twice, so one would overwrite the other. Give each its own name.")
