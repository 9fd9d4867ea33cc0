"""The machine that some measurements were made on, as a state again."""

from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from spectrebench._compare.sorting.groups import Group
from spectrebench._model.frames import distinct
from spectrebench._system.state import Cpu, State, StoredState, Vulnerabilities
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


def latest_states(measurements: pd.DataFrame) -> list[State]:
    """The last state that each host recorded under each config, oldest first."""
    if "vulnerabilities" not in measurements:
        return []
    frame = measurements[measurements["vulnerabilities"].notna()]
    if "time" in frame:
        frame = frame.sort_values("time", kind="stable", na_position="first")
    last = frame.drop_duplicates([column for column in ("host", "config") if column in frame], keep="last")
    return [_state(row) for row in distinct(last, _Columns)[1] if row.vulnerabilities]


def _state(row: _Columns) -> State:
    state = state_of(StoredState(row.vulnerabilities, row.cpu_flags, row.switches, row.microcode))
    cpu = replace(state.cpu, model=row.cpu)
    return replace(state, cpu=cpu, kernel=row.kernel, cmdline=row.cmdline, host=row.host, emulated=bool(row.emulated))


def state_of(stored: StoredState) -> State:
    """The stored columns that say which mitigations ran, as a state."""
    facts = stored.facts
    lines = StoredState(stored.vulnerabilities, None, None, None).facts
    return State(
        cpu=Cpu(microcode=stored.microcode, flags=tuple(str(stored.cpu_flags or "").split())),
        vulnerabilities=Vulnerabilities((name, Vulnerability.from_text(str(text))) for name, text in lines.items()),
        smt={"on": True, "off": False}.get(facts.get("smt") or ""),
        process={
            name.removeprefix("process "): str(text) for name, text in facts.items() if name.startswith("process ")
        },
    )
