"""The articles' tables."""

from collections.abc import Sequence

import pandas as pd

from spectrebench._compare.charts import frames
from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import ShownRow, View
from spectrebench._model.units import show_change, show_quantity


def before_after(view: View) -> pd.DataFrame:
    rows = view.primary_tests
    frame = pd.DataFrame(
        {
            "where": place,
            "workload": f"{row.name} [control]" if row.is_control else row.name,
            "config": row.config,
            "before": show_quantity(row.values[0], row.unit, row.metric),
            "after": show_quantity(row.values[1], row.unit, row.metric),
            "change": show_change(row.finding.ratio),
            "interval": phrases.interval(row.finding),
            "verdict": row.finding.verdict.value,
        }
        for row, place in zip(rows, frames.telling_parts(row.place for row in rows), strict=True)
    )
    return frame.loc[:, (frame != "").any()].rename_axis(columns="; ".join(phrases.marks(rows)) or None)


def largest_drop(view: View, means: Sequence[ShownRow], worst_ratios: Sequence[float], by: str) -> pd.DataFrame:
    """The table of each config's largest drop on any drive.

    `means` are grouped by the column `by` and by the kind of work. Each has the ratio of its worst drive.
    """
    frame = pd.DataFrame(
        {
            "config": row.config,
            "kind": row.place.part("kind"),
            "heading": row.place.part(by) or "unknown",
            "worst": ratio,
        }
        for row, ratio in zip(means, worst_ratios, strict=True)
    )
    table = frame.groupby(["config", "kind", "heading"])["worst"].min().unstack("heading")
    table = table.reindex([config for config in view.configs if config in set(frame["config"])], level="config")
    texts = table.map(lambda ratio: show_change(ratio) or "not run")
    return texts.rename_axis(columns="; ".join(phrases.marks(means)) or None)
