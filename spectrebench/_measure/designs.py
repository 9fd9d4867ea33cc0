"""The configs of each kind of plan, from what is active on a machine."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.settings.registry import ABSENT
from spectrebench._model.errors import Call, InputError, Option
from spectrebench._model.words import listing
from spectrebench._stats.screening import RUN_COUNTS, plackett_burman
from spectrebench._system import catalogue
from spectrebench._system.couplings import Switch, switches
from spectrebench._system.process_switches import offered_switches, why_not_offered
from spectrebench._system.state import State
from spectrebench._system.windows import OVERRIDE_VALUES

_USUAL_FACTORS = ("pti", "pcid", "spectre_v2")
_MOST_CROSSED = 6
_BLOCKS_WITHOUT_REBOOT = 8
# Bit 0 is the branch target mitigation, and bit 1 is KVA shadow.
_BOTH_OFF = 3

_PROBE = Call("probe", "sb.probe()")


@dataclass(frozen=True)
class PlanOutline:
    """The first config is the baseline."""

    configs: dict[str, Config]
    #: The number of blocks, where the design settles it.
    blocks: int | None = None
    #: What the user should know, for the top of the plan.
    remarks: list[str] = field(default_factory=list)
    #: Further keys of the plan's [target].
    target: dict[str, str] = field(default_factory=dict)


def _active(state: State, nested: bool = False) -> dict[str, Switch]:
    if catalogue.is_windows(state):
        raise InputError("This is a Windows machine, for which the only design is on-off.")
    if not state.vulnerabilities:
        raise InputError(
            "This kernel reports no vulnerabilities, so no setting could be proven. It needs Linux 4.15 or later."
        )
    if not (active := switches(state, nested)):
        raise InputError(
            "No mitigation that a boot parameter can switch is active there. Boot with the mitigations on, and "
            "check with ",
            _PROBE,
            ".",
        )
    return active


def _remarks(chosen: dict[str, Switch], state: State) -> list[str]:
    remarks = []
    for name, switch in chosen.items():
        if companions := [member for member in switch.members if member != name]:
            remarks.append(
                f"{listing(companions)} cannot be switched apart here, and go with {name}."
                if len(companions) > 1
                else f"{companions[0]} goes with {name}, which takes it along."
            )
        if switch.needs:
            remarks.append(f"{name} is built on {switch.needs}, so it is on only where that is.")
    if unknown := catalogue.unknown_mitigations(state):
        remarks.append(f"Not in the catalogue, and left as they are: {listing(unknown, 20)}.")
    if variants := catalogue.variants_for(state):
        names = listing(" ".join(variant.parameters) for variant in variants)
        remarks.append(f"Cheaper variants exist ({names}). `spectrebench plan variants` measures them.")
    return remarks


def _config(chosen: dict[str, Switch], off: Collection[str]) -> Config:
    off = [name for name, switch in chosen.items() if name in off or switch.needs in off]
    return Config(
        cmdline=" ".join(dict.fromkeys(parameter for name in off for parameter in chosen[name].off)),
        factors={name: name not in off for name in chosen},
    )


def _all_off(state: State) -> str:
    # On arm64, KASLR keeps KPTI on in spite of mitigations=off.
    return "mitigations=off kpti=0" if catalogue.is_arm(state) else "mitigations=off"


def _on_off_for_windows(state: State) -> PlanOutline:
    if state.registry is None:
        raise InputError("A plan for Windows holds the machine's own registry values. Write it on that machine.")
    if not (active := [name for name in ("pti", "spectre_v2") if catalogue.CATALOGUE[name].is_active(state)]):
        raise InputError(
            "Neither KVA shadow nor the branch target mitigation is shown to be on here, so no cost could be proven. "
            "Turn them on, restart, and check with ",
            _PROBE,
            ".",
        )
    first = {name: state.registry.get(name, ABSENT) for name in OVERRIDE_VALUES}
    if first[OVERRIDE_VALUES[0]] == _BOTH_OFF:
        raise InputError("The registry is set to turn the mitigations off. Put its first values back, and restart.")
    configs = {
        name: Config.model_validate({"registry": values, "factors": dict.fromkeys(active, name == "patched")})
        for name, values in {"unpatched": dict.fromkeys(OVERRIDE_VALUES, _BOTH_OFF), "patched": first}.items()
    }
    remark = "patched holds this machine's first registry values. Keep this file until you have put them back."
    return PlanOutline(configs, remarks=[remark], target={"ends_in": "patched"})


def on_off(state: State) -> PlanOutline:
    if catalogue.is_windows(state):
        return _on_off_for_windows(state)
    _active(state)
    return PlanOutline({"unpatched": Config(cmdline=_all_off(state)), "patched": Config()})


def leave_one_out(state: State) -> PlanOutline:
    active = _active(state)
    configs = {
        "unpatched": _config(active, active).model_copy(update={"cmdline": _all_off(state)}),
        "patched": _config(active, []),
    }
    if len(active) > 1:
        configs |= {f"without-{name}": _config(active, [name]) for name in active}
    return PlanOutline(configs, remarks=_remarks(active, state))


def factorial(state: State, factors: Sequence[str]) -> PlanOutline:
    chosen = _chosen(state, [name.lower() for name in factors])
    return PlanOutline(_crossed(chosen), remarks=_remarks(chosen, state))


def _crossed(chosen: dict[str, Switch]) -> dict[str, Config]:
    configs = {}
    for levels in itertools.product((False, True), repeat=len(chosen)):
        config = _config(chosen, [name for name, on in zip(chosen, levels, strict=True) if not on])
        configs["+".join(name if on else f"no{name}" for name, on in config.factors.items())] = config
    return configs


def _chosen(state: State, names: list[str]) -> dict[str, Switch]:
    offered = _active(state)
    for entry in (*catalogue.MITIGATIONS, *catalogue.FEATURES):
        if entry.is_active(state) and entry.name not in offered:
            owner = next((name for name, switch in offered.items() if entry.name in switch.members), None)
            needs = owner if owner in ("spectre_v2", "srso") else None
            offered[entry.name] = Switch(entry.name, (entry.name,), catalogue.off_parameters(entry, state), needs)
    if "spectre_v2" in offered:
        offered["retpoline"] = offered["spectre_v2"]
    names = names or [name for name in _USUAL_FACTORS if name in offered]
    if (absent := [name for name in names if name not in offered]) or not names:
        problem = f"{listing(absent)} is not active there" if absent else "Name the factors"
        raise InputError(f"{problem}. Choose from: {listing(offered, 20)}.")
    if len(names) > _MOST_CROSSED:
        raise InputError(f"A factorial takes {_MOST_CROSSED} factors at most. Use the design screening.")
    return {name: offered[name] for name in names}


def screening(state: State, boots: int) -> PlanOutline:
    """Each boot turns off about half of the mitigations, so every boot says something about each of them."""
    active = _active(state, nested=True)
    remarks = _remarks(active, state)
    if (
        2 * 2 ** len(active) <= boots
        and boots % 2 ** len(active) == 0
        and not any(one.needs for one in active.values())
    ):
        return PlanOutline(_crossed(active), boots // 2 ** len(active), remarks)
    # All on and all off are measured twice where there is room, which gives the total and a check on the noise.
    fitting = [runs for runs in RUN_COUNTS if runs > len(active)]
    runs = max((runs for runs in fitting if runs + 4 <= boots), default=fitting[0])
    if runs + 2 > boots:
        raise InputError(
            f"Screening {len(active)} mitigations takes {runs + 2} boots or more. Raise ", Option("boots"), "."
        )
    levels = plackett_burman(runs)
    for column, name in enumerate(active):
        if any(switch.needs == name for switch in active.values()) and runs - 1 > len(active):
            levels[:, column] |= levels[:, -1]  # on more often, since others can be measured only under it
    extremes = [np.zeros(runs - 1, bool), np.ones(runs - 1, bool)] * 2
    # Mirror images fill what is left, and help to tell interactions from main effects.
    rows = [
        *extremes[: min(boots - runs, 4)],
        *itertools.islice(itertools.cycle([*levels, *~levels]), max(boots - 4, runs)),
    ]
    names = ["unpatched", "patched", "unpatched-2", "patched-2"][: min(boots - runs, 4)]
    names += [f"mix-{number:02}" for number in range(1, len(rows) - len(names) + 1)]
    configs = {
        name: _config(active, [factor for factor, on in zip(active, row, strict=False) if not on])
        for name, row in zip(names, rows, strict=True)
    }
    return PlanOutline(configs, 1, remarks)


def variants(state: State) -> PlanOutline:
    _active(state)
    if not (offered := catalogue.variants_for(state)):
        raise InputError("No active mitigation has a cheaper variant in the catalogue. Try the design screening.")
    configs, remarks = {"patched": Config()}, []
    for variant in offered:
        configs[variant.parameters[-1]] = Config(cmdline=" ".join(variant.parameters))
        if variant.gives_up:
            remarks.append(f"{variant.parameters[-1]} no longer protects {listing(sorted(variant.gives_up))}.")
    return PlanOutline(configs, remarks=remarks)


def switches_to_measure(state: State, together: bool) -> list[str]:
    """The per-process switches that a plan should vary.

    `indirect_branch` acts at each switch between processes, so side by side it would charge all of them.
    """
    if catalogue.is_windows(state):
        raise InputError("This is a Windows machine, for which the only design is on-off.")
    offered = [name for name in offered_switches(state) if not (together and name == "indirect_branch")]
    if not offered and offered_switches(state):
        raise InputError(
            "This machine's only switch is indirect_branch, which cannot be measured together. Leave that out."
        )
    if not offered:
        raise InputError(
            f"This machine has no per-process mitigation switch. {why_not_offered(state)} The mitigations that are "
            "set at boot can be measured with ",
            Call("plan on-off", "sb.write_plan()"),
            ", and a compiler's with ",
            Call("cost COMMAND --build make", 'sb.cost(COMMAND, build="make")'),
            ".",
        )
    return offered


def no_reboot(state: State, together: bool = False) -> PlanOutline:
    """A plan of this CPU's per-process switches, in every combination."""
    offered = switches_to_measure(state, together)
    configs = {}
    for levels in itertools.product((False, True), repeat=len(offered)):
        switched_on = [name for name, on in zip(offered, levels, strict=True) if on]
        prctl = dict(zip(offered, levels, strict=True))
        configs["+".join(switched_on) or "unprotected"] = Config.model_validate({"prctl": prctl})
    return PlanOutline(configs, _BLOCKS_WITHOUT_REBOOT)
