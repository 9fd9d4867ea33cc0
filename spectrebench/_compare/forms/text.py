"""A view as plain text: the answer alone, or all that a terminal shows."""

import textwrap

from spectrebench._compare.forms import narrow, tables
from spectrebench._compare.view.records import View
from spectrebench._model.text_table import printable
from spectrebench._model.words import joined

_WIDTH = 80


def sentence(view: View) -> str:
    answer = view.answer
    return joined(*answer.alarms, answer.headline, " ".join(answer.remarks), str(answer.step), separator="\n")


def terminal(view: View, all_metrics: bool, details: bool) -> str:
    """The answer comes last, where a terminal leaves it in sight."""
    answer = view.answer
    short, tests = narrow.short_and_full(view, all_metrics, _WIDTH)
    behind = [table.narrow(_WIDTH) for table in tests]
    if details:
        behind = [table.text() for table in tables.in_detail(view, all_metrics)]
        behind.append(printable(joined(*view.details, view.about_effects, separator="\n")))
    command = answer.step.command and f"  {printable(answer.step.command)}"
    parts = [
        *behind,
        *map(_paragraph, answer.alarms),
        _paragraph(answer.headline),
        *(table.narrow(_WIDTH) for table in short),
        "\n".join(map(_paragraph, answer.key_lines)),
        joined(_paragraph(" ".join(answer.remarks)), _paragraph(answer.step.text), command, separator="\n"),
    ]
    return joined(*parts, separator="\n\n")


def _paragraph(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, break_on_hyphens=False)
