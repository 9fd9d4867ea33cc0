"""A view as plain ASCII within 72 columns, for a mail or a patch's message."""

import textwrap
import unicodedata
from collections import defaultdict
from dataclasses import replace

from spectrebench import __version__
from spectrebench._compare.forms import narrow
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import View
from spectrebench._model.text_table import TextTable, printable
from spectrebench._model.words import joined, listing

_WIDTH, _INDENT = 72, "  "


def mail(view: View, all_metrics: bool) -> str:
    answer = view.answer
    short, tests = narrow.short_and_full(view, all_metrics, _WIDTH - len(_INDENT))
    facts = [*answer.key_lines, *_machines(view), _method(view)]
    parts = [
        *(_paragraph(f"Warning: {alarm}") for alarm in answer.alarms),
        _paragraph(joined(answer.headline, *answer.remarks, separator=" ")),
        *map(_table, [*short, *tests]),
        "\n".join(_paragraph(fact, _INDENT) for fact in facts),
    ]
    return "\n\n".join(parts)


def _ascii(text: str) -> str:
    """An accent is dropped. Any other letter is written as its code, so that unlike names stay unlike."""
    letters = unicodedata.normalize("NFD", text.replace("\N{MICRO SIGN}", "u"))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return plain.encode("ascii", "backslashreplace").decode()


def _paragraph(text: str, hanging: str = "") -> str:
    lines = textwrap.wrap(_ascii(printable(text)), _WIDTH - 1, subsequent_indent=hanging, break_on_hyphens=False)
    # git drops a line that begins with #, and ends the message at ---.
    return "\n".join(f" {line}" if line.startswith(("#", "---")) else line for line in lines)


def _table(table: TextTable) -> str:
    header, *rows = ([_ascii(cell) for cell in row] for row in (table.header, *table.rows))
    plain = replace(table, header=header, rows=rows, title=_ascii(table.title))
    return textwrap.indent(_ascii(plain.narrow(_WIDTH - len(_INDENT))), _INDENT)


def _machines(view: View) -> list[str]:
    machines = view.machines
    names = listing(
        filter(None, (joined(one.host, one.cpu, "virtual" if one.is_virtual else None) for one in machines))
    )
    configs = defaultdict(list)
    for machine in (machine for machine in machines if machine.kernel):
        configs[machine.kernel].append(machine.config)
    kernels = (kernel if len(configs) == 1 else f"{kernel} ({listing(under)})" for kernel, under in configs.items())
    return [f"Machine: {names or 'not recorded'}", f"Kernel: {listing(kernels) or 'not recorded'}"]


def _method(view: View) -> str:
    evidence = listing(phrases.evidence(row.finding) for row in view.answer.rows)
    return (
        f"Method: spectrebench {__version__}. Changes are in speed, from geometric means (evidence: {evidence}). "
        f"Intervals are at {phrases.percent(view.confidence)}, and verdicts allow for the number of tests."
    )
