"""The small pieces that sentences, tables and charts share."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence

import pandas as pd

from spectrebench._compare.judging.results import Analysis, Provenance, Result, Row
from spectrebench._model.devices import shortened
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Basis
from spectrebench._model.words import joined, listing, typed
from spectrebench._stats.inference import Finding

EMULATED = "emulated, not hardware"


def percent(fraction: float) -> str:
    """A setting such as a margin: `2%`."""
    return f"{fraction * 100:g}%"


def interval(low: float, high: float) -> str:
    """Two ratios as changes: `-12.0% to -8.0%`."""
    if math.isnan(low):
        return ""
    return f"{show_change(low)} to {show_change(high) if high < 100 else 'over 100x'}"


def evidence(finding: Finding) -> str:
    """What was counted: `5 blocks`, or `3 and 4 boots`."""
    estimate = finding.estimate
    if estimate.basis is Basis.SINGLE:
        return estimate.basis.value
    if estimate.n_baseline == estimate.n_config:
        return f"{estimate.n_baseline} {estimate.basis}"
    return f"{estimate.n_baseline} and {estimate.n_config} {estimate.basis}"


def reason(finding: Finding) -> str | None:
    """Why it has no verdict or no firm one, with what differs between its sides."""
    if finding.reason is None:
        return None
    differing = finding.estimate.differing
    return f"{finding.reason} ({listing(differing)})" if differing else finding.reason.value


def how_to_vary(finding: Finding) -> str:
    names = typed(",".join(finding.estimate.differing))
    return f"Measure both sides alike, or if that difference is the point, pass --vary {names} (vary= in Python)"


def as_time(ratio: float) -> str:
    """What a ratio of performance means for a time. It follows the word "takes"."""
    if math.isnan(ratio):
        return ""
    factor = 1 / max(ratio, 1e-9)
    if round(factor, 1) == 2:
        return "twice as long"
    if factor > 2:
        return f"{factor:,.1f} times as long" if factor < 1000 else "over 1,000 times as long"
    return f"{factor - 1:.1%} longer" if factor >= 1 else f"{1 - factor:.1%} less time"


def is_time(result: Result) -> bool:
    rows = [result] if isinstance(result, Row) else result.rows
    return all(row.series.unit == "s" and not row.series.higher_is_better for row in rows)


def row_name(row: Row) -> str:
    name = row.label if row.series.primary else f"{row.label} {row.series.metric}"
    return f"{name} [control]" if row.series.control else name


def named_change(row: Row) -> str:
    """`read, at -12.0%`."""
    return f"{row.label}, at {show_change(row.finding.ratio)}"


def _marks(emulated: bool, origins: str, bases: set[str]) -> list[str]:
    wordings = {
        EMULATED: emulated,
        "published figures": "published" in origins,
        "simulated data": "simulated" in origins,
        "provisional: boot-to-boot variation left out": Basis.REPEATS in bases,
        "single values: no interval": Basis.SINGLE in bases,
    }
    return [text for text, applies in wordings.items() if applies]


def source_marks(results: Iterable[Result], bases: set[str] | None = None) -> list[str]:
    """Where these results come from, if not from hardware that was measured."""
    sources = {Provenance.of(result.group, result.members) for result in results}
    emulated = any(source.emulated for source in sources)
    return _marks(emulated, joined(*(source.origin for source in sources)), bases or set())


def marks(results: Iterable[Result]) -> list[str]:
    """What must be said wherever these results are shown."""
    results = list(results)
    return source_marks(results, {result.finding.basis for result in results})


def frame_marks(frame: pd.DataFrame) -> list[str]:
    """The same as `marks`, for a public frame of results or measurements."""

    def cells(column: str) -> set[str]:
        return set(map(str, frame[column].unique())) if column in frame else set()

    return _marks("True" in cells("emulated"), joined(*cells("origin")), cells("basis"))


def group_label(row: Mapping[Hashable, object], by: Sequence[str]) -> str:
    """The host and device of a public frame's row."""
    return joined(*(row[column] for column in by if pd.notna(row[column])))


def without_serials(analysis: Analysis, text: str) -> str:
    """`text` with each drive named by its model."""
    return shortened(text, analysis.drive_models)
