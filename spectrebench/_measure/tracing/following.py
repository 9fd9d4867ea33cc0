"""From system calls to requests. strace prints no offset for a plain read or write, so each descriptor is followed."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spectrebench._measure.tracing import strace
from spectrebench._measure.tracing.files import File, FileTree
from spectrebench._measure.tracing.strace import Call, path_in

# For each call that moves data: its action, and which arguments are its descriptor and, if it has one, its offset.
_TRANSFERS: dict[str, list[tuple[str, int, int | None]]] = {
    **{name: [("read", 0, None)] for name in ("read", "readv")},
    **{name: [("write", 0, None)] for name in ("write", "writev")},
    **{name: [("read", 0, 3)] for name in ("pread64", "preadv", "preadv2")},
    **{name: [("write", 0, 3)] for name in ("pwrite64", "pwritev", "pwritev2")},
    **{name: [("read", 0, 1), ("write", 2, 3)] for name in ("copy_file_range", "splice")},
    "sendfile": [("read", 1, 2), ("write", 0, None)],
}
_QUEUES = {"io_uring_setup": "io_uring", "io_setup": "the kernel's asynchronous I/O (libaio)"}
# What nearly every program maps as it starts.
_NOT_DATA = re.compile(r".*(\.so(\.[\d.]+)?|\.mo|/ld\.so\.cache|/(locale|gconv)/.*)")


@dataclass
class OpenFile:
    """What a descriptor stands for. A duplicate and a child share it, with its position."""

    file: File
    flags: str
    position: int = 0


@dataclass
class _Process:
    folder: str
    descriptors: dict[int, OpenFile | None] = field(default_factory=dict)


class Access(NamedTuple):
    """A read, a write or a flush."""

    began: float
    ended: float
    action: str
    file: File
    is_direct: bool
    offset: int = 0
    length: int = 0
    #: Whether the offset counts from where the file ended before the program ran.
    is_appended: bool = False


class Follower:
    """Takes a program's calls in turn, and gathers its accesses to regular files."""

    def __init__(self) -> None:
        self.accesses: list[Access] = []
        #: The ways of queueing I/O that it used, whose requests strace cannot see.
        self.queues: set[str] = set()
        self._tree = FileTree()
        self._processes: dict[int, _Process] = {}
        self._mapped: set[str] = set()
        self._executed: set[str] = set()
        self._unflushed: dict[tuple[File, bool], None] = {}
        steps: dict[tuple[str, ...], Callable[[Call, _Process], None]] = {
            tuple(_TRANSFERS): self._transfer,
            ("open", "openat", "openat2", "creat"): self._open,
            ("dup", "dup2", "dup3"): self._duplicate,
            ("fcntl",): self._control,
            ("lseek",): self._seek,
            ("fsync", "fdatasync"): self._flush,
            ("sync", "syncfs"): self._flush_all,
            ("rename", "renameat", "renameat2"): lambda *both: self._tree.rename(*_paths(*both)),
            ("link", "linkat"): lambda *both: self._tree.link(*_paths(*both)),
            ("unlink", "unlinkat"): lambda *both: self._tree.remove(*_paths(*both)),
            ("mknod", "mknodat"): lambda *both: self._tree.make_special(*_paths(*both)),
            ("chdir", "fchdir"): _change_folder,
            ("mmap",): self._map,
            tuple(_QUEUES): lambda call, _: self.queues.add(_QUEUES[call.name]),
            strace.FORKS: self._fork,
        }
        #: What to do with each call that matters.
        self.steps = {name: step for names, step in steps.items() for name in names}

    @property
    def mapped_data(self) -> list[str]:
        """The files that it mapped, without libraries and locales."""
        return sorted(path for path in self._mapped - self._executed if not _NOT_DATA.fullmatch(path))

    def follow(self, call: Call) -> None:
        if call.process not in self._processes:
            self._processes[call.process] = _Process(str(Path.cwd()))
        if call.result >= 0 and call.name in self.steps:
            self.steps[call.name](call, self._processes[call.process])

    def _fork(self, call: Call, parent: _Process) -> None:
        is_a_thread = any("CLONE_FILES" in argument for argument in call.arguments)
        self._processes[call.result] = parent if is_a_thread else _Process(parent.folder, dict(parent.descriptors))

    def _opened(self, path: str, flags: str) -> OpenFile | None:
        file = self._tree.open(path, flags)
        return OpenFile(file, flags) if file else None

    def _open(self, call: Call, process: _Process) -> None:
        flags = "O_CREAT|O_TRUNC" if call.name == "creat" else "|".join(re.findall(r"O_[A-Z]+", str(call.arguments)))
        process.descriptors[call.result] = self._opened(call.result_path, flags)

    def _behind(self, argument: str, process: _Process) -> OpenFile | None:
        """The open file behind a descriptor."""
        descriptor, _, annotation = argument.partition("<")
        if not annotation.startswith(r"\x2f"):  # no path, as for a pipe that took the number of a closed file
            return None
        if int(descriptor) not in process.descriptors:
            # It was inherited, as with `> log`, and all that inherit it write at its end.
            process.descriptors[int(descriptor)] = self._opened(path_in(annotation), "O_APPEND|O_CREAT")
        return process.descriptors[int(descriptor)]

    def _duplicate(self, call: Call, process: _Process) -> None:
        process.descriptors[call.result] = self._behind(call.arguments[0], process)

    def _control(self, call: Call, process: _Process) -> None:
        if call.arguments[1].startswith("F_DUPFD"):
            self._duplicate(call, process)
        elif call.arguments[1] == "F_SETFL" and (opened := self._behind(call.arguments[0], process)):
            opened.flags = f"{re.sub('O_APPEND|O_DIRECT', '', opened.flags)}|{call.arguments[2]}"

    def _seek(self, call: Call, process: _Process) -> None:
        if opened := self._behind(call.arguments[0], process):
            opened.position = call.result

    def _transfer(self, call: Call, process: _Process) -> None:
        for action, descriptor_at, offset_at in _TRANSFERS[call.name] if call.result else ():
            if opened := self._behind(call.arguments[descriptor_at], process):
                # NULL and -1 both mean the descriptor's own position.
                given = re.match(r"\[?(\d+)", call.arguments[offset_at]) if offset_at else None
                offset = int(given[1]) if given else opened.position
                opened.position += 0 if given else call.result
                access = _access(call, action, opened)._replace(offset=offset, length=call.result)
                if action == "write":
                    self._write(access, f"{opened.flags}|{call.arguments[-1]}")
                else:
                    self.accesses.append(access)

    def _write(self, access: Access, flags: str) -> None:
        file = access.file
        if "_APPEND" in flags:
            access = access._replace(offset=file.written_end if file.began_empty else file.appended, is_appended=True)
            file.appended += access.length
        file.written_end = max(file.written_end, access.offset + access.length)
        self.accesses.append(access)
        self._unflushed[file, access.is_direct] = None
        if synchronous := re.search(r"_(D?)SYNC", flags):
            flush = "datasync" if synchronous[1] else "sync"
            self.accesses.append(Access(access.began, access.ended, flush, file, access.is_direct))

    def _flush(self, call: Call, process: _Process) -> None:
        if opened := self._behind(call.arguments[0], process):
            self.accesses.append(access := _access(call, "sync" if call.name == "fsync" else "datasync", opened))
            self._unflushed.pop((access.file, access.is_direct), None)

    def _flush_all(self, call: Call, _: _Process) -> None:
        self.accesses += [Access(call.began, call.began + call.seconds, "sync", *one) for one in self._unflushed]
        self._unflushed = {}

    def _map(self, call: Call, process: _Process) -> None:
        if self._behind(call.arguments[4], process):
            (self._executed if "PROT_EXEC" in call.arguments[2] else self._mapped).add(path_in(call.arguments[4]))


def _access(call: Call, action: str, opened: OpenFile) -> Access:
    return Access(call.began, call.began + call.seconds, action, opened.file, "O_DIRECT" in opened.flags)


def _paths(call: Call, process: _Process) -> list[str]:
    """The paths that a call names. Each starts at the descriptor before it, or else at the process's folder."""
    paths = []
    for before, argument in zip(["", *call.arguments], call.arguments, strict=False):
        if argument.startswith('"'):
            folder = path_in(before) if "<" in before else process.folder
            path = Path(folder, path_in(argument))
            paths.append(str(Path(os.path.realpath(path.parent), path.name)))
    return paths


def _change_folder(call: Call, process: _Process) -> None:
    process.folder = os.path.realpath(Path(process.folder, path_in(call.arguments[0])))
