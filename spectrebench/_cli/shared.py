"""Options and printing that several commands share."""

import sys
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Annotated

from typer import Option

from spectrebench._model.text_table import TextTable, printable

if TYPE_CHECKING:
    import pandas as pd

    from spectrebench._compare.comparison import Comparison


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    mail = "mail"
    csv = "csv"
    json = "json"


OutputFormat = Annotated[Format, Option("--format", help="csv and json hold every metric.")]
Store = Annotated[str, Option(metavar="DIR", help="The store: a folder, or a URI such as s3://bucket/results.")]
Host = Annotated[str | None, Option(metavar="NAME", help="The machine's name in the store.")]
Device = Annotated[str | None, Option(metavar="NAME", help="The drive's name in the store.")]
Ssh = Annotated[str | None, Option(metavar="HOST", help="Work on this server, through your own OpenSSH set-up.")]
System = Annotated[str | None, Option(metavar="PATH", help="The machine's state, as anything that `probe` reads.")]
Baseline = Annotated[str, Option(metavar="NAME", help="The config that the others are compared with.")]
By = Annotated[str, Option(metavar="COLUMNS", help="Compare within these groups. '' makes one group.")]
Hosts = Annotated[str | None, Option(metavar="NAMES", help="Only these hosts.")]
TableConfigs = Annotated[str, Option(metavar="A,B", help="The configs in a table, where that is not plain.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, where several hold tables.")]
Column = Annotated[
    list[str] | None,
    Option(metavar="HEADING=ROLE", help="A table column's role, such as value, config, time, parameter or ignore."),
]
Decimal = Annotated[str | None, Option(metavar="MARK", help="A table's decimal mark: . or ,")]
Unit = Annotated[str | None, Option(help="The unit of a table's values, where it names none.")]
Direction = Annotated[
    bool | None,
    Option(
        "--higher-is-better/--lower-is-better",
        help="For values whose unit does not tell.",
        show_default=False,
    ),
]


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


@cache
def warn_once(message: str) -> None:
    tell(f"Warning: {message}")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def optional_names(text: str | None) -> list[str] | None:
    return None if text is None else names(text)


def print_frame(frame: "pd.DataFrame") -> None:
    cells = frame.astype(object).where(frame.notna(), "").map(str)
    print(TextTable(list(frame.columns), cells.to_numpy().tolist()).text())


def print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        warn_once(warning)


def print_comparison(
    result: "Comparison", output_format: Format, all_metrics: bool = False, details: bool = False
) -> None:
    render = {
        Format.table: lambda: result.to_text(all_metrics=all_metrics, details=details),
        Format.markdown: lambda: result.to_markdown(all_metrics=all_metrics, details=details),
        Format.mail: lambda: result.to_mail(all_metrics=all_metrics),
        Format.csv: result.to_csv,
        Format.json: result.to_json,
    }
    print_warnings(result.warnings)
    print(render[output_format]().removesuffix("\n"))
