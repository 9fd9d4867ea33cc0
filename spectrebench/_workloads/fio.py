"""Synthetic storage tests with fio."""

import re
import shlex
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from spectrebench._errors import CommandError, FormatError, InputError
from spectrebench._formats import fio_json
from spectrebench._storage_names import StoragePattern
from spectrebench._targets import disks
from spectrebench._toml import Name, Size, Strict
from spectrebench._units import show_size
from spectrebench._workloads.driver import COUNT_READS, Driver, Job, Outcome, cache_notes

# Options that would send I/O or files outside our own, run commands, or make the workload's name untrue.
_RESERVED = re.compile(
    r"name|file(name.*|size)|directory|opendir|nrfiles|include|exec_.*|(read|write)_iolog.*|write_.*log|merge_.*"
    r"|replay_.*|cgroup.*|(io)?mem|buffer_pattern|verify_(pattern|dump|state.*)|unlink.*|trim_.*|zonemode|profile"
    r"|rw|readwrite|rwmix.*|bs|bsrange|bssplit|blocksize.*|iodepth|numjobs|ioengine|size|io_size|io_limit|offset"
    r"|runtime|timeout|time_based|group_reporting|new_group|kb_base|allow_.*|continue_on_error|ignore_error"
    r"|unified_rw_reporting|create_only|file_append|fill_(device|fs)"
)


class FioSpec(Strict):
    rw: Literal["read", "write", "rw", "randread", "randwrite", "randrw"]
    block_size: Size = 4096
    queue_depth: Annotated[int, Field(ge=1, le=4096)] = 1
    threads: Annotated[int, Field(ge=1, le=512)] = 1
    read_share: Annotated[int, Field(ge=1, le=99)] = 70
    name: Name | None = None
    options: dict[str, str | int | float] = Field(default_factory=dict)

    @field_validator("options")
    @classmethod
    def _plain_options(cls, options: dict[str, str | int | float]) -> dict[str, str | int | float]:
        for key, value in options.items():
            if _RESERVED.fullmatch(key.lower()):
                raise ValueError(f"{key} is set by spectrebench, or would reach outside its test file")
            if not re.fullmatch(r"\w+", key) or not re.fullmatch(r"[\w.,:%/+-]+", str(value)):
                raise ValueError(f"{key!r} = {value!r} holds characters that fio would interpret")
        return options

    @property
    def pattern(self) -> StoragePattern:
        access = self.rw.removeprefix("rand")
        share = {"read": 100, "write": 0}.get(access, self.read_share)
        return StoragePattern(self.rw.startswith("rand"), share, self.block_size, self.queue_depth, self.threads)


def fio_command(options: Mapping[str, object], *flags: str) -> str:
    """fio with one job. A job file, unlike the command line, accepts no abbreviated option."""
    lines = [f"{key}={int(value) if isinstance(value, bool) else value}" for key, value in options.items()]
    # Threads, as in CrystalDiskMark. Forked jobs would also leave our process group.
    job = shlex.quote("\n".join(["[spectrebench]", "thread=1", *lines]))
    return f"printf '%s\\n' {job} | fio --output-format=json {' '.join(flags)} -"


def fill(driver: Driver[Any], filename: str, size: int, engine: str, direct: bool) -> bool:
    """Write the whole test file, since holes are read without the drive. Returns whether I/O can be direct."""
    job = {"filename": filename, "size": size, "rw": "write", "bs": "1m", "refill_buffers": 1, "end_fsync": 1}
    result = driver.in_folder(fio_command(job | {"ioengine": engine, "direct": direct}))
    if result.code and direct and re.search("direct=1|O_DIRECT", result.stdout + result.stderr):
        driver.notes.append("This file system refuses direct I/O, so the page cache is in use.")
        return fill(driver, filename, size, engine, direct=False)
    if result.code:
        cause = " / ".join(re.findall(r"^fio: .*", result.stderr + result.stdout, re.MULTILINE)[:2]) or result.stderr
        raise CommandError(
            f"fio could not write its test file with the engine {engine}: {cause.strip()}. "
            "Choose another --directory, or another --engine: libaio, io_uring or psync."
        )
    return direct


class FioDriver(Driver[FioSpec]):
    tool = "fio"
    spec = FioSpec
    needs: ClassVar = {"fio": "fio"}
    accepts = frozenset({"engine", "destroy_data"})
    raw_suffix = "json"

    def check(self) -> None:
        super().check()
        assert self.disk
        disk, options = self.disk, self.settings.options
        self._engine = options.engine or "libaio"
        self._direct = not disk.in_memory
        self._size = (self.settings.size or 2**30) // 2**20 * 2**20
        if self._size < max(2**20, *(spec.block_size * spec.threads for spec in self.specs)):
            raise InputError("The test file must hold 1 MiB, and a block for each thread. Raise --size.")
        if disk.in_memory:
            self.notes.append("On a RAM disk every request completes at once from memory, whatever its queue depth.")
        if disk.is_raw:
            self._check_raw_device(disk)
        for spec in (spec for spec in self.specs if spec.options):
            parsed = self.target.execute(fio_command(self._options(spec), "--parse-only"))
            if parsed.code or parsed.stderr.strip():
                raise InputError(f"fio rejects the options of {spec.pattern.name}: {' '.join(parsed.stderr.split())}")

    def _check_raw_device(self, disk: disks.Disk) -> None:
        if not re.fullmatch(r"[\w/.+-]+", disk.path):
            raise InputError(f"fio would misread the name {disk.path!r}. Use the device's name under /dev.")
        if not self.target.succeeds(f"[ -r {disk.path} ]"):
            raise InputError(f"{disk.path} is not readable by this user. Run as root, or pass a folder.")
        if self._size > disk.room:
            raise InputError(f"{disk.path} holds only {show_size(disk.room)}. Choose a smaller --size.")
        if self.settings.options.destroy_data:
            disks.refuse_if_in_use(self.target, disk.path)
            return
        self.specs = [spec for spec in self.specs if spec.pattern.operation == "read"]
        if not self.specs:
            raise InputError(f"Every workload writes, and {disk.path} is read-only without --destroy-data.")
        self.notes.append(
            "A raw device is read-only without --destroy-data: write tests are left out, and blocks that "
            "were never written may be read without touching the medium."
        )

    @property
    def _read_only(self) -> bool:
        return bool(self.disk and self.disk.is_raw and not self.settings.options.destroy_data)

    def footprint(self) -> int:
        return 0 if self._read_only else self._size

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        if not self._read_only:
            self._direct = fill(self, self._filename, self._size, self._engine, self._direct)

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
        return [
            Job(
                spec.name or spec.pattern.name,
                partial(self._measure, spec),
                "throughput",
                self.settings.runtime + 0.3,
                spec.pattern.parameters | shared | spec.options,
                writes=0 if spec.pattern.operation == "read" else None,
            )
            for spec in self.specs
        ]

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
        }
        if spec.pattern.operation == "mixed":
            options["rwmixread"] = spec.read_share
        if spec.threads > 1 and not spec.pattern.random:  # each thread streams through a part of its own
            part = self._size // spec.threads // spec.block_size * spec.block_size
            options |= {"size": part, "offset_increment": part}
        return options | spec.options

    def _measure(self, spec: FioSpec) -> Outcome:
        command = fio_command(self._options(spec), "--readonly" if self._read_only else "")
        result = self.in_folder(f"{command} || exit\n({COUNT_READS}) >&2", self.time_limit()).check("fio")
        readings = fio_json.read(result.stderr + result.stdout)
        if len(readings) != 1:
            raise FormatError(f"fio reported {len(readings)} results for one job.")
        reading = readings[0]
        bytes_read = fio_json.documents(result.stdout)[0]["jobs"][0]["read"]["io_bytes"]
        reading.notes += cache_notes(result.stderr, bytes_read, self.disk)
        buffered = not int(spec.options.get("direct", self._direct))
        if buffered and self._engine == "libaio" and spec.queue_depth > 1 and self.disk and not self.disk.in_memory:
            reading.notes.append("Without direct I/O, libaio queues nothing: the real queue depth is 1.")
        return Outcome(reading, result.stdout)
