"""redis-benchmark's ordinary, quiet (-q) and CSV output."""

import re

from spectrebench._formats.reading import Reading, csv_records
from spectrebench._formats.typed_commands import CommandOptions
from spectrebench._model.errors import FormatError

TYPED = CommandOptions(
    "redis-benchmark", {"pipeline": "-P", "clients": "-c", "payload": "-d", "keyspace": "-r", "keep_alive": "-k"}
)
_CSV_HEADER = re.compile(r'(?i)test[" ]*[,;\t][" ]*rps\b|\brps[" ]*[,;\t][" ]*test\b')
_SECTION = re.compile(r"====== (.{1,200}?) ======")
_QUIET = re.compile(r"^\s*([A-Z][^:\n]{0,200}): ([\d.]+) requests per second(?:, p50=([\d.]+) msec)?", re.MULTILINE)
# Before 6.2 the CSV has no header, and only the test and its rate.
_PAIR = re.compile(r'^[ >]*"? *([^",;\t\n]{1,200}?) *"?[,;\t] *("[^"\n]*"|[^,;\t\n]+)[,;\t]?$', re.MULTILINE)
_OWN_TEST = re.compile(
    r"PING_\w+|[GS]ET|INCR|[LR]P(USH|OP)|S(ADD|POP)|HSET|Z(ADD|POPMIN)|(LPUSH|LRANGE_\d+|MSET) \(.*\)"
)
_LATENCIES = {"avg": "latency_mean", "p50": "latency_p50", "p95": "latency_p95", "p99": "latency_p99"}
_SETTINGS = {"clients": r"(\d+) parallel clients", "payload": r"(\d+) bytes payload", "keep_alive": r"keep alive: (0)"}


def recognises(text: str) -> bool:
    if ("rps" in text or "RPS" in text or "Rps" in text) and _CSV_HEADER.search(text):
        return True
    if _bare_rows(text):
        return True
    return " requests per second" in text and bool(_SECTION.search(text) or _QUIET.search(text))


def _bare_rows(text: str) -> list[tuple[str, str]]:
    """Its rows, if the first pair of cells is one of its own tests, and so no table's header."""
    pairs = (found for found in _PAIR.finditer(text) if not found[1].startswith(("#", "$")))
    first = next(pairs, None)
    if not first or not _OWN_TEST.fullmatch(first[1]):
        return []
    return [(found[1], found[2].strip('" ')) for found in (first, *pairs) if found[1][:3].isupper() or '"' in found[0]]


def read(text: str) -> list[Reading]:
    if error := re.search(r"Error from server: .*|Could not connect to Redis.*", text):
        raise FormatError(f"redis-benchmark failed ({error[0][:200]}), so this is no result. Run it again.")
    if _CSV_HEADER.search(text):
        return _read_csv(text)
    if rows := _bare_rows(text):
        return [_reading(test, rate, {}) for test, rate in rows]
    _, *parts = _SECTION.split(text)
    if parts:
        return [_read_section(test, report) for test, report in zip(parts[::2], parts[1::2], strict=True)]
    return [_reading(test, rate, {"p50": p50} if p50 else {}) for test, rate, p50 in _QUIET.findall(text)]


def _reading(test: str, rate: str, milliseconds: dict[str, str]) -> Reading:
    metrics = {"rate": float(rate.replace(",", "."))}
    for name, metric in _LATENCIES.items():
        if name in milliseconds:
            metrics[metric] = float(milliseconds[name].replace(",", ".")) / 1000
    return Reading(f"redis-{test.strip().lower()}", metrics, tool="redis-benchmark")


def _read_csv(text: str) -> list[Reading]:
    found = []
    for row in csv_records(text, "rps"):
        milliseconds = {name.removesuffix("_latency_ms"): cell for name, cell in row.items()}
        found.append(_reading(row["test"], row["rps"], milliseconds))
    return found


def _read_section(test: str, report: str) -> Reading:
    rate = re.search(r"([\d.]+) requests per second", report)
    if not rate:
        raise FormatError(f"redis-benchmark's report of {test} is cut short. Save the whole output.")
    table = re.search(r"latency summary \(msec\):\s*\n(.*)\s*\n(.*)", report)
    reading = _reading(test, rate[1], dict(zip(table[1].split(), table[2].split(), strict=True)) if table else {})
    for name, pattern in _SETTINGS.items():
        if setting := re.search(pattern, report):
            reading.parameters[name] = int(setting[1])
    return reading
