"""Commands that turn measurements into answers."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

import spectrebench as sb
from spectrebench._cli.shared import Decimal, Direction, Unit, names, print_warnings, tell
from spectrebench._text import listing

Source = Annotated[str, Argument(metavar="[STORE_OR_TABLE]", help="A store, or a file that names its configs.")]
Baseline = Annotated[str, Option(metavar="NAME", help="The config that the others are compared with.")]
By = Annotated[str, Option(metavar="COLUMNS", help="Compare within these groups. '' makes one group.")]
Margin = Annotated[float, Option(help="A change within this fraction counts as equivalent.")]
Confidence = Annotated[float, Option(help="The level of the intervals.")]


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"
    json = "json"


class Verdict(StrEnum):
    slower = "slower"


def compare(
    baseline: Baseline,
    source: Source = "results",
    output_format: Annotated[Format, Option("--format", help="csv and json hold every metric.")] = Format.table,
    all_metrics: Annotated[bool, Option("--all-metrics", help="Show latencies and the rest too.")] = False,
    fail_on: Annotated[Verdict | None, Option(help="Exit 1 on this verdict, and 2 if it cannot tell.")] = None,
    by_ratio: Annotated[bool, Option("--by-ratio", help="Let --fail-on judge by the ratio and the margin.")] = False,
    by: By = "host,device",
    margin: Margin = 0.02,
    confidence: Confidence = 0.95,
    decimal: Decimal = None,
    unit: Unit = None,
    higher_is_better: Direction = None,
) -> None:
    """Compare every config with a baseline."""
    result = sb.compare(
        source,
        baseline,
        by=names(by),
        margin=margin,
        confidence=confidence,
        decimal=decimal,
        unit=unit,
        higher_is_better=higher_is_better,
    )
    render = {
        Format.table: lambda: result.to_text(all_metrics=all_metrics),
        Format.markdown: lambda: result.to_markdown(all_metrics=all_metrics),
        Format.csv: result.to_csv,
        Format.json: result.to_json,
    }
    print_warnings(result)
    print(render[output_format]().removesuffix("\n"))
    if fail_on and len(slower := result.regressions(by_ratio=by_ratio)):
        tell(f"Slower: {listing(slower['workload'])}.")
        raise Exit(1)


def report(
    baseline: Baseline,
    source: Source = "results",
    output: Annotated[str, Option(metavar="FILE", help="The HTML file to write.")] = "report.html",
    chart: Annotated[str | None, Option(metavar="FILE", help="Also save the main chart, as PNG or SVG.")] = None,
    by: By = "host,device",
    margin: Margin = 0.02,
    confidence: Confidence = 0.95,
    decimal: Decimal = None,
    unit: Unit = None,
    higher_is_better: Direction = None,
) -> None:
    """Write a comparison as one self-contained HTML page."""
    result = sb.compare(
        source,
        baseline,
        by=names(by),
        margin=margin,
        confidence=confidence,
        decimal=decimal,
        unit=unit,
        higher_is_better=higher_is_better,
    )
    tell(f"Wrote {sb.report(result, output, chart=chart)}{f' and {chart}' * bool(chart)}.")


def notebooks(directory: Annotated[str, Argument(help="Where to put them.")] = "notebooks") -> None:
    """Copy the notebooks out of the package."""
    for path in sb.copy_notebooks(directory):
        print(path)
