"""Array types, and dense numbering."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def renumber(keys: Ints) -> tuple[Ints, Ints]:
    """Number small, non-negative keys in order of first appearance.

    Returns each key's number, and each number's first position.
    """
    if keys.max(initial=0) > 4 * len(keys) + 1000:
        keys = np.unique(keys, return_inverse=True)[1]
    # Equal keys usually come in stretches, and only the start of a stretch can be a first appearance.
    starts = np.flatnonzero(np.concatenate([keys[:1] >= 0, keys[1:] != keys[:-1]]))[::-1]
    lookup = np.full(keys.max(initial=0) + 1, -1)
    lookup[keys[starts]] = starts  # written backwards, so the earliest stays
    first = np.sort(lookup[lookup >= 0])
    lookup[keys[first]] = np.arange(len(first))
    return lookup[keys], first
