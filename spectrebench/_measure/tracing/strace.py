"""Running a program under strace, and reading the system calls in its log."""

import os
import re
import signal
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FORKS = ("clone", "clone3", "fork", "vfork")
# With -s0 no data is printed. With -xx every path is in hexadecimal, so none can hold a comma or a bracket.
_FLAGS = ("-f", "--seccomp-bpf", "-qq", "-ttt", "-T", "-y", "-s0", "-xx", "-e", "signal=none")
_LINE = re.compile(r"(\d+) +(\d+\.\d+) (?:<\.\.\. \w+ resumed>)?(.*)")
_CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+|0x\w+)(\S*).* <(\d+\.\d+)>")
_UNFINISHED = " <unfinished ...>"
_SECONDS_TO_END = 5


class Call(NamedTuple):
    """A system call that returned."""

    process: int
    began: float
    seconds: float
    name: str
    arguments: list[str]
    #: Negative where it failed.
    result: int
    #: Where the result is a descriptor, the path of its file.
    result_path: str


def run(command: Sequence[str], calls: Iterable[str], log: Path) -> int:
    """Run a command with its children, and return its exit status. Ctrl-C ends the command, and keeps the log."""
    # A question mark lets a call be absent from this architecture.
    chosen = ",".join(f"?{name}" for name in (*calls, *FORKS))
    with subprocess.Popen(["strace", *_FLAGS, "-e", f"trace={chosen}", "-o", log, "--", *command]) as strace:
        try:
            strace.wait()
        except KeyboardInterrupt:
            _end_traced_processes(strace)
    return strace.returncode


def _end_traced_processes(strace: "subprocess.Popen[bytes]") -> None:
    """strace itself is left to end last, since without it its processes' calls would fail."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            strace.wait(_SECONDS_TO_END)
            return
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nTracerPid:\t{strace.pid}\n".encode() in status.read_bytes():
                    os.kill(int(status.parent.name), number)


def path_in(argument: str) -> str:
    """The path in a string, or beside a descriptor. Empty where there is none."""
    return os.fsdecode(bytes.fromhex("".join(re.findall(r"\\x(\w\w)", argument))))


def read_calls(lines: Iterable[str]) -> Iterator[Call]:
    """The calls in the order in which they returned, but a child's never before the fork that made it."""
    known: set[int] = set()
    early: dict[int, list[Call]] = {}

    def released(call: Call) -> Iterator[Call]:
        yield call
        if call.name in FORKS and call.result > 0:
            known.add(call.result)
            for waiting in early.pop(call.result, []):
                yield from released(waiting)

    for call in _whole_calls(lines):
        known = known or {call.process}
        if call.process in known:
            yield from released(call)
        else:
            early.setdefault(call.process, []).append(call)
    while early:  # their parent was killed within its fork
        for call in early.pop(next(iter(early))):
            yield from released(call)


def _whole_calls(lines: Iterable[str]) -> Iterator[Call]:
    """strace prints a call in two halves where another process comes between."""
    first_halves: dict[str, tuple[str, str]] = {}
    for line in filter(None, map(_LINE.match, lines)):
        process, time, text = line.groups()
        began, first_half = first_halves.pop(process, (time, ""))
        if text.endswith(_UNFINISHED):
            first_halves[process] = time, text.removesuffix(_UNFINISHED)
        elif call := _CALL.fullmatch(first_half + text):
            name, arguments, result, annotation, seconds = call.groups()
            listed = [argument.strip() for argument in arguments.split(",")]
            yield Call(int(process), float(began), float(seconds), name, listed, int(result, 0), path_in(annotation))
