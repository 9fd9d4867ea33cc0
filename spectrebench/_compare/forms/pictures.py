"""The pictures within a report, which show what its tables' own marks cannot."""

import base64
from dataclasses import dataclass

from matplotlib.axes import Axes

from spectrebench._compare.charts import absolute, entries, saving, style
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view.records import ShownBoots, View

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


def pictures(view: View, boots: ShownBoots | None) -> list[Picture]:
    """The charts of a report.

    `boots` has the values of the test that changes most among those that the headline speaks of.
    """
    found = []
    if boots:
        description = "Of the tests that the headline speaks of, the one that changes most, with each of its values:"
        found.append(_picture(description, absolute.boots(boots, _SMALL)))
    counted = {(row.place, row.name) for row in view.primary_tests if row.entry_rate > 0 and row.has_ratio}
    if _FEWEST_ENTRY_RATES <= len(counted) <= style.MOST_ROWS:
        description = "Each test's loss, by how often it enters the kernel:"
        found.append(_picture(description, entries.entry_rate(view, None, _SMALL)))
    return found
