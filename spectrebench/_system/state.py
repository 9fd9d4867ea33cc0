"""A machine's mitigation state, and the difference between two."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from spectrebench._model.text_table import TextTable, notebook_html
from spectrebench._system.cmdline_masking import mask_cmdline
from spectrebench._system.status import FROM_WINDOWS, Vulnerability, wording

if TYPE_CHECKING:  # the schema needs pyarrow, which a probe should not wait for
    from spectrebench._model.schema import Measurement

#: Named texts that describe a machine. None is unknown.
Facts = dict[str, str | None]

RELEVANT_FLAGS = frozenset(
    [
        "pti",
        "kaiser",
        "pcid",
        "invpcid",
        "ibrs",
        "ibpb",
        "stibp",
        "ssbd",
        "virt_ssbd",
        "amd_ssbd",
        "ibrs_enhanced",
        "md_clear",
        "flush_l1d",
        "arch_capabilities",
        "spec_ctrl",
        "intel_stibp",
        "ssbs",
        "hypervisor",
    ]
)
_ALWAYS_LISTED = ("meltdown", "spectre_v1", "spectre_v2")


@dataclass(frozen=True)
class Cpu:
    vendor: str | None = None
    model: str | None = None
    microcode: str | None = None
    flags: tuple[str, ...] = ()
    #: The numbers by which the kernel tells x86 processors apart.
    family: int | None = None
    model_number: int | None = None
    stepping: int | None = None
    #: The flaws that the kernel knows this CPU to have. Only /proc/cpuinfo lists them.
    bugs: tuple[str, ...] = ()


def whole_number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None


class Vulnerabilities(dict[str, Vulnerability]):
    """A name that the machine did not report reads as unknown, never as safe."""

    def __missing__(self, name: str) -> Vulnerability:
        return Vulnerability("", "unknown")


@dataclass(frozen=True, repr=False)
class State:
    """A machine's mitigation state, as `probe` returns it. A field that could not be read is None.

    Attributes
    ----------
    cpu : Cpu
        Its `vendor`, `model`, `microcode` and `flags`. On x86 also `family`, `model_number`, `stepping` and `bugs`.
    vulnerabilities : dict
        For each sysfs file, its `text`, its `status` and its `parts`. A missing name reads as unknown.
    kernel, cmdline, host, boot, governor : str or None
        The kernel's release and command line, the host's name, the boot's id, and the CPU governor.
    smt, virtualised : bool or None
        Whether sibling threads are active, and whether this is a virtual machine.
    emulated : bool
        Whether the CPU is emulated, so that its figures say nothing about hardware.
    process : dict
        The per-process speculation switches, as /proc/self/status words them.
    firmware : str or None
        The firmware's version.
    kernel_log : tuple of str
        The kernel's log lines that tell what sysfs does not. Empty where the log was not read.
    registry : dict or None
        On Windows, the registry values that will switch mitigations at the next restart.

    Examples
    --------
    >>> import spectrebench as sb
    >>> state = sb.probe("/sys/devices/system/cpu/vulnerabilities/meltdown:Mitigation: PTI")
    >>> state.vulnerabilities["meltdown"].status
    'mitigated'
    """

    cpu: Cpu = field(default_factory=Cpu)
    vulnerabilities: Vulnerabilities = field(default_factory=Vulnerabilities)
    kernel: str | None = None
    cmdline: str | None = None
    host: str | None = None
    boot: str | None = None
    smt: bool | None = None
    governor: str | None = None
    virtualised: bool | None = None
    emulated: bool = False
    process: Mapping[str, str] = field(default_factory=dict)
    firmware: str | None = None
    kernel_log: tuple[str, ...] = ()
    registry: Mapping[str, int] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Give the state as `probe --json` prints it.

        Returns
        -------
        dict
            Plain values, ready for `json.dumps`. Whatever may be a secret in the command line is masked.

        Examples
        --------
        >>> import spectrebench as sb
        >>> "meltdown" in sb.probe().to_dict()["vulnerabilities"]
        True
        """
        lines = {name: self.vulnerabilities[name] for name in sorted({*_ALWAYS_LISTED, *self.vulnerabilities})}
        return vars(self) | {
            "cpu": vars(self.cpu) | {"flags": list(self.cpu.flags), "bugs": list(self.cpu.bugs)},
            "cmdline": shown_cmdline(self),
            "process": dict(self.process),
            "kernel_log": list(self.kernel_log),
            "vulnerabilities": {
                name: {"status": line.status, "text": line.text, "parts": list(line.parts)}
                for name, line in lines.items()
            },
        }

    def diff(self, other: "State") -> dict[str, tuple[str | None, str | None]]:
        """Find what differs from another state. Host names and boot ids do not count.

        Parameters
        ----------
        other : State
            The state to compare with.

        Returns
        -------
        dict
            For each name, its value here and its value there.

        Examples
        --------
        >>> import spectrebench as sb
        >>> on, off = sb.probe("meltdown: Mitigation: PTI"), sb.probe("meltdown: Vulnerable")
        >>> on.diff(off)
        {'meltdown': ('Mitigation: PTI', 'Vulnerable')}
        """
        ours, theirs = (StoredState.of(state).facts | _circumstances(state) for state in (self, other))
        return differences(ours, theirs)

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in tables(self))

    def _repr_html_(self) -> str:
        return notebook_html("".join(table.html() for table in tables(self)))


def series_of(state: State) -> tuple[int, int] | None:
    """The kernel's series, such as (6, 12)."""
    found = re.match(r"(\d+)\.(\d+)", state.kernel or "")
    return (int(found[1]), int(found[2])) if found else None


def shown_cmdline(state: State) -> str | None:
    """The command line as it is stored and shown: with whatever may be a secret masked."""
    return state.cmdline and mask_cmdline(state.cmdline)


def _circumstances(state: State) -> Facts:
    return {"cpu": state.cpu.model, "kernel": state.kernel, "cmdline": shown_cmdline(state), "governor": state.governor}


def _switches(state: State) -> dict[str, str]:
    smt = {} if state.smt is None else {"smt": "on" if state.smt else "off"}
    return smt | {f"process {name}": text for name, text in state.process.items()}


class StoredState(NamedTuple):
    """The columns of the measurements table that say which mitigations ran."""

    vulnerabilities: str | None
    cpu_flags: str | None
    switches: str | None
    microcode: str | None

    @classmethod
    def of(cls, state: State, further_facts: Mapping[str, str] | None = None) -> "StoredState":
        lines = {name: line.text for name, line in sorted(state.vulnerabilities.items())}
        switches = _switches(state) | dict(further_facts or {})
        return cls(
            vulnerabilities=json.dumps(lines) if lines else None,
            cpu_flags=" ".join(state.cpu.flags) or None,
            switches=json.dumps(switches) if switches else None,
            microcode=state.cpu.microcode,
        )

    @property
    def is_known(self) -> bool:
        return bool(self.vulnerabilities or self.cpu_flags)

    @property
    def facts(self) -> Facts:
        """All that decides which mitigations run, by name."""
        facts = _named_texts(self.vulnerabilities, "vulnerabilities")
        # Windows shows two flags at most, so it says nothing of the others.
        if self.cpu_flags and not FROM_WINDOWS.search(str(self.vulnerabilities)):
            flags = str(self.cpu_flags).split()
            facts |= {f"{flag} flag": "present" if flag in flags else "absent" for flag in sorted(RELEVANT_FLAGS)}
        facts |= _named_texts(self.switches, "switches")
        if self.microcode:
            facts["microcode"] = str(self.microcode)
        return facts


def _named_texts(cell: object, column: str) -> Facts:
    """A column of JSON. In a user's table it may hold plain text, which then counts as one fact."""
    if not cell:
        return {}
    try:
        return {name: str(text) for name, text in json.loads(str(cell)).items()}
    except (ValueError, AttributeError):
        return {column: str(cell)}


def columns(state: State, further_facts: Mapping[str, str] | None = None) -> "Measurement":
    """The state as columns of the measurements table."""
    stored = StoredState.of(state, further_facts)
    return {
        "cpu": state.cpu.model,
        "kernel": state.kernel,
        "cmdline": shown_cmdline(state),
        "governor": state.governor,
        "microcode": stored.microcode,
        "cpu_flags": stored.cpu_flags,
        "vulnerabilities": stored.vulnerabilities,
        "switches": stored.switches,
        "virtualised": state.virtualised,
        "emulated": state.emulated,
    }


def differences(
    ours: Mapping[str, str | None], theirs: Mapping[str, str | None]
) -> dict[str, tuple[str | None, str | None]]:
    return {
        name: (ours.get(name), theirs.get(name))
        for name in {**ours, **theirs}
        if wording(ours.get(name) or "") != wording(theirs.get(name) or "")
    }


def lasting(changes: Mapping[str, tuple[str | None, str | None]]) -> dict[str, tuple[str | None, str | None]]:
    """The differences that a boot is responsible for. `itlb_multihit` only follows whether KVM is in use."""
    return {name: change for name, change in changes.items() if name != "itlb_multihit"}


def tables(state: State) -> list[TextTable]:
    kind = {True: "virtual: the host's own mitigations cannot be seen", False: "physical", None: None}
    facts = {
        "host": state.host,
        "cpu": state.cpu.model or state.cpu.vendor,
        "microcode": state.cpu.microcode,
        "firmware": state.firmware,
        "flags": " ".join(flag for flag in state.cpu.flags if flag in RELEVANT_FLAGS),
        "kernel": state.kernel,
        "cmdline": shown_cmdline(state),
        "smt": None,
        "governor": state.governor,
        "machine": "emulated" if state.emulated else kind[state.virtualised],
        "boot": state.boot,
    } | _switches(state)
    if state.registry is not None:  # Windows has none of these
        facts = {name: text for name, text in facts.items() if name not in ("flags", "cmdline", "governor")}
        facts["registry"] = ", ".join(f"{name} = {value}" for name, value in state.registry.items()) or "no overrides"
    lines = state.to_dict()["vulnerabilities"]
    return [
        TextTable(("", ""), [(name, text or "unknown") for name, text in facts.items()]),
        TextTable(
            ("vulnerability", "status", "reported as"),
            [(name, line["status"], line["text"] or "(not reported)") for name, line in lines.items()],
        ),
    ]
