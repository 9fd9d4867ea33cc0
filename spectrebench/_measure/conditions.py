"""Caveats about the conditions of a run. They are stored with its measurements."""

from collections.abc import Iterator
from typing import NamedTuple

from spectrebench._system.state import State, lasting
from spectrebench._targets.base import Target
from spectrebench._targets.load import Load


def at_the_start(state: State, target: Target, is_quick: bool) -> Iterator[str]:
    if is_quick:
        yield "This is a smoke run: it shows that the suite works, and is too short for figures to rely on."
    if state.virtualised and not state.emulated and not target.notes:
        yield "Measured inside a virtual machine: its host's own mitigations stay on, and cannot be seen from here."


def at_the_end(load: Load, target: Target) -> Iterator[str]:
    """The warnings about a machine's load when a run ends.

    `load` is from the start.
    """
    final_load = target.load()
    if load.is_busy and final_load.is_busy:
        yield "The machine was busy with other work, which adds noise and can hide or exaggerate a cost."
    if final_load.lost_time_since(load):
        yield "Over 3% of the CPU time was stolen by the hypervisor for other guests, which adds noise."


class StateChange(NamedTuple):
    text: str
    #: Whether no repeat can be said to belong to either state. A line that is only worded anew does not do that.
    voids_the_run: bool


def state_change(before: State, after: State) -> StateChange | None:
    if not (changes := lasting(before.diff(after))):
        return None
    listed = "; ".join(f"{name} went from {was!r} to {now!r}" for name, (was, now) in changes.items())
    reworded = {
        name for name, line in before.vulnerabilities.items() if line.status == after.vulnerabilities[name].status
    }
    return StateChange(f"The machine's state changed during a run: {listed}.", not changes.keys() <= reworded)
