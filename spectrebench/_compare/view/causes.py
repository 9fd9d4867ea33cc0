"""What a table of effects leaves open, in words."""

from spectrebench._compare.causes.effects import Effects
from spectrebench._compare.causes.follow_up import FollowUp
from spectrebench._compare.view.names import Names
from spectrebench._model.words import in_words, joined, listing


def not_additive(effects: Effects, names: Names) -> str:
    """Where the costs do not simply multiply, as a sentence. Empty where they do."""
    if not effects.not_additive:
        return ""
    return (
        f"The costs do not add up in {names.tests((response.label for response in effects.not_additive), 3)}: "
        "what one mitigation costs there depends on the others."
    )


def next_experiment(plan: FollowUp | None, names: Names) -> str:
    """The plan that would settle what is still open, as a sentence. Empty where nothing is."""
    if plan is None:
        return ""
    undecided, interacting = (listing(map(names.text, factors)) for factors in (plan.undecided, plan.interacting))
    costs = "costs" if len(plan.undecided) == 1 else "cost"
    questions = [undecided and f"whether {undecided} {costs} anything", interacting and f"how {interacting} interact"]
    goal = f"To settle {joined(*questions, separator=' and ')}"
    if not plan.can_be_planned:
        return f"{goal}, measure {plan.blocks} boots of each combination of {in_words(map(names.text, plan.factors))}."
    design = "no-reboot" if plan.is_per_process else f"factorial --factors {','.join(plan.factors)}"
    return (
        f"{goal}, run the plan that `spectrebench plan {design} --blocks {plan.blocks}` prints on the measured machine."
    )
