"""Proof, from sysfs, the CPU flags and the kernel's log, that boot parameters took effect."""

import re
from collections.abc import Iterator, Mapping

from spectrebench._system.catalogue import CATALOGUE, FIRST_WITH_VECTORS, MITIGATIONS, Vector, entries_of, is_arm
from spectrebench._system.state import State, series_of

# Parameters that choose a variant: the file that shows it, and the wording that must be there.
_VARIANTS = {
    r"spectre_v2=retpoline(,generic)?": ("spectre_v2", r"^\w+: [^;,]*[Rr]etpoline"),
    r"spectre_v2=ibrs": ("spectre_v2", r"^Mitigation: IBRS"),
    r"spectre_v2=eibrs.*": ("spectre_v2", r"^\w+: (Enhanced|eIBRS)"),
    r"spectre_v2_user=on": ("spectre_v2", r"IBPB: always-on|STIBP: (forced|always-on)"),
    r"spectre_bhi=off": ("spectre_v2", r"BHI: (Vulnerable|Not affected|Retpoline)"),
    r"spectre_bhi=on": ("spectre_v2", r"BHI: (?!Vulnerable)"),
    r"spectre_bhi=vmexit": ("spectre_v2", r"BHI: (Vulnerable, KVM: SW loop|BHI_DIS_S|Not affected|Retpoline)"),
    r"nospectre_bhb": ("spectre_v2", r"^(?!.*, BHB)"),
    r"spec_store_bypass_disable=(prctl|seccomp)": ("spec_store_bypass", r"via prctl"),
    r"retbleed=unret.*": ("retbleed", r"untrained"),
    r"retbleed=ibpb.*": ("retbleed", r"IBPB"),
    r"retbleed=stuff": ("retbleed", r"Stuffing"),
    r"spec_rstack_overflow=microcode": ("spec_rstack_overflow", r"[Mm]icrocode, no safe RET|No microcode|microcode$"),
    r"spec_rstack_overflow=ibpb-vmexit": ("spec_rstack_overflow", r"VMEXIT|Reduced Speculation"),
    r"spec_rstack_overflow=ibpb": ("spec_rstack_overflow", r"IBPB$"),
    r"indirect_target_selection=stuff": ("indirect_target_selection", r"Stuffing"),
    r"tsa=user": ("tsa", r"user/kernel|no microcode"),
    r"tsa=vm": ("tsa", r": VM|no microcode"),
}
# A kernel ignores a value that it does not know, and keeps its default.
_VALUES = {
    "mitigations": r"(off|auto|auto,nosmt)?(,no_(user_kernel|user_user|guest_host|guest_guest|cross_thread))*",
    "pti": "on|off|auto",
    "spectre_v2": "on|off|auto|ibrs|retpoline(,(generic|amd|lfence))?|eibrs(,(retpoline|lfence))?",
    "spectre_v2_user": "on|off|auto|(prctl|seccomp)(,ibpb)?",
    "spectre_bhi": "on|off|auto|vmexit",
    "spec_store_bypass_disable": "on|off|auto|prctl|seccomp",
    "l1tf": "off|full(,force)?|flush(,nosmt|,nowarn)?",
    **dict.fromkeys(("mds", "tsx_async_abort", "mmio_stale_data"), "off|full(,nosmt)?"),
    "retbleed": "off|stuff|force|(auto|unret|ibpb)(,nosmt|,force)*|(force,)(auto|unret|ibpb|stuff)|stuff,force",
    "spec_rstack_overflow": "off|microcode|safe-ret|ibpb(-vmexit)?",
    "gather_data_sampling": "off|force",
    "srbds": "on|off",
    "reg_file_data_sampling": "on|off",
    "indirect_target_selection": "on|off|force|vmexit|stuff",
    "tsa": "on|off|user|vm",
    "vmscape": "on|off|auto|ibpb|force",
}
# The kernel's table for these has changed between releases, so the vectors alone do not say that they must be off.
_VECTORS_VARY = ("srso", "store_bypass")


def unmet(parameters: list[str], factors: Mapping[str, bool], state: State) -> list[str]:
    """One sentence for each thing that the parameters or factor levels ask for and `state` lacks."""
    wanted = _wanted(parameters, factors, state)
    problems = []
    for name, (active, cause) in wanted.items():
        entry = CATALOGUE[name]
        if entry.is_active(state) != active:
            problems.append(f"{cause} should leave {name} {'on' if active else 'off'}, but {entry.evidence(state)}")
        elif not cause.startswith("mitigations=") and not entry.is_reported(state):
            problems.append(f"{cause} cannot be checked, since this kernel does not report {(*entry.files, name)[0]}")
    for parameter in parameters:
        problems += _unmet_value(parameter, state)
    both_off = all(wanted.get(name, (True, ""))[0] is False for name in ("retbleed", "srso"))
    if both_off and (thunk := return_thunk(state)) and re.match("srso|retbleed", thunk):
        problems.append(f"retbleed and srso should be off, but the kernel's log shows {thunk} in use")
    return problems


def return_thunk(state: State) -> str | None:
    """The return thunk in use, which only the last such line of the kernel's log tells."""
    thunks = re.findall(r"active return thunk: (\w+)", "\n".join(state.kernel_log))
    return thunks[-1] if thunks else None


def shared_thunk_note(parameters: list[str], state: State) -> str | None:
    """A caveat for a boot that turned off one of retbleed and SRSO, and still pays for the other's thunk."""
    asked_off = [name for name in ("retbleed", "srso") if any(map(CATALOGUE[name].is_asked_off_by, parameters))]
    thunk = return_thunk(state)
    if len(asked_off) == 1 and thunk in ("srso_return_thunk", "retbleed_return_thunk"):
        return (
            f"With only {asked_off[0]} off, the kernel still runs {thunk}: retbleed and SRSO share it on this CPU. "
            "Turn both off to see its cost."
        )
    return None


def _unmet_value(parameter: str, state: State) -> Iterator[str]:
    key, _, value = parameter.partition("=")
    if key in _VALUES and not re.fullmatch(_VALUES[key], value):
        yield f"{parameter} is not a value that the kernel knows, so it keeps its default"
    for pattern, (file, expected) in _VARIANTS.items():
        text = state.vulnerabilities[file].text
        if re.fullmatch(pattern, parameter) and not re.search(expected, text):
            yield f"{parameter} did not take: {file} reads {text or 'nothing'!r}"
    # With `,nosmt`, SMT goes off only where the CPU needs that.
    lines = [line.text for name, line in state.vulnerabilities.items() if key in ("mitigations", name)]
    if ",nosmt" in value and state.smt and any("SMT vulnerable" in text for text in lines):
        yield f"{parameter} should turn SMT off, but it is active"
    if key == "mitigations":
        yield from _unmet_mitigations(parameter, state)


def _unmet_mitigations(parameter: str, state: State) -> Iterator[str]:
    """Why a `mitigations=` did not take, or cannot be checked."""
    if any("Unsupported mitigations=" in line for line in state.kernel_log):
        yield f"{parameter} did not take: the kernel's log calls it unsupported"
    elif not state.vulnerabilities:
        yield f"{parameter} cannot be checked, since this kernel reports no vulnerabilities"
    elif ",no_" in parameter and not _knows_vectors(parameter, state):
        yield f"{parameter} needs x86 Linux 6.17 or later, and {state.kernel or 'this kernel'} shows no sign of it"


def _knows_vectors(parameter: str, state: State) -> bool:
    switched_off = [file for name in _off_by_vectors(parameter) for file in CATALOGUE[name].files]
    was_backported = any(state.vulnerabilities[file].text == "Vulnerable" for file in switched_off)
    return not is_arm(state) and ((series_of(state) or (0, 0)) >= FIRST_WITH_VECTORS or was_backported)


def _off_by_vectors(parameter: str) -> list[str]:
    unprotected = {vector for vector in Vector if f",no_{vector}" in parameter}
    return [entry.name for entry in MITIGATIONS if entry.vectors <= unprotected and entry.name not in _VECTORS_VARY]


def _wanted_off_as_a_whole(parameters: list[str], state: State) -> dict[str, tuple[bool, str]]:
    """The entries that `mitigations=` turns off, each with that parameter."""
    wanted: dict[str, tuple[bool, str]] = {}
    for parameter in parameters:
        if re.match(r"mitigations=off\b", parameter):
            # On arm64, KASLR keeps KPTI on in spite of mitigations=off.
            names = [entry.name for entry in MITIGATIONS if entry.name != "pti" or not is_arm(state)]
            wanted |= dict.fromkeys(names, (False, parameter))
        elif parameter.startswith("mitigations="):
            wanted |= dict.fromkeys(_off_by_vectors(parameter), (False, parameter))
    return wanted


def _wanted(parameters: list[str], factors: Mapping[str, bool], state: State) -> dict[str, tuple[bool, str]]:
    """For each entry that anything speaks of: whether it should be active, and why."""
    wanted = _wanted_off_as_a_whole(parameters, state)
    for parameter in parameters:
        for entry in CATALOGUE.values():
            if entry.is_asked_off_by(parameter):
                wanted[entry.name] = (False, parameter)
            elif entry.is_asked_on_by(parameter):
                wanted[entry.name] = (True, parameter)
    for factor, level in factors.items():
        for entry in entries_of(factor):
            wanted[entry.name] = (level, f"the factor {factor} = {str(level).lower()}")
    return _without_side_effects(wanted, state)


def _without_side_effects(wanted: dict[str, tuple[bool, str]], state: State) -> dict[str, tuple[bool, str]]:
    """Leave out what only looks active because of another mitigation that was asked for."""
    lines = state.vulnerabilities
    if "IBRS" in lines["retbleed"].text and wanted.get("spectre_v2", (False, ""))[1] == "spectre_v2=ibrs":
        wanted.pop("retbleed", None)
    if wanted.get("spectre_v2", (False, ""))[0] and wanted.get("bhi", (False, ""))[1].startswith("mitigations="):
        wanted.pop("bhi")
        wanted.pop("spectre_v2_user", None)
    return wanted
