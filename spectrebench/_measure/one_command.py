"""An experiment on one command or a few, which needs no plan and ends in a given time."""

import math
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spectrebench._measure.boot.config import Config
from spectrebench._measure.plan import Plan, load_plan
from spectrebench._measure.stored_experiment import StoredExperiment
from spectrebench._measure.workloads.command import CPU_TIME, CommandDriver
from spectrebench._measure.workloads.driver import ConfigContext, Launch
from spectrebench._measure.workloads.options import Options
from spectrebench._measure.workloads.suites import load_suite
from spectrebench._model.errors import CommandError, FormatError, InputError, Option
from spectrebench._model.masking import mask_text
from spectrebench._model.workload_names import COMMANDS, COST_SUITE
from spectrebench._stats.sequential import closed_at, doubling_looks
from spectrebench._store.location import Store
from spectrebench._targets.local import LocalTarget

_MOST_BLOCKS, _FEWEST_BLOCKS = 1000, 3
# A shared machine has moods that last for seconds. Blocks of this length keep the first look from resting on one.
_BLOCKS_IN_THE_TIME = 40
# A quick command's first run is slow, and shows little of what kind of work it is.
_SECONDS_WATCHED = 0.1


@dataclass(frozen=True)
class Side:
    """One config of `cost`."""

    config: Config
    launch: Launch = field(default_factory=Launch)
    #: What is done before each block, such as linking the program in another layout.
    before_a_block: Callable[[], None] | None = None


@dataclass(frozen=True)
class CostRequest:
    #: The keys of the one workload.
    workload: Mapping[str, object]
    #: The first is the baseline.
    sides: Mapping[str, Side]
    together: bool
    margin: float
    seconds: float
    #: Where the suite's folders are made.
    scratch: Path
    #: A file for each run's standard input.
    input: str = ""

    @property
    def is_timed(self) -> bool:
        return "pattern" not in self.workload

    def launch(self, config: str) -> Launch:
        return replace(self.sides[config].launch, input=self.input)

    def suite(self, least_seconds: float, **keys: object) -> dict[str, Any]:
        timing = {"keep_output": False, "min_seconds": least_seconds} if self.is_timed else {}
        workloads = [{**self.workload, **timing, **keys}]
        return {"name": COST_SUITE, "tool": "command", "disk": False, "workloads": workloads}

    def plan(self, suite: dict[str, Any]) -> Plan:
        keys = {
            "suites": [suite],
            "baseline": next(iter(self.sides)),
            "configs": {name: side.config.model_dump(exclude_defaults=True) for name, side in self.sides.items()},
            "target": {"kind": "local"},
            "directory": str(self.scratch),
            "blocks": _MOST_BLOCKS,
            "seed": secrets.randbelow(2**31),  # so that it never resumes an earlier one
        }
        settings = {"repeats": 1, "warmup": False, "stop_early": True, "together": self.together, "margin": self.margin}
        return load_plan(keys | settings)


@contextmanager
def trial_driver(request: CostRequest, least_seconds: float, config: str | None = None) -> Iterator[CommandDriver]:
    """A driver for runs that are not counted. By default it is the baseline's."""
    config = config or next(iter(request.sides))
    assignment = load_suite(request.suite(least_seconds)).assignment(Options(directory=str(request.scratch)))
    context = ConfigContext(request.sides[config].config.env, launch=request.launch(config))
    driver = CommandDriver(replace(assignment, context=context), LocalTarget())
    driver.check()
    with ExitStack() as stack:
        driver.prepare(stack)
        yield driver


def settle(request: CostRequest) -> tuple[Plan, bool]:
    """Run each command once, to see that it works. Returns the plan, and whether all keep one thread busy."""
    reasons = []
    own_commands: list[str | None] = [name for name, side in request.sides.items() if side.launch.command]
    for config in own_commands or [None]:
        with trial_driver(request, _SECONDS_WATCHED, config) as driver:
            reasons.append(_why_not_by_cpu_time(driver, config))
    reason = next(filter(None, reasons), None)
    if request.together and reason:
        raise InputError(
            f"This command cannot be measured together, since {reason}. Leave out ", Option("together", True), "."
        )
    # For one busy thread the two agree on a quiet machine, and on a busy one only CPU time means anything.
    metric = {} if reason else {"metric": CPU_TIME}
    turns = 1 if request.together else len(request.sides)
    least_seconds = min(request.seconds / _BLOCKS_IN_THE_TIME / turns, 2)
    return request.plan(request.suite(least_seconds, **metric)), reason is None


def _why_not_by_cpu_time(driver: CommandDriver, config: str | None) -> str | None:
    try:
        if driver.specs[0].is_timed:
            return driver.watch(driver.specs[0]).why_not_one_busy_thread
        driver.jobs()[0].measure()
    except CommandError as error:
        raise CommandError(str(error).replace(COMMANDS, config or COMMANDS, 1)) from None
    except FormatError as error:
        name = config or driver.specs[0].name
        raise InputError(mask_text(f"In the output of {name}, {error}", driver.secrets)) from None
    return "sharing a CPU would spoil the figure that it prints"


class TimedExperiment(StoredExperiment):
    """An experiment that stops when it is decided or its time is up.

    It looks at its result after 6, 12, 24 blocks and so on, and a last time when its seconds are over.
    """

    def __init__(self, request: CostRequest, plan: Plan, store: Store, tolerance: float | None) -> None:
        super().__init__(plan, store, tolerance)
        self.record = replace(self.record, looks=doubling_looks(plan.keys.blocks))
        self._request, self._seconds, self._began = request, request.seconds, math.inf

    def launch(self, config: str) -> Launch:
        return self._request.launch(config)

    def begin_block(self) -> None:
        is_first = self._began == math.inf
        self._began = min(self._began, time.monotonic())  # the first builds do not count
        for side in self._request.sides.values():
            if side.before_a_block and not is_first:
                side.before_a_block()

    def is_out_of_time(self) -> bool:
        """Whether another block would end too late."""
        done, spent = self.whole_blocks(""), time.monotonic() - self._began
        if done >= _FEWEST_BLOCKS and spent * (done + 1) / done > self._seconds:
            self.record = replace(self.record, blocks=done, looks=closed_at(self.record.looks, done))
            return True
        return False
