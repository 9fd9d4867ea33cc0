"""fio's json and json+ output, from 2.x on."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from spectrebench._errors import FormatError
from spectrebench._formats import fio_jobs
from spectrebench._formats.reading import Reading, json_documents
from spectrebench._formats.storage_metrics import Direction

Json = dict[str, Any]


def recognises(text: str) -> bool:
    return '"fio version"' in text


def read(text: str) -> list[Reading]:
    return [reading for document in documents(text) for reading in _read_document(document)]


def documents(text: str) -> list[Json]:
    """The report of each distinct, successful run."""
    fio_jobs.refuse_failure(text)
    found: list[Json] = []
    distinct = {json.dumps(document): document for document in json_documents(text, "fio version")}
    for document in distinct.values():
        if found and _continues(found[-1], document):
            found.pop()
        found.append(document)
    for entry in (entry for document in found for entry in _entries(document)):
        if entry.get("error"):
            raise FormatError(
                f"fio's job {entry['jobname']!r} failed with error {entry['error']}, so this is no result. "
                "Run it again."
            )
    return found


def _entries(document: Json) -> list[Json]:
    entries = document.get("jobs") or document.get("client_stats") or []
    return [entry for entry in entries if entry["jobname"] != "All clients"]


def _continues(earlier: Json, later: Json) -> bool:
    """Whether both are cumulative reports of one run, as --status-interval prints them."""

    def longest(document: Json) -> float:
        blocks = (entry.get(name, {}) for entry in _entries(document) for name in ("read", "write", "mixed"))
        return float(max((block.get("runtime", 0) for block in blocks), default=0))

    def moment(document: Json) -> float:
        return float(document.get("timestamp_ms", 1000 * document.get("timestamp", 0)))

    names = [[entry["jobname"] for entry in _entries(document)] for document in (earlier, later)]
    if names[0] != names[1] or not moment(later):
        return False
    # `eta` is the time left; and a new run cannot have lasted longer than the time between reports.
    unfinished = any(entry.get("eta", 0) > 0 for entry in _entries(earlier))
    slack = 0 if "timestamp_ms" in later else 1000
    elapsed = [max((entry.get("elapsed", 0) for entry in _entries(doc)), default=0) for doc in (earlier, later)]
    same_start = abs((moment(later) - moment(earlier)) / 1000 - (elapsed[1] - elapsed[0])) <= 1
    return (unfinished and same_start) or moment(later) - moment(earlier) + slack < longest(later)


def _read_document(document: Json) -> list[Reading]:
    entries = _entries(document)
    if not entries:
        raise FormatError("fio's report lists no job. Run it again.")
    version = str(document["fio version"]).removeprefix("fio-")
    time = datetime.fromtimestamp(document["timestamp"], UTC) if "timestamp" in document else None
    drive = "+".join(sorted({disk["name"] for disk in document.get("disk_util", [])})) or None
    shared = document.get("global options", {})
    appearances: dict[object, int] = {}
    keys = [(entry["jobname"], entry.get("groupid"), entry.get("hostname")) for entry in entries]
    for key in keys:
        appearances[key] = appearances.get(key, 0) + 1
    jobs = [_job(entry, shared, appearances[key] == 1) for entry, key in zip(entries, keys, strict=True)]
    return fio_jobs.readings(jobs, version, time, drive)


def _job(entry: Json, shared: Json, grouped: bool) -> fio_jobs.Job:
    options = {key: str(value) for key, value in (shared | entry.get("job options", {})).items()}
    names = [name for name in ("read", "write", "trim") if entry.get(name, {}).get("io_bytes")]
    if not names and entry.get("mixed", {}).get("io_bytes"):
        names = ["mixed"]
    threads = int(options.get("numjobs", 1)) if grouped else 1
    runtime = max((entry[name]["runtime"] for name in names), default=0)
    percent = entry.get("usr_cpu", 0) + entry.get("sys_cpu", 0)
    return fio_jobs.Job(
        name=str(entry["jobname"]),
        group=entry.get("groupid", 0),
        options=options,
        directions={name: _direction(entry[name]) for name in names},
        threads=threads,
        depth_shares=list(entry.get("iodepth_level", {}).values()),
        cpu_seconds=percent / 100 * entry.get("job_runtime", runtime * threads) / 1000,
        operations=sum(
            entry[name].get("total_ios") or entry[name]["iops"] * entry[name]["runtime"] / 1000 for name in names
        ),
    )


def _direction(block: Json) -> Direction:
    latency, per_second = (block["clat_ns"], 1e9) if "clat_ns" in block else (block.get("clat", {}), 1e6)
    percentiles = {
        fio_jobs.PERCENTILES[float(percent)]: value / per_second
        for percent, value in latency.get("percentile", {}).items()
        if re.fullmatch(r"[\d.]+", percent) and float(percent) in fio_jobs.PERCENTILES and value
    }
    return Direction(
        throughput=block["bw_bytes"] if "bw_bytes" in block else block["bw"] * 1024,
        iops=block["iops"],
        latency_mean=latency.get("mean", 0) / per_second,
        percentiles=percentiles,
    )
