"""A machine's measurements as a sequence of nights, each with all that was recorded about the machine then."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._compare.sorting.descriptions import Description
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.sorting.samples import epoch_seconds
from spectrebench._model.arrays import Ints
from spectrebench._model.errors import InputError, Option
from spectrebench._model.frames import cells_at, combine, distinct, records
from spectrebench._model.labels import COMMIT
from spectrebench._model.own_boots import OWN_WORD
from spectrebench._model.words import joined
from spectrebench._model.workload_names import natural
from spectrebench._system.state import Facts, StoredState

# Runs in one boot that follow each other within this time are one night.
_PAUSE_SECONDS = 6 * 3600
# These words of a command line change with every kernel, or belong to our own boots.
_INCIDENTAL = re.compile(f"(BOOT_IMAGE|initrd)=.*|{OWN_WORD}")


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
    filesystem: Any
    virtualised: Any
    vulnerabilities: Any
    cpu_flags: Any
    switches: Any
    microcode: Any


@dataclass(frozen=True)
class Night:
    """One sitting in one boot: the unit of evidence in a history."""

    time: datetime
    boot: object
    #: Its sample in the group's panel.
    sample: int
    #: Whether kexec left a mitigation on, or may have.
    has_leftover: bool
    #: The kernel, the command line, the mitigation state, each tool's version and so on. Unknown ones are absent.
    facts: Facts
    #: The commit, version or build that was measured.
    commit: str | None = None


class _Test(NamedTuple):
    host: Any
    device: Any
    workload: Any


@dataclass(frozen=True)
class Undated:
    """A test that has values with no time, which a history must leave out."""

    workload: str
    host: object
    #: Whether its other values have one, so that these may be tonight's.
    is_followed: bool


def undated_in(frame: pd.DataFrame) -> list[Undated]:
    is_primary, has_time = frame["primary"].to_numpy(bool), ~np.isnan(epoch_seconds(frame["time"]))
    if has_time[is_primary].all():
        return []
    codes, tests = distinct(frame, _Test)
    followed = set(np.unique(codes[is_primary & has_time]).tolist())
    undated = np.unique(codes[is_primary & ~has_time]).tolist()
    return [Undated(str(tests[code].workload), tests[code].host, code in followed) for code in undated]


def timed_by_commit(frame: pd.DataFrame) -> pd.DataFrame | None:
    """The measurements with a time made from each commit.

    Where there are commits and no times, each commit stands for a day. None for any other measurements.
    """
    if COMMIT not in frame or frame[COMMIT].isna().any() or ("time" in frame and frame["time"].notna().any()):
        return None
    codes, names = pd.factorize(frame[COMMIT].astype(str))
    # Versions and builds have an order of their own. Hashes have only the file's.
    are_ordered = all(re.fullmatch(r"\D{0,8}\d{1,6}([._-]\d+)*", name) for name in names) and not all(
        re.fullmatch(r"[0-9a-f]{7,}", name) for name in names
    )
    days = (
        np.argsort(sorted(range(len(names)), key=lambda code: natural(names[code])))
        if are_ordered
        else np.arange(len(names))
    )
    return frame.assign(time=pd.to_datetime(days[codes] + 1, unit="D", utc=True))


def with_nights(frame: pd.DataFrame) -> pd.DataFrame:
    """The timed, primary measurements, with each night as a `block`.

    Configs are ignored, since people rename them as the machine changes. But an experiment switches mitigations
    on purpose, so its runs are no history, unless they are all of one config.
    """
    seconds = epoch_seconds(frame["time"]) if "time" in frame else np.full(len(frame), np.nan)
    usable = ~np.isnan(seconds) & frame["primary"].to_numpy(bool)
    if not usable.any():
        raise InputError(
            "A history needs the time of each measurement, and these have none. Add a column time or commit, "
            "or name one with ",
            Option("column", "HEADING=time"),
            ".",
        )
    frame, seconds = frame[usable].reset_index(drop=True), seconds[usable]
    stay = combine(frame, ["host", "config", "boot", "kernel", "cmdline", "microcode", "switches", COMMIT])[0]
    order = np.lexsort((seconds, stay))
    begins = np.concatenate([[True], (np.diff(stay[order]) != 0) | (np.diff(seconds[order]) > _PAUSE_SECONDS)])
    night = np.empty(len(frame), np.int64)
    night[order] = begins.cumsum()
    labelled: pd.DataFrame = frame.assign(block=night)
    return labelled


def describe_nights(group: Group) -> tuple[list[Night], Ints]:
    """A group's nights in the order of time, and each one's sample in the panel."""
    rows = group.frame.take(group.values.row).assign(sample=group.values.sample)
    first_rows = combine(rows, ["sample", "tool", "tool_version", "suite", "filesystem"])[1]
    facts: list[Facts] = [{} for _ in group.samples]
    for sample, recorded in zip(group.values.sample[first_rows], records(rows, first_rows, _Recorded), strict=True):
        facts[sample] |= _facts(recorded)
    commits = dict(zip(group.values.sample[first_rows].tolist(), cells_at(rows, COMMIT, first_rows), strict=True))
    for sample, varied in _varied_parameters(group, rows):
        facts[sample] |= varied
    order = np.argsort(group.began, kind="stable")
    nights = [
        Night(
            time=datetime.fromtimestamp(group.began[sample], UTC),
            boot=group.samples[sample].boot,
            sample=sample,
            has_leftover=bool(group.samples[sample].kexec_leftover),
            facts=facts[sample],
            commit=None if commits.get(sample) is None else str(commits[sample]),
        )
        for sample in order.tolist()
    ]
    return nights, order


def _varied_parameters(group: Group, rows: pd.DataFrame) -> Iterator[tuple[int, Facts]]:
    """For a sample, the values of the parameters that a history runs on through."""
    first_rows = combine(rows, ["sample", *Description._fields])[1] if group.vary else np.empty(0, np.int64)
    for sample, one in zip(
        group.values.sample[first_rows].tolist(), records(rows, first_rows, Description), strict=True
    ):
        yield sample, {f"{name} of {one.workload}": value for name, value in one.setup if name in group.vary}


def _facts(row: _Recorded) -> Facts:
    facts = StoredState(row.vulnerabilities, row.cpu_flags, row.switches, row.microcode).facts
    facts.pop("itlb_multihit", None)  # which only follows whether KVM is in use
    tool = row.suite if row.tool == "command" else row.tool
    machine = {"kernel": row.kernel, "governor": row.governor, "firmware": row.firmware, "CPU": row.cpu}
    machine |= {"virtualisation": row.virtualised, joined("file system", row.suite, separator=" of "): row.filesystem}
    facts |= {name: str(value) for name, value in machine.items() if value is not None}
    if row.tool_version is not None:
        facts[f"{tool or 'tool'} version"] = str(row.tool_version)
    if row.cmdline is not None:
        facts["command line"] = " ".join(word for word in str(row.cmdline).split() if not _INCIDENTAL.fullmatch(word))
    return facts
