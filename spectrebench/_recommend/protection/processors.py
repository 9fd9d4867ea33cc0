"""Which x86 processors can have a flaw that their kernel does not report.

The facts are those of cpu_vuln_whitelist, cpu_vuln_blacklist and cpu_set_bug_bits in
arch/x86/kernel/cpu/common.c, Linux 7.3.
"""

import re
from enum import Enum, auto

from spectrebench._system.state import Cpu, State


class Vendor(Enum):
    INTEL = auto()
    #: Hygon's processors are AMD's design, and the kernel treats them alike.
    AMD = auto()
    OTHER_X86 = auto()


_VENDOR_NAMES = {
    Vendor.INTEL: r"Intel",
    Vendor.AMD: r"AuthenticAMD|Hygon|^AMD (?!Versal)",
    Vendor.OTHER_X86: r"Centaur|Shanghai",
}
# A pasted list of the sysfs files names no vendor, but some wordings belong to one.
_VENDOR_WORDINGS = {
    Vendor.AMD: r"^Mitigation. (untrained|[Ss]afe RET)|VMEXIT only|AMD retpoline",
    Vendor.INTEL: r"PTE Inversion|TSX disabled|SW sequence|^KVM",
    Vendor.OTHER_X86: r"swapgs|IBPB|STIBP",
}

# QEMU's names for qemu64 and kvm64, and for the old models that clusters choose so that a guest can move anywhere.
_GENERIC_MODEL = re.compile(r"QEMU Virtual CPU|Common (32-bit )?KVM|\bClass (Core|Opteron)|^Westmere E56xx/")

_SKYLAKE_TO_KABY_LAKE = {0x4E, 0x5E, 0x55, 0x8E, 0x9E}
_COMET_LAKE = {0xA5, 0xA6}
_ICE_LAKE_SERVERS = {0x6A, 0x6C}
_TIGER_LAKE = {0x8C, 0x8D}
_ICE_LAKE_L, _ROCKET_LAKE, _CANNON_LAKE, _LAKEFIELD = 0x7E, 0xA7, 0x66, 0x8A
_HASWELL_AND_BROADWELL_SERVERS = {0x3F, 0x4F, 0x56}
_IVY_BRIDGE_TO_BROADWELL = {0x3A, 0x3C, 0x45, 0x46, 0x3D, 0x47}
_SANDY_BRIDGE_AND_IVY_BRIDGE_SERVERS = {0x2A, 0x2D, 0x3E}
_ALDER_AND_RAPTOR_LAKE = {0x97, 0x9A, 0xB7, 0xBA, 0xBF, 0xBE}
_METEOR_TO_LUNAR_LAKE = {0xAA, 0xC5, 0xC6, 0xB5, 0xBD}
_RAPIDS_AND_SIERRA_FOREST = {0x8F, 0xAD, 0xCF, 0xAF}
_TREMONT = {0x86, 0x96, 0x9C}
_GOLDMONT = {0x5C, 0x5F, 0x7A}
_SKYLAKE_TO_ROCKET_LAKE = {*_SKYLAKE_TO_KABY_LAKE, *_COMET_LAKE, _ICE_LAKE_L, _ROCKET_LAKE}

#: The models of Intel's family 6 that have a flaw. No other model of that family has it.
_INTEL_MODELS = {
    "srbds": {*_IVY_BRIDGE_TO_BROADWELL, *_SKYLAKE_TO_ROCKET_LAKE, _LAKEFIELD, *_TREMONT} - {0x55, 0x86, _ROCKET_LAKE},
    "mmio_stale_data": {
        *_HASWELL_AND_BROADWELL_SERVERS,
        *_SKYLAKE_TO_ROCKET_LAKE,
        *_ICE_LAKE_SERVERS,
        _LAKEFIELD,
        *_TREMONT,
    },
    "retbleed": {*_SKYLAKE_TO_ROCKET_LAKE, _CANNON_LAKE, _LAKEFIELD},
    "gather_data_sampling": {*_SKYLAKE_TO_ROCKET_LAKE, *_ICE_LAKE_SERVERS, *_TIGER_LAKE},
    "reg_file_data_sampling": {*_ALDER_AND_RAPTOR_LAKE, *_TREMONT, *_GOLDMONT},
    "indirect_target_selection": {*_SKYLAKE_TO_ROCKET_LAKE, *_ICE_LAKE_SERVERS, *_TIGER_LAKE} - {0x4E, 0x5E},
    "vmscape": {
        *_SANDY_BRIDGE_AND_IVY_BRIDGE_SERVERS,
        *_IVY_BRIDGE_TO_BROADWELL,
        *_HASWELL_AND_BROADWELL_SERVERS,
        *_SKYLAKE_TO_KABY_LAKE,
        _CANNON_LAKE,
        *_COMET_LAKE,
        *_ALDER_AND_RAPTOR_LAKE,
        *_METEOR_TO_LUNAR_LAKE,
        *_RAPIDS_AND_SIERRA_FOREST,
    },
}
#: Earlier steppings of these models are free of ITS.
_FIRST_STEPPING_WITH_ITS = {0x55: 0x6, 0x8E: 0xC, 0x9E: 0xD}
# Microcode mitigates the first two unasked, and only some parts of a model have RFDS.
_NOT_TOLD_BY_THE_MODEL = ("srbds", "gather_data_sampling", "reg_file_data_sampling")

_AMD_FAMILIES = {
    "retbleed": {0x15, 0x16, 0x17, 0x18},
    "spec_rstack_overflow": {0x17, 0x18, 0x19, 0x1A},
    "tsa": {0x19, 0x1A},
    "vmscape": {0x17, 0x18, 0x19, 0x1A},
}
ZEN_5 = 0x1A
_ONLY_AMD = ("spec_rstack_overflow", "tsa")
_ANY_VENDOR = ("spectre_v1", "spectre_v2", "spec_store_bypass", "retbleed", "vmscape")


def vendor_of(state: State) -> Vendor | None:
    """The vendor of an x86 CPU. None where nothing shows that the CPU is one."""
    for vendor, pattern in _VENDOR_NAMES.items():
        if re.search(pattern, state.cpu.vendor or state.cpu.model or ""):
            return vendor
    if state.cpu.vendor:
        return None
    for vendor, pattern in _VENDOR_WORDINGS.items():
        if any(re.search(pattern, line.text) for line in state.vulnerabilities.values()):
            return vendor
    return Vendor.OTHER_X86 if "sse2" in state.cpu.flags else None


def is_generic(cpu: Cpu) -> bool:
    """Whether this is a model that a host shows its guests whatever its own CPU is."""
    return bool(_GENERIC_MODEL.search(cpu.model or ""))


def has_flaw(flaw: str, vendor: Vendor, cpu: Cpu, is_guest: bool) -> bool | None:
    """Whether the CPU has a flaw, by its vendor and model. None where those do not tell."""
    if vendor is Vendor.AMD and flaw not in (*_ONLY_AMD, *_ANY_VENDOR):
        return False
    if vendor is Vendor.INTEL and flaw in _ONLY_AMD:
        return False
    if is_guest:
        # A guest sees the model that its host chose to show. VMSCAPE is the outermost host's to mitigate.
        return False if flaw == "vmscape" else None
    if vendor is Vendor.AMD:
        return _amd_has(flaw, cpu)
    return _intel_has(flaw, cpu) if vendor is Vendor.INTEL else None


def _amd_has(flaw: str, cpu: Cpu) -> bool | None:
    if flaw not in _AMD_FAMILIES or cpu.family is None or cpu.family > ZEN_5:
        return None
    if flaw == "tsa" and cpu.family == ZEN_5:  # only registers that we cannot see tell
        return None
    return cpu.family in _AMD_FAMILIES[flaw]


def _intel_has(flaw: str, cpu: Cpu) -> bool | None:
    if flaw not in _INTEL_MODELS or cpu.family != 6 or cpu.model_number is None:
        return None
    if cpu.model_number not in _INTEL_MODELS[flaw]:
        return False
    if flaw == "indirect_target_selection" and cpu.model_number in _FIRST_STEPPING_WITH_ITS:
        return None if cpu.stepping is None else cpu.stepping >= _FIRST_STEPPING_WITH_ITS[cpu.model_number]
    return None if flaw in _NOT_TOLD_BY_THE_MODEL else True
