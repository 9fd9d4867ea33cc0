"""Traces of real programs, as `record` writes them and as they are replayed.

fio's log has no room for comments, so each file's name says all that a replay must know of it.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from spectrebench._measure.workloads import traces
from spectrebench._measure.workloads.traces import IoRequest
from spectrebench._model.errors import InputError
from spectrebench._model.files import decode, read_bytes

#: The name of a file that the log adds and never opens. It tells a recording from one of fio's own logs.
SIGNATURE = "recorded-by-spectrebench"
_FILE_NAME = re.compile(r"(old|new)\d{1,9}(-direct)?")
_PIECE = 2**20


def file_name(number: int, is_new: bool, is_direct: bool) -> str:
    """`is_new` says that the program made the file, and `is_direct` that it went round the page cache."""
    return f"{'new' if is_new else 'old'}{number}{'-direct' if is_direct else ''}"


def is_direct(request: IoRequest) -> bool:
    return request.file.endswith("-direct")


def as_text(requests: list[IoRequest]) -> str:
    return traces.iolog(requests).replace("\n", f"\n0 {SIGNATURE} add\n", 1)


def is_recording(path: Path) -> bool:
    return SIGNATURE in decode(read_bytes(path))[:4096].lower()


def read(path: Path) -> list[IoRequest]:
    """A recording's requests, from time 0.

    A new file counts as old where the program read more than it wrote, as after it wrote through a mapping.
    """
    requests = [request._replace(file=request.file.lower()) for request in traces.read_log(path)]
    written: dict[str, int] = {}
    must_exist = set()
    for _, action, offset, length, file in requests:
        if not _FILE_NAME.fullmatch(file):  # the replay creates a file of this name
            raise InputError(f"{path} names the file {file[:80]!r}, which no recording does. Record it again.")
        if action == "write":
            written[file] = max(written.get(file, 0), offset + length)
        elif offset + length > written.get(file, 0) or file not in written:
            must_exist.add(file)
    names = {file: f"old-{file}" for file in must_exist if file.startswith("new")}
    start = requests[0].microsecond
    return [one._replace(microsecond=one.microsecond - start, file=names.get(one.file, one.file)) for one in requests]


def filling(requests: list[IoRequest]) -> list[IoRequest]:
    """The writes that make the files that were there before the program.

    Only the pieces that it touched are written, so a few reads of a vast database need little room.
    """
    return list(_pieces([request for request in requests if request.file.startswith("old")]))


def footprint(requests: list[IoRequest]) -> int:
    """The room that a replay takes."""
    return sum(piece.length for piece in _pieces(requests))


def _pieces(requests: list[IoRequest]) -> Iterator[IoRequest]:
    touched: dict[str, set[int]] = {}
    sizes: dict[str, int] = {}
    for _, _, offset, length, file in requests:
        end = offset + max(length, 1)
        touched.setdefault(file, set()).update(range(offset // _PIECE * _PIECE, end, _PIECE))
        sizes[file] = max(sizes.get(file, 0), end)
    for file, starts in touched.items():
        yield from (IoRequest(0, "write", start, min(_PIECE, sizes[file] - start), file) for start in sorted(starts))
