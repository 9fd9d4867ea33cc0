"""Which charts of a drive a report shows, and of which test."""

from contextlib import suppress

import numpy as np

from spectrebench._compare import fio_output
from spectrebench._compare.caveats.falls import SpeedFell
from spectrebench._compare.findings import Findings
from spectrebench._compare.judging.compare import DEFAULT_BY
from spectrebench._compare.judging.levels import find_levels
from spectrebench._compare.judging.results import Row
from spectrebench._compare.view import storage
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownDrive, ShownSpeeds, ShownSweep, ShownTails
from spectrebench._model.errors import FormatError, InputError

# Two depths make a line, and no curve.
_FEWEST_DEPTHS = 3


def shown_drive(findings: Findings, names: Names) -> ShownDrive | None:
    """The drive with the fio test that changes most, and that test. Over time, one whose speed fell comes first."""
    rows = [
        row for row in findings.analysis.primary_rows if row.finding.ratio > 0 and row.series.values("tool") == ["fio"]
    ]
    # One chart has no room for a screening's many configs, or for hosts that are pooled.
    if not rows or findings.is_screening or findings.analysis.by != DEFAULT_BY:
        return None
    leading = max(rows, key=lambda row: (row.finding.verdict.is_change, row.finding.size))
    fell = [
        row
        for group, caveat in findings.caveats
        if isinstance(caveat, SpeedFell)
        for row in rows
        if row.group is group and row.series.workload == next(iter(caveat.losses))
    ]
    baseline = findings.analysis.baseline
    return ShownDrive(
        _sweep(leading, ["iops"], baseline, names),
        _sweep(leading, ["iops", "latency_mean"], baseline, names),
        _tails(leading, baseline, names),
        _speeds(next(iter(fell), leading), baseline, names),
    )


def _sweep(row: Row, metrics: list[str], baseline: str, names: Names) -> ShownSweep:
    frame = row.group.frame.iloc[np.unique(row.group.values.row)]
    with suppress(InputError):
        return storage.shown_sweep([find_levels(frame, metric, baseline) for metric in metrics], names, _FEWEST_DEPTHS)
    return ShownSweep([], baseline)


def _tails(row: Row, baseline: str, names: Names) -> ShownTails | None:
    with suppress(InputError, FormatError):
        tails = fio_output.find_tails(fio_output.kept_repeats(row.group, row.index), baseline)
        return storage.shown_tails(tails, row.group, row.index, baseline, names)
    return None


def _speeds(row: Row, baseline: str, names: Names) -> ShownSpeeds | None:
    with suppress(InputError, FormatError):
        speeds = fio_output.find_speeds(fio_output.kept_repeats(row.group, row.index), baseline)
        return storage.shown_speeds(speeds, row.group, row.index, baseline, names)
    return None
