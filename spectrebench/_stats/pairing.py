"""Which samples may be compared in pairs."""

import numpy as np

from spectrebench._model.arrays import Bools, Ints
from spectrebench._stats.panel import Samples


def pair_labels(samples: Samples, configs: list[int]) -> Ints:
    """For each sample on one host, the block or shared boot that pairs it with every other config, or 0."""
    shares_boot = _under_all(samples, samples.boot, configs)
    # Blocks inside a boot that only one side had all share that boot's luck, so they are no units of evidence.
    block = np.where(_boot_spans_blocks(samples) & ~shares_boot, 0, samples.block)
    boot = np.where(shares_boot, samples.boot + samples.block.max(initial=0), 0)
    labels = np.where(block > 0, block, boot)
    return np.where(_under_all(samples, labels, configs), labels, 0)


def _under_all(samples: Samples, labels: Ints, configs: list[int]) -> Bools:
    everywhere = labels > 0
    for config in configs:
        everywhere &= np.isin(labels, labels[samples.config == config])
    return everywhere


def _boot_spans_blocks(samples: Samples) -> Bools:
    identified = (samples.boot > 0) & (samples.block > 0)
    side_and_boot = samples.config * (samples.boot.max(initial=0) + 1) + samples.boot
    boots, block_counts = np.unique(side_and_boot[identified], return_counts=True)
    return identified & np.isin(side_and_boot, boots[block_counts > 1])
