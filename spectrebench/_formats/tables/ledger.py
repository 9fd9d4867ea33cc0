"""The account of a file: each of its numbers is a measurement, is part of a label, or is left out for a reason."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from spectrebench._formats.reading import LedgerLine, Usage
from spectrebench._formats.tables.columns import Column
from spectrebench._formats.tables.questions import QuestionError
from spectrebench._model.errors import FormatError, Option
from spectrebench._model.words import listing


@dataclass
class Ledger:
    """It is kept by column and by line, so that a large table costs no more than a small one."""

    entries: list[LedgerLine] = field(default_factory=list)
    _placed: set[Column] = field(default_factory=set)

    def place(self, column: Column, usage: Usage, meaning: str) -> None:
        assert column not in self._placed, "a column has one place"
        self._placed.add(column)
        self.entries.append(LedgerLine(f"the column {column.title or 'without a heading'}", usage, meaning))

    def place_lines(self, numbers: Iterable[object], usage: Usage, meaning: str) -> None:
        if lines := listing(numbers, 4):
            self.entries.append(LedgerLine(f"line {lines}", usage, meaning))

    def leave_out(self, what: str, why: str) -> None:
        self.entries.append(LedgerLine(what, Usage.LEFT_OUT, why))

    def close(self, columns: Sequence[Column]) -> None:
        """Stop at a column that has found no place."""
        for column in columns:
            if column not in self._placed:
                raise unclear(column, "could not be placed", "value", "parameter", "ignore")


def unclear(column: Column, why: str, *roles: str) -> FormatError:
    """The error for a column whose role only the user knows."""
    answers = [Option("column", f"{column.title}={role}") for role in roles]
    return QuestionError(f"its column {column.title or 'without a heading'} {why}", answers)


def unplaced_line(number: int, cells: Sequence[object]) -> FormatError:
    text = "  ".join(str(cell) for cell in cells if cell is not None)
    return FormatError(
        f"line {number} looks like a row of results ({text[:80]!r}), and belongs to no table. Put it under a header "
        "that names each of its columns, or remove it."
    )
