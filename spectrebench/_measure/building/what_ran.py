"""Whether a profile shows the code that was rebuilt, and for what share of the time."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spectrebench._measure.building.link_maps import Section
from spectrebench._measure.building.sampling import KERNEL, Profile, Sample
from spectrebench._model.errors import InputError
from spectrebench._model.labels import OTHER_CODE, REBUILT_SHARE
from spectrebench._model.words import listing

_FEWEST_SAMPLES = 30
# A project that builds `sort` may still use the system's in passing.
_IN_PASSING = 0.05
_REBUILT = ""


@dataclass(frozen=True)
class Binary:
    """A program or a library that the build made."""

    #: Its path within the copy.
    path: Path
    #: The functions that got our flags, in the order of their addresses. None where all did, as in Go.
    sections: Sequence[Section] | None
    #: Whether its addresses count from wherever it is loaded.
    is_movable: bool

    def was_rebuilt_at(self, sample: Sample) -> bool:
        if self.sections is None:
            return True
        address = sample.address - (sample.base if self.is_movable else 0)
        position = bisect_right(self.sections, address, key=lambda section: section.addresses.start)
        return position > 0 and address in self.sections[position - 1].addresses


def _plain_name(path: str | Path) -> str:
    """`libc` for libc.so.6, so that a library of another version is known as the same."""
    return re.sub(r"(-[\d.]+)?\.so(\.[\d.]+)?$", "", Path(path).name)


def require_our_code(profile: Profile, built: Mapping[str, Binary]) -> list[Binary]:
    """The binaries of ours that ran. `built` has all that the build made, by each path at which they can be mapped."""
    time_in = Counter(sample.file for sample in profile.samples)
    names = {_plain_name(binary.path): binary.path for binary in built.values()}
    others = sorted((file for file in profile.files if file not in built), key=lambda file: -time_in[file])
    ran = {built[file].path: built[file] for file in profile.files if file in built}
    for file in others:
        matters = not ran or time_in[file] >= _IN_PASSING * len(profile.samples)
        if matters and (ours := names.get(_plain_name(file))):
            raise InputError(
                f"There is no verdict, since the command ran {file}, and not the {ours} that was built with the "
                "flags. Run the new one by a relative path, and leave the old one out of PATH and LD_LIBRARY_PATH."
            )
    if not ran:
        programs = [file for file in others if time_in[file] > len(profile.samples) / 2 or ".so" not in Path(file).name]
        made = listing(dict.fromkeys(binary.path for binary in built.values()), 3)
        advice = (
            f"Run what it made: {made}" if made else "It must link in this folder, with the compiler on PATH or in CC"
        )
        raise InputError(
            f"There is no verdict, since the command ran nothing that the build made with the flags. It ran "
            f"{listing(programs, 3) or 'nothing that could be seen'}. {advice}."
        )
    return list(ran.values())


def shares_as_labels(profile: Profile, built: Mapping[str, Binary]) -> dict[str, object]:
    """The share of the CPU time in rebuilt code, and where most was if not there. Empty where that is unknown."""
    if len(profile.samples) < _FEWEST_SAMPLES:
        return {}
    places = Counter(_place_of(sample, built) for sample in profile.samples)
    ((busiest, count),) = places.most_common(1)
    elsewhere = {OTHER_CODE: busiest} if busiest != _REBUILT and count > len(profile.samples) / 2 else {}
    return {REBUILT_SHARE: round(places[_REBUILT] / len(profile.samples), 2), **elsewhere}


def _place_of(sample: Sample, built: Mapping[str, Binary]) -> str:
    if binary := built.get(sample.file):
        return (
            _REBUILT if binary.was_rebuilt_at(sample) else f"a part of {binary.path.name} that the flags did not reach"
        )
    if sample.file in (KERNEL, "[vdso]"):
        return "the kernel"
    return _plain_name(sample.file) if sample.file.startswith("/") else "code that it generates as it runs"
