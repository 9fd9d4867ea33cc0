"""Which of a machine's mitigations can be switched apart, and which go together."""

import re
from dataclasses import dataclass

from spectrebench._system.catalogue import CATALOGUE, MITIGATIONS, off_parameters
from spectrebench._system.state import State


@dataclass(frozen=True)
class Switch:
    """What an experiment can turn off by itself: one mitigation, or several that go together."""

    name: str
    #: The catalogue's names.
    members: tuple[str, ...]
    off: tuple[str, ...]
    #: The switch that takes this one with it when it goes off. This one can go off alone.
    needs: str | None = None


def built_on(name: str, state: State) -> str | None:
    """The mitigation that `name` cannot run without on this machine."""
    if name in ("its", "bhi", "spectre_v2_user"):
        return "spectre_v2"
    # Skylake's answer to retbleed is the IBRS, or the retpolines, that the Spectre v2 mitigation sets up.
    if name == "retbleed" and re.search("IBRS|Stuffing", state.vulnerabilities["retbleed"].text):
        return "spectre_v2"
    if name == "vmscape" and "on VMEXIT" in state.vulnerabilities["vmscape"].text:
        return "srso" if "IBPB" in state.vulnerabilities["spec_rstack_overflow"].text else "retbleed"
    return None


def share_a_return_thunk(state: State) -> bool:
    """On Zen 1 and 2, turning off only one of retbleed and SRSO leaves the other's thunk, and its cost."""
    lines = state.vulnerabilities
    return "untrained" in lines["retbleed"].text and "safe ret" in lines["spec_rstack_overflow"].text.lower().replace(
        "no safe", ""
    )


def switches(state: State, nested: bool = False) -> dict[str, Switch]:
    """The active mitigations as switches.

    One that is built on another goes with that other. With `nested`, BHI and retbleed stay switches of their own.
    """
    members = {entry.name: [entry.name] for entry in MITIGATIONS if entry.is_active(state)}
    needs = {}
    for name in list(members):
        if (base := built_on(name, state)) in members:
            if nested and name in ("bhi", "retbleed"):
                needs[name] = base
            else:
                members[base] += members.pop(name)
    if share_a_return_thunk(state):
        members["retbleed_srso"] = members.pop("retbleed") + members.pop("srso")
    return {name: Switch(name, tuple(names), _off(names, state), needs.get(name)) for name, names in members.items()}


def _off(names: list[str], state: State) -> tuple[str, ...]:
    # nospectre_v2 turns the user part off by itself, on every kernel.
    needed = [name for name in names if name != "spectre_v2_user" or "spectre_v2" not in names]
    return tuple(parameter for name in needed for parameter in off_parameters(CATALOGUE[name], state))
