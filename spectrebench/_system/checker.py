"""The state in spectre-meltdown-checker's output, ordinary or --batch."""

import re

from spectrebench._system.catalogue import FILE_OF_CVE
from spectrebench._system.state import Cpu, State, Vulnerabilities
from spectrebench._system.status import Vulnerability

_HEADING = re.compile(r"^\W*(CVE-\d{4}-\d+)\b", re.MULTILINE)
_FROM_SYSFS = re.compile(r"according to the /sys interface: *\w+ *\((.*)\)")
_VERDICT = re.compile(r"(?:STATUS|^): *(NOT VULNERABLE|VULNERABLE|UNKNOWN|OK|VULN|UNK) *\((.*)\)")
_KERNEL_WORDING = ("Mitigation", "Vulnerable", "Not affected", "KVM")


def parse(text: str) -> State | None:
    _, *parts = _HEADING.split(text)
    lines: dict[str, Vulnerability] = {}
    for cve, section in zip(parts[::2], parts[1::2], strict=True):
        if cve in FILE_OF_CVE and (wording := _wording(section)):
            line, file = Vulnerability.from_text(wording), FILE_OF_CVE[cve]
            if file not in lines or line.status == "vulnerable":  # one file can stand for several CVEs
                lines[file] = line
    if not lines:
        return None
    kernel, cpu = re.search(r"Kernel is \w+ (\S+)", text), re.search(r"^CPU is (.+)", text, re.MULTILINE)
    return State(Cpu(model=cpu[1] if cpu else None), Vulnerabilities(lines), kernel[1] if kernel else None)


def _wording(section: str) -> str | None:
    """The kernel's own line where the checker quotes it, and otherwise the checker's verdict in the kernel's words."""
    quoted, verdict = _FROM_SYSFS.search(section), _VERDICT.search(section)
    if quoted and quoted[1].startswith(_KERNEL_WORDING):
        return quoted[1]
    if not verdict:
        return None
    outcome, explanation = verdict.groups()
    if outcome.startswith("VULN"):
        return explanation if explanation.startswith("Vulnerable") else f"Vulnerable: {explanation}"
    if outcome.startswith("UNK"):
        return f"Unknown: {explanation}"
    if explanation.startswith(_KERNEL_WORDING):
        return explanation
    if re.search("not (vulnerable|affected)", explanation):
        return "Not affected"
    return f"Mitigation: {explanation}"
