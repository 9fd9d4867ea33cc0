"""A machine's measurements as a sequence of nights, each with all that was recorded about the machine then."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._analysis.groups import Group
from spectrebench._analysis.samples import epoch_seconds
from spectrebench._model.arrays import Ints
from spectrebench._model.errors import InputError
from spectrebench._model.frames import combine, records
from spectrebench._system.state import Facts, StoredState

# Runs in one boot that follow each other within this time are one night.
_PAUSE_SECONDS = 6 * 3600
# These words of a command line change with every kernel, or mark our own boots.
_INCIDENTAL = re.compile(r"(BOOT_IMAGE|initrd|spectrebench\.once)=.*")


class _Recorded(NamedTuple):
    boot: Any
    kernel: Any
    cmdline: Any
    governor: Any
    firmware: Any
    cpu: Any
    tool: Any
    tool_version: Any
    suite: Any
    vulnerabilities: Any
    cpu_flags: Any
    switches: Any
    microcode: Any


@dataclass(frozen=True)
class Night:
    """One sitting in one boot: the unit of evidence in a history."""

    time: datetime
    boot: object
    #: The kernel, the command line, the mitigation state, each tool's version and so on. Unknown ones are absent.
    facts: Facts


def with_nights(frame: pd.DataFrame) -> pd.DataFrame:
    """The timed, primary measurements, with each night as a `block`.

    Configs are ignored, since people rename them as the machine changes. But an experiment switches mitigations
    on purpose, so its runs are no history, unless they are all of one config.
    """
    seconds = epoch_seconds(frame["time"]) if "time" in frame else np.full(len(frame), np.nan)
    usable = ~np.isnan(seconds) & frame["primary"].to_numpy(bool)
    if not usable.any():
        raise InputError("A history needs the time of each measurement, and these have none. Add a column time.")
    frame, seconds = frame[usable].reset_index(drop=True), seconds[usable]
    stay = combine(frame, ["host", "config", "boot", "kernel", "cmdline", "microcode", "switches"])[0]
    order = np.lexsort((seconds, stay))
    begins = np.concatenate([[True], (np.diff(stay[order]) != 0) | (np.diff(seconds[order]) > _PAUSE_SECONDS)])
    night = np.empty(len(frame), np.int64)
    night[order] = begins.cumsum()
    labelled: pd.DataFrame = frame.assign(block=night)
    return labelled


def describe_nights(group: Group) -> tuple[list[Night], Ints]:
    """A group's nights in the order of time, and each one's sample in the panel."""
    columns = [column for column in _Recorded._fields if column in group.frame]
    rows = group.frame[columns].take(group.values.row).assign(sample=group.values.sample)
    first_rows = combine(rows, ["sample", "tool", "tool_version", "suite"])[1]
    facts: list[Facts] = [{} for _ in group.samples]
    for sample, recorded in zip(group.values.sample[first_rows], records(rows, first_rows, _Recorded), strict=True):
        facts[sample] |= _facts(recorded)
    order = np.argsort(group.began, kind="stable")
    nights = [
        Night(datetime.fromtimestamp(group.began[one], UTC), group.samples[one].boot, facts[one]) for one in order
    ]
    return nights, order


def _facts(row: _Recorded) -> Facts:
    facts = StoredState(row.vulnerabilities, row.cpu_flags, row.switches, row.microcode).facts
    facts.pop("itlb_multihit", None)  # which only follows whether KVM is in use
    tool = row.suite if row.tool == "command" else row.tool
    machine = {"kernel": row.kernel, "governor": row.governor, "firmware": row.firmware, "CPU": row.cpu}
    facts |= {name: str(value) for name, value in machine.items() if value is not None}
    if row.tool_version is not None:
        facts[f"{tool or 'tool'} version"] = str(row.tool_version)
    if row.cmdline is not None:
        facts["command line"] = " ".join(word for word in str(row.cmdline).split() if not _INCIDENTAL.fullmatch(word))
    return facts
