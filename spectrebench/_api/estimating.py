"""Estimating the cost for a live service, with no reboot."""

import math

import pandas as pd

from spectrebench._analysis.estimate import estimate_losses
from spectrebench._api.comparison import Comparison, analysis_of
from spectrebench._measuring.observing import observe_rate
from spectrebench._model.errors import InputError, warn
from spectrebench._present import estimates
from spectrebench._targets.local import LocalTarget
from spectrebench._targets.ssh import SshTarget


def estimate(
    result: Comparison,
    *,
    pid: int | None = None,
    command: str | None = None,
    rate: float | None = None,
    seconds: float = 10,
    ssh: str | None = None,
) -> pd.DataFrame:
    """Estimate what the mitigations cost something that was not measured, from how often it enters the kernel.

    With none of `pid`, `command` and `rate`, the whole machine is observed. Observing only reads.

    Parameters
    ----------
    result : Comparison
        Your own experiment, with ten or more workloads whose kernel entries were counted.
    pid : int, optional
        Observe this process and its descendants.
    command : str, optional
        Run this shell command, and observe it. It is stopped after `seconds`.
    rate : float, optional
        System calls, context switches and page faults for each CPU-second, so that nothing is observed.
    seconds : float, default 10
        How long to observe.
    ssh : str, optional
        Observe on this server.

    Returns
    -------
    pandas.DataFrame
        A row for each group and config: the `rate`, the likely `ratio` with its range from `low` to `high`, and the
        `nearest` measured workloads. Its `attrs["sentence"]` says the same in words.

    Raises
    ------
    SpectrebenchError
        Where there are too few workloads, the rate is outside what was measured or does not explain the losses,
        or the observed machine is unlike the experiment's.

    Examples
    --------
    >>> store = sb.articles.example_store()
    >>> result = sb.compare(store, "nopti+noretpoline", config="pti+retpoline", by="host")
    >>> sb.estimate(result, rate=10_000).columns.tolist()
    ['host', 'config', 'rate', 'ratio', 'low', 'high', 'nearest']
    """
    if [pid, command, rate].count(None) < 2 or (rate is not None and ssh is not None):
        raise InputError("Give only one of pid, command and rate. A rate observes nothing, so it takes no ssh either.")
    if not 0.1 <= seconds <= 86400 or not (rate is None or 0 < rate < math.inf):
        raise InputError("seconds must be from 0.1 to a day, and a rate must be a positive number.")
    analysis, observed = analysis_of(result), None
    if rate is None:
        target = LocalTarget() if ssh is None else SshTarget(ssh)
        observed, rate = target.probe(), observe_rate(target, pid, command, seconds)
    found, refusals = estimate_losses(analysis, rate, observed)
    for refusal in dict.fromkeys(refusals):
        warn(f"No estimate {refusal}.")
    return estimates.frame(analysis, found)
