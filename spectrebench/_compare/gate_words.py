"""What the regression gate says when it cannot tell, or passes with a doubt."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from spectrebench._compare.judging.gate import Absence, GateResult
from spectrebench._compare.judging.precision import MOST_ADVISED
from spectrebench._compare.judging.results import Analysis, Result, Summary
from spectrebench._compare.view import phrases
from spectrebench._model.errors import InputError, Option, Part, warn
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._model.words import counted, joined, listing
from spectrebench._stats.inference import Finding

CANNOT_TELL = "Cannot tell whether anything is slower."
#: The parts of one sentence of an error.
Sentence = list[Part]


def _more(finding: Finding, count: int) -> Sentence:
    noun, each = {Basis.HOSTS: ("host", ""), Basis.BLOCKS: ("block", "")}.get(finding.basis, ("boot", " a side"))
    if count > MOST_ADVISED:
        return [f"It would take over {MOST_ADVISED} more {noun}s{each}, or a quieter machine,"]
    return [f"It takes about {counted(count, f'more {noun}')}{each}"]


def slower_or_raise(
    gate: GateResult,
    name: Callable[[Result], str],
    tolerance: float,
    absent: Sequence[str],
) -> list[Result]:
    """What is slower. Where nothing is and the gate cannot pass, raise an error that says what would settle it."""
    if gate.slower:
        return gate.slower
    obstacles: list[Sentence] = [[text] for text in absent]
    obstacles += [*_unjudged(gate, name), *_too_wide(gate, name, tolerance)]
    if obstacles:
        raise InputError(CANNOT_TELL, *(part for sentence in obstacles for part in (" ", *sentence)))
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


def _unjudged(gate: GateResult, name: Callable[[Result], str]) -> Iterator[Sentence]:
    """A sentence for each reason why some results have no firm verdict."""
    alike: dict[tuple[str, bool], list[Result]] = defaultdict(list)
    for result in gate.unjudged:
        reason = phrases.reason(result.finding) or "it has no test across boots"
        alike[reason, result.finding.ratio > 0].append(result)
    for (reason, _), results in alike.items():
        names = listing(map(name, results), 4)
        yield [f"There is no firm verdict on {names}, since {reason}. ", *_remedy(results[0].finding), "."]


def _remedy(finding: Finding) -> Sentence:
    if differing := finding.estimate.differing:
        return ["Measure both sides alike, or if that difference is the point, pass ", Option("vary", list(differing))]
    if finding.estimate.reason is Reason.FIXED_RATE:
        return ["Record the latency, or run it without the limit"]
    if finding.estimate.doubt is Reason.KEXEC:
        return ['Measure it again with method = "grub"']
    if not finding.ratio > 0:
        return ["Measure it again"]
    return [
        "Measure more boots, three at least, or judge by the ratio and the tolerance with ",
        Option("by_ratio", True),
    ]


def _too_wide(gate: GateResult, name: Callable[[Result], str], tolerance: float) -> Iterator[Sentence]:
    if not gate.doubtful:
        return
    worst_first = sorted(gate.doubtful, key=lambda pair: pair[0].finding.ci_low)
    names = (f"{name(one)} ({phrases.interval(one.finding)})" for one, _ in worst_first)
    hardest, count = max(worst_first, key=lambda pair: pair[1])
    yield [
        f"Not shown to be safe, since the interval reaches past the tolerance of {phrases.percent(tolerance)}: ",
        f"{listing(names, 3)}. ",
        *_more(hardest.finding, count),
        f" to decide {name(hardest)}.",
    ]


def full_name(analysis: Analysis, result: Result) -> str:
    """A result's workload, with its config and group where the comparison has several."""
    name = result.worst.label if isinstance(result, Summary) and len(result.rows) == 1 else result.label
    if len(analysis.configs) > 2:
        name += f" under {result.config}"
    if result.group.label and (len(analysis.groups) > 1 or analysis.hosts):
        name += f" on {result.group.label}"
    return name
