"""CrystalDiskMark 3 to 9, and KDiskMark, which copies its layout."""

import re
from collections.abc import Iterator

from spectrebench._formats.reading import Reading, moment
from spectrebench._model.errors import FormatError
from spectrebench._model.schema import to_json
from spectrebench._model.units import parse_size
from spectrebench._model.workload_names import StoragePattern
from spectrebench._system.state import State

_TITLE = re.compile(r"(CrystalDiskMark|KDiskMark) \(?(\d+)((?:\.\d+)+\w*)", re.IGNORECASE)
_SECTION = re.compile(r"\[(Read|Write|Mix)\\?\](?: Read (\d+)%)?", re.IGNORECASE)
_FIGURE = r"(\d+(?:[.,]\d+)?)"
_ROW = re.compile(
    r"\b(?P<access>Sequential|Random|SEQ|RND) ?(?P<operation>Read|Write)? ?(?P<size>\d+ ?[KM]i?B)? ?"
    r"(?:\( ?(?:QD?= ?(?P<depth>\d+))?,? ?(?:T= ?(?P<threads>\d+))?\))? ?: ?"
    rf"{_FIGURE} ?MB/s(?: \\?\[ ?{_FIGURE} IOPS\\?\])?(?: < ?{_FIGURE} ?[uµ]s>)?",
    re.IGNORECASE,
)
_FOOTER = re.compile(r"\bTest ?: (\d+ ?[MG]i?B)", re.IGNORECASE)
_DRIVE = re.compile(r"\[([A-Z]): [\d.,]+% \([\d.,]+/([\d.,]+) ?(Gi?B)\)", re.IGNORECASE)


def recognises(text: str) -> bool:
    return any(_ROW.search(line) for line in _lines(text) if "b/s" in line.lower()) if ":" in text else False


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines()]


def read(text: str) -> list[Reading]:
    reports: list[tuple[re.Match[str] | None, list[str]]] = [(None, [])]
    for line in _lines(text):
        if title := _TITLE.search(line):
            reports.append((title, []))
        reports[-1][1].append(line)
    distinct = {tuple(filter(_matters, lines)): (title, lines) for title, lines in reports}
    return [reading for title, lines in distinct.values() for reading in _read_report(title, lines)]


def _matters(line: str) -> bool:
    return bool(_ROW.search(line) or re.match("Date ?:", line))


def _result_rows(lines: list[str]) -> Iterator[tuple[re.Match[str], int | None]]:
    """Each row of results, with the share of reads that it or its section names."""
    read_share = None
    for line in lines:
        if section := _SECTION.search(line):
            read_share = {"read": 100, "write": 0}.get(section[1].lower(), int(section[2] or 70))
        elif row := _ROW.search(line):
            yield row, {"read": 100, "write": 0}.get((row["operation"] or "").lower(), read_share)
        elif re.search(r"\(Q= ?\d+, ?T= ?\d+\) ?:", line):
            raise FormatError(f"the row {line[:80]!r} is cut short or damaged. Save the report unchanged.")


def _read_report(title: re.Match[str] | None, lines: list[str]) -> list[Reading]:
    rows = list(_result_rows(lines))
    if not rows:
        return []
    if title is None:
        raise FormatError(
            "it has CrystalDiskMark's rows without the title line, and KDiskMark's MB/s is another unit. "
            "Include the line that names the program and its version."
        )
    tool = title[1].lower()
    found = [_reading(row, share, tool) for row, share in rows]
    measured = [reading for reading in found if reading.metrics["throughput"] > 0]
    if not measured:
        raise FormatError("every row is 0.000 MB/s, so the tests were not run. Run them, then save the report.")
    skipped = ", ".join(reading.workload for reading in found if reading.metrics["throughput"] == 0)
    footer = "\n".join(lines)
    size, drive = _FOOTER.search(footer), _DRIVE.search(footer)
    system = re.search(r"\bOS ?: (.+)", footer)
    data = re.search(r"<(0Fill|All 0x00, 0Fill|All 0xFF, 1Fill)>", footer)
    comment = re.search(r"\bComment ?: (.+)", footer)
    profile = re.search(r"Profile: (\w+)", footer)
    date = re.search(r"\bDate ?: (\d{4})[/-](\d+)[/-](\d+ \d+:\d+:\d+)", footer)
    for reading in measured:
        reading.time = moment(date and "/".join(date.groups()), "%Y/%m/%d %H:%M:%S")
        reading.tool, reading.tool_version = tool, title[2] + title[3]
        reading.parameters |= {"size": parse_size(size[1])} if size else {}
        reading.parameters |= {"data": data[1]} if data else {}
        # KDiskMark's Default profile reports the mean of its passes, and the others the best.
        reading.parameters |= {"profile": profile[1]} if profile and tool == "kdiskmark" else {}
        reading.columns = {"device": f"{drive[1].upper()}: {drive[2]} {drive[3]}"} if drive else {}
        if comment:
            reading.columns["labels"] = to_json({"comment": comment[1]})
        reading.state = State(kernel=system[1]) if system else None
        reading.notes += [f"Not run (0.000 MB/s), and left out: {skipped}."] if skipped else []
    return measured


def _reading(row: re.Match[str], read_share: int | None, tool: str) -> Reading:
    if read_share is None:
        raise FormatError(f"{row[0]!r} stands under no [Read], [Write] or [Mix] heading. Include the headings.")
    megabytes, iops, latency = (float(text.replace(",", ".")) if text else None for text in row.groups()[5:])
    # Up to version 6 a sequential row omits its size: 128 KiB with a queue, and 1 MiB without.
    block_size = parse_size(row["size"] or ("128k" if row["depth"] else "1m"))
    random = row["access"].lower() in ("random", "rnd")
    pattern = StoragePattern(random, read_share, block_size, int(row["depth"] or 1), int(row["threads"] or 1))
    # KDiskMark divides fio's KiB/s by 1000 and calls the result MB/s.
    throughput = (megabytes or 0) * (1_024_000 if tool == "kdiskmark" else 1_000_000)
    metrics = {"throughput": throughput, "iops": iops or throughput / block_size}
    metrics |= {"latency_mean": latency / 1e6} if latency else {}
    if tool == "kdiskmark" and pattern.operation == "mixed":
        note = "KDiskMark's Mix is a weighted mean of reads and writes, not their total, so it has its own name."
        return Reading(f"{pattern.name}-weighted", metrics, pattern.parameters, notes=[note])
    return Reading(pattern.name, metrics, pattern.parameters)
