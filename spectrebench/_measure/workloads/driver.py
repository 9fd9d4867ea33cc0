"""What a benchmark tool's module provides, and what it is given."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from spectrebench._formats.reading import Reading
from spectrebench._measure.workloads.options import Options, Settings, SuiteKeys
from spectrebench._model.errors import InputError
from spectrebench._model.schema import Measurement
from spectrebench._model.validation import Strict
from spectrebench._targets import disks
from spectrebench._targets.base import Completed, Program, Target
from spectrebench._targets.perf import Counts, EntryCounter
from spectrebench._targets.processes import Service

Spec = TypeVar("Spec", bound=Strict)


@dataclass(frozen=True)
class Outcome:
    reading: Reading
    #: The tool's own output.
    raw: str
    #: Added to the workload's name where this repeat did not measure what that says, such as "cached".
    qualifier: str = ""
    #: Its share of the machine's time, where it was measured before it was asked for.
    earlier_seconds: float = 0
    #: The tool's log of its speed over time, which is kept beside its output.
    log: str = ""


@dataclass(frozen=True)
class Job:
    """One workload, ready to be measured any number of times."""

    name: str
    measure: Callable[[], Outcome]
    #: The primary metric, under which a failure is recorded.
    metric: str
    #: A guess at the length of one repeat.
    seconds: float
    parameters: Mapping[str, object] = field(default_factory=dict)
    #: Bytes written by one pass; None where it writes as fast as it can.
    writes: int | None = 0
    #: Columns that differ from the run's, such as `control`.
    columns: Measurement = field(default_factory=Measurement)
    #: All repeats of a lower stage come before any of a higher one.
    stage: int = 0
    #: The primary metric's unit and direction, where its name does not tell them.
    units: Mapping[str, tuple[str, bool | None]] = field(default_factory=dict)
    #: Its name in the store, where `name` is known not to be true of it.
    stored_as: str | None = None


@dataclass(frozen=True)
class Launch:
    """How `cost` starts its one workload under one config."""

    #: It takes the place of the workload's own.
    command: str = ""
    #: A file for its standard input.
    input: str = ""
    #: The words that go before the timer, such as those that enter a build.
    prefix: Sequence[str] = ()
    #: Stored with each value.
    labels: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class ConfigContext:
    """What an experiment adds for one config."""

    #: The config's variables.
    environment: Mapping[str, object] = field(default_factory=dict)
    #: A folder that all configs share, so that each can be built at one path in it.
    workshop: str | None = None
    #: Whether all configs run at once on one CPU.
    together: bool = False
    launch: Launch = Launch()


@dataclass(frozen=True)
class PlanNeeds:
    """What a plan asks of each of its suites."""

    has_network: bool = True
    uses_switches: bool = False
    uses_environment: bool = False
    together: bool = False


@dataclass(frozen=True)
class Assignment(Generic[Spec]):
    """What a driver is asked to run: a suite, with the user's options. It names no machine."""

    specs: list[Spec]
    #: Instances of the driver's own `suite_keys` and `option_keys`.
    suite: Any
    options: Any
    settings: Settings
    #: The folder of the suite's file.
    source: Path = Path()
    context: ConfigContext = field(default_factory=ConfigContext)


class Driver(ABC, Generic[Spec]):
    """Runs a suite's workloads with one tool. Only `prepare` and a job's `measure` change the target."""

    tool: ClassVar[str]
    #: The keys of one [[workloads]] entry, of the top of a suite file, and of the user's options.
    spec: ClassVar[type[Strict]]
    suite_keys: ClassVar[type[SuiteKeys]] = SuiteKeys
    option_keys: ClassVar[type[Options]] = Options
    #: Each program that it needs, with its Debian package.
    needs: ClassVar[Mapping[str, str]] = {}
    raw_suffix: ClassVar[str] = "txt"
    needs_shell: ClassVar[bool] = True

    def __init__(self, assignment: Assignment[Spec], target: Target) -> None:
        self.specs, self.settings = assignment.specs, assignment.settings
        self.target = target
        #: The drive under test, which `check` finds. None where the figures do not depend on one.
        self.disk: disks.Disk | None = None
        #: Whether it works on a server of the user's, whose drive only the user can name.
        self.is_on_a_server = False
        #: False where that server is on another machine.
        self.measures_the_target = True
        #: What must be masked in all output.
        self.secrets: list[str] = []
        self.folder = ""
        self.version: str | None = None
        #: Caveats that hold for the whole run.
        self.notes: list[str] = []
        #: A server that `prepare` started.
        self.service: Service | None = None
        #: Seconds of rest before each timed repeat.
        self.pause = 0.0
        self._directory = assignment.options.directory or target.default_directory
        self._counter: EntryCounter | None = None
        self._counts = Counts()

    # What can be said before any machine is at hand.

    @classmethod
    def expand(cls, spec: Spec) -> Sequence[Spec]:
        """The workloads that one entry stands for."""
        return [spec]

    @classmethod
    def job_count(cls, assignment: Assignment[Spec]) -> int:
        return len(assignment.specs)

    @classmethod
    def round_seconds(cls, assignment: Assignment[Spec]) -> float:
        """A guess at how long one repeat of every workload takes."""
        return cls.job_count(assignment) * (assignment.settings.runtime + 0.3)

    @classmethod
    def programs(cls, assignment: Assignment[Spec]) -> dict[str, str]:
        """Each program that it needs, with its Debian package."""
        return dict(cls.needs)

    @classmethod
    def input_digests(cls, assignment: Assignment[Spec]) -> list[str]:
        """Digests of what the plan names but does not hold, such as a trace file's content."""
        return []

    @classmethod
    def check_plan(cls, assignment: Assignment[Spec], needs: PlanNeeds) -> None:
        """Refuse options that cannot work on this kind of target, or that the plan's configs would not reach."""
        if needs.uses_environment:
            raise InputError(f"a config's env reaches only suites of commands, and one uses the tool {cls.tool}")
        if needs.together:
            raise InputError(
                f"together is for commands that keep one CPU busy, and the tool {cls.tool} does other work"
            )

    @classmethod
    def lasts_across_blocks(cls, assignment: Assignment[Spec]) -> bool:
        """Whether each repeat has fresh processes, so that one preparation serves every block of a boot."""
        return False

    # On the machine.

    def check(self) -> None:
        """Refuse, quickly, what cannot work."""
        self.target.require(self.needs)
        self.disk = self.find_folder()

    def find_disk(self) -> disks.Disk:
        """What lies behind the user's directory: a folder, or a raw device."""
        return self.target.disk(self._directory)

    def find_folder(self) -> disks.Disk:
        if (disk := self.find_disk()).is_raw:
            raise InputError(f"The tool {self.tool} needs a folder, and {disk.path} is a raw device.")
        return disk

    def footprint(self) -> int:
        """Bytes that preparation writes to the disk."""
        return 0

    def warning(self) -> str:
        """What the user should know before the run starts."""
        return ""

    def can_run_beside(self, copies: int) -> bool:
        """Whether so many runs of this suite can be prepared at once on this machine."""
        return self.disk is None or (not self.disk.is_raw and copies * self.footprint() <= self.disk.room)

    @abstractmethod
    def jobs(self) -> list[Job]:
        """The workloads. This is asked again after `prepare`, which can settle a parameter."""

    def prepare(self, stack: ExitStack) -> None:
        """Do the untimed work, and leave what undoes it on `stack`."""
        if self.disk and not self.disk.is_raw:
            self.folder = stack.enter_context(self.target.scratch(self.disk.path))

    def in_folder(self, script: str, timeout: float | None = None) -> Completed:
        """Run in our own folder, where tools see relative names and never the user's path."""
        return self.target.execute(self._from_folder(script), timeout)

    def run_workload(self, script: str, timeout: float | None = None) -> Completed:
        """Run a job's own command in its folder.

        `in_folder`, for the very command that a job measures: the one whose kernel entries can be counted.
        """
        if self._counter is None:
            return self.in_folder(script, timeout)
        processes = self.service.family.process_ids() if self.service else []
        result, counts = self._counter.count(self._from_folder(script), timeout, processes)
        self._counts += counts
        return result

    def run_program(self, program: Program, timeout: float | None = None) -> Completed:
        """Run a job's own program, with no need for a shell."""
        if self._counter is None:
            return self.target.run(program, self.folder, timeout)
        return self.run_workload(program.script, timeout)

    def count_entries(self, job: Job, counter: EntryCounter) -> Counts:
        """Run a job once under `counter`. Its figures are spoilt by that, and thrown away."""
        self._counter, self._counts = counter, Counts()
        try:
            job.measure()
        finally:
            self._counter = None
        return self._counts

    def _from_folder(self, script: str) -> str:
        return f"cd {shlex.quote(self.folder or '/')} || exit\n{script}"

    def find_version(self, command: str) -> None:
        match = re.search(r"\d+\.\d[\w.-]*", self.target.execute(f"{{ {command}\n}} 2>&1").stdout)
        self.version = match[0] if match else None

    def time_limit(self) -> float:
        """The seconds after which a job of fixed length counts as hung."""
        return 10 * self.settings.runtime + 600
