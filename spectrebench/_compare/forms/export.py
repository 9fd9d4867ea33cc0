"""Frames as CSV and JSON."""

import json
import re
from collections.abc import Mapping

import pandas as pd


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = frame.rename(columns=_as_text)
    texts = safe.select_dtypes(exclude=["number", "bool"])
    return safe.assign(**texts.astype(object).map(_as_text)).to_csv(index=False, lineterminator="\n")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-+=@]|[\t\r]", cell) else cell


def to_json(parts: Mapping[str, object]) -> str:
    """The parts as one JSON object. A frame becomes a list of rows, with null for what is missing or infinite."""
    document = dict(parts)
    for name, part in parts.items():
        if isinstance(part, pd.DataFrame):
            document[name] = part.astype(object).where(part.notna() & (part != float("inf")), None).to_dict("records")
    return json.dumps(document, indent=1, ensure_ascii=False, default=str)
