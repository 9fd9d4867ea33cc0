"""A headline in words: what changes, by how much, between which sides, and how sure that is."""

import math
import re
from collections import defaultdict

from spectrebench._compare.answer.claims import Headline, SomeTestsChange, WorkChanges
from spectrebench._compare.answer.protection import Side
from spectrebench._compare.caveats.collecting import VOIDING
from spectrebench._compare.caveats.fairness import Confounder
from spectrebench._compare.findings import Findings
from spectrebench._compare.view import phrases
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.rows import work_name
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Verdict
from spectrebench._model.words import in_words, joined
from spectrebench._model.workload_names import COMMANDS
from spectrebench._stats.inference import Finding

_MOST_NAMED_FACTORS = 3


def size_of(ratio: float) -> str:
    """A change without its sign: `14.2%`."""
    return show_change(ratio).lstrip("+-")


def _direction(finding: Finding) -> str:
    return "slower" if finding.ratio < 1 else "faster"


class HeadlineWriter:
    def __init__(self, findings: Findings, names: Names) -> None:
        self._findings, self._names, self._analysis = findings, names, findings.analysis
        self._level = phrases.percent(self._analysis.thresholds.confidence)
        self._groups_of_work = defaultdict(set)
        for result in findings.results:
            self._groups_of_work[result.work].add(result.group)
        self._groups = set().union(*self._groups_of_work.values())
        # These mean that something else than the mitigations may be behind a change.
        self._confounded = {group for group, one in findings.caveats if isinstance(one, (Confounder, *VOIDING))}

    def write(self, headline: Headline, is_doubtful: bool = False) -> str:
        """A headline as a sentence.

        `is_doubtful` says that it was picked from so many places that it could be chance.
        """
        is_sure = headline.finding.is_firm and not is_doubtful
        if isinstance(headline, SomeTestsChange):
            text = self._some_tests(headline, is_sure)
        elif headline.finding.verdict.is_change:
            text = self._change(headline, is_sure)
        else:
            text = self._no_change_shown(headline)
        if place := self._place(headline):
            return f"On {place}, {text}."
        starts_with_a_name = text.startswith(self._users_names(headline))
        return f"{text if starts_with_a_name else text[0].upper() + text[1:]}."

    def speaks_of_the_mitigations(self, headline: Headline) -> bool:
        """Whether the change can be put down to the mitigations, so that the configs need not be named."""
        return len(self._analysis.configs) == 2 and self._only_they_differ(headline)

    def _only_they_differ(self, headline: Headline) -> bool:
        protection, group = headline.protection, headline.result.group
        is_clean = not (protection.has_other_factors or group in self._confounded or self._analysis.vary)
        return protection.side is not None and is_clean

    def _users_names(self, headline: Headline) -> tuple[str, ...]:
        """The names that must keep their letter case at the start of a sentence."""
        result = headline.result
        return (*headline.protection.mitigations, "nginx", *([] if result.work.is_known else [self._work(headline)]))

    def _place(self, headline: Headline) -> str:
        """The host where there are several, and the drive where the same work ran on several."""
        group = headline.result.group
        if len(self._groups) < 2:
            return ""
        has_hosts = len({other.key[0] for other in self._groups}) > 1
        is_on_one_drive = sum(other.key[0] == group.key[0] for other in self._groups_of_work[headline.result.work]) == 1
        cells = [*(group.key[:1] if has_hosts else ()), *(() if is_on_one_drive else group.key[1:])]
        return joined(*map(self._names.text, cells))

    def _work(self, headline: Headline) -> str:
        return work_name(headline.result, self._names)

    def _is_of_commands(self, headline: Headline) -> bool:
        """Whether each config is a command, as `cost` stores them."""
        return [row.series.workload for row in headline.result.rows] == [COMMANDS]

    def _subject_command(self, headline: Headline) -> str:
        return self._command(str(headline.result.config))

    def _command(self, config: str) -> str:
        name = self._names.config(config)
        return name if re.fullmatch(r"command \d+", name) else f'"{name}"'

    def _subject(self, headline: WorkChanges) -> tuple[str, bool]:
        """The work as a sentence's subject, and whether that is plural."""
        work = headline.result.work
        if self._is_of_commands(headline):
            return self._subject_command(headline), False
        if not work.is_known and len(headline.result.members) > 1:
            return f"the mean of {self._work(headline)}", False
        return self._work(headline), work.is_plural

    def _mitigations(self, headline: Headline) -> tuple[str, bool]:
        """The mitigations that differ, by name if there is only one, and whether they are plural."""
        named = headline.protection.mitigations
        return (self._names.text(*named), False) if len(named) == 1 else ("the mitigations", True)

    def _sides(self, headline: Headline) -> str:
        """The two sides, such as `under patched than under unpatched`."""
        config = headline.result.config
        if config is None:
            first, second = ("on", "off") if self._findings.turns_them_on else ("off", "on")
            return f"with {self._all_factors(headline)} {first} than {second}"
        if self._is_of_commands(headline):
            return f"than {self._command(self._analysis.baseline)}"
        if not self.speaks_of_the_mitigations(headline):
            return f"under {self._names.config(config)} than under {self._names.config(self._analysis.baseline)}"
        first, second = ("on", "off") if headline.protection.side is Side.CONFIG else ("off", "on")
        return f"with {self._mitigations(headline)[0]} {first} than {second}"

    def _all_factors(self, headline: Headline) -> str:
        factors = self._findings.mitigations
        if len(factors) <= _MOST_NAMED_FACTORS:
            return in_words(map(self._names.text, factors))
        return f"all {len(factors)} {'mitigations' if headline.protection.side else 'factors'}"

    def _makes(self, headline: Headline, is_sure: bool) -> str:
        """The start of a sentence whose subject is the mitigations: `the mitigations make`."""
        name, is_plural = self._mitigations(headline)
        if headline.protection.side is Side.BASELINE:
            name, is_plural = f"turning {name} off", False
        ending = "" if is_plural else "s"
        return f"{name} make{ending}" if is_sure else f"{name} seem{ending} to make"

    def _change(self, headline: WorkChanges, is_sure: bool) -> str:
        finding, (subject, is_plural) = headline.finding, self._subject(headline)
        size, interval = size_of(finding.ratio), self._interval_of_sizes(finding)
        if not self.speaks_of_the_mitigations(headline):
            text = f"{subject} {_is(is_plural, is_sure)} {size} {_direction(finding)} {self._sides(headline)}{interval}"
            is_a_time = self._is_of_commands(headline) and headline.result.rows[0].series.unit == "s"
            return f"{text}, so it takes {phrases.as_time(finding.ratio)}" if is_a_time and is_sure else text
        if headline.protection.side is Side.BASELINE and finding.ratio > 1:
            gains = "gains" if is_sure else "seems to gain"
            return f"turning {self._mitigations(headline)[0]} off {gains} {size} in speed for {subject}{interval}"
        return f"{self._makes(headline, is_sure)} {subject} {size} {_direction(finding)}{interval}"

    def _some_tests(self, headline: SomeTestsChange, is_sure: bool) -> str:
        result, direction = headline.result, _direction(headline.finding)
        count, total = len(headline.rows), len(result.members)
        of_what = result.work.title if result.work.is_known else self._names.text(result.work.title)
        tests = joined(
            f"all {total} tests" if count == total else f"{count} of the {total} tests", of_what, separator=" of "
        )
        by_size = sorted((row.finding for row in headline.rows), key=lambda finding: finding.size)
        sizes = " to ".join(dict.fromkeys(size_of(finding.ratio) for finding in (by_size[0], by_size[-1])))
        if self.speaks_of_the_mitigations(headline):
            return f"{self._makes(headline, is_sure)} {tests} {direction}, by {sizes}"
        return f"{tests} {_is(True, is_sure)} {direction} {self._sides(headline)}, by {sizes}"

    def _no_change_shown(self, headline: WorkChanges) -> str:
        finding, (subject, is_plural) = headline.finding, self._subject(headline)
        why = self._names.text(phrases.reason(finding))
        if math.isnan(finding.ratio):
            return (
                f"it is untested whether {subject} {_is(is_plural, True)} slower {self._sides(headline)}, since {why}"
            )
        measured = f"{subject} came out {size_of(finding.ratio)} {_direction(finding)} {self._sides(headline)}"
        interval = self._interval(" of the change", phrases.interval(finding))
        if finding.verdict is Verdict.UNTESTED:
            return f"{measured}, but that is untested, since {why}"
        if finding.verdict is Verdict.INCONCLUSIVE:
            return f"{measured}, but that is inconclusive: it could be noise{interval}"
        margin = phrases.percent(self._analysis.thresholds.margin)
        verb = "counts as" if finding.is_firm else "looks"
        return f"{measured}{interval}. That is within {margin}, so it {verb} equivalent"

    def _interval_of_sizes(self, finding: Finding) -> str:
        """The interval of a change that lies wholly on one side: `(95% interval: 12.0% to 16.1%)`."""
        near, far = (finding.ci_high, finding.ci_low) if finding.ratio < 1 else (finding.ci_low, finding.ci_high)
        return self._interval("", f"{size_of(near)} to {size_of(far)}")

    def _interval(self, of_what: str, span: str) -> str:
        return f" ({self._level} interval{of_what}: {span})"


class PlainHeadlineWriter(HeadlineWriter):
    """For a reader from outside the field: the mitigations go by what they are for, and the interval comes later."""

    def speaks_of_the_mitigations(self, headline: Headline) -> bool:
        """With no article, the words are true of any number of configs."""
        return self._only_they_differ(headline)

    def _mitigations(self, headline: Headline) -> tuple[str, bool]:
        is_one = len(headline.protection.mitigations) == 1
        return ("a security protection", False) if is_one else ("security protections", True)

    def _all_factors(self, headline: Headline) -> str:
        return self._mitigations(headline)[0] if self._only_they_differ(headline) else super()._all_factors(headline)

    def _interval(self, of_what: str, span: str) -> str:
        return ""


def _is(is_plural: bool, is_sure: bool) -> str:
    if is_sure:
        return "are" if is_plural else "is"
    return "look" if is_plural else "looks"
