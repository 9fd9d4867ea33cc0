"""All configs at once on one CPU. They take turns every few milliseconds, so the machine's noise hits them alike."""

import secrets
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from spectrebench._measure.workloads.command import CommandDriver
from spectrebench._measure.workloads.command_keys import CommandSpec
from spectrebench._measure.workloads.driver import Outcome
from spectrebench._model.errors import CommandError, InputError
from spectrebench._targets.base import Completed

# The CPU that the scheduler has just found for this shell.
_PIN = "cpu=$(sed 's/.*) //' /proc/$$/stat | cut -d ' ' -f 37)\n"


def require_suitable_work(driver: CommandDriver) -> None:
    for spec in driver.specs:
        if reason := driver.watch(spec).why_not_one_busy_thread:
            raise InputError(f"{spec.name} cannot be measured together, since {reason}. Leave out together.")


def measure_at_once(drivers: Sequence[CommandDriver], workload: str) -> list[Callable[[], Outcome]]:
    """Runs one repeat on every side. Each function then gives one side's outcome, or raises its failure."""
    spec = next(spec for spec in drivers[0].specs if spec.name == workload)
    machine, meeting = drivers[0].target.unwrapped, f"{drivers[0].folder}/.meeting"
    divider = f"\n{secrets.token_hex(8)}\n"
    began = time.monotonic()
    try:
        for driver in drivers:
            driver.before_a_repeat(spec)
        output = machine.output(
            _script(drivers, spec, meeting, divider), spec.name, spec.timeout and spec.timeout * len(drivers)
        )
    except CommandError as error:
        return [partial(_fail, error)] * len(drivers)
    finally:
        machine.execute("\n".join(driver.after_a_repeat() for driver in drivers))
    parts = output.split(divider)
    results = [Completed(int(parts[at]), parts[at + 1], parts[at + 2]) for at in range(0, 3 * len(drivers), 3)]
    share = (time.monotonic() - began) / len(drivers)

    def outcome(side: int) -> Outcome:
        return replace(drivers[side].outcome(spec, results[side]), earlier_seconds=share)

    return [partial(outcome, side) for side in range(len(drivers))]


def _fail(error: CommandError) -> Outcome:
    raise error


def _script(drivers: Sequence[CommandDriver], spec: CommandSpec, meeting: str, divider: str) -> str:
    files = shlex.quote(meeting)
    lines = [f"rm -f {files}-*", _PIN]
    runs_are_alike = str(int(not spec.prepare))
    for side, driver in enumerate(drivers):
        own = driver.repeat_script(spec, "together", meeting, str(side), str(len(drivers)), runs_are_alike)
        script = shlex.quote(driver.target.wrapped(f"cd {shlex.quote(driver.folder)} || exit\n{own}"))
        run = f"taskset -c $cpu sh -c {script} > {files}-out-{side} 2> {files}-errors-{side}"
        lines.append(f"{{ {run}; echo $? > {files}-ended-{side}; }} &")
    lines.append("wait")
    for side in range(len(drivers)):
        lines += [f"cat {files}-{part}-{side}; printf %s {shlex.quote(divider)}" for part in ("ended", "out", "errors")]
    return "\n".join(lines)
