"""Each host's verdict, and the groups of hosts that need the same done."""

from collections.abc import Sequence
from dataclasses import dataclass

from spectrebench._model.errors import SpectrebenchError
from spectrebench._recommend import exposure_words
from spectrebench._recommend.demand import Demand
from spectrebench._recommend.exposure_table import Row, Status, listed, rows_of
from spectrebench._recommend.gaps import Assessment, Gap, assess
from spectrebench._recommend.inventory.hosts import Host
from spectrebench._system.state import State


@dataclass(frozen=True)
class JudgedHost:
    host: Host
    #: What `recommend` finds, or why it would refuse.
    found: Assessment | SpectrebenchError

    @property
    def gaps(self) -> list[Gap]:
        """Its lacks. Where it has none, what is unknown."""
        return self.found.lacking or self.found.unknown if isinstance(self.found, Assessment) else []

    @property
    def status(self) -> Status:
        if not isinstance(self.found, Assessment):
            return Status.UNKNOWN
        return Status.LACKING if self.found.lacking else Status.UNKNOWN if self.found.unknown else Status.PROTECTED


@dataclass(frozen=True)
class Need:
    """One remedy, and the flaws that it is for."""

    flaws: tuple[str, ...]
    remedy: str


@dataclass(frozen=True)
class HostGroup:
    status: Status
    needs: tuple[Need, ...]
    hosts: list[str]


def judged(host: Host, demand: Demand) -> JudgedHost:
    try:
        return JudgedHost(host, assess(host.state, demand) if isinstance(host.state, State) else host.state)
    except SpectrebenchError as error:
        return JudgedHost(host, error)


def rows_for(one: JudgedHost, demand: Demand) -> list[Row]:
    if isinstance(one.found, Assessment):
        return rows_of(one.found, one.host.name)
    state = one.host.state if isinstance(one.host.state, State) else State()
    vectors, why = listed(demand.vectors), str(one.found)
    return [Row(one.host.name, state.cpu.model, state.kernel, "state", vectors, Status.UNKNOWN.value, why)]


def grouped(hosts: Sequence[JudgedHost]) -> list[HostGroup]:
    """The hosts that have gaps, with the worst first."""
    members: dict[tuple[Status, tuple[Need, ...]], list[JudgedHost]] = {}
    for one in hosts:
        if isinstance(one.found, Assessment) and one.gaps:
            members.setdefault((one.status, _needs(one.gaps, one.found)), []).append(one)
    worst_first = sorted(members, key=lambda key: _severity(members[key]), reverse=True)
    return [HostGroup(*key, [one.host.name for one in members[key]]) for key in worst_first]


def _needs(gaps: list[Gap], assessment: Assessment) -> tuple[Need, ...]:
    flaws: dict[str, dict[str, None]] = {}
    for gap in gaps:
        flaws.setdefault(exposure_words.remedy(gap, assessment), {})[gap.exposure.subject] = None
    return tuple(Need(tuple(names), remedy) for remedy, names in flaws.items())


def _severity(hosts: list[JudgedHost]) -> tuple[bool, int, int, int]:
    """A lack is worse than a doubt, and a flaw that any code reaches is worse than one that needs a sibling thread."""
    exposures = [gap.exposure for gap in hosts[0].gaps]
    from_anywhere = {one.subject for one in exposures if not one.needs_a_sibling}
    return hosts[0].status is Status.LACKING, len(from_anywhere), len({one.subject for one in exposures}), len(hosts)
