"""What an import says about how it read its files."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spectrebench._formats.reading import Content
from spectrebench._model.errors import InputError, Option
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_quantity
from spectrebench._model.words import counted, listing

if TYPE_CHECKING:
    from spectrebench._import.admitting import Admission
    from spectrebench._import.collecting import Collection

_MOST_SHOWN = 20
_WHY_UNUSED = {
    **dict.fromkeys(("config", "boot", "host", "device", "suite"), "the files name that themselves"),
    "unit": "every value has a unit of its own",
    "higher_is_better": "the units and names settle the direction",
    "decimal": "no file is a table",
    "configs": "no file is a table",
    "sheet": "no file is a workbook",
}


def unknown_heading(heading: str) -> InputError:
    return InputError(
        Option("column"), f" names {heading!r}, and no table has such a heading. Spell it as the file does."
    )


def caveats_of(content: Content) -> Iterator[str]:
    if content.left_out:
        yield f"left out {listing(content.left_out, 12)}."


def caveats(collection: "Collection") -> Iterator[tuple[str | Option, ...]]:
    """Whatever was left out or ignored, and the files' own notes. Each is the parts of one warning."""
    paths = defaultdict(list)
    for file in collection.files:
        for caveat in caveats_of(file.content):
            paths[caveat].append(file.candidate.path)
    yield from ((f"{listing(files, 2)}: {caveat}",) for caveat, files in paths.items())
    for reason, names in collection.skipped.items():
        yield (f"Skipped {counted(len(names), 'file')} as {reason}: {listing(names, 8)}.",)
    for name in collection.unused:
        if name.startswith("column "):
            raise unknown_heading(name.removeprefix("column "))
        options = (Option(name, True), " or ", Option(name, False)) if name == "higher_is_better" else (Option(name),)
        yield *options, f" had no effect, since {_WHY_UNUSED[name]}."
    notes = (text for file in collection.files for run in file.runs for text in run["notes"].unique().to_pylist())
    yield from ((line,) for line in dict.fromkeys(line for text in notes if text for line in text.splitlines()))


def account(collection: "Collection") -> list[str]:
    """A few lines on the formats, the configs and the tests."""
    files = collection.files
    formats = listing(file.content.format for file in files)
    lines = [f"Read {files[0].candidate.path if len(files) == 1 else counted(len(files), 'file')} as {formats}."]
    for noun, column in (("Configs", "config"), ("Hosts", "host"), ("Drives", "device"), ("Tests", "workload")):
        names = [name for file in files for run in file.runs for name in run[column].unique().to_pylist() if name]
        if names:
            lines.append(f"{noun}: {listing(names, 8)}.")
    parameters = [name for file in files for name in file.content.parameters]
    parameters += [
        name for file in files for name in file.candidate.from_path if name not in (*_WHY_UNUSED, "workload", "repeat")
    ]
    if parameters:
        lines.append(f"Tests are told apart by: {listing(parameters, 12)}.")
    if labels := [name for file in files for name in file.content.labels]:
        lines.append(f"Kept, without telling tests apart: {listing(labels, 12)}.")
    return lines


def in_detail(collection: "Collection", admission: "Admission") -> Iterator[str]:
    """Each table's ledger, and the first value of each test as it would be stored."""
    for file in (file for file in collection.files[:_MOST_SHOWN] if file.content.ledger):
        entries = [(entry.what, entry.usage.value, entry.meaning) for entry in file.content.ledger]
        yield f"\n{TextTable(('what', 'becomes', 'as'), entries, str(file.candidate.path)).text()}"
    firsts: dict[tuple[object, ...], list[str]] = {}
    for run in (run for file in collection.files for run in file.runs):
        for row in run.slice(0, 1000).to_pylist():
            value = "" if row["value"] is None else show_quantity(row["value"], row["unit"] or "", row["metric"])
            cells = [row["config"], row["workload"], value or "none", "higher" if row["higher_is_better"] else "lower"]
            if row["primary"]:
                firsts.setdefault((row["config"], row["workload"], row["parameters"]), cells)
    title = "The first value of each test" + (f", for {_MOST_SHOWN} of them" if len(firsts) > _MOST_SHOWN else "")
    yield f"\n{TextTable(('config', 'test', 'value', 'better'), list(firsts.values())[:_MOST_SHOWN], title).text()}\n"
    if replaced := admission.replaced:
        yield f"It would replace {counted(replaced, 'stored value')}."
