"""Writing to a drive until its speed is steady, after SNIA's performance test specification for SSDs."""

import time
from dataclasses import dataclass
from typing import Any

from spectrebench._formats import fio_json
from spectrebench._measure.workloads.driver import Driver
from spectrebench._measure.workloads.fio_programs import FioJob, fio_program
from spectrebench._model.units import show_duration, show_size

#: The most seconds that it writes for, unless the user says otherwise.
USUAL_LIMIT, QUICK_LIMIT = 1800, 15
# A cache that is not yet full is steady too, so the window is long. It grows with the limit.
_WINDOWS_IN_THE_LIMIT, _SHORTEST_WINDOW = 6, 3
# SNIA's bound on how far the best straight line through the window may rise or fall, in per cent of the mean.
_MOST_DRIFT = 10
# Enough requests in flight to keep a fast drive busy, whatever they cost the CPU.
_RANDOM = {"rw": "randwrite", "bs": "4k", "iodepth": 32, "numjobs": 4, "norandommap": 1, "randrepeat": 0}
_SEQUENTIAL = {"rw": "write", "bs": "128k", "iodepth": 32}
_GRACE_SECONDS = 600


@dataclass(frozen=True)
class Preconditioning:
    limit: int
    #: Whether the tests write at random, which slows a drive further than writing in order does.
    is_random: bool

    @property
    def window(self) -> int:
        """The seconds for which the speed must hold."""
        return max(self.limit // _WINDOWS_IN_THE_LIMIT, _SHORTEST_WINDOW)

    @property
    def warning(self) -> str:
        return (
            f"Preconditioning writes flat out for up to {show_duration(self.limit)}, each time the suite is prepared. "
            f"That is up to {show_size(self.limit * 2**30)} for each GiB/s that the drive manages, and it wears an SSD."
        )

    def run(self, driver: Driver[Any], test_file: FioJob) -> bool:
        """Write over the test file once more, and then until fio finds the speed steady. Returns whether it did."""
        shared = {**test_file, "refill_buffers": 1, "group_reporting": 1, "allow_file_create": 0}
        began = time.monotonic()
        self._write(driver, {**shared, **_SEQUENTIAL, "runtime": self.limit})
        seconds_left = int(self.limit - (time.monotonic() - began))
        if seconds_left < self.window:
            return False
        until_steady = {
            "time_based": 1,
            "runtime": seconds_left,
            "steadystate": f"bw_slope:{_MOST_DRIFT / self.window:.6f}%",
            "steadystate_duration": self.window,
        }
        report = self._write(driver, {**shared, **(_RANDOM if self.is_random else _SEQUENTIAL), **until_steady})
        return bool(report["steadystate"]["attained"])

    def _write(self, driver: Driver[Any], job: FioJob) -> fio_json.Json:
        result = driver.target.run(fio_program([job]), driver.folder, self.limit + _GRACE_SECONDS)
        result.check("Preconditioning with fio")
        return dict(fio_json.documents(result.stderr + result.stdout)[0]["jobs"][0])

    def note(self, is_steady: bool, size: int, capacity: int) -> str:
        """What to say of its end. `size` is how much of the drive it wrote to."""
        share = min(size / max(capacity, 1), 1)
        if is_steady:
            outcome = f"Preconditioning ended when the speed had been steady for {show_duration(self.window)}."
        else:
            outcome = f"Preconditioning reached no steady speed within its limit of {show_duration(self.limit)}."
        covered = f"It covered {show_size(size)}, which is {_per_cent(share)} of the drive."
        caveat = " A steady file is not SNIA's steady drive: a full drive can be slower." if share < 0.99 else ""
        return f"{outcome} {covered}{caveat}"


def _per_cent(share: float) -> str:
    return f"{100 * share:.3g}%" if share >= 1e-4 else "under 0.01%"
