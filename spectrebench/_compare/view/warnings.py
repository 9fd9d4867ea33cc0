"""A comparison's caveats as sentences. Each gives what was seen, and where it can, a cause or a remedy."""

from collections import defaultdict
from collections.abc import Iterator

from spectrebench._compare.caveats.collecting import (
    Caveat,
    ControlMoved,
    FailedWorkload,
    HiddenCost,
    IncompleteSummary,
    MeasuredApart,
    MissingValues,
    NotCompared,
    NoTest,
    ValuesOutsideBasis,
)
from spectrebench._compare.caveats.fairness import (
    Confounder,
    MethodCorrected,
    MixedConditions,
    Note,
    SameState,
    SeveralStates,
)
from spectrebench._compare.caveats.noise import CoarseTimer, WildRepeats
from spectrebench._compare.findings import Findings
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view.phrases import without_serials
from spectrebench._model.labels import UNREADABLE
from spectrebench._model.units import show_change, show_duration, show_quantity
from spectrebench._model.verdicts import Basis
from spectrebench._model.words import counted, listing

_COLUMN_NAMES = {
    "cpu": "CPU",
    "virtualised": "virtualisation",
    "emulated": "emulation",
    "filesystem": "file system",
    "tool_version": "tool's version",
}


def warnings(findings: Findings) -> list[str]:
    """Every caveat once, with the groups that it holds for unless that is all of them."""
    analysis, voiding = findings.analysis, voiding_warnings(findings)
    others = [text for text in _located(analysis, findings.caveats) if text not in voiding]
    return [*_about_the_whole(findings), *voiding, *others]


def kexec_warnings(analysis: Analysis) -> Iterator[str]:
    """These stand in the result's first lines."""
    names = {code: name for name, code in analysis.configs.items()}
    configs: dict[str, list[str]] = defaultdict(list)
    for group in analysis.groups:
        for code, leftovers in group.leftovers.items():
            for leftover in sorted(leftovers):
                configs[leftover].append(names[code])
    for leftover, under in configs.items():
        if leftover == UNREADABLE:
            yield (
                f"kexec may have left IBRS on under {listing(under)}, and the CPU's registers could not be read to "
                'check. So this verdict is provisional, and the cost may be larger. Use method = "grub".'
            )
        else:
            yield (
                f"kexec left {leftover} on under {listing(under)}, although sysfs says that it is off. So this "
                'verdict is provisional, and the cost is probably larger. Use method = "grub".'
            )


def voiding_warnings(findings: Findings) -> list[str]:
    return _located(findings.analysis, findings.voiding)


def _located(analysis: Analysis, found: list[tuple[Group, Caveat]]) -> list[str]:
    places: dict[str, dict[Group, str]] = defaultdict(dict)
    for group, caveat in found:
        places[_words(caveat, analysis.baseline)][group] = group.label or "unnamed"
    texts = (
        text if len(labels) >= len(analysis.groups) else f"{text} ({listing(labels.values(), 3)})"
        for text, labels in places.items()
    )
    return [without_serials(analysis, text) for text in texts]


def _about_the_whole(findings: Findings) -> Iterator[str]:
    analysis, is_screening = findings.analysis, findings.is_screening
    bases = {result.finding.basis for result in analysis.headline_results}
    if is_screening:
        yield "Each config has one boot, so its own row is provisional. The effects, fitted across all, are firm."
    elif Basis.REPEATS in bases:
        yield (
            "Provisional: results on the basis 'repeats' leave out boot-to-boot variation, which is often the "
            "larger part. Measure each config in at least two boots."
        )
    if Basis.SINGLE in bases and not is_screening:
        yield "Results on the basis 'single' have one value on a side: a ratio, with no interval or test."
    already_noted = any(isinstance(one, Note) and "Emulated" in one.text for _, one in findings.caveats)
    if any(row.series.emulated for row in analysis.rows) and not already_noted:
        yield "Emulated: these figures prove the method and say nothing about hardware."
    if (share := min(row.finding.alpha_share for row in analysis.rows)) < 1:
        yield (
            "The experiment could stop early, or was extended after a look at its result. So its intervals are "
            f"widened to {1 - analysis.thresholds.alpha * share:.2%}, and its p-values adjusted."
        )


def _words(caveat: Caveat, baseline: str) -> str:
    match caveat:
        case Note(text):
            return text
        case MethodCorrected(what_changed):
            return (
                f"Some values are from before a correction of the method (revision 1), and some from after it: "
                f"{what_changed}. A difference between the two is not a cost. Measure the older side again."
            )
        case SameState(config):
            return (
                f"{baseline} and {config} had the same mitigation state, so a difference between them is not "
                "the mitigations' cost. Check with `spectrebench probe` that the setting took."
            )
        case SeveralStates(config, count, differing):
            return (
                f"{config} holds {count} mitigation states, which differ in {listing(differing)}. "
                "They are compared apart. A run may be under the wrong config."
            )
        case MixedConditions(config, column, values):
            return f"{config} mixes runs that differ in the {_COLUMN_NAMES.get(column, column)}: {listing(values)}."
        case Confounder(config, column, in_baseline, in_config):
            return (
                f"The {_COLUMN_NAMES.get(column, column)} differs too: {listing(in_baseline, 3)} under {baseline}, "
                f"and {listing(in_config, 3)} under {config}. It may be behind some of the change."
            )
        case NotCompared(has, lacks, workloads):
            return f"Not compared, since {has} has them and {lacks} does not: {listing(workloads, 4)}."
        case FailedWorkload(workload, configs, count, error):
            return f"{workload} failed in {counted(count, 'repeat')} under {listing(configs)}, now left out: {error}"
        case MissingValues(count, workloads):
            return f"Left out as missing or failed: {counted(count, 'value')} of {listing(workloads, 4)}."
        case NoTest(reason, workloads):
            return f"No test for {listing(workloads, 4)}: {reason}."
        case ValuesOutsideBasis(basis, workloads):
            return (
                f"Some values of {listing(workloads, 4)} are left out: they lie outside the {basis} "
                "that the two sides are compared on."
            )
        case ControlMoved(row):
            return (
                f"The control {row.label} moved too ({show_change(row.finding.ratio)} under {row.config}), though "
                "it barely enters the kernel. Something else may have changed, such as the clock, heat or load."
            )
        case HiddenCost(workloads):
            return (
                f"Throughput is unchanged but CPU time per operation rose in {listing(workloads, 4)}: "
                "the device hides the cost, and a faster one would show it."
            )
        case IncompleteSummary(summary):
            return f"The summary for {summary.config} leaves out what is incomplete: {listing(summary.left_out)}."
        case MeasuredApart(earlier, later, gap_seconds):
            return (
                f"The two sides' times do not overlap: {later} began {show_duration(gap_seconds)} after {earlier} "
                "ended. Whatever else changed in between counts as their difference. An experiment alternates them."
            )
        case WildRepeats(moved):
            figures = (
                f"{one.row.label} under {one.row.config} ({show_change(one.row.finding.ratio)}, and "
                f"{show_change(one.ratio_without)} without {counted(one.wild_count, 'wild repeat')})"
                for one in moved
            )
            return f"Wild repeats, which are kept, move {listing(figures, 4)}. Something else may have run at the time."
        case CoarseTimer(steps):
            names = listing((f"{name} (steps of {show_quantity(step, 's')})" for name, step in steps.items()), 3)
            return (
                f"These values sit at the timer's resolution: {names}. Rounding can hide a change or make one. "
                "Time a longer piece of work."
            )
