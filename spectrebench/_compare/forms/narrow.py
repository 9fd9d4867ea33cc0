"""The tables of tests within the width of a terminal or a mail."""

import re
import textwrap
from collections.abc import Iterator

from spectrebench._compare.forms import tables
from spectrebench._compare.forms.tables import Column, SideBySide
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import Place, ShownRow, View
from spectrebench._model.text_table import TextTable
from spectrebench._model.verdicts import Verdict
from spectrebench._model.words import joined

_SIGNS = {
    "=": "equivalent",
    "~": "provisional: it only looks so",
    "?": "inconclusive: it could be noise",
    "!": "untested",
}
_LIMIT_LETTERS = {"CPU": "C", "drive": "D"}
_LIMIT_KEY = {"C": "the CPU", "D": "the drive", "V": "varies with the config", "-": "not clear"}
_GAP, _ROOM_FOR_NAMES, _LONGEST_HEADING = 2, 20, 14


def short_and_full(view: View, all_metrics: bool, width: int) -> tuple[list[TextTable], list[TextTable]]:
    """The answer's own table, unless it would only repeat the one table of tests, and the tables behind it."""
    if view.is_screening and not all_metrics:
        return [tables.of_the_answer(view)], tables.of_effects_on_the_means(view)
    places = tables.overview_by_place(view, all_metrics)
    tests = [table for place, rows in places.items() for table in _of_one_place(view, place, rows, width)]
    in_tests = {id(row.finding) for rows in places.values() for row in rows}
    is_a_repeat = len(tests) == 1 and len(view.configs) == 2 and len({row.name for row in view.overview_means}) <= 1
    is_a_repeat = is_a_repeat and all(id(row.finding) in in_tests for row in view.answer.rows)
    return [] if is_a_repeat or not view.answer.rows else [tables.of_the_answer(view)], tests


def _of_one_place(view: View, place: Place, rows: list[ShownRow], width: int) -> Iterator[TextTable]:
    """Configs that find no room go on in another table."""
    tests = SideBySide(view, rows)
    lines = tests.lines
    limit, limit_key = _limit_letters(tests)
    room = width - _width(limit, lines) - min(max(len(tables.short_name(line)) for line in lines), _ROOM_FOR_NAMES)
    subject = tests.configs[0] if len(tests.configs) == 1 else "The change in speed"
    marks = phrases.marks(row for row in rows if not row.mean_of)
    title = tables.titled(f"{subject} against {view.baseline}", place, marks)
    if len(tests.configs) == 1:
        columns = [_folded(column, lines) for column in tests.columns_of_one_config()]
        for value_column in (1, 0):  # the verdict matters more than the values
            if _width(columns, lines) > room:
                del columns[value_column]
        note = joined(tables.star_note(lines), limit_key, separator=" ")
        yield tables.table(lines, [tables.TEST, *columns, *limit], title, note)
        return
    baseline = _folded(tests.baseline, lines)
    columns = [_folded(tests.under(config, _signed_change), lines) for config in tests.configs]
    for some in _in_parts(columns, lines, room - _width([baseline], lines)):
        used = {column.cell(line)[:1] for column in some for line in lines}
        key = "   ".join(f"{sign} {meaning}" for sign, meaning in _SIGNS.items() if sign in used)
        note = joined(key, limit_key, separator="   ")
        yield tables.table(lines, [tables.TEST, baseline, *some, *limit], title, note)


def _limit_letters(tests: SideBySide) -> tuple[list[Column], str]:
    """A narrow column for what limits each fio test, with its key. There is none where nothing is clear."""

    def letter(line: ShownRow) -> str:
        letters = {_LIMIT_LETTERS.get(limit, "-") for limit in tests.limits(line)}
        return "V" if {"C", "D"} <= letters else min(letters, default="")  # which is "-" where any side is not clear

    used = set(map(letter, tests.lines))
    if used <= {"", "-"}:
        return [], ""
    key = ", ".join(f"{letter} {meaning}" for letter, meaning in _LIMIT_KEY.items() if letter in used)
    return [Column("", letter)], f"The limit: {key}."


def _signed_change(row: ShownRow) -> str:
    if not row.has_ratio:
        return Verdict.UNTESTED.value
    signs = {Verdict.EQUIVALENT: "=", Verdict.INCONCLUSIVE: "?", Verdict.UNTESTED: "!"}
    sign = signs.get(row.finding.verdict, "" if row.finding.is_firm else "~")
    return joined(sign, tables.CHANGE.cell(row), separator=" ")


def _in_parts(columns: list[Column], lines: list[ShownRow], room: int) -> list[list[Column]]:
    parts = [columns[:1]]
    for column in columns[1:]:
        if _width([*parts[-1], column], lines) > room:
            parts.append([])
        parts[-1].append(column)
    return parts


def _folded(column: Column, lines: list[ShownRow]) -> Column:
    """A column whose heading breaks after a _, a + or a -, so that it is little wider than its cells."""
    words = re.findall(r"[^ _+-]*[ _+-]?", column.heading)
    width = max(*(len(column.cell(line)) for line in lines), min(max(map(len, words)), _LONGEST_HEADING))
    heading = [""]
    for piece in (piece for word in words for piece in textwrap.wrap(word, width, drop_whitespace=False)):
        if len((heading[-1] + piece).rstrip()) > width:
            heading.append("")
        heading[-1] += piece
    return Column("\n".join(line.rstrip() for line in heading), column.cell)


def _width(columns: list[Column], lines: list[ShownRow]) -> int:
    return sum(_GAP + max(map(len, [*column.heading.split("\n"), *map(column.cell, lines)])) for column in columns)
