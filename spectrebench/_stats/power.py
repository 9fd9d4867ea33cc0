"""How large a change some data could show, and how much data a change takes."""

import bisect
import math
from functools import lru_cache

from scipy.special import nctdtrit, stdtrit

from spectrebench._model.verdicts import Basis
from spectrebench._stats.inference import Estimate

MOST_UNITS = 100_000


@lru_cache(maxsize=4096)
def _standard_errors_needed(pilot_df: float, df: float, alpha: float, power: float) -> float:
    """How many standard errors an effect must span, given that the noise is itself only estimated."""
    return float(nctdtrit(pilot_df, stdtrit(df, 1 - alpha / 2), power))


def units_in_hand(estimate: Estimate) -> float:
    """The boots, blocks or hosts a side behind an estimate. All repeats of one boot count as one."""
    if not estimate.basis.is_firm:
        return 1
    return 2 / (1 / estimate.n_baseline + 1 / estimate.n_config)


def detectable(estimate: Estimate, alpha: float, power: float, units: int | None = None) -> float:
    """The smallest log ratio that the data in hand, or `units` a side, would show with this power."""
    pilot_df = round(estimate.df, 1)
    if units is None:
        return _standard_errors_needed(pilot_df, pilot_df, alpha, power) * estimate.standard_error
    sides = 1 if estimate.basis in (Basis.HOSTS, Basis.BLOCKS) else 2
    standard_error = estimate.standard_error * math.sqrt(units_in_hand(estimate) / units)
    return _standard_errors_needed(pilot_df, sides * (units - 1), alpha, power) * standard_error


def units_needed(estimate: Estimate, log_ratio: float, alpha: float, power: float) -> int:
    """The boots, blocks or hosts a side that show `log_ratio` with this power, up to `MOST_UNITS`."""

    def enough(units: int) -> bool:
        return detectable(estimate, alpha, power, units) <= abs(log_ratio)

    return bisect.bisect_left(range(MOST_UNITS), True, lo=2, key=enough)
