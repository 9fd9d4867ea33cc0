"""Reading the files that users bring, and writing the ones that they ask for."""

import glob
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spectrebench._model.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
#: It stands near the start of each report and chart that we write.
OUTPUT_SIGNATURE = "Made by spectrebench"
MAX_FILE_BYTES = 256 * 2**20
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    file = local_path(path)
    try:
        if file.stat().st_size <= limit:
            with file.open("rb") as stream:
                data = stream.read(limit + 1)  # a pipe reports no size
            if len(data) <= limit:
                return data
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    raise InputError(f"{path} is larger than the limit of {limit // 2**20} MiB. Split it, or pass a part.")


def decode(data: bytes) -> str:
    """A file's text, without the colours, padding and special spaces that copying brings."""
    from bs4 import UnicodeDammit

    if not data:  # of which the library would complain on the standard error
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    plain = _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
    return "\n".join(line.rstrip(" ") for line in plain.splitlines())


def local_path(path: PathLike) -> Path:
    """`path` with a leading `~` expanded. Unlike pathlib, this lets `~$book.xlsx` be a file's name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def each_of(paths: Paths) -> list[PathLike]:
    """One path or several, as a list."""
    return [paths] if isinstance(paths, str) or not isinstance(paths, Iterable) else list(paths)


def expanded(path: Path) -> list[Path]:
    """Neither Python nor a shell of Windows expands * and ?. Brackets are common in names, and stay as they are."""
    if os.path.lexists(path) or not re.search(r"[*?]", str(path)):
        return [path]
    if not (matches := glob.glob(str(path).replace("[", "[[]"), recursive=True)):  # noqa: PTH207
        raise InputError(f"No file matches {path}. Check the path.")
    return sorted(map(Path, matches))


def is_our_own_output(status: os.stat_result) -> bool:
    """Whether a file is where this process's standard output or its errors go."""
    with suppress(OSError):  # a program with no console has neither
        return any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))
    return False


def replace_atomically(path: Path, data: bytes) -> None:
    """Make `path` hold `data`, wholly or not at all, even through a power cut."""
    partial = path.with_name(f"_partial-{secrets.token_hex(6)}")
    try:
        with partial.open("wb") as stream:
            with suppress(FileNotFoundError):  # a private file stays private
                shutil.copymode(path, partial)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        for _ in range(20):  # on Windows, a virus scanner or a reader can hold either file for a moment
            with suppress(PermissionError):
                partial.replace(path)
                break
            time.sleep(0.1)
        else:
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(OSError):  # Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def check_output(path: PathLike, signature: bytes) -> Path:
    """Raises unless it can be written, and is new or an earlier one of ours, with `signature` near its start."""
    file = local_path(path)
    with _reporting_on(path):
        if file.exists():
            with file.open("rb") as existing:
                if signature not in existing.read(4096):
                    raise InputError(f"{path} exists and spectrebench did not write it. Choose another name.")
        tempfile.TemporaryFile(dir=file.resolve().parent).close()
    return file


def write_output(path: PathLike, data: bytes, signature: bytes) -> Path:
    file = check_output(path, signature)
    with _reporting_on(path):
        replace_atomically(file.resolve(), data)
    return file


@contextmanager
def _reporting_on(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
