"""An experiment on one command, which needs no plan and ends in a given time."""

import math
import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spectrebench._measure.boot.config import Config
from spectrebench._measure.plan import Plan, load_plan
from spectrebench._measure.stored_experiment import StoredExperiment
from spectrebench._measure.workloads.command import CPU_TIME, CommandDriver
from spectrebench._measure.workloads.driver import ConfigContext
from spectrebench._measure.workloads.timer import Times
from spectrebench._model.errors import InputError, Option
from spectrebench._model.masking import mask_text
from spectrebench._stats.sequential import closed_at, doubling_looks
from spectrebench._store.location import Store
from spectrebench._targets.local import LocalTarget

_MOST_BLOCKS, _FEWEST_BLOCKS = 1000, 3
# A shared machine has moods that last for seconds. Blocks of this length keep the first look from resting on one.
_BLOCKS_IN_THE_TIME = 40
# A quick command's first run is slow, and shows little of what kind of work it is.
_SECONDS_WATCHED = 0.1


@dataclass(frozen=True)
class CostRequest:
    command: str
    #: The first is the baseline.
    configs: Mapping[str, Config]
    together: bool
    margin: float
    seconds: float
    #: Where the suite's folders are made.
    scratch: Path
    #: Where the command runs, or what is copied for each build.
    folder: Path
    build: str | None = None

    def plan(self, **workload: object) -> Plan:
        spec = {"name": mask_text(self.command)[:200], "command": self.command, "keep_output": False, **workload}
        suite: dict[str, Any] = {"name": "cost", "tool": "command", "disk": False, "workloads": [spec]}
        if self.build:
            suite["setup"] = f'cp -a "$SPECTREBENCH_SOURCE"/. . || exit\n{self.build}'
        else:
            spec["directory"] = str(self.folder)
        keys = {
            "suites": [suite],
            "baseline": next(iter(self.configs)),
            "configs": {name: config.model_dump(exclude_defaults=True) for name, config in self.configs.items()},
            "target": {"kind": "local"},
            "directory": str(self.scratch),
            "blocks": _MOST_BLOCKS,
            "seed": secrets.randbelow(2**31),  # so that it never resumes an earlier one
        }
        settings = {"repeats": 1, "warmup": False, "stop_early": True, "together": self.together, "margin": self.margin}
        return load_plan(keys | settings, self.folder)


def settle(request: CostRequest) -> tuple[Plan, Times]:
    """Runs the command once, to see that it works and what kind of work it is."""
    plan = request.plan(min_seconds=_SECONDS_WATCHED)
    suite = plan.suites[0]
    with ExitStack() as stack:
        target = LocalTarget()
        around = ConfigContext(next(iter(request.configs.values())).env)
        driver = CommandDriver(replace(suite.assignment(plan.keys), context=around), target)
        driver.check()
        driver.prepare(stack)
        times = driver.watch(driver.specs[0])
    if request.together and (reason := times.why_not_one_busy_thread):
        raise InputError(
            f"This command cannot be measured together, since {reason}. Leave out ", Option("together", True), "."
        )
    # For one busy thread the two agree on a quiet machine, and on a busy one only CPU time means anything.
    metric = {} if times.why_not_one_busy_thread else {"metric": CPU_TIME}
    turns = 1 if request.together else len(request.configs)
    return request.plan(min_seconds=min(request.seconds / _BLOCKS_IN_THE_TIME / turns, 2), **metric), times


class TimedExperiment(StoredExperiment):
    """An experiment that stops when it is decided or its time is up.

    It looks at its result after 6, 12, 24 blocks and so on, and a last time when its seconds are over.
    """

    def __init__(self, plan: Plan, store: Store, seconds: float) -> None:
        super().__init__(plan, store)
        self.record = replace(self.record, looks=doubling_looks(plan.keys.blocks))
        self._seconds, self._began = seconds, math.inf

    def begin_block(self) -> None:
        self._began = min(self._began, time.monotonic())  # builds do not count

    def is_out_of_time(self) -> bool:
        """Whether another block would end too late."""
        done, spent = self.whole_blocks(""), time.monotonic() - self._began
        if done >= _FEWEST_BLOCKS and spent * (done + 1) / done > self._seconds:
            self.record = replace(self.record, blocks=done, looks=closed_at(self.record.looks, done))
            return True
        return False
