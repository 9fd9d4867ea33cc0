"""The answer for someone who will read nothing else: what it is about, what it costs, how sure that is, what to do."""

from dataclasses import replace
from pathlib import PurePath

from spectrebench._compare.answer.claims import Evidence, Headline, SomeTestsChange
from spectrebench._compare.answer.next_step import Advice, MeasureAlike, NextStep, SeeWhatMayGo
from spectrebench._compare.findings import Findings
from spectrebench._compare.judging.results import Provenance
from spectrebench._compare.view import phrases
from spectrebench._compare.view.headlines import PlainHeadlineWriter, size_of
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownBrief, Step
from spectrebench._compare.view.wording import Writer
from spectrebench._model.verdicts import Verdict
from spectrebench._model.words import in_words, joined
from spectrebench._model.workload_names import COMMANDS

_WHAT_THEY_ARE = (
    "Security protections, or mitigations, guard against attacks such as Meltdown and Spectre, by which a program "
    "reads data that is not its own."
)
_KEEP_THEM = "Keep the protections on."
_MEASURE_YOUR_OWN = "Measure your own machine before you decide anything from these figures."
#: For the steps whose own words lead up to a command.
_ACTIONS: dict[object, str] = {
    Advice.PLAN_BOOTS: "Have it measured over three or more boots on each side.",
    Advice.WEIGH_THE_BUILD: "Have an engineer weigh each cost against what it guards against.",
    Advice.FIND_THE_CAUSE: "Have an engineer find which of them costs, and whether this machine needs it.",
    SeeWhatMayGo: "Whether any may go depends on who can run code on this machine. Have an engineer check that.",
    MeasureAlike: "Have both sides measured in the same way.",
}


def brief(findings: Findings, names: Names, writer: Writer) -> ShownBrief:
    answer = findings.answer
    step = _with_no_path(answer.next_step, writer)
    if answer.headline is None:
        return ShownBrief(
            headline=writer.headline(answer), subject="", certainty="", action=step.text, remarks=[], step=step
        )
    evidence = next(claim for claim in answer.remarks if isinstance(claim, Evidence))
    others = [claim for claim in answer.remarks if claim is not evidence]
    headlines = PlainHeadlineWriter(findings, names)
    return ShownBrief(
        headline=headlines.write(answer.headline, is_doubtful=bool(evidence.chances)),
        subject=_subject(answer.headline, findings, names, headlines.speaks_of_the_mitigations(answer.headline)),
        certainty=joined(
            _range(evidence, findings), *writer.remarks(replace(answer, remarks=[evidence])), separator=" "
        ),
        action=_action(answer.headline, answer.next_step, step),
        remarks=writer.remarks(replace(answer, remarks=others)),
        step=step,
    )


def _with_no_path(step: NextStep | None, writer: Writer) -> Step:
    """A page goes to other people, to whom a path of this machine means nothing."""
    if not isinstance(step, SeeWhatMayGo) or step.store is None:
        return writer.step(step)
    return writer.step(replace(step, store=PurePath(step.store).name or "."))


def _subject(headline: Headline, findings: Findings, names: Names, is_their_cost: bool) -> str:
    result = headline.result
    if result.group.series[0].workload == COMMANDS:
        return ""
    if result.config is None:
        first, second = ("on", "off") if findings.turns_them_on else ("off", "on")
        sides = f"{in_words(map(names.text, findings.mitigations))} switched {first} with them switched {second}"
    else:
        sides = f"{names.config(result.config)} with {names.config(findings.analysis.baseline)}"
    if headline.protection.side is None:
        return f"This compares {sides}. Nothing on record says that either side has more security protections."
    doubt = "" if is_their_cost else " Something else may be behind the change."
    return f"{_WHAT_THEY_ARE} This compares {sides}.{doubt}"


def _range(evidence: Evidence, findings: Findings) -> str:
    headline, finding = evidence.headline, evidence.headline.finding
    if finding.verdict is Verdict.UNTESTED:
        return "Nothing shows how much of this is noise."
    level = phrases.percent(findings.analysis.thresholds.confidence)
    where = f"the change in speed is {phrases.interval(finding)}"
    if finding.verdict.is_change:
        near, far = sorted((finding.ci_low, finding.ci_high), key=lambda ratio: abs(ratio - 1))
        which = joined(
            "largest" if isinstance(headline, SomeTestsChange) else "", "loss" if far < 1 else "gain", separator=" "
        )
        where = f"the {which} is between {size_of(near)} and {size_of(far)}"
    if not finding.is_firm:
        return f"By these figures alone, {where}."
    is_beyond_chance = finding.verdict.is_change and not evidence.chances
    return f"{'It is beyond chance. ' if is_beyond_chance else ''}With {level} confidence, {where}."


def _action(headline: Headline, next_step: NextStep | None, step: Step) -> str:
    result = headline.result
    source = Provenance.of(result.group, result.members)
    action = _ACTIONS.get(next_step if isinstance(next_step, Advice) else type(next_step), step.text)
    if phrases.source_marks([source]):
        action = _MEASURE_YOUR_OWN
    keeps_them = headline.protection.side is not None and next_step is not Advice.WEIGH_THE_SWITCH
    return joined(_KEEP_THEM if keeps_them else "", action, separator=" ")
