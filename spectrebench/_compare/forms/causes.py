"""Which mitigation is responsible, in words and as a table."""

import itertools

from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.causes.effects import Effects
from spectrebench._compare.causes.follow_up import FollowUp
from spectrebench._compare.findings import Blame, Findings
from spectrebench._compare.forms import tables
from spectrebench._compare.view import phrases
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_change
from spectrebench._model.words import counted, in_words, joined, listing

_MOST_NAMED = 3


def not_additive(effects: Effects) -> str:
    if not effects.not_additive:
        return ""
    return (
        f"The costs do not add up in {listing((response.label for response in effects.not_additive), 3)}: "
        "what one mitigation costs there depends on the others."
    )


def _cost(effect: Effect) -> str:
    finding = effect.finding
    return f"{effect.name} ({show_change(finding.ratio)}, interval {phrases.interval(finding.ci_low, finding.ci_high)})"


def all_mitigations(findings: Findings) -> str:
    names = findings.mitigations
    return in_words(names) if len(names) <= _MOST_NAMED else f"all {len(names)} mitigations"


def in_short(findings: Findings) -> str:
    """Without the costs' own figures, which are averages over other configs than the answer's."""
    if not (blame := findings.blame):
        return ""
    parts = []
    if blame.costly:
        verb = "comes" if blame.costly[0].finding.is_firm else "seems to come"
        parts.append(f"The cost {verb} from {in_words(effect.name for effect in blame.costly)}.")
    return joined(*parts, _gains(blame), separator=" ")


def _gains(blame: Blame) -> str:
    back = " back" if blame.costly else ""
    where = f" on {blame.gains[0].response.group.label}" if blame.has_several_groups and blame.gains else ""
    wins = (
        f"{one.name} {'wins' if one.finding.is_firm else 'seems to win'} {show_change(one.finding.ratio)[1:]}{back}"
        for one in blame.gains
    )
    return f"Over all tests, {in_words(wins)}{where}." if blame.gains else ""


def responsible(findings: Findings) -> str:
    """Which factors cost, as sentences. Empty where the measurements name none."""
    effects, blame, parts = findings.effects, findings.blame, []
    if not (effects and blame):
        return ""
    if blame.costly:
        worst = blame.costly[0]
        verb = "comes" if worst.finding.is_firm else "seems to come"
        where = f" on {worst.response.group.label}" if blame.has_several_groups else ""
        parts.append(f"The cost{where} {verb} from {' and '.join(map(_cost, blame.costly))}.")
    if blame.in_workloads:
        lead = "Single workloads also show" if blame.costly else "Only single workloads show"
        names = (f"{name} in {counted(count, 'workload')}" for name, count in blame.in_workloads.items())
        parts.append(f"{lead} a cost: {listing(names)}.")
    if blame.gains:
        parts.append(_gains(blame))
    if not parts:
        parts.append(f"None of {listing(blame.others, 12)} shows a cost beyond chance.")
    elif blame.others:
        parts.append(f"No cost was shown for {listing(blame.others, 12)}.")
    return joined(*parts, not_additive(effects), separator=" ")


def next_experiment(plan: FollowUp | None) -> str:
    """The plan that would settle what is still open, as a sentence. Empty where nothing is."""
    if plan is None:
        return ""
    questions = [
        plan.undecided and f"whether {listing(plan.undecided)} cost{'s' if len(plan.undecided) == 1 else ''} anything",
        plan.interacting and f"how {listing(plan.interacting)} interact",
    ]
    goal = f"To settle {' and '.join(filter(None, questions))}"  # type: ignore[arg-type]
    if not plan.can_be_planned:
        return f"{goal}, measure {plan.blocks} boots of each combination of {in_words(plan.factors)}."
    return f"{goal}, run the plan that `{command(plan)}` prints on the measured machine."


def command(plan: FollowUp) -> str:
    if plan.is_per_process:
        return f"spectrebench plan no-reboot --blocks {plan.blocks}"
    return f"spectrebench plan factorial --factors {','.join(plan.factors)} --blocks {plan.blocks}"


def shown_effects(effects: Effects, workloads: bool) -> list[Effect]:
    """By group: each effect on the geometric mean, and with `workloads`, wherever it is a change."""
    places = list(dict.fromkeys(effect.response.group for effect in effects.effects))
    shown = (one for one in effects.effects if one.response.is_summary or (workloads and one.finding.verdict.is_change))
    return sorted(
        shown,
        key=lambda one: (
            places.index(one.response.group),
            not one.response.is_summary,
            " x " in one.name,
            one.finding.ratio,
        ),
    )


def short_tables(findings: Findings) -> list[TextTable]:
    """Each factor's effect on the geometric means."""
    found = []
    effects = shown_effects(findings.effects, workloads=False) if findings.effects else []
    for (group, mean), same in itertools.groupby(
        sorted(effects, key=lambda one: (one.response.group.label, one.response.label)),
        key=lambda one: (one.response.group, one.response.label),
    ):
        shown = list(same)
        title = joined(f"Each factor, on against off, in the {mean}", group.label, separator=" on ")
        rows = [[effect.name, *tables.short_cells(effect.finding)] for effect in shown]
        header, footnote = (
            ["factor", *tables.short_header(findings.analysis)],
            tables.footnote([one.finding for one in shown]),
        )
        found.append(TextTable(header, rows, phrases.without_serials(findings.analysis, title), footnote))
    return found


def effect_tables(effects: Effects, workloads: bool = False) -> list[TextTable]:
    """A table for each group."""
    found = []
    for group, same in itertools.groupby(shown_effects(effects, workloads), key=lambda one: one.response.group):
        shown = list(same)
        rows = [[effect.name, effect.response.label, *tables.finding_cells(effect.finding)] for effect in shown]
        title = joined("Each factor, on against off", group.label, separator=", on ")
        if any(series.emulated for series in group.series):
            title += " (emulated, not hardware)"
        footnote = tables.footnote([effect.finding for effect in shown])
        found.append(TextTable(("factor", "in", *tables.FINDING_HEADER), rows, title, footnote))
    return found
