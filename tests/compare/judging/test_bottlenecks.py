"""What limits a fio test, in the table and in the answer."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import spectrebench as sb
from spectrebench._compare.judging.bottlenecks import Use


@pytest.mark.parametrize(
    ("busy_cpus", "drive", "cpus", "threads", "depth", "limit"),
    [
        (0.99, 1.0, 16, 1, 32, "CPU"),  # an NVMe drive always has a request, and still has room
        (0.99, math.nan, math.nan, 1, 1, "CPU"),
        (0.3, 0.99, 16, 1, 32, "drive"),
        (0.7, 0.99, 16, 1, 32, "not clear"),
        (0.3, 0.6, 16, 1, 32, "not clear"),  # as under a limit on the rate
        (0.3, math.nan, 16, 1, 32, "not clear"),
        (0.3, 0.95, 16, 1, 1, "not clear"),  # they take turns
        (0.02, 0.99, 16, 1, 1, "drive"),
        (1.95, 1.0, 2, 8, 8, "CPU"),  # each thread is mostly waiting, but for a CPU
        (1.95, 1.0, 16, 8, 8, "drive"),
        (1.95, 1.0, math.nan, 8, 8, "not clear"),
        (7.5, 1.0, math.nan, 8, 8, "CPU"),
    ],
)
def test_the_rule(busy_cpus, drive, cpus, threads, depth, limit):
    assert Use(busy_cpus, drive, cpus, threads, depth).limit == limit


def study(tests, device="SSD"):
    """For each test's depth, its IOPS and its busy CPUs when unpatched and when patched."""
    rng, rows = np.random.default_rng(0), []
    for (depth, sides), boot, side in itertools.product(tests.items(), range(4), range(2)):
        config, (iops, busy) = ("unpatched", "patched")[side], sides[side]
        iops *= np.exp(rng.normal(0, 0.002))
        shared = {"config": config, "boot": f"{config}{boot}", "workload": f"randread-4k-q{depth}t1", "tool": "fio"}
        shared |= {"queue_depth": depth, "threads": 1, "drive_use": 0.99, "cpu_count": 4, "device": device}
        figures = {"throughput": 4096 * iops, "iops": iops, "cpu_per_op": busy / iops}
        rows += [
            shared | {"metric": name, "value": value, "primary": name == "throughput"}
            for name, value in figures.items()
        ]
    return sb.compare(pd.DataFrame(rows), "unpatched")


CPU_BOUND, DRIVE_BOUND = [(1e5, 1), (7e4, 1)], [(5e4, 0.2), (5e4, 0.3)]


def test_each_side_has_its_own_limit_in_every_form():
    result = study({2: CPU_BOUND, 4: DRIVE_BOUND, 8: [(5e4, 0.45), (4e4, 0.95)], 16: [(5e4, 0.7), (5e4, 0.95)]})
    limits = result.table.query("primary")[["limit_baseline", "limit_config"]].to_numpy().tolist()
    assert limits == [["CPU", "CPU"], ["drive", "drive"], ["drive", "CPU"], ["not clear", "CPU"]]
    assert [line.split()[-1] for line in result.to_text().splitlines() if line.startswith("randread")] == list("CDV-")
    cells = [line.split("|")[-2].strip() for line in result.to_markdown().splitlines() if line.startswith("| randread")]
    assert cells == ["CPU", "drive", "drive / CPU", "not clear / CPU"]
    assert 'data-name="limit">drive / CPU<' in sb.report(result).read_text()


def test_the_answer_says_which_limit_shows_the_cost_and_which_hides_it():
    sentence = study({2: CPU_BOUND, 4: CPU_BOUND, 8: DRIVE_BOUND, 16: [(5e4, 0.45), (4e4, 0.95)]}).sentence
    assert "The CPU was the limit in 2 of the tests that change, so a slower drive could hide that." in sentence
    assert "The drive was the limit in Random read 4 KiB, Q8 T1, which keeps its speed" in sentence


def test_the_answer_names_no_limit_that_explains_nothing():
    assert "the limit" not in study({2: CPU_BOUND}, "RAM disk").sentence
    assert "the limit" not in study({2: [(5e4, 0.2), (3e4, 0.2)], 4: [(1e5, 1), (1e5, 1)]}).sentence


def test_other_tools_have_no_limit():
    result = sb.compare(sb.articles.load("freebsd"), "nopti+nopcid")
    assert result.table["limit_config"].isna().all() and "limit" not in result.to_markdown()
