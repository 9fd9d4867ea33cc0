"""Every sentence of the answer to a random study, held against the public table.

The checks share no code with the product. A sentence that none of them knows fails the test.
"""

import itertools
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import spectrebench as sb

KINDS = {
    "Redis": ["redis-get", "redis-set"],
    "PostgreSQL transactions": ["pgbench-a", "pgbench-b", "pgbench-c"],
    "kernel calls": ["getppid", "page-fault"],
}
# Each config's pti and retpoline. Only the factorial says so in columns.
DESIGNS = [
    {"unpatched": (0, 0), "patched": (1, 1)},
    {"before": (0, 0), "after": (1, 1)},
    {"c0": (0, 0), "c1": (1, 0), "c2": (0, 1), "c3": (1, 1)},
]
SIZE, SIGNED = r"([\d.,]+)%", r"([-+][\d.,]+)%"
SIGNS = {"slower": -1, "faster": 1, "loses": -1, "gains": 1, "loss": -1, "gain": 1}


def random_study(rng):
    """The measurements and a margin. Tests gain, lose or stay, are quiet or noisy, and one may be absent."""
    configs = DESIGNS[rng.integers(3)]
    tests = [test for kind in rng.choice(list(KINDS), rng.integers(1, 4), replace=False) for test in KINDS[kind]]
    boots, effects = rng.choice([1, 3, 5, 5]), [[1, 1], [1, 1, 0.97, 0.8, 0.5, 1.2]][rng.random() < 0.7]
    rows = []
    for host, test in itertools.product(["db1", "db2", "db3"][: rng.choice([1, 1, 3])], tests):
        costs, noise = rng.choice(effects, 2), rng.choice([0.002, 0.002, 0.002, 0.02, 0.3])
        for (config, levels), boot, _ in itertools.product(configs.items(), range(boots), range(2)):
            value = 1000 * np.prod(costs**levels) * np.exp(rng.normal(0, noise))
            rows.append((host, config, f"{host}-{config}-{boot}", test, value, "1/s", *levels))
    frame = pd.DataFrame(rows, columns=["host", "config", "boot", "workload", "value", "unit", "pti", "retpoline"])
    if rng.random() < 0.25:
        frame = frame[(frame["config"] != rng.choice(list(configs))) | (frame["workload"] != rng.choice(tests))]
    return frame if len(configs) > 2 else frame.drop(columns=["pti", "retpoline"]), rng.choice([0.02, 0.02, 0.02, 0.6])


def number(text):
    return float(text.replace(",", ""))


def per_cent(ratio):
    return pytest.approx(100 * (ratio - 1), abs=0.051)


@dataclass
class Reader:
    """Checks one answer, sentence by sentence. The headline sets `rows` and `sign` for those that follow."""

    frame: pd.DataFrame
    baseline: str
    margin: float

    def __post_init__(self):
        self.result = sb.compare(self.frame, self.baseline, margin=self.margin)
        self.table = self.result.table.assign(sign=lambda t: t["verdict"].str[-6:].map(SIGNS).fillna(0))
        self.rows, self.sign, self.is_change, self.subject, self.checked = None, 0, False, "", set()

    def read(self):
        for sentence in re.split(r"(?<=\.) (?=[A-Z])|\n", self.result.sentence):
            found = [(check, match) for words, check in CHECKS.items() if (match := re.fullmatch(words, sentence))]
            assert found, f"no check knows: {sentence}"
            check, match = found[0]
            check(self, *match.groups())
            self.checked.add(check.__name__)
        assert self.is_change or not self.table["sign"].any(), "a decided change must lead"
        return self

    def rows_of(self, host, subject, config):
        assert bool(host) == (self.frame["host"].nunique() > 1)
        rows = self.table[self.table["workload"].isin(KINDS.get(subject, [subject]))]
        return rows[(rows["host"] == (host or "db1")) & (rows["config"] == config)]

    def config_in(self, sides):
        """The config of words such as `under a than under b`, or `turning the mitigations off`."""
        if named := re.search(r"under (\w+) than under (\w+)", sides):
            assert named[2] == self.baseline
            return named[1]
        turns_off = re.search("off (gain|make|seem|than)", sides)
        assert self.baseline == ("patched" if turns_off else "unpatched")
        return "unpatched" if turns_off else "patched"

    def headline(self, host, text):
        subject = re.search("|".join([*itertools.chain(*KINDS.values()), *KINDS]), text, re.I)[0]
        self.subject = subject if subject in ("Redis", "PostgreSQL transactions") else subject.lower()
        self.rows = self.rows_of(host, self.subject, self.config_in(text))
        self.sign = -1 if "slower" in text else 1
        self.is_change = "came out" not in text
        if some := re.search(r"(?:all|(\d) of the) (\d) tests", text, re.I):
            assert len(self.rows) == int(some[2])
            self.rows = self.rows[self.rows["sign"] == self.sign]
            sizes = [self.sign * number(size) for size in re.findall(SIZE, text)]
            assert len(self.rows) == int(some[1] or some[2])
            assert (min(sizes), max(sizes)) == (per_cent(self.rows["ratio"].min()), per_cent(self.rows["ratio"].max()))
        else:
            mean = np.exp(np.log(self.rows["ratio"]).mean())
            assert self.sign * number(re.search(SIZE, text)[1]) == per_cent(mean)
        if self.is_change and not re.search(r"\b(looks?|seems?)\b", text):
            assert (self.rows["basis"] == "boots").all(), "only what rests on boots is said without a hedge"

    def within_margin(self, margin):
        assert number(margin) == 100 * self.margin and abs(np.log(self.rows["ratio"]).mean()) < -np.log(1 - self.margin)

    def evidence(self, count, basis):
        assert (self.rows["n_config"] == int(count)).all() and (self.rows["basis"] == basis).all()

    def provisional(self):
        assert (self.rows["basis"] == "repeats").all()

    def row_named(self, name):
        test, host, config = re.fullmatch(r"(\S+)(?: on (\w+))?(?: under (\w+))?", name).groups()
        return self.rows_of(host, test, config or self.table["config"].iloc[0]).iloc[0]

    def largest(self, count, direction, name, verb, change):
        among, row = self.table[self.table["sign"] == SIGNS[direction]], self.row_named(name)
        assert len(among) == int(count) and SIGNS[verb] == SIGNS[direction] and number(change) == per_cent(row["ratio"])
        assert row["ratio"] == (among["ratio"].min() if direction == "slower" else among["ratio"].max())

    def only(self, direction, name, change):
        self.largest(1, direction, name, direction, change)

    def absent(self, names, config):
        for test in re.findall(r"[a-z]+-[a-z]+|getppid", names):
            assert not ((self.frame["config"] == config) & (self.frame["workload"] == test)).any()

    def ruled_out(self, change, size):
        assert self.frame.groupby("config")["workload"].nunique().nunique() == 1, "a test is absent"
        assert not (self.table["sign"] == SIGNS[change]).any() and (self.table["basis"] == "boots").all()
        bound = 1 - self.table["ci_low"].min() if change == "loss" else self.table["ci_high"].max() - 1
        assert 0 <= number(size or "0") - 100 * max(bound, 0) < 0.11

    def effect_of(self, factor):
        """The log of the change that one factor makes to the headline's own tests, from their values alone."""
        own = self.frame.merge(self.rows[["host", "workload"]])
        logs = np.log(own["value"]).groupby([own["pti"], own["retpoline"]]).mean().unstack(factor)
        levels = self.frame.groupby("config")[factor].first()
        return (logs[1] - logs[0]).mean() * (levels[self.rows["config"].iloc[0]] - levels[self.baseline])

    def cause(self, extent, change, names):
        effects = {factor: self.sign * self.effect_of(factor) for factor in ("pti", "retpoline")}
        named = re.findall("pti|retpoline", names)
        assert self.is_change and SIGNS[change] == self.sign
        if extent == "That":
            assert [name for name, effect in effects.items() if effect] == named
        else:
            assert all(effects[name] > 0 for name in named)
        if extent == "Most of that":
            assert effects[named[0]] == max(effects.values())

    def offset(self, names):
        assert all(self.sign * self.effect_of(name) < 0 for name in re.findall("pti|retpoline", names))

    def advice_on_mitigations(self):
        assert self.baseline not in ("before", "after")

    def no_claim(self):
        """It is advice on how to measure, or a caution, and holds no figure of the table."""


CHECKS = {
    rf"Of the (\d+) \w+ that (?:are|look) (slower|faster), (.+) (loses|gains) most, at {SIGNED}\.": Reader.largest,
    rf"One \w+ (?:is|looks) (slower|faster): (.+), at {SIGNED}\.": Reader.only,
    r"(?:On (\w+), )?(.*(?:slower|faster|gains? \S+ in speed).*)": Reader.headline,
    rf"That is within {SIZE}, so it (?:counts as|looks) equivalent\.": Reader.within_margin,
    r"It rests on (\d+) (\w+) on each side.*": Reader.evidence,
    r"That is provisional, .*": Reader.provisional,
    r"Nothing is known of (.+), which (\w+) lacks\.": Reader.absent,
    rf"(?:A|Any) (loss|gain)(?: of more than {SIZE})?.* is ruled out.*": Reader.ruled_out,
    r"(That|Most of that|At least part of that) (loss|gain) (?:comes|seems to come) from (.+)\.": Reader.cause,
    r"It (?:would|might) be larger but for (.+)\.": Reader.offset,
    r".*`spectrebench .*`": Reader.advice_on_mitigations,
    r"(?:Measure|It takes|With this much|A smaller one|A mean|But one of|Its interval excludes) .*": Reader.no_claim,
}


@pytest.mark.parametrize("seed", range(4))
def test_every_sentence_is_proven_by_the_table_under_either_baseline(seed):
    rng, checked = np.random.default_rng(seed), set()
    for _ in range(20):
        frame, margin = random_study(rng)
        if frame["boot"].nunique() == 4 * frame["host"].nunique():
            continue  # a screening has no row for its total, and `test_shares.py` checks that
        configs = frame["config"].unique()
        one, other = (Reader(frame, baseline, margin).read() for baseline in configs[[0, -1]])
        checked |= one.checked | other.checked
        if len(configs) == 2 and margin < 0.1:
            assert (one.subject, one.is_change, one.sign) == (other.subject, other.is_change, -other.sign)
            assert set(one.rows["host"]) == set(other.rows["host"])
    assert checked >= {"headline", "largest", "absent", "cause", "evidence"}
