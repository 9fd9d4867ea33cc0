"""What every format's reader returns."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from spectrebench._errors import FormatError
from spectrebench._schema import Row, metric_rows, parameter_columns
from spectrebench._system.state import State, columns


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
    columns: Row = field(default_factory=dict)
    state: State | None = None

    def rows(self) -> list[Row]:
        shared = {
            "workload": self.workload,
            "tool": self.tool,
            "tool_version": self.tool_version,
            "time": self.time,
            "notes": "\n".join(dict.fromkeys(self.notes)) or None,
            **parameter_columns(self.parameters),
            **(columns(self.state) if self.state else {}),
            **self.columns,
        }
        return [row | shared for row in metric_rows(self.metrics)]


def json_documents(text: str, first_key: str) -> Iterator[dict[str, Any]]:
    """Each JSON object that opens with `first_key`, whatever surrounds it."""
    with suppress(ValueError):  # a whole file of JSON may have had its keys sorted
        if isinstance(whole := json.loads(text), dict) and first_key in whole:
            yield whole
            return
    opening = re.compile(rf'\{{\s*"{first_key}"\s*:')
    decoder = json.JSONDecoder()
    position = 0
    while match := opening.search(text, position):
        try:
            document, position = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            raise FormatError(
                f"its JSON is cut short or damaged at line {error.lineno} ({error.msg}). Save the whole output."
            ) from error
        yield document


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
