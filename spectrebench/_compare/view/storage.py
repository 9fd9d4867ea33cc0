"""What the charts of a drive show, as plain records."""

import re
from collections import defaultdict
from collections.abc import Sequence

from spectrebench._compare.fio_output import FEWEST_BEYOND, Speeds, Tails
from spectrebench._compare.judging.levels import Levels
from spectrebench._compare.judging.results import Provenance
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import Place, ShownSpeeds, ShownSweep, ShownTails, ShownValue, SweepPoint
from spectrebench._compare.view.titles import readable
from spectrebench._compare.view.values import shown_value
from spectrebench._model.words import counted, joined

_STORAGE_TEST = re.compile(r"((?:rand)?(?:read|write|rw\d+)-\d+[bkmg])-q(\d+)t(\d+)(.*)")


def shown_sweep(of_each_metric: Sequence[Levels], names: Names, fewest_depths: int = 2) -> ShownSweep:
    """The tests that have all these metrics, in the patterns that have enough queue depths at some count of threads."""
    values: dict[tuple[Place, str, str], dict[str, ShownValue]] = defaultdict(dict)
    for level in (level for levels in of_each_metric for level in levels.levels):
        value = shown_value(level, names)
        values[value.place, value.config, level.label][value.metric] = value
    points = []
    for (*_, label), own in values.items():
        if (test := _STORAGE_TEST.fullmatch(label)) and len(own) == len(of_each_metric):
            access, depth, threads, rest = test.groups()
            title = readable(names.test(f"{access}-q1t1{rest}") if rest else f"{access}-q1t1").replace(", Q1 T1", "")
            points.append(
                SweepPoint(pattern=access + rest, title=title, depth=int(depth), threads=int(threads), values=own)
            )
    depths = defaultdict(set)
    for point in points:
        depths[point.any_value.place, point.pattern, point.threads].add(point.depth)
    swept = {key[:2] for key, own in depths.items() if len(own) >= fewest_depths}
    baseline = of_each_metric[0].baseline
    chosen = [point for point in points if (point.any_value.place, point.pattern) in swept]
    return ShownSweep(chosen, baseline and names.config(baseline))


def shown_tails(tails: Tails, group: Group, index: int, baseline: str | None, names: Names) -> ShownTails:
    lines: dict[tuple[str, str], dict[float, ShownValue]] = defaultdict(dict)
    for point in tails.points:
        value = shown_value(point.level, names)
        lines[value.config, point.direction][point.percentile] = value
    cut = f"a percentile is left out unless every repeat had {FEWEST_BEYOND} requests beyond it" if tails.is_cut else ""
    return ShownTails(
        title=_title(group, index, names),
        lines=dict(lines),
        baseline=baseline and names.config(baseline),
        is_of_completion=tails.is_of_completion,
        notes=list(filter(None, [cut, _left_out(tails.lacking, "percentiles")])),
    )


def shown_speeds(speeds: Speeds, group: Group, index: int, baseline: str | None, names: Names) -> ShownSpeeds:
    means = [shown_value(level, names) for level in speeds.levels]
    marks = phrases.marks(means) or phrases.source_marks([Provenance.of(group, [index])])
    return ShownSpeeds(
        title=_title(group, index, names),
        repeats={names.config(config): curves for config, curves in speeds.curves.items()},
        means=means,
        baseline=baseline and names.config(baseline),
        notes=list(filter(None, [*marks, _left_out(speeds.lacking, "log")])),
    )


def _title(group: Group, index: int, names: Names) -> str:
    return joined(names.title(group.series[index].label), names.where(group), separator=" on ")


def _left_out(count: int, what: str) -> str:
    return f"without {counted(count, 'repeat')} that kept no {what}" if count else ""
