"""The measurements table: its columns and its rows."""

import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from spectrebench import _units

Row = dict[str, Any]

FORMAT_VERSION = 1

SCHEMA = pa.schema(
    [
        *[(name, pa.string()) for name in ("config", "workload", "metric")],
        ("value", pa.float64()),
        ("unit", pa.string()),
        *[(name, pa.bool_()) for name in ("higher_is_better", "primary", "control")],
        *[(name, pa.string()) for name in ("boot", "block")],
        ("repeat", pa.int32()),
        ("run", pa.string()),
        ("time", pa.timestamp("us", tz="UTC")),
        ("elapsed", pa.float64()),
        *[(name, pa.string()) for name in ("suite", "tool", "tool_version", "host", "device", "filesystem")],
        *[(name, pa.string()) for name in ("operation", "engine")],
        *[(name, pa.int64()) for name in ("block_size", "queue_depth", "threads", "size")],
        *[(name, pa.string()) for name in ("parameters", "cpu", "microcode", "cpu_flags", "kernel")],
        *[(name, pa.string()) for name in ("cmdline", "governor", "vulnerabilities", "switches")],
        *[(name, pa.bool_()) for name in ("virtualised", "emulated")],
        *[(name, pa.string()) for name in ("origin", "study", "labels", "notes", "error", "raw")],
        ("format_version", pa.int16()),
    ],
    metadata={"spectrebench.format_version": str(FORMAT_VERSION)},
)
PARAMETER_COLUMNS = ("operation", "engine", "block_size", "queue_depth", "threads", "size")


def to_json(value: Mapping[str, Any]) -> str | None:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str) if value else None


def from_json(text: object) -> dict[str, Any]:
    """The object in a JSON column's cell. A user's own column of that name may hold any text."""
    if not isinstance(text, str) or not text:
        return {}
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {"text": text}


def parameter_columns(parameters: Mapping[str, object]) -> Row:
    return {name: parameters.get(name) for name in PARAMETER_COLUMNS} | {"parameters": to_json(parameters)}


def metric_rows(metrics: Mapping[str, float]) -> list[Row]:
    """Rows for known metrics in base units. The first is the primary one."""
    return [
        {
            "metric": metric,
            "value": value,
            "unit": _units.unit_for(metric),
            "higher_is_better": _units.direction(metric, ""),
            "primary": position == 0,
        }
        for position, (metric, value) in enumerate(metrics.items())
    ]
