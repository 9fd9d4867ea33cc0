"""Steps in a series that nothing recorded announces. ruptures proposes them, and a t-test then judges each."""

import numpy as np

from spectrebench._model.arrays import Floats

#: A new level must last this many nights to count as one.
SHORTEST_LEVEL = 3
# Times the logarithm of the length. It only has to be generous enough to propose every real step.
_PENALTY = 2.5
_MAD_TO_DEVIATION = 1.4826


def propose_steps(values: Floats) -> list[int]:
    """The positions in one series, which has no gaps, at which a new level may begin."""
    if len(values) < 2 * SHORTEST_LEVEL:
        return []
    # Differences between neighbours show the noise, and a few steps hardly move their median.
    differences = np.abs(np.diff(values))
    noise = (_MAD_TO_DEVIATION * np.median(differences) or differences.mean()) / np.sqrt(2)
    if not noise:
        return []
    import ruptures

    search = ruptures.KernelCPD(kernel="linear", min_size=SHORTEST_LEVEL).fit((values - values.mean()) / noise)
    return [int(position) for position in search.predict(pen=_PENALTY * np.log(len(values)))[:-1]]


def lag_one_correlation(residuals: Floats) -> float:
    """How much each night follows the one before, over a series x night array with gaps."""
    products = residuals[:, 1:] * residuals[:, :-1]
    if np.count_nonzero(~np.isnan(products)) < 2 or not np.nansum(residuals**2):
        return 0.0
    return float(np.nanmean(products) / np.nanmean(residuals**2))
