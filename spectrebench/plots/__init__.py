"""Charts. Each takes a store, measurements or a comparison, and an optional `ax`, draws, and returns the axes.

None changes matplotlib's global style. `before_after` and `largest_drop` return tables.
"""

from spectrebench._compare.plots.of_comparisons import (
    before_after,
    entry_rate,
    heatmap,
    interaction,
    largest_drop,
    ratios,
    relative,
    shares,
    synthetic_vs_application,
)
from spectrebench._compare.plots.of_measurements import bars, boots, diskmark, geomeans
from spectrebench._compare.plots.of_storage import depth_curve, latency_curve, over_time, percentiles
from spectrebench._history.plot import history

__all__ = [
    "bars",
    "before_after",
    "boots",
    "depth_curve",
    "diskmark",
    "entry_rate",
    "geomeans",
    "heatmap",
    "history",
    "interaction",
    "largest_drop",
    "latency_curve",
    "over_time",
    "percentiles",
    "ratios",
    "relative",
    "shares",
    "synthetic_vs_application",
]
