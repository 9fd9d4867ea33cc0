"""Text in from users' files, and wording out."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from spectrebench._errors import InputError

PathLike = str | os.PathLike[str]
MAX_FILE_BYTES = 256 * 2**20
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    file = Path(path).expanduser()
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
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if match is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    # Copied text brings a terminal's colours and padding, or a web page's spaces.
    plain = _COLOUR.sub("", str(match)).replace("\N{NO-BREAK SPACE}", " ")
    return "\n".join(line.rstrip(" ") for line in plain.splitlines())


def write_output(path: PathLike, data: bytes, signature: bytes) -> Path:
    """Write a file, replacing only an earlier one of ours: one with `signature` near its start."""
    file = Path(path).expanduser()
    try:
        if file.exists():
            with file.open("rb") as existing:
                if signature not in existing.read(4096):
                    raise InputError(f"{path} exists and spectrebench did not write it. Choose another name.")
        file.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return file


def listing(items: Iterable[object], most: int = 6) -> str:
    """Distinct items, comma-separated, with a count in place of a long tail."""
    names = list(dict.fromkeys(map(str, items)))
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
