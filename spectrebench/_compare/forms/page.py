"""A view as one self-contained HTML page."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from spectrebench import __version__
from spectrebench._compare.forms import breaks, marked_tables, tables
from spectrebench._compare.forms.pictures import Picture
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import View
from spectrebench._model.files import OUTPUT_SIGNATURE
from spectrebench._model.text_table import TextTable
from spectrebench._model.verdicts import Basis
from spectrebench._model.words import joined

#: A report with more rows than this gets a way to find and sort tests.
_LONG = 15
_MOST_MACHINES = 40


def _beside_this(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def page(view: View, title: str | None, pictures: Sequence[Picture]) -> str:
    tests, other_metrics = marked_tables.of_the_tests(view)
    script = _beside_this("report.js")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"whole": breaks.whole, "jointed": breaks.jointed}
    return environment.from_string(_beside_this("report.html")).render(
        signature=f"{OUTPUT_SIGNATURE} {__version__}",
        style=_beside_this("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        is_long=len(tests.rows) + len(other_metrics.rows) > _LONG,
        title=title,
        view=view,
        marks=phrases.source_marks(view.primary_tests),
        machine=_the_one_machine(view),
        answer=marked_tables.of_the_answer(view),
        tests=tests,
        other_metrics=other_metrics,
        effects=marked_tables.of_the_effects(view),
        has_interactions=any(" x " in row.factor for row in view.effects),
        pictures=pictures,
        differences=tables.of_differences(view),
        detectable=_detectable(view),
        confidence=phrases.percent(view.confidence),
        margin=phrases.percent(view.margin),
        bases={row.basis.value for row in tests.rows},
        machines=[
            TextTable(("", ""), list(machine.facts.items()), f"{machine.config} on {machine.host or 'an unnamed host'}")
            for machine in view.machines[:_MOST_MACHINES]
            if machine.facts
        ],
    )


def _the_one_machine(view: View) -> str:
    """The host, CPU and kernel. Empty where there are several hosts."""
    if len({machine.host for machine in view.machines}) != 1:
        return ""
    first = view.machines[0]
    has_one_kernel = first.kernel and all(machine.kernel == first.kernel for machine in view.machines)
    return joined(first.host, first.cpu, f"kernel {first.kernel}" if has_one_kernel else "")


def _detectable(view: View) -> list[TextTable]:
    if not view.detectable:
        return []
    rows = [
        [
            joined(one.row.config, str(one.row.place), one.row.suite),
            *(f"{loss:.1%}" for loss in (one.now, *one.with_more.values())),
            "hosts" if one.row.basis is Basis.HOSTS else "boots",
        ]
        for one in view.detectable
    ]
    header = ("summary", "now", *(f"with {count} a side" for count in view.detectable[0].with_more), "counting")
    return [TextTable(header, rows, "The smallest loss that would show four times in five")]
