"""sockperf's ping-pong report."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._model.errors import FormatError

_SUMMARY = re.compile(r"Summary: (Round trip|Latency) is ([\d.]+) usec")
_PERCENTILES = {"50.000": "latency_p50", "99.000": "latency_p99", "99.900": "latency_p999"}


def recognises(text: str) -> bool:
    return "sockperf: " in text and "[Total Run]" in text


def read(text: str) -> list[Reading]:
    return [_reading(report) for report in re.split("== version", text) if "[Total Run]" in report]


def _reading(report: str) -> Reading:
    summary = _SUMMARY.search(report)
    valid = re.search(r"\[Valid Duration\] RunTime=([\d.]+) sec; SentMessages=\d+; ReceivedMessages=(\d+)", report)
    if not summary or not valid:
        raise FormatError("sockperf received no answers, or its report is cut short. Run it again.")
    # Without --full-rtt, sockperf prints half of each round trip.
    seconds = 1e-6 if summary[1] == "Round trip" else 2e-6
    metrics = {"rate": int(valid[2]) / float(valid[1]), "latency_mean": float(summary[2]) * seconds}
    for percent, microseconds in re.findall(r"percentile +([\d.]+) = +([\d.]+)", report):
        if percent in _PERCENTILES:
            metrics[_PERCENTILES[percent]] = float(microseconds) * seconds
    protocol = "tcp" if "# TCP" in report else "udp"
    return Reading(f"{protocol}-round-trip", metrics, tool="sockperf")
