"""What the headings over a table's figures stand for: configs, tests, metrics or repeats."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum

from spectrebench._formats.options import TableOptions
from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.columns import Column
from spectrebench._model import units
from spectrebench._model.errors import FormatError
from spectrebench._model.words import joined, listing

_NUMBERED = re.compile(r"(.*?)[\s._#-]*(?<![\d.])(\d{1,3})|(.+)\.(\d{1,3})")


class Meaning(Enum):
    VALUE = "a row for each value"
    CONFIGS = "a column for each config"
    TESTS = "a column for each test"
    METRICS = "a column for each metric"
    REPEATS = "a column for each repeat"


@dataclass(frozen=True)
class Figures:
    """A column of measurements, and what its heading says about them."""

    column: Column
    config: str | None = None
    #: The test's name, or a part that is added to the row's.
    test: str | None = None
    metric: str | None = None
    unit: str = ""
    boot: str | None = None


def read_headings(
    columns: list[Column], options: TableOptions, has_config_column: bool, has_names: bool
) -> tuple[Meaning, list[Figures], list[tuple[Column, str]]]:
    """The meaning, each usable column, and the others with the reason why not."""
    names, averages = _without_repeat_numbers(columns)
    unused = [(column, "an average of other columns") for column in averages]
    figures = [Figures(column, unit=unit, boot=boot) for column, (_, unit, boot) in names.items()]
    stems = [stem for stem, _, _ in names.values()]
    if not any(stems):
        return Meaning.REPEATS if len(figures) > 1 else Meaning.VALUE, figures, unused

    name_configs = bool(options.configs) or any(vocabulary.CONFIG_NAME.search(stem) for stem in stems)
    name_measures = all(vocabulary.MEASURE.search(stem) or units.is_unit(stem) for stem in stems)
    if not has_config_column and (name_configs or not name_measures) and (has_names or not options.config):
        return Meaning.CONFIGS, _as_configs(figures, stems, options), unused
    described = []
    for one, stem in zip(figures, stems, strict=True):
        name, unit = vocabulary.measure_and_unit(stem)
        one = replace(one, unit=one.unit or unit)
        metric = _known_metric(name, one.unit) if name_measures else None
        described.append(replace(one, metric=metric) if metric else replace(one, test=name))
    metrics = {one.metric for one in described}
    if None in metrics or len(metrics) < len(set(stems)):
        tests = [
            replace(one, test=vocabulary.measure_and_unit(stem)[0]) for one, stem in zip(described, stems, strict=True)
        ]
        return Meaning.TESTS, tests, unused
    return Meaning.METRICS, described, unused


def _known_metric(name: str, unit: str) -> str | None:
    key = re.sub(r"\W+", "_", name.lower())
    if key in ("time", "elapsed", "runtime", "real", "wall", "zeit", "dauer", "seconds"):
        return "duration"
    if key in ("bandwidth", "bw", "speed", "qps", "rps", "ops") and unit:
        return units.metric_for(unit)
    return key if units.unit_for(key) else None


def _without_repeat_numbers(columns: list[Column]) -> tuple[dict[Column, tuple[str, str, str | None]], list[Column]]:
    """Each column's name without unit, repeat or boot, and those two. Also the averages that have repeats beside."""
    parts: dict[Column, tuple[str, str, str | None]] = {}
    for column in columns:
        (upper, upper_unit), (lower, unit) = map(vocabulary.split_unit, (column.upper_heading, column.heading))
        name = joined(upper, lower, separator="\n")
        boot = re.search(r"(?i)(?<![^\W_])boot[ _#-]*\d+", name)
        name = name.replace(boot[0], "") if boot else name
        if repeat := vocabulary.NUMBERED_REPEAT.fullmatch(name.replace("\n", " ")):
            name = name[: len(repeat[1])]
        parts[column] = (name.strip("\n _-,"), column.unit or unit or upper_unit, boot and boot[0])

    # `off 1, off 2, on 1, on 2` and `1, 2, 3` are repeats. `4.14, 4.15` and `patch 1, patch 2` are not.
    numbered = {
        column: match for column in parts if (match := _NUMBERED.fullmatch(parts[column][0].replace("\n", " ")))
    }
    runs: dict[str, list[int]] = {}
    for match in numbered.values():
        runs.setdefault(match[3] or match[1], []).append(int(match[4] or match[2]))
    count_up = all(numbers == list(range(1, len(numbers) + 1)) and len(numbers) > 1 for numbers in runs.values())
    if count_up and (len(runs) > 1 or "" in runs):
        for column, match in numbered.items():
            parts[column] = (match[3] or match[1], *parts[column][1:])

    plain = {name for name, _, _ in parts.values() if not vocabulary.AVERAGE.search(name)}
    averages, seen = [], set()
    for column, (name, unit, boot_name) in list(parts.items()):
        if vocabulary.AVERAGE.search(name):
            stem = vocabulary.AVERAGE.sub("", name).strip("\n _-,.()")
            if stem in plain or stem in seen or (plain and not stem):
                averages.append(column)
                del parts[column]
            else:
                parts[column] = (stem, unit, boot_name)
                seen.add(stem)
    return parts, averages


def _as_configs(figures: list[Figures], stems: list[str], options: TableOptions) -> list[Figures]:
    """Each heading is a config, or where headings cross configs with tests, holds one."""
    configs = list(options.configs) or _crossed_configs(stems)
    found = []
    for one, stem in zip(figures, stems, strict=True):
        text = stem.replace("\n", " ")
        config = max((name for name in configs if vocabulary.names(name, text)), key=len, default=text)
        rest = re.sub(re.escape(config), "", text, count=1, flags=re.IGNORECASE).strip(" _-,:/()")
        test, unit = vocabulary.measure_and_unit(rest) if rest else (None, "")
        found.append(replace(one, config=config, test=test, unit=one.unit or unit))
    if missing := [name for name in options.configs if name not in {one.config for one in found}]:
        raise FormatError(f"--configs names {listing(missing)}, and no column of numbers has that heading.")
    return found


def _crossed_configs(stems: list[str]) -> list[str]:
    """The configs in headings like `Read off, Read on, Write off, Write on`. Empty where each heading is one."""
    two_rows = any("\n" in stem for stem in stems)
    halves = [re.split("\n" if two_rows else "[ _]", stem, maxsplit=1) for stem in dict.fromkeys(stems)]
    if any(len(pair) != 2 for pair in halves):
        return []
    first, second = (list(Counter(side)) for side in zip(*halves, strict=True))
    if min(len(first), len(second)) < 2:
        return (first if len(first) > 1 else second) if two_rows else []
    for configs, tests in ((first, second), (second, first)):
        are_measures = all(vocabulary.MEASURE.search(name) or units.is_unit(name) for name in tests)
        are_configs = any(map(vocabulary.CONFIG_NAME.search, configs)) and not any(
            map(vocabulary.CONFIG_NAME.search, tests)
        )
        if are_measures or (two_rows and are_configs):
            return configs
    if two_rows:
        raise FormatError(
            "either of its two header rows could name the configs. Settle it with "
            f"--configs '{','.join(first)}' or --configs '{','.join(second)}' (configs= in Python)."
        )
    return []
