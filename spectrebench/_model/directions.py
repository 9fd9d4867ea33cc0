"""What a test's name says of whether higher is better, and what a user's flag may settle."""

import re
from collections.abc import Iterable
from functools import lru_cache

from spectrebench._model.errors import InputError, Option, UnknownDirectionError
from spectrebench._model.words import listing

_MOST_NAMED = 100
# `time` must end the name or lead on to what is timed, since Time Spy is a score.
_OF_A_COST = re.compile(
    r"\b((?<!\blow )latenc(y|ies)|[cs]?lat|rtt|delay|jitter|duration|elapsed"
    r"|(?<!\bper )(milli|micro|nano)?seconds|[mnu]secs?"
    r"|(?<!\breal )(?<!\bup )(run)?times?(?= (to|per|in|taken|for|of|avg|mean|median|min|max|p\d+)\b|$))\b"
)
_OF_A_SPEED = re.compile(r"\b(throughput|bandwidth|iops|ops|tps|qps|rps|fps|per (s|sec|second|min|minute))\b")
# These can go either way, so a name that has one is no evidence of a cost.
_OF_EITHER = re.compile(r"\b(score|points|index|rate|count|battery)\b")


@lru_cache(maxsize=4096)
def direction_in_name(name: str) -> bool | None:
    """Whether higher is better, from a word such as latency. None where its words do not say, or disagree."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:300]).lower()))
    is_a_cost, is_a_speed = bool(_OF_A_COST.search(words)), bool(_OF_A_SPEED.search(words))
    if is_a_cost == is_a_speed or (is_a_cost and _OF_EITHER.search(words)):
        return None
    return is_a_speed


def unknown_direction(tests: Iterable[object]) -> UnknownDirectionError:
    return UnknownDirectionError(
        f"Cannot tell whether higher is better for {listing((repr(str(test)) for test in tests), _MOST_NAMED)}. "
        'Give each a unit, or write "(lower is better)" or "(higher is better)" after its name. '
        "Where they all go one way, pass "
    )


def refuse_contrary_flag(higher_is_better: bool | None, directions: Iterable[object]) -> None:
    """A flag settles only what is unknown. One that no test follows was meant to overrule, and must not pass unseen."""
    if higher_is_better is not None and higher_is_better not in set(directions):
        wanted, known = ("higher", "lower") if higher_is_better else ("lower", "higher")
        raise InputError(
            Option("higher_is_better", higher_is_better),
            f" contradicts every test: by its unit or its name, {known} is better for each. Leave it out. To overrule "
            f'a test on purpose, write "({wanted} is better)" after its name, or add a column higher_is_better.',
        )
