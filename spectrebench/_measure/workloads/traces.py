"""I/O traces: generated from phases, or read from a user's fio log, and written for fio to replay."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from spectrebench._model.errors import Call, InputError, Option
from spectrebench._model.files import decode, read_bytes
from spectrebench._model.validation import Count, Size, Strict

HEADER = "fio version 3 iolog"
_ALIGNMENT = 4096
MAX_REQUEST = 64 * 2**20
_MAX_SECONDS = 86400
_HOW_TO_RECORD = ("Make it with ", Call("record", "sb.record"), ", or with fio's write_iolog.")


class IoRequest(NamedTuple):
    microsecond: int
    action: str
    offset: int
    length: int
    file: str = "data"


class Phase(Strict):
    """A burst of like requests, and the pause after it."""

    rw: Literal["read", "write", "randread", "randwrite"]
    block_size: Size
    count: Count
    #: Milliseconds.
    idle: Annotated[float, Field(ge=0, le=60_000)] = 0
    sync: bool = False


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def generate(phases: list[Phase], seconds: float, size: int) -> list[IoRequest]:
    """The phases, over and over until their pauses add up to `seconds`. Always the same trace."""
    rounds = max(1, round(seconds * 1000 / max(sum(phase.idle for phase in phases), 10)))
    # random() is the one method whose sequence Python promises to keep.
    draw = random.Random(0).random
    requests = []
    clock = 0
    for phase in itertools.chain.from_iterable(itertools.repeat(phases, rounds)):
        offset = int(draw() * size)
        for _ in range(phase.count):
            offset = int(draw() * size) if phase.rw.startswith("rand") else offset + phase.block_size
            requests.append(IoRequest(clock, phase.rw.removeprefix("rand"), offset, phase.block_size))
        if phase.sync:
            requests.append(IoRequest(clock, "datasync", 0, 0))
        clock += round(phase.idle * 1000)
    return requests


def read_log(path: Path) -> list[IoRequest]:
    """The requests of a version 2 or 3 iolog."""
    requests = list(_replayable(path))
    if not any(request.length for request in requests):
        raise InputError(f"{path} holds no read or write. ", *_HOW_TO_RECORD)
    return requests


def end_to_end(requests: list[IoRequest]) -> list[IoRequest]:
    """The requests with their files laid end to end in one. Their names are dropped."""
    extents: dict[str, int] = {}
    for request in requests:
        extents[request.file] = max(extents.get(request.file, 0), _aligned(request.offset + request.length))
    starts = dict(zip(extents, itertools.accumulate(extents.values(), initial=0), strict=False))
    return [IoRequest(clock, action, starts[file] + offset, length) for clock, action, offset, length, file in requests]


def _log_lines(path: Path) -> tuple[bool, list[tuple[int, list[str]]]]:
    """Whether each line of a log starts with its time, and the lines below the header with their numbers."""
    lines = [(number, line.split()) for number, line in enumerate(decode(read_bytes(path)).splitlines(), 1)]
    lines = [line for line in lines if line[1]]
    header = " ".join(lines[0][1]).lower() if lines else ""
    if header not in ("fio version 2 iolog", "fio version 3 iolog"):
        raise InputError(f"{path} does not start with 'fio version 2 iolog' or 3. ", *_HOW_TO_RECORD)
    for number, words in lines[1:]:
        if " ".join(words).lower().startswith("fio version"):
            raise InputError(
                f"{path} holds a second recording, from line {number} on, since fio appends to an existing log. "
                "Keep one of them."
            )
    return "3" in header, lines[1:]


def _requests(path: Path) -> Iterator[tuple[int, IoRequest]]:
    """Each request of a log, with its line's number. A wait only moves the clock."""
    has_times, lines = _log_lines(path)
    clock = 0
    for number, words in lines:
        try:
            if has_times:
                clock, words = max(clock, int(words[0])), words[1:]
            if words[-1] in ("add", "open", "close"):
                continue
            *name, action, offset, length = words
            request = IoRequest(clock, action, int(offset), int(length), " ".join(name))
        except (ValueError, IndexError) as error:
            raise InputError(f"Line {number} of {path} is not 'file action offset length'.") from error
        if action == "wait":
            clock += request.offset
        else:
            yield number, request


def _replayable(path: Path) -> Iterator[IoRequest]:
    for number, request in _requests(path):
        clock, action, offset, length, file = request
        if action not in ("read", "write", "sync", "datasync"):
            raise InputError(f"Line {number} of {path} has the action {action!r}, which is not replayed. Remove it.")
        if min(offset, length) < 0 or length > MAX_REQUEST or clock > _MAX_SECONDS * 1e6:
            raise InputError(f"Line {number} of {path} is negative, over 64 MiB or over a day into the trace.")
        if "sync" in action:
            yield IoRequest(clock, action, 0, 0, file)
        elif length:
            yield request


def fitted(requests: list[IoRequest], size: int) -> list[IoRequest]:
    """The requests aligned for direct I/O and wrapped into a file of `size` bytes."""
    if max(request.length for request in requests) > size:
        raise InputError("A request in the trace is larger than the test file. Raise ", Option("size"), ".")
    start = requests[0].microsecond
    return [
        IoRequest(
            request.microsecond - start,
            request.action,
            min(request.offset % size // _ALIGNMENT * _ALIGNMENT, size - _aligned(request.length)),
            _aligned(request.length),
        )
        for request in requests
    ]


def iolog(requests: list[IoRequest]) -> str:
    """Version 3, because fio does not wait for version 2's pauses as its manual says.

    Each file is open only from its first request to its last, since a program can have thousands.
    """
    last_use = {request.file: position for position, request in enumerate(requests)}
    lines = [HEADER, *(f"0 {file} add" for file in last_use)]
    opened, stamp = set(), 0
    for position, (clock, action, offset, length, file) in enumerate(requests):
        if file not in opened:
            opened.add(file)
            lines.append(f"{stamp} {file} open")
        # fio takes time 0 for "no request yet", and would skip the pause that follows it.
        stamp = clock + 1
        lines.append(f"{stamp} {file} {action} {offset} {length}")
        if position == last_use[file]:
            lines.append(f"{stamp} {file} close")
    return "\n".join([*lines, ""])
