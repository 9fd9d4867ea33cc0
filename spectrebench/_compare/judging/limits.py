"""What keeps a contrast from a verdict, or from a firm one, whatever its figures say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from spectrebench._compare.judging.likeness import DifferenceKind, varied_by_the_plan, what_differs
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.verdicts import Reason
from spectrebench._stats.inference import Estimate


@dataclass(frozen=True)
class Limit:
    #: Why there is no verdict, and why a verdict is only provisional.
    bar: Reason | None = None
    doubt: Reason | None = None
    #: The columns and parameters that differ between the sides, where that is why.
    differing: tuple[str, ...] = ()

    def on(self, estimate: Estimate) -> Estimate:
        if self.bar:
            return replace(estimate.without_ratio(self.bar), differing=self.differing)
        return replace(estimate, doubt=self.doubt, differing=self.differing) if self.doubt else estimate

    @classmethod
    def of_all(cls, limits: Sequence["Limit"]) -> "Limit":
        """The limit on a mean: the gravest of its members'."""
        barred = [limit for limit in limits if limit.bar]
        doubted = [limit for limit in limits if limit.doubt]
        if not (grave := barred or doubted):
            return cls()
        first = next((limit for limit in grave if limit.differing), grave[0])
        return replace(first, differing=tuple(dict.fromkeys(name for limit in grave for name in limit.differing)))


def limits_of(group: Group, configs: Iterable[int]) -> list[Limit]:
    """For each series of a group, the limit on a contrast of these configs."""
    codes = list(configs)
    names = [group.config_names.get(code) for code in codes]
    failed = {
        group.series[index].label for code in codes for index in group.mostly_failed_under(code) if group.primary[index]
    }
    survivors = [group.usable_under(code) for code in codes]
    kexec = Limit(doubt=Reason.KEXEC) if group.has_leftover(codes) else Limit()
    vary = group.vary | varied_by_the_plan([sample for sample in group.samples if str(sample.config) in names])
    limits = []
    for index, series in enumerate(group.series):
        sides = [side for name in names if (side := series.described_by(name))]
        differing = what_differs(sides, vary) if len(sides) > 1 else {}
        if unlike := tuple(name for name, kind in differing.items() if kind is DifferenceKind.QUANTITY):
            limits.append(Limit(bar=Reason.UNLIKE, differing=unlike))
        elif failed and series.label in failed and all(usable[index] for usable in survivors):
            limits.append(Limit(bar=Reason.MOSTLY_FAILED))
        elif series.is_held_rate:
            limits.append(Limit(bar=Reason.FIXED_RATE))
        elif differing:
            limits.append(Limit(doubt=Reason.OTHER_SETTING, differing=tuple(differing)))
        else:
            limits.append(kexec)
    return limits
