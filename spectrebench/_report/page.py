"""A comparison as one self-contained HTML page."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spectrebench import __version__, plots
from spectrebench._comparison import Comparison
from spectrebench._display import TextTable
from spectrebench._errors import InputError
from spectrebench._frames import combine, records
from spectrebench._schema import from_json
from spectrebench._stats import wording
from spectrebench._text import PathLike, listing, write_output
from spectrebench._units import show_duration
from spectrebench.plots._style import detached_axes

_SIGNATURE = "Made by spectrebench"
_MOST_CHART_ROWS = 120
_MACHINE = ["host", "config", "cpu", "microcode", "kernel", "cmdline", "governor", "vulnerabilities"]
_MOST_MACHINES = 40


def report(result: Comparison, output: PathLike = "report.html", *, chart: PathLike | None = None) -> Path:
    """Write the page and return its path. `chart` also saves the main chart, as .png or .svg.

    An earlier report or chart of that name is replaced, and any other file is not.
    """
    if chart is not None:
        if (kind := Path(chart).suffix[1:].lower()) not in ("png", "svg"):
            raise InputError(f"Cannot save a chart as {chart}. End its name in .png or .svg.")
        write_output(chart, _picture(_main_chart(result), kind), _SIGNATURE.encode())
    template = (Path(__file__).parent / "page.html").read_text(encoding="utf-8")
    analysis = result._analysis
    page = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(template)
    html = page.render(
        signature=f"{_SIGNATURE} {__version__}",
        result=result,
        configs=listing(result.table["config"].unique()),
        marks=wording.marks(result.table[result.table["primary"]]),
        differences=wording.difference_tables(result.differences, result.baseline, result.by),
        charts=list(_charts(result)),
        tables=wording.result_tables(analysis, all_metrics=False),
        all_tables=[] if result.table["primary"].all() else wording.result_tables(analysis, all_metrics=True),
        causes=list(_causes(result)),
        advice=_advice(result),
        bases=set(result.table["basis"]) | set(result.summary["basis"]),
        machines=_machines(analysis.frame),
    )
    return write_output(output, html.encode(), _SIGNATURE.encode())


def _main_chart(result: Comparison) -> Callable[..., Axes]:
    return partial(plots.ratios, result, summaries_only=result.table["primary"].sum() > _MOST_CHART_ROWS)


def _picture(draw: Callable[..., Axes], kind: str) -> bytes:
    figure = draw(ax=detached_axes()).figure
    assert isinstance(figure, Figure)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=130, metadata={"Software" if kind == "png" else "Creator": _SIGNATURE})
    return buffer.getvalue()


def _charts(result: Comparison) -> Iterator[tuple[str, str]]:
    """Each chart that this data allows, with its description."""
    charts = {"Each ratio with its interval": _main_chart(result)}
    primary = result.table[result.table["primary"]].dropna(subset="ratio")
    if len(tested := primary[primary["basis"] != "single"]):
        worst = tested.nsmallest(1, "ratio").to_dict("records")[0]
        device = worst["device"] if pd.notna(worst.get("device")) else None
        charts["Each boot of the worst workload"] = partial(
            plots.boots, result._analysis.frame, worst["workload"], device=device
        )
    charts["Cost by mitigation"] = partial(plots.shares, result)
    for description, draw in charts.items():
        with suppress(InputError):  # it does not apply to this data
            yield description, base64.b64encode(_picture(draw, "png")).decode()


def _causes(result: Comparison) -> Iterator[TextTable]:
    for title, column, find in (
        ("Effects, on against off", "effect", result.effects),
        ("Left out in turn", "mitigation", result.shares),
    ):
        with suppress(InputError):  # the configs are not of this design
            found = find()
            rows = [
                [row[column], wording.group_label(row, result.by), row["workload"], *wording.result_cells(row)]
                for row in found[found["summary"]].to_dict("records")
            ]
            yield TextTable((column, "where", "of", *wording.RESULT_HEADER), rows, title)
            return


def _advice(result: Comparison) -> TextTable:
    advice = result.advice(effect := result.margin or 0.02)
    rows = [
        [
            ", ".join(filter(None, (row["config"], wording.group_label(row, result.by)))),
            "" if pd.isna(row["detectable"]) else f"{row['detectable']:.1%}",
            f"{row['needed']:,}{' or more' * row['at_least']} {'hosts' if row['basis'] == 'hosts' else 'boots a side'}",
            "" if pd.isna(row["seconds"]) else show_duration(row["seconds"]),
        ]
        for row in advice[advice["summary"].astype(bool)].to_dict("records")
    ]
    return TextTable(
        ("summary", "smallest loss it could show", f"to show a loss of {effect * 100:g}%", "machine time"), rows
    )


def _machines(frame: pd.DataFrame) -> list[TextTable]:
    tables = []
    for row in records(frame, combine(frame, _MACHINE)[1], _MACHINE)[:_MOST_MACHINES]:
        facts = [(name, str(row[name])) for name in _MACHINE[2:-1] if row[name] is not None]
        if facts := facts + [(name, str(text)) for name, text in from_json(row["vulnerabilities"]).items()]:
            tables.append(TextTable(("", ""), facts, f"{row['config']} on {row['host'] or 'an unnamed host'}"))
    return tables
