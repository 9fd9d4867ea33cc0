"""The likely loss of a workload that was not measured, from the rate at which it enters the kernel."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._analysis.machine import recorded_states
from spectrebench._analysis.results import Analysis, Row
from spectrebench._analysis.series import GroupKey
from spectrebench._model.errors import InputError
from spectrebench._model.words import counted, listing
from spectrebench._stats import isotonic
from spectrebench._system.state import State, StoredState, differences, lasting

FEWEST_WORKLOADS = 10
_NEAREST = 3
# The rate explains the losses only where they follow it this closely, and it errs this much less than their mean.
_LEAST_CORRELATION, _MOST_RELATIVE_ERROR = 0.6, 0.75


@dataclass(frozen=True)
class LossEstimate:
    key: GroupKey
    config: str
    rate: float
    ratio: float
    low: float
    high: float
    nearest: list[Row]
    workloads: int


def estimate_losses(analysis: Analysis, rate: float, observed: State | None) -> tuple[list[LossEstimate], list[str]]:
    """An estimate for each group and config that allows one, and why each of the others does not."""
    estimates, refusals = [], []
    for (key, config), rows in _usable_rows(analysis).items():
        try:
            if observed:
                _require_same_machine(rows[0], observed)
            estimates.append(_estimate(analysis, key, rows, rate))
        except InputError as error:
            refusals.append(f"for {config}, {error}")
    if not estimates:
        raise InputError(f"No estimate can be given: {listing(refusals, 3)}.")
    return estimates, refusals


def _usable_rows(analysis: Analysis) -> dict[tuple[GroupKey, str], list[Row]]:
    rows = [row for row in analysis.primary_rows if row.entry_rate > 0 and math.isfinite(row.finding.ratio)]
    if not rows:
        raise InputError(
            "No estimate can be given: no workload's kernel entries were counted. `run` and `experiment` count them "
            "where perf is installed and may read tracepoints."
        )
    by_group, by_host = defaultdict(list), defaultdict(list)
    for row in rows:
        by_group[row.group.key, row.config].append(row)
        without_device = tuple(
            None if column == "device" else cell for column, cell in zip(analysis.by, row.group.key, strict=True)
        )
        by_host[without_device, row.config].append(row)
    # Where no drive has enough workloads by itself, a host's drives are pooled.
    return by_group if max(map(len, by_group.values())) >= FEWEST_WORKLOADS else by_host


def _require_same_machine(row: Row, observed: State) -> None:
    recorded = recorded_states(row.group).get(row.config)
    if recorded is None:
        raise InputError("the measurements do not record their machine, so it cannot be shown to be like this one")
    if recorded.cpu.model != observed.cpu.model:
        raise InputError(f"the observed CPU is {observed.cpu.model}, and the experiment's was {recorded.cpu.model}")
    changes = lasting(differences(StoredState.of(recorded).facts, StoredState.of(observed).facts))
    if differing := [name for name in changes if not name.startswith("process ")]:
        raise InputError(
            f"the observed machine's mitigation state differs from the experiment's, in {listing(differing, 4)}"
        )


def _estimate(analysis: Analysis, key: GroupKey, rows: list[Row], rate: float) -> LossEstimate:
    if len(rows) < FEWEST_WORKLOADS:
        raise InputError(
            f"only {counted(len(rows), 'workload')} had kernel entries counted, and it takes {FEWEST_WORKLOADS}. "
            "Add suites such as kernel and programs"
        )
    log_rates, ratios = np.log([row.entry_rate for row in rows]), np.array([row.finding.ratio for row in rows])
    increasing = bool(np.median(ratios) > 1)  # where the baseline is the protected side
    errors = isotonic.leave_one_out_errors(log_rates, ratios, increasing)
    _require_explained(analysis, rows[0], log_rates, ratios if increasing else -ratios, errors)
    lowest, highest = np.exp([log_rates.min(), log_rates.max()])
    if not lowest * (1 - 1e-9) <= rate <= highest * (1 + 1e-9):
        raise InputError(
            f"the rate of {rate:,.0f} kernel entries for each CPU-second is outside what was measured, "
            f"{lowest:,.0f} to {highest:,.0f}"
        )
    ratio, half_width = isotonic.predict(log_rates, ratios, math.log(rate), increasing), isotonic.half_width(errors)
    nearest = [rows[position] for position in np.argsort(np.abs(log_rates - math.log(rate)))[:_NEAREST]]
    return LossEstimate(
        key, rows[0].config, rate, ratio, max(ratio - half_width, 0), ratio + half_width, nearest, len(rows)
    )


def _require_explained(
    analysis: Analysis, row: Row, log_rates: np.ndarray, changes: np.ndarray, errors: np.ndarray
) -> None:
    states = recorded_states(row.group)
    if analysis.baseline in states and row.config in states:
        ours, theirs = (StoredState.of(states[config]).facts for config in (analysis.baseline, row.config))
        if (differing := differences(ours, theirs)) and all("store_bypass" in name for name in differing):
            raise InputError(
                "the rate does not explain the losses: store-bypass protection "
                "slows programs that never enter the kernel"
            )
    ranks = pd.DataFrame({"rate": log_rates, "change": changes}).rank()
    correlation = ranks["rate"].corr(ranks["change"]) if np.ptp(changes) and np.ptp(log_rates) else 0.0
    error, error_of_guess = errors.mean(), isotonic.errors_of_the_mean(changes).mean()
    if not (correlation >= _LEAST_CORRELATION and error <= _MOST_RELATIVE_ERROR * error_of_guess):
        raise InputError(
            f"the rate does not explain the losses: their rank correlation with it is {correlation:.2f}, and it errs "
            f"by {100 * error:.1f} points where guessing the mean errs by {100 * error_of_guess:.1f}"
        )
