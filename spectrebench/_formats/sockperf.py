"""sockperf's reports of ping-pong, under-load and throughput."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._formats.typed_commands import CommandOptions
from spectrebench._model.errors import FormatError

TYPED = CommandOptions("sockperf", {"message": "-m|--msg-size", "burst": "-b|--burst", "messages_a_second": "--mps"})
_ENDS = ("[Total Run]", "Message Rate is")
# In a ping-pong each message waits for the answer to the last, so the round trips fill the time.
_LEAST_BUSY = 0.5
_SUMMARY = re.compile(r"Summary: (Round trip|Latency) is ([\d.]+) usec")
_PERCENTILES = {"50.000": "latency_p50", "99.000": "latency_p99", "99.900": "latency_p999"}


def recognises(text: str) -> bool:
    return "sockperf: " in text and any(end in text for end in _ENDS)


def read(text: str) -> list[Reading]:
    return [_reading(report) for report in re.split("== version", text) if any(end in report for end in _ENDS)]


def _reading(report: str) -> Reading:
    protocol = "tcp" if "# TCP" in report else "udp"
    if sent := re.search(r"Message Rate is (\d+)", report):
        size = re.search(r"msg-size=(\d+)", report)
        return Reading(
            f"{protocol}-messages", {"rate": float(sent[1])}, {"message": size[1]} if size else {}, "sockperf"
        )
    summary = _SUMMARY.search(report)
    valid = re.search(r"\[Valid Duration\] RunTime=([\d.]+) sec; SentMessages=(\d+); ReceivedMessages=(\d+)", report)
    if not summary or not valid:
        raise FormatError("sockperf received no answers, or its report is cut short. Run it again.")
    # Without --full-rtt, sockperf prints half of each round trip.
    seconds = 1e-6 if summary[1] == "Round trip" else 2e-6
    metrics = {"rate": int(valid[3]) / float(valid[1]), "latency_mean": float(summary[2]) * seconds}
    for percent, microseconds in re.findall(r"percentile +([\d.]+) = +([\d.]+)", report):
        if percent in _PERCENTILES:
            metrics[_PERCENTILES[percent]] = float(microseconds) * seconds
    is_one_by_one = int(valid[2]) <= 1.01 * int(valid[3]) + 1
    if is_one_by_one and metrics["rate"] * metrics["latency_mean"] > _LEAST_BUSY:
        return Reading(f"{protocol}-round-trip", metrics, tool="sockperf")
    metrics["rate"] = int(valid[2]) / float(valid[1])
    note = f"{protocol}-under-load sent at a set rate, so it is judged by its latency."
    return Reading(f"{protocol}-under-load", metrics, {"rate_limited": True}, "sockperf", notes=[note])
