"""What NtQuerySystemInformation answers, as the properties of Microsoft's SpeculationControl module.

The bits are those that the module reads. Where it guesses from a list of CPU models, the property is left out.
"""

from typing import NamedTuple

_STATUSES = ("MITIGATION_UNSUPPORTED", "MITIGATION_DISABLED", "HARDWARE_IMMUNE", "MITIGATED", "MITIGATED_AND_LOCKED")
# In the second word: the bit that says that a status is reported, the status's lowest bit, and its width.
_REPORTED = {
    "BranchConfusion": ("BRANCH_CONFUSION", 10, 8, 2),
    "Gds": ("GDS", 13, 14, 3),
    "Srso": ("SRSO", 17, 18, 2),
    "DivideByZero": ("DIVIDE_BY_ZERO", 20, 21, 1),
    "Rfds": ("RFDS", 22, 23, 2),
}


class SpeculationFlags(NamedTuple):
    """None where Windows gave no answer."""

    #: The two words of the class 201, and the one of the class 196.
    control: int | None
    further: int | None
    shadow: int | None


def properties(words: SpeculationFlags, vendor: str | None) -> dict[str, str]:
    """`vendor` is Intel, AMD or None."""
    found: dict[str, object] = {}
    if words.control is not None:
        found |= _of_control(words.control, vendor)
    if words.further is not None:
        found |= _of_further(words.further, vendor) | _statuses(words.further, words.control or 0, vendor)
    if words.shadow is not None:
        found |= _of_shadow(words.shadow, vendor)
        is_immune = _has(words.further or 0, 0x1800) or _has(words.control or 0, 0x60000)
        if is_immune or vendor == "AMD":
            found["L1TFHardwareVulnerable"] = False
    return {name: str(value) for name, value in found.items()}


def _has(word: int, bits: int) -> bool:
    return word & bits == bits


def _of_control(word: int, vendor: str | None) -> dict[str, object]:
    found: dict[str, object] = {
        "BTIHardwarePresent": bool(word & 0x18),
        "BTIWindowsSupportEnabled": _has(word, 0x1),
        "BTIDisabledBySystemPolicy": _has(word, 0x2) and not _has(word, 0x1),
        "BTIKernelRetpolineEnabled": _has(word, 0x4000),
    }
    if _has(word, 0x100):
        found["SSBDHardwareVulnerable"] = _has(word, 0x1000)
        found["SSBDWindowsSupportEnabledSystemWide"] = _has(word, 0x400)
    if _has(word, 0x4000000):
        found["MDSHardwareVulnerable"] = not _has(word, 0x1000000) and vendor != "AMD"
        found["MDSWindowsSupportEnabled"] = _has(word, 0x2000000)
    return found


def _of_further(word: int, vendor: str | None) -> dict[str, object]:
    found: dict[str, object] = {"BhbEnabled": _has(word, 0x20)}
    if _has(word, 0x10):
        for flaw, immune in (("SBDRSSDP", 0x1), ("FBSDP", 0x2), ("PSDP", 0x4)):
            found[f"{flaw}HardwareVulnerable"] = not _has(word, immune) and vendor != "AMD"
        found["FBClearWindowsSupportEnabled"] = _has(word, 0x8)
    return found


def _statuses(word: int, control: int, vendor: str | None) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, (flaw, reported, lowest, width) in _REPORTED.items():
        code = word >> lowest & (2**width - 1)
        if name == "DivideByZero":  # it has only immune and mitigated
            code += _STATUSES.index("HARDWARE_IMMUNE")
        if name == "BranchConfusion" and vendor != "AMD":  # on Intel, the branch target mitigation covers it
            code = _STATUSES.index("MITIGATED" if _has(control, 0x1) else "MITIGATION_DISABLED")
        if _has(word, 1 << reported):
            is_known = code < len(_STATUSES)
            found[f"{name}Status"] = (
                f"SYSTEM_SPECULATION_CONTROL_{flaw}_{_STATUSES[code]}" if is_known else "UNKNOWN_VALUE"
            )
    return found


def _of_shadow(word: int, vendor: str | None) -> dict[str, object]:
    found: dict[str, object] = {
        "KVAShadowWindowsSupportEnabled": _has(word, 0x1),
        "KVAShadowPcidEnabled": _has(word, 0xC),
        "L1TFWindowsSupportEnabled": _has(word, 0x1) and bool(word & 0xFC0),
    }
    if _has(word, 0x20) or vendor == "AMD":
        found["KVAShadowRequired"] = _has(word, 0x30)
    return found


def microcode(revision: object) -> str | None:
    """From the registry's `Update Revision`. Of 8 bytes, Intel's is the upper half and AMD's the lower."""
    if not isinstance(revision, bytes):
        return None
    number = int.from_bytes(revision[4:], "little") or int.from_bytes(revision[:4], "little")
    return hex(number) if number else None
