"""A curve that only falls or only rises, and how far it errs on points that it has not seen."""

import math

import numpy as np

from spectrebench._model.arrays import Floats

#: The share of unseen points that a range should hold.
COVERAGE = 0.85


def predict(x: Floats, y: Floats, at: float, increasing: bool) -> float:
    """The isotonic regression of `y` on `x`, with straight lines between its points and level beyond its ends."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(x)
    return float(np.interp(at, x[order], isotonic_regression(y[order], increasing=increasing).x))


def leave_one_out_errors(x: Floats, y: Floats, increasing: bool) -> Floats:
    """For each point, how far the curve through all the others misses it."""
    return np.abs(y - [predict(np.delete(x, left), np.delete(y, left), x[left], increasing) for left in range(len(x))])


def errors_of_the_mean(y: Floats) -> Floats:
    """The same for simply guessing the others' mean."""
    return np.asarray(np.abs(y - (y.sum() - y) / (len(y) - 1)))


def half_width(errors: Floats) -> float:
    """The jackknife's quantile: a new point falls within it `COVERAGE` of the time, if it is like the others."""
    rank = min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors))
    return float(np.sort(errors)[rank - 1])
