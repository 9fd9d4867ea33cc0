"""The mitigations that boot parameters switch, and how to see that one is really running.

Status is not cost: "Vulnerable: Safe RET, no microcode" still runs the mitigation, and
"Mitigation: TSX disabled" runs nothing. So each entry names the wording of its mechanism.
"""

import re
from dataclasses import dataclass

from spectrebench._system.state import State


@dataclass(frozen=True)
class Mitigation:
    name: str
    #: Sysfs files that report it. Several share one entry where they share one mechanism.
    files: tuple[str, ...]
    mechanism: str
    #: x86 parameters that together turn it off.
    off: tuple[str, ...]
    #: Every parameter that asks for it to be off, and to be on.
    asks_off: str
    asks_on: str = "(?!)"
    flags: tuple[str, ...] = ()

    def is_active(self, state: State) -> bool:
        texts = (state.vulnerabilities[file].text for file in self.files)
        return any(flag in state.cpu.flags for flag in self.flags) or any(
            re.search(self.mechanism, text) for text in texts
        )

    def is_reported(self, state: State) -> bool:
        return any(file in state.vulnerabilities for file in self.files) or not self.files

    def evidence(self, state: State) -> str:
        lines = [f"{file} reads {state.vulnerabilities[file].text or 'nothing'!r}" for file in self.files]
        if self.flags:
            lines.append(f"the {self.flags[0]} flag is {'set' if self.flags[0] in state.cpu.flags else 'absent'}")
        return " and ".join(lines)


def _simple(name: str, file: str, mechanism: str, asks_on: str) -> Mitigation:
    return Mitigation(name, (file,), mechanism, (f"{file}=off",), f"{file}=off", f"{file}=({asks_on})")


_BUFFER_FILES = ("mds", "tsx_async_abort", "mmio_stale_data", "reg_file_data_sampling")
_BUFFERS = f"({'|'.join(_BUFFER_FILES)})"

MITIGATIONS = (
    Mitigation(
        "pti",
        ("meltdown",),
        "PTI|RFI Flush",
        ("nopti",),
        "nopti|pti=off|kpti=(0|off)|no_rfi_flush",
        "pti=on|kpti=(1|on)",
        flags=("pti", "kaiser"),
    ),
    Mitigation("spectre_v1", ("spectre_v1",), "^Mitigation.*swapgs", ("nospectre_v1",), "nospectre_v1"),
    Mitigation(
        "spectre_v2",
        ("spectre_v2",),
        r"^Mitigation[:;] (?!CSV2(, but|$)|etokens)|^Vulnerable: ",
        ("nospectre_v2",),
        "nospectre_v2|spectre_v2=off",
        "spectre_v2=(on|retpoline.*|e?ibrs.*)",
    ),
    Mitigation(
        "buffer_clearing",
        _BUFFER_FILES,
        "Clear (CPU buffers|Register File)",
        tuple(f"{file}=off" for file in _BUFFER_FILES),
        f"{_BUFFERS}=off",
        f"{_BUFFERS}=(on|full.*)",
    ),
    Mitigation(
        "store_bypass",
        ("spec_store_bypass",),
        "Bypass disabled$|barrier",
        ("spec_store_bypass_disable=off",),
        "spec_store_bypass_disable=off|nospec_store_bypass_disable|ssbd=force-off",
        "spec_store_bypass_disable=on|ssbd=force-on",
    ),
    _simple("retbleed", "retbleed", r"^Mitigation[:;] (untrained|IBPB|Stuffing)", "unret.*|ibpb.*|stuff"),
    _simple("srso", "spec_rstack_overflow", r"(?<!no )[Ss]afe RET|IBPB", "safe-ret|ibpb.*"),
    _simple("gds", "gather_data_sampling", r"^Mitigation[:;] (Microcode$|AVX)", "force"),
    _simple("srbds", "srbds", r"^Mitigation[:;] Microcode", "(?!)"),
    _simple("its", "indirect_target_selection", "thunks|Stuffing", "on|force|stuff"),
    _simple("tsa", "tsa", "Clear CPU buffers", "on|user|vm"),
    _simple("vmscape", "vmscape", "IBPB before", "ibpb|force"),
)
# Not mitigations, but they decide what PTI costs.
FEATURES = (
    Mitigation("pcid", (), "", ("nopcid",), "nopcid", flags=("pcid",)),
    Mitigation("invpcid", (), "", ("noinvpcid",), "noinvpcid", flags=("invpcid",)),
)
CATALOGUE = {entry.name: entry for entry in (*MITIGATIONS, *FEATURES)}
CATALOGUE["retpoline"] = CATALOGUE["spectre_v2"]


def is_arm(state: State) -> bool:
    return "asimd" in state.cpu.flags


def off_parameters(mitigation: Mitigation, state: State) -> tuple[str, ...]:
    on_arm = {
        "pti": ("kpti=0",),
        "spectre_v2": ("nospectre_v2", "nospectre_bhb"),
        "store_bypass": ("ssbd=force-off",),
    }
    return on_arm.get(mitigation.name, mitigation.off) if is_arm(state) else mitigation.off
