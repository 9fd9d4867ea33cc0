"""An inventory on one screen, and in a notebook."""

import html
import itertools
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from spectrebench._model.errors import SpectrebenchError
from spectrebench._model.text_table import TextTable, notebook_html
from spectrebench._model.words import counted, in_words, joined, listing
from spectrebench._recommend import exposure_words
from spectrebench._recommend.demand import Demand
from spectrebench._recommend.exposure_table import Status
from spectrebench._recommend.gaps import Assessment
from spectrebench._recommend.inventory.groups import HostGroup, JudgedHost, grouped
from spectrebench._recommend.words import SIBLINGS_LEFT_OUT, wrapped

_SCREEN_LINES = 40
_NAMES_SHOWN, _ERRORS_SHOWN = 4, 2
_LONGEST_ERROR = 300
_FROM_A_STORE = "A host in a store is judged by its most protected recorded state, which may not be how it runs now."
_VERDICTS = {
    Status.LACKING: ("lacks protection", "lack protection"),
    Status.UNKNOWN: ("is unknown", "are unknown"),
    Status.PROTECTED: ("is protected", "are protected"),
}
_ABOUT_THE_WHOLE_HOST = {"state": "a state that was cut", "architecture": "not an x86", "smt": "the host's SMT"}


def headline(hosts: Sequence[JudgedHost], demand: Demand) -> str:
    count = Counter(one.status for one in hosts)
    parts = [f"{count[status]:,} {verbs[count[status] > 1]}" for status, verbs in _VERDICTS.items() if count[status]]
    vectors = listing(sorted(demand.vectors)) or "no vector"
    return f"Of {counted(len(hosts), 'host')}, {in_words(parts)} (protecting {vectors})."


def _flaws(flaws: Sequence[str], most: int) -> str:
    return listing((_ABOUT_THE_WHOLE_HOST.get(flaw, flaw) for flaw in flaws), most)


def _title(word: str, names: list[str]) -> str:
    return wrapped(f"{word} on {counted(len(names), 'host')}: {listing(names, _NAMES_SHOWN)}", 0, 4)


def _block(group: HostGroup) -> str:
    needs = (wrapped(f"{_flaws(need.flaws, _NAMES_SHOWN)}: {need.remedy}", 2, 2) for need in group.needs)
    return "\n".join([_title(group.status.upper(), group.hosts), *needs])


def _unread(hosts: Sequence[JudgedHost]) -> dict[str, str]:
    return {one.host.name: str(one.found) for one in hosts if isinstance(one.found, SpectrebenchError)}


def _unread_block(hosts: Sequence[JudgedHost]) -> str:
    if not (errors := _unread(hosts)):
        return ""
    shown = list(errors.items())[:_ERRORS_SHOWN]
    lines = (wrapped(textwrap.shorten(f"{name}: {error}", _LONGEST_ERROR), 2, 2) for name, error in shown)
    return "\n".join([_title("UNKNOWN, with no state to judge,", list(errors)), *lines])


def _notes(hosts: Sequence[JudgedHost], demand: Demand) -> list[str]:
    others = (exposure_words.other_remedies(one.found) for one in hosts if isinstance(one.found, Assessment))
    notes = [
        next(filter(None, others), ""),
        SIBLINGS_LEFT_OUT if demand.accepts_siblings else "",
        _FROM_A_STORE if any(one.host.is_from_a_store for one in hosts) else "",
    ]
    return list(filter(None, notes))


def _left_out(groups: list[HostGroup]) -> Iterator[str]:
    """The lacking groups that do not fit as one, and the unknown ones as another."""
    for status, some in itertools.groupby(groups, lambda group: group.status):
        alike = list(some)
        flaws = [flaw for group in alike for need in group.needs for flaw in need.flaws]
        yield _title(f"{status.upper()} in other ways", [host for group in alike for host in group.hosts])
        yield wrapped(_flaws(flaws, 2 * _NAMES_SHOWN), 2, 2)


def text(hosts: Sequence[JudgedHost], demand: Demand, every_row: str) -> str:
    """As many groups as fit. `every_row` says where the rest is."""
    groups = grouped(hosts)
    notes = "\n".join(map(wrapped, [*_notes(hosts, demand), every_row]))

    def with_groups(count: int) -> str:
        blocks = joined(*map(_block, groups[:count]), *_left_out(groups[count:]), _unread_block(hosts), separator="\n")
        return joined(wrapped(headline(hosts, demand)), blocks, notes, separator="\n\n")

    screens = (with_groups(count) for count in range(min(len(groups), _SCREEN_LINES), 1, -1))
    return next((screen for screen in screens if screen.count("\n") < _SCREEN_LINES), with_groups(1))


def for_a_notebook(hosts: Sequence[JudgedHost], demand: Demand) -> str:
    rows = []
    for group in grouped(hosts):
        whose = [group.status.value, str(len(group.hosts)), listing(group.hosts, _NAMES_SHOWN)]
        for need in group.needs:
            rows.append([*whose, _flaws(need.flaws, len(need.flaws)), need.remedy])
            whose = ["", "", ""]
    rows += [[Status.UNKNOWN.value, "1", name, "no state to judge", error] for name, error in _unread(hosts).items()]
    table = TextTable(("status", "hosts", "names", "flaws", "remedy"), rows).html() if rows else ""
    notes = "".join(f"<p>{html.escape(note)}</p>" for note in _notes(hosts, demand))
    return notebook_html(f"<p><b>{html.escape(headline(hosts, demand))}</b></p>{table}{notes}")
