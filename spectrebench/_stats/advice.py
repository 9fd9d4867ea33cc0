"""How noisy the data is, what it could have shown, and how much more it takes."""

import math
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import nctdtrit, stdtrit

from spectrebench._errors import InputError
from spectrebench._frames import Floats
from spectrebench._schema import Row
from spectrebench._stats.analysis import Analysis
from spectrebench._stats.factors import ALL_WORKLOADS
from spectrebench._stats.groups import Group
from spectrebench._stats.panel import Panel, moments

COLUMNS = [
    *("config", "workload", "summary", "basis", "between_boots", "within_boot", "detectable"),
    *("needed", "at_least", "repeats", "seconds"),
]
_MOST_UNITS = 100_000


def advise(analysis: Analysis, effect: float, power: float, boot_seconds: float, rows: bool = True) -> pd.DataFrame:
    if not (0 < effect < 1 and 0.5 <= power < 1):
        raise InputError("effect and power are fractions: such as effect=0.02 for 2%, and power from 0.5 to below 1.")
    primary = analysis.table[analysis.table["primary"] & rows]
    found = []
    for frame, is_summary in ((analysis.summary, True), (primary, False)):
        # Holm's adjustment asks this much of a family's smallest p-value.
        alpha = (1 - analysis.thresholds.confidence) / max(len(frame), 1)
        for row in frame.to_dict("records"):
            own: Row = {str(name): cell for name, cell in row.items()}
            group = analysis.groups[own["group"]]
            label = ALL_WORKLOADS if is_summary else group.series[own["members"][0]].label
            own |= {"workload": label, "summary": is_summary} | _needs(own, effect, alpha, power)
            sides = [
                _part(group, own["members"], analysis.configs[name]) for name in (analysis.baseline, own["config"])
            ]
            counts = np.concatenate([side.count[side.count > 0] for side in sides])
            own["repeats"] = math.ceil(np.median(counts)) if counts.size else 1
            pass_seconds = _pass_seconds(group, own["members"])
            own["seconds"] = 2 * own["needed"] * (own["repeats"] * pass_seconds + boot_seconds)
            found.append(own | ({} if is_summary else _variation(sides)))
    columns = list(dict.fromkeys([*analysis.by, *COLUMNS]))
    return pd.DataFrame(found, columns=columns)


def _part(group: Group, members: list[int], config: int) -> Panel:
    return group.panel.select(np.array(members), np.flatnonzero(group.panel.turns.config == config))


@lru_cache(maxsize=4096)
def _errors_needed(pilot_freedom: float, freedom: float, alpha: float, power: float) -> float:
    """How many standard errors an effect must span, given that the noise is itself only estimated."""
    return float(nctdtrit(pilot_freedom, stdtrit(freedom, 1 - alpha / 2), power))


def _needs(row: Row, effect: float, alpha: float, power: float) -> Row:
    provisional = row["basis"] in ("repeats", "single")
    if math.isnan(row["error"]):
        return {"detectable": math.nan, "needed": 2, "at_least": True}
    pilot = round(row["freedom"], 1)
    have = 1 if provisional else 2 / (1 / row["n_baseline"] + 1 / row["n_config"])
    spread = row["error"] * math.sqrt(have)
    sides = 1 if row["basis"] in ("hosts", "blocks") else 2

    def enough(units: int) -> bool:
        reach = _errors_needed(pilot, sides * (units - 1), alpha, power) * spread / math.sqrt(units)
        return bool(reach <= -math.log1p(-effect))

    low, high = 1, _MOST_UNITS
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    smallest = _errors_needed(pilot, pilot, alpha * row["alpha_share"], power) * row["error"]
    return {
        "detectable": -math.expm1(-smallest),
        "needed": high,
        "at_least": provisional or high == _MOST_UNITS,
    }


@np.errstate(invalid="ignore", divide="ignore")
def _variation(sides: list[Panel]) -> Row:
    """Standard deviations, as fractions, by the method of moments."""
    counts: Floats = np.concatenate([side.count[side.count > 0] for side in sides])
    within = sum(side.squares.sum() for side in sides) / (counts - 1).sum()
    boots, _, variances = np.array([moments(side.mean[0, side.turns.boot > 0]) for side in sides]).T
    total = np.nansum(variances * (boots - 1)) / (boots - 1).clip(min=0).sum()
    between = total - np.nan_to_num(within) * (1 / counts).sum() / len(counts)
    return {"between_boots": float(np.sqrt(np.maximum(between, 0))), "within_boot": float(np.sqrt(within))}


def _pass_seconds(group: Group, members: list[int]) -> float:
    """How long one repeat of these series takes, where the runs recorded it."""
    if "elapsed" not in group.frame:
        return math.nan
    chosen = np.isin(group.series_of, members)
    elapsed = pd.to_numeric(group.frame["elapsed"].take(group.rows[chosen]), errors="coerce")
    return float(elapsed.groupby(group.series_of[chosen]).mean().sum(skipna=False))
