"""DiskSpd's XML results (-Rxml)."""

from xml.etree.ElementTree import Element

from spectrebench._formats.reading import Reading, moment, xml_documents
from spectrebench._formats.storage_metrics import Direction, percentile_metrics, storage_metrics
from spectrebench._model.errors import FormatError
from spectrebench._model.workload_names import StoragePattern


def recognises(text: str) -> bool:
    return "<Results>" in text and "<TimeSpan>" in text


def read(text: str) -> list[Reading]:
    found = []
    for root in xml_documents(text, "Results"):
        profiles, spans = root.findall("Profile/TimeSpans/TimeSpan"), root.findall("TimeSpan")
        if len(profiles) != len(spans):
            raise FormatError("DiskSpd did not report every time span, so this is no result. Run it again.")
        for profile, span in zip(profiles, spans, strict=True):
            reading = _read_span(profile, span)
            reading.tool, reading.tool_version = "diskspd", root.findtext("System/Tool/Version")
            reading.columns = {"host": root.findtext("System/ComputerName")}
            reading.time = moment(root.findtext("System/RunTime"), "%Y/%m/%d %H:%M:%S %Z")
            found.append(reading)
    return found


def _number(element: Element, path: str) -> float:
    return float(element.findtext(path) or 0)


def _read_span(profile: Element, span: Element) -> Reading:
    seconds, planned = _number(span, "TestTimeSeconds"), _number(profile, "Duration")
    if span.find("Error") is not None or seconds <= 0 or seconds < 0.95 * planned:
        raise FormatError(f"DiskSpd stopped after {seconds:g} of {planned:g} s, so this is no result. Run it again.")
    targets = profile.findall("Targets/Target")
    threads = len(span.findall("Thread"))
    patterns = {_pattern(profile, target, threads) for target in targets}
    if len(patterns) != 1:
        raise FormatError("its targets have different access patterns. Run one pattern in each time span.")
    pattern = patterns.pop()
    metrics = storage_metrics({side.lower(): _direction(span, side, seconds) for side in ("Read", "Write")})
    if not metrics["iops"]:
        raise FormatError("DiskSpd did no I/O, so this is no result. Run it again.")
    metrics |= percentile_metrics(_percentiles(span, "Total"))
    parameters = pattern.parameters | {
        "size": int(_number(targets[0], "FileSize")) or None,
        "runtime": planned,
        "direct": targets[0].findtext("DisableOSCache") == "true",
        "write_through": targets[0].findtext("WriteThrough") == "true",
        "drive": "+".join(target.findtext("Path") or "" for target in targets),
    }
    reading = Reading(pattern.name, metrics, parameters)
    if 0 < (share := _number(targets[0], "RandomRatio")) < 100:
        reading.workload += f"-random{share:g}"
        reading.notes.append(f"{reading.workload} mixes {share:g}% random with sequential I/O, so it has its own name.")
    for tag in ("Throughput", "ThinkTime"):
        if limit := max(_number(target, tag) for target in targets):
            parameters[f"throttle_{tag.lower()}"] = limit
            reading.notes.append(f"{reading.workload} was throttled, so only its latency is judged.")
    return reading


def _pattern(profile: Element, target: Element, threads: int) -> StoragePattern:
    return StoragePattern(
        random=target.find("Random") is not None,
        read_share=100 - int(_number(target, "WriteRatio")),
        block_size=int(_number(target, "BlockSize")),
        queue_depth=int(_number(profile, "RequestCount") or _number(target, "RequestCount")),
        threads=threads,
    )


def _direction(span: Element, side: str, seconds: float) -> list[Direction]:
    targets = span.findall("Thread/Target")
    count = sum(_number(target, f"{side}Count") for target in targets)
    size = sum(_number(target, f"{side}Bytes") for target in targets)
    mean = _number(span, f"Latency/Average{side}Milliseconds") / 1000
    return [Direction(size / seconds, count / seconds, mean, _percentiles(span, side))] if count else []


def _percentiles(span: Element, side: str) -> dict[float, float]:
    return {
        _number(bucket, "Percentile"): milliseconds / 1000
        for bucket in span.findall("Latency/Bucket")
        if (milliseconds := _number(bucket, f"{side}Milliseconds"))
    }
