"""The state in the output of Windows' Get-SpeculationControlSettings."""

import re

from spectrebench._system.state import Cpu, State, Vulnerabilities
from spectrebench._system.status import Vulnerability

# Sysfs name: the properties that say "affected", and the one that says "enabled".
_SWITCHED = {
    "meltdown": (("KVAShadowRequired",), "KVAShadowWindowsSupportEnabled"),
    "spectre_v2": ((), "BTIWindowsSupportEnabled"),
    "spec_store_bypass": (("SSBDHardwareVulnerable",), "SSBDWindowsSupportEnabledSystemWide"),
    "l1tf": (("L1TFHardwareVulnerable",), "L1TFWindowsSupportEnabled"),
    "mds": (("MDSHardwareVulnerable",), "MDSWindowsSupportEnabled"),
    "mmio_stale_data": (
        ("SBDRSSDPHardwareVulnerable", "FBSDPHardwareVulnerable", "PSDPHardwareVulnerable"),
        "FBClearWindowsSupportEnabled",
    ),
}
_DETAILS = {
    "meltdown": ("KVAShadowPcidEnabled",),
    "spectre_v2": (
        "BTIHardwarePresent",
        "BTIDisabledBySystemPolicy",
        "BTIKernelRetpolineEnabled",
        "BhbEnabled",
    ),
}
_REPORTED = {
    "retbleed": "BranchConfusionStatus",
    "gather_data_sampling": "GdsStatus",
    "spec_rstack_overflow": "SrsoStatus",
    "reg_file_data_sampling": "RfdsStatus",
    "divide_by_zero": "DivideByZeroStatus",
}
_OUTCOMES = {
    "HARDWARE_IMMUNE": "Not affected",
    "MITIGATED": "Mitigation",
    "MITIGATED_AND_LOCKED": "Mitigation",
    "MITIGATION_DISABLED": "Vulnerable",
    "MITIGATION_UNSUPPORTED": "Vulnerable",
}
# People often paste only the sentences above the properties.
_SENTENCES = {
    "Hardware support for branch target injection mitigation is present": "BTIHardwarePresent",
    "Windows OS support for branch target injection mitigation is enabled": "BTIWindowsSupportEnabled",
    "Hardware requires kernel VA shadowing": "KVAShadowRequired",
    "Windows OS support for kernel VA shadow is enabled": "KVAShadowWindowsSupportEnabled",
}


def parse(text: str) -> State | None:
    lines = (line.partition(":") for line in text.splitlines())
    properties = {_SENTENCES.get(name.strip(), name.strip()): value.strip() for name, _, value in lines}
    texts = {name: _switched(name, properties) for name in _SWITCHED}
    texts |= {name: _reported(key, properties) for name, key in _REPORTED.items()}
    if not any(texts.values()):
        return None
    model = properties.get("CPU")
    vendor = re.search("Intel|AMD", model or "")
    return State(
        cpu=Cpu(
            vendor=vendor[0] if vendor else None,
            model=model,
            flags=("pcid", "invpcid") if _flag(properties, "KVAShadowPcidEnabled") else (),
        ),
        vulnerabilities=Vulnerabilities((name, Vulnerability.from_text(line)) for name, line in texts.items() if line),
        kernel=properties.get("OperatingSystem"),
    )


def _flag(properties: dict[str, str], key: str) -> bool | None:
    match = re.match("true|false", properties.get(key, "").lower())
    return match[0] == "true" if match else None


def _switched(name: str, properties: dict[str, str]) -> str | None:
    """A line in the kernel's wording, so that one set of rules reads both systems."""
    affected_keys, enabled_key = _SWITCHED[name]
    flags = {key: _flag(properties, key) for key in (*affected_keys, enabled_key, *_DETAILS.get(name, ()))}
    # The word "Vulnerable" in a property name would read as a gap in the mitigation.
    shown = {key.replace("Vulnerable", "Affected"): flag for key, flag in flags.items() if flag is not None}
    evidence = ", ".join(f"{key}={flag}" for key, flag in shown.items())
    if flags[enabled_key]:
        return f"Mitigation: {evidence}"
    affected = {flags[key] for key in affected_keys}
    if affected == {False}:
        return "Not affected"
    if flags[enabled_key] is False and (True in affected or not affected_keys):
        return f"Vulnerable: {evidence}"
    return f"Unknown: {evidence}" if evidence else None


def _reported(key: str, properties: dict[str, str]) -> str | None:
    if key not in properties:
        return None
    outcome = next((word for end, word in _OUTCOMES.items() if properties[key].endswith(end)), "Unknown")
    return outcome if outcome == "Not affected" else f"{outcome}: {key}={properties[key]}"
