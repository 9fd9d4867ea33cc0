"""Each summary of a comparison in words, no stronger than its evidence."""

import math

from spectrebench._compare.findings import Findings
from spectrebench._compare.forms import causes
from spectrebench._compare.judging.results import Analysis, Provenance, Result, Summary
from spectrebench._compare.view import phrases
from spectrebench._model.units import show_change, show_duration
from spectrebench._model.verdicts import Basis, Reason, Verdict
from spectrebench._model.words import counted, joined, listing
from spectrebench._stats.inference import Finding

SAME_STATE = "both sides had the same mitigation state, so this is not what a mitigation costs"


def each_summary(findings: Findings) -> str:
    analysis = findings.analysis
    lines = [describe(findings, summary) for summary in analysis.summaries]
    return joined(*lines, _chance_across_hosts(analysis.hosts or analysis), separator="\n")


def describe(findings: Findings, summary: Summary) -> str:
    """One summary in a few sentences."""
    analysis, finding = findings.analysis, summary.finding
    claim = _claim(analysis, summary)
    if math.isnan(finding.ratio):
        return f"{claim}. {phrases.how_to_vary(finding)}." if finding.estimate.differing else f"{claim}."
    same_state = f", but {SAME_STATE}" if analysis.is_of_one_state(summary) else ""
    parts = [
        f"{claim}{same_state}: {_size(analysis, summary)}.",
        f"So the same work takes {phrases.as_time(finding.ratio)}." if phrases.is_time(summary) else "",
        _single_workloads(summary),
        _without_a_verdict(analysis, summary),
        _single_hosts(analysis, summary),
    ]
    if finding.reason is Reason.MANY_TESTS:
        parts.append("The interval excludes no change, but with this many tests one could do so by chance.")
    if finding.estimate.doubt:
        parts.append(_why_provisional(finding))
    if finding.basis is Basis.REPEATS:
        parts.append("This is provisional: boot-to-boot variation is left out. Measure three boots of each config.")
    elif finding.verdict is Verdict.INCONCLUSIVE and finding.is_firm and not findings.follow_up:
        parts.append(how_much_more(findings, summary))
    if analysis.in_one_boot(summary):
        parts.append("Both sides were measured in one boot, so this speaks for this boot.")
    if Provenance.of(summary.group, summary.members).emulated:
        parts.append("The machine was emulated, so this says nothing about hardware.")
    return joined(*parts, separator=" ")


def _why_provisional(finding: Finding) -> str:
    doubt = finding.estimate.doubt
    if finding.estimate.differing:
        names = listing(finding.estimate.differing)
        return f"This is provisional, since {doubt} ({names}). {phrases.how_to_vary(finding)}."
    return f"This is provisional, since {doubt}." + (" Measure a third." if doubt is Reason.TWO_BOOTS else "")


def _without_a_verdict(analysis: Analysis, summary: Summary) -> str:
    if not summary.left_out:
        return ""
    rows = (row for row in analysis.primary_rows if (row.group, row.config) == (summary.group, summary.config))
    names = [row.label for row in rows if row.label in summary.left_out and math.isnan(row.finding.ratio)]
    return f"That leaves out what got no verdict: {listing(names, 3)}." if names else ""


def _claim(analysis: Analysis, summary: Summary) -> str:
    config, baseline = summary.config, analysis.baseline
    margin = phrases.percent(analysis.thresholds.margin)
    claim = {
        Verdict.SLOWER: f"{config} is slower than {baseline}",
        Verdict.FASTER: f"{config} is faster than {baseline}",
        Verdict.EQUIVALENT: f"{config} is within {margin} of {baseline}",
        Verdict.LOOKS_SLOWER: f"{config} looks slower than {baseline}",
        Verdict.LOOKS_FASTER: f"{config} looks faster than {baseline}",
        Verdict.LOOKS_EQUIVALENT: f"{config} looks within {margin} of {baseline}",
        Verdict.INCONCLUSIVE: f"{config} against {baseline} is inconclusive",
        Verdict.UNTESTED: f"{config} against {baseline} is untested, since {phrases.reason(summary.finding)}",
    }[summary.finding.verdict]
    if len({other.group for other in analysis.summaries}) > 1:
        return f"On {summary.group.label or 'the unnamed group'}, {claim}"
    return claim


def _size(analysis: Analysis, summary: Summary) -> str:
    finding = summary.finding
    scope = f"in {summary.worst.label}"
    if len(summary.rows) > 1:
        scope = joined(f"over {len(summary.rows)} workloads", summary.suite, separator=" of ")
    size, span = (
        f"performance changes by {show_change(finding.ratio)} {scope}",
        phrases.interval(finding.ci_low, finding.ci_high),
    )
    if finding.verdict is Verdict.UNTESTED:
        return size
    level = phrases.percent(analysis.thresholds.confidence)
    return f"{size} ({level} interval {span}, from {phrases.evidence(finding)})"


def _single_workloads(summary: Summary) -> str:
    """A mean can hide a large loss in one workload, so those that lose are always counted."""
    if len(summary.rows) == 1:
        return ""
    losing = [row for row in summary.rows if row.finding.verdict.is_loss]
    if not losing:
        return f"The worst is {phrases.named_change(summary.worst)}."
    worst = min(losing, key=lambda row: row.finding.ratio)
    verbs = ("is", "are") if worst.finding.is_firm else ("looks", "look")
    if len(losing) == 1:
        return f"One of them {verbs[0]} slower: {phrases.named_change(worst)}."
    return f"{len(losing)} of them {verbs[1]} slower, and the worst of those is {phrases.named_change(worst)}."


def _single_hosts(analysis: Analysis, summary: Summary) -> str:
    if analysis.hosts is None:
        return ""
    hosts: dict[Verdict, list[object]] = {}
    for single in analysis.hosts.summaries:
        if (single.group.key[1:], single.config, single.suite) == (summary.group.key, summary.config, summary.suite):
            hosts.setdefault(single.finding.verdict, []).append(single.group.key[0])
    verdicts = [f"{verdict} on {listing(names, 3)}" for verdict, names in hosts.items()]
    return f"Each host's own verdict is {'; '.join(verdicts)}." if verdicts else ""


def _chance_across_hosts(analysis: Analysis) -> str:
    tested = [result for result in analysis.headline_results if result.finding.is_firm]
    groups = {result.group for result in tested}
    flagged = {result.group for result in tested if result.finding.verdict.is_change}
    if len({sample.host for group in groups for sample in group.samples}) < 2 or len(groups) < 2 or not flagged:
        return ""
    return (
        f"A change shows on {len(flagged)} of {len(groups)} hosts or drives. Each is judged by itself, so chance "
        f"alone would flag about {len(groups) * analysis.thresholds.alpha:.2g} of them."
    )


def how_much_more(findings: Findings, summary: Summary) -> str:
    """What an undecided summary rules out, and what would settle it."""
    finding, way = summary.finding, findings.sample_size(summary)
    noun = "hosts" if finding.basis is Basis.HOSTS else "boots a side"
    if findings.analysis.in_one_boot(summary):
        noun = "blocks"
    ruled_out = f"A loss of more than {1 - finding.ci_low:.0%} is unlikely." if 0.5 < finding.ci_low < 0.995 else ""
    if way.is_second_best:
        remedy = (
            f"With this much noise, {way.units} {noun} would show a loss of {way.loss:.0%}. "
            "A smaller one needs a quieter machine or longer repeats."
        )
    else:
        goal = "a change of this size" if way.is_as_seen else f"a loss of {phrases.percent(way.loss)}"
        time = "" if math.isnan(way.seconds) else f" ({show_duration(way.seconds)})"
        remedy = f"It takes about {way.units} {noun}{time} to show {goal}."
    return joined(ruled_out, remedy, separator=" ")


def full_name(analysis: Analysis, result: Result) -> str:
    """A result's workload, with its config and group where the comparison has several."""
    name = result.worst.label if isinstance(result, Summary) and len(result.rows) == 1 else result.label
    if len(analysis.configs) > 2:
        name += f" under {result.config}"
    if result.group.label and (len(analysis.groups) > 1 or analysis.hosts):
        name += f" on {result.group.label}"
    return name


def total_of_screening(findings: Findings) -> str:
    """With one boot a config, the total comes from the fit across all of them."""
    analysis, totals, lines = findings.analysis, findings.totals, []
    for total in totals:
        finding, response = total.finding, total.response
        where = f" on {response.group.label}" if len({one.response.group for one in totals}) > 1 else ""
        line = (
            f"Together, {causes.all_mitigations(findings)} change performance{where} by "
            f"{show_change(finding.ratio)} over {counted(len(response.members), 'workload')} "
            f"({phrases.percent(analysis.thresholds.confidence)} interval "
            f"{phrases.interval(finding.ci_low, finding.ci_high)}, "
            f"from a fit across {counted(finding.estimate.n_config, 'boot')}), which is {finding.verdict}."
        )
        if Provenance.of(response.group, response.members).emulated:
            line += " The machine was emulated, so this says nothing about hardware."
        lines.append(phrases.without_serials(analysis, line))
    return "\n".join(lines)
