"""Where a store lives, and how its files are named and replaced."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from spectrebench._errors import StoreError
from spectrebench._text import PathLike

_STAMP = "%Y%m%dT%H%M%SZ"
_RUN_FILE = re.compile(r"(\d{8}T\d{6}Z)-([0-9a-f]+)\.([\w-]+)\.([\w-]+)\.([\w-]+)\.parquet")


def run_id(started: datetime, tag: str | None = None) -> str:
    return f"{stamp(started)}-{tag or secrets.token_hex(6)}"


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime(_STAMP)


def slug(name: object) -> str:
    return re.sub(r"[^a-z0-9]+", "-", str(name or "").lower())[:40].strip("-") or "none"


@dataclass(frozen=True)
class RunName:
    """What a file's name tells, so that a filter need not open the file."""

    started: str
    tag: str
    host: str
    config: str
    suite: str

    @classmethod
    def parse(cls, name: str) -> "RunName | None":
        match = _RUN_FILE.fullmatch(name)
        return cls(*match.groups()) if match else None


def run_file(run: str, host: object, config: object, suite: object) -> str:
    return f"{run}.{slug(host)}.{slug(config)}.{slug(suite)}.parquet"


def is_uri(location: PathLike) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]+://", str(location)))


class Store:
    def __init__(self, location: PathLike) -> None:
        # A URI can carry keys, which must stay out of messages.
        self.name = re.sub(r"(?<=://)[^?]*@|\?.*", "", str(location)) if is_uri(location) else str(location)
        try:
            if is_uri(location):
                self.filesystem, self.root = fs.FileSystem.from_uri(str(location))
            else:
                self.filesystem = fs.LocalFileSystem()
                self.root = Path(location).expanduser().absolute().as_posix()
        except (pa.ArrowException, OSError) as error:
            cause = str(error).replace(str(location), self.name)
            raise StoreError(f"Cannot open the store {self.name}: {cause}") from None
        self.local = isinstance(self.filesystem, fs.LocalFileSystem)

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    @contextmanager
    def failing_as(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot {action} the store {self.name}: {error.strerror or error}. "
                "Check its path, its permissions and the free space."
            ) from error

    def exists(self) -> bool:
        with self.failing_as("read"):
            return bool(self.filesystem.get_file_info(self.root).type == fs.FileType.Directory)

    def run_files(self) -> list[str]:
        with self.failing_as("read"):
            entries = self.filesystem.get_file_info(fs.FileSelector(self.root, allow_not_found=True))
        names = (entry.base_name for entry in entries if entry.is_file)
        return sorted(name for name in names if name.endswith(".parquet") and name[0] not in "_.")

    def check_writable(self) -> None:
        """Fail now, not after the first measurement."""
        name = f"_partial-{secrets.token_hex(6)}"
        self.write(name, b"")
        with self.failing_as("write to"):
            self.filesystem.delete_file(self.path(name))

    def write(self, name: str, data: bytes) -> None:
        """Make `name` hold `data`, wholly or not at all."""
        with self.failing_as("write to"):
            if self.local:
                self._replace_on_disk(Path(self.path(name)), data)
            elif self.filesystem.type_name in ("s3", "gcs"):  # an object appears whole when it is closed
                self._upload(self.path(name), data)
            else:
                partial = self.path(f"_partial-{secrets.token_hex(6)}")
                self.filesystem.create_dir(self.path(name).rpartition("/")[0])
                self._upload(partial, data)
                self.filesystem.move(partial, self.path(name))

    def _upload(self, path: str, data: bytes) -> None:
        with self.filesystem.open_output_stream(path, compression=None) as stream:
            stream.write(data)

    def _replace_on_disk(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"_partial-{secrets.token_hex(6)}")
        try:
            with partial.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        with suppress(OSError):  # Windows cannot open a folder
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
