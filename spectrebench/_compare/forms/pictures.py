"""The pictures in a report, and those that are saved beside it."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from matplotlib.axes import Axes

from spectrebench._compare.charts import absolute, entries, relative, saving, style
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.judging.levels import Levels
from spectrebench._compare.judging.results import Analysis
from spectrebench._model.errors import InputError

ROWS_A_PICTURE = 120
_FEWEST_ENTRY_RATES = 6
# Each is drawn once, at a size that a phone can show.
_SMALL = Canvas(detached=True, narrow=True)


@dataclass(frozen=True)
class Picture:
    description: str
    #: In base64.
    png: str


def _picture(description: str, ax: Axes) -> Picture:
    return Picture(description, base64.b64encode(saving.picture(ax)).decode())


def main_chart(analysis: Analysis, canvas: Canvas) -> Axes:
    """One picture of the whole comparison: every row where they fit, and otherwise the summaries."""
    too_many = len({(row.group, row.index) for row in analysis.primary_rows}) > style.MOST_ROWS // 2
    return relative.ratios(analysis, canvas, summaries_only=too_many)


def named_for_files(parts: Iterable[Levels]) -> dict[str, Levels]:
    found: dict[str, Levels] = {}
    for levels in parts:
        stem = "".join(letter for letter in levels.metrics[0] if letter.isalnum())[:40]
        found[stem if stem not in found else f"{stem}-{len(found) + 1}"] = levels
    return found


def pictures(analysis: Analysis) -> list[Picture]:
    """What the tables' own marks cannot show."""
    found = []
    if worst := analysis.worst_row:
        configs = [analysis.baseline, worst.config]
        ax = absolute.boots_of_series(worst.group, worst.index, analysis.baseline, _SMALL, configs)
        found.append(_picture("The test that loses most, with every value that it rests on:", ax))
    with suppress(InputError):
        if len({(row.group, row.index) for row in analysis.primary_rows if row.entry_rate > 0}) >= _FEWEST_ENTRY_RATES:
            ax = entries.entry_rate(analysis, None, _SMALL)
            found.append(_picture("Each test's loss, by how often it enters the kernel:", ax))
    return found
