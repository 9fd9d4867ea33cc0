"""What may differ between the sides of a comparison, and what follows if it does."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum, auto

import pandas as pd

from spectrebench._compare.sorting.descriptions import EMULATED, Description
from spectrebench._compare.sorting.samples import SampleInfo
from spectrebench._model.corrections import REVISION
from spectrebench._model.errors import InputError
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.fixed_rate import RATE_LIMITS
from spectrebench._model.frames import factorize
from spectrebench._model.schema import PARAMETER_COLUMNS, from_json
from spectrebench._model.words import listing


class DifferenceKind(Enum):
    #: The sides measured different things, so there is no verdict.
    QUANTITY = auto()
    #: They measured one thing in different surroundings, so the verdict is provisional.
    SETTING = auto()


_SETTING_COLUMNS = ("cpu", "governor", "filesystem", "virtualised", "tool_version", "host", "device")
#: Any other parameter of a test changes the quantity. The kernel, the command line, the microcode and the
#: firmware are how mitigations are switched, so they may always differ.
WHAT_DIFFERS = {
    **dict.fromkeys((REVISION, EMULATED, "tool", *PARAMETER_COLUMNS), DifferenceKind.QUANTITY),
    **dict.fromkeys(_SETTING_COLUMNS, DifferenceKind.SETTING),
    # How long a test ran, and what its tool called the drive, the machine or the job.
    **dict.fromkeys(("runtime", "transactions", "drive", "machine", "job"), DifferenceKind.SETTING),
}
# A plan varies the governor where its command lines differ in one of these.
_GOVERNOR_WORDS = ("cpufreq", "pstate")


def names_to_vary(names: Iterable[str], frame: pd.DataFrame) -> frozenset[str]:
    """What the user says is meant to differ, in the measurements' own spelling."""
    given = [name.strip() for text in names for name in text.split(",") if name.strip()]
    if not given:
        return frozenset()
    parameters = [name for text in factorize(frame, "parameters")[1] for name in from_json(text)]
    known = {_folded(name): name for name in (*map(str, frame.columns), *WHAT_DIFFERS, *parameters)}
    if unknown := [name for name in given if _folded(name) not in known]:
        choices = listing([*parameters, *WHAT_DIFFERS], 40)
        raise InputError(f"There is no column or parameter {listing(unknown)} to vary. Choose from: {choices}.")
    return frozenset(known[_folded(name)] for name in given)


def _folded(name: str) -> str:
    return name.casefold().replace("-", "_").replace(" ", "_")


def what_differs(sides: Sequence[Sequence[Description]], vary: Collection[str]) -> dict[str, DifferenceKind]:
    """All that differs between the sides of one series, but for what is meant to."""
    if len({(one.setup, *(getattr(one, name) for name in _SETTING_COLUMNS)) for side in sides for one in side}) == 1:
        return {}
    found: dict[str, DifferenceKind] = {}
    for other in sides[1:]:
        for ours, theirs in _like_with_like(sides[0], other):
            found |= _in_parameters(ours, theirs) | _in_settings(ours, theirs)
    return {name: kind for name, kind in sorted(found.items()) if name not in vary}


def _like_with_like(
    ours: Sequence[Description], theirs: Sequence[Description]
) -> Iterator[tuple[list[Description], list[Description]]]:
    """Each host beside itself, and then the hosts that ran only one side."""
    hosts: dict[object, tuple[list[Description], list[Description]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate((ours, theirs)):
        for description in side:
            hosts[description.host][number].append(description)
    yield from (pair for pair in hosts.values() if all(pair))
    alone = [[one for pair in hosts.values() if not all(pair) for one in pair[number]] for number in (0, 1)]
    if all(alone):
        yield alone[0], alone[1]


def _in_parameters(ours: list[Description], theirs: list[Description]) -> dict[str, DifferenceKind]:
    settings = [{setting for one in side for setting in one.setup} for side in (ours, theirs)]
    names = [{name for name, _ in side} for side in settings]
    found = {}
    for name in {name for name, _ in settings[0] ^ settings[1]} - {"kernel"}:
        if name in names[0] & names[1] or name in RATE_LIMITS:
            found[name] = WHAT_DIFFERS.get(name, DifferenceKind.QUANTITY)
        elif all(side - {EMULATED} for side in names):
            found[name] = DifferenceKind.SETTING  # one side may have had the default, or may not have recorded it
    return found


def _in_settings(ours: list[Description], theirs: list[Description]) -> dict[str, DifferenceKind]:
    def seen(side: list[Description], column: str) -> set[str]:
        return {str(cell).casefold() for one in side if (cell := getattr(one, column)) is not None}

    values = {column: (seen(ours, column), seen(theirs, column)) for column in _SETTING_COLUMNS}
    differing = {column for column, (one, other) in values.items() if one and other and one != other}
    if min(map(len, values["host"])) > 1:  # the test between hosts allows for their luck, and their drives'
        differing -= {"host", "device"}
    return dict.fromkeys(differing, DifferenceKind.SETTING)


def varied_by_the_plan(samples: Sequence[SampleInfo]) -> set[str]:
    """The settings that an experiment's configs change on purpose."""
    if any(read_experiment_record(sample.study).plan is None for sample in samples):
        return set()
    cmdlines = [set(str(sample.cmdline).split()) for sample in samples]
    differing = set.union(*cmdlines) - set.intersection(*cmdlines) if cmdlines else set()
    return {"governor"} if any(part in word for word in differing for part in _GOVERNOR_WORDS) else set()
