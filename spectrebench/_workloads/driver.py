"""What a benchmark tool's module provides, and what it is given."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Literal, TypeVar

from pydantic import SecretStr

from spectrebench._formats.reading import Reading
from spectrebench._schema import Row
from spectrebench._targets import disks
from spectrebench._targets.base import Completed, Target
from spectrebench._toml import Count, LocalPath, Name, Seconds, Size, Strict


class Options(Strict):
    """What a user can set for a run. None leaves it to the suite."""

    repeats: Count | None = None
    runtime: Seconds | None = None
    size: Size | None = None
    warmup: bool | None = None
    quick: bool = False
    directory: str | None = None
    device: Name | None = None
    engine: Literal["libaio", "io_uring", "psync"] | None = None
    destroy_data: bool = False
    connection: SecretStr | None = None
    beyond_ram: bool = False
    trace: LocalPath | None = None


@dataclass(frozen=True)
class Settings:
    """A suite's defaults with the user's options laid over them."""

    repeats: int
    runtime: float
    size: int | None
    warmup: bool
    options: Options


@dataclass(frozen=True)
class Outcome:
    reading: Reading
    #: The tool's own output.
    raw: str


@dataclass(frozen=True)
class Job:
    """One workload, ready to be measured any number of times."""

    name: str
    measure: Callable[[], Outcome]
    #: The primary metric, under which a failure is recorded.
    metric: str
    seconds: float
    parameters: Mapping[str, object] = field(default_factory=dict)
    #: Bytes written by one pass; None where it writes as fast as it can.
    writes: int | None = 0
    #: Columns that differ from the run's, such as `control`.
    columns: Row = field(default_factory=dict)


Spec = TypeVar("Spec", bound=Strict)


class Driver(ABC, Generic[Spec]):
    """Runs a suite's workloads with one tool. Only `prepare` and a job's `measure` change the target."""

    tool: ClassVar[str]
    #: The model of one [[workloads]] entry.
    spec: ClassVar[type[Strict]]
    #: Each program that it needs, with its Debian package.
    needs: ClassVar[Mapping[str, str]] = {}
    #: Which of the tool-specific `Options` it honours.
    accepts: ClassVar[frozenset[str]] = frozenset()
    uses_disk: ClassVar[bool] = True
    raw_suffix: ClassVar[str] = "txt"

    def __init__(self, specs: list[Spec], settings: Settings, target: Target, disk: disks.Disk | None) -> None:
        self.specs = specs
        self.settings = settings
        self.target = target
        self.disk = disk
        self.folder = ""
        self.version: str | None = None
        #: Caveats that hold for the whole run.
        self.notes: list[str] = []

    @classmethod
    def passes(cls, specs: list[Spec], options: Options) -> int:
        """How many jobs one round has, where no machine is at hand to ask."""
        return len(specs)

    def check(self) -> None:
        """Refuse, quickly, what cannot work."""
        self.target.require(self.needs)

    def footprint(self) -> int:
        """Bytes that preparation writes to the disk."""
        return 0

    @abstractmethod
    def jobs(self) -> list[Job]: ...

    def prepare(self, stack: ExitStack) -> None:
        """Do the untimed work, and leave what undoes it on `stack`."""
        if self.disk and not self.disk.is_raw:
            self.folder = stack.enter_context(self.target.scratch(self.disk.path))

    def in_folder(self, script: str, timeout: float | None = None) -> Completed:
        """Run in our own folder, where tools see relative names and never the user's path."""
        return self.target.execute(f"cd {shlex.quote(self.folder or '/')} || exit\n{script}", timeout)

    def find_version(self, command: str) -> None:
        match = re.search(r"\d+\.\d[\w.-]*", self.target.output(command, command))
        self.version = match[0] if match else None

    def time_limit(self) -> float:
        """When a job of fixed length counts as hung."""
        return 10 * self.settings.runtime + 600


def timed(script: str) -> str:
    """`script`, timed on the target so that the way there is not counted. See `elapsed`."""
    return f'began=$(date +%s%N)\n(\n{script}\n) || exit\nprintf "\\nelapsed_ns: %s\\n" $(($(date +%s%N) - began))'


def elapsed(output: str) -> float:
    return int(re.findall(r"^elapsed_ns: (\d+)$", output, re.MULTILINE)[-1]) / 1e9


#: Prints how much the script's finished children fetched from a block device. See `cache_notes`.
COUNT_READS = "grep -s ^read_bytes /proc/$$/io || true"


def cache_notes(output: str, bytes_read: float, disk: disks.Disk | None) -> list[str]:
    """Warn when less came from the drive than was read. O_DIRECT being accepted proves nothing."""
    fetched = re.search(r"^read_bytes: (\d+)$", output, re.MULTILINE)
    if not bytes_read or disk is None or disk.in_memory:
        return []
    if fetched is None:
        return ["This kernel does not count each process's I/O, so reads from a cache cannot be ruled out."]
    if int(fetched[1]) < bytes_read / 2:
        return [f"Most reads on {disk.filesystem} came from a cache or a network, not from a local drive."]
    return []
