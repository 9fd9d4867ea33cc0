"""What fio's JSON and text reports share: from jobs to named workloads."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from spectrebench._formats.fio_details import Tail
from spectrebench._formats.reading import Reading
from spectrebench._formats.storage_metrics import Direction, storage_metrics
from spectrebench._model.errors import FormatError, InputError
from spectrebench._model.fixed_rate import RATE_LIMITS
from spectrebench._model.labels import DRIVE_USE
from spectrebench._model.units import parse_size
from spectrebench._model.workload_names import StoragePattern, qualified

_FAILURE = re.compile(r"fio: (?:terminating on signal \d+|pid=\d+, (?:err=|got signal).*|io_u error.*)")
# A drive counts merged reads too, so well under half means a cache.
_FROM_THE_DRIVE = 0.4
_LONG_ENOUGH = 0.9
# Bytes and bandwidth are each printed with three digits or more.
_ROUNDING = 0.011
_DEPTH_BUCKETS = (1, 2, 4, 8, 16, 32, 64)
# Options that name, place or log a job, that hold a login, or that its workload's name already holds.
_INCIDENTAL = re.compile(
    r"name|description|filename.*|directory|group_reporting|new_group|stonewall|wait_for.*|write_.*log|log_.*"
    r"|per_job_logs|.*percentile.*|rw|readwrite|rwmix.*|bs|blocksize|iodepth|numjobs|ioengine|randseed|unlink"
    r"|http_.*(pass|user|key|token).*"
)


@dataclass
class ReportedJob:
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
    #: Its context switches and page faults.
    events: int
    #: How many reads it issued.
    reads: float = 0
    #: False where the report omits the job's own options, so that `options` may be another job's.
    options_known: bool = True
    #: Whether it may differ from another job in an option that the report does not show.
    is_told_by_its_name: bool = False
    #: Whether its percentiles leave out the system call that submits.
    clat_percentiles: bool = True


class DriveCounts(NamedTuple):
    """What the kernel counted of one drive, over a whole run of fio."""

    reads: float
    #: The share of the time in which it had a request. For a device that lies on others, that of the busiest of those.
    use: float | None


def refuse_failure(text: str) -> None:
    if match := _FAILURE.search(text):
        raise FormatError(f"fio failed or was interrupted ({match[0][:200]}), so this is no result. Run it again.")


def checked_bandwidth(printed: float, from_bytes_and_time: float | None) -> float:
    """The bandwidth, which must agree with the bytes and the time beside it.

    Some versions lose a carry when they round, and print 13.98 as 13.0. Then bytes and time are right.
    """
    if not from_bytes_and_time or abs(printed / from_bytes_and_time - 1) < _ROUNDING:
        return printed
    if 0.9 < printed / from_bytes_and_time < 1:
        return from_bytes_and_time
    raise FormatError(
        f"fio's bandwidth of {printed:,.0f} B/s does not follow from its bytes and time, which give "
        f"{from_bytes_and_time:,.0f} B/s. Save the output unchanged."
    )


def readings(
    jobs: list[ReportedJob], version: str, time: datetime | None, drives: Mapping[str, DriveCounts]
) -> list[Reading]:
    """One reading for each distinct job, with its clones added up."""
    disk_reads = {name: counts.reads for name, counts in drives.items()}
    drive = "+".join(sorted(disk_reads)) or None
    # fio looks at the drives' counts only a few times a second.
    seconds = max(
        (job.reads / (job.directions["read"].iops or 1) for job in jobs if job.reads and job.directions.get("read")),
        default=0,
    )
    cached = (
        disk_reads
        and seconds >= _LONG_ENOUGH
        and sum(disk_reads.values()) < _FROM_THE_DRIVE * sum(job.reads for job in jobs)
    )
    clones: dict[object, list[ReportedJob]] = {}
    for job in jobs:
        clones.setdefault((job.name, job.group, tuple(sorted(job.options.items()))), []).append(job)
    found = [(same[0], _reading(same, drive)) for same in clones.values()]
    uses = Counter(reading.workload for _, reading in found)
    concurrent = Counter(job.group for job, _ in found)
    for job, reading in found:
        reading.tool, reading.tool_version, reading.time = "fio", version, time
        if any(direction.completion_latency_mean for direction in job.directions.values()):
            reading.metrics = _with_completion_percentiles(reading.metrics) if job.clat_percentiles else reading.metrics
        # Differently named jobs in one report are different tests, not repeats of one.
        if uses[reading.workload] > 1 or job.is_told_by_its_name:
            reading.parameters["job"] = job.name
        if concurrent[job.group] > 1:
            reading.parameters["concurrent_jobs"] = concurrent[job.group]
        if cached and job.reads:
            reading.workload = qualified(reading.workload, "cached")
            reading.notes.append(f"Most reads came from a cache: {drive} saw far fewer than fio made.")
    # The use is of the whole run, so it tells nothing of one test among several. The first drive is the test file's.
    if len(found) == 1 and drives and (use := next(iter(drives.values())).use) is not None:
        found[0][1].labels[DRIVE_USE] = round(use, 2)
    return [reading for _, reading in found]


def _tails(clones: list[ReportedJob]) -> dict[str, Tail]:
    """Percentiles of several jobs cannot be combined."""
    job, *others = clones
    return {
        name: Tail(one.percentiles, one.requests, job.clat_percentiles and bool(one.completion_latency_mean))
        for name, one in job.directions.items()
        if one.percentiles and not others
    }


def _with_completion_percentiles(metrics: dict[str, float]) -> dict[str, float]:
    """Percentiles of the completion latency under a name that says so."""
    return {re.sub(r"latency_(?=p\d)", "completion_latency_", metric): value for metric, value in metrics.items()}


def _reading(clones: list[ReportedJob], drive: str | None) -> Reading:
    first = clones[0]
    names = dict.fromkeys(name for job in clones for name in job.directions)
    if not names:
        raise FormatError(f"fio's job {first.name!r} did no I/O, so this is no result. Run it again.")
    metrics = storage_metrics(
        {name: [job.directions[name] for job in clones if name in job.directions] for name in names}
    )
    cpu, operations = (sum(job.cpu_seconds or 0 for job in clones), sum(job.operations for job in clones))
    # On Windows, fio counts CPU time in whole seconds, and counts no context switch or page fault.
    engine = first.options.get("ioengine")
    is_windows = engine == "windowsaio" or (
        engine not in ("libaio", "io_uring") and not any(job.events for job in clones)
    )
    if cpu and operations and not is_windows:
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
    threads = sum(job.threads for job in clones)
    pattern = _pattern(options, threads, set(names)) if first.options_known else None
    if pattern is None:
        described = ("rw", "readwrite", "bs", "iodepth", "numjobs") if first.options_known else ()
        shape = {key: options[key] for key in described if key in options}
        note = f"{first.name}: the report does not give one access pattern and block size, so the job keeps its name."
        return Reading(first.name, metrics, parameters | shape, notes=[note], tails=_tails(clones))
    real = pattern.unqueued() if _queued_nothing(first) else pattern
    notes = _depth_notes(first, pattern)
    return Reading(real.name, metrics, parameters | real.parameters, notes=notes, tails=_tails(clones))


def _queued_nothing(job: ReportedJob) -> bool:
    """Under a rate limit the depth is only a cap. Without direct I/O, libaio finishes each request as it submits it."""
    is_buffered = job.options.get("direct") == "0" or job.options.get("buffered") == "1"
    if is_buffered and job.options.get("ioengine") == "libaio":
        return True
    return bool(job.depth_shares) and job.depth_shares[0] >= 99.9 and not job.options.keys() & set(RATE_LIMITS)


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


def may_have_had(job: ReportedJob, option: str, value: str, bytes_each: float) -> bool:
    """Whether what a job did fits this value of an option."""
    if option == "iodepth" and any(job.depth_shares):
        usual = _DEPTH_BUCKETS[job.depth_shares.index(max(job.depth_shares))]
        return usual == max((bucket for bucket in _DEPTH_BUCKETS if bucket <= int(value)), default=1)
    if option in ("bs", "blocksize") and (size := _size(value, job.options)):
        return abs(size / bytes_each - 1) < _ROUNDING
    if option in ("rw", "readwrite"):
        return _pattern({"rw": value}, 1, set(job.directions)) is not None
    return True


def _depth_notes(job: ReportedJob, pattern: StoragePattern) -> list[str]:
    if not any(job.depth_shares):
        return []
    shares = dict(zip(_DEPTH_BUCKETS, job.depth_shares, strict=True))
    wanted = max((bucket for bucket in shares if bucket <= pattern.queue_depth), default=1)
    usual = max(shares, key=lambda bucket: shares[bucket])
    if usual >= wanted:
        return []
    engine = job.options.get("ioengine", "psync")
    return [f"{pattern.name} did not reach its queue depth: with {engine} it ran mostly at depth {usual}."]
