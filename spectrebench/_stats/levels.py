"""Each config's own value with its interval, on the same bases as a comparison."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from spectrebench._errors import InputError
from spectrebench._frames import factorize
from spectrebench._schema import Row
from spectrebench._stats.analysis import DEFAULT_BY, prepared, provenance
from spectrebench._stats.contrast import BASES, Contrast, contrast
from spectrebench._stats.groups import Group, find_groups
from spectrebench._stats.series import Series
from spectrebench._stats.summary import summarise
from spectrebench._text import listing

CONFIDENCE = 0.95


def one_metric(measurements: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """The usable values of `metric`, or of the primary metrics, which must share a unit."""
    frame = prepared(measurements, None)
    chosen = frame[(frame["metric"] == metric if metric else frame["primary"].astype(bool)) & frame["value"].notna()]
    if chosen.empty or len(chosen[["unit", "higher_is_better"]].drop_duplicates()) > 1:
        problem = f"There is no value of {metric}" if chosen.empty else "These values have different units"
        raise InputError(f"{problem}. Choose one metric from: {listing(frame['metric'].unique(), 12)}.")
    return chosen.assign(primary=True, control=False).reset_index(drop=True)


def levels(frame: pd.DataFrame, overall: bool = False) -> pd.DataFrame:
    """A row for each group, config and workload; or with `overall`, the geometric mean of those that all share."""
    names = factorize(frame, "config")[1]
    rows = []
    for group in find_groups(frame, DEFAULT_BY):
        configs = np.unique(group.panel.turns.config).tolist()
        shared = np.all([group.marked(group.attempted, config) for config in configs], axis=0)
        for config in configs:
            if overall:
                parts = [
                    (summary.name or "", summary.result, 0, [group.series[place] for place in summary.members])
                    for summary in summarise(group, {config: 1.0}, shared)
                ]
            else:
                result = contrast(group.panel, {config: 1.0})
                usable = np.flatnonzero(result.units[0] * ~group.marked(group.impossible, config)).tolist()
                parts = [(group.series[place].label, result, place, [group.series[place]]) for place in usable]
            rows += [_level(group, *part) | {"config": str(names[config])} for part in parts]
    if not rows:
        raise InputError("There is nothing to draw: no workload has positive values under every config.")
    return pd.DataFrame(rows)


@np.errstate(over="ignore")
def _level(group: Group, label: str, result: Contrast, place: int, series: list[Series]) -> Row:
    kind = series[0].kinds[0]
    centre = result.estimate[place] * (1 if kind["higher_is_better"] else -1)
    reach = stdtrit(result.freedom[place], (1 + CONFIDENCE) / 2) * result.error[place]
    return {
        **group.key,
        **provenance(series),
        "workload": label,
        "value": np.exp(centre),
        "ci_low": np.exp(centre - reach),
        "ci_high": np.exp(centre + reach),
        "basis": BASES[result.basis[place]],
        "unit": kind["unit"],
        "higher_is_better": kind["higher_is_better"],
    }
