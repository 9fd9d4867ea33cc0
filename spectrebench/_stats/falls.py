"""Whether a speed clearly falls over time, as a drive's does when its cache is full or it grows hot."""

from collections.abc import Sequence

import numpy as np

#: The least loss that counts. With under `_FEW` values, noise alone gives that too often, and it takes more.
CLEAR_LOSS, _CLEAR_LOSS_OF_FEW, _FEW = 0.25, 0.4, 5
# A slowing drive only goes down, so its rises are noise. The fall must be this many times the largest of them.
_TIMES_THE_NOISE = 4
_MOST_STRETCHES = 8


def fall_in(speeds: Sequence[float]) -> float:
    """The share of its first speed that is lost by the end. 0 unless that is a clear fall.

    The last two values must both be low, so that one slow moment is no fall. A long series is first cut into
    stretches, each of which counts by its median.
    """
    if len(speeds) < 3 or not max(speeds) > 0:
        return 0.0
    stretches = np.array_split(np.asarray(speeds, float), min(len(speeds), _MOST_STRETCHES))
    logs = np.log(np.maximum([np.median(stretch) for stretch in stretches], 1e-6 * max(speeds)))
    fall, noise = logs[0] - logs[-2:].max(), np.diff(logs).max()
    least = -np.log1p(-(CLEAR_LOSS if len(speeds) >= _FEW else _CLEAR_LOSS_OF_FEW))
    return float(-np.expm1(logs[-1] - logs[0])) if fall >= max(least, _TIMES_THE_NOISE * noise) else 0.0
