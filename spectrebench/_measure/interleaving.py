"""Measuring several configs that are up at the same time, one measurement at a time."""

import random
from collections.abc import Iterator, Sequence
from typing import TypeVar

Side = TypeVar("Side")


def balanced_orders(sides: Sequence[Side], seed: str) -> Iterator[list[Side]]:
    """Endless orders of the sides, in which each takes each place equally often.

    They come in Latin squares: every rotation of one random order, in a random sequence.
    """
    chance = random.Random(seed)
    while True:
        order = chance.sample(sides, len(sides))
        for shift in chance.sample(range(len(sides)), len(sides)):
            yield order[shift:] + order[:shift]
