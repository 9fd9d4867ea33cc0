"""Proof, from sysfs and the CPU flags, that boot parameters took effect."""

import re
from collections.abc import Mapping

from spectrebench._system.catalogue import CATALOGUE, FEATURES, MITIGATIONS, is_arm
from spectrebench._system.state import State

# Parameters that choose a variant: the file that shows it, and the wording that must be there.
_VARIANTS = {
    r"spectre_v2=retpoline(,generic)?": ("spectre_v2", r"^\w+: [^;,]*[Rr]etpoline"),
    r"spectre_v2=ibrs": ("spectre_v2", r"^Mitigation: IBRS"),
    r"spectre_v2=eibrs.*": ("spectre_v2", r"^\w+: (Enhanced|eIBRS)"),
    r"spectre_v2_user=off": ("spectre_v2", r"^(?!.*(IBPB|STIBP): (conditional|always-on|forced))"),
    r"spectre_v2_user=on": ("spectre_v2", r"IBPB: always-on|STIBP: (forced|always-on)"),
    r"spectre_bhi=off": ("spectre_v2", r"BHI: (Vulnerable|Not affected|Retpoline)"),
    r"spectre_bhi=on": ("spectre_v2", r"BHI: (?!Vulnerable)"),
    r"nospectre_bhb": ("spectre_v2", r"^(?!.*, BHB)"),
    r"spec_store_bypass_disable=(prctl|seccomp)": ("spec_store_bypass", r"via prctl"),
    r"retbleed=unret.*": ("retbleed", r"untrained"),
    r"retbleed=ibpb.*": ("retbleed", r"IBPB"),
    r"l1tf=off": ("l1tf", r"^(?!.*cache flushes)"),
}
_NO_SMT = r"nosmt(=force)?|\w+=\w+,nosmt"


def unmet(parameters: list[str], factors: Mapping[str, bool], state: State) -> list[str]:
    """One sentence for each thing that the parameters or factor levels ask for and `state` lacks."""
    problems = []
    for name, (active, cause) in _wanted(parameters, factors, state).items():
        entry = CATALOGUE[name]
        if entry.is_active(state) != active:
            problems.append(f"{cause} should leave {name} {'on' if active else 'off'}, but {entry.evidence(state)}")
        elif cause != "mitigations=off" and not entry.is_reported(state):
            problems.append(f"{cause} cannot be checked, since this kernel does not report {entry.files[0]}")
    for parameter in parameters:
        for pattern, (file, expected) in _VARIANTS.items():
            text = state.vulnerabilities[file].text
            if re.fullmatch(pattern, parameter) and not re.search(expected, text):
                problems.append(f"{parameter} did not take: {file} reads {text or 'nothing'!r}")
        if re.fullmatch(_NO_SMT, parameter) and state.smt:
            problems.append(f"{parameter} should turn SMT off, but it is active")
    if "mitigations=off" in parameters and not state.vulnerabilities:
        problems.append("mitigations=off cannot be checked, since this kernel reports no vulnerabilities")
    return problems


def _wanted(parameters: list[str], factors: Mapping[str, bool], state: State) -> dict[str, tuple[bool, str]]:
    wanted = {}
    if "mitigations=off" in parameters:
        # On arm64, KASLR keeps KPTI on in spite of mitigations=off.
        exempt = {"pti"} if is_arm(state) else set()
        wanted = {entry.name: (False, "mitigations=off") for entry in MITIGATIONS if entry.name not in exempt}
    for parameter in parameters:
        for entry in (*MITIGATIONS, *FEATURES):
            if re.fullmatch(entry.asks_off, parameter):
                wanted[entry.name] = (False, parameter)
            elif re.fullmatch(entry.asks_on, parameter):
                wanted[entry.name] = (True, parameter)
    for name, level in factors.items():
        if name in CATALOGUE:
            wanted[CATALOGUE[name].name] = (level, f"the factor {name} = {str(level).lower()}")
    return wanted
