"""A view as Markdown, and as a notebook's output."""

import html

from spectrebench._compare.forms import tables
from spectrebench._compare.view.records import View
from spectrebench._model.text_table import escape_markdown, notebook_html
from spectrebench._model.words import joined


def markdown(view: View, all_metrics: bool, details: bool) -> str:
    answer = view.answer
    if details:
        shown = tables.in_detail(view, all_metrics)
    elif view.is_screening and not all_metrics:
        shown = [tables.of_the_answer(view)]
    else:
        shown = [tables.of_all_tests(view, all_metrics)]
    parts = [
        *map(escape_markdown, answer.alarms),
        f"**{escape_markdown(answer.headline)}** {escape_markdown(' '.join(answer.remarks))}",
        *(table.markdown() for table in shown),
        *map(escape_markdown, [*view.details, view.about_effects] if details else []),
        "\n".join(f"- {escape_markdown(note)}" for note in [*answer.key_lines, *view.warnings]),
    ]
    return joined(*parts, separator="\n\n")


def notebook(view: View) -> str:
    answer = view.answer
    tests = tables.of_all_tests(view, False, tables.TEST_IN_FULL)
    behind = tables.of_effects_on_the_means(view) if view.is_screening else [tests]
    short, *long = (table.without_empty_columns().html() for table in (tables.of_the_answer(view), *behind))
    command = answer.step.python and f" <code>{html.escape(answer.step.python)}</code>"
    notes = "".join(f"<li>{html.escape(note)}</li>" for note in [*answer.key_lines, *view.warnings])
    parts = [
        *(f"<p><strong>Warning.</strong> {html.escape(alarm)}</p>" for alarm in answer.alarms),
        f"<p><strong>{html.escape(answer.headline)}</strong></p>",
        short,
        f"<p>{html.escape(joined(*answer.remarks, answer.step.text, separator=' '))}{command}</p>",
        f"<ul>{notes}</ul>",
        f"<details><summary>Each test</summary>{''.join(long)}</details>",
    ]
    return notebook_html("".join(parts))
