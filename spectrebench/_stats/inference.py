"""From estimates and standard errors to intervals, p-values and verdicts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from spectrebench._errors import InputError
from spectrebench._frames import Floats
from spectrebench._schema import Row
from spectrebench._stats.contrast import BASES, Contrast

RESULT_COLUMNS = [
    *("ratio", "ci_low", "ci_high", "p_value", "p_adjusted", "verdict", "basis", "n_baseline", "n_config"),
    "reason",
]
# Below this, a spread is only rounding in the logarithms.
_NO_SPREAD = 1e-12


@dataclass(frozen=True)
class Thresholds:
    margin: float
    confidence: float

    def __post_init__(self) -> None:
        if not 0 <= self.margin < 1:
            raise InputError(f"margin is {self.margin}. Give a fraction from 0 to below 1, such as 0.02 for 2%.")
        if not 0.5 <= self.confidence < 1:
            raise InputError(f"confidence is {self.confidence}. Give a fraction from 0.5 to below 1, such as 0.95.")


def evidence(result: Contrast) -> list[Row]:
    """What `judge` needs of each series."""
    columns = {
        "estimate": result.estimate.tolist(),
        "error": result.error.tolist(),
        "freedom": result.freedom.tolist(),
        "basis": [BASES[basis] for basis in result.basis],
        "n_baseline": result.units[0].astype(int).tolist(),
        "n_config": result.units[1:].min(axis=0).astype(int).tolist(),
        "partial": result.partial.tolist(),
        "reason": [None] * len(result.basis),
    }
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment. NaN is no test, and does not count."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


@np.errstate(over="ignore")
def judge(frame: pd.DataFrame, thresholds: Thresholds, family: str | None = None) -> pd.DataFrame:
    """Add the result columns to rows of `evidence`, which also carry their `alpha_share`."""
    estimate, error, share = (frame[name].to_numpy(float) for name in ("estimate", "error", "alpha_share"))
    flat = error < _NO_SPREAD
    error = np.where(flat | np.isnan(estimate), np.nan, error)
    freedom = np.where(np.isnan(error), 1, frame["freedom"].to_numpy(float))
    alpha = 1 - thresholds.confidence
    reach = stdtrit(freedom, 1 - alpha * share / 2) * error
    low, high = np.exp(estimate - reach), np.exp(estimate + reach)
    p_value = 2 * stdtr(freedom, -np.abs(estimate / error))
    adjusted = np.full(len(frame), np.nan)
    families = frame[family].to_numpy() if family else np.zeros(len(frame))
    for name in set(families.tolist()):
        adjusted[families == name] = holm((p_value / share).clip(max=1)[families == name])

    within_margin = (low >= 1 - thresholds.margin) & (high <= 1 + thresholds.margin)
    found = np.where(within_margin, "equivalent", np.where(estimate < 0, "slower", "faster")).astype(object)
    found = np.where(frame["basis"] == "repeats", "looks " + found, found)
    verdict = np.select([np.isnan(p_value), within_margin | (adjusted < alpha)], ["untested", found], "inconclusive")
    reason = frame["reason"].astype(object)
    reason = reason.mask(reason.isna() & (frame["basis"] == "single"), "a side has only one value")
    reason = reason.mask(reason.isna() & flat, "the values do not vary, so their noise is unknown")
    return frame.assign(
        ratio=np.exp(estimate),
        ci_low=low,
        ci_high=high,
        p_value=p_value,
        p_adjusted=adjusted,
        verdict=verdict,
        reason=reason,
        error=error,
    )
