"""Mitigations that kexec carried over in the CPU's registers, while sysfs says that they are off.

The kernel sets Automatic IBRS and never clears it, and with mitigations off it leaves CPU 0's SPEC_CTRL alone.
"""

import re
import shlex
from dataclasses import dataclass

from spectrebench._model.labels import UNREADABLE
from spectrebench._model.words import joined
from spectrebench._system.state import State
from spectrebench._targets.base import Target

_SPEC_CTRL, _EFER = 0x48, 0xC0000080
_READ_REGISTER = (
    'my $register = shift; my @files = glob "/dev/cpu/*/msr" or exit 1; for (@files) { open my $msr, "<", $_ or exit 1;'
    ' sysseek $msr, $register, 0; sysread($msr, my $bytes, 8) == 8 or exit 1; print unpack("Q", $bytes), "\\n" }'
)


@dataclass(frozen=True)
class SpeculationControl:
    name: str
    register: int
    bit: int
    vendor: str
    #: The CPU flags of which one shows that the bit exists.
    flags: tuple[str, ...]
    #: What the sysfs line says while the kernel means it to be set, for some processes or for all.
    in_use: str
    line: str = "spectre_v2"

    def exists_on(self, state: State) -> bool:
        return self.vendor in (state.cpu.vendor or "") and any(flag in state.cpu.flags for flag in self.flags)


CONTROLS = (
    SpeculationControl("IBRS", _SPEC_CTRL, 0, "Intel", ("ibrs", "ibrs_enhanced"), r"^\w+: (Enhanced|eIBRS|IBRS)"),
    SpeculationControl("STIBP", _SPEC_CTRL, 1, "", ("stibp",), r"STIBP(?!: disabled)|^\w+: (Enhanced|eIBRS)"),
    # Zen 1 has the flag ssbd without this register. Every CPU with the flag stibp has the register.
    SpeculationControl("SSBD", _SPEC_CTRL, 2, "", ("stibp",), "^Mitigation", line="spec_store_bypass"),
    SpeculationControl("BHI_DIS_S", _SPEC_CTRL, 10, "Intel", ("ibrs_enhanced",), "BHI_DIS_S"),
    SpeculationControl("Automatic IBRS", _EFER, 21, "AMD", ("ibrs_enhanced",), r"^\w+: (Enhanced|eIBRS)"),
)


def can_be_carried(state: State) -> bool:
    """Whether this CPU has any of the controls."""
    return any(control.exists_on(state) for control in CONTROLS)


def at_risk(state: State) -> list[SpeculationControl]:
    """The controls that this CPU has, and that this boot means to be off."""
    return [
        control
        for control in CONTROLS
        if control.exists_on(state) and not re.search(control.in_use, state.vulnerabilities[control.line].text)
    ]


def read_register(target: Target, sudo: str, register: int) -> list[int] | None:
    """A register's value on every CPU, or None if it cannot be read. The driver that this loads lasts one boot."""
    read = shlex.join(["perl", "-e", _READ_REGISTER, str(register)])
    result = target.execute(f"[ -e /dev/cpu/0/msr ] || {sudo}modprobe msr; {sudo}{read}")
    return None if result.code else [int(value) for value in result.stdout.split()]


def find(target: Target, sudo: str, state: State) -> str | None:
    """The names of what was left on, `UNREADABLE`, or None where nothing was."""
    left_on = []
    for control in at_risk(state):
        if (values := read_register(target, sudo, control.register)) is None:
            return UNREADABLE
        if any(value >> control.bit & 1 for value in values):
            left_on.append(control.name)
    return joined(*left_on, separator=" and ") or None
