"""Where a store lives, and how its files are read and replaced."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from spectrebench._model.errors import StoreError, StoreUnavailableError
from spectrebench._model.files import PathLike, local_path, replace_atomically

# The keys end at the last @, since a secret can hold any character. A key's name holds no ?, which begins the query.
_URI = re.compile(r"(?is)(?P<scheme>[a-z][a-z0-9+]+)://(?:(?P<keys>[^:?]*(?::.*)?)@)?(?P<path>[^?]*)(?P<query>.*)")
_REFUSAL = re.compile(r"ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE|NO_SUCH_BUCKET|HTTP status 40[0134]|[Pp]ermission")
_CONNECT_SECONDS, _STALL_SECONDS, _ATTEMPTS = 5, 10, 3


def is_uri(location: PathLike) -> bool:
    return bool(_URI.fullmatch(str(location)))


def name_of(location: PathLike) -> str:
    """A store's name for messages. A URI's keys and query can hold secrets, so they are left out."""
    uri = _URI.fullmatch(str(location))
    return f"{uri['scheme'].lower()}://{uri['path']}" if uri else str(location)


class Store:
    """A folder, or a place on any file system that pyarrow opens."""

    #: Each store that this process has opened, by its address. Measurements do not say which one they came from.
    opened: ClassVar[dict[str, "Store"]] = {}

    def __init__(self, location: PathLike) -> None:
        uri = _URI.fullmatch(str(location))
        self.name = name_of(location)
        try:
            self.filesystem, self.root = _open(uri) if uri else (fs.LocalFileSystem(), _absolute(location))
        except (pa.ArrowException, OSError) as error:
            cause = str(error)
            if uri:  # pyarrow quotes the URI
                cause = re.sub(r"(?s)(?<=://).*@", "", cause.replace(uri["query"], ""))
            raise StoreError(f"Cannot open the store {self.name}: {cause}") from None
        #: Tells stores apart, also those of one name on two servers.
        self.address = self.name + uri["query"] if uri else self.root
        self.local = isinstance(self.filesystem, fs.LocalFileSystem)
        self.opened[self.address] = self

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    @contextmanager
    def failing_as(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"Cannot {action} the store {self.name}: {str(error.strerror or error).rstrip('.')}."
            if self.local:
                raise StoreError(f"{problem} Check its path, its permissions and the free space.") from error
            if _REFUSAL.search(str(error)):
                raise StoreError(
                    f"{problem} Check the bucket, and that the keys may list, read, write and delete."
                ) from error
            raise StoreUnavailableError(f"{problem} Its server is down, busy or stalled. Try again later.") from error

    @contextmanager
    def _unless_gone(self, name: str) -> Iterator[None]:
        """Drop an error if another process has just taken the file away. On S3 that can give any error."""
        try:
            yield
        except OSError:
            if self.filesystem.get_file_info(self.path(name)).is_file:
                raise

    def exists(self) -> bool:
        with self.failing_as("read"):
            return bool(self.filesystem.get_file_info(self.root).type == fs.FileType.Directory)

    def files(self, folder: str = "", recursive: bool = False) -> list[str]:
        """The files' paths within `folder`, in order."""
        return sorted(self.sizes(folder, recursive))

    def sizes(self, folder: str = "", recursive: bool = False) -> dict[str, int]:
        """Each file's size in bytes, by its path within `folder`."""
        start = self.path(folder).rstrip("/") or "/"
        with self.failing_as("read"):
            entries = self.filesystem.get_file_info(fs.FileSelector(start, allow_not_found=True, recursive=recursive))
        return {entry.path[len(start) :].lstrip("/"): entry.size for entry in entries if entry.is_file}

    def check_writable(self) -> None:
        """Fail now, not after the first measurement."""
        name = f"_partial-{secrets.token_hex(6)}"
        self.write(name, b"")
        self.delete(name)

    def read(self, name: str) -> bytes | None:
        """A file's content, or None if it is gone."""
        with self.failing_as("read"), suppress(FileNotFoundError):
            if self.local:
                with open(self.path(name), "rb", buffering=0) as file:  # noqa: PTH123 (thousands of times)
                    return file.read()
            with self.filesystem.open_input_stream(self.path(name), compression=None) as file, self._unless_gone(name):
                return bytes(file.read())
        return None

    def write(self, name: str, data: bytes) -> None:
        """Make `name` hold `data`, wholly or not at all."""
        with self.failing_as("write to"):
            if self.local:
                Path(self.path(name)).parent.mkdir(parents=True, exist_ok=True)
                replace_atomically(Path(self.path(name)), data)
                return
            # pyarrow commits whatever an abandoned upload holds, even nothing. So it never goes to the real name.
            partial = self.path(f"_partial-{secrets.token_hex(6)}")
            if self.filesystem.type_name not in ("s3", "gcs"):
                self.filesystem.create_dir(self.path(name).rpartition("/")[0])
            with self.filesystem.open_output_stream(partial, compression=None) as stream:
                stream.write(data)
            self.filesystem.move(partial, self.path(name))

    def move(self, name: str, new_name: str) -> None:
        """Rename a file, unless another process has just done so."""
        with self.failing_as("write to"):
            if self.filesystem.type_name not in ("s3", "gcs"):
                self.filesystem.create_dir(self.path(new_name).rpartition("/")[0])
            with self._unless_gone(name):
                self.filesystem.move(self.path(name), self.path(new_name))

    def delete(self, name: str) -> None:
        with self.failing_as("delete from"), suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path(name))

    def delete_folder(self, name: str) -> None:
        with self.failing_as("delete from"), suppress(FileNotFoundError):
            self.filesystem.delete_dir(self.path(name))


def _absolute(folder: PathLike) -> str:
    return local_path(folder).absolute().as_posix()


def _open(uri: re.Match[str]) -> tuple[fs.FileSystem, str]:
    scheme = uri["scheme"].lower()
    if scheme != "s3":
        filesystem, root = fs.FileSystem.from_uri(scheme + uri[0][len(scheme) :])
        return filesystem, root
    # A URI cannot set time limits, so the file system is made again from the options that it gave.
    plain, root = fs.FileSystem.from_uri(f"s3://{uri['path']}{uri['query']}")
    _, (options,) = plain.__reduce__()
    if uri["keys"]:
        access_key, _, secret_key = uri["keys"].partition(":")
        options |= {"access_key": unquote(access_key), "secret_key": unquote(secret_key), "session_token": None}
    options |= {
        "connect_timeout": _CONNECT_SECONDS,
        "request_timeout": _STALL_SECONDS,
        "retry_strategy": fs.AwsStandardS3RetryStrategy(max_attempts=_ATTEMPTS),
    }
    return fs.S3FileSystem(**options), root
