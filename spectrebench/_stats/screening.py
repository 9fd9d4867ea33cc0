"""Plackett-Burman designs, by Paley's construction.

Design libraries build their 16 and 24 runs by doubling a smaller design. In those, an interaction of two factors
can fall wholly on a third, which is then blamed. Paley's designs of 12 runs or more spread it thinly over all.
"""

import numpy as np

from spectrebench._model.arrays import Bools

#: One more than a prime that leaves 3 when divided by 4.
RUN_COUNTS = (4, 8, 12, 20, 24, 32, 44, 48, 60)


def plackett_burman(runs: int) -> Bools:
    """Run x factor, for one factor fewer than `runs`. Every column is balanced, and any two are orthogonal."""
    prime = runs - 1
    first_row = np.isin(np.arange(prime), np.arange(prime) ** 2 % prime)
    return np.array([*(np.roll(first_row, shift) for shift in range(prime)), np.zeros(prime, bool)])
