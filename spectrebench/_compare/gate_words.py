"""What the regression gate says when it cannot tell, or passes with a doubt."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from spectrebench._compare.judging.gate import Absence, GateResult, Judged
from spectrebench._compare.judging.precision import MOST_ADVISED
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.view import phrases
from spectrebench._model.errors import InputError, warn
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._model.words import counted, joined, listing
from spectrebench._stats.inference import Finding

CANNOT_TELL = "Cannot tell whether anything is slower."
_BY_RATIO = "or judge by the ratio and the margin with --by-ratio (by_ratio=True in Python)"

#: How many more boots, blocks, hosts or nights would settle a result, in words.
More = Callable[[Finding, int], str]


def more_boots(finding: Finding, count: int) -> str:
    if count > MOST_ADVISED:
        return f"It would take over {MOST_ADVISED} more boots a side, or a quieter machine,"
    units = counted(count, "more host") if finding.basis is Basis.HOSTS else f"{counted(count, 'more boot')} a side"
    return f"It takes about {units}"


def slower_or_raise(
    gate: GateResult[Judged],
    name: Callable[[Judged], str],
    tolerance: float,
    absent: Sequence[str],
    more: More = more_boots,
) -> list[Judged]:
    """What is slower. Where nothing is and the gate cannot pass, raise an error that says what would settle it."""
    if gate.slower:
        return gate.slower
    if obstacles := [*absent, *_unjudged(gate, name), *_too_wide(gate, name, tolerance, more)]:
        raise InputError(joined(CANNOT_TELL, *obstacles, separator=" "))
    if gate.passed_with_doubt:
        names = listing(f"{name(result)} ({show_change(result.finding.ratio)})" for result in gate.passed_with_doubt)
        warn(
            f"Passed, though slower when taken alone: {names}. Among all the tests of this call that could be "
            f"chance, and it is within the tolerance of {phrases.percent(tolerance)}."
        )
    return []


def absences(analysis: Analysis, found: Sequence[Absence]) -> list[str]:
    """A sentence for each config that lacks some of what the baseline has."""
    names: dict[str, list[str]] = defaultdict(list)
    for absence in found:
        label = "every test" if absence.series is None else absence.series.label
        names[absence.config].append(joined(label, absence.group.label, separator=" on "))
    return [
        f"{analysis.baseline} has results that {config} lacks: {listing(items)}. Measure them, or leave them out."
        for config, items in names.items()
    ]


def _unjudged(gate: GateResult[Judged], name: Callable[[Judged], str]) -> Iterator[str]:
    names: dict[str, list[str]] = defaultdict(list)
    for result in gate.unjudged:
        names[_why_unjudged(result.finding)].append(name(result))
    yield from (f"There is no firm verdict on {listing(items, 4)}, since {why}." for why, items in names.items())


def _why_unjudged(finding: Finding) -> str:
    reason = phrases.reason(finding) or "it has no test across boots"
    if finding.estimate.differing:
        return f"{reason}. {phrases.how_to_vary(finding)}"
    if finding.estimate.reason is Reason.FIXED_RATE:
        return f"{reason}. Record the latency, or run it without the limit"
    if finding.estimate.doubt is Reason.KEXEC:
        return f'{reason}. Measure it again with method = "grub"'
    if not finding.ratio > 0:
        return f"{reason}. Measure it again"
    return f"{reason}. Measure more boots, three at least, {_BY_RATIO}"


def _too_wide(gate: GateResult[Judged], name: Callable[[Judged], str], tolerance: float, more: More) -> Iterator[str]:
    if not gate.doubtful:
        return
    worst_first = sorted(gate.doubtful, key=lambda pair: pair[0].finding.ci_low)
    names = (f"{name(one)} ({phrases.interval(one.finding.ci_low, one.finding.ci_high)})" for one, _ in worst_first)
    hardest, count = max(worst_first, key=lambda pair: pair[1])
    yield (
        f"Undecided, with an interval that reaches past the tolerance of {phrases.percent(tolerance)}: "
        f"{listing(names, 3)}. {more(hardest.finding, count)} to decide {name(hardest)}."
    )
