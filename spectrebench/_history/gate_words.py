"""What the nightly gate says."""

from collections.abc import Iterator

from spectrebench._history import words
from spectrebench._history.gate import Judged, Tonight
from spectrebench._history.recent_loss import DAYS_TO_BE_THE_LEVEL, FEWEST_NIGHTS
from spectrebench._history.timelines import Histories
from spectrebench._model.units import show_change
from spectrebench._model.words import listing


def obstacles(histories: Histories, tonight: Tonight) -> Iterator[str]:
    """Why the gate cannot pass, where nothing is slower."""
    yield from words.unaccounted_for(histories)
    for timeline, step in tonight.failed:
        yield f"{words.full_name(timeline, step.series)} has no figure tonight, since {step.finding.reason}."
    if tonight.is_too_short and not tonight.failed:
        yield f"The history is too short to judge: no test that ran tonight has {FEWEST_NIGHTS} earlier nights."


def verdict(histories: Histories, tonight: Tonight) -> str:
    """The gate's answer, where it trips or passes. Empty where it cannot tell."""
    if tonight.slower:
        losses = sorted(tonight.slower, key=lambda one: one.step.finding.ratio)
        return (
            f"The nightly gate trips on {listing(map(_loss, losses), 3)}. A loss is the new level once it is "
            f"{DAYS_TO_BE_THE_LEVEL} days old, or once you accept it."
        )
    if any(obstacles(histories, tonight)):
        return ""
    if not tonight.judged:
        return "The nightly gate passes, since the accepted level begins tonight."
    first, week = (_span([getattr(one, name) for one in tonight.judged]) for name in ("seen_tonight", "seen_in_a_week"))
    looks_slower = any(step.finding.verdict.is_loss for _, step in histories.tonight)
    return (
        f"The nightly gate passes{', since it asks for more evidence than that' if looks_slower else ''}. It would "
        f"probably have seen a loss of {first} on its first night, or one of {week} after a week."
    )


def _loss(judged: Judged) -> str:
    name = words.full_name(judged.timeline, judged.step.series)
    since = words.day(judged.timeline, judged.change.time)
    return f"{name} ({show_change(judged.step.finding.ratio)} since {since})"


def _span(losses: list[float]) -> str:
    """From the quietest test to the noisiest."""
    return " to ".join(dict.fromkeys(f"{loss:.0%}" for loss in (min(losses), max(losses))))
