"""Charts. Each takes measurements or a comparison and an optional `ax`, draws, and returns the axes.

None changes matplotlib's global style. `before_after` and `largest_drop` return tables.
"""

from spectrebench.plots._absolute import bars, boots, diskmark, geomeans, history
from spectrebench.plots._causes import interaction, shares
from spectrebench.plots._relative import heatmap, ratios, relative, synthetic_vs_application
from spectrebench.plots._tables import before_after, largest_drop

__all__ = [
    "bars",
    "before_after",
    "boots",
    "diskmark",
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
