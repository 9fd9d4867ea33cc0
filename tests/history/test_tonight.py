import numpy as np
import pytest

from spectrebench._history.tonight import Schedule

NIGHTLY = np.arange(10) * 24.0


def test_a_night_spans_three_quarters_of_the_recent_interval():
    once_hourly = np.concatenate([np.arange(-100.0, 0), NIGHTLY])
    assert Schedule.of([once_hourly, NIGHTLY + 2]).after == [218 - 18, 194 - 18, 170 - 18, 146 - 18]


@pytest.mark.parametrize(("last", "is_tonight"), [(216, True), (199, True), (198, False)])
def test_what_ran_tonight(last, is_tonight):
    assert Schedule.of([NIGHTLY]).ran_tonight(np.array([0, 1, last])) == is_tonight


@pytest.mark.parametrize(
    ("times", "is_expected"),
    [([144, 168, 192], True), ([127, 151, 198], True), ([126, 168, 192], False), ([168, 192, 216], False)],
)
def test_what_ran_on_each_of_the_three_nights_before_is_expected(times, is_expected):
    assert Schedule.of([NIGHTLY]).is_expected(np.array(times)) == is_expected


def test_a_young_history_expects_what_ran_on_every_night_that_it_has():
    assert Schedule.of([NIGHTLY[:2]]).is_expected(NIGHTLY[:1])
    first_night = Schedule.of([NIGHTLY[:1], NIGHTLY[:1] + 5])
    assert first_night.ran_tonight(NIGHTLY[:1]) and not first_night.is_expected(NIGHTLY[:1])
    assert Schedule.of([np.array([0, 6, 24.0]), *[NIGHTLY[:2]] * 3]).after == [6, -12]
