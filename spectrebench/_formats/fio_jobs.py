"""What fio's JSON and text reports share: from jobs to named workloads."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from spectrebench._errors import FormatError, InputError
from spectrebench._formats.reading import Reading
from spectrebench._formats.storage_metrics import Direction, storage_metrics
from spectrebench._storage_names import StoragePattern
from spectrebench._units import parse_size

PERCENTILES = {99.0: "latency_p99", 99.9: "latency_p999"}

_FAILURE = re.compile(r"fio: (?:terminating on signal \d+|pid=\d+, (?:err=|got signal).*|io_u error.*)")
_DEPTH_BUCKETS = (1, 2, 4, 8, 16, 32, 64)
# Options that name, place or log a job, or that its workload's name already holds.
_INCIDENTAL = re.compile(
    r"name|description|filename.*|directory|group_reporting|new_group|stonewall|wait_for.*|write_.*log|log_.*"
    r"|per_job_logs|.*percentile.*|rw|readwrite|rwmix.*|bs|blocksize|iodepth|numjobs|ioengine|randseed|unlink"
)


@dataclass
class Job:
    """One entry of a report: a job, a clone of one, or a reporting group."""

    name: str
    group: int
    options: dict[str, str]
    directions: dict[str, Direction]
    #: How many threads this entry stands for.
    threads: int
    #: Percent of I/Os issued at each of `_DEPTH_BUCKETS`.
    depth_shares: list[float]
    cpu_seconds: float | None
    operations: float


def refuse_failure(text: str) -> None:
    if match := _FAILURE.search(text):
        raise FormatError(f"fio failed or was interrupted ({match[0][:200]}), so this is no result. Run it again.")


def readings(jobs: list[Job], version: str, time: datetime | None, drive: str | None) -> list[Reading]:
    """One reading for each distinct job, with its clones added up."""
    clones: dict[object, list[Job]] = {}
    for job in jobs:
        clones.setdefault((job.name, job.group, tuple(sorted(job.options.items()))), []).append(job)
    found = [(same[0], _reading(same, drive)) for same in clones.values()]
    uses = Counter(reading.workload for _, reading in found)
    concurrent = Counter(job.group for job, _ in found)
    for job, reading in found:
        reading.tool, reading.tool_version, reading.time = "fio", version, time
        # Differently named jobs in one report are different tests, not repeats of one.
        if uses[reading.workload] > 1:
            reading.parameters["job"] = job.name
        if concurrent[job.group] > 1:
            reading.parameters["concurrent_jobs"] = concurrent[job.group]
    return [reading for _, reading in found]


def _reading(clones: list[Job], drive: str | None) -> Reading:
    first = clones[0]
    names = dict.fromkeys(name for job in clones for name in job.directions)
    if not names:
        raise FormatError(f"fio's job {first.name!r} did no I/O, so this is no result. Run it again.")
    metrics = storage_metrics(
        {name: [job.directions[name] for job in clones if name in job.directions] for name in names}
    )
    cpu, operations = (sum(job.cpu_seconds or 0 for job in clones), sum(job.operations for job in clones))
    if cpu and operations:
        metrics["cpu_per_op"] = cpu / operations

    options = first.options
    parameters: dict[str, object] = {key: value for key, value in options.items() if not _INCIDENTAL.fullmatch(key)}
    parameters.pop("size", None)
    if "size" in options:
        size = _size(options["size"], options)
        parameters |= {"size": size} if size else {"extent": options["size"]}
    if "ioengine" in options:
        parameters["engine"] = options["ioengine"]
    if path := (options.get("filename", "") if options.get("filename", "").startswith("/dev/") else drive):
        parameters["drive"] = path
    pattern = _pattern(options, sum(job.threads for job in clones), set(names))
    if pattern is None:
        shape = {key: options[key] for key in ("rw", "readwrite", "bs", "iodepth", "numjobs") if key in options}
        note = f"{first.name}: the report does not give one access pattern and block size, so the job keeps its name."
        return Reading(first.name, metrics, parameters | shape, notes=[note])
    return Reading(pattern.name, metrics, parameters | pattern.parameters, notes=_depth_notes(first, pattern))


def _size(text: str, options: Mapping[str, str]) -> int | None:
    try:
        size = parse_size(text)
    except InputError:
        return None
    # fio swaps the prefixes: by default 4k is 4096 and 4KiB is 4000.
    match = re.fullmatch(r"(\d+)([kmgt])(i?)b?", text.lower())
    if match and bool(match[3]) != (options.get("kb_base") == "1000"):
        return int(int(match[1]) * 1000 ** ("kmgt".index(match[2]) + 1))
    return size


def _pattern(options: Mapping[str, str], threads: int, directions: set[str]) -> StoragePattern | None:
    access = options.get("rw", options.get("readwrite", "read" if options else ""))
    block_size = _size(options.get("bs", options.get("blocksize", "4k")), options)
    known = access in ("read", "write", "rw", "readwrite", "randread", "randwrite", "randrw")
    if not known or block_size is None or {"bsrange", "bssplit", "blocksize_range", "read_iolog"} & options.keys():
        return None
    if access in ("rw", "readwrite", "randrw"):
        read_share = 100 - int(options["rwmixwrite"]) if "rwmixwrite" in options else int(options.get("rwmixread", 50))
    else:
        read_share = 100 if access.endswith("read") else 0
    # A reporting group shows only its first job's options, which may not describe the rest.
    if "mixed" not in directions and directions != {100: {"read"}, 0: {"write"}}.get(read_share, {"read", "write"}):
        return None
    return StoragePattern(access.startswith("rand"), read_share, block_size, int(options.get("iodepth", 1)), threads)


def _depth_notes(job: Job, pattern: StoragePattern) -> list[str]:
    if not any(job.depth_shares):
        return []
    shares = dict(zip(_DEPTH_BUCKETS, job.depth_shares, strict=True))
    wanted = max((bucket for bucket in shares if bucket <= pattern.queue_depth), default=1)
    usual = max(shares, key=lambda bucket: shares[bucket])
    if usual >= wanted:
        return []
    engine = job.options.get("ioengine", "psync")
    return [f"{pattern.name} did not reach its queue depth: with {engine} it ran mostly at depth {usual}."]
