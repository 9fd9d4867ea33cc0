"""One host's way through a study: prove each boot's setting, measure, and stop when the answer is in."""

from collections.abc import Iterator

from spectrebench._comparison import compare
from spectrebench._errors import InputError, TargetError
from spectrebench._experiment.plan import Config, Plan, Step
from spectrebench._experiment.progress import Progress
from spectrebench._experiment.session import Session
from spectrebench._experiment.study import Study
from spectrebench._stats.sequential import DECIDED
from spectrebench._system.state import State, columns, differences, mitigation_facts
from spectrebench._system.verification import unmet
from spectrebench._targets.base import Target
from spectrebench._targets.switched import SwitchedTarget
from spectrebench._text import listing


def remaining(study: Study, host: str) -> list[Step]:
    """The steps still to take: none once a planned look has found the answer."""
    pending, plan = study.pending(host), study.plan
    if not pending or pending[0].block - 1 not in plan.looks or any(study.rows(host, step) for step in pending):
        return pending
    if sum(step.block == pending[0].block for step in pending) < len(plan.keys.configs):
        return pending
    verdicts = compare(study.measurements(), plan.keys.baseline, margin=plan.keys.margin).summary["verdict"]
    return [] if len(verdicts) and set(verdicts) <= DECIDED else pending


def each_step(study: Study, host: str) -> Iterator[Step]:
    taken = set()
    while steps := [step for step in remaining(study, host) if step not in taken]:
        taken.add(steps[0])
        yield steps[0]


def label(study: Study, host: str, step: Step) -> str:
    return f"{host}{': ' * bool(host)}block {step.block} of {study.plan.keys.blocks}, {step.config}"


def shortfalls(config: Config, state: State) -> list[str]:
    found = {name: line.text for name, line in state.vulnerabilities.items()} | {"microcode": state.cpu.microcode or ""}
    factors = {name: level for name, level in config.factors.items() if name not in config.prctl}
    return unmet(config.parameters, factors, state) + [
        f"{name} should hold {text!r}, but reads {found.get(name) or 'nothing'!r}"
        for name, text in config.expect.items()
        if text.lower() not in found.get(name, "").lower()
    ]


def switched(target: Target, config: Config) -> Target:
    return SwitchedTarget(target, {str(name): on for name, on in config.prctl.items()}) if config.prctl else target


def open_sessions(plan: Plan, target: Target) -> list[Session]:
    sessions = [Session(suite, plan.keys, target) for suite in plan.suites]
    for suite, session in zip(plan.suites, sessions, strict=True):
        if len(session.jobs) < suite.driver.passes(suite.specs, plan.keys):
            raise InputError(f"{suite.name} has write tests, and a raw device is read-only. Use a suite of reads.")
    return sessions


def take_turn(study: Study, host: str, step: Step, target: Target, progress: Progress) -> None:
    keys = study.plan.keys
    target = switched(target, keys.configs[step.config])
    _prove(study, host, step, target.probe())
    for session in open_sessions(study.plan, target):
        progress.say_once(session.announcement())
        table = session.run(study.store, study.identity(host, step), progress, study.done(host, step, session.name))
        if table is not None:
            study.add(table)


def _prove(study: Study, host: str, step: Step, state: State) -> None:
    keys = study.plan.keys
    if problems := shortfalls(keys.configs[step.config], state):
        raise TargetError(
            f"The config {step.config} did not take on {state.host}: {'; '.join(problems)}. Nothing was measured "
            "in this boot. Correct the config: this CPU or kernel may not have that mitigation."
        )
    facts = mitigation_facts(columns(state))
    earlier = {other.config: rows[0] for other in study.plan.steps(host) if (rows := study.rows(host, other))}
    for config, row in earlier.items():
        changed = differences(mitigation_facts(row), facts)
        if config == step.config and changed:
            raise TargetError(
                f"The config {config} came up differently from before, in {listing(changed)}. The machine has "
                "changed: put it back, or start again with another seed or store."
            )
        if config != step.config and not changed and not keys.allow_same_state:
            raise TargetError(
                f"The configs {config} and {step.config} give the same mitigation state on {state.host}, so there is "
                "no cost to measure. Check their spelling, or set allow_same_state = true if this is meant."
            )
