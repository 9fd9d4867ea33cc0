"""What every target offers. By default it is built on running one shell script."""

import os
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from spectrebench._model.errors import CommandError, InputError, Option
from spectrebench._model.masking import mask_text
from spectrebench._system import procfs
from spectrebench._system.state import State
from spectrebench._targets import disks
from spectrebench._targets.load import Load

_LOG = "dmesg"


def timed_out(timeout: float | None) -> CommandError:
    return CommandError(f"A command was stopped after its limit of {timeout:g} s.")


def only_locale(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if re.fullmatch(r"LANG|LC_[A-Z]+", name)}


@dataclass(frozen=True)
class Completed:
    code: int
    stdout: str
    stderr: str

    @classmethod
    def from_bytes(cls, code: int, stdout: bytes, stderr: bytes) -> "Completed":
        return cls(code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))

    def check(self, what: str, secrets: Iterable[str] = ()) -> "Completed":
        if self.code:
            # Masked before it is cut, since half a secret would not be found again.
            lines = mask_text(self.stderr.strip() or self.stdout.strip(), secrets).expandtabs(1).splitlines()
            raise CommandError(f"{what} failed with status {self.code}: {' / '.join(lines[-4:])[-600:]}")
        return self


@dataclass(frozen=True)
class Program:
    """What any target can run, with a shell or without."""

    arguments: Sequence[str]
    input: str
    #: Shell lines that then gather what only Linux counts.
    epilogue: str = ""

    @property
    def script(self) -> str:
        command = f"printf %s {shlex.quote(self.input)} | {shlex.join(self.arguments)}"
        return f"{command} || exit\n{self.epilogue}" if self.epilogue else command


class Target(ABC):
    #: The `host` that its measurements carry, where the machine's own name will not do.
    name: str | None = None
    #: Where tests work unless the user says otherwise.
    default_directory = "."
    #: Caveats that hold for all that is measured here.
    notes: tuple[str, ...] = ()
    emulated = False
    #: Whether a path on this machine means the same there.
    has_our_files = False
    #: Without one, it can only `run` programs.
    has_shell = True
    #: The engine by which fio queues its requests there.
    fio_engine = "libaio"
    #: The per-process switches that its commands have, as /proc/PID/status words them.
    switches: Mapping[str, str] = {}

    @abstractmethod
    def execute(self, script: str, timeout: float | None = None) -> Completed:
        """Run a shell script. If this call ends early, however it ends, so does the script.

        After `timeout` seconds it raises the error of `timed_out`, and the target stays usable.
        """

    @abstractmethod
    def write(self, path: str, content: bytes | Path) -> None:
        """Create a file that only its owner can read."""

    @abstractmethod
    def cleaning_up(self, script: str) -> AbstractContextManager[None]:
        """Run `script` when the block ends, even if this process is killed first."""

    def run(self, program: Program, folder: str, timeout: float | None = None) -> Completed:
        """It ends when this call does, as for `execute`."""
        return self.execute(f"cd {shlex.quote(folder or '/')} || exit\n{program.script}", timeout)

    def read(self, folder: str, name: str) -> str:
        """The text of a file that a program left. Empty where it left none."""
        return self.execute(f"cat -- {shlex.quote(f'{folder}/{name}')}").stdout

    def capacity(self, disk: disks.Disk) -> int:
        """The bytes of the whole drive, or where that is not known, of its file system."""
        return disks.capacity(self, disk)

    def disk(self, path: str) -> disks.Disk:
        """What lies behind a path: a folder, or a raw device."""
        return disks.inspect(self, path)

    def load(self) -> Load:
        return Load.of(self)

    def wrapped(self, script: str) -> str:
        """The script for `unwrapped` that does what `execute` would do here."""
        return script

    @property
    def unwrapped(self) -> "Target":
        """The same machine, without what a config sets for each command."""
        return self

    def output(self, script: str, what: str, timeout: float | None = None) -> str:
        return self.execute(script, timeout).check(what).stdout

    def succeeds(self, script: str) -> bool:
        return self.execute(script).code == 0

    def locale_variables(self) -> dict[str, str]:
        """LANG and the LC_ variables, as the user has them. Our own scripts run with LC_ALL=C."""
        variables = only_locale(os.environ)
        if variables.get("LC_CTYPE") == "C.UTF-8" and variables.get("LANG", "C") in ("C", "POSIX", ""):
            del variables["LC_CTYPE"]  # Python sets this for itself (PEP 538)
        return variables

    def probe(self) -> State:
        log = f"dmesg 2>/dev/null | grep -E {shlex.quote(procfs.TELLING_LOG_LINES)} | sed s/^/{_LOG}:/"
        listing = self.execute(f"cd / && grep -sH '' {' '.join(procfs.FILES)}; {log}", timeout=120).stdout
        files: dict[str, list[str]] = {}
        for line in listing.splitlines():
            path, _, text = line.partition(":")
            files.setdefault(path, []).append(text)
        state = procfs.parse({path: "\n".join(lines) for path, lines in files.items()})
        return replace(
            state,
            host=self.name or state.host,
            emulated=state.emulated or self.emulated,
            kernel_log=tuple(re.sub(r"^\[.*?\] ", "", line) for line in files.get(_LOG, [])),
        )

    def require(self, programs: Mapping[str, str]) -> None:
        """Check for programs, given with the Debian package that holds each."""
        script = f'for name in {shlex.join(programs)}; do command -v "$name" >/dev/null || echo "$name"; done'
        if missing := self.execute(script).stdout.split():
            packages = " ".join(dict.fromkeys(programs[name] for name in missing))
            where = f" on {self.name}" if self.name else ""
            raise InputError(
                f"{', '.join(missing)} is not installed{where}. "
                f"Install the package {packages} (on Debian and Ubuntu: apt install {packages})."
            )

    @contextmanager
    def scratch(self, parent: str) -> Iterator[str]:
        """A new folder of our own inside `parent`, removed afterwards."""
        made = self.execute(f'cd -- {shlex.quote(parent)} && mktemp -d "$PWD/spectrebench-XXXXXXXX"')
        if made.code:
            cause = re.split(r": (?=[A-Z])", made.stderr.strip())[-1]
            raise InputError(
                f"Cannot create a test folder in {parent}: {cause}. Choose a writable ", Option("directory"), "."
            )
        folder = made.stdout.removesuffix("\n")
        if not re.fullmatch(r"(?s)/(.*/)?spectrebench-\w{8}", folder):  # it will be deleted, so it must be ours
            raise CommandError(f"Creating a test folder in {parent} answered {folder!r}, which is not its name.")
        # A job that is being killed at the same moment may still add a file.
        remove = f"rm -rf -- {shlex.quote(folder)}"
        with self.cleaning_up(f"{remove} || {{ sleep 2; {remove}; }}"):
            yield folder
