"""A machine's mitigation state, and the difference between two."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from spectrebench._display import TextTable, notebook_html
from spectrebench._system.status import Vulnerability, wording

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


class Vulnerabilities(dict[str, Vulnerability]):
    """A name that the machine did not report reads as unknown, never as safe."""

    def __missing__(self, name: str) -> Vulnerability:
        return Vulnerability("", "unknown")


@dataclass(frozen=True, repr=False)
class State:
    """What `probe` found. A field that could not be read is None."""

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
    #: The per-process speculation switches, as /proc/self/status words them.
    process: Mapping[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The state as `probe --json` prints it."""
        lines = {name: self.vulnerabilities[name] for name in sorted({*_ALWAYS_LISTED, *self.vulnerabilities})}
        return vars(self) | {
            "cpu": vars(self.cpu) | {"flags": list(self.cpu.flags)},
            "process": dict(self.process),
            "vulnerabilities": {
                name: {"status": line.status, "text": line.text, "parts": list(line.parts)}
                for name, line in lines.items()
            },
        }

    def diff(self, other: "State") -> dict[str, tuple[str | None, str | None]]:
        """What differs from `other`, as {name: (here, there)}. Host and boot ids do not count."""
        ours, theirs = (mitigation_facts(columns(state)) | _circumstances(state) for state in (self, other))
        return differences(ours, theirs)

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in tables(self))

    def _repr_html_(self) -> str:
        return notebook_html("".join(table.html() for table in tables(self)))


def _circumstances(state: State) -> dict[str, str | None]:
    return {
        "cpu": state.cpu.model,
        "kernel": state.kernel,
        "cmdline": state.cmdline,
        "governor": state.governor,
    }


def _switches(state: State) -> dict[str, str]:
    smt = {} if state.smt is None else {"smt": "on" if state.smt else "off"}
    return smt | {f"process {name}": text for name, text in state.process.items()}


def columns(state: State) -> dict[str, Any]:
    """The state as columns of the measurements table."""
    lines = {name: line.text for name, line in sorted(state.vulnerabilities.items())}
    switches = _switches(state)
    return _circumstances(state) | {
        "microcode": state.cpu.microcode,
        "cpu_flags": " ".join(state.cpu.flags) or None,
        "vulnerabilities": json.dumps(lines) if lines else None,
        "switches": json.dumps(switches) if switches else None,
        "virtualised": state.virtualised,
        "emulated": state.emulated,
    }


STATE_COLUMNS = ["vulnerabilities", "cpu_flags", "switches", "microcode"]


def mitigation_facts(row: Mapping[str, Any]) -> dict[str, str | None]:
    """All that decides which mitigations run, from a row's `STATE_COLUMNS`."""
    facts: dict[str, str | None] = json.loads(row["vulnerabilities"] or "{}")
    if row["cpu_flags"]:
        flags = row["cpu_flags"].split()
        facts |= {f"{flag} flag": "present" if flag in flags else "absent" for flag in sorted(RELEVANT_FLAGS)}
    facts |= json.loads(row["switches"] or "{}")
    return facts | ({"microcode": row["microcode"]} if row["microcode"] else {})


def differences(
    ours: Mapping[str, str | None], theirs: Mapping[str, str | None]
) -> dict[str, tuple[str | None, str | None]]:
    return {
        name: (ours.get(name), theirs.get(name))
        for name in {**ours, **theirs}
        if wording(ours.get(name) or "") != wording(theirs.get(name) or "")
    }


def tables(state: State) -> list[TextTable]:
    kind = {True: "virtual: the host's own mitigations cannot be seen", False: "physical", None: None}
    facts = {
        "host": state.host,
        "cpu": state.cpu.model or state.cpu.vendor,
        "microcode": state.cpu.microcode,
        "flags": " ".join(flag for flag in state.cpu.flags if flag in RELEVANT_FLAGS),
        "kernel": state.kernel,
        "cmdline": state.cmdline,
        "smt": None,
        "governor": state.governor,
        "machine": "emulated" if state.emulated else kind[state.virtualised],
        "boot": state.boot,
    } | _switches(state)
    lines = state.to_dict()["vulnerabilities"]
    return [
        TextTable(("", ""), [(name, text or "unknown") for name, text in facts.items()]),
        TextTable(
            ("vulnerability", "status", "reported as"),
            [(name, line["status"], line["text"] or "(not reported)") for name, line in lines.items()],
        ),
    ]
