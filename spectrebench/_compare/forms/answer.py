"""The one short answer in words. The terminal, the report, a notebook and a mail all show these same parts."""

import math
from collections import Counter
from dataclasses import dataclass

from spectrebench._compare.answer.sides import ConfigDescription
from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.findings import Findings, NextStep
from spectrebench._compare.forms import causes, sentences, tables
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.view import phrases, warnings
from spectrebench._compare.view.titles import readable
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Basis, Reason, Verdict
from spectrebench._model.words import counted, in_words, joined, listing, typed


@dataclass(frozen=True)
class Step:
    text: str
    #: One that can be pasted into a shell.
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text} `{self.command}`" if self.command else self.text


@dataclass(frozen=True)
class Words:
    #: What must be known before any figure is believed.
    alarms: list[str]
    headline: str
    #: Where the figures come from, if not from hardware that was measured.
    marks: list[str]
    table: TextTable
    #: What the configs in the table mean.
    key: dict[str, str]
    #: How sure it is, what a mean hides, and which mitigation is responsible.
    remarks: list[str]
    step: Step

    @property
    def remarks_and_marks(self) -> str:
        """For a form that has no other place for the marks."""
        marks = [mark for mark in self.marks if mark != phrases.EMULATED]  # which the remarks say
        return joined(*self.remarks, *(f"These are {mark}." for mark in marks), separator=" ")


def words(findings: Findings) -> Words:
    answer, analysis = findings.answer, findings.analysis
    shown = {analysis.baseline, *(line.config for line in answer.lines)} if not findings.is_screening else set()
    meanings = {one.config: _meaning(one) for one in findings.sides.meanings if one.config in shown}
    worst, unjudged = answer.worst_test, [row.label for row in answer.unjudged]
    remarks = [
        _certainty(findings),
        worst and f"The worst single test is {readable(worst.label)}, at {show_change(worst.finding.ratio)}.",
        f"That leaves out what got no verdict: {listing(unjudged, 3)}." if unjudged else "",
        causes.in_short(findings),
    ]
    return Words(
        alarms=[*warnings.kexec_warnings(analysis), *warnings.voiding_warnings(findings)],
        headline=phrases.without_serials(analysis, _headline(findings)),
        marks=phrases.source_marks(analysis.primary_rows),
        table=_table(findings),
        key={config: meanings[config] for config in sorted(meanings, key=analysis.baseline.__ne__) if meanings[config]},
        remarks=[phrases.without_serials(analysis, remark) for remark in remarks if remark],
        step=_step(findings),
    )


def sentence(findings: Findings) -> str:
    """The answer without its table, so the headline carries its own interval."""
    said, lead = words(findings), findings.answer.lead
    span = phrases.interval(lead.finding.ci_low, lead.finding.ci_high) if lead else ""
    level = phrases.percent(findings.analysis.thresholds.confidence)
    first = joined(said.headline, span and f"The {level} interval of the change is {span}.", separator=" ")
    return joined(*said.alarms, first, said.remarks_and_marks, said.step, separator="\n")


def work_name(line: WorkResult) -> str:
    if line.work.is_known:
        return line.work.title
    if len(line.members) == 1:
        return readable(line.group.series[line.members[0]].label)
    return joined(counted(len(line.members), "test"), line.work.title, separator=" of ")


def line_names(analysis: Analysis, lines: list[WorkResult]) -> list[str]:
    """Each by its kind of work, and by as little else as tells it from the others under its config."""
    names = [work_name(line) for line in lines]
    has_hosts = len({_host(line) for line in lines}) > 1
    names = [joined(name, (has_hosts and _host(line)) or None) for name, line in zip(names, lines, strict=True)]
    for detail in (_rest_of_place, lambda line: line.summary and line.summary.suite):
        uses = Counter(zip(names, (line.config for line in lines), strict=True))
        alike = {name for (name, _), count in uses.items() if count > 1}
        names = [joined(name, detail(line)) if name in alike else name for name, line in zip(names, lines, strict=True)]
    return [phrases.without_serials(analysis, name) for name in names]


def _host(line: WorkResult) -> object:
    return line.group.key[0] if line.group.key else None


def _rest_of_place(line: WorkResult) -> str:
    return joined(*line.group.key[1:])


def _table(findings: Findings) -> TextTable:
    analysis, answer = findings.analysis, findings.answer
    names, configs = line_names(analysis, answer.lines), [line.config for line in answer.lines]
    if len(set(configs)) > 1:
        is_one_work = len(set(names)) == 1
        names = [joined(None if is_one_work else name, config) for name, config in zip(names, configs, strict=True)]
    rows = [[name, *tables.short_cells(line.finding)] for name, line in zip(names, answer.lines, strict=True)]
    notes = [
        tables.footnote([line.finding for line in answer.lines]),
        "The table of tests has the rest." if answer.left_out else "",
    ]
    return TextTable(["", *tables.short_header(analysis)], rows, footnote=" ".join(filter(None, notes)))


def _headline(findings: Findings) -> str:
    analysis, lead = findings.analysis, findings.answer.lead
    if lead is None:
        return "There is no summary, since no primary workload other than a control has a ratio."
    finding, verdict = lead.finding, lead.finding.verdict
    if math.isnan(finding.ratio):
        return f"{lead.config or 'The total'} against {analysis.baseline} is untested, since {phrases.reason(finding)}."
    if lead.config:
        subject = f"Against {analysis.baseline}, {lead.config}"
    else:
        subject = f"Turning on {causes.all_mitigations(findings)}"
    place = lead.group.label if len(set(map(_host, findings.lines))) > 1 else _rest_of_place(lead)
    is_ambiguous = len({line.group for line in findings.lines if line.work == lead.work}) > 1
    speed = joined(f"the speed of {work_name(lead)}", (is_ambiguous and place) or None, separator=" on ")
    size, margin = show_change(finding.ratio).lstrip("+-"), phrases.percent(analysis.thresholds.margin)
    claim = {
        Verdict.SLOWER: f"lowers {speed} by {size}",
        Verdict.FASTER: f"raises {speed} by {size}",
        Verdict.EQUIVALENT: f"changes {speed} by less than {margin}",
        Verdict.LOOKS_SLOWER: f"seems to lower {speed} by {size}",
        Verdict.LOOKS_FASTER: f"seems to raise {speed} by {size}",
        Verdict.LOOKS_EQUIVALENT: f"seems to change {speed} by less than {margin}",
    }.get(verdict, f"changes {speed} by {show_change(finding.ratio)}, which could be noise")
    if lead.summary and analysis.is_of_one_state(lead.summary):
        claim += f", but {sentences.SAME_STATE}"
    return f"{subject} {claim}."


def _certainty(findings: Findings) -> str:
    analysis, answer = findings.analysis, findings.answer
    if answer.lead is None or math.isnan((finding := answer.lead.finding).ratio):
        return ""
    evidence, summary = phrases.evidence(finding), answer.lead.summary
    if finding.basis is Basis.BOOTS:
        evidence = f"{evidence} a side" if summary else f"a fit across {evidence}"
    if summary and analysis.in_one_boot(summary):
        evidence += " of one boot, and speaks for that boot"
    if finding.verdict is Verdict.UNTESTED:
        claim = f"Nothing could be tested, since {phrases.reason(finding)}."
    elif finding.estimate.doubt:
        claim = f"This is provisional, since {phrases.reason(finding)}."
    elif not finding.is_firm:
        claim = "This is provisional, since it leaves out how much one boot differs from the next."
    elif answer.chances:
        claim = f"It rests on {evidence}, but one of {answer.chances} hosts or drives could show this by chance."
    elif finding.reason is Reason.MANY_TESTS or not finding.verdict.is_decided:
        claim = f"It rests on {evidence}, which is too little to decide."
    else:
        claim = f"This is firm: it rests on {evidence}."
    is_emulated = any(answer.lead.group.series[index].emulated for index in answer.lead.members)
    return claim + (" The machine was emulated, so this says nothing about hardware." if is_emulated else "")


def _step(findings: Findings) -> Step:
    match findings.next_step:
        case NextStep.MEND_THE_COMPARISON:
            return Step("Put right what the warnings name, and measure again.")
        case NextStep.MEASURE_ALIKE:
            found = (one.finding for one in findings.analysis.headline_results)
            return Step(f"{phrases.how_to_vary(next(finding for finding in found if finding.estimate.differing))}.")
        case NextStep.WEIGH_THE_BUILD:
            return Step("Weigh each cost against what its flag guards against:", "spectrebench plan compiler")
        case NextStep.WEIGH_THE_SWITCH:
            return Step("Only processes that have the switch on pay this. Keep it on where they run untrusted code.")
        case NextStep.SEE_WHAT_MAY_GO:
            arguments = findings.recommend_arguments
            where = "" if arguments else " on your own machine"
            return Step(
                f"To see what may safely go{where}:", " ".join(map(typed, ["spectrebench", "recommend", *arguments]))
            )
        case NextStep.FIND_THE_CAUSE:
            return Step("To find which mitigation costs, on Linux:", "spectrebench plan screening")
        case NextStep.MEASURE_BOOTS:
            return Step("Measure three or more boots a side. On Linux, this plans them:", "spectrebench plan on-off")
        case NextStep.MEASURE_MORE if findings.most_in_doubt and not findings.answer.chances:
            return Step(sentences.how_much_more(findings, findings.most_in_doubt))
        case NextStep.MEASURE_MORE:
            return Step("Measure more boots before you act on it.")
    return Step("No loss was found in this work, so there is nothing to gain from turning a mitigation off.")


def _meaning(meaning: ConfigDescription) -> str:
    if meaning.stated:
        return meaning.stated
    if flags := dict.fromkeys(words for name, words in meaning.changes.items() if name.endswith("FLAGS") and words):
        return f"built with {' '.join(flags)}"
    if meaning.factors:
        levels = {
            word: [name for name, on in meaning.factors.items() if on == (word == "on")] for word in ("on", "off")
        }
        return joined(*(f"{in_words(names)} {word}" for word, names in levels.items() if names))
    if meaning.boot_words:
        return f"booted with {' '.join(meaning.boot_words)}"
    if len(meaning.changes) == 1:
        return joined(*(joined(*change, separator=" is ") for change in meaning.changes.items()))
    return f"another state for {listing(meaning.changes, 3)}" if meaning.changes else ""
