"""fio's json and json+ output, from 2.x on."""

import json
import math
import re
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from spectrebench._formats import fio_jobs
from spectrebench._formats.fio_details import SpeedCurve
from spectrebench._formats.reading import Reading, json_documents
from spectrebench._formats.storage_metrics import Direction
from spectrebench._model.errors import FormatError

Json = dict[str, Any]
# In the global options, the values that a later section replaced.
_EARLIER = " earlier"


def recognises(text: str) -> bool:
    return '"fio version"' in text


def read(text: str) -> list[Reading]:
    found = []
    for reports in _runs(text):
        found += (readings := _read_document(reports[-1]))
        if len(readings) == 1:
            readings[0].speed_curve = _speed_curve(reports)
    return found


def read_own(text: str) -> list[Reading]:
    """`read`, for a run of ours: that has a surer test for cached reads, and no use for completion latency."""
    readings = [reading for document in documents(text) for reading in _read_document(document, counts_reads=False)]
    for reading in readings:
        reading.metrics = {name: value for name, value in reading.metrics.items() if "completion" not in name}
    return readings


def _speed_curve(reports: list[Json]) -> SpeedCurve | None:
    """From the running totals that --status-interval prints."""
    totals: dict[float, float] = {}
    for report in reports:
        every = (entry.get(name, {}) for entry in _entries(report) for name in ("read", "write"))
        blocks = [block for block in every if block.get("io_bytes")]
        if milliseconds := max((block.get("runtime", 0) for block in blocks), default=0):
            totals[milliseconds / 1000] = sum(map(_bytes_moved, blocks))
    seconds = sorted(totals)
    return SpeedCurve.of_totals(seconds, [totals[second] for second in seconds]) if len(seconds) > 2 else None


def _object(pairs: list[tuple[str, Any]]) -> Json:
    """fio prints all global sections as one object, in which an option comes again with each new value."""
    found: Json = {}
    for key, value in pairs:
        if key in found:
            found[_EARLIER] = [*found.get(_EARLIER, []), {key: found[key]}]
        found[key] = value
    return found


def documents(text: str) -> list[Json]:
    """The report of each distinct, successful run."""
    return [reports[-1] for reports in _runs(text)]


def _runs(text: str) -> list[list[Json]]:
    """Each run's reports. With --status-interval it has several, of which the last is of the whole."""
    fio_jobs.refuse_failure(text)
    found: list[list[Json]] = []
    distinct = {json.dumps(document): document for document in json_documents(text, "fio version", _object)}
    for document in distinct.values():
        if not (found and _continues(found[-1][-1], document)):
            found.append([])
        found[-1].append(document)
    for entry in (entry for reports in found for entry in _entries(reports[-1])):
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


def _drive_counts(disk: Json) -> fio_jobs.DriveCounts:
    percent = disk.get("aggr_util", disk.get("util"))
    reads = disk.get("read_ios", math.inf) + disk.get("read_merges", 0)
    return fio_jobs.DriveCounts(reads, None if percent is None else percent / 100)


def _read_document(document: Json, counts_reads: bool = True) -> list[Reading]:
    entries = _entries(document)
    if not entries:
        raise FormatError("fio's report lists no job. Run it again.")
    version = str(document["fio version"]).removeprefix("fio-")
    time = datetime.fromtimestamp(document["timestamp"], UTC) if "timestamp" in document else None
    drives = {disk["name"]: _drive_counts(disk) for disk in document.get("disk_util", [])}
    if not counts_reads:
        drives = {name: counts._replace(reads=math.inf) for name, counts in drives.items()}
    shared = dict(document.get("global options", {}))
    earlier = shared.pop(_EARLIER, [])
    appearances: dict[object, int] = {}
    keys = [(entry["jobname"], entry.get("groupid"), entry.get("hostname")) for entry in entries]
    for key in keys:
        appearances[key] = appearances.get(key, 0) + 1
    jobs = [_job(entry, shared, appearances[key] == 1) for entry, key in zip(entries, keys, strict=True)]
    for job, entry in zip(jobs, entries, strict=True) if earlier else ():
        _settle_globals(job, entry, [*earlier, *({key: value} for key, value in shared.items())])
    if "client_stats" in document:  # a server sends only some jobs' options, and a job without its own gets no name
        for job, entry in zip(jobs, entries, strict=True):
            namesakes = [
                other for other in entries if other["jobname"] == entry["jobname"] and other.get("job options")
            ]
            job.options_known = bool(namesakes) or len({other["jobname"] for other in entries}) == 1
            job.options = _options(shared, namesakes[0] if namesakes else entry)
    return fio_jobs.readings(jobs, version, time, drives)


def _options(shared: Json, entry: Json) -> dict[str, str]:
    return {key: str(value) for key, value in (shared | entry.get("job options", {})).items() if key != _EARLIER}


def _settle_globals(job: fio_jobs.ReportedJob, entry: Json, settings: list[Json]) -> None:
    """The report does not say which global section a job stood under. Only what the job did can tell."""
    values: dict[str, list[str]] = defaultdict(list)
    for key, value in (pair for setting in settings for pair in setting.items()):
        values[key].append(str(value))
    moved, count = (sum(entry[name].get(key, 0) for name in job.directions) for key in ("io_bytes", "total_ios"))
    in_doubt = {
        key: some for key, some in values.items() if len(set(some)) > 1 and key not in entry.get("job options", {})
    }
    places = {
        key: {at for at, value in enumerate(some) if fio_jobs.may_have_had(job, key, value, moved / (count or 1))}
        for key, some in in_doubt.items()
    }
    # The options that every section sets go together, so what tells one of them tells all.
    together = [key for key, some in in_doubt.items() if len(some) == max(map(len, values.values()))]
    places |= dict.fromkeys(together, set.intersection(*(places[key] for key in together))) if together else {}
    for key, some in in_doubt.items():
        fitting = sorted({some[at] for at in places[key]})
        if len(fitting) == 1:
            job.options[key] = fitting[0]
        elif key in ("rw", "readwrite", "bs", "blocksize", "iodepth", "numjobs") or key.startswith("rwmix"):
            job.options_known = False
        else:
            job.options[key] = " or ".join(sorted(set(some)))
            job.is_told_by_its_name = True


def _job(entry: Json, shared: Json, grouped: bool) -> fio_jobs.ReportedJob:
    options = _options(shared, entry)
    names = [name for name in ("read", "write", "trim") if entry.get(name, {}).get("io_bytes")]
    if not names and entry.get("mixed", {}).get("io_bytes"):
        names = ["mixed"]
    threads = int(options.get("numjobs", 1)) if grouped else 1
    runtime = max((entry[name]["runtime"] for name in names), default=0)
    percent = entry.get("usr_cpu", 0) + entry.get("sys_cpu", 0)
    return fio_jobs.ReportedJob(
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
        events=sum(entry.get(name, 1) for name in ("ctx", "majf", "minf")),
        reads=entry.get("read", {}).get("total_ios", 0),
        clat_percentiles=not any("percentile" in entry[name].get("lat_ns", {}) for name in names),
    )


def _bytes_moved(block: Json) -> float:
    """Before 2.21 `io_bytes` counts KiB, and since then `io_kbytes` does."""
    return float(block["io_bytes"] * (1 if "io_kbytes" in block else 1024))


def _direction(block: Json) -> Direction:
    suffix, per_second = ("_ns", 1e9) if "clat_ns" in block else ("", 1e6)
    submission, completion, total = (block.get(f"{kind}{suffix}", {}) for kind in ("slat", "clat", "lat"))
    percentiles = {
        float(percent): value / per_second
        for percent, value in (total.get("percentile") or completion.get("percentile", {})).items()
        if re.fullmatch(r"[\d.]+", percent) and value
    }
    printed = block["bw_bytes"] if "bw_bytes" in block else block["bw"] * 1024
    worked_out = 1000 * _bytes_moved(block) / block["runtime"] if block.get("runtime") else None
    return Direction(
        throughput=fio_jobs.checked_bandwidth(printed, worked_out),
        iops=block["iops"],
        latency_mean=(total.get("mean") or completion.get("mean", 0)) / per_second,
        percentiles=percentiles,
        completion_latency_mean=completion.get("mean", 0) / per_second if submission.get("mean") else None,
        requests=block.get("total_ios") or block["iops"] * block.get("runtime", 0) / 1000,
    )
