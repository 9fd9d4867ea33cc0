"""Estimates as a frame and in words. They are never called measurements."""

import pandas as pd

from spectrebench._analysis.estimate import LossEstimate
from spectrebench._analysis.results import Analysis
from spectrebench._model.units import show_change
from spectrebench._model.words import joined
from spectrebench._present import phrases


def frame(analysis: Analysis, estimates: list[LossEstimate]) -> pd.DataFrame:
    rows = [
        (*one.key, one.config, one.rate, one.ratio, one.low, one.high, joined(*(row.label for row in one.nearest)))
        for one in estimates
    ]
    found = pd.DataFrame(rows, columns=[*analysis.by, "config", "rate", "ratio", "low", "high", "nearest"])
    found.attrs["sentence"] = "\n".join(_sentence(analysis, one) for one in estimates)
    marks = phrases.marks(row for one in estimates for row in one.nearest)
    return found.rename_axis(columns=joined("an estimate, not a measurement", *marks, separator="; "))


def _sentence(analysis: Analysis, estimate: LossEstimate) -> str:
    where = joined(*estimate.key)
    nearest = [
        f"{row.label} ({row.entry_rate:,.0f} entries, {show_change(row.finding.ratio)})" for row in estimate.nearest
    ]
    text = (
        f"Estimate{f' on {where}' if where else ''}: at {estimate.rate:,.0f} kernel entries for each CPU-second, "
        f"{estimate.config} probably changes performance by {show_change(estimate.ratio)} against {analysis.baseline}, "
        f"in a range of {phrases.interval(estimate.low, estimate.high)}. That is worked out from "
        f"{estimate.workloads} other workloads, of which the nearest are {joined(*nearest)}."
    )
    if any(row.series.emulated for row in estimate.nearest):
        text += " The machine was emulated, so this says nothing about hardware."
    return phrases.without_serials(analysis, text)
