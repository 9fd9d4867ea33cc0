"""iperf3's text and JSON. The figure is what the receiver got."""

import re
from datetime import UTC, datetime
from typing import Any

from spectrebench._formats.reading import Reading, json_documents
from spectrebench._formats.typed_commands import CommandOptions
from spectrebench._model.errors import FormatError

TYPED = CommandOptions(
    "iperf3",
    {"length": "-l|--length", "bitrate": "-b|--bitrate|--bandwidth", "window": "-w|--window", "mss": "-M|--set-mss"},
    {"zerocopy": "-Z|--zerocopy"},
)
_RECEIVED = re.compile(r"\[ *(\d+|SUM)\](?:\[(\w+)-[CS]\])? .* ([\d.]+) ([KMGT]?)(bits|Bytes)/sec(.*) receiver")
_START = re.compile(r"Connecting to host|Accepted connection from")
_USUAL_LENGTH, _USUAL_UDP_BITS = 131072, 2**20
_AT_THE_LIMIT = 0.97


def recognises(text: str) -> bool:
    return '"sum_received"' in text or ("/sec" in text and " receiver" in text and bool(_RECEIVED.search(text)))


def read(text: str) -> list[Reading]:
    if error := re.search(r'iperf3: (?:error|interrupt).*|"error":\s*".*', text):
        raise FormatError(f"iperf3 failed ({error[0][:200]}), so this is no result. Run it again.")
    if '"sum_received"' in text:
        return [reading for document in json_documents(text, "start") for reading in _read_json(document)]
    limit = re.search(r"iperf3 .*(?:-b|--bitrate|--bandwidth)[ =]?([\d.]+)([kKmMgG]?)", text)
    bits = float(limit[1]) * 1000 ** " KMG".index(limit[2].upper() or " ") if limit else None
    return [reading for report in _START.split(text) for reading in _read_text(report, bits)]


def _reading(protocol: str, way: str, throughput: float, streams: int, limit_bits: float | None) -> Reading:
    if not throughput:
        raise FormatError("iperf3 received nothing, so this is no result. Run it again.")
    reading = Reading(f"{protocol}-bulk{way}", {"throughput": throughput}, {"streams": streams}, "iperf3")
    if limit_bits and 8 * throughput > _AT_THE_LIMIT * limit_bits * streams:
        reading.parameters["rate_limited"] = True
        reading.notes.append(f"{reading.workload} ran at the rate that it was held to. Pass -b 0 to iperf3.")
    return reading


def _read_json(document: dict[str, Any]) -> list[Reading]:
    test, end = document["start"]["test_start"], document["end"]
    ways = {"sum_received": "-reverse" if test.get("reverse") else ""}
    if "sum_received_bidir_reverse" in end:
        ways = {"sum_received": "-bidir-sent", "sum_received_bidir_reverse": "-bidir-received"}
    protocol, limit = test["protocol"].lower(), test.get("target_bitrate", document["start"].get("target_bitrate"))
    found = [
        _reading(protocol, way, end[key]["bits_per_second"] / 8, test["num_streams"], limit)
        for key, way in ways.items()
    ]
    for reading in found:
        if (length := test.get("blksize", _USUAL_LENGTH)) != _USUAL_LENGTH:
            reading.parameters["length"] = length
        if limit:
            reading.parameters["bitrate"] = limit
        if seconds := document["start"].get("timestamp", {}).get("timesecs"):
            reading.time = datetime.fromtimestamp(seconds, UTC)
    return found


def _read_text(report: str, limit_bits: float | None) -> list[Reading]:
    lines = _RECEIVED.findall(report)
    ways = {"": "-reverse" if "Reverse mode" in report else "", "TX": "-bidir-sent", "RX": "-bidir-received"}
    found = []
    for role in dict.fromkeys(line[1] for line in lines):
        own = [line for line in lines if line[1] == role]
        _, _, number, prefix, unit, rest = own[-1]
        power = " KMGT".index(prefix or " ")
        throughput = float(number) * (1000**power / 8 if unit == "bits" else 1024**power)
        streams, is_udp = sum(line[0] != "SUM" for line in own), " ms " in rest
        # UDP is held to 1 Mbit/s unless told otherwise.
        is_held = is_udp and limit_bits is None and 8 * throughput < 1.02 * _USUAL_UDP_BITS * streams
        found.append(
            _reading(
                "udp" if is_udp else "tcp", ways[role], throughput, streams, _USUAL_UDP_BITS if is_held else limit_bits
            )
        )
    return found
