"""The command that follows a machine through time."""

from typing import Annotated, Any

from typer import Argument, Option

import spectrebench as sb
from spectrebench._cli.analysis_options import keywords, of_any_analysis, with_options
from spectrebench._cli.gate import ByRatio, FailOn, exit_if_slower
from spectrebench._cli.shared import print_warnings


@with_options(of_any_analysis)
def history(
    source: Annotated[str, Argument(metavar="[STORE_OR_TABLE]", help="A store, or a file with times.")] = "results",
    fail_on: FailOn = None,
    by_ratio: ByRatio = False,
    tolerance: Annotated[float, Option(help="With --by-ratio, the loss of one night that trips --fail-on.")] = 0.1,
    accept: Annotated[
        str | None, Option(metavar="DATE", help="Let --fail-on take the nights from this date on as the new level.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the steps, the drifts and tonight's verdict as JSON.")
    ] = False,
    chart: Annotated[str | None, Option(metavar="FILE", help="Also save a chart, as PNG or SVG.")] = None,
    **options: Any,
) -> None:
    """Find the steps in a machine's results over time, and their causes."""
    from spectrebench._history.history import as_text, require_a_comparison, save_chart

    result = sb.history(source, accept=accept, **keywords(options))
    print_warnings(result.warnings)
    if as_json:
        print(result.to_json(by_ratio=by_ratio, tolerance=tolerance))
    require_a_comparison(result)
    if not as_json:
        print(as_text(result, tolerance, by_ratio))
    if chart:
        save_chart(result, chart)
    if fail_on:
        exit_if_slower(result.regressions(by_ratio=by_ratio, tolerance=tolerance))
