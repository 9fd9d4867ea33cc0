"""Where some processes spend their CPU time, with no root and no perf.

Each thread that runs is stopped for a moment. The kernel then shows its program counter in /proc, to an ancestor.
"""

import os
import random
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spectrebench._measure.workloads import timer

KERNEL = "[kernel]"
_CODE = re.compile(r"^(\w+)-(\w+) ..(.). \S+ \S+ \S+ *(.*)", re.MULTILINE)
_MEAN_PAUSE, _LONGEST_STOP = 0.002, 0.2


class Sample(NamedTuple):
    #: A path, `KERNEL`, or another name for code that is in no file.
    file: str
    address: int = 0
    #: Where that file's first byte is in memory.
    base: int = 0


@dataclass
class Profile:
    samples: list[Sample] = field(default_factory=list)
    #: Every file whose code was mapped, in the order in which they were seen.
    files: dict[str, None] = field(default_factory=dict)
    is_allowed: bool = True

    def watch(self, is_ours: Callable[[int], bool], has_ended: Callable[[], bool]) -> None:
        while not has_ended():
            for process in _commands_processes(is_ours):
                with suppress(FileNotFoundError, ProcessLookupError):  # it has ended
                    self._look_at(process)
            time.sleep(random.uniform(0, 2 * _MEAN_PAUSE))  # unevenly, so as not to keep step with a loop

    def _look_at(self, process: Path) -> None:
        try:
            running = [task for task in process.glob("task/*") if re.search(rb"\) R ", (task / "stat").read_bytes())]
            if running and self.is_allowed:
                self._sample(process, running)
            else:
                self._read_map(process)
        except PermissionError:
            self.is_allowed = bool(self.samples)

    def _sample(self, process: Path, tasks: list[Path]) -> None:
        os.kill(int(process.name), signal.SIGSTOP)
        try:
            registers = list(filter(None, map(_registers_once_stopped, tasks)))
            mappings = self._read_map(process)
        finally:
            os.kill(int(process.name), signal.SIGCONT)
        for call, *_, counter in registers:
            address = int(counter, 16)
            holding = [Sample(file, address, base) for span, file, base in mappings if address in span]
            self.samples += holding if call == "-1" else [Sample(KERNEL)]

    def _read_map(self, process: Path) -> list[tuple[range, str, int]]:
        """Each stretch of code, with its file and that file's base."""
        bases: dict[str, int] = {}
        code = []
        for start, end, mode, name in _CODE.findall(os.fsdecode((process / "maps").read_bytes())):
            file = name.removesuffix(" (deleted)").replace("\\012", "\n")
            base = bases.setdefault(file, int(start, 16))
            if mode == "x":
                code.append((range(int(start, 16), int(end, 16)), file, base))
        self.files |= dict.fromkeys(file for _, file, _ in code if file.startswith("/"))
        return code


def _commands_processes(is_ours: Callable[[int], bool]) -> Iterator[Path]:
    """Our processes, without the timer and what starts it, all of which have it on their command line."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if is_ours(int(process.name)) and f"/{timer.FILE}".encode() not in (process / "cmdline").read_bytes():
                yield process


def _registers_once_stopped(task: Path) -> list[str]:
    """The system call that a thread is in, or -1, and last its program counter. Empty where it does not stop."""
    deadline = time.monotonic() + _LONGEST_STOP
    while (words := (task / "syscall").read_text().split()) == ["running"]:
        if time.monotonic() > deadline:
            return []
        time.sleep(0.0001)
    return words
