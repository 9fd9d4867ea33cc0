"""Checks the method by seeded simulation, through the public functions. Exits 1 if a promise fails.

A promise fails when the simulated rate is on its wrong side by more than sampling error can explain.
Where it can, one comparison holds many trials, each as a group of its own.
"""

import argparse
import json
import sys
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, stats
from studies import BOOT_LUCK, NOISES, REPEAT_NOISE, WORKLOAD_LUCK, nightly_job, nights, simulate, study

import spectrebench as sb
from spectrebench._model.experiment_record import ExperimentRecord
from spectrebench._stats import sequential
from spectrebench._stats.screening import plackett_burman

SAME = {"a": 1.0, "b": 1.0}
ALARMS = ["slower", "faster"]
ONE_LOSS = {"a": [1] * 22, "b": [0.7] + [1] * 21}
# With about 80 promises, a method that keeps each one exactly fails a run about once in twelve.
CHANCE_OF_FAILING = 0.001


@dataclass
class Rate:
    """How often something happened in independent trials, and what is promised of that."""

    what: str
    outcomes: object
    least: float = 0
    most: float = 1

    def __post_init__(self):
        self.rate, self.trials = float(np.mean(self.outcomes)), len(self.outcomes)

    @property
    def holds(self):
        lowest = stats.binom.ppf(CHANCE_OF_FAILING, self.trials, self.least)
        highest = stats.binom.isf(CHANCE_OF_FAILING, self.trials, self.most)
        return lowest <= self.rate * self.trials <= highest

    def __str__(self):
        wanted = f"{self.least:.0%} to {self.most:.0%}"
        verdict = "ok" if self.least <= self.rate <= self.most else "within sampling error" if self.holds else "FAILS"
        promise = "reported only" if (self.least, self.most) == (0, 1) else f"wanted {wanted}  {verdict}"
        return f"    {self.what:40}{self.rate:6.1%} of {self.trials:<5} {promise}"


def compared(frame, baseline="a", by=("trial",)):
    # With no margin, `equivalent` cannot hide a false alarm.
    return sb.compare(frame, baseline, by=by, margin=0)


def covered(what, rows, truth):
    rows = rows[rows["basis"].isin(["hosts", "blocks", "boots"])]
    inside = (rows["ci_low"] <= truth) & (truth <= rows["ci_high"])
    return Rate(f"{what} covered", inside.groupby(rows["trial"]).mean(), least=0.93)


def false_alarms(rows):
    return Rate("studies with a false alarm", rows["verdict"].isin(ALARMS).groupby(rows["trial"]).any(), most=0.06)


def honest(frame):
    result = compared(frame)
    return [covered("rows", result.table, 1), covered("summaries", result.summary, 1), false_alarms(result.table)]


def no_change(rng, trials, boots, **design):
    return honest(simulate(rng, SAME, boots, trials=trials, **design))


def unlike_noise(rng, trials, boots, blocks):
    ratios = dict.fromkeys("ab", [1] * 22)
    return honest(
        study(rng, ratios, boots, trials=trials, shared=0.005, own=np.geomspace(0.002, 0.2, 22), blocks=blocks)
    )


def one_noisy_config(rng, trials, boots, blocks):
    ratios, own = dict.fromkeys("abcd", [1] * 8), [[0.01], [0.01], [0.01], [0.08]]
    return honest(study(rng, ratios, boots, trials=trials, shared=0.005, own=own, blocks=blocks))


def one_boot_with_blocks(rng, trials):
    frame = simulate(rng, SAME, 1, trials=trials, repeats=5)
    return [false_alarms(compared(frame.assign(block=frame["repeat"].astype(str))).table)]


def a_large_loss(rng, trials):
    rows = compared(study(rng, ONE_LOSS, 3, trials=trials, blocks=True)).table
    return [Rate("found in 3 blocks", rows.loc[rows["workload"] == "w0", "verdict"] == "slower", least=0.9)]


def gate_says(result):
    try:
        return "trips" if len(result.regressions()) else "passes"
    except sb.SpectrebenchError:
        return "undecided"


def the_gate(rng, trials):
    loss = [gate_says(sb.compare(study(rng, ONE_LOSS, 2, blocks=True), "a")) for _ in range(trials // 2)]
    fleets = (study(rng, dict.fromkeys("ab", [1] * 4), 4, trials=10, blocks=True) for _ in range(trials // 4))
    quiet = [gate_says(sb.compare(fleet.rename(columns={"trial": "host"}), "a")) for fleet in fleets]
    same = dict.fromkeys("ab", [1] * 22)
    unchanged = [gate_says(sb.compare(study(rng, same, 5, blocks=True), "a")) for _ in range(trials // 2)]
    over_the_limit = {"a": [1] * 22, "b": [0.89] + [1] * 21}
    noisy = [
        gate_says(sb.compare(study(rng, over_the_limit, 3, own=0.1, blocks=True), "a")) for _ in range(trials // 4)
    ]
    return [
        Rate("no change passes, in 5 blocks", np.array(unchanged) == "passes", least=0.9),
        Rate("an 11% loss passes in 10% of noise", np.array(noisy) == "passes", most=0.025),
        Rate("a 30% loss passes, in 2 blocks", np.array(loss) == "passes", most=0.02),
        Rate("false trips over 10 hosts", np.array(quiet) == "trips", most=0.05),
    ]


def more_data(rng, trials):
    """A 5% loss, found by a host's own verdict or the pooled one, before and after data is added."""
    loss = {"a": 1, "b": 0.95}

    def hosts(count, boots=6, ratios=loss, name="host"):
        return [
            study(rng, ratios, boots, trials=trials // 2, own=0.01).assign(host=f"{name}{one}") for one in range(count)
        ]

    def found(*parts):
        result = compared(pd.concat(parts))
        rows = pd.concat([result.summary, result.hosts])
        return (rows["verdict"] == "slower").groupby(rows["trial"]).any()

    def no_worse(what, before, added):
        return Rate(what, found(*before, *added), least=max(found(*before).mean() - 0.01, 0))

    ten_boots = study(rng, loss, 10, trials=trials // 2, own=0.01)
    two_blocks = study(rng, loss, 2, trials=trials // 2, own=0.01, blocks=True, prefix="later-")
    return [
        Rate("ten boots a side, and two blocks", found(ten_boots, two_blocks), least=0.9),
        no_worse("with hosts that ran one config", hosts(1), hosts(4, ratios={"a": 1}, name="other")),
        no_worse("with a second host", hosts(1), hosts(1, name="other")),
        no_worse("20 hosts in place of 5", hosts(5), hosts(15, name="other")),
    ]


def factorial(rng, trials, boots, **design):
    frame = simulate(rng, {"a": 1, "b": 0.8, "c": 0.9, "d": 0.6}, boots, trials=trials // 2, **design)
    levels = {"a": (0, 0), "b": (1, 0), "c": (0, 1), "d": (1, 1)}
    found = compared(frame).effects({name: {"x": x, "y": y} for name, (x, y) in levels.items()})
    truth = {"x": np.sqrt(0.8 * 0.6 / 0.9), "y": np.sqrt(0.9 * 0.6 / 0.8), "x x y": 0.6 / 0.9 / 0.8}
    found[["ci_low", "ci_high"]] = found[["ci_low", "ci_high"]].div(found["effect"].map(truth), axis=0)
    return [covered("effects", found, 1)]


def fleet(rng, trials, hosts):
    """Each host has its own speed and its own true cost, around 10%."""
    parts = []
    for host in range(hosts):
        frame = simulate(rng, SAME, 2, trials=trials, blocks=True, workloads=2)
        speed, cost = rng.normal(0, 0.3, trials), rng.normal(np.log(0.9), 0.08, trials)
        shift = speed[frame["trial"]] + cost[frame["trial"]] * (frame["config"] == "b")
        parts.append(frame.assign(host=f"host{host}", value=frame["value"] * np.exp(shift)))
    return [covered("pooled claims", compared(pd.concat(parts)).summary, 0.9)]


def advised_power(rng, trials, **design):
    found = []
    for _ in range(trials // 2):
        advice = sb.compare(simulate(rng, SAME, 6, **design), "a").advice(0.04)
        result = compared(simulate(rng, {"a": 1, "b": 0.96}, advice.loc[0, "needed"], **design))
        found.append(result.summary.loc[0, "verdict"] == "slower")
    return [Rate("power of the advised boots", found, least=0.8, most=0.88)]


def looked_at(frame, looks, decides):
    """Each trial's blocks until `decides` finds an alarm in its result, or 0 where none does."""
    used = np.zeros(frame["trial"].nunique(), int)
    frame = frame.assign(study=json.dumps({"looks": looks}))
    for look in looks:
        rows = decides(compared(frame[frame["block"].cat.codes < look]))
        stopped = rows.loc[rows["verdict"].isin(ALARMS), "trial"].unique().astype(int)
        used[stopped] = look
        if (frame := frame[~frame["trial"].isin(stopped)]).empty:
            break
    return used


def stopping_early(rng, trials, blocks, noise):
    spread = np.sqrt(2 * (BOOT_LUCK**2 + WORKLOAD_LUCK**2 + REPEAT_NOISE**2 / 2) / blocks)
    critical = stats.t.ppf(0.975, blocks - 1)
    planned = spread * optimize.brentq(lambda shift: stats.nct.sf(critical, blocks - 1, shift) - 0.8, 0, 6)

    def conduct(ratio, count):
        frame = simulate(rng, {"a": 1, "b": ratio}, blocks, trials=count, blocks=True, noise=noise, workloads=1)
        return looked_at(frame, sequential.plan_looks(blocks), lambda result: result.table)

    large = conduct(np.exp(-3 * planned), trials // 4)
    return [
        Rate("false alarms", conduct(1, trials) > 0, most=0.05),
        Rate("power, where a fixed count has 80%", conduct(np.exp(-planned), trials // 2) > 0, least=0.72),
        Rate("blocks used at 3 x that effect", np.where(large, large, blocks) / blocks, most=0.5),
    ]


def raising_blocks(rng, trials):
    looks = {3: 1.0}
    for done, blocks in ((3, 5), (5, 8), (8, 12), (12, 20)):
        looks = sequential.extend_looks(looks, done, blocks)
    frame = simulate(rng, SAME, 20, trials=trials, blocks=True, workloads=1)
    return [Rate("false alarms in five looks", looked_at(frame, looks, lambda result: result.table) > 0, most=0.06)]


def screening(rng, trials, interaction):
    """Ten mitigations in 24 boots, as `plan screening` lays them out. Only m0 costs, or m0 and m1 together."""
    extremes = [np.zeros(10, bool), np.ones(10, bool)] * 2
    on = np.vstack([*extremes, plackett_burman(20)[:, :10]])
    second = 0.95 if interaction else 1
    ratios = 0.95 ** on[:, 0] * second ** on[:, 1] * (1 - interaction) ** (on[:, 0] & on[:, 1])
    factors = {f"c{number}": {f"m{one}": bool(level) for one, level in enumerate(row)} for number, row in enumerate(on)}
    result = compared(study(rng, dict(zip(factors, ratios, strict=True)), 1, trials=trials // 4, own=0), "c0")
    effects = result.effects(factors).query("summary")
    free = effects[effects["effect"].isin([f"m{one}" for one in range(2, 10)])]
    blamed = (free["verdict"] == "slower").groupby(free["trial"]).any()
    rates = [
        Rate("the costly one is named", effects.loc[effects["effect"] == "m0", "verdict"] == "slower", least=0.9),
        Rate("a free one is blamed", blamed, most=0.06),
    ]
    if interaction:
        shares = result.shares(factors).query("summary and mitigation == 'm0'").dropna(subset="share")
        rates.append(Rate("shares covered", (shares["share_low"] <= 0.5) & (shares["share_high"] >= 0.5), least=0.93))
    return rates


def one_test_of_two_speeds(rng, trials):
    rows = compared(simulate(rng, SAME, 2, trials=trials, workloads=1, noise="two modes")).table
    return [false_alarms(rows)]


def shows_a_change(found):
    return found.steps["verdict"].isin(ALARMS).any() or not found.drifts.empty


def history(rng, trials, length=24, **machine):
    half = length // 2
    one_kernel, two_kernels = ["6.1"] * length, ["6.1"] * half + ["6.2"] * half
    quiet, step, last_night = [1] * length, [1] * half + [0.94] * half, [1] * (length - 1) + [0.9]

    def histories(levels, kernels):
        return [sb.history(nights(rng, levels, kernels, **machine)) for _ in range(trials // 5)]

    def show_a_step(levels, kernels):
        return [(found.steps["verdict"] == "slower").any() for found in histories(levels, kernels)]

    quiet_ones = histories(quiet, one_kernel)
    return [
        Rate("a recorded 6% step is found", show_a_step(step, two_kernels), least=0.9),
        Rate("an unexplained 6% step is found", show_a_step(step, one_kernel), least=0.9),
        Rate(
            "a 10% loss last night is found",
            [gate_says(one) == "trips" for one in histories(last_night, one_kernel)],
            least=0.9,
        ),
        Rate("a quiet history shows a change", list(map(shows_a_change, quiet_ones)), most=0.06),
        Rate("a free update shows a change", list(map(shows_a_change, histories(quiet, two_kernels))), most=0.06),
        Rate("a quiet night passes the gate", [gate_says(one) == "passes" for one in quiet_ones], least=0.9),
    ]


def trips_within(frame, last_nights):
    """Whether the first test trips the gate on any of the last nights. The last is likeliest, so it comes first."""
    for end in np.unique(frame["time"])[::-1][:last_nights]:
        if "w0" in set(sb.history(frame[frame["time"] <= end]).regressions()["workload"]):
            return True
    return False


def a_nightly_job(rng, trials, **machine):
    """With 60 nights behind it. The promises hold for the plain machine, and the others only show what is found."""
    count, is_plain = trials // 5, machine.keys() <= {"is_shared"}

    def trips(loss):
        return [trips_within(nightly_job(rng, 60 + len(loss), loss, **machine), len(loss)) for _ in range(count)]

    def least(share):
        return share if is_plain else 0

    healthy = [gate_says(sb.history(nightly_job(rng, 61, **machine))) == "passes" for _ in range(2 * count)]
    old_step = [trips_within(nightly_job(rng, 75, [0.8] * 15, **machine), 1) for _ in range(count)]
    return [
        Rate("a healthy night passes", healthy, least=least(0.97)),
        Rate("a 40% loss trips on its first night", trips([0.6]), least=least(1)),
        Rate("a 10% loss trips within a week", trips([0.9] * 7), least=least(0.85)),
        Rate("1% a night trips before it totals 20%", trips(1 - np.arange(1, 20) / 100), least=least(0.9)),
        Rate("a step of two weeks ago passes", np.logical_not(old_step), least=least(0.95)),
    ]


def a_gate_that_stops(rng, trials):
    """Ten blocks at most, and a stop at the first look at which the gate is decided."""

    def outcomes(loss):
        ratios = {"a": [1] * 4, "b": [1 - loss, 1, 1, 1]}
        return np.array([at_the_first_decision(study(rng, ratios, 10, blocks=True)) for _ in range(trials // 4)])

    return [
        Rate("false trips", outcomes(0) == "trips", most=0.05),
        Rate("a loss just past the tolerance passes", outcomes(0.101) == "passes", most=0.025),
    ]


def at_the_first_decision(frame):
    looks = sequential.plan_looks(10)
    frame = frame.assign(study=ExperimentRecord(id="gate", looks=looks).to_text())
    blocks = frame["block"].unique()
    answers = (gate_says(sb.compare(frame[frame["block"].isin(blocks[:count])], "a")) for count in looks)
    return next((answer for answer in answers if answer != "undecided"), "undecided")


def steady_decline(rng, trials, monthly_kernels):
    """A loss of 15% over 90 nights, with nothing special about any one of them."""
    kernels = [f"6.{night // 30 * monthly_kernels}" for night in range(90)]
    found = [sb.history(nights(rng, np.geomspace(1, 0.85, 90), kernels)) for _ in range(trials // 5)]
    drifts = [one.drifts.query("workload == 'w0'") for one in found]
    return [
        Rate("called a drift, to 3 points", [abs(one["ratio"].prod() - 0.85) < 0.03 for one in drifts], least=0.9),
        Rate("a dated step is shown", [one.steps["verdict"].isin(ALARMS).any() for one in found], most=0.06),
    ]


SCENARIOS = [
    *(partial(no_change, boots=boots, noise=noise) for boots in (2, 3, 10) for noise in NOISES),
    *(partial(no_change, boots=boots, noise=noise, blocks=True, drift=0.05) for boots in (2, 5) for noise in NOISES),
    *(partial(no_change, boots=(2, 10), noise=noise) for noise in NOISES),
    partial(no_change, boots=5, missing=0.1),
    partial(no_change, boots=10, missing=0.1, blocks=True, drift=0.05),
    *(partial(kind, boots=3, blocks=blocks) for kind in (unlike_noise, one_noisy_config) for blocks in (False, True)),
    *map(partial, (one_boot_with_blocks, a_large_loss, the_gate, one_test_of_two_speeds, more_data, raising_blocks)),
    *(partial(factorial, boots=boots, noise=noise) for boots, noise in zip((10, 3, 2), NOISES, strict=False)),
    partial(factorial, boots=(2, 10, 10, 4), noise="skewed"),
    partial(factorial, boots=5, missing=0.05, blocks=True, drift=0.05),
    *(partial(fleet, hosts=hosts) for hosts in (2, 5)),
    partial(advised_power),
    partial(advised_power, blocks=True),
    partial(stopping_early, blocks=10, noise="normal"),
    partial(stopping_early, blocks=20, noise="skewed"),
    *(partial(screening, interaction=interaction) for interaction in (0, 0.04)),
    *(partial(history, correlation=correlation) for correlation in (0, 0.5)),
    partial(history, correlation=0.5, length=120),
    partial(history, correlation=0.5, length=40, workloads=1),
    *(partial(history, length=40, wild=wild) for wild in (1, 3)),
    partial(a_nightly_job),
    partial(a_nightly_job, is_shared=True),
    partial(a_gate_that_stops),
    *(partial(steady_decline, monthly_kernels=monthly) for monthly in (False, True)),
]


#: Machines for which nothing is promised. The manual gives what is found, and the slow tests leave them out.
HARD_MACHINES = [partial(a_nightly_job, **one) for one in ({"wild": 0.03}, {"correlation": 0.5}, {"luck": 0.03})]


def name_of(scenario):
    return " ".join([scenario.func.__name__, *(f"{key}={value}" for key, value in scenario.keywords.items())])


def run(scenario, trials):
    warnings.simplefilter("ignore", sb.SpectrebenchWarning)
    return scenario(np.random.default_rng(zlib.crc32(name_of(scenario).encode())), trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("names", nargs="*", help="Run only the scenarios whose names hold one of these.")
    arguments = parser.parse_args()
    chosen = [
        one for one in (*SCENARIOS, *HARD_MACHINES) if any(part in name_of(one) for part in arguments.names or [""])
    ]
    failures = 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for scenario, rates in zip(chosen, pool.map(partial(run, trials=arguments.trials), chosen), strict=True):
            print(name_of(scenario), *rates, sep="\n", flush=True)
            failures += sum(not rate.holds for rate in rates)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
