"""The kernel test robot's comparisons. Each commit is a config, and each figure is a mean."""

import quopri
import re
from typing import NamedTuple

from spectrebench._formats.reading import Reading
from spectrebench._model.errors import FormatError

_HEADER = re.compile(r"^ *(\S+(?: +\S+)+) *\n *-{8,}(?:\s+-{8,})+ *\n(?:.*\n){0,3}? *%stddev\s+%?change", re.MULTILINE)
_SETTINGS = re.compile(r"^ *([\w/.-]*testcase[\w/.-]*):\n *(\S+)", re.MULTILINE)
_NAME = r"[\w-]*[a-zA-Z][\w-]*\.\S+"
_ROW = re.compile(rf" *(\d.*\d%?) +({_NAME})")
_FIGURE = re.compile(r"(?<!\S)(\d[\d.e+-]*)(?: *± *(\d+)%)?(?!\S)")
# What mail programs make of the sign before a spread, and of a long row.
_MANGLED_SIGN = re.compile(r"(?<=\d) +(?:[^\x00-\x7f]{1,3}|\?{1,3}|\+/?-)(?= *\d+%)")
_WRAPPED_ROW = re.compile(rf"^( *\d[ \d.e+±%-]*)\n(?= *(?:[-+±\d][\d.e+%]* +){{0,4}}{_NAME}$)", re.MULTILINE)
# These say where a test ran, and not which test it was.
_SURROUNDINGS = ("compiler", "kconfig", "rootfs", "ucode", "cpufreq_governor", "tbox_group", "testcase")
# The robot writes a unit such as MB/s as mb_s.
_HIGHER = re.compile(
    r"(?i)ops|per_sec|throughput|bandwidth|tps|score|bps|jobs_per|/s(ec)?$|[._][kmg]i?b(it)?s?_s(ec)?$"
    r"|\.(processes|threads|workload)$"
)
_LOWER = re.compile(r"(?i)latency|[._][num]s$|seconds$|secs_per|_time(_s)?$")
# The robot prints no spread up to about this, in per cent.
_UNPRINTED_SPREAD = 1
_MANY_SPREADS = 5


class _Figure(NamedTuple):
    mean: float
    #: The standard deviation of its runs, in per cent.
    spread: int


def recognises(text: str) -> bool:
    return "%stddev" in text and bool(_HEADER.search(_as_it_was_sent(text)))


def _as_it_was_sent(text: str) -> str:
    """Without what quoting, wrapping and a wrong encoding have done to it."""
    if re.search("=C2=B1|=20\n|(=3D){8}", text):
        text = quopri.decodestring(text.encode()).decode(errors="replace")
    text = re.sub(r"(?m)^[ >]*>| +$", "", text.expandtabs())
    return _WRAPPED_ROW.sub(r"\1 ", _MANGLED_SIGN.sub(" ±", text))


def read(text: str) -> list[Reading]:
    text = _as_it_was_sent(text)
    headers = list(_HEADER.finditer(text))
    found = []
    for number, header in enumerate(headers):
        above = text[headers[number - 1].end() if number else 0 : header.start()]
        settings = dict(zip(*(part.split("/") for part in [("", ""), *_SETTINGS.findall(above)][-1]), strict=False))
        below = text[header.end() : headers[number + 1].start() if number + 1 < len(headers) else None]
        found += _read_table([commit[:12] for commit in header[1].split()], below, settings)
    if not found:
        raise FormatError("the robot's table has only rows that monitor the machine, and no result of its test.")
    # A mail can show one table twice, and a reply quotes it again.
    return list({repr((one.workload, one.parameters, one.columns, one.metrics)): one for one in found}.values())


def _read_table(commits: list[str], lines: str, settings: dict[str, str]) -> list[Reading]:
    rows = [row for row in map(_ROW.fullmatch, lines.splitlines()) if row]
    case = settings.get("testcase") or (rows[0][2].partition(".")[0] if rows else "")
    results = [row for row in rows if row[2].startswith(f"{case}.") and not re.search(r"\.time\.|_idle|%$", row[2])]
    parameters: dict[str, object] = {
        name: value for name, value in settings.items() if name and name not in _SURROUNDINGS
    }
    found = []
    for name, cells in ((row[2], row[1]) for row in results):
        figures = [_Figure(float(mean), int(spread or _UNPRINTED_SPREAD)) for mean, spread in _FIGURE.findall(cells)]
        if len(figures) != len(commits):
            raise FormatError(f"the robot's row {name} has no figure for each commit. Save the mail unchanged.")
        is_higher, is_lower = bool(_HIGHER.search(name)), bool(_LOWER.search(name))
        units = {"value": ("", is_higher if is_higher != is_lower else None)}
        for commit, figure in zip(commits, figures, strict=True):
            reading = Reading(name, {"value": figure.mean}, dict(parameters), "kernel-test-robot", units=units)
            reading.columns = {"config": commit, "host": settings.get("tbox_group")}
            reading.notes += _beyond_the_spread(name, commit, figures[0], figure)
            found.append(reading)
    if found and len(results) < len(rows):
        found[0].notes.append(f"The robot's rows that monitor the machine are left out: all but those of {case}.")
    return found


def _beyond_the_spread(name: str, commit: str, first: _Figure, figure: _Figure) -> list[str]:
    """With no count of runs there is no interval. Yet no count would make noise of so many spreads."""
    widest = max(one.mean * one.spread / 100 for one in (first, figure))
    if not widest or (spreads := abs(figure.mean - first.mean) / widest) < _MANY_SPREADS:
        return []
    return [
        f"{name} moves by about {spreads:.0f} times the spread of the robot's runs under {commit}, which is far more "
        "than their noise. The robot gives no count of runs, so there is no interval."
    ]
