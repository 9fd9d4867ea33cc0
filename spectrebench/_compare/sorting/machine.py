"""The machine that some measurements were made on, as a state again."""

from typing import Any, NamedTuple

from spectrebench._compare.sorting.groups import Group
from spectrebench._model.frames import distinct
from spectrebench._model.schema import from_json
from spectrebench._system.state import Cpu, State, Vulnerabilities
from spectrebench._system.status import Vulnerability


class _Columns(NamedTuple):
    config: Any
    host: Any
    cpu: Any
    microcode: Any
    cpu_flags: Any
    kernel: Any
    cmdline: Any
    vulnerabilities: Any
    switches: Any
    emulated: Any


def recorded_states(group: Group) -> dict[str, State]:
    """Each config's state, where its mitigations were recorded. The last one counts."""
    columns = [column for column in _Columns._fields if column in group.frame]
    rows = distinct(group.frame[columns].take(group.values.row), _Columns)[1]
    return {str(row.config): _state(row) for row in rows if row.vulnerabilities}


def _state(row: _Columns) -> State:
    switches = from_json(row.switches)
    return State(
        cpu=Cpu(model=row.cpu, microcode=row.microcode, flags=tuple((row.cpu_flags or "").split())),
        vulnerabilities=Vulnerabilities(
            (name, Vulnerability.from_text(str(text))) for name, text in from_json(row.vulnerabilities).items()
        ),
        kernel=row.kernel,
        cmdline=row.cmdline,
        host=row.host,
        smt={"on": True, "off": False}.get(switches.get("smt", "")),
        emulated=bool(row.emulated),
        process={name.removeprefix("process "): text for name, text in switches.items() if name.startswith("process ")},
    )
