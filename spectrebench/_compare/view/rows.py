"""Results as the plain rows of a view."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from spectrebench._compare.answer.work import work_of
from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.causes.shares import Share
from spectrebench._compare.judging.bottlenecks import find_limits
from spectrebench._compare.judging.results import GEOMETRIC_MEAN, Analysis, Provenance, Row, Summary
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownRow
from spectrebench._model.words import counted, joined, listing
from spectrebench._model.workload_names import kind_of
from spectrebench._stats.inference import Finding


def work_name(result: WorkResult, names: Names) -> str:
    """A kind of work as a reader knows it: `Redis`, a test's own title, or `20 tests of mine`."""
    if result.work.is_known:
        return result.work.title
    if len(result.members) == 1:
        return names.title(result.group.series[result.members[0]].label)
    return joined(counted(len(result.members), "test"), names.text(result.work.title), separator=" of ")


class RowMaker:
    """Makes the rows of one analysis. What has a label comes first within its place, in the order of the labels."""

    def __init__(self, analysis: Analysis, names: Names) -> None:
        self._analysis, self._names = analysis, names
        self._limits = find_limits(analysis)
        self.places = {group: names.place(group, analysis.by) for group in analysis.groups}
        self._positions = {group: position for position, group in enumerate(analysis.groups)}

    def tests(self) -> list[ShownRow]:
        labels = self._names.labels

        def order(row: Row) -> tuple[int, int, int]:
            return self._positions[row.group], labels.rank_of_config(row.config), labels.rank_of_test(row.label)

        return list(map(self._test, sorted(self._analysis.rows, key=order)))

    def summaries(self) -> list[Summary]:
        """The analysis's summaries, in the order of `means`."""
        rank = self._names.labels.rank_of_config
        return sorted(self._analysis.summaries, key=lambda one: (self._positions[one.group], rank(one.config)))

    def means(self) -> list[ShownRow]:
        """A summary is named after its suite only where its place and config have several."""
        counts = Counter((summary.group, summary.config) for summary in self._analysis.summaries)
        return [self.mean(summary, counts[summary.group, summary.config] > 1) for summary in self.summaries()]

    def mean(self, summary: Summary, names_its_suite: bool = False) -> ShownRow:
        suite = self._names.text(summary.suite)
        name = f"{GEOMETRIC_MEAN} of {suite}" if names_its_suite else GEOMETRIC_MEAN
        facts = self._facts(summary.group, summary.members, summary.finding)
        config = self._names.config(summary.config)
        return ShownRow(config=config, name=name, title=name, mean_of=len(summary.rows), suite=suite, **facts)

    def of_work(self, results: Sequence[WorkResult], names_configs: bool = False) -> list[ShownRow]:
        """Each is named by its kind of work, and by as little else as tells it from the others."""
        names = self._distinct_names(results)
        configs = [self._names.config(result.config) if result.config else "" for result in results]
        if names_configs and len(set(configs)) > 1:
            is_one_work = len(set(names)) == 1
            names = [joined(None if is_one_work else name, config) for name, config in zip(names, configs, strict=True)]
        return [
            ShownRow(
                config=config,
                name=name,
                title=name,
                mean_of=len(result.members),
                **self._facts(result.group, result.members, result.finding),
            )
            for result, name, config in zip(results, names, configs, strict=True)
        ]

    def _distinct_names(self, results: Sequence[WorkResult]) -> list[str]:
        texts = [[text for _, text in self.places[result.group].parts] for result in results]
        hosts, drives = [joined(*parts[:1]) for parts in texts], [joined(*parts[1:]) for parts in texts]
        suites = [self._names.text(result.summary and result.summary.suite) for result in results]
        configs = [result.config for result in results]
        names = [work_name(result, self._names) for result in results]
        if len(set(hosts)) > 1:
            names = list(map(joined, names, hosts))
        for details in (drives, suites):
            alike = {name for (name, _), uses in Counter(zip(names, configs, strict=True)).items() if uses > 1}
            names = [joined(name, more) if name in alike else name for name, more in zip(names, details, strict=True)]
        return names

    def effects(self, effects: Iterable[Effect], shares: Iterable[Share] = ()) -> list[ShownRow]:
        def key(effect: Effect) -> tuple[object, ...]:
            return effect.response.group, effect.response.label, effect.name

        share_of = {key(one.cost): {"share": (one.share, one.low, one.high)} for one in shares}
        return [self._effect(effect, share_of.get(key(effect), {})) for effect in effects]

    def _effect(self, effect: Effect, further: dict[str, Any]) -> ShownRow:
        response, names = effect.response, self._names
        series = [response.group.series[index] for index in response.members]
        name = names.text(response.label) if response.is_summary else names.test(response.label)
        suites = listing(suite for one in series for suite in one.values("suite"))
        return ShownRow(
            config="",
            name=name,
            title=name if response.is_summary else names.title(response.label),
            mean_of=len(series) if response.is_summary else 0,
            suite=names.text(suites) or names.tests((one.label for one in series), 3),
            workload="" if response.is_summary or names.is_redacted else response.label,
            factor=names.text(effect.name),
            **further,
            **self._facts(response.group, response.members, effect.finding),
        )

    def _test(self, row: Row) -> ShownRow:
        series, names = row.series, self._names
        return ShownRow(
            config=names.config(row.config),
            name=names.test(series.label),
            title=names.title(series.label),
            workload="" if names.is_redacted else series.workload,
            metric=series.metric,
            unit=series.unit,
            values=row.values,
            is_primary=series.primary,
            is_control=series.control,
            kind=kind_of(series.workload, series.descriptions[0].tool),
            work=names.text(work_of(series).title),
            entry_rate=row.entry_rate,
            limits=tuple(map(str, self._limits.get(row, ()))) if series.primary else (),
            **self._facts(row.group, row.members, row.finding),
        )

    def _facts(self, group: Group, members: Sequence[int], finding: Finding) -> dict[str, Any]:
        """The fields that every row has, whatever it is of."""
        series, source = [group.series[index] for index in members], Provenance.of(group, members)
        hosts = series[0].values("host")
        return {
            "place": self.places[group],
            "finding": finding,
            "reason": self._names.text(phrases.reason(finding)),
            "is_time": all(one.unit == "s" and not one.higher_is_better for one in series),
            "host": self._names.text(hosts[0]) if len(hosts) == 1 else "",
            "emulated": source.emulated,
            "origin": source.origin or "",
            "publisher": self._names.text(source.publisher),
        }
