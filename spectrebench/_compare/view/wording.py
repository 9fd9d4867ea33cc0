"""The one writer of an answer's sentences. Each claim has its words here, and no sentence is written without one."""

import math

from spectrebench._compare.answer.answering import Answer
from spectrebench._compare.answer.claims import (
    Absent,
    Cause,
    Contribution,
    Coverage,
    CpuCost,
    Evidence,
    Extent,
    HostVerdicts,
    LargestChange,
    LargestUntested,
    LimitedBy,
    NoVerdict,
    RebuiltCode,
    Remark,
    RuledOut,
)
from spectrebench._compare.answer.next_step import Advice, MeasureAlike, MeasureMore, NextStep, SeeWhatMayGo
from spectrebench._compare.findings import Findings
from spectrebench._compare.judging.bottlenecks import Limit
from spectrebench._compare.judging.results import Provenance, Row
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._compare.view.headlines import HeadlineWriter
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import Step
from spectrebench._model.units import show_change, show_duration
from spectrebench._model.verdicts import Basis, Reason, Verdict
from spectrebench._model.words import counted, in_words, joined, listing, typed


def _planning(text: str, design: str) -> Step:
    return Step(text, f"spectrebench plan {design}", f'print(sb.write_plan("{design}"))')


_NO_HEADLINE = "There is no summary, since no primary workload other than a control has a ratio."
_ADVICE = {
    Advice.MEND_THE_COMPARISON: Step("Put right what the warnings name, and measure again."),
    Advice.MEASURE_WHAT_IS_ABSENT: Step("Measure that on both sides before you rule out a loss."),
    Advice.MEASURE_BOOTS: Step("Measure three or more boots on each side."),
    Advice.PLAN_BOOTS: _planning("Measure three or more boots on each side. On Linux, this plans them:", "on-off"),
    Advice.RULE_OUT_CHANCE: Step("Measure more boots before you act on it."),
    Advice.WEIGH_THE_BUILD: _planning("Weigh each cost against what its flag guards against:", "compiler"),
    Advice.WEIGH_THE_SWITCH: Step(
        "Only processes that have the switch on pay this. Keep it on where they run untrusted code."
    ),
    Advice.FIND_THE_CAUSE: _planning("To find which mitigation costs, on Linux:", "screening"),
}


def _rounded_up(fraction: float) -> str:
    """A bound in per cent, which rounding must not tighten."""
    return f"{math.ceil(round(1000 * fraction, 6)) / 10:,.1f}%"


class Writer:
    def __init__(self, findings: Findings, names: Names) -> None:
        self._analysis, self._names = findings.analysis, names
        self._headlines = HeadlineWriter(findings, names)
        self._has_places = len({row.group for row in self._analysis.rows}) > 1
        self._has_configs = len(self._analysis.configs) > 2

    def headline(self, answer: Answer) -> str:
        if answer.headline is None:
            return _NO_HEADLINE
        is_doubtful = any(isinstance(claim, Evidence) and claim.chances for claim in answer.remarks)
        return self._headlines.write(answer.headline, is_doubtful)

    def remarks(self, answer: Answer) -> list[str]:
        return list(filter(None, map(self._remark, answer.remarks)))

    def paragraph(self, answer: Answer) -> str:
        return joined(self.headline(answer), *self.remarks(answer), self.step(answer.next_step), separator=" ")

    def _remark(self, claim: Remark) -> str:
        match claim:
            case Evidence():
                return self._evidence(claim)
            case LargestChange():
                return self._largest_change(claim)
            case LargestUntested():
                return self._largest_untested(claim)
            case Cause():
                return self._cause(claim)
            case CpuCost():
                return self._cpu_cost(claim)
            case LimitedBy():
                return self._limited_by(claim)
            case _:
                return self._coverage(claim)

    def _coverage(self, claim: Coverage) -> str:
        """Which tests and hosts the headline speaks for."""
        match claim:
            case RebuiltCode():
                return self._rebuilt_code(claim)
            case Absent(config, tests):
                lacking = listing((self._test_at(group, label) for group, label in tests), 3)
                return f"Nothing is known of {lacking}, which {self._names.config(config)} lacks."
            case NoVerdict(rows):
                return f"That leaves out what got no verdict: {self._names.tests((row.label for row in rows), 3)}."
            case HostVerdicts(hosts):
                verdicts = (
                    f"{verdict} on {listing((self._names.text(one.group.key[0]) for one in results), 3)}"
                    for verdict, results in hosts.items()
                )
                return f"Each host's own verdict is {'; '.join(verdicts)}."

    def _rebuilt_code(self, claim: RebuiltCode) -> str:
        if math.isnan(claim.share):
            share = "It runs code that was rebuilt, but for what share of its time is unknown"
        else:
            share = (
                f"{'Only' if claim.share < 0.5 else 'About'} {claim.share:.0%} of its time is in code that was rebuilt"
            )
        if claim.most_time_in:
            share += f"; most is in {self._names.text(claim.most_time_in)}"
        if claim.has_layouts:
            return f"{share}. Each block had another layout of that code, so the interval allows for a layout's luck."
        return f"{share}. Its layout could not be varied, so a change may be one layout's luck."

    def _test_at(self, group: Group, label: str) -> str:
        return joined(self._names.title(label), self._names.where(group) if self._has_places else "", separator=" on ")

    def _full_name(self, row: Row) -> str:
        config = self._names.config(row.config) if self._has_configs else ""
        return joined(self._test_at(row.group, row.label), config, separator=" under ")

    def _evidence(self, claim: Evidence) -> str:
        result, finding = claim.headline.result, claim.headline.finding
        sentences = []
        if finding.verdict is not Verdict.UNTESTED:
            sentences += [self._rests_on(claim), self._why_provisional(claim)]
        if claim.chances:
            sentences.append(f"But one of {claim.chances} hosts or drives could show this by chance.")
        if finding.reason is Reason.MANY_TESTS:
            sentences.append("Its interval excludes no change, but among this many tests one could do so by chance.")
        if claim.is_of_one_state:
            sentences.append("Both sides had the same mitigation state, so this is not what a mitigation costs.")
        for mark in phrases.source_marks([Provenance.of(result.group, result.members)]):
            is_emulated = mark == phrases.EMULATED
            sentences.append(
                "The machine was emulated, so this says nothing about hardware."
                if is_emulated
                else f"These are {mark}."
            )
        return joined(*sentences, separator=" ")

    def _rests_on(self, claim: Evidence) -> str:
        headline, estimate = claim.headline, claim.headline.finding.estimate
        if headline.result.config is None:
            return f"It comes from a fit across {counted(estimate.n_config, 'boot')}, each with its own mix of them."
        baseline, config = map(self._names.config, (self._analysis.baseline, headline.result.config))
        if estimate.n_baseline != estimate.n_config:
            ours = f"{estimate.n_baseline} {estimate.basis} under {baseline}"
            return f"It rests on {ours}, and {estimate.n_config} under {config}."
        counts = f"{estimate.n_config} {estimate.basis} on each side"
        if estimate.basis is Basis.BLOCKS:
            counts = f"{estimate.n_config} blocks, each of which ran every config once"
        sides = f": {config} against {baseline}" if self._headlines.speaks_of_the_mitigations(headline) else ""
        one_boot = " All of them lie in one boot, so it speaks for that boot." if claim.is_in_one_boot else ""
        return f"It rests on {counts}{sides}.{one_boot}"

    def _why_provisional(self, claim: Evidence) -> str:
        finding = claim.headline.finding
        if finding.is_firm:
            return ""
        why = "it leaves out how much one boot differs from the next"
        if finding.estimate.doubt:
            why = self._names.text(phrases.reason(finding))
        return f"That is provisional, which means that it may not hold, since {why}."

    def _largest_change(self, claim: LargestChange) -> str:
        row, count = claim.row, len(claim.among)
        direction, extreme = ("slower", "loses") if row.finding.verdict.is_loss else ("faster", "gains")
        is_firm = all(one.finding.is_firm for one in claim.among)
        noun = "result" if self._has_places or self._has_configs else "test"
        if count == 1:
            verb = "is" if is_firm else "looks"
            return f"One {noun} {verb} {direction}: {self._full_name(row)}, at {show_change(row.finding.ratio)}."
        among = f"Of the {count} {noun}s that {'are' if is_firm else 'look'} {direction}"
        return f"{among}, {self._full_name(row)} {extreme} most, at {show_change(row.finding.ratio)}."

    def _largest_untested(self, claim: LargestUntested) -> str:
        name, ratio = self._full_name(claim.row), claim.row.finding.ratio
        if len(claim.among) == 1:
            return f"One result is untested: {name}, at {show_change(ratio)}."
        extreme = "loses" if ratio < 1 else "gains"
        return f"Of the {len(claim.among)} untested results, {name} {extreme} most, at {show_change(ratio)}."

    def _cause(self, claim: Cause) -> str:
        first, *others = claim.causes
        change = "loss" if claim.headline.finding.verdict.is_loss else "gain"
        comes = "comes" if all(one.effect.finding.is_firm for one in claim.causes) else "seems to come"
        if claim.extent is Extent.ALL:
            text = f"That {change} {comes} from {self._factors([first])}."
        elif claim.extent is Extent.MOST:
            rest = f", and some from {self._factors(others)}" if others else ""
            text = f"Most of that {change} {comes} from {self._factors([first])}{rest}."
        else:
            text = f"At least part of that {change} {comes} from {self._factors(claim.causes)}."
        if claim.offsets:
            would = "would be" if all(one.effect.finding.is_firm for one in claim.offsets) else "might be"
            text += f" It {would} larger but for {self._factors(claim.offsets)}."
        return text

    def _factors(self, contributions: list[Contribution]) -> str:
        names = ((self._names.text(one.factor), one.is_on_in_config) for one in contributions)
        return in_words(name if is_on else f"turning {name} off" for name, is_on in names)

    def _limited_by(self, claim: LimitedBy) -> str:
        first, *others = claim.tests
        if claim.limit is Limit.CPU:
            which = f"{len(claim.tests)} of the tests that change" if others else self._full_name(first)
            return f"The CPU was the limit in {which}, so a slower drive could hide that."
        which = f"{len(claim.tests)} tests that keep their" if others else f"{self._full_name(first)}, which keeps its"
        return f"The drive was the limit in {which} speed, and that can hide a cost."

    def _cpu_cost(self, claim: CpuCost) -> str:
        largest, count = claim.rows[0], len(claim.rows)
        more = 1 / largest.finding.ratio - 1
        size = f"{abs(more):.1%} {'more' if more > 0 else 'less'} CPU time for each request"
        takes = "takes" if largest.finding.is_firm else "seems to take"
        text = f"In {self._test_at(largest.group, largest.label)} the speed shows no such change, but "
        text += f"{self._names.config(largest.config)} {takes} {size}"
        text += (
            f", and {counted(count - 1, 'other result')} {'is' if count == 2 else 'are'} like it." if count > 1 else "."
        )
        return f"{text} A faster drive or a busier CPU would show that in the speed."

    def step(self, step: NextStep | None) -> Step:
        match step:
            case None:
                return Step()
            case Advice():
                return _ADVICE[step]
            case MeasureAlike(differing):
                vary = typed(self._names.text(",".join(differing)))
                return Step(
                    f"Measure both sides alike. If that difference is the point, pass --vary {vary} (vary= in Python)."
                )
            case MeasureMore():
                return Step(joined(_bound_of_an_inconclusive(step), _what_it_takes(step), separator=" "))
            case SeeWhatMayGo():
                return self._recommend(step)
            case RuledOut():
                return Step(_ruled_out(step))

    def _recommend(self, step: SeeWhatMayGo) -> Step:
        if step.store is None or self._names.is_redacted:  # a store's path is private too
            return Step("To see what may safely go on your own machine:", "spectrebench recommend", "sb.recommend()")
        words = ["spectrebench", "recommend", step.store, "--baseline", self._analysis.baseline]
        words += ["--host", step.host] if step.host else []
        of_one_host = f"sb.compare({step.store!r}, {self._analysis.baseline!r}, host={step.host!r})"
        python = f"sb.recommend({of_one_host if step.host else 'result'})"
        return Step("To see what may safely go:", " ".join(map(typed, words)), python)


def _ruled_out(claim: RuledOut) -> str:
    change, cause = ("loss", "") if claim.sign < 0 else ("gain", " from turning mitigations off")
    size = f"Any {change}" if claim.bound <= 0 else f"A {change} of more than {_rounded_up(claim.bound)}"
    return f"{size}{cause} is ruled out{' in every test' if len(claim.rows) > 1 else ''}."


def _bound_of_an_inconclusive(step: MeasureMore) -> str:
    """How large a change an inconclusive mean makes unlikely. It is said only where it tells something."""
    finding = step.summary.finding
    change, bound = ("loss", 1 - finding.ci_low) if step.sign < 0 else ("gain", finding.ci_high - 1)
    return f"A mean {change} of more than {_rounded_up(bound)} is unlikely." if 0.005 < bound < 0.5 else ""


def _what_it_takes(step: MeasureMore) -> str:
    needed = step.needed
    units = {Basis.HOSTS: "hosts", Basis.BLOCKS: "blocks"}.get(step.summary.finding.basis, "boots on each side")
    if needed.is_second_best:
        return (
            f"With this much noise, {needed.units} {units} would show a change of {needed.loss:.0%}. "
            "A smaller one needs a quieter machine or longer repeats."
        )
    goal = "this size" if needed.is_as_seen else phrases.percent(needed.loss)
    time = "" if math.isnan(needed.seconds) else f" ({show_duration(needed.seconds)} at this pace)"
    return f"It takes about {needed.units} {units}{time} to show a change of {goal}."
