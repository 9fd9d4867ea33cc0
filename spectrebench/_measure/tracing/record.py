"""`record`: a real program's file I/O, as a trace."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from spectrebench._measure.tracing import pauses, strace
from spectrebench._measure.tracing.files import File
from spectrebench._measure.tracing.following import Access, Follower
from spectrebench._measure.workloads import recorded_traces
from spectrebench._measure.workloads.traces import MAX_REQUEST, IoRequest
from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import PathLike, check_output, write_output
from spectrebench._model.words import counted, listing

_MOST_ACCESSES = 1_000_000


def record(command: str | Sequence[str], output: PathLike) -> Path:
    """Record the reads, writes and flushes of a program and its children, for `run` to replay as its `trace`.

    The trace keeps no data, no path and no command line. It takes strace, and no root.

    Parameters
    ----------
    command : str or sequence of str
        A shell command, or a program with its arguments. Ctrl-C ends it, and keeps what was recorded.
    output : path
        The trace. An earlier recording of that name is replaced, and any other file is not.

    Returns
    -------
    pathlib.Path
        The trace, which is a fio log of version 3.

    Examples
    --------
    >>> import tempfile
    >>> import spectrebench as sb
    >>> folder = tempfile.mkdtemp()
    >>> sb.record(f"head -c 1M /dev/zero > {folder}/zeros", f"{folder}/zeros.trace").name
    'zeros.trace'
    """
    arguments = ["/bin/sh", "-c", command] if isinstance(command, str) else [str(word) for word in command]
    _check(arguments)
    check_output(output, recorded_traces.SIGNATURE.encode())
    follower = Follower()
    with tempfile.TemporaryDirectory(prefix="spectrebench-") as private:  # strace's own log holds the paths
        log = Path(private, "log")
        delay = pauses.measure_delay(log)
        status = strace.run(arguments, follower.steps, log)
        call_times = _follow(log, follower)
    used = {(access.file, access.is_direct) for access in follower.accesses if access.length}
    accesses = [access for access in follower.accesses if (access.file, access.is_direct) in used]
    accesses.sort(key=lambda access: access.began)
    _say_what_is_missing(follower, status)
    if not accesses:
        raise InputError("The command read and wrote no regular file, so there is nothing to replay.")
    requests = _requests(accesses, pauses.clocks(accesses, call_times, delay))
    return write_output(output, recorded_traces.as_text(list(requests)).encode(), recorded_traces.SIGNATURE.encode())


def _check(arguments: list[str]) -> None:
    if not sys.platform.startswith("linux"):
        raise InputError("Recording a program needs Linux, and strace.")
    if not shutil.which("strace"):
        raise InputError(
            "strace is not installed. Install the package strace (on Debian and Ubuntu: apt install strace)."
        )
    if not arguments:
        raise InputError("There is no command to record. Give a program with its arguments.")
    if not shutil.which(arguments[0]):
        raise InputError(f"There is no program {arguments[0]!r}. For a pipe or a redirection, record sh -c 'COMMAND'.")


def _follow(log: Path, follower: Follower) -> list[float]:
    """Give each call of the log to `follower`. Returns when they began, in order."""
    call_times = []
    with log.open(encoding="ascii", errors="replace") as lines:
        for call in strace.read_calls(lines):
            if len(follower.accesses) >= _MOST_ACCESSES:
                warn(f"The trace holds only the first {_MOST_ACCESSES:,} requests, which is the limit.")
                break
            follower.follow(call)
            call_times.append(call.began)
    return sorted(call_times)


def _say_what_is_missing(follower: Follower, status: int) -> None:
    if status:
        how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        warn(f"The command {how}. The trace holds what it did until then.")
    for queue in sorted(follower.queues):
        warn(f"The program used {queue}. strace cannot see those requests, so the trace lacks them.")
    if mapped := follower.mapped_data:
        warn(
            f"The program mapped {counted(len(mapped), 'file')} of data into memory: "
            f"{listing((Path(path).name for path in mapped), 3)}. strace cannot see what is read or written that way, "
            "so the trace lacks it."
        )


def _requests(accesses: list[Access], clocks: Iterator[int]) -> Iterator[IoRequest]:
    """Files are numbered as they are first used. One that is used both with the cache and without counts as two."""
    names: dict[tuple[File, bool], str] = {}
    sizes_before = {file: file.size_before for file in {access.file for access in accesses if access.is_appended}}
    for access, clock in zip(accesses, clocks, strict=True):
        if (key := (access.file, access.is_direct)) not in names:
            names[key] = recorded_traces.file_name(len(names) + 1, access.file.is_new, access.is_direct)
        offset = access.offset + (sizes_before[access.file] if access.is_appended else 0)
        # A copy within the kernel can move more at once than a replay has a buffer for.
        for done in range(0, max(access.length, 1), MAX_REQUEST):
            yield IoRequest(clock, access.action, offset + done, min(access.length - done, MAX_REQUEST), names[key])
