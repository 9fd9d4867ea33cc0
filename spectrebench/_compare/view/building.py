"""From finished findings to the one view that every form and chart lays out."""

from collections import defaultdict
from dataclasses import replace

from spectrebench._compare.answer.sides import ConfigDescription, Machine
from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.findings import Findings
from spectrebench._compare.judging.precision import MORE_BOOTS
from spectrebench._compare.judging.results import GEOMETRIC_MEAN
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import causes, warnings
from spectrebench._compare.view.brief import brief
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import (
    ShownAnswer,
    ShownDetectable,
    ShownDifference,
    ShownMachine,
    ShownRow,
    View,
)
from spectrebench._compare.view.rows import RowMaker
from spectrebench._compare.view.wording import Writer
from spectrebench._model.words import in_words, joined, listing


def build_view(findings: Findings, names: Names) -> View:
    analysis, writer = findings.analysis, Writer(findings, names)
    rows = RowMaker(analysis, names)
    host_rows = RowMaker(analysis.hosts, names) if analysis.hosts else None
    means, effects = rows.means(), findings.effects
    return View(
        baseline=names.config(analysis.baseline),
        configs=[names.config(name) for name in sorted(analysis.configs, key=names.labels.rank_of_config)],
        confidence=analysis.thresholds.confidence,
        margin=analysis.thresholds.margin,
        is_redacted=names.is_redacted,
        is_screening=findings.is_screening,
        answer=_answer(findings, names, rows, writer),
        brief=brief(findings, names, writer),
        warnings=warnings.other_warnings(findings, names),
        tests=rows.tests(),
        means=means,
        overview_means=_overview_means(findings, rows, means),
        host_tests=host_rows.tests() if host_rows else [],
        host_means=host_rows.means() if host_rows else [],
        effects=rows.effects(_telling_effects(findings), findings.shares),
        about_effects=joined(
            effects and causes.not_additive(effects, names),
            causes.next_experiment(findings.follow_up, names),
            separator=" ",
        ),
        details=[writer.paragraph(answer) for answer in findings.details],
        differences=[
            ShownDifference(
                rows.places[one.group],
                names.config(one.config),
                *map(names.text, (one.name, one.in_baseline, one.in_config)),
            )
            for one in findings.differences
        ],
        detectable=[
            ShownDetectable(rows.mean(one.summary), one.now, dict(zip(MORE_BOOTS, one.with_more, strict=True)))
            for one in findings.detectable
        ],
        machines=[_machine(machine, names) for machine in findings.sides.machines],
    )


def _answer(findings: Findings, names: Names, rows: RowMaker, writer: Writer) -> ShownAnswer:
    answer, labels, baseline = findings.answer, names.labels, findings.analysis.baseline

    def labelled_first(result: WorkResult) -> tuple[bool, int, int]:
        test = labels.rank_of_test(result.rows[0].label if len(result.rows) == 1 else "")
        return not result.work.is_application, labels.rank_of_config(result.config or ""), test

    in_table = {result.config for result in answer.table} - {None}
    described = [one for one in findings.sides.configs if in_table and one.name in {baseline, *in_table}]
    described.sort(key=lambda one: (one.name != baseline, labels.rank_of_config(one.name)))
    key = {names.config(one.name): _stands_for(one, names) for one in described}
    return ShownAnswer(
        alarms=warnings.alarms(findings, names),
        headline=writer.headline(answer),
        rows=rows.of_work(sorted(answer.table, key=labelled_first), names_configs=True),
        table_note="The table of tests has the rest." if answer.is_table_cut else "",
        key={config: meaning for config, meaning in key.items() if meaning not in ("", config)},
        remarks=writer.remarks(answer),
        step=writer.step(answer.next_step),
    )


def _stands_for(config: ConfigDescription, names: Names) -> str:
    """What a config is, by the most telling thing on record."""
    if config.stated:
        return names.text(config.stated)
    if flags := dict.fromkeys(words for name, words in config.changes.items() if name.endswith("FLAGS") and words):
        return f"built with {names.text(' '.join(flags))}"
    if config.factors:
        on, off = ([names.text(name) for name, level in config.factors.items() if level == wanted] for wanted in (1, 0))
        return joined(f"{in_words(on)} on" if on else "", f"{in_words(off)} off" if off else "")
    if config.boot_words:
        return f"booted with {' '.join(map(names.boot_word, config.boot_words))}"
    if len(config.changes) == 1:
        ((name, words),) = config.changes.items()
        return joined(names.text(name), names.text(words), separator=" is ")
    return f"another state for {listing(map(names.text, config.changes), 3)}" if config.changes else ""


def _overview_means(findings: Findings, rows: RowMaker, means: list[ShownRow]) -> list[ShownRow]:
    """The means that a table of all tests ends with.

    Where a place has several kinds of work, their means take the place of its suites' own.
    """
    results_in: dict[Group, list[WorkResult]] = defaultdict(list)
    for result in findings.results:
        results_in[result.group].append(result)
    mixed = {group: results for group, results in results_in.items() if len({one.work for one in results}) > 1}
    of_kinds = [
        replace(row, name=f"mean of {row.name}", title=f"mean of {row.name}")
        for results in mixed.values()
        for row in rows.of_work(results)
        if row.config
    ]
    mixed_places = {rows.places[group] for group in mixed}
    of_suites = [row for row in means if row.name == GEOMETRIC_MEAN or row.place not in mixed_places]
    return [row for row in (*of_kinds, *of_suites) if row.mean_of > 1]


def _telling_effects(findings: Findings) -> list[Effect]:
    """Each effect on a mean, and in a screening each one that changes a test. The largest loss comes first."""
    positions = {group: position for position, group in enumerate(findings.analysis.groups)}

    def is_telling(effect: Effect) -> bool:
        return effect.response.is_summary or (findings.is_screening and effect.finding.verdict.is_change)

    def order(effect: Effect) -> tuple[int, bool, bool, float]:
        is_interaction = " x " in effect.name
        return positions[effect.response.group], not effect.response.is_summary, is_interaction, effect.finding.ratio

    return sorted(filter(is_telling, findings.effects.effects), key=order) if findings.effects else []


def _machine(machine: Machine, names: Names) -> ShownMachine:
    facts = {
        "cpu": names.text(machine.cpu),
        "microcode": names.text(machine.microcode),
        "kernel": names.text(machine.kernel),
        "cmdline": names.cmdline(machine.cmdline) if machine.cmdline else "",
        "governor": names.text(machine.governor),
        **{names.text(flaw): names.text(line) for flaw, line in machine.flaws.items()},
    }
    recorded = {name: text for name, text in facts.items() if text}
    host, config = names.text(machine.host), names.config(machine.config)
    return ShownMachine(host, config, facts["cpu"], facts["kernel"], machine.is_virtual, recorded)
