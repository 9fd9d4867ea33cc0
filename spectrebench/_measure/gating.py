"""The gate that measuring can be asked to decide."""

from spectrebench._compare.judging.gate import check_tolerance
from spectrebench._model.errors import InputError, Option


def gates_tolerance(fail_on: str | None, tolerance: float) -> float | None:
    """The tolerance, where there is a gate. It is checked now, and not after the measuring."""
    if fail_on not in (None, "slower"):
        raise InputError(Option("fail_on"), f" takes only slower, and not {fail_on!r}.")
    check_tolerance(tolerance)
    return tolerance if fail_on else None
