"""Checks the method by seeded simulation, through the product's own code. Exits 1 if a promise fails.

Many trials go through one analysis as its groups, and then each is judged as a family of its own.
"""

import argparse
import json
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, stats
from spectrebench._stats.analysis import analyse, prepared
from studies import BOOT_LUCK, NOISES, REPEAT_NOISE, WORKLOAD_LUCK, simulate

import spectrebench as sb
from spectrebench._stats import factors, sequential
from spectrebench._stats.inference import Thresholds, judge

# With no margin, `equivalent` cannot hide a false alarm.
STRICT = Thresholds(margin=0, confidence=0.95)
SAME = {"a": 1.0, "b": 1.0}
ALARMS = ["slower", "faster"]


def analysed(frame):
    return analyse(prepared(frame, None), "a", ["trial"], STRICT)


def covered(rows, truth):
    rows = rows[rows["basis"].isin(["hosts", "blocks", "boots"])]
    return ((rows["ci_low"] <= truth) & (truth <= rows["ci_high"])).mean()


def no_change(rng, trials, boots, **design):
    analysis = analysed(simulate(rng, SAME, boots, trials=trials, **design))
    rows = judge(analysis.table, STRICT, family="group")
    highest = 0.985 if np.ndim(boots) == 0 and not design.get("missing") else 1
    return [
        ("rows covered", covered(rows, 1), 0.94, highest),
        ("summaries covered", covered(analysis.summary, 1), 0.94, highest),
        ("false alarms", rows["verdict"].isin(ALARMS).groupby(rows["trial"]).any().mean(), 0, 0.05),
    ]


def factorial(rng, trials, boots, **design):
    frame = simulate(rng, {"a": 1, "b": 0.8, "c": 0.9, "d": 0.6}, boots, trials=trials // 2, **design)
    levels = {"a": (0, 0), "b": (1, 0), "c": (0, 1), "d": (1, 1)}
    found = factors.effects(analysed(frame), {name: {"x": x, "y": y} for name, (x, y) in levels.items()})
    truth = {"x": np.sqrt(0.8 * 0.6 / 0.9), "y": np.sqrt(0.9 * 0.6 / 0.8), "x x y": 0.6 / 0.9 / 0.8}
    highest = 0.985 if np.ndim(boots) == 0 and not design.get("missing") else 1
    found[["ci_low", "ci_high"]] = found[["ci_low", "ci_high"]].div(found["effect"].map(truth), axis=0)
    return [("effects covered", covered(found, 1), 0.94, highest)]


def fleet(rng, trials, hosts):
    """Each host has its own speed and its own true cost, around 10%."""
    parts = []
    for host in range(hosts):
        frame = simulate(rng, SAME, 2, trials=trials, blocks=True, workloads=2)
        speed, cost = rng.normal(0, 0.3, trials), rng.normal(np.log(0.9), 0.08, trials)
        shift = speed[frame["trial"]] + cost[frame["trial"]] * (frame["config"] == "b")
        parts.append(frame.assign(host=f"host{host}", value=frame["value"] * np.exp(shift)))
    return [("pooled claims covered", covered(analysed(pd.concat(parts)).summary, 0.9), 0.94, 0.985)]


def advised_power(rng, trials, **design):
    found = []
    for _ in range(trials // 4):
        advice = sb.compare(simulate(rng, SAME, 6, **design), "a").advice(0.04)
        study = simulate(rng, {"a": 1, "b": 0.96}, advice.loc[0, "needed"], **design)
        found.append(analysed(study).summary.loc[0, "verdict"] == "slower")
    return [("power, promised 80%", np.mean(found), 0.75, 0.85)]


def stopping_early(rng, trials, blocks, noise):
    looks = sequential.plan_looks(blocks)
    spread = np.sqrt(2 * (BOOT_LUCK**2 + WORKLOAD_LUCK**2 / 4 + REPEAT_NOISE**2 / 8) / blocks)
    critical = stats.t.ppf(0.975, blocks - 1)
    planned = spread * optimize.brentq(lambda shift: stats.nct.sf(critical, blocks - 1, shift) - 0.8, 0, 6)

    def conduct(ratio, count):
        frame = simulate(rng, {"a": 1, "b": ratio}, blocks, trials=count, blocks=True, noise=noise)
        frame["study"] = json.dumps({"looks": looks})
        used, alarms = np.full(count, blocks), 0
        for look in looks:
            summary = judge(analysed(frame[frame["block"].cat.codes < look]).summary, STRICT, family="group")
            stopped = summary.loc[summary["verdict"].isin(list(sequential.DECIDED)), "trial"]
            used[stopped], alarms = look, alarms + len(stopped)
            if (frame := frame[~frame["trial"].isin(stopped)]).empty:
                break
        return alarms / count, used.mean() / blocks

    return [
        ("false alarms, stopping early", conduct(1, trials)[0], 0, 0.05),
        ("boots used at 3 x the effect", conduct(np.exp(-3 * planned), trials // 4)[1], 0, 0.5),
    ]


SCENARIOS = [
    *(partial(no_change, boots=boots, noise=noise) for boots in (2, 3, 10) for noise in NOISES),
    *(partial(no_change, boots=boots, noise=noise, blocks=True, drift=0.05) for boots in (2, 5) for noise in NOISES),
    *(partial(no_change, boots=(2, 10), noise=noise) for noise in NOISES),
    partial(no_change, boots=5, missing=0.1),
    partial(no_change, boots=10, missing=0.1, blocks=True, drift=0.05),
    *(partial(factorial, boots=boots, noise=noise) for boots, noise in zip((10, 3, 2), NOISES, strict=True)),
    partial(factorial, boots=(2, 10, 10, 4), noise="skewed"),
    partial(factorial, boots=5, missing=0.05, blocks=True, drift=0.05),
    *(partial(fleet, hosts=hosts) for hosts in (2, 5)),
    partial(advised_power),
    partial(advised_power, blocks=True),
    partial(stopping_early, blocks=10, noise="normal"),
    partial(stopping_early, blocks=20, noise="skewed"),
]


def run(scenario, trials):
    name = " ".join([scenario.func.__name__, *(f"{key}={value}" for key, value in scenario.keywords.items())])
    return name, scenario(np.random.default_rng(zlib.crc32(name.encode())), trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    failures = 0
    with ProcessPoolExecutor() as pool:
        for name, checks in pool.map(partial(run, trials=trials), SCENARIOS):
            print(name)
            for what, found, low, high in checks:
                failures += not low <= found <= high
                verdict = "ok" if low <= found <= high else "FAILS"
                print(f"    {what:32}{found:6.1%}  wanted {low:.1%} to {high:.1%}  {verdict}", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
