"""What each column of a table means. This is decided here, once, and nowhere else.

The steps go from the surest evidence to the weakest: the user's word, a unit, a heading, and last the cells.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from spectrebench._formats.options import IGNORE, PARAMETER, TableOptions
from spectrebench._formats.reading import Usage
from spectrebench._formats.tables import dates, vocabulary
from spectrebench._formats.tables.blocks import Block
from spectrebench._formats.tables.columns import Column, factor_apart
from spectrebench._formats.tables.derived import ALIKE, derived_columns
from spectrebench._formats.tables.headings import Figures, Orientation, read_headings
from spectrebench._formats.tables.ledger import Ledger, unclear
from spectrebench._model import units
from spectrebench._model.errors import FormatError, Option, UnknownFormatError
from spectrebench._model.labels import COMMIT
from spectrebench._model.words import listing

# Columns of the measurements table that are also natural names for a config.
_MAY_NAME_A_CONFIG = ("microcode", "kernel", "control", "primary", "cpu", "governor", "cmdline", "raw", "switches")
# These hold names or counts, so numbers with a fraction under such a heading are something else.
_NEVER_FRACTIONS = ("boot", "block", "run", "repeat", "host", "device", "suite", "tool", "study", "engine", "origin")


@dataclass
class Shape:
    """A table's columns, by their roles."""

    #: Columns of the measurements table, and the commit, by their names there.
    standard: dict[str, Column] = field(default_factory=dict)
    figures: list[Figures] = field(default_factory=list)
    #: What the headings over the figures stand for.
    meaning: Orientation = Orientation.VALUE
    #: These tell tests apart.
    parameters: list[Column] = field(default_factory=list)
    #: These may do so. Only their values can tell.
    undecided: list[Column] = field(default_factory=list)
    #: These are kept with the values, and never tell tests apart.
    comments: list[Column] = field(default_factory=list)
    #: These say whether a row's run worked.
    outcomes: list[Column] = field(default_factory=list)
    #: The time of day, where `time` has only the date.
    clock: Column | None = None


def role_given(column: Column, options: TableOptions) -> str | None:
    """The heading by which the user has given it a role, if any."""
    spellings = {text.casefold() for text in (column.title, column.heading, vocabulary.split_unit(column.heading)[0])}
    return next((heading for heading in options.columns if heading.casefold() in spellings), None)


def decide_shape(block: Block, options: TableOptions, ledger: Ledger) -> Shape:
    return _Decision(block, options, ledger).shape


class _Decision:
    def __init__(self, block: Block, options: TableOptions, ledger: Ledger) -> None:
        self.shape, self._block, self._options, self._ledger = Shape(), block, options, ledger
        unit_uses = Counter(unit for column in block.columns for unit in {one.unit for one in column.quantities})
        shared_units = {unit for unit, uses in unit_uses.items() if uses > 1}
        self._numeric = {column for column in block.columns if column.holds_figures(shared_units)}
        self._position = {column: position for position, column in enumerate(block.columns)}
        #: The columns that are measurements, whatever else speaks against it.
        self._measured: set[Column] = set()
        rest = block.columns
        for has_taken in (self._by_the_user, self._as_standard, self._by_heading):
            rest = [column for column in rest if column in self._measured or not has_taken(column)]
        numbers = self._without_derived([column for column in rest if column in self._numeric])
        words = self._take_names([column for column in rest if column not in self._numeric], numbers)
        self._take_figures(words, numbers)

    def _leave_out(self, column: Column, why: str) -> None:
        self._ledger.place(column, Usage.LEFT_OUT, why)

    def _set(self, name: str, column: Column) -> None:
        if other := self.shape.standard.get(name):
            raise unclear(column, f"means {name}, and so does {other.title}", PARAMETER, IGNORE)
        self.shape.standard[name] = column

    def _by_the_user(self, column: Column) -> bool:
        if (heading := role_given(column, self._options)) is None:
            if self._options.configs and self._names_configs(column) and "config" not in self._options.columns.values():
                self._set("config", column)
                return True
            return False
        role = self._options.columns[heading]
        if role == "value" and vocabulary.standard_name(column.heading) != "value":
            self._measured.add(column)
            self._numeric.add(column)
            return False
        if role == IGNORE:
            self._ledger.place(column, Usage.TEXT, "ignored, as you asked")
        elif role == PARAMETER:
            self.shape.parameters.append(column)
        elif role == "error":
            self.shape.outcomes.append(column)
        else:
            self._set(role, column)
        return True

    def _standard_name(self, column: Column) -> str | None:
        """None also where the user, or --configs, has given that role to another column."""
        name = None if column.upper_heading else vocabulary.standard_name(column.heading)
        taken = self.shape.standard.get(name or "")
        return (
            None
            if taken and (role_given(taken, self._options) or (name == "config" and self._options.configs))
            else name
        )

    def _is_long(self) -> bool:
        return any(self._standard_name(column) == "value" for column in self._block.columns)

    def _as_standard(self, column: Column) -> bool:
        if (name := self._standard_name(column)) is None or self._is_named_as_config(column):
            return False
        if name == "workload" and column.cells.isna().all():
            return False
        if name == "time" and dates.are_times_of_day(column) and self._has_a_date():
            self.shape.clock = column
        elif column in self._numeric and name != "value" and self._holds_measurements(column, name):
            self._measured.add(column)
            return False
        elif name == "error" and column in self._numeric and not column.holds_integers:
            self._leave_out(column, "a spread")
        elif name == "error":
            self.shape.outcomes.append(column)
        else:
            self._set(name, column)
        return True

    def _has_a_date(self) -> bool:
        return any(vocabulary.DATE.fullmatch(column.heading) for column in self._block.columns)

    def _is_a_historys_only_date(self, heading: str) -> bool:
        return self._options.is_history and bool(vocabulary.OTHER_DATE.fullmatch(heading)) and not self._has_a_date()

    def _holds_measurements(self, column: Column, name: str) -> bool:
        """Whether a column of numbers with a standard name, such as Boot (s) or Microcode, holds results."""
        if column.spelled_unit and name not in ("error", "workload", "config"):
            return True
        others = [other for other in self._numeric if vocabulary.standard_name(other.heading) in (None, "value")]
        if name == "time":
            is_in_order = (np.diff(column.rough_numbers) >= 0).all() or (column.rough_numbers > 1e6).all()
            return not (others and dates.are_counts_of_time(column) and is_in_order)
        if self._is_long():
            return False
        if name == "elapsed":
            return True
        if name in _NEVER_FRACTIONS:
            return not column.holds_integers
        if name not in _MAY_NAME_A_CONFIG or set(map(str, column.sample)) <= {"0", "1"}:
            return False
        is_constant = len(column.sample) == 1 and any(len(other.sample) > 1 for other in others)
        return not is_constant and any(factor_apart(column, other) < ALIKE for other in others)

    def _by_heading(self, column: Column) -> bool:
        heading, shape = vocabulary.split_unit(column.heading)[0], self.shape
        is_numeric = column in self._numeric
        if self._is_named_as_config(column) and not vocabulary.DERIVED_COLUMN.search(heading):
            return False
        if not column.sample:
            self._leave_out(column, "no values")
        elif is_numeric and column.spelled_unit and not vocabulary.DATE.fullmatch(heading):
            return False
        elif (
            vocabulary.ROW_NUMBER.fullmatch(heading)
            and is_numeric
            and _numbers_rows(column, heading, self._position[column])
        ):
            self._leave_out(column, "row numbers")
        elif vocabulary.DATE.fullmatch(heading) or self._is_a_historys_only_date(heading):
            self._take_date(column)
        elif self._is_the_commit(column, heading):
            shape.standard[COMMIT] = column
        else:
            return self._as_description(column, heading)
        return True

    def _as_description(self, column: Column, heading: str) -> bool:
        """Take a column whose heading says that it describes the runs: a comment, repeat, outcome or parameter."""
        shape, is_numeric = self.shape, column in self._numeric
        if vocabulary.COMMENT.fullmatch(heading) or (vocabulary.COUNT.fullmatch(heading) and len(column.sample) == 1):
            shape.comments.append(column)
        elif vocabulary.REPEAT_COLUMN.fullmatch(heading) and (column.holds_integers or not is_numeric):
            if column.holds_integers and "repeat" not in shape.standard and heading.lower() != "trial":
                shape.standard["repeat"] = replace(column)
            shape.comments.append(column)
        elif vocabulary.OUTCOME.fullmatch(heading) and not self._names_configs(column):
            shape.outcomes.append(column)
        elif _is_parameter(column, heading) and (column.holds_integers or not is_numeric or self._stands_first(column)):
            shape.parameters.append(column)
        elif is_numeric and vocabulary.VERSION.fullmatch(heading) and self._stands_first(column):
            shape.undecided.append(column)
        else:
            return False
        return True

    def _stands_first(self, column: Column) -> bool:
        """Whether it describes the test by its place: in a long table, or to the left of all other figures."""
        others = (other for other in self._numeric if not _is_parameter(other, other.heading) and other is not column)
        places = [self._position[other] for other in others if vocabulary.standard_name(other.heading) is None]
        has_names = any(other not in self._numeric and not self._describes(other) for other in self._block.columns)
        return self._is_long() or (has_names and bool(places) and self._position[column] < min(places))

    def _describes(self, column: Column) -> bool:
        return self._standard_name(column) not in (None, "workload") or self._names_configs(column)

    def _take_date(self, column: Column) -> None:
        """A date that cannot be read costs only a history anything."""
        try:
            dates.parse(column)
        except FormatError:
            if self._options.is_history and "time" not in self.shape.standard:
                raise
            self.shape.comments.append(column)
            return
        if "time" in self.shape.standard:
            self.shape.comments.append(column)
        else:
            self.shape.standard["time"] = column

    def _is_the_commit(self, column: Column, heading: str) -> bool:
        """A version is one only in a history. Elsewhere its values tell whether it is a parameter."""
        if COMMIT in self.shape.standard or self._names_configs(column):
            return False
        has_times = "time" in self.shape.standard or self._has_a_date()
        is_named = vocabulary.COMMIT.fullmatch(heading) or (vocabulary.VERSION.fullmatch(heading) and not has_times)
        is_a_measurement = len(self._numeric) == 1 and column in self._numeric
        return bool(is_named) and (self._options.is_history or has_times) and not is_a_measurement

    def _is_named_as_config(self, column: Column) -> bool:
        names = {name.casefold() for name in (*self._options.configs, *filter(None, [self._options.baseline]))}
        spellings = {vocabulary.split_unit(column.heading)[0].casefold(), column.upper_heading.casefold()}
        return column in self._numeric and bool(names & spellings)

    def _names_configs(self, column: Column) -> bool:
        cells = {str(cell).casefold() for cell in column.sample}
        if self._options.configs:
            return {name.casefold() for name in self._options.configs} <= cells
        if column not in self._numeric and str(self._options.baseline).casefold() in cells:
            return True
        usual = [cell for cell in cells if vocabulary.CONFIG_NAME.search(cell)]
        return len(cells) > 1 and 2 * len(usual) > len(cells)

    def _without_derived(self, numbers: list[Column]) -> list[Column]:
        value = [self.shape.standard["value"]] if "value" in self.shape.standard else []
        are_tests = "config" in self.shape.standard and not value
        sure = {column for column in numbers if role_given(column, self._options) or self._is_named_as_config(column)}
        found = {
            column: why
            for column, why in derived_columns([*value, *numbers], are_tests).items()
            if column not in (*sure, *value)
        }
        for column, why in found.items():
            self._leave_out(column, why)
        self._has_derived = bool(found)
        return [column for column in numbers if column not in found]

    def _take_names(self, words: list[Column], numbers: list[Column]) -> list[Column]:
        """Find the columns that name the configs and the tests, where no heading says so. Returns the other words."""
        standard = self.shape.standard
        headings_name_configs = any(
            vocabulary.CONFIG_NAME.search(column.title) or self._is_named_as_config(column) for column in numbers
        )
        may_name_configs = not self._options.config or self._options.is_history
        if "config" not in standard and may_name_configs and ("value" in standard or not headings_name_configs):
            self._take_configs(words, numbers)
        words = [column for column in words if column is not standard.get("config")]
        if "workload" not in standard and "metric" in standard and not _are_known_metrics(standard["metric"], words):
            standard["workload"] = standard.pop("metric")
        names = [column for column in words if not vocabulary.VERSION.fullmatch(column.heading)]
        if "workload" not in standard and (names := names or ([] if "time" in standard else words)):
            standard["workload"] = next((one for one in names if vocabulary.is_key_heading(one.heading)), names[0])
        return [column for column in words if column is not standard.get("workload")]

    def _take_configs(self, words: list[Column], numbers: list[Column]) -> None:
        standard = self.shape.standard
        guessed = [column for column in standard.values() if not role_given(column, self._options)]
        named = [standard[name] for name in (*_MAY_NAME_A_CONFIG, "workload", "host") if standard.get(name) in guessed]
        named = [] if self._options.is_history else named  # there, a new kernel is a step's cause
        candidates = [column for column in words if vocabulary.CONFIG_COLUMN.fullmatch(column.heading)]
        candidates += [column for column in (*words, *named) if self._names_configs(column)]
        has_unlike_units = len({units.to_base(column.spelled_unit)[0] for column in numbers} - {""}) > 1
        if has_unlike_units and "workload" not in standard and not self._options.is_history:
            candidates += words  # figures in unlike units cannot be configs of one test
        if "workload" not in standard and not words and len(numbers) > 1:  # nothing else tells the rows apart
            kernels = [column for column in named if column is not standard.get("host")]
            candidates += [column for column in kernels if len(column.sample) == len(column.cells) > 1]
        if candidates:
            for name in [name for name, column in standard.items() if column is candidates[0]]:
                del standard[name]
            standard["config"] = candidates[0]

    def _take_figures(self, words: list[Column], numbers: list[Column]) -> None:
        shape = self.shape
        if value := shape.standard.pop("value", None):
            further = [column for column in numbers if column in self._measured or column.spelled_unit]
            shape.figures = [_the_value(value, shape), *map(_beside_the_value, further)]
            shape.undecided += [*words, *(column for column in numbers if column not in further)]
            return
        numbers = self._without_leading_numbers(numbers)
        self._refuse_unread_numbers(words, numbers)
        shape.undecided += words
        if not numbers and not self._has_derived:
            raise UnknownFormatError if not self._block.has_key_heading else self._no_figures()
        named = ("config" in shape.standard, "workload" in shape.standard)
        shape.meaning, shape.figures, unused = read_headings(numbers, self._options, *named)
        for column, why in unused:
            self._leave_out(column, why)

    def _no_figures(self) -> FormatError:
        headings = listing((column.title for column in self._block.columns), 12)
        return FormatError(
            "it has no column of measurements. Name one with ",
            Option("column", "HEADING=value"),
            f". Its columns are: {headings}.",
        )

    def _refuse_unread_numbers(self, words: list[Column], numbers: list[Column]) -> None:
        """Among the figures, a column whose cells begin with numbers is no column of names."""
        start = min((self._position[column] for column in numbers), default=1)
        for column in words:
            unread = [cell for cell in column.sample if re.match(r"[-+<>~≈]? ?\d", str(cell))]
            is_a_config = vocabulary.CONFIG_NAME.search(column.title) or column.title == self._options.baseline
            if unread and 2 * len(unread) >= len(column.sample) and (self._position[column] > start or is_a_config):
                why = f"has numbers that cannot be read, such as {unread[0]!r}. Write them plainly"
                raise unclear(column, why, PARAMETER, IGNORE)

    def _without_leading_numbers(self, numbers: list[Column]) -> list[Column]:
        """Numbers to the left of the tests' names, or in a corner without a heading, describe the test."""
        options, name = self._options, self.shape.standard.get("workload")
        position_of_names = self._position[name] if name else 0
        if all(self._position[column] < position_of_names for column in numbers):
            position_of_names = 0  # the names stand last, so their place says nothing
        is_chosen_by_configs = bool(options.configs) and "config" not in self.shape.standard
        measurements: list[Column] = []
        for column in numbers:
            is_sure = column in self._measured or self._is_named_as_config(column)
            is_leading = (self._position[column] < position_of_names and not column.spelled_unit) or not column.title
            if is_leading and not is_sure and (measurements or column is not numbers[-1]):
                self.shape.parameters.append(column)
            elif not is_chosen_by_configs or any(vocabulary.names(config, column.title) for config in options.configs):
                measurements.append(column)
            elif not measurements and column.holds_integers and not column.spelled_unit:
                self.shape.parameters.append(column)
            else:
                self._leave_out(column, "not among --configs")
        if is_chosen_by_configs and not measurements:
            raise FormatError(
                Option("configs"),
                f" names {listing(options.configs)}, and no column of numbers has such a heading. "
                f"The headings are: {listing((column.title for column in self._block.columns), 12)}.",
            )
        return measurements


def _the_value(column: Column, shape: Shape) -> Figures:
    name, unit = vocabulary.split_unit(column.heading)
    is_score = name.lower() == "score" and not (unit or {"metric", "unit"} & set(shape.standard))
    return Figures(column, metric="score" if is_score else None, unit=unit or column.unit)


def _beside_the_value(column: Column) -> Figures:
    """A further measurement in a long table is a test of its own, to which the row's unit does not apply."""
    return Figures(column, test=vocabulary.split_unit(column.heading)[0], unit=column.spelled_unit, is_apart=True)


def _are_known_metrics(column: Column, other_names: list[Column]) -> bool:
    """Whether a column headed Metric says what was measured of a test that another column names."""
    return bool(other_names) and all(units.unit_for(str(cell)) for cell in column.sample)


def _numbers_rows(column: Column, heading: str, position: int) -> bool:
    """Without a heading, the numbers must stand first and count up. So must an `Index`, which can be a score."""
    numbers = column.rough_numbers
    counts_up = (heading or position == 0) and (np.diff(numbers) == 1).all() and numbers[0] <= 1
    return column.holds_integers and bool(counts_up or (heading and not re.match("(?i)index", heading)))


def _is_parameter(column: Column, heading: str) -> bool:
    """`threads` heads a parameter. `8 threads` or `tps of one client` heads measurements."""
    is_qualified = any(map(str.isdigit, heading)) or vocabulary.MEASURE.search(heading)
    is_config = vocabulary.CONFIG_NAME.search(heading) or column.upper_heading
    return bool(vocabulary.PARAMETER.search(heading) or vocabulary.COUNT.fullmatch(heading)) and not (
        is_qualified or is_config
    )
