"""The per-process speculation switches: which of them a machine offers, and why it lacks the others.

The wordings are those of task_seccomp in fs/proc/array.c. The causes are those of ssb_prctl_get, ib_prctl_get,
ssb_select_mitigation and spectre_v2_user_select_mitigation in arch/x86/kernel/cpu/bugs.c.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from spectrebench._model.words import in_words, joined
from spectrebench._system.state import State


@dataclass(frozen=True, kw_only=True)
class ProcessSwitch:
    #: Its number in prctl(PR_SET_SPECULATION_CTRL).
    number: int
    #: The sysfs file of the flaw that it guards against.
    flaw: str
    #: What /proc/PID/status says where a process can set it, with the protection on and off.
    switched_on: str
    switched_off: str
    #: What it says where a process cannot.
    not_affected: str
    forced_on: str
    always_on: str
    always_off: str
    #: An x86 CPU needs one of these flags for it.
    cpu_flags: tuple[str, ...]
    #: Patterns for the boot parameters that fix it for every process.
    fixed_on_by: str
    fixed_off_by: str

    def wording(self, is_protected: bool) -> str:
        return self.switched_on if is_protected else self.switched_off


SWITCHES = {
    "store_bypass": ProcessSwitch(
        number=0,
        flaw="spec_store_bypass",
        switched_on="thread mitigated",
        switched_off="thread vulnerable",
        not_affected="not vulnerable",
        forced_on="thread force mitigated",
        always_on="globally mitigated",
        always_off="vulnerable",
        cpu_flags=("ssbd", "virt_ssbd", "amd_ssbd"),
        fixed_on_by="spec_store_bypass_disable=on|ssbd=force-on",
        fixed_off_by="mitigations=off|spec_store_bypass_disable=off|nospec_store_bypass_disable|ssbd=force-off",
    ),
    "indirect_branch": ProcessSwitch(
        number=1,
        flaw="spectre_v2",
        switched_on="conditional disabled",
        switched_off="conditional enabled",
        not_affected="not affected",
        forced_on="conditional force disabled",
        always_on="always disabled",
        always_off="always enabled",
        cpu_flags=("ibpb", "stibp"),
        fixed_on_by="spectre_v2(_user)?=on",
        fixed_off_by="mitigations=off|spectre_v2(_user)?=off|nospectre_v2",
    ),
}


def offered_switches(state: State) -> list[str]:
    """The switches that a process in this state can set both ways."""
    return [
        name
        for name, switch in SWITCHES.items()
        if state.process.get(name) in (switch.switched_on, switch.switched_off)
    ]


def why_not_offered(state: State, names: Iterable[str] = SWITCHES) -> str:
    """A sentence for each of these switches, with the reason why a process cannot set it."""
    return " ".join(f"For {name}, {_reason(state, name)}." for name in names)


def _reason(state: State, name: str) -> str:
    switch, reading = SWITCHES[name], state.process.get(name)
    if reading == switch.not_affected or state.vulnerabilities[switch.flaw].status == "not_affected":
        return "the kernel holds that this CPU is not affected"
    if reading == switch.forced_on:
        return (
            "the protection is forced on for this process, and it cannot turn that off. Some container runtimes and "
            "seccomp filters do that to all that they start, so try it outside the container"
        )
    if reading == switch.always_on:
        parameters = _parameters_like(state, switch.fixed_on_by)
        return joined("the protection is on for every process", parameters, separator=", since ")
    causes = [_missing_cpu_support(state, switch), _parameters_like(state, switch.fixed_off_by)]
    if reading == switch.always_off:
        cause = joined(*causes, separator=", and ") or "spectrebench cannot tell why"
        return f"this CPU is affected and no process is protected: {cause}"
    if reading is None and any(causes):
        return joined(*causes, separator=", and ")
    seen = f"reads {reading!r}" if reading else "is not reported"
    return f"spectrebench cannot tell why: its line in /proc/self/status {seen}"


def _parameters_like(state: State, pattern: str) -> str:
    kernel_part = f" {state.cmdline or ''} ".partition(" -- ")[0]  # the rest is for init
    found = [word for word in kernel_part.split() if re.fullmatch(pattern, word)]
    return f"the kernel was booted with {in_words(found)}" if found else ""


def _missing_cpu_support(state: State, switch: ProcessSwitch) -> str:
    is_x86 = "fpu" in state.cpu.flags
    if not is_x86 or set(switch.cpu_flags) & set(state.cpu.flags):
        return ""
    source = "the host's microcode and the hypervisor" if state.virtualised else "a microcode update"
    return f"the CPU lacks the {switch.cpu_flags[0]} flag, which comes from {source}"
