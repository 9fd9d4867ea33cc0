"""iperf3's text and JSON, as the client prints them. The figure is what the receiver got."""

import re

from spectrebench._formats.reading import Reading, json_documents
from spectrebench._model.errors import FormatError

_RECEIVED = re.compile(r"\[ *(\d+|SUM)\] .* ([\d.]+) ([KMGT]?)(bits|Bytes)/sec(.*) receiver")


def recognises(text: str) -> bool:
    return '"sum_received"' in text or ("/sec" in text and " receiver" in text and bool(_RECEIVED.search(text)))


def read(text: str) -> list[Reading]:
    if error := re.search(r'iperf3: (?:error|interrupt).*|"error":\s*".*', text):
        raise FormatError(f"iperf3 failed ({error[0][:200]}), so this is no result. Run it again.")
    if '"sum_received"' not in text:
        return [_read_text(report) for report in text.split("Connecting to host") if _RECEIVED.search(report)]
    found = []
    for document in json_documents(text, "start"):
        test = document["start"]["test_start"]
        received = document["end"]["sum_received"]["bits_per_second"] / 8
        found.append(_reading(test["protocol"].lower(), received, test["num_streams"]))
    return found


def _reading(protocol: str, throughput: float, streams: int) -> Reading:
    return Reading(f"{protocol}-bulk", {"throughput": throughput}, {"streams": streams}, "iperf3")


def _read_text(report: str) -> Reading:
    lines = _RECEIVED.findall(report)
    _, number, prefix, unit, rest = lines[-1]
    power = " KMGT".index(prefix or " ")
    throughput = float(number) * (1000**power / 8 if unit == "bits" else 1024**power)
    return _reading("udp" if " ms " in rest else "tcp", throughput, sum(line[0] != "SUM" for line in lines))
