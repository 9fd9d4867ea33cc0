"""All that a comparison's reader is told, decided once. Each part is worked out when it is first asked for."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from spectrebench._compare.answer.leading import Answer, choose
from spectrebench._compare.answer.sides import Sides, describe_sides
from spectrebench._compare.answer.work_results import WorkResult, lines_of_a_screening, lines_of_configs
from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.causes.design import find_design
from spectrebench._compare.causes.effects import Effects, find_effects
from spectrebench._compare.causes.follow_up import FollowUp, follow_up
from spectrebench._compare.causes.shares import Share, find_shares, total_costs
from spectrebench._compare.caveats.collecting import VOIDING, Caveat, IncompleteSummary, MeasuredApart, find_caveats
from spectrebench._compare.caveats.fairness import Fairness, SameState, examine
from spectrebench._compare.judging.precision import DetectableLoss, SampleSize, detectable_loss, sample_size
from spectrebench._compare.judging.results import Analysis, Summary
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.errors import InputError
from spectrebench._model.verdicts import Verdict
from spectrebench._system.catalogue import FEATURES
from spectrebench._system.compilers import BUILD_VARIABLES


@dataclass(frozen=True)
class Blame:
    """Which factors cost. With several groups, it speaks of the one that loses most."""

    #: Those that slow a summary, the worst first.
    costly: list[Effect]
    #: For each other factor that slows single workloads, how many.
    in_workloads: dict[str, int]
    #: Those for which no cost was shown.
    others: list[str]
    #: Those that make the same summary faster, such as PCID.
    gains: list[Effect]
    has_several_groups: bool


class NextStep(Enum):
    MEND_THE_COMPARISON = auto()
    MEASURE_ALIKE = auto()
    WEIGH_THE_BUILD = auto()
    WEIGH_THE_SWITCH = auto()
    SEE_WHAT_MAY_GO = auto()
    FIND_THE_CAUSE = auto()
    MEASURE_BOOTS = auto()
    MEASURE_MORE = auto()
    NOTHING_TO_GAIN = auto()


@dataclass(frozen=True)
class Findings:
    analysis: Analysis
    #: The store that the measurements came from, where they did.
    store: str | None = None

    def finished(self) -> "Findings":
        """With every part worked out, so that none will look at the measurements again."""
        for name, part in vars(Findings).items():
            if isinstance(part, cached_property):
                getattr(self, name)
        return self

    @cached_property
    def lines(self) -> list[WorkResult]:
        if self.effects and self.is_screening:
            return lines_of_a_screening(self.analysis, self.effects.design, self.mitigations, self.totals)
        return lines_of_configs(self.analysis)

    @cached_property
    def answer(self) -> Answer:
        return choose(self.analysis, self.lines, self.effects.design if self.effects else None)

    @cached_property
    def sides(self) -> Sides:
        return describe_sides(self.analysis, self.fairness.differences)

    @cached_property
    def mitigations(self) -> list[str]:
        """The factors, without the CPU's features, such as PCID, unless there are only those."""
        factors = self.effects.design.factors if self.effects else []
        return [name for name in factors if name.lower() not in {feature.name for feature in FEATURES}] or factors

    @cached_property
    def recommend_arguments(self) -> list[str]:
        """What makes `recommend` speak of the measured machine. Empty where its state is not in a store."""
        machines = [machine for machine in self.sides.machines if machine.flaws]
        if not (self.store and machines and self.answer.lead):
            return []
        hosts = self.answer.lead.group.series[self.answer.lead.members[0]].values("host")
        is_one_of_several = len(hosts) == 1 and len({machine.host for machine in self.sides.machines}) > 1
        return [self.store, "--baseline", self.analysis.baseline, *(["--host", *hosts] if is_one_of_several else [])]

    @cached_property
    def fairness(self) -> Fairness:
        return examine(self.analysis)

    @cached_property
    def caveats(self) -> list[tuple[Group, Caveat]]:
        found = find_caveats(self.analysis, self.fairness)
        if not self.is_screening:
            return found
        # A screening's configs follow each other in random order, and some repeat the baseline on purpose.
        # Their own summaries are not shown.
        return [
            (group, caveat)
            for group, caveat in found
            if not isinstance(caveat, MeasuredApart | SameState | IncompleteSummary)
        ]

    @property
    def voiding(self) -> list[tuple[Group, Caveat]]:
        """The caveats by which a difference may not be the mitigations' at all."""
        return [pair for pair in self.caveats if isinstance(pair[1], VOIDING)]

    @cached_property
    def effects(self) -> Effects | None:
        """The effects, where the measurements name two or more factors that can be told apart."""
        with suppress(InputError):
            if len((design := find_design(self.analysis, None)).factors) > 1:
                return find_effects(self.analysis, design)
        return None

    @cached_property
    def is_screening(self) -> bool:
        """Whether only the fit across configs is firm, so that a table for each config would only be noise."""
        configs_are_provisional = not any(summary.finding.is_firm for summary in self.analysis.summaries)
        return bool(
            self.effects and configs_are_provisional and any(one.finding.is_firm for one in self.effects.effects)
        )

    @cached_property
    def totals(self) -> list[Effect]:
        """What all mitigations cost together in each summary, the worst first."""
        found = total_costs(self.analysis, self.effects, self.mitigations) if self.effects else []
        return sorted((one for one in found if one.response.is_summary), key=lambda one: one.finding.ratio)

    @cached_property
    def shares(self) -> list[Share]:
        with suppress(InputError):
            # A feature's gain would make the others' shares exceed the whole.
            if self.effects and self.mitigations == self.effects.design.factors:
                return find_shares(self.analysis, self.effects.design)
        return []

    @cached_property
    def blame(self) -> Blame | None:
        return _blame(self.effects) if self.effects else None

    @cached_property
    def follow_up(self) -> FollowUp | None:
        return follow_up(self.analysis, self.effects) if self.effects else None

    @cached_property
    def reaches(self) -> list[DetectableLoss]:
        """For each summary that is firm and undecided, what more boots would show."""
        summaries = self.analysis.summaries
        return [
            detectable_loss(self.analysis, one)
            for one in summaries
            if one.finding.is_firm and not one.finding.verdict.is_decided
        ]

    def sample_size(self, summary: Summary) -> SampleSize:
        return sample_size(self.analysis, summary)

    @property
    def most_in_doubt(self) -> Summary | None:
        undecided = (line.summary for line in self.answer.lines if line.finding.verdict is Verdict.INCONCLUSIVE)
        return min(filter(None, undecided), key=lambda one: one.finding.ratio, default=None)

    @cached_property
    def next_step(self) -> NextStep:
        findings = [line.finding for line in self.lines] + [row.finding for row in self.analysis.primary_rows]
        if self.voiding or any(group.leftovers for group in self.analysis.groups):
            return NextStep.MEND_THE_COMPARISON
        if any(finding.estimate.differing for finding in findings):
            return NextStep.MEASURE_ALIKE
        if all(math.isnan(finding.ratio) for finding in findings):
            return NextStep.MEND_THE_COMPARISON
        if self.is_screening or (not self.answer.chances and any(one.verdict is Verdict.SLOWER for one in findings)):
            return self._after_a_loss
        if not all(finding.is_firm for finding in findings):
            return NextStep.MEASURE_BOOTS
        is_open = self.answer.chances or any(line.finding.verdict is Verdict.INCONCLUSIVE for line in self.lines)
        return NextStep.MEASURE_MORE if is_open else NextStep.NOTHING_TO_GAIN

    @property
    def _after_a_loss(self) -> NextStep:
        changes = {name for meaning in self.sides.meanings for name in meaning.changes}
        if changes and changes <= {f"env {name}" for name in BUILD_VARIABLES}:
            return NextStep.WEIGH_THE_BUILD
        if changes and all(name.startswith("process ") for name in changes):
            return NextStep.WEIGH_THE_SWITCH
        factors = {name for meaning in self.sides.meanings for name in meaning.factors}
        return (
            NextStep.SEE_WHAT_MAY_GO if self.effects or 1 in (len(changes), len(factors)) else NextStep.FIND_THE_CAUSE
        )


def _blame(effects: Effects) -> Blame:
    main = [effect for effect in effects.effects if effect.name in effects.design.factors]
    summaries = [effect for effect in main if effect.response.is_summary] or main
    losses = sorted((one for one in summaries if one.finding.verdict.is_loss), key=lambda one: one.finding.ratio)
    in_workloads = Counter(one.name for one in main if one.finding.verdict.is_loss and not one.response.is_summary)
    winning = [one for one in summaries if one.finding.verdict.is_change and not one.finding.verdict.is_loss]
    worst = [(one.response.group, one.response.label) for one in (losses or winning)[:1]]
    gains = [one for one in winning if (one.response.group, one.response.label) in worst]
    named = {one.name for one in (*losses, *gains)}
    return Blame(
        costly=[one for one in losses if (one.response.group, one.response.label) in worst],
        in_workloads={name: count for name, count in in_workloads.items() if name not in named},
        others=[name for name in effects.design.factors if name not in {*named, *in_workloads}],
        gains=gains,
        has_several_groups=len({one.response.group for one in summaries}) > 1,
    )
