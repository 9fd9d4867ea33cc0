"""The state in the output of Windows' Get-SpeculationControlSettings."""

import re

from spectrebench._system.state import Cpu, State, Vulnerabilities
from spectrebench._system.status import Vulnerability

#: Under HKEY_LOCAL_MACHINE: where Windows looks at boot for mitigations to switch.
OVERRIDE_KEY = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"
OVERRIDE_VALUES = ("FeatureSettingsOverride", "FeatureSettingsOverrideMask")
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
    "Hardware is vulnerable to speculative store bypass": "SSBDHardwareVulnerable",
    **{
        f"Windows OS support for speculative store bypass {word} is enabled system-wide": (
            "SSBDWindowsSupportEnabledSystemWide"
        )
        for word in ("disable", "mitigation")
    },
    **{
        sentence: name
        for flaw, affected, enabled in [
            ("L1 terminal fault", "L1TF", "L1TF"),
            ("MDS", "MDS", "MDS"),
            ("SBDR", "SBDRSSDP", "FBClear"),
            ("FBSDP", "FBSDP", "FBClear"),
            ("PSDP", "PSDP", "FBClear"),
        ]
        for sentence, name in [
            (f"Hardware is vulnerable to {flaw}", f"{affected}HardwareVulnerable"),
            (f"Windows OS support for {flaw} mitigation is enabled", f"{enabled}WindowsSupportEnabled"),
        ]
    },
}
# These follow from the others.
_SAYS_NO_MORE = re.compile(r".*(is present|rogue data cache load.*|disabled by .*|PCID .*)")


def _pairs(text: str) -> list[tuple[str, str]]:
    """The properties, from the list that PowerShell prints or from ConvertTo-Json."""
    text = re.sub(r"(?m)^((?:Hardware|Windows OS) [^:\n]*:?) *\n *(?=[^\n:]*:? *(?:True|False))", r"\1 ", text)
    if text.lstrip().startswith(("{", "[")):
        text = re.sub(r'[{,]\s*"(\w+)"\s*:\s*"?([^",}]*)"?', r"\n\1: \2\n", text)
    parts = (line.partition(":") for line in text.splitlines())
    return [(" ".join(name.split()), value.strip()) for name, _, value in parts]


def status_lines(text: str) -> list[tuple[str, str]]:
    """Each statement that counts, as often as the text has it."""
    names = {*_SENTENCES, *_SENTENCES.values(), *_REPORTED.values()}
    return [(name, value.lower().partition(" ")[0]) for name, value in _pairs(text) if name in names]


def unread_sentences(text: str) -> list[str]:
    return [
        f"{name}: {value}"
        for name, value in _pairs(text)
        if name.startswith(("Hardware ", "Windows OS "))
        and name not in _SENTENCES
        and not _SAYS_NO_MORE.fullmatch(name)
    ]


def parse(text: str) -> State | None:
    properties = {_SENTENCES.get(name, name): value for name, value in _pairs(text)}
    model = properties.get("CPU")
    named = re.search("Intel|AMD", model or "")
    vendor = named[0] if named else None
    if not (found := lines(properties, vendor)):
        return None
    flags = ("pcid", "invpcid") if _flag(properties, "KVAShadowPcidEnabled") else ()
    return State(
        cpu=Cpu(vendor=vendor, model=model, flags=flags),
        vulnerabilities=found,
        kernel=properties.get("OperatingSystem"),
    )


def lines(properties: dict[str, str], vendor: str | None) -> Vulnerabilities:
    if vendor == "AMD":  # its branch history needs no protection
        properties = {name: value for name, value in properties.items() if name != "BhbEnabled"}
    texts = {name: _switched(name, properties) for name in _SWITCHED}
    texts |= {name: _reported(key, properties) for name, key in _REPORTED.items()}
    return Vulnerabilities((name, Vulnerability.from_text(line)) for name, line in texts.items() if line)


def under_smt(reported: Vulnerabilities) -> Vulnerabilities:
    """Windows calls these mitigated with SMT on too, though clearing the buffers does nothing against a sibling."""
    shared = [name for name in ("mds", "mmio_stale_data") if reported[name].status == "mitigated"]
    return Vulnerabilities(
        reported | {name: Vulnerability.from_text(f"{reported[name].text}; SMT vulnerable") for name in shared}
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
