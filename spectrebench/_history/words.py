"""A machine's history in words, tables and frames."""

import math
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import pandas as pd

from spectrebench._compare.frames import finding_cells
from spectrebench._compare.judging.results import Provenance
from spectrebench._compare.sorting.series import Series
from spectrebench._compare.view import phrases
from spectrebench._history.timelines import Cause, Change, Histories, SeriesStep, Timeline
from spectrebench._model.devices import model_of
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_change
from spectrebench._model.words import counted, joined, listing
from spectrebench._system.status import Vulnerability

UNEXPLAINED, NOTHING = "unexplained", "nothing recorded changed"
_COLUMNS = ("host", "device", "config", "time", "cause", "workload", "ratio", "ci_low", "ci_high", "verdict")
_DETAILS = ("p_value", "p_adjusted", "n_before", "n_after", "reason")
_PLAIN_FACTS = ("kernel", "microcode", "firmware", "governor", "CPU", "smt", "virtualisation", "file system")
_SAYS_INACTIVE = ("disabled", "Vulnerable", "Not affected")


def day(timeline: Timeline, time: datetime) -> str:
    """A night's date, or where it has none, its commit."""
    if timeline.is_dated:
        return f"{time:%Y-%m-%d}"
    return next(str(night.commit) for night in timeline.nights if night.time == time)


def _time(timeline: Timeline, time: datetime) -> datetime | None:
    return time if timeline.is_dated else None


def place(timeline: Timeline) -> str:
    host, device, *config = timeline.group.key
    return joined(host, device and model_of(str(device)), *config)


def full_name(timeline: Timeline, series: Series) -> str:
    return joined(series.label, place(timeline), separator=" on ")


def cause(change: Change) -> str:
    return joined(_commits(change), *_changes_in_words(change.cause), separator="; ") or UNEXPLAINED


def _commits(change: Change) -> str:
    if not change.commits:
        return ""
    before, after = change.commits
    if all(re.fullmatch(r"[0-9a-f]{7,64}", name) for name in change.commits) and not (before + after).isdigit():
        return f"commit {before[:12]} to {after[:12]}"
    return f"{'build' if after.isdigit() else 'version'} {before} to {after}"


def _is_plain(fact: str) -> bool:
    """Whether a fact is told by its two values, unlike a mitigation's line."""
    return fact in _PLAIN_FACTS or fact.endswith(" version") or " of " in fact


def _command_line_changes(before: list[str], after: list[str]) -> Iterator[str]:
    if added := [word for word in after if word not in before]:
        yield f"{' '.join(added)} was added to the command line"
    if removed := [word for word in before if word not in after]:
        yield f"{' '.join(removed)} left the command line"
    if not added and not removed:
        yield "the command line was reordered"


def _changes_in_words(found: Cause) -> Iterator[str]:
    plain = list(filter(_is_plain, found))
    # Several workloads or suites can have changed in the same way.
    short_names = {name: name.removesuffix(" version").partition(" of ")[0] for name in plain}
    yield from dict.fromkeys(f"{short} {found[name][0]} to {found[name][1]}" for name, short in short_names.items())
    if "command line" in found:
        yield from _command_line_changes(*((text or "").split() for text in found["command line"]))
    flags = {name.removesuffix(" flag"): now for name, (_, now) in found.items() if name.endswith(" flag")}
    for name, (was, now) in found.items():
        if name not in (*plain, "command line") and not name.endswith(" flag"):
            yield from _mitigation_change(name, was, now)
    for wording, state in (("gained", "present"), ("lost", "absent")):
        if names := [flag for flag, now in flags.items() if now == state]:
            yield f"the CPU {wording} the flag{'s' if len(names) > 1 else ''} {listing(names)}"


def _mitigation_change(name: str, was: str | None, now: str | None) -> Iterator[str]:
    before, after = (_active_parts(text) for text in (was, now))
    started = [part for part in after if part not in before]
    ended = [part for part in before if part not in after]
    where = "" if name in ("spectre_v2", "meltdown") else f" for {name}"
    if started:
        yield f"{' and '.join(started)} became active{where}"
    if ended:
        yield f"{' and '.join(ended)} {'is' if len(ended) == 1 else 'are'} no longer active{where}"
    if not started and not ended:
        yield f"{name} went from {was!r} to {now!r}" if was else f"{name} is now reported as {now!r}"


def _active_parts(text: str | None) -> list[str]:
    line = Vulnerability.from_text(text or "")
    if line.status not in ("mitigated", "partial"):
        return []
    return [
        part.partition(":")[0]
        for part in line.parts
        if not part.endswith(_SAYS_INACTIVE) and not part.startswith("SMT")
    ]


def frame(changes: list[tuple[Timeline, Change]], no_cause: str) -> pd.DataFrame:
    rows = []
    for timeline, change in changes:
        for step in change.steps:
            estimate = step.finding.estimate
            described = {
                "time": _time(timeline, change.time),
                "cause": cause(change) if change.cause or change.commits else no_cause,
                "workload": step.series.label,
            }
            counts = {"n_before": estimate.n_baseline, "n_after": estimate.n_config}
            rows.append({**_where(timeline), **described, **finding_cells(step.finding), **counts})
    return pd.DataFrame(rows, columns=[*_COLUMNS, *_DETAILS])


def _where(timeline: Timeline) -> dict[str, object]:
    return {"config": None, **dict(zip(_COLUMNS[:3], timeline.group.key, strict=False))}


def drift_frame(histories: Histories) -> pd.DataFrame:
    rows = [
        _where(timeline)
        | {"start": _time(timeline, one.first), "end": _time(timeline, one.last), "workload": one.series.label}
        | finding_cells(one.finding)
        for timeline in histories.timelines
        for one in timeline.drifts
    ]
    return pd.DataFrame(rows, columns=[*_COLUMNS[:3], "start", "end", *_COLUMNS[5:], "p_value", "p_adjusted"])


def wild_frame(histories: Histories) -> pd.DataFrame:
    rows = [
        _where(timeline) | {"time": _time(timeline, one.time), "workload": one.series.label, "ratio": one.ratio}
        for timeline in histories.timelines
        for one in timeline.wild
    ]
    return pd.DataFrame(rows, columns=[*_COLUMNS[:4], "workload", "ratio"])


def _table(change: Change, title: str) -> TextTable:
    rows = []
    for step in change.steps:
        estimate = step.finding.estimate
        finding = step.finding
        figures = [show_change(finding.ratio), phrases.interval(finding), phrases.p_value(finding)]
        nights = f"{estimate.n_baseline} and {estimate.n_config}" if estimate.n_config else ""
        rows.append([step.series.label, *figures, phrases.starred_verdict(finding), nights])
    header = ("workload", "change", "interval", "p adj.", "verdict", "before and after")
    return TextTable(header, rows, title, phrases.star_note(step.finding for step in change.steps))


def text_tables(histories: Histories) -> Iterator[TextTable]:
    for timeline in histories.timelines:
        where = joined(place(timeline), *(f"({mark})" for mark in marks(timeline)), separator=" ")
        for change in (change for change in timeline.changes if change.is_step):
            yield _table(change, joined(where, f"{day(timeline, change.time)}: {cause(change)}"))
        if timeline.latest:
            yield _table(timeline.latest, joined(where, f"the newest boot, from {day(timeline, timeline.latest.time)}"))


def marks(timeline: Timeline) -> list[str]:
    """Where a timeline's figures come from, if not from hardware that was measured."""
    return phrases.source_marks([Provenance.of(timeline.group, range(len(timeline.group.series)))])


def _moved(steps: list[SeriesStep]) -> str:
    changed = sorted((step for step in steps if step.finding.verdict.is_change), key=lambda step: step.finding.ratio)

    def words(step: SeriesStep) -> str:
        is_time = step.series.unit == "s" and not step.series.higher_is_better
        size = f"takes {phrases.as_time(step.finding.ratio)}" if is_time else show_change(step.finding.ratio)
        verb = step.finding.verdict.value if not step.finding.is_firm else f"is {step.finding.verdict}"
        return f"{step.series.label} {verb} ({size})"

    return listing(map(words, changed), 3)


def sentences(histories: Histories) -> Iterator[str]:
    for timeline in histories.timelines:
        nights = timeline.nights
        name = joined(place(timeline) or "The machine", *(f"({mark})" for mark in marks(timeline)), separator=" ")
        steps = [change for change in timeline.changes if change.is_step]
        span = (
            f"{counted(len(nights), 'night')} from {day(timeline, nights[0].time)} to {day(timeline, nights[-1].time)}"
        )
        found = [counted(len(kind), noun) for kind, noun in ((steps, "step"), (timeline.drifts, "drift")) if kind]
        nothing = "no step" if timeline.has_compared else "nothing to compare"
        yield f"{name}: {span}, with {' and '.join(found) or nothing}."
        for change in steps:
            lead = (
                f"On {day(timeline, change.time)}, {cause(change)}"
                if change.cause or change.commits
                else f"On {day(timeline, change.time)}, unexplained by anything recorded"
            )
            yield f"{lead}: {_moved(change.steps)}. {_how_to_prove(change)}"
        for lead, is_tested in (("No step was shown at", True), ("No test ran both before and after", False)):
            quiet = [one for one in reversed(timeline.changes) if not one.is_step and bool(one.steps) == is_tested]
            if quiet:
                yield f"{lead}: {listing((f'{day(timeline, one.time)} ({cause(one)})' for one in quiet), 4)}."
        yield from drifts(timeline)
        if timeline.wild:
            yield f"Left out as wild, since they lie far from the nights around them: {_wild_nights(timeline)}."
        yield _about_latest(timeline)
    yield from unaccounted_for(histories)


def drifts(timeline: Timeline) -> Iterator[str]:
    for drift in timeline.drifts:
        finding = drift.finding
        yield (
            f"From {day(timeline, drift.first)} to {day(timeline, drift.last)}, {drift.series.label} drifted "
            f"steadily by {show_change(finding.ratio)} (interval {phrases.interval(finding)})."
        )


def _wild_nights(timeline: Timeline) -> str:
    """The wild nights in words, the newest first."""
    days: dict[str, list[str]] = defaultdict(list)
    for night in sorted(timeline.wild, key=lambda night: -night.position):
        days[day(timeline, night.time)].append(f"{night.series.label} {show_change(night.ratio)}")
    return listing(f"{date} ({listing(tests, 3)})" for date, tests in days.items())


def _about_latest(timeline: Timeline) -> str:
    if timeline.latest is None:
        return "The newest boot has nothing earlier to be judged against."
    judged = [step for step in timeline.latest.steps if not math.isnan(step.finding.ratio)]
    unjudged = [
        f"{step.series.label} has no verdict in the newest boot, since {step.finding.reason}."
        for step in timeline.latest.steps
        if math.isnan(step.finding.ratio)
    ]
    return joined(_about_the_judged(judged) if judged else "", *unjudged, separator=" ")


def _about_the_judged(steps: list[SeriesStep]) -> str:
    if any(step.finding.verdict.is_change for step in steps):
        return f"In the newest boot, {_moved(steps)}."
    lowest = min(steps, key=lambda step: step.finding.ratio)
    name, change = lowest.series.label, show_change(lowest.finding.ratio)
    caveat = "" if lowest.finding.is_firm else f" That may not hold, since {lowest.finding.reason}."
    verdicts = " or ".join(sorted({step.finding.verdict.value for step in steps}))
    if len(steps) == 1:
        return f"In the newest boot, {name} came out at {change}, and its verdict is {verdicts}.{caveat}"
    summary = f"In the newest boot, each of {len(steps)} tests has the verdict {verdicts}."
    return f"{summary} Among them, {name} came out lowest, at {change}.{caveat}"


def unaccounted_for(histories: Histories) -> Iterator[str]:
    """What keeps tonight from being whole."""
    if absent := [full_name(timeline, series) for timeline, series in histories.absent]:
        yield f"Absent tonight, after running on the nights before: {listing(absent)}. Find out why, and run it again."
    if undated := [joined(one.workload, one.host, separator=" on ") for one in histories.undated if one.is_followed]:
        yield f"Some values of {listing(undated)} have no date, and may be tonight's. Give each its time, or remove it."


def _how_to_prove(change: Change) -> str:
    found = change.cause
    if change.commits and not found:
        return "A step in time is evidence, not proof. To prove it, measure those two in turn."
    if not found:
        return "Look for a change in the load, the drive or the data."
    if "kernel" in found:
        sides = [f'kernel = "{release}"' for release in found["kernel"]]
        advice = f"run an experiment with two configs, {sides[0]} and {sides[1]}"
    elif "command line" in found:
        before, after = (set((text or "").split()) for text in found["command line"])
        advice = f"run an experiment with and without cmdline = {shlex.quote(' '.join(sorted(before ^ after)))}"
    elif name := next((name for name in ("microcode", "firmware") if name in found), None):
        sides = [f'expect = {{ {name} = "{version}" }}' for version in found[name]]
        advice = f'run an experiment of kind = "local" with two configs, {sides[0]} and {sides[1]}'
    elif any(map(_is_plain, found)):
        advice = "alternate the old and the new setting over several boots, each under its own --config"
    else:
        advice = "run the experiment that `spectrebench plan screening` prints"
    return f"A step in time is evidence, not proof. To prove it, {advice}."


def warnings(histories: Histories) -> Iterator[str]:
    if histories.from_experiments:
        values = counted(histories.from_experiments, "value")
        yield f"Left out, since an experiment switched their mitigations on purpose: {values}."
    if names := [one.workload for one in histories.undated if not one.is_followed]:
        yield f"Left out, since they have no time: {listing(names)}."
    if names := [place(one) or "the machine" for one in histories.timelines if one.has_long_boots]:
        yield (
            f"Some nights on {listing(names)} lie within one long boot, and share its luck. They are weaker evidence "
            "than fresh boots: a step at a reboot may be no more than that luck."
        )
    for timeline in (one for one in histories.timelines if one.correlation):
        yield (
            f"Each night on {place(timeline) or 'the machine'} follows the one before (correlation "
            f"{timeline.correlation:.2f}), as when the temperature or the load drifts. "
            "The intervals allow for that, so a small step can go unseen."
        )
