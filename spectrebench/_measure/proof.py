"""The proof, after every boot, that a config is what the plan says and is still what it was."""

from typing import NamedTuple

from spectrebench._measure.boot.method import KERNEL_IMAGE
from spectrebench._measure.plan import PlanStep
from spectrebench._measure.stored_experiment import StoredExperiment
from spectrebench._model.errors import TargetError
from spectrebench._model.words import listing
from spectrebench._system.state import Facts, State, StoredState, differences, lasting


class BootedState(NamedTuple):
    """A config as it has come up."""

    state: State
    stored: StoredState


def _with_machine(facts: Facts, kernel: str | None, firmware: str | None) -> Facts:
    return facts | {"kernel": kernel, "firmware": firmware}


def _changes(ours: Facts, theirs: Facts) -> list[str]:
    changes = lasting(differences(ours, theirs))
    return [name for name, values in changes.items() if name not in ("firmware", KERNEL_IMAGE) or None not in values]


def prove(
    experiment: StoredExperiment, host: str, step: PlanStep, own: BootedState, beside: dict[str, BootedState]
) -> None:
    """Raise an error unless `own` is right for this step. `beside` has the configs that are up at the same time."""
    keys, state = experiment.plan.keys, own.state
    if problems := keys.configs[step.config].shortfalls(state):
        raise TargetError(
            f"The config {step.config} did not take on {state.host}: {'; '.join(problems)}. Nothing was measured "
            "in this boot. Correct the config: this CPU or kernel may not have that mitigation."
        )
    seen = {
        other.config: _with_machine(repeats[0].facts, repeats[0].kernel, repeats[0].firmware)
        for other in experiment.plan.steps(host)
        if (repeats := experiment.repeats(host, other))
    }
    current = {
        name: _with_machine(one.stored.facts, one.state.kernel, one.state.firmware)
        for name, one in {**beside, step.config: own}.items()
    }
    for config, facts in ({name: current[name] for name in beside} | seen).items():
        changed = _changes(facts, current[step.config])
        if config == step.config and changed:
            raise TargetError(
                f"The config {config} came up differently from before, in {listing(changed)}. The machine has "
                "changed: put it back, or start again with another seed or store."
            )
        if config != step.config and not changed and not keys.may_share_a_state(config, step.config):
            raise TargetError(
                f"The configs {config} and {step.config} give the same mitigation state on {state.host}, so there is "
                "no cost to measure. Check their spelling, or set allow_same_state = true if this is meant."
            )
