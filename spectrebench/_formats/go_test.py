"""`go test -bench`."""

import re
from collections.abc import Iterator

from spectrebench._formats.reading import Reading
from spectrebench._model.errors import FormatError
from spectrebench._system.state import Cpu, State

_NAME = re.compile(r"[ >]*(Benchmark\S*?)(?:-(\d+))?(?:\s|$)")
_FIGURES = re.compile(r"\d\s+([\d.e+]+) ns/op(.*)")
_FURTHER = re.compile(r"([\d.e+]+) (\S+)")


def recognises(text: str) -> bool:
    return " ns/op" in text and "Benchmark" in text and any(_results(text))


def _results(text: str) -> Iterator[tuple[re.Match[str], re.Match[str], dict[str, str]]]:
    """Each name with its figures, and the facts above it. What a benchmark prints can stand between the two."""
    name, facts = None, {}
    for line in text.splitlines():
        if fact := re.match(r"(pkg|cpu): (.*)", line):
            facts[fact[1]] = fact[2]
        # Go follows the name with a tab. A benchmark's own line can start with its name too.
        if (named := _NAME.match(line)) and (not name or "\t" in line or _FIGURES.search(line)):
            name = named
        if name and (figures := _FIGURES.search(line)):
            yield name, figures, dict(facts)
            name = None


def read(text: str) -> list[Reading]:
    if failure := re.search(r"^(?:--- FAIL|FAIL\b|panic:).*", text, re.MULTILINE):
        raise FormatError(f"go test failed ({failure[0][:200]}), so this is no result. Run it again.")
    found = []
    has_packages = len(set(re.findall(r"^pkg: (.*)", text, re.MULTILINE))) > 1
    for name, figures, facts in _results(text):
        reading = _reading(name, figures)
        reading.parameters |= {"package": facts.get("pkg")} if has_packages else {}
        reading.state = State(Cpu(model=facts["cpu"])) if "cpu" in facts else None
        found.append(reading)
    return found


def _reading(named: re.Match[str], figures: re.Match[str]) -> Reading:
    (name, threads), (nanoseconds, further) = named.groups(), figures.groups()
    reading = Reading(name, {"duration": float(nanoseconds) / 1e9}, {"threads": int(threads or 1)}, "go")
    for number, unit in _FURTHER.findall(further):
        if unit == "MB/s":
            reading.metrics["throughput"] = float(number) * 1e6
        elif unit not in ("B/op", "allocs/op"):  # which no mitigation changes
            reading.notes.append(f"Go's figures in {unit} are left out, since nothing says which way is better.")
    return reading
