"""The rule for stopping early: a few planned looks, each with its own share of the error rate."""

from collections.abc import Mapping
from typing import Any

# At what fraction of the blocks to look, and the share of the error rate that the look may spend.
_LOOKS = ((0.2, 0.1), (0.4, 0.35), (0.7, 0.1), (1.0, 0.45))
_FEWEST_BLOCKS = 3
DECIDED = frozenset({"slower", "faster", "equivalent"})


def plan_looks(blocks: int) -> dict[int, float]:
    """Each look's block count and share. The shares sum to 1, so false alarms stay within the level."""
    looks: dict[int, float] = {}
    unspent = 0.0
    for fraction, share in _LOOKS:
        unspent += share
        after = round(fraction * blocks)
        if after >= _FEWEST_BLOCKS or after == blocks:
            looks[after] = round(looks.get(after, 0) + unspent, 6)
            unspent = 0.0
    return looks


def alpha_share(study: Mapping[str, Any], blocks: int) -> float:
    """The share that holds for a stored study after so many blocks. Between looks, the smallest."""
    looks: dict[str, float] = study.get("looks") or {}
    return looks.get(str(blocks), min(looks.values(), default=1.0))
