"""This machine, under Windows. It has no shell, and runs single programs."""

import os
import re
import shutil
import stat
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import filelock

from spectrebench._model.errors import InputError, Option
from spectrebench._system.state import State
from spectrebench._targets import win32, windows_state
from spectrebench._targets.base import Completed, Program, Target, timed_out
from spectrebench._targets.disks import Disk
from spectrebench._targets.load import Load

# A folder with this file in it is ours. It is locked for as long as the folder is in use.
_MARK = ".spectrebench-test-folder"
# It waits for our end of its pipe to close, however we end. A program that is being ended still holds its files.
_REMOVER = """import os, shutil, sys, time
sys.stdin.read()
for _ in range(60):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.exists(sys.argv[1]): break
    time.sleep(0.5)"""


def _needs_linux() -> InputError:
    return InputError("This needs a Unix shell, and so Linux. On Windows, only suites of the tool fio run.")


class WindowsTarget(Target):
    has_our_files, has_shell, fio_engine = True, False, "windowsaio"

    def __init__(self) -> None:
        self.emulated = win32.is_wine()
        self.notes = ("Emulated by Wine: these figures say nothing about Windows or hardware.",) * self.emulated

    def execute(self, script: str, timeout: float | None = None) -> Completed:
        raise _needs_linux()

    def write(self, path: str, content: bytes | Path) -> None:
        raise _needs_linux()

    def cleaning_up(self, script: str) -> AbstractContextManager[None]:
        raise _needs_linux()

    def probe(self) -> State:
        return windows_state.read()

    def require(self, programs: Mapping[str, str]) -> None:
        for name in (name for name in programs if not shutil.which(name)):
            raise InputError(f"{name} is not installed, or not on the PATH. Install it, and open a new terminal.")

    def run(self, program: Program, folder: str, timeout: float | None = None) -> Completed:
        name, *arguments = program.arguments
        command, pipe = [os.path.abspath(shutil.which(name) or name), *arguments], subprocess.PIPE  # noqa: PTH100
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder or None) as process:
            try:
                # It gets its input, and so starts its work, only once it is tied to us.
                with win32.tied_to_us(process):
                    stdout, stderr = process.communicate(program.input.encode(), timeout)
            except subprocess.TimeoutExpired:
                raise timed_out(timeout) from None
            finally:
                process.kill()
        return Completed.from_bytes(process.returncode, stdout.replace(b"\r\n", b"\n"), stderr.replace(b"\r\n", b"\n"))

    def read(self, folder: str, name: str) -> str:
        file = Path(folder, name)
        return file.read_text(encoding="ascii", errors="replace") if file.exists() else ""

    def capacity(self, disk: Disk) -> int:
        return shutil.disk_usage(disk.path).total

    def disk(self, path: str) -> Disk:
        if re.match(r"[\\/]{2}(\.[\\/]|\?[\\/](?![a-z]:[\\/]))", path, re.IGNORECASE):
            raise InputError(f"{path} is a raw device, which can be tested only on Linux. Pass a folder on it.")
        if not (folder := Path(path).resolve()).is_dir():
            raise InputError(f"{path} is not a folder. Create it, or choose another ", Option("directory"), ".")
        attributes = getattr(folder.stat(), "st_file_attributes", 0)
        if attributes & (stat.FILE_ATTRIBUTE_COMPRESSED | stat.FILE_ATTRIBUTE_ENCRYPTED):
            raise InputError(f"{path} is compressed or encrypted, so a cache would be measured. Choose another folder.")
        filesystem, serial, descriptor = win32.volume(str(folder))
        device = drive_name(descriptor) or f"{filesystem} {serial:08X}"
        return Disk(str(folder), filesystem, device, shutil.disk_usage(folder).free)

    def load(self) -> Load:
        before = win32.cpu_ticks()
        time.sleep(0.2)
        idle, every = (now - earlier for now, earlier in zip(win32.cpu_ticks(), before, strict=True))
        cpus = os.cpu_count() or 1
        return Load(cpus, round(cpus * (1 - idle / every)) if every else 0, wanted_ticks=0, stolen_ticks=0)

    @contextmanager
    def scratch(self, parent: str) -> Iterator[str]:
        _remove_abandoned(Path(parent))
        try:
            folder = tempfile.mkdtemp(prefix="spectrebench-", dir=parent)
        except OSError as error:
            raise InputError(
                f"Cannot create a test folder in {parent}: {error.strerror}. Choose a writable ",
                Option("directory"),
                ".",
            ) from error
        remover, quiet = [sys.executable, "-I", "-c", _REMOVER, folder], subprocess.DEVNULL
        with (
            subprocess.Popen(remover, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, creationflags=win32.DETACHED),
            filelock.FileLock(Path(folder, f"{_MARK}.lock")),
        ):
            Path(folder, _MARK).touch()
            yield folder


def _remove_abandoned(parent: Path) -> None:
    """What a power cut or a restart left."""
    for mark in parent.glob(f"spectrebench-*/{_MARK}"):
        with suppress(OSError):  # which filelock's Timeout is
            with filelock.FileLock(f"{mark}.lock", timeout=0):
                pass
            shutil.rmtree(mark.parent)


def drive_name(descriptor: bytes) -> str:
    """The vendor, model and serial number in a STORAGE_DEVICE_DESCRIPTOR. Each is a string at an offset, or at 0."""
    if len(descriptor) < 28:
        return ""
    vendor, model, _revision, serial = struct.unpack_from("<4I", descriptor, 12)
    texts = (descriptor[at:].partition(b"\0")[0].decode("ascii", "replace") for at in (vendor, model, serial) if at)
    return " ".join(" ".join(texts).split())
