"""A fall in speed as a warning. It is apart from the others so that `run` can say it without loading them."""

from collections.abc import Callable

from spectrebench._compare.caveats.falls import SpeedFell
from spectrebench._model.words import listing


def fall_in_words(fall: SpeedFell, name_of_config: Callable[[str], str], name_of_test: Callable[[str], str]) -> str:
    tests = listing((f"{name_of_test(test)} (by {loss:.0%})" for test, loss in fall.losses.items()), 3)
    when = "during most repeats" if fall.is_within_repeats else "from the first repeat to the last"
    return (
        f"Under {name_of_config(fall.config)}, the speed fell {when} of {tests}. A full cache or a hot drive does "
        "that, and it can pass for a mitigation's cost. `plots.over_time` shows it, and `precondition` waits for a "
        "steady drive."
    )
