"""Writing a plan from what is active on a machine."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from spectrebench._errors import InputError
from spectrebench._experiment.in_guests import hypervisor_for
from spectrebench._experiment.plan import TargetKeys, load_plan
from spectrebench._experiment.probing import probe
from spectrebench._system.catalogue import CATALOGUE, MITIGATIONS, is_arm, off_parameters
from spectrebench._system.state import State
from spectrebench._text import PathLike, listing
from spectrebench._toml import validate

_DESIGNS = ("on-off", "factorial", "leave-one-out")
_USUAL_FACTORS = ("pti", "pcid", "spectre_v2")

#: Each factor, with the parameters that turn it off.
_Switches = dict[str, tuple[str, ...]]


def write_plan(
    design: str = "on-off",
    *,
    factors: Sequence[str] = (),
    suites: Sequence[str] = ("cdm6",),
    blocks: int = 5,
    target: str | None = None,
    hosts: Sequence[str] = (),
    kernel: PathLike | None = None,
    system: PathLike | State | None = None,
) -> str:
    """A plan, as TOML text, for the mitigations that are active on the machine to be measured.

    `design` is on-off, factorial (over `factors`, such as pti, pcid and retpoline) or leave-one-out.
    `target` is local, vm (which boots `kernel` once to look) or ssh (which looks at the first of
    `hosts`). `system` gives the state instead, as anything that `probe` reads.
    """
    if design not in _DESIGNS:
        raise InputError(f"There is no design {design!r}. Choose {', '.join(_DESIGNS)}.")
    if factors and design != "factorial":
        raise InputError("Factors apply to the factorial design only. Leave them out.")
    keys: dict[str, Any] = {"kind": target or ("ssh" if hosts else "vm" if kernel else "local")}
    keys |= {"hosts": _listed(hosts)} if hosts else {}
    keys |= {"kernel": str(Path(kernel).expanduser().absolute())} if kernel else {}
    state = _state(validate(TargetKeys, keys, "The target"), system)
    if not (active := _active(state)):
        raise InputError(
            "No mitigation that a boot parameter can switch is active there. Boot with the mitigations on, and "
            "check with `spectrebench probe`."
        )
    if design == "factorial":
        configs = _factorial(_chosen(_listed(factors), active, state))
    else:
        configs = _leave_one_out(active if design == "leave-one-out" else {}, state)
    plan = {
        "suites": _listed(suites),
        "baseline": next(iter(configs)),
        "blocks": blocks,
        "target": keys,
        "configs": configs,
    }
    load_plan(plan)
    return tomli_w.dumps(plan)


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _state(keys: TargetKeys, system: PathLike | State | None) -> State:
    if system is not None:
        return system if isinstance(system, State) else probe(system)
    if keys.kind == "vm":
        with hypervisor_for(keys) as hypervisor, hypervisor.boot([]) as guest:
            return guest.probe()
    return probe(ssh=keys.hosts[0] if keys.hosts else None)


def _active(state: State) -> _Switches:
    active = {entry.name: off_parameters(entry, state) for entry in MITIGATIONS if entry.is_active(state)}
    # These are built on the Spectre v2 mitigation, and go off with it.
    dependants = ["its", *(["retbleed"] if "Stuffing" in state.vulnerabilities["retbleed"].text else [])]
    for name in dependants:
        if name in active and "spectre_v2" in active:
            active["spectre_v2"] += active.pop(name)
    return active


def _chosen(names: list[str], active: _Switches, state: State) -> _Switches:
    features = {name: CATALOGUE[name].off for name in ("pcid", "invpcid") if CATALOGUE[name].is_active(state)}
    offered = active | features
    known = {name: CATALOGUE[name.lower()].name if name.lower() in CATALOGUE else "" for name in names}
    known = known or {name: name for name in _USUAL_FACTORS if name in offered}
    if (absent := [name for name in known if known[name] not in offered]) or not known:
        problem = f"{listing(absent)} is not active there" if absent else "Name the factors"
        raise InputError(f"{problem}. Choose from: {listing(offered, 20)}.")
    return {name.lower(): offered[entry] for name, entry in known.items()}


def _config(switches: _Switches, off: Sequence[str]) -> dict[str, Any]:
    config: dict[str, Any] = {"cmdline": " ".join(parameter for name in off for parameter in switches[name])}
    return config | ({"factors": {name: name not in off for name in switches}} if switches else {})


def _factorial(switches: _Switches) -> dict[str, Any]:
    configs = {}
    for levels in itertools.product((False, True), repeat=len(switches)):
        off = [name for name, on in zip(switches, levels, strict=True) if not on]
        configs["+".join(f"no{name}" if name in off else name for name in switches)] = _config(switches, off)
    return configs


def _leave_one_out(switches: _Switches, state: State) -> dict[str, Any]:
    # On arm64, KASLR keeps KPTI on in spite of mitigations=off.
    all_off = "mitigations=off kpti=0" if is_arm(state) else "mitigations=off"
    configs = {
        "unpatched": _config(switches, list(switches)) | {"cmdline": all_off},
        "patched": _config(switches, []),
    }
    return configs | {f"without-{name}": _config(switches, [name]) for name in switches if len(switches) > 1}
