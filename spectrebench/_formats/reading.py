"""What every format's reader returns."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from spectrebench._formats.fio_details import SpeedCurve, Tail
from spectrebench._model.errors import FormatError
from spectrebench._model.schema import Measurement, metric_rows, parameter_columns, to_json
from spectrebench._system.state import State, columns

if TYPE_CHECKING:
    import pandas as pd


class Usage(Enum):
    """What became of some of a file's numbers."""

    MEASURED = "measured"
    #: They are part of what says which test, config, machine or time a value belongs to.
    NAMES = "names"
    #: They are stored beside the values, and tell no tests apart.
    KEPT = "kept"
    LEFT_OUT = "left out"
    #: A title or prose, which no reader would take for a result.
    TEXT = "text"


class LedgerLine(NamedTuple):
    """One line of a file's ledger."""

    what: str
    usage: Usage
    meaning: str


@dataclass(frozen=True)
class Content:
    """A file's measurements, and how they were read."""

    frame: "pd.DataFrame"
    #: Such as "the output of fio".
    format: str
    #: Where each value stands: its line in a table, or the number of its reading among a file's reports.
    places: "pd.Index[int]"
    #: Gives a hash for each place, which stays the same as the file grows around it.
    fingerprints: "Callable[[], pd.Series[Any]]"
    is_table: bool = False
    #: A table's columns that tell tests apart, and those that were kept and do not.
    parameters: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    ledger: list[LedgerLine] = field(default_factory=list)
    #: The `TableOptions` that had any bearing on it. Each of its `columns` counts by its heading.
    used: frozenset[str] = frozenset()

    @property
    def left_out(self) -> list[str]:
        return [f"{entry.what} ({entry.meaning})" for entry in self.ledger if entry.usage is Usage.LEFT_OUT]


@dataclass
class Reading:
    """One repeat of one workload."""

    workload: str
    #: In base units. The first is the primary metric.
    metrics: dict[str, float]
    parameters: dict[str, object] = field(default_factory=dict)
    tool: str | None = None
    tool_version: str | None = None
    time: datetime | None = None
    notes: list[str] = field(default_factory=list)
    #: Further columns that the file itself settles, such as config, device or unit.
    columns: Measurement = field(default_factory=Measurement)
    state: State | None = None
    #: The unit and direction of each metric whose name does not tell them.
    units: dict[str, tuple[str, bool | None]] = field(default_factory=dict)
    #: Facts that are stored beside the metrics, and tell no tests apart.
    labels: dict[str, object] = field(default_factory=dict)
    #: A fio test's latencies by direction, and its speed over time. Charts read these from the kept output.
    tails: dict[str, Tail] = field(default_factory=dict)
    speed_curve: SpeedCurve | None = None

    def rows(self) -> list[Measurement]:
        shared = Measurement(
            workload=self.workload,
            tool=self.tool,
            tool_version=self.tool_version,
            time=self.time,
            notes="\n".join(dict.fromkeys(self.notes)) or None,
        )
        shared |= parameter_columns(self.parameters)
        if self.labels:
            shared["labels"] = to_json(self.labels)
        if self.state:
            shared |= columns(self.state)
        rows = metric_rows(self.metrics)
        for row, metric in zip(rows, self.metrics, strict=True):
            if metric in self.units:
                row["unit"], row["higher_is_better"] = self.units[metric]
        return [row | shared | self.columns for row in rows]


def csv_records(text: str, heading: str) -> Iterator[dict[str, str]]:
    """The rows below each header that has `heading`, whatever surrounds them."""
    header: list[str] = []
    separator, spelled = ",", heading.replace("_", "[ _]")
    for line in text.splitlines():
        if beside_heading := re.search(rf'(?i)(?:^|[,;\t]) *"? *{spelled} *"? *(?:[,;\t]|$)', line):
            separator, header = max(",;\t", key=line.count), []
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
        except csv.Error as error:
            raise FormatError(f"its CSV is damaged ({error}). Save the tool's output unchanged.") from error
        if beside_heading:
            header = [cell.lower().replace(" ", "_") for cell in cells]
        elif any(cell.lower() == "total" for cell in cells):  # added in a spreadsheet
            continue
        elif heading in header and any(cells[1:]) and len(cells) > header.index(heading):
            yield dict(zip(header, cells, strict=False))


def json_documents(
    text: str, first_key: str, make_object: Callable[..., Any] | None = None
) -> Iterator[dict[str, Any]]:
    """Each JSON object that opens with `first_key`, whatever surrounds it. `make_object` gets each one's pairs."""
    decoder = json.JSONDecoder(object_pairs_hook=make_object)
    with suppress(ValueError):  # a whole file of JSON may have had its keys sorted
        if isinstance(whole := decoder.decode(text), dict) and first_key in whole:
            yield whole
            return
    opening = re.compile(rf'\{{\s*"{first_key}"\s*:')
    position = 0
    while match := opening.search(text, position):
        try:
            document, position = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            raise FormatError(
                f"its JSON is cut short or damaged at line {error.lineno} ({error.msg}). Save the whole output."
            ) from error
        yield document


def moment(text: str | None, *patterns: str) -> datetime | None:
    """The time in a report, in ISO's form or one of these. One that names no zone is taken as UTC."""
    for pattern in (*patterns, None) if text else ():
        with suppress(ValueError):
            time = datetime.strptime(str(text), pattern) if pattern else datetime.fromisoformat(str(text))
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    return None


def xml_documents(text: str, root: str) -> Iterator[Element]:
    """Each `root` element, whatever surrounds it. Entity declarations lie outside and never apply."""
    position = 0
    while (start := text.find(f"<{root}>", position)) >= 0:
        end = text.find(f"</{root}>", start)
        if end < 0:
            raise FormatError(f"its XML is cut short before </{root}>. Save the whole output.")
        position = end + len(root) + 3
        try:
            yield ElementTree.fromstring(text[start:position], forbid_dtd=True)
        except (ElementTree.ParseError, DefusedXmlException) as error:
            raise FormatError(f"its XML is damaged ({error}). Save the tool's output unchanged.") from error
