"""The pictures within a report, which show what its tables' own marks cannot."""

import base64
from dataclasses import dataclass

from matplotlib.axes import Axes

from spectrebench._compare.charts import absolute, entries, one_test, saving, style, sweeps
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.view.records import ShownBoots, ShownDrive, View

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


def pictures_of_a_drive(drive: ShownDrive) -> list[Picture]:
    found = []
    if drive.speeds_by_depth.points:
        chart = sweeps.depth_curve(drive.speeds_by_depth, _SMALL, "iops")
        found.append(_picture("How the speed grows with the queue depth:", chart))
    if drive.latencies_by_depth.points:
        chart = sweeps.latency_curve(drive.latencies_by_depth, _SMALL, "latency_mean")
        found.append(_picture("What each speed costs in latency:", chart))
    if drive.tails:
        found.append(_picture("The slowest requests of one test:", one_test.percentiles(drive.tails, _SMALL)))
    if drive.speeds:
        found.append(_picture("One test's speed through each repeat:", one_test.over_time(drive.speeds, _SMALL)))
    return found
