"""An experiment on this machine, which the user reboots between calls."""

from spectrebench._experiment.plan import Config, Step
from spectrebench._experiment.progress import Progress
from spectrebench._experiment.study import Study
from spectrebench._experiment.turns import each_step, label, remaining, shortfalls, switched, take_turn
from spectrebench._system.state import State
from spectrebench._targets.local import LocalTarget


def conduct(study: Study, progress: Progress) -> str | None:
    """Take the steps that fit this boot, and return what the user must do next."""
    target, plan = LocalTarget(), study.plan
    for config in plan.keys.configs.values():
        switched(target, config)
    if not plan.reboots:
        for step in each_step(study, ""):
            take_turn(study, "", step, target, progress)
        return None
    state = target.probe()
    if fitting := _fitting_step(study, state):
        progress.say(f"This boot fits {label(study, '', fitting)}.")
        take_turn(study, "", fitting, target, progress)
    steps = remaining(study, "")
    return _instructions(study, steps[0], state) if steps else None


def _unwanted(study: Study, config: Config, state: State) -> list[str]:
    """Other configs' parameters that are on the current command line."""
    in_play = {parameter for other in study.plan.keys.configs.values() for parameter in other.parameters}
    return [word for word in (state.cmdline or "").split() if word in in_play and word not in config.parameters]


def _fitting_step(study: Study, state: State) -> Step | None:
    configs, steps = study.plan.keys.configs, remaining(study, "")
    # A boot is one piece of evidence, so it serves one turn only.
    served = {step for step in study.plan.steps("") if any(row["boot"] == state.boot for row in study.rows("", step))}
    fitting = [
        step
        for step in steps
        if step.block == steps[0].block
        and served <= {step}
        and set(configs[step.config].parameters) <= set((state.cmdline or "").split())
        and not _unwanted(study, configs[step.config], state)
    ]
    # Configs can share a command line and differ in firmware. If none fits, the first one's proof says why.
    return min(fitting, key=lambda step: bool(shortfalls(configs[step.config], state)), default=None)


def _instructions(study: Study, step: Step, state: State) -> str:
    config = study.plan.keys.configs[step.config]
    lines = [f"Next is {label(study, '', step)}. It needs a fresh boot."]
    lines += [f"Set the machine up so that {name} reads {text!r}." for name, text in config.expect.items()]
    if config.parameters:
        lines += [
            "Reboot, press e on the default entry in GRUB's or systemd-boot's menu, and add this to the end of "
            "the kernel's line (`linux ...` in GRUB):",
            f"    {config.cmdline}",
            "Start it with Ctrl-X (Enter in systemd-boot). The edit holds for that boot only.",
        ]
    else:
        lines.append("Reboot as usual, with no added parameters.")
    if unwanted := _unwanted(study, config, state):
        lines.append(f"That boot must not have {' '.join(unwanted)}, which this one has.")
    return "\n".join([*lines, "Then run the same command again."])
