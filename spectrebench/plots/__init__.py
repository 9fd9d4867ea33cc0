"""Charts. Each takes measurements or a comparison and an optional `ax`, draws, and returns the axes.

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
from spectrebench._history.plot import history

__all__ = [
    "bars",
    "before_after",
    "boots",
    "diskmark",
    "entry_rate",
    "geomeans",
    "heatmap",
    "history",
    "interaction",
    "largest_drop",
    "ratios",
    "relative",
    "shares",
    "synthetic_vs_application",
]
