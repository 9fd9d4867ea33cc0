"""Simulated studies with a known truth, for the simulation and the tests."""

import numpy as np
import pandas as pd

BOOT_LUCK, WORKLOAD_LUCK, REPEAT_NOISE = 0.03, 0.015, 0.01
NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape) / np.sqrt(3),
    # A boot is now and then much slower, and never much faster.
    "skewed": lambda rng, shape: 1 - rng.exponential(size=shape),
}


def simulate(rng, ratios, boots, *, trials=1, workloads=4, repeats=2, noise="normal", blocks=False, drift=0, missing=0):
    """Independent trials in which each config has its true ratio. A boot's workloads share its luck.

    `boots` is a count, or one for each config. `drift` is the loss from the first boot to the last,
    and `missing` the chance that a boot lacks a workload.
    """
    counts = np.broadcast_to(boots, len(ratios))
    config = np.repeat(np.arange(len(ratios)), counts)
    number = np.concatenate([np.arange(count) for count in counts])
    moment = (rng.random((trials, len(config))) + number * blocks).argsort(axis=1).argsort(axis=1) / len(config)
    draw = NOISES[noise]
    shape = (trials, len(config), workloads, repeats)
    logs = (
        (np.log(list(ratios.values()))[config] - drift * moment + BOOT_LUCK * draw(rng, shape[:2]))[..., None, None]
        + (np.arange(workloads) % 7 + WORKLOAD_LUCK * draw(rng, shape[:3]))[..., None]
        + REPEAT_NOISE * draw(rng, shape)
    )
    trial, boot, workload, repeat = (axis.ravel() for axis in np.indices(shape))

    def named(codes, names):
        return pd.Categorical.from_codes(codes, list(names))

    frame = pd.DataFrame(
        {
            "trial": trial,
            "config": named(config[boot], ratios),
            "boot": named(boot, (f"boot{one}" for one in range(len(config)))),
            "block": named(number[boot], (f"block{one}" for one in range(counts.max()))) if blocks else None,
            "workload": named(workload, (f"w{one}" for one in range(workloads))),
            "repeat": repeat,
            "value": 1e6 * np.exp(logs.ravel()),
            "unit": "B/s",
            "suite": "simulated",
            "origin": "simulated",
        }
    )
    return frame[(rng.random(shape[:3]) >= missing)[trial, boot, workload]].reset_index(drop=True)
