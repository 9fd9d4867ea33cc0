"""The order in which configs that are up at the same time take their turns."""

from collections import Counter
from pathlib import Path

import pytest

import spectrebench as sb

CONFIGS = ("a", "b", "c")


def turns(tmp_path, store, repeats, blocks, seed=0):
    """The order of the configs in each round, as the commands themselves noted it."""
    workload = {"name": "w", "command": f"echo $SIDE >> {tmp_path}/{store}.log; echo 1", "pattern": "(1)", "unit": "s"}
    plan = {
        "suites": [{"tool": "command", "repeats": repeats, "warmup": False, "workloads": [workload]}],
        "baseline": "a",
        "blocks": blocks,
        "seed": seed,
        "target": {"kind": "local"},
        "configs": {name: {"env": {"SIDE": name}} for name in CONFIGS},
    }
    stored = sb.experiment(plan, store=store).measurements.query("primary").sort_values("time")["config"].tolist()
    noted = Path(f"{store}.log").read_text().split()
    assert stored == noted
    return [tuple(noted[start : start + len(CONFIGS)]) for start in range(0, len(noted), len(CONFIGS))]


@pytest.mark.parametrize(("repeats", "blocks"), [(6, 1), (1, 6)])
def test_each_config_takes_each_place_equally_often(tmp_path, repeats, blocks):
    rounds = turns(tmp_path, "results", repeats, blocks)
    places = Counter((place, config) for order in rounds for place, config in enumerate(order))
    assert len(places) == 9 and set(places.values()) == {2}


def test_the_order_follows_from_the_seed(tmp_path):
    first, again, other = (turns(tmp_path, f"store{at}", 6, 1, seed) for at, seed in enumerate((1, 1, 2)))
    assert first == again != other
