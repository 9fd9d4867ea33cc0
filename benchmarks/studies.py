"""Simulated studies with a known truth, for the simulation and the tests."""

import numpy as np
import pandas as pd

BOOT_LUCK, WORKLOAD_LUCK, REPEAT_NOISE = 0.03, 0.015, 0.01
NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape) / np.sqrt(3),
    # A boot is now and then much slower, and never much faster.
    "skewed": lambda rng, shape: 1 - rng.exponential(size=shape),
    # Each boot lands in one of two speeds, as when memory is laid out in one of two ways.
    "two modes": lambda rng, shape: rng.choice([-1, 1], shape) + 0.1 * rng.normal(size=shape),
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


def study(rng, ratios, boots, *, trials=1, shared=0.02, own=0.02, blocks=False, prefix=""):
    """Like `simulate`, with one value a boot, and a true ratio for each config and workload.

    `shared` is the noise that a boot's workloads share. `own` is each one's own: a number, one for each workload,
    or a column with one for each config.
    """
    truth = np.log(np.array([np.atleast_1d(ratio) for ratio in ratios.values()]))
    shape = (trials, boots, *truth.shape)
    logs = truth + shared * rng.normal(size=(*shape[:3], 1)) + np.asarray(own) * rng.normal(size=shape)
    trial, number, config, workload = (axis.ravel() for axis in np.indices(shape))
    boot_names = [f"{prefix}{name}/{one}" for name in ratios for one in range(boots)]
    return pd.DataFrame(
        {
            "trial": trial,
            "config": np.array(list(ratios))[config],
            "boot": np.array(boot_names)[config * boots + number],
            "block": np.array([f"{prefix}block{one}" for one in range(boots)])[number] if blocks else None,
            "workload": np.array([f"w{one}" for one in range(shape[3])])[workload],
            "value": 1e6 * np.exp(logs.ravel()),
            "unit": "B/s",
            "suite": "simulated",
            "origin": "simulated",
        }
    )


def nights(rng, levels, kernels, correlation=0.0, workloads=5, wild=0):
    """One machine's history, with a boot a night. Noise is 1% shared by a night, and 1% each workload's own.

    The shared part follows the night before by `correlation`. So many nights before the last are `wild`,
    and lose 30 to 60%.
    """
    luck = 0.01 * rng.normal(size=len(levels))
    for night in range(1, len(luck)):
        luck[night] = correlation * luck[night - 1] + np.sqrt(1 - correlation**2) * luck[night]
    if wild:
        luck[rng.choice(len(levels) - 1, wild, replace=False)] += np.log(rng.uniform(0.4, 0.7, wild))
    night, workload = (axis.ravel() for axis in np.indices((len(levels), workloads)))
    return pd.DataFrame(
        {
            "config": "nightly",
            "host": "server",
            "time": pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(night, "D"),
            "boot": [f"boot{one}" for one in night],
            "kernel": np.array(kernels)[night],
            "workload": [f"w{one}" for one in workload],
            "value": 1e6 * np.array(levels)[night] * np.exp(luck[night] + 0.01 * rng.normal(size=len(night))),
            "unit": "B/s",
            "origin": "simulated",
        }
    )


def nightly_job(rng, count, loss=None, luck=0.01, correlation=0.0, wild=0.0, is_shared=False):
    """The job of docs/guides/ci.md: 17 tests with 2% to 5% of noise, and a new kernel about once a month.

    `loss` has the first test's level on the last nights. A boot's `luck` is each test's own, unless it `is_shared`.
    Each night's noise follows the last by `correlation`. On a `wild` share of the nights, every test loses 30 to 60%.
    """
    tests = 17
    boots = np.cumsum(rng.random(count) < 1 / 30)
    noise = rng.normal(size=(count, tests))
    for night in range(1, count):
        noise[night] = correlation * noise[night - 1] + np.sqrt(1 - correlation**2) * noise[night]
    logs = (
        noise * rng.uniform(0.02, 0.05, tests)
        + luck * rng.normal(size=(boots[-1] + 1, 1 if is_shared else tests))[boots]
    )
    logs += np.where(rng.random(count) < wild, np.log(rng.uniform(0.4, 0.7, count)), 0)[:, None]
    if loss is not None:
        logs[-len(loss) :, 0] += np.log(loss)
    night, test = (axis.ravel() for axis in np.indices(logs.shape))
    return pd.DataFrame(
        {
            "config": "nightly",
            "host": "server",
            "time": pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(night, "D"),
            "boot": [f"boot{one}" for one in boots[night]],
            "kernel": [f"6.{one}" for one in boots[night]],
            "workload": [f"w{one}" for one in test],
            "value": 1e6 * np.exp(logs.ravel()),
            "unit": "B/s",
            "origin": "simulated",
        }
    )
