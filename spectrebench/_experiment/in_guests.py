"""An experiment in QEMU guests: a fresh boot for each turn."""

from datetime import UTC, datetime

from spectrebench._errors import TargetError
from spectrebench._experiment.plan import TargetKeys
from spectrebench._experiment.progress import Progress
from spectrebench._experiment.study import Study
from spectrebench._experiment.turns import each_step, label, take_turn
from spectrebench._store.location import run_id
from spectrebench._targets.local import LocalTarget
from spectrebench._targets.vm import BootError, GuestSpec, Hypervisor


def hypervisor_for(keys: TargetKeys) -> Hypervisor:
    chosen = keys.model_dump(include={"kernel", "accelerator", "cpu", "cpus", "memory", "disk", "boot_timeout"})
    return Hypervisor(GuestSpec(**chosen, directory=keys.scratch))


def conduct(study: Study, progress: Progress) -> str | None:
    plan = study.plan
    for suite in plan.suites:  # the guest runs the host's own tools
        LocalTarget().require(suite.programs())
    with hypervisor_for(plan.keys.target) as hypervisor:
        for step in each_step(study, ""):
            progress.say(f"Booting {label(study, '', step)}.")
            try:
                with hypervisor.boot(plan.keys.configs[step.config].parameters) as guest:
                    progress.advance(plan.boot_seconds)
                    take_turn(study, "", step, guest, progress)
            except BootError as error:
                log = f"_logs/{run_id(datetime.now(UTC))}.txt"
                study.store.write(log, error.console)
                raise TargetError(
                    f"{error} Its console log is {study.store.name}/{log}. Check the config {step.config} and "
                    "target.boot_timeout, then run the same command to resume."
                ) from error
    return None
