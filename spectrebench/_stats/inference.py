"""From estimates and standard errors to intervals, p-values and verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from spectrebench._model.arrays import Floats
from spectrebench._model.errors import InputError
from spectrebench._model.verdicts import Basis, Reason, Verdict
from spectrebench._stats.borrowing import NO_VARIANCE
from spectrebench._stats.contrast import BASES, Contrast

# Beyond this, a ratio no longer fits in a float.
_LARGEST_LOG_RATIO = 700


@dataclass(frozen=True)
class Thresholds:
    """What counts as no change, and how sure a verdict must be."""

    margin: float
    confidence: float

    def __post_init__(self) -> None:
        if not 0 <= self.margin < 1:
            raise InputError(f"margin is {self.margin}. Give a fraction from 0 to below 1, such as 0.02 for 2%.")
        if not 0.5 <= self.confidence < 1:
            raise InputError(f"confidence is {self.confidence}. Give a fraction from 0.5 to below 1, such as 0.95.")

    @property
    def alpha(self) -> float:
        return 1 - self.confidence


@dataclass(frozen=True, slots=True)
class Estimate:
    """One contrast of one series, before it is judged."""

    log_ratio: float
    standard_error: float
    df: float
    basis: Basis
    n_baseline: int
    n_config: int
    #: Whether some values lay outside the hosts, blocks or boots that were counted.
    partial: bool = False
    #: Why there is no test, where there is none.
    reason: Reason | None = None
    #: What, other than its basis, keeps it from being firm.
    doubt: Reason | None = None
    #: The columns and parameters that differ between the sides, where that is the reason or the doubt.
    differing: tuple[str, ...] = ()

    def without_ratio(self, reason: Reason) -> "Estimate":
        return replace(self, log_ratio=math.nan, standard_error=math.nan, reason=reason)


@dataclass(frozen=True, slots=True)
class Finding:
    """An estimate with its interval, p-values and verdict."""

    estimate: Estimate
    ratio: float
    ci_low: float
    ci_high: float
    p_value: float
    p_adjusted: float
    verdict: Verdict
    reason: Reason | None
    #: How many tests the adjustment allows for.
    family_size: int
    #: The part of the error rate that earlier and later looks at the data leave for this one.
    alpha_share: float

    @property
    def basis(self) -> Basis:
        return self.estimate.basis

    @property
    def is_firm(self) -> bool:
        """Whether it was tested across boots."""
        return self.basis.is_firm and not self.estimate.doubt and self.verdict is not Verdict.UNTESTED

    @property
    def size(self) -> float:
        """How large the change is, as a logarithm. It is the same with the sides swapped."""
        return abs(self.estimate.log_ratio)

    def inverted(self) -> "Finding":
        """The same finding with the sides swapped."""
        estimate = self.estimate
        swapped = replace(
            estimate, log_ratio=-estimate.log_ratio, n_baseline=estimate.n_config, n_config=estimate.n_baseline
        )
        ci_high = 1 / self.ci_low if self.ci_low else math.inf
        verdict = self.verdict.opposite()
        return replace(
            self, estimate=swapped, ratio=1 / self.ratio, ci_low=1 / self.ci_high, ci_high=ci_high, verdict=verdict
        )


def estimates(result: Contrast) -> list[Estimate]:
    """A contrast's arrays as one record for each series."""
    found = []
    columns = (result.estimate, result.variance, result.df, result.basis, result.counts.T, result.partial)
    for log_ratio, variance, df, basis, counts, partial in zip(*(column.tolist() for column in columns), strict=True):
        reason = None
        if BASES[basis] is Basis.SINGLE:
            reason = Reason.ONE_VALUE
        elif variance < NO_VARIANCE:
            reason = Reason.NO_SPREAD
        standard_error = math.nan if reason else math.sqrt(variance)
        n_baseline, n_config = int(counts[0]), int(min(counts[1:], default=0))
        estimate = Estimate(log_ratio, standard_error, df, BASES[basis], n_baseline, n_config, partial, reason)
        if math.isnan(log_ratio):
            estimate = estimate.without_ratio(Reason.ALL_MISSING)
        elif abs(log_ratio) > _LARGEST_LOG_RATIO:
            estimate = estimate.without_ratio(Reason.TOO_FAR_APART)
        found.append(estimate)
    return found


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment. NaN is no test, and does not count."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


@np.errstate(over="ignore")
def judge(
    family: Sequence[Estimate], thresholds: Thresholds, alpha_share: float = 1.0, p_factor: float = 1.0
) -> list[Finding]:
    """Two-sided t-tests, adjusted together as one family. `p_factor` allows for tests outside it."""
    log_ratio = np.array([estimate.log_ratio for estimate in family])
    standard_error = np.array([estimate.standard_error for estimate in family])
    df = np.where(np.isnan(standard_error), 1, [estimate.df for estimate in family])
    half_width = stdtrit(df, 1 - thresholds.alpha * alpha_share / 2) * standard_error
    p_values = 2 * stdtr(df, -np.abs(log_ratio / standard_error))
    adjusted = holm((p_values * p_factor / alpha_share).clip(max=1))
    family_size = int(np.count_nonzero(~np.isnan(p_values)))
    ratios = np.exp([log_ratio, log_ratio - half_width, log_ratio + half_width])
    findings = []
    for estimate, figures in zip(family, np.vstack([ratios, p_values, adjusted]).T.tolist(), strict=True):
        ratio, ci_low, ci_high, p_value, p_adjusted = figures
        verdict = _verdict(ci_low, ci_high, p_adjusted, thresholds)
        reason = estimate.reason or estimate.doubt
        if not reason and verdict is Verdict.INCONCLUSIVE and not ci_low <= 1 <= ci_high:
            reason = Reason.MANY_TESTS
        findings.append(
            Finding(
                estimate=estimate,
                ratio=ratio,
                ci_low=ci_low,
                ci_high=ci_high,
                p_value=p_value,
                p_adjusted=p_adjusted,
                verdict=verdict if estimate.basis.is_firm and not estimate.doubt else verdict.provisional(),
                reason=reason,
                family_size=family_size,
                alpha_share=alpha_share,
            )
        )
    return findings


def _verdict(ci_low: float, ci_high: float, p_adjusted: float, thresholds: Thresholds) -> Verdict:
    if math.isnan(p_adjusted):
        return Verdict.UNTESTED
    if ci_low >= 1 - thresholds.margin and ci_high <= 1 + thresholds.margin:
        return Verdict.EQUIVALENT
    if p_adjusted >= thresholds.alpha:
        return Verdict.INCONCLUSIVE
    return Verdict.SLOWER if ci_high < 1 else Verdict.FASTER
