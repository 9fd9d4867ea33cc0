"""The articles' tables."""

import pandas as pd

from spectrebench._comparison import Comparison
from spectrebench._stats.wording import interval, marks, workload_label
from spectrebench._units import show_change, show_quantity
from spectrebench.plots import _style as style


def before_after(result: Comparison) -> pd.DataFrame:
    """Each workload's value before and after, with the change in performance, as text."""
    table = result.table[result.table["primary"]]
    rows = [
        {
            "where": place,
            "workload": workload_label(row),
            "config": row["config"],
            "before": show_quantity(row["value_baseline"], row["unit"]),
            "after": show_quantity(row["value_config"], row["unit"]),
            "change": show_change(row["ratio"]),
            "interval": interval(row),
            "verdict": row["verdict"],
        }
        for row, place in zip(table.to_dict("records"), style.places(table, result.by), strict=True)
    ]
    frame = pd.DataFrame(rows)
    return frame.loc[:, (frame != "").any()].rename_axis(columns="; ".join(marks(table)) or None)


def largest_drop(result: Comparison, by: str = "device") -> pd.DataFrame:
    """The worst drive's change in overall performance, by kind of test and by a column such as interface."""
    summary = result.summary_by([by, "kind"])
    worst = summary.assign(
        worst=summary["worst_device_ratio"].fillna(summary["ratio"]), **{by: summary[by].fillna("unknown")}
    )
    table = worst.groupby(["config", "kind", by])["worst"].min().unstack(by).map(show_change)
    return table.rename_axis(columns="; ".join(marks(summary)) or None)
