"""The command that follows a machine through time."""

from typing import Annotated, Any

from typer import Argument, Option

import spectrebench as sb
from spectrebench._cli.analysis_options import keywords, of_any_analysis, with_options
from spectrebench._cli.gate import ByRatio, FailOn, Tolerance, exit_if_slower
from spectrebench._cli.shared import print_warnings


@with_options(of_any_analysis)
def history(
    source: Annotated[str, Argument(metavar="[STORE_OR_TABLE]", help="A store, or a file with times.")] = "results",
    fail_on: FailOn = None,
    by_ratio: ByRatio = False,
    tolerance: Tolerance = 0.1,
    chart: Annotated[str | None, Option(metavar="FILE", help="Also save a chart, as PNG or SVG.")] = None,
    **options: Any,
) -> None:
    """Find the steps in a machine's results over time, and their causes."""
    from spectrebench._history.history import require_a_comparison, save_chart

    result = sb.history(source, **keywords(options))
    print_warnings(result.warnings)
    require_a_comparison(result)
    print(result)
    if chart:
        save_chart(result, chart)
    if fail_on:
        exit_if_slower(result.regressions(by_ratio=by_ratio, tolerance=tolerance))
