"""Commands that turn measurements into answers."""

from typing import Annotated, Any

from typer import Argument, Option

import spectrebench as sb
from spectrebench._cli.analysis_options import keywords, of_a_comparison, of_any_analysis, with_options
from spectrebench._cli.gate import ByRatio, FailOn, Tolerance, exit_if_slower
from spectrebench._cli.shared import (
    Baseline,
    Format,
    OutputFormat,
    print_comparison,
    tell,
)
from spectrebench._model.words import joined

Source = Annotated[str, Argument(metavar="[STORE_OR_TABLE]", help="A store, or a file that names its configs.")]


@with_options(of_any_analysis, of_a_comparison)
def compare(
    baseline: Baseline,
    source: Source = "results",
    output_format: OutputFormat = Format.table,
    all_metrics: Annotated[bool, Option("--all-metrics", help="Show latencies and the rest too.")] = False,
    details: Annotated[
        bool, Option("--details", help="A table and sentences for each config, and the states.")
    ] = False,
    fail_on: FailOn = None,
    by_ratio: ByRatio = False,
    tolerance: Tolerance = 0.1,
    **options: Any,
) -> None:
    """Compare every config with a baseline."""
    result = sb.compare(source, baseline, **keywords(options))
    print_comparison(result, output_format, all_metrics, details)
    if fail_on:
        exit_if_slower(result.regressions(by_ratio=by_ratio, tolerance=tolerance))


@with_options(of_any_analysis, of_a_comparison)
def report(
    baseline: Baseline,
    source: Source = "results",
    output: Annotated[str, Option(metavar="FILE", help="The HTML file to write.")] = "report.html",
    chart: Annotated[str | None, Option(metavar="FILE", help="Also save the chart of ratios, as PNG or SVG.")] = None,
    bars: Annotated[str | None, Option(metavar="FILE", help="Also save the bar charts of the values.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The page's heading.")] = None,
    redact: Annotated[
        bool, Option("--redact", help="Leave out host names, serial numbers and the command line.")
    ] = False,
    **options: Any,
) -> None:
    """Write a comparison as one self-contained HTML page."""
    result = sb.compare(source, baseline, **keywords(options))
    page = sb.report(result, output, chart=chart, bars=bars, title=title, redact=redact)
    drawn = chart if result.table["ratio"].notna().any() else None
    tell(f"Wrote {joined(page, drawn, bars and f'the bar charts, named after {bars}', separator=' and ')}.")


def notebooks(directory: Annotated[str, Argument(help="Where to put them.")] = "notebooks") -> None:
    """Copy the notebooks out of the package."""
    for path in sb.copy_notebooks(directory):
        print(path)
