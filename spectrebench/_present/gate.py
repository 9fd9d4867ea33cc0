"""What the regression gate says when it cannot tell, or passes with a doubt."""

from collections.abc import Callable

from spectrebench._analysis.gate import Gate, Judged
from spectrebench._model.errors import InputError, warn
from spectrebench._model.units import show_change
from spectrebench._model.words import listing
from spectrebench._present.phrases import percent
from spectrebench._present.sentences import more_boots

_CANNOT_TELL = "Cannot tell whether anything is slower"


def slower_or_raise(gate: Gate[Judged], name: Callable[[Judged], str], tolerance: float) -> list[Judged]:
    """What is slower. Where nothing is and the gate cannot pass, raise an error that says what would settle it."""
    if gate.slower:
        return gate.slower
    if gate.without_ratio:
        raise InputError(f"{_CANNOT_TELL}: {listing(map(name, gate.without_ratio))} has no ratio. Measure it again.")
    if gate.untested:
        raise InputError(
            f"{_CANNOT_TELL}: {listing(map(name, gate.untested), 3)} has no test across boots. Measure two boots "
            "of each config, or judge by the ratio and the margin with --by-ratio (by_ratio=True in Python)."
        )
    if gate.doubtful:
        worst_first = sorted(gate.doubtful, key=lambda pair: pair[0].finding.ratio)
        names = listing((f"{name(result)} ({show_change(result.finding.ratio)})" for result, _ in worst_first), 3)
        worst, count = worst_first[0]
        raise InputError(
            f"{_CANNOT_TELL}. Undecided, and worse than the tolerance of {percent(tolerance)}: {names}. "
            f"About {more_boots(worst.finding.basis, count)} would decide {name(worst)}."
        )
    if gate.passed_with_doubt:
        names = listing(f"{name(result)} ({show_change(result.finding.ratio)})" for result in gate.passed_with_doubt)
        warn(
            f"Passed, though slower when taken alone: {names}. Among all the tests of this call that could be "
            f"chance, and it is within the tolerance of {percent(tolerance)}."
        )
    return []
