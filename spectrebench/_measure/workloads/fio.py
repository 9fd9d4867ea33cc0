"""Synthetic storage tests with fio."""

import itertools
import re
from contextlib import ExitStack
from functools import partial
from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from spectrebench._formats import fio_json
from spectrebench._measure.workloads import fio_options, precondition, speed_log
from spectrebench._measure.workloads.driver import Assignment, Driver, Job, Outcome
from spectrebench._measure.workloads.fio_programs import fill, fio_program
from spectrebench._measure.workloads.options import Options, SuiteKeys
from spectrebench._measure.workloads.shell_timing import (
    COUNT_CPU,
    COUNT_CPUS,
    COUNT_READS,
    cache_evidence,
    child_cpu_seconds,
    cpu_count,
)
from spectrebench._model.errors import FormatError, InputError, Option
from spectrebench._model.labels import CPU_COUNT, SPEED_FALL
from spectrebench._model.units import show_size
from spectrebench._model.validation import Name, Size, Strict
from spectrebench._model.workload_names import StoragePattern, qualified
from spectrebench._targets import disks
from spectrebench._targets.base import Target

_Engine = Literal["libaio", "io_uring", "psync", "windowsaio"]


class FioOptions(Options):
    #: fio's engine: libaio, io_uring or psync.
    engine: _Engine | None = None
    #: Overwrite the raw device in --directory.
    destroy_data: bool = False
    #: Write until the drive's speed is steady, before any test.
    precondition: bool = False
    #: The most seconds that preconditioning may take.
    precondition_limit: Annotated[int, Field(ge=10, le=86400)] | None = None


class FioSuiteKeys(SuiteKeys):
    """CrystalDiskMark's order and pace. A plan's fingerprint leaves them out, so that older experiments resume."""

    #: Every repeat of the read tests comes before any write, which can leave an SSD busy for long.
    reads_first: bool = Field(False, exclude=True)
    #: Seconds in which a real drive rests before each repeat.
    pause: Annotated[float, Field(ge=0, le=3600, exclude=True)] = 0


class FioSpec(Strict):
    rw: Literal["read", "write", "rw", "randread", "randwrite", "randrw"]
    block_size: Size = 4096
    queue_depth: Annotated[int, Field(ge=1, le=4096)] = 1
    threads: Annotated[int, Field(ge=1, le=512)] = 1
    read_share: Annotated[int, Field(ge=1, le=99)] = 70
    name: Name | None = None
    options: dict[str, str | int | float] = Field(default_factory=dict)

    _check_options = field_validator("options")(fio_options.checked)

    @property
    def pattern(self) -> StoragePattern:
        access = self.rw.removeprefix("rand")
        share = {"read": 100, "write": 0}.get(access, self.read_share)
        return StoragePattern(self.rw.startswith("rand"), share, self.block_size, self.queue_depth, self.threads)


class FioDriver(Driver[FioSpec]):
    tool = "fio"
    spec = FioSpec
    needs: ClassVar = {"fio": "fio"}
    suite_keys = FioSuiteKeys
    option_keys = FioOptions
    raw_suffix = "json"
    needs_shell = False

    def __init__(self, assignment: Assignment[FioSpec], target: Target) -> None:
        super().__init__(assignment, target)
        self._suite: FioSuiteKeys = assignment.suite
        self._user: FioOptions = assignment.options
        self._engine = self._user.engine or target.fio_engine
        self._is_unwritten = False
        self._preconditioning: precondition.Preconditioning | None = None
        self._is_steady = False
        self._logs = (f"speed{number}" for number in itertools.count())

    def check(self) -> None:
        self.target.require(self.needs)
        if (self._engine == "windowsaio") != (self.target.fio_engine == "windowsaio"):
            raise InputError(
                f"The engine {self._engine} is not for this system. Leave it out, for {self.target.fio_engine}."
            )
        disk = self.disk = self.find_disk()
        self._on_a_drive = not disk.in_memory
        if self._on_a_drive and not self._user.quick:
            self.pause = min(self._suite.pause, self.settings.runtime)
        self._direct = self._on_a_drive
        self._size = (self.settings.size or 2**30) // 2**20 * 2**20
        if self._size < max(2**20, *(spec.block_size * spec.threads for spec in self.specs)):
            raise InputError("The test file must hold 1 MiB, and a block for each thread. Raise ", Option("size"), ".")
        if disk.in_memory:
            self.notes.append("On a RAM disk every request completes at once from memory, whatever its queue depth.")
        if disk.is_raw:
            self._check_raw_device(disk)
        self._check_preconditioning(disk)
        self._check_options()

    def _check_options(self) -> None:
        for spec in (spec for spec in self.specs if spec.options):
            parsed = self.target.run(fio_program([self._options(spec)], "--parse-only"), "")
            if parsed.code or parsed.stderr.strip():
                raise InputError(f"fio rejects the options of {spec.pattern.name}: {' '.join(parsed.stderr.split())}")

    def _check_preconditioning(self, disk: disks.Disk) -> None:
        user = self._user
        if not user.precondition:
            if user.precondition_limit:
                raise InputError(Option("precondition_limit"), " needs ", Option("precondition", True), ".")
        elif self._read_only:
            raise InputError(
                f"Preconditioning writes, and {disk.path} is read-only without ", Option("destroy_data", True), "."
            )
        elif disk.in_memory:
            self.notes.append("A RAM disk does not slow as it is written, so it was not preconditioned.")
        else:
            limit = user.precondition_limit or (precondition.QUICK_LIMIT if user.quick else precondition.USUAL_LIMIT)
            writes_at_random = any(spec.pattern.random and spec.pattern.operation != "read" for spec in self.specs)
            self._preconditioning = precondition.Preconditioning(limit, writes_at_random)

    def warning(self) -> str:
        return self._preconditioning.warning if self._preconditioning else ""

    @classmethod
    def round_seconds(cls, assignment: Assignment[FioSpec]) -> float:
        rests = not assignment.options.quick and assignment.options.directory != disks.RAM_DISK
        pause = min(assignment.suite.pause, assignment.settings.runtime) if rests else 0
        return super().round_seconds(assignment) + pause * len(assignment.specs)

    def _check_raw_device(self, disk: disks.Disk) -> None:
        if not re.fullmatch(r"[\w/.+-]+", disk.path):
            raise InputError(f"fio would misread the name {disk.path!r}. Use the device's name under /dev.")
        if not self.target.succeeds(f"[ -r {disk.path} ]"):
            raise InputError(f"{disk.path} is not readable by this user. Run as root, or pass a folder.")
        if self._size > disk.room:
            raise InputError(f"{disk.path} holds only {show_size(disk.room)}. Choose a smaller ", Option("size"), ".")
        if self._user.destroy_data:
            disks.refuse_if_in_use(self.target, disk.path)
            return
        self.specs = [spec for spec in self.specs if spec.pattern.operation == "read"]
        if not self.specs:
            raise InputError(
                f"Every workload writes, and {disk.path} is read-only without ", Option("destroy_data", True), "."
            )
        self.notes.append("Write tests are left out, since the option to destroy the raw device's data is not given.")

    @property
    def _read_only(self) -> bool:
        return bool(self.disk and self.disk.is_raw and not self._user.destroy_data)

    def footprint(self) -> int:
        return 0 if self._read_only else self._size

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self.folder = self.folder or stack.enter_context(self.target.scratch("/tmp"))  # for a raw device's logs
        if not self._read_only:
            self._direct = fill(self, self._filename, self._size, self._engine, self._direct)
        elif disks.has_unwritten_blocks(self.target, self._filename, self._size):
            self._is_unwritten = True
            self.notes.append(
                "Parts of this device are blank, and a drive answers for those without reading its medium. "
                "For the drive's own figures, test a folder on it, or "
                "give the option to destroy its data, which fills it."
            )
        if self._preconditioning and self.disk:
            file = {"filename": self._filename, "size": self._size, "ioengine": self._engine, "direct": self._direct}
            self._is_steady = self._preconditioning.run(self, file)
            self.notes.append(self._preconditioning.note(self._is_steady, self._size, self.target.capacity(self.disk)))

    @property
    def _filename(self) -> str:
        return self.disk.path if self.disk and self.disk.is_raw else "data"

    def jobs(self) -> list[Job]:
        shared = {
            "engine": self._engine,
            "direct": self._direct,
            "size": self._size,
            "runtime": self.settings.runtime,
        }
        if self._preconditioning:
            shared["precondition"] = "steady" if self._is_steady else "not steady"
        return [
            Job(
                spec.name or spec.pattern.name,
                partial(self._measure, spec),
                "throughput",
                self.settings.runtime + 0.3 + self.pause,
                self._real_pattern(spec).parameters | shared | spec.options,
                writes=0 if spec.pattern.operation == "read" else None,
                stage=int(self._suite.reads_first and spec.pattern.operation != "read"),
                stored_as=self._true_name(spec),
            )
            for spec in self.specs
        ]

    def _is_buffered(self, spec: FioSpec) -> bool:
        """A RAM disk has no cache in front of it, and its device's name says what it is."""
        return self._on_a_drive and not int(spec.options.get("direct", self._direct))

    def _real_pattern(self, spec: FioSpec) -> StoragePattern:
        """The access pattern that a workload really has.

        From the settings, and not from what fio saw, so that a depth that wavers keeps one name.
        """
        is_synchronous = self._engine == "psync" or (self._engine == "libaio" and self._is_buffered(spec))
        return spec.pattern.unqueued() if is_synchronous else spec.pattern

    def _true_name(self, spec: FioSpec) -> str:
        pattern = self._real_pattern(spec)
        name = qualified(spec.name, "depth-1" if pattern.asked_depth else "") if spec.name else pattern.name
        return qualified(name, "buffered" if self._is_buffered(spec) else "", "unwritten" if self._is_unwritten else "")

    def _options(self, spec: FioSpec) -> dict[str, object]:
        options: dict[str, object] = {
            "filename": self._filename,
            "size": self._size,
            "rw": spec.rw,
            "bs": spec.block_size,
            "iodepth": spec.queue_depth,
            "numjobs": spec.threads,
            "ioengine": self._engine,
            "direct": self._direct,
            "time_based": 1,
            "runtime": f"{round(self.settings.runtime * 1000)}ms",
            "randrepeat": 0,
            "norandommap": 1,
            "group_reporting": 1,
            "allow_file_create": 0,
            "lat_percentiles": 1,  # completion latency would leave out the system call that submits
        }
        if self._on_a_drive and spec.pattern.operation != "read":
            options["refill_buffers"] = 1  # one reused buffer leaves data that compresses to a ninth
        if spec.pattern.operation == "mixed":
            options["rwmixread"] = spec.read_share
        if spec.threads > 1 and not spec.pattern.random:  # each thread streams through a part of its own
            part = self._size // spec.threads // spec.block_size * spec.block_size
            options |= {"size": part, "offset_increment": part}
        return options | spec.options

    def _measure(self, spec: FioSpec) -> Outcome:
        counting, log_name = f"({COUNT_READS}; {COUNT_CPU}; {COUNT_CPUS}) >&2", next(self._logs)
        job = self._options(spec) | speed_log.options(log_name, self.settings.runtime, spec.threads)
        program = fio_program([job], "--readonly" if self._read_only else "", epilogue=counting)
        result = self.run_program(program, self.time_limit()).check("fio")
        readings = fio_json.read_own(result.stderr + result.stdout)
        if len(readings) != 1:
            raise FormatError(f"fio reported {len(readings)} results for one job.")
        reading = readings[0]
        report = fio_json.documents(result.stdout)[0]["jobs"][0]
        cache = cache_evidence(result.stderr, report["read"]["io_bytes"], self.disk)
        reading.notes += cache.notes
        if self._engine == "io_uring":  # fio's own figure leaves out the kernel's worker threads
            operations = report["read"]["total_ios"] + report["write"]["total_ios"]
            reading.metrics["cpu_per_op"] = child_cpu_seconds(result.stderr) / operations
        if self._engine == "libaio" and self._real_pattern(spec).asked_depth:
            reading.notes.append("Without direct I/O, libaio queues nothing: the real queue depth is 1.")
        log = self.target.read(self.folder, speed_log.file_name(log_name))
        if cpus := cpu_count(result.stderr):
            reading.labels[CPU_COUNT] = cpus
        if self._on_a_drive and (fall := speed_log.fall_within(log)):
            reading.labels[SPEED_FALL] = round(fall, 2)
        # The share of buffered reads that the cache answers wavers, and their name has told of it already.
        return Outcome(reading, result.stdout, "" if self._is_buffered(spec) else cache.qualifier, log=log)
