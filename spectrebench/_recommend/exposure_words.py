"""What a machine lacks, what is unknown about it, and how to mend either, in words."""

from spectrebench._model.words import joined, listing
from spectrebench._recommend.gaps import Assessment, Gap
from spectrebench._recommend.protection.flaws import FLAWS, Remedy
from spectrebench._system.catalogue import Vector

_NAMES = {"ibpb": "spectre_v2_user (IBPB)", "stibp": "spectre_v2_user (STIBP)", "pbrsb": "spectre_v2 (PBRSB)"}
_WHOLE_MACHINE = {
    "architecture": "What protects this architecture is unknown",
    "state": "This state is not whole",
    "smt": "Whether SMT leaves cross_thread open is unknown",
}
_CURES = {
    Remedy.MICROCODE: "Update the CPU's microcode. In a guest, the host must do that and pass its features on.",
    Remedy.KERNEL: "Update the kernel, and ask again.",
    Remedy.HOST: "Only the host can tell. Ask again there, or ask its operator.",
    Remedy.SMT_OFF: "Turn SMT off, by adding nosmt to the kernel's command line.",
    Remedy.STIBP_ON: "Add spectre_v2_user=on to the kernel's command line, which keeps STIBP on, or turn SMT off.",
    Remedy.CPU_MODEL: "Have the host show its own CPU model, as QEMU's `-cpu host` does, and ask again.",
    Remedy.EBPF_OFF: "Set the sysctl kernel.unprivileged_bpf_disabled to 1.",
    Remedy.MODULE: "Rebuild with retpolines the module that the kernel's log names, or do without it, and reboot.",
    Remedy.WHOLE_STATE: "Run this on the machine itself, or give what `spectrebench probe --json` saves there.",
    Remedy.READING: "Look it up in Documentation/admin-guide/hw-vuln of that kernel.",
}
_SHORT_OF_NOSMT = (
    "Short of turning SMT off, core scheduling keeps programs and guests from each other, but guards neither the "
    "kernel nor the host. Giving untrusted code cores of its own still exposes what the kernel does on those "
    "cores. If no secret shares a core with such code, or you accept that risk, add no_cross_thread to "
    "what you protect."
)


def sentence(gap: Gap, assessment: Assessment) -> str:
    exposure, state = gap.exposure, assessment.protection.state
    subject = exposure.subject
    if subject in _WHOLE_MACHINE:
        absent = f" ({listing(map(_file, assessment.protection.cut_out), 20)})" if subject == "state" else ""
        return f"{_WHOLE_MACHINE[subject]}: {exposure.because}{absent}."
    text = state.vulnerabilities[_file(subject)].text
    verb = "is" if exposure.is_certain else "may be"
    why = joined(exposure.because, f"the kernel reports {text!r}" if text else None, separator="; ")
    return f"{name(subject)} {verb} open to {listing(sorted(exposure.vectors))}: {why}."


def name(subject: str) -> str:
    return _NAMES.get(subject, subject)


def _file(subject: str) -> str:
    return FLAWS[subject].file if subject in FLAWS else subject


def remedy(gap: Gap, assessment: Assessment) -> str:
    if gap.causes:
        return f"Take {' and '.join(gap.causes)} off the kernel's command line, reboot, and ask again."
    if gap.exposure.remedy is not Remedy.SETTING:
        return _CURES[gap.exposure.remedy]
    if assessment.protection.words is None:
        return "This state does not hold the kernel's command line. Look there first, then update kernel and microcode."
    return (
        "No word of the command line causes that. Update the kernel and the microcode, and check the kernel's "
        "configuration. In a guest, the host must pass the CPU's features on."
    )


def other_remedies(assessment: Assessment) -> str:
    """What else can be done about a sibling thread, and what that leaves open. Empty where it does not apply."""
    is_open = any(gap.exposure.remedy in (Remedy.SMT_OFF, Remedy.STIBP_ON) for gap in assessment.lacking)
    return _SHORT_OF_NOSMT if is_open and Vector.CROSS_THREAD not in assessment.demand.vectors else ""


def by_remedy(gaps: list[Gap], assessment: Assessment) -> dict[str, list[str]]:
    """Each remedy, with the sentences of the gaps that it closes."""
    grouped: dict[str, list[str]] = {}
    for gap in gaps:
        grouped.setdefault(remedy(gap, assessment), []).append(sentence(gap, assessment))
    return grouped
