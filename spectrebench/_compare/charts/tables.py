"""The articles' tables."""

import pandas as pd

from spectrebench._compare import frames
from spectrebench._compare.charts import style
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.view import phrases
from spectrebench._model.units import show_change, show_quantity


def before_after(analysis: Analysis) -> pd.DataFrame:
    rows = analysis.primary_rows
    groups = pd.DataFrame([row.group.key for row in rows], columns=list(analysis.by))
    frame = pd.DataFrame(
        {
            "where": place,
            "workload": phrases.row_name(row),
            "config": row.config,
            "before": show_quantity(row.value_baseline, row.series.unit, row.series.metric),
            "after": show_quantity(row.value_config, row.series.unit, row.series.metric),
            "change": show_change(row.finding.ratio),
            "interval": phrases.interval(row.finding.ci_low, row.finding.ci_high),
            "verdict": row.finding.verdict.value,
        }
        for row, place in zip(rows, style.places(groups, analysis.by), strict=True)
    )
    return frame.loc[:, (frame != "").any()].rename_axis(columns="; ".join(phrases.marks(rows)) or None)


def largest_drop(regrouped: Analysis, by: str) -> pd.DataFrame:
    """`regrouped` is grouped by the column `by`, and by the kind of work."""
    summary = frames.summary(regrouped)
    summary[by] = summary[by].fillna("unknown")
    summary["worst"] = summary["worst_device_ratio"].fillna(summary["ratio"])
    table = summary.groupby(["config", "kind", by])["worst"].min().unstack(by)
    return table.map(lambda ratio: show_change(ratio) or "not run").rename_axis(
        columns="; ".join(phrases.frame_marks(summary)) or None
    )
