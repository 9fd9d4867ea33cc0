"""The measurements table: its columns and its rows."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypedDict

import pyarrow as pa

from spectrebench._model import units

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


class Measurement(TypedDict, total=False):
    """One row on its way into the table. docs/reference/store.md says what each column means."""

    config: str | None
    workload: str | None
    metric: str | None
    unit: str | None
    boot: str | None
    block: str | None
    run: str | None
    suite: str | None
    tool: str | None
    tool_version: str | None
    host: str | None
    device: str | None
    filesystem: str | None
    value: float | None
    elapsed: float | None
    higher_is_better: bool | None
    primary: bool | None
    control: bool | None
    virtualised: bool | None
    emulated: bool | None
    repeat: int
    time: datetime | None
    operation: object
    engine: object
    block_size: object
    queue_depth: object
    threads: object
    size: object
    parameters: str | None
    cpu: str | None
    microcode: str | None
    cpu_flags: str | None
    kernel: str | None
    cmdline: str | None
    governor: str | None
    vulnerabilities: str | None
    switches: str | None
    origin: str | None
    study: str | None
    labels: str | None
    notes: str | None
    error: str | None
    raw: str | None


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


def parameter_columns(parameters: Mapping[str, object]) -> Measurement:
    """All parameters as JSON, and the common ones as columns of their own."""
    return Measurement(
        operation=parameters.get("operation"),
        engine=parameters.get("engine"),
        block_size=parameters.get("block_size"),
        queue_depth=parameters.get("queue_depth"),
        threads=parameters.get("threads"),
        size=parameters.get("size"),
        parameters=to_json(parameters),
    )


def metric_rows(metrics: Mapping[str, float]) -> list[Measurement]:
    """Rows for known metrics in base units. The first is the primary one."""
    return [
        {
            "metric": metric,
            "value": value,
            "unit": units.unit_for(metric),
            "higher_is_better": units.direction(metric, ""),
            "primary": position == 0,
        }
        for position, (metric, value) in enumerate(metrics.items())
    ]
