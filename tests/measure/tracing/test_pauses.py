import pytest

from spectrebench._measure.tracing.following import Access
from spectrebench._measure.tracing.pauses import Delay, clocks

DELAY = Delay(within=10e-6, between=40e-6)


def microseconds(spans, other_calls=()):
    accesses = [Access(began / 1e6, ended / 1e6, "write", None, False) for began, ended in spans]
    call_times = sorted(time / 1e6 for time in (*other_calls, *(began for began, _ in spans)))
    return list(clocks(accesses, call_times, DELAY))


@pytest.mark.parametrize(
    ("spans", "other_calls", "expected"),
    [
        ([(0, 500), (540, 900), (940, 950)], [], [0, 0, 0]),  # back to back
        ([(0, 500), (1540, 1600)], [], [0, 1000]),
        ([(0, 500), (1640, 1700)], [540, 590], [0, 1000]),  # each call between them was delayed too
        ([(0, 10), (30, 40), (100, 110)], [], [0, 0, 0]),  # a delay that wavers adds up to no pause
        ([(0, 5000), (1000, 1100), (5140, 5200)], [], [0, 0, 100]),  # two threads at once
    ],
)
def test_straces_delay_and_the_requests_themselves_are_no_pause(spans, other_calls, expected):
    assert microseconds(spans, other_calls) == expected


def test_a_delay_that_was_overrated_does_not_eat_a_later_pause():
    burst = [(20 * number, 20 * number + 10) for number in range(10_000)]
    assert microseconds([*burst, (1_200_000, 1_200_010)])[-1] > 990_000
