"""A comparison's caveats as sentences. Each gives what was seen, and where it can, a cause or a remedy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from spectrebench._compare.caveats import collecting, fairness, falls, noise
from spectrebench._compare.caveats.collecting import VOIDING, Caveat
from spectrebench._compare.findings import Findings
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view.falls import fall_in_words
from spectrebench._compare.view.names import Names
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


def alarms(findings: Findings, names: Names) -> list[str]:
    """The warnings by which a difference may not be the mitigations' at all. They come before the answer."""
    voiding = [(group, caveat) for group, caveat in findings.caveats if isinstance(caveat, VOIDING)]
    return [*_about_kexec(findings.analysis, names), *_located(findings.analysis, voiding, names)]


def other_warnings(findings: Findings, names: Names) -> list[str]:
    others = [(group, caveat) for group, caveat in findings.caveats if not isinstance(caveat, VOIDING)]
    return [*_about_the_whole(findings), *_located(findings.analysis, others, names)]


def _about_kexec(analysis: Analysis, names: Names) -> Iterator[str]:
    configs: dict[str, list[str]] = defaultdict(list)
    for group in analysis.groups:
        for code, leftovers in group.leftovers.items():
            for leftover in sorted(leftovers):
                configs[leftover].append(group.config_names[code])
    for leftover, under in configs.items():
        if leftover == UNREADABLE:
            yield (
                f"kexec may have left IBRS on under {names.configs(under)}, and the CPU's registers could not be read "
                'to check. So this verdict is provisional, and the cost may be larger. Use method = "grub".'
            )
        else:
            yield (
                f"kexec left {leftover} on under {names.configs(under)}, although sysfs says that it is off. So this "
                'verdict is provisional, and the cost is probably larger. Use method = "grub".'
            )


def _located(analysis: Analysis, found: Iterable[tuple[Group, Caveat]], names: Names) -> list[str]:
    """Every caveat once, with the groups that it holds for unless that is all of them."""
    places: dict[str, dict[Group, str]] = defaultdict(dict)
    for group, caveat in found:
        places[_words(caveat, names.config(analysis.baseline), names)][group] = names.where(group) or "unnamed"
    return [
        text if len(labels) >= len(analysis.groups) else f"{text} ({listing(labels.values(), 3)})"
        for text, labels in places.items()
    ]


def _about_the_whole(findings: Findings) -> Iterator[str]:
    analysis, is_screening = findings.analysis, findings.is_screening
    if analysis.superseded:
        count, began = analysis.superseded
        yield (
            f"This is the newest experiment of its plan, and leaves out {counted(count, 'older one')}. For the one "
            f"before it, pass --until {began:%Y-%m-%dT%H:%M:%S} (until= in Python)."
        )
    bases = {result.finding.basis for result in analysis.headline_results}
    if is_screening:
        yield "Each config has one boot, so its own row is not firm. The effects are fitted across all the boots."
    elif Basis.REPEATS in bases:
        yield (
            "Provisional: results on the basis 'repeats' leave out boot-to-boot variation, which is often the "
            "larger part. Measure each config in at least two boots."
        )
    if Basis.SINGLE in bases and not is_screening:
        yield "Results on the basis 'single' have one value on a side: a ratio, with no interval or test."
    emulated = {row.group for row in analysis.rows if row.series.emulated}
    # Our own guests store a note that says so.
    if emulated - {
        group for group, caveat in findings.caveats if isinstance(caveat, fairness.Note) and caveat.is_of_emulation
    }:
        yield "Emulated: these figures prove the method and say nothing about hardware."
    if (share := min(row.finding.alpha_share for row in analysis.rows)) < 1:
        yield (
            "The experiment could stop early, or was extended after a look at its result. So its intervals are "
            f"widened to {1 - analysis.thresholds.alpha * share:.2%}, and its p-values adjusted."
        )


def _words(caveat: Caveat, baseline: str, names: Names) -> str:
    if isinstance(caveat, fairness.Unfairness):
        return _about_fairness(caveat, baseline, names)
    if isinstance(caveat, noise.Noise):
        return _about_noise(caveat, names)
    if isinstance(caveat, collecting.Drift):
        return _about_drift(caveat, names)
    return _about_an_omission(caveat, names)


def _about_fairness(caveat: fairness.Unfairness, baseline: str, names: Names) -> str:
    def listed(texts: Iterable[str], most: int = 6) -> str:
        return listing(map(names.text, texts), most)

    match caveat:
        case fairness.Note(text):
            return names.text(text)
        case fairness.MethodCorrected(what_changed):
            return (
                f"Some values are from before a correction of the method (revision 1), and some from after it: "
                f"{what_changed}. A difference between the two is not a cost. Measure the older side again."
            )
        case fairness.SameState(config):
            return (
                f"{baseline} and {names.config(config)} had the same mitigation state, so a difference between them "
                "is not the mitigations' cost. Check with `spectrebench probe` that the setting took."
            )
        case fairness.SeveralStates(config, count, differing):
            return (
                f"{names.config(config)} holds {count} mitigation states, which differ in {listed(differing)}. "
                "They are compared apart. A run may be under the wrong config."
            )
        case fairness.MixedConditions(config, column, values):
            what = _COLUMN_NAMES.get(column, column)
            return f"{names.config(config)} mixes runs that differ in the {what}: {listed(values)}."
        case fairness.Confounder(config, column, in_baseline, in_config):
            return (
                f"The {_COLUMN_NAMES.get(column, column)} differs too: {listed(in_baseline, 3)} under {baseline}, "
                f"and {listed(in_config, 3)} under {names.config(config)}. It may be behind some of the change."
            )


def _about_noise(caveat: noise.Noise, names: Names) -> str:
    if isinstance(caveat, noise.CoarseTimer):
        steps = (f"{names.test(test)} (steps of {show_quantity(step, 's')})" for test, step in caveat.steps.items())
        return (
            f"These values sit at the timer's resolution: {listing(steps, 3)}. Rounding can hide a change or make "
            "one. Time a longer piece of work."
        )
    figures = (
        f"{names.test(one.row.label)} under {names.config(one.row.config)} ({show_change(one.row.finding.ratio)}, and "
        f"{show_change(one.ratio_without)} without {counted(one.wild_count, 'wild repeat')})"
        for one in caveat.moved
    )
    return f"Wild repeats, which are kept, move {listing(figures, 4)}. Something else may have run at the time."


def _about_an_omission(caveat: collecting.Omission, names: Names) -> str:
    match caveat:
        case collecting.NotCompared(has, lacks, tests):
            has, lacks = names.config(has), names.config(lacks)
            return f"Not compared, since {has} has them and {lacks} does not: {names.tests(tests)}."
        case collecting.FailedWorkload(test, configs, count, error):
            return (
                f"{names.test(test)} failed in {counted(count, 'repeat')} under {names.configs(configs)}, "
                f"now left out: {names.error(error)}"
            )
        case collecting.MissingValues(count, tests):
            return f"Left out as missing or failed: {counted(count, 'value')} of {names.tests(tests)}."
        case collecting.NoTest(reason, tests):
            return f"No test for {names.tests(tests)}: {reason}."
        case collecting.ValuesOutsideBasis(basis, tests):
            return (
                f"Some values of {names.tests(tests)} are left out: they lie outside the {basis} "
                "that the two sides are compared on."
            )
        case collecting.IncompleteSummary(summary):
            left_out = names.tests(summary.left_out, 6)
            return f"The summary for {names.config(summary.config)} leaves out what is incomplete: {left_out}."


def _about_drift(caveat: collecting.Drift, names: Names) -> str:
    match caveat:
        case collecting.ControlMoved(row):
            return (
                f"The control {names.test(row.label)} moved too ({show_change(row.finding.ratio)} under "
                f"{names.config(row.config)}), though it barely enters the kernel. Something else may have changed, "
                "such as the clock, heat or load."
            )
        case falls.SpeedFell():
            return fall_in_words(caveat, names.config, names.test)
        case collecting.MeasuredApart(earlier, later, gap_seconds):
            return (
                f"The two sides' times do not overlap: {names.config(later)} began {show_duration(gap_seconds)} after "
                f"{names.config(earlier)} ended. Whatever else changed in between counts as their difference. "
                "An experiment alternates them."
            )
