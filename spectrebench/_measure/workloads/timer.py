"""The timer for commands. It runs on the measured machine, so the way there is not counted."""

import re
import shlex
from importlib.resources import files
from typing import NamedTuple

from spectrebench._measure.workloads.command_keys import CommandSpec
from spectrebench._measure.workloads.driver import Launch
from spectrebench._model.errors import CommandError
from spectrebench._targets.system_calls import perl_numbers

#: The file in a run's folder that holds `program()`.
FILE = ".timer"
_REPORT = re.compile(r"\nspectrebench_times: (\S+) (\S+) (\S+)\n")
# A runtime's helper threads, and the start of a program, make for some slack.
_WAITS, _IS_PARALLEL = 0.85, 4 / 3


class Times(NamedTuple):
    """The times of one run of a command, in seconds."""

    clock: float
    cpu: float
    #: How many of its threads could run, on average and weighed by their CPU time. Only a watched run counts them.
    runnable: float

    @property
    def why_not_one_busy_thread(self) -> str | None:
        """Why its CPU time does not stand for its time by the clock."""
        if self.runnable < _WAITS:
            return f"it waits for {1 - self.runnable:.0%} of its time, which CPU time leaves out"
        if self.runnable > _IS_PARALLEL:
            return f"it runs {self.runnable:.1f} threads at once, and one CPU would change how they behave"
        return None


def program() -> bytes:
    return perl_numbers("clock_gettime", "wait4").encode() + files(__package__).joinpath("timer.pl").read_bytes()


def timed(folder: str, spec: CommandSpec, launch: Launch, *mode: str) -> str:
    """The script that times a workload's command. timer.pl lists the modes."""
    discards_output = not spec.keep_output and "watched" not in mode
    arguments = [launch.command or spec.command, launch.input, str(spec.min_seconds), str(int(discards_output))]
    words = [*launch.prefix, "perl", f"{folder}/{FILE}", *arguments, *(mode or ["alone"])]
    return f"PERL_BADLANG=0 exec {shlex.join(words)}"


def split_off(output: str) -> tuple[str, Times]:
    """The command's own output, and its times."""
    if not (reports := list(_REPORT.finditer(output))):
        raise CommandError("the command ended its timer.")
    return output[: reports[-1].start()] + output[reports[-1].end() :], Times(*map(float, reports[-1].groups()))
