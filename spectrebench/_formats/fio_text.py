"""fio's ordinary output, 2.x and 3.x. Its figures are rounded to three or four digits."""

import re

from spectrebench._formats import fio_jobs
from spectrebench._formats.reading import Reading, moment
from spectrebench._formats.storage_metrics import Direction
from spectrebench._model.errors import FormatError

_DECLARATION = re.compile(r": \(g=(\d+)\): (rw=.*)")
_RESULT = re.compile(r": \(groupid=(\d+), jobs=(\d+)\): err= ?(\d+)")
_VERSION = re.compile(r"^[ \t>]*fio[- ](\d+\.\d\S*)", re.MULTILINE)
_DIRECTION = re.compile(r"\b(read|write|trim|mixed) ?: (?=IOPS=|io=)")
_DRIVE = re.compile(r"^ {0,12}([\w-]+): ios=(\d+)/\d+,(?: sectors=\S+)? merge=(\d+)(.*)", re.MULTILINE)
_PER_SECOND = {"nsec": 1e9, "usec": 1e6, "msec": 1e3}
_NUMBER = r"\s*(\d+(?:\.\d+)?)\s?([kKMGT]?)"


def recognises(text: str) -> bool:
    return ("groupid=" in text and bool(_RESULT.search(text))) or "fio: pid=" in text


def read(text: str) -> list[Reading]:
    fio_jobs.refuse_failure(text)
    return [reading for run in _runs(text) for reading in _read_run(run)]


def _runs(text: str) -> list[list[str]]:
    runs: list[list[str]] = [[]]
    has_results = summarised = False
    for line in text.splitlines():
        result = bool(_RESULT.search(line)) and "All clients" not in line
        if (has_results and _DECLARATION.search(line)) or (summarised and result):
            # A report that follows another with no new start is --status-interval's next total.
            declared = [kept for kept in runs[-1] if _DECLARATION.search(kept) or _VERSION.match(kept)]
            if result and declared:
                runs[-1] = declared
            else:
                runs.append([])
            has_results = summarised = False
        has_results |= result
        summarised |= "Run status group" in line
        runs[-1].append(line)
    return runs


def _job_name(line: str, match: re.Match[str]) -> str:
    return re.sub(r"^[\s>]*(<[^>]*> )?", "", line[: match.start()])


def _jobs(lines: list[str]) -> list[fio_jobs.ReportedJob]:
    declared: dict[tuple[str, int], dict[str, str]] = {}
    results: list[tuple[str, re.Match[str], list[str]]] = []
    for line in lines:
        if match := _DECLARATION.search(line):
            declared[_job_name(line, match), int(match[1])] = _options(match[2])
        elif match := _RESULT.search(line):
            results.append((_job_name(line, match), match, []))
        elif results:
            results[-1][2].append(line)
    jobs = []
    for name, header, body in results:
        if int(header[3]):
            raise FormatError(f"fio's job {name!r} failed with error {header[3]}, so this is no result. Run it again.")
        if name != "All clients":
            options = declared.get((name, int(header[1])), {})
            jobs.append(_job(name, int(header[1]), int(header[2]), dict(options), "\n".join(body)))
    return jobs


def _read_run(lines: list[str]) -> list[Reading]:
    if not any(map(_RESULT.search, lines)):
        raise FormatError("a fio run starts in it and never reports. Remove that run, or run it again.")
    jobs = _jobs(lines)
    text = "\n".join(lines)
    version = _VERSION.search(text)
    drives = {
        name: fio_jobs.DriveCounts(int(reads) + int(merged), _use(rest))
        for name, reads, merged, rest in _DRIVE.findall(text)
    }
    date = re.search(r"pid=\d+: \w+ (\w+ +\d+ [\d:]+ \d{4})", text)
    time = moment(date and date[1], "%b %d %H:%M:%S %Y")
    return fio_jobs.readings(jobs, version[1] if version else "", time, drives)


def _use(counts: str) -> float | None:
    """A device that lies on others ends its line with `aggrutil`, which is theirs."""
    percents = re.findall(r"util=(\d+\.\d+)%", counts)
    return float(percents[-1]) / 100 if percents else None


def _options(declaration: str) -> dict[str, str]:
    options = dict(re.findall(r"\b(rw|ioengine|iodepth)=([\w:-]+)", declaration))
    sizes = re.findall(r"\b(\d+(?:\.\d+)?)([KMG]?)i?B?-(\d+(?:\.\d+)?)([KMG]?)", declaration)
    bounds = {int(float(size[at]) * _scale(size[at + 1], 1024)) for size in sizes[:2] for at in (0, 2)}
    return options | ({"bs": str(bounds.pop())} if len(bounds) == 1 else {"bsrange": str(sorted(bounds))})


def _scale(prefix: str, base: int) -> int:
    return int(base ** " KMGT".index(prefix.upper() or " "))


def _job(name: str, group: int, threads: int, options: dict[str, str], body: str) -> fio_jobs.ReportedJob:
    cpu = re.search(r"cpu +: usr=([\d.]+)%, sys=([\d.]+)%", body)
    depths = re.search(r"IO depths +: (.*)", body)
    if not cpu or not depths:
        raise FormatError(f"the report of fio's job {name!r} is cut short. Save the whole output.")
    pieces = _DIRECTION.split(body[: cpu.start()])
    directions = {kind: _direction(text) for kind, text in zip(pieces[1::2], pieces[2::2], strict=True)}
    iops = sum(direction.iops for direction in directions.values())
    if iops and options.get("rw", "").endswith(("rw", "readwrite")):
        # The text does not print the mix that was asked for.
        share = 100 * directions["read"].iops / iops if "read" in directions else 0
        options["rwmixread"] = str(round(share) if not 3 <= share <= 97 else 5 * round(share / 5))
    return fio_jobs.ReportedJob(
        name=name,
        group=group,
        options=options,
        directions=directions,
        threads=threads,
        depth_shares=[float(share) for share in re.findall(r"=([\d.]+)%", depths[1])],
        # Per second of the run, on both sides.
        cpu_seconds=(float(cpu[1]) + float(cpu[2])) / 100 * threads,
        operations=iops,
        events=sum(map(int, re.findall(r"\b(?:ctx|majf|minf)=(\d+)", body) or "1")),
        reads=int(issued[1]) if (issued := re.search(r"issued[^:]*: total=(?:r=)?(\d+)", body)) else 0,
        clat_percentiles="clat percentiles" in body,
    )


def _direction(text: str) -> Direction:
    iops = re.search(rf"(?i:iops)={_NUMBER}", text)
    bandwidth = re.search(rf"(?i:bw)={_NUMBER}(i?)B/s", text)
    if not iops or not bandwidth:
        raise FormatError("a line of fio's report lacks IOPS or bandwidth. Save the output unchanged.")
    # 2.x writes KB for 1024 bytes; 3.x writes KiB, and kB for 1000.
    binary = bandwidth[3] or text.startswith("io=")
    table = re.search(r"\bc?lat percentiles \(([num]sec)\):((?:\n[ \t>]*\|.*)+)", text)
    percentiles = {
        float(percent): float(value) / _PER_SECOND[table[1]]
        for table in ([table] if table else [])
        for percent, value in re.findall(r"\b(\d+\.\d+)th=\[ *(\d+)\]", table[2])
    }
    printed = float(bandwidth[1]) * _scale(bandwidth[2], 1024 if binary else 1000)
    each_second = float(iops[1]) * _scale(iops[2], 1000)
    milliseconds = re.search(r"(\d+)msec", text.partition("\n")[0])
    return Direction(
        throughput=fio_jobs.checked_bandwidth(printed, _from_bytes_and_time(text)),
        iops=each_second,
        latency_mean=_mean("lat", text) or _mean("clat", text),
        percentiles=percentiles,
        completion_latency_mean=_mean("clat", text) if _mean("slat", text) else None,
        requests=each_second * int(milliseconds[1]) / 1000 if milliseconds else 0,
    )


def _mean(kind: str, text: str) -> float | None:
    mean = re.search(rf"\b{kind} \(([num]sec)\): [^\n]{{0,80}}avg={_NUMBER}", text)
    return float(mean[2]) * _scale(mean[3], 1000) / _PER_SECOND[mean[1]] if mean else None


def _from_bytes_and_time(text: str) -> float | None:
    """The bandwidth that the rest of the first line gives.

    The bytes can lose their carry too. So where 3.x prints the bandwidth twice and both agree, that stands.
    """
    line = text.partition("\n")[0]
    twice = re.search(rf"BW={_NUMBER}iB/s \({_NUMBER}B/s\)", line)
    if twice:
        binary, decimal = float(twice[1]) * _scale(twice[2], 1024), float(twice[3]) * _scale(twice[4], 1000)
        if abs(binary - decimal) <= 0.01 * decimal:
            return binary
    total = re.search(rf"\({_NUMBER}i?B/(\d+)msec\)", line) or re.search(rf"^io={_NUMBER}B.*runt= *(\d+)msec", line)
    return 1000 * float(total[1]) * _scale(total[2], 1024) / int(total[3]) if total and int(total[3]) else None
