"""What the headings over a table's figures stand for: configs, tests, metrics or repeats."""

import re
from dataclasses import dataclass, replace
from enum import Enum

from spectrebench._formats.options import IGNORE, PARAMETER, TableOptions
from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.columns import Column, factor_apart
from spectrebench._formats.tables.crossing import crossed_configs
from spectrebench._formats.tables.ledger import unclear
from spectrebench._model import units
from spectrebench._model.errors import FormatError, Option
from spectrebench._model.words import joined, listing

# No mitigation changes a figure by this factor.
_UNLIKE = 50
_MOST_CROSSED = 12
_NUMBERED = re.compile(r"(.*?)[\s._#-]*(?<![\d.])(\d{1,3})|(.+)\.(\d{1,3})")


class Orientation(Enum):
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
    #: Whether the rows' own unit, metric and direction are another column's.
    is_apart: bool = False


def read_headings(
    columns: list[Column], options: TableOptions, has_config_column: bool, has_names: bool
) -> tuple[Orientation, list[Figures], list[tuple[Column, str]]]:
    """The meaning, each usable column, and the others with the reason why not."""
    names, averages = _without_repeat_numbers(columns)
    unused = [(column, "an average of other columns") for column in averages]
    figures = [Figures(column, unit=unit, boot=boot) for column, (_, unit, boot) in names.items()]
    stems = [stem for stem, _, _ in names.values()]
    if not any(stems):
        return Orientation.REPEATS if len(figures) > 1 else Orientation.VALUE, figures, unused

    name_configs = bool(options.configs) or any(
        vocabulary.CONFIG_NAME.search(stem) or stem.casefold() == str(options.baseline).casefold() for stem in stems
    )
    name_measures = all(vocabulary.MEASURE.search(stem) or units.is_unit(stem) for stem in stems)
    may_be_configs = name_configs or not (name_measures or options.is_history)
    if not has_config_column and may_be_configs and (has_names or not options.config or options.is_history):
        found = _as_configs(figures, stems, options)
        if not options.configs:
            _require_comparable([one.column for one in found if not one.test], options)
        return Orientation.CONFIGS, found, unused
    named = [vocabulary.measure_and_unit(stem) for stem in stems]
    figures = [replace(one, unit=one.unit or unit) for one, (_, unit) in zip(figures, named, strict=True)]
    metrics = [_known_metric(name, one.unit) for one, (name, _) in zip(figures, named, strict=True)]
    # Only one metric of a test is judged. So several count as such only under the store's own names for them.
    are_ours = has_names and all(name.lower() == metric for (name, _), metric in zip(named, metrics, strict=True))
    if None not in metrics and (len(set(stems)) == 1 or (are_ours and len(set(metrics)) == len(set(stems)))):
        return (
            Orientation.METRICS,
            [replace(one, metric=name) for one, name in zip(figures, metrics, strict=True)],
            unused,
        )
    are_distinct = len({name for name, _ in named}) == len(set(stems))
    tests = [name if are_distinct else stem for (name, _), stem in zip(named, stems, strict=True)]
    return (
        Orientation.TESTS,
        [replace(one, test=test, metric=metric) for one, test, metric in zip(figures, tests, metrics, strict=True)],
        unused,
    )


def _known_metric(name: str, unit: str) -> str | None:
    key = re.sub(r"\W+", "_", name.lower())
    if key in ("time", "elapsed", "runtime", "real", "wall", "zeit", "dauer", "seconds"):
        return "duration"
    if key in ("bandwidth", "bw", "speed", "qps", "rps", "ops") and unit:
        return units.metric_for(unit)
    return key if units.unit_for(key) else None


def _require_comparable(columns: list[Column], options: TableOptions) -> None:
    """The configs of one test have one kind of unit, and numbers of one size."""
    by_unit: dict[str, list[Column]] = {}
    for column in columns:
        by_unit.setdefault(column.spelled_unit, []).append(column)
    for column in (column for column in columns if column.title not in options.columns):
        others = [other for other in by_unit[column.spelled_unit][:_MOST_CROSSED] if other is not column]
        if column.holds_integers and others and all(factor_apart(column, other) > _UNLIKE for other in others):
            why = "could be a config or a parameter of the tests, since its numbers are unlike the others'"
            raise unclear(column, why, PARAMETER, "value")
        if vocabulary.standard_name(column.heading) == "time" and len(columns) > 1:
            raise unclear(column, f"holds {column.sample[0]!r}, which is not a date", IGNORE, "value")
    if len({units.to_base(unit)[0] for unit in by_unit} - {""}) > 1:
        raise FormatError(
            f"its columns {listing(column.title for column in columns)} have unlike units, so they cannot be configs. "
            "Name the column that holds the configs with ",
            Option("column", "HEADING=config"),
            ", or add one.",
        )


# Each column's name, unit and boot.
_Parts = dict[Column, tuple[str, str, str | None]]


def _without_repeat_numbers(columns: list[Column]) -> tuple[_Parts, list[Column]]:
    """Each column's name without unit, repeat or boot, and those two. Also the averages that have repeats beside."""
    parts: _Parts = {}
    for column in columns:
        (upper, upper_unit), (lower, unit) = map(vocabulary.split_unit, (column.upper_heading, column.heading))
        name = joined(upper, lower, separator="\n")
        boot = re.search(r"(?i)(?<![^\W_])boot[ _#-]*\d+", name)
        name = name.replace(boot[0], "") if boot else name
        if repeat := vocabulary.NUMBERED_REPEAT.fullmatch(name.replace("\n", " ")):
            name = name[: len(repeat[1])]
        parts[column] = (name.strip("\n _-,"), column.unit or unit or upper_unit, boot and boot[0])
    _drop_running_numbers(parts)
    averages = _take_out_averages(parts)
    return parts, averages


def _drop_running_numbers(parts: _Parts) -> None:
    """`off 1, off 2, on 1, on 2` and `1, 2, 3` are repeats. `4.14, 4.15` and `patch 1, patch 2` are not."""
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


def _take_out_averages(parts: _Parts) -> list[Column]:
    """Remove the averages whose repeats stand beside them. Any other average stands for its config."""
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
    return averages


def _as_configs(figures: list[Figures], stems: list[str], options: TableOptions) -> list[Figures]:
    """Each heading is a config, or where headings cross configs with tests, holds one."""
    configs = list(options.configs) or crossed_configs(stems, options.baseline)
    found = []
    for one, stem in zip(figures, stems, strict=True):
        text = stem.replace("\n", " ")
        config = max((name for name in configs if vocabulary.names(name, text)), key=len, default=text)
        rest = " ".join(vocabulary.without(config, text).split()).strip(" _-,:/()")
        test, unit = vocabulary.measure_and_unit(rest) if rest else (None, "")
        found.append(replace(one, config=config, test=test, unit=one.unit or unit))
    if missing := [name for name in options.configs if name not in {one.config for one in found}]:
        raise FormatError(Option("configs"), f" names {listing(missing)}, and no column of numbers has that heading.")
    return found
