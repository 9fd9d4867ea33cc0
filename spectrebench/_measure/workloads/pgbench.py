"""pgbench, read-only and read-write, at scales worked out for the machine."""

import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from spectrebench._formats import pgbench
from spectrebench._measure.workloads.driver import Assignment, Job, Outcome
from spectrebench._measure.workloads.own_sql import SqlFile
from spectrebench._measure.workloads.postgres import PostgresDriver, PostgresOptions
from spectrebench._model.errors import InputError, Option
from spectrebench._model.units import show_size
from spectrebench._model.validation import LocalPath, Strict
from spectrebench._targets.base import Target

_BYTES_PER_SCALE = 15.7e6
_CPU_TIMES = "head -n 1 /proc/stat"
# Only this many seconds' worth of transactions is logged, so that the log costs next to nothing.
_LOGGED_SECONDS = 2
# A log line's third field is the transaction's latency in microseconds.
_PERCENTILES = """\
cut -d ' ' -f 3 {log}.* | sort -n | awk '/^[0-9]+$/ {{ us[++n] = $1 }}
    END {{ if (n) print "sampled_latency_us:", us[int((n * 50 + 99) / 100)], us[int((n * 95 + 99) / 100)], \\
        us[int((n * 99 + 99) / 100)] }}'
rm -f {log}.*"""


class PgbenchOptions(PostgresOptions):
    #: Add pgbench's scale that exceeds RAM.
    beyond_ram: bool = False


class PgbenchSpec(Strict):
    #: `ro` is pgbench -S, and `rw` is -N. Anything else is a file of the user's.
    script: Annotated[Literal["ro", "rw"] | LocalPath, Field(union_mode="left_to_right")]
    #: The size of pgbench's own tables. With `init` there need be none.
    scale: Literal["buffers", "ram", "disk"] | Annotated[int, Field(ge=1)] | None = None
    #: SQL that runs once, after pgbench's own tables are made.
    init: LocalPath | None = None
    clients: Annotated[int, Field(ge=1, le=256)] = 16
    prepared: bool = False

    @model_validator(mode="after")
    def _has_tables(self) -> Self:
        if self.scale is None and not isinstance(self.script, Path):
            raise ValueError("scale: the scripts ro and rw need one")
        return self

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.script, self.init) if isinstance(path, Path)]


class _Data(NamedTuple):
    """What a database is made from. Its scale is 0 where it has none of pgbench's tables."""

    scale: int
    init: Path | None


class PgbenchDriver(PostgresDriver[PgbenchSpec]):
    tool = "pgbench"
    spec = PgbenchSpec
    option_keys = PgbenchOptions

    def __init__(self, assignment: Assignment[PgbenchSpec], target: Target) -> None:
        super().__init__(assignment, target)
        self.specs = _chosen(assignment)
        self._sql = _own_sql(assignment)
        self._seconds = max(1, round(self.settings.runtime))

    @classmethod
    def job_count(cls, assignment: Assignment[PgbenchSpec]) -> int:
        return len(_chosen(assignment))

    @classmethod
    def input_digests(cls, assignment: Assignment[PgbenchSpec]) -> list[str]:
        return [*super().input_digests(assignment), *(file.digest for file in _own_sql(assignment).values())]

    def check(self) -> None:
        super().check()
        if not self.specs:
            raise InputError(
                "Every workload is at the scale that exceeds RAM. Pass ", Option("beyond_ram", True), " to run it."
            )

    def _scale(self, spec: PgbenchSpec) -> int:
        if not isinstance(spec.scale, str):
            return spec.scale or 0
        in_ram = self.settings.size or min(self.memory // 2, 4 * self.shared_buffers)
        sizes = {"buffers": min(self.shared_buffers / 2, in_ram / 4), "ram": in_ram, "disk": 1.5 * self.memory}
        return max(1, int(sizes[spec.scale] / _BYTES_PER_SCALE))

    def _data(self, spec: PgbenchSpec) -> _Data:
        return _Data(self._scale(spec), spec.init)

    def _bytes(self, data: _Data) -> int:
        """A guess, since what a user's SQL makes is not known before it runs."""
        return int(data.scale * _BYTES_PER_SCALE) + (len(self._sql[data.init].content) if data.init else 0)

    @property
    def _written(self) -> set[_Data]:
        """A user's script is taken to write."""
        return {self._data(spec) for spec in self.specs if spec.script != "ro"}

    def footprint(self) -> int:
        originals = sum(map(self._bytes, set(map(self._data, self.specs))))
        if self.is_on_a_server:
            return originals
        return originals + max(map(self._bytes, self._written), default=0) + 2 * self.wal_size

    def warning(self) -> str:
        if not self.is_on_a_server:
            return ""
        if self._sql:
            return "Whatever your own SQL writes goes through your server's WAL, and to your replicas and archives."
        if not self._written:
            return "On your server the tables are unlogged, so they write almost no WAL for replicas and archives."
        return (
            f"Loading the read-write tests writes about {show_size(sum(map(self._bytes, self._written)))} of "
            "WAL on your server, and each of their transactions adds more. Your replicas and archives receive it too."
        )

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self._ticks = int(self.target.output("getconf CLK_TCK", "getconf"))
        for path, file in self._sql.items():
            self.target.write(self._sent(path), file.content)
        self._copy = self.new_database_name()
        self._originals = {data: self.new_database_name() for data in dict.fromkeys(map(self._data, self.specs))}
        for data, database in self._originals.items():
            self._create(database, data)

    def _sent(self, path: Path) -> str:
        """Where a user's file is on the target. In pgbench an @ in its own name would start a weight."""
        return f"{self.private}/{self._sql[path].digest}.sql"

    def _create(self, database: str, data: _Data) -> None:
        self.sql(f"create database {database}")
        if data.scale:
            unlogged = ["--unlogged-tables"] if self.is_on_a_server and data not in self._written else []
            self.target.output(
                self.client("pgbench", "-iq", f"-s{data.scale}", *unlogged, database=database), "pgbench -i"
            )
        if data.init:
            self.run_sql_file(self._sent(data.init), database).check(data.init.name)
            self.sql("vacuum analyze", database)

    def jobs(self) -> list[Job]:
        return [self._job(spec) for spec in self.specs]

    def _job(self, spec: PgbenchSpec) -> Job:
        script, scale = spec.script, self._scale(spec)
        parameters = {
            "operation": "read" if script == "ro" else "mixed",
            "scale": scale,
            "clients": spec.clients,
            "threads": spec.clients,
            "runtime": self._seconds,
            **self.server_parameters(),
        }
        if spec.files:
            parameters["sql_digest"] = "+".join(self._sql[path].digest for path in spec.files)
        name = script.stem if isinstance(script, Path) else script
        name += "-prepared" if spec.prepared else ""
        return Job(
            name=pgbench.workload_name(name, scale, spec.clients) if scale else f"pgbench-{name}-c{spec.clients}",
            measure=partial(self._measure, spec),
            metric="tps",
            seconds=1.2 * self._seconds + 1,
            parameters=parameters,
            writes=0 if spec.script == "ro" else None,
        )

    def _fresh_database(self, spec: PgbenchSpec) -> str:
        database = self._originals[self._data(spec)]
        if spec.script == "ro":
            return database
        if self.is_on_a_server:  # where a copy would go through the WAL again
            if spec.script == "rw":
                self.sql("truncate pgbench_history", database)
            self.sql("vacuum", database)
            return database
        # Every repeat starts from the same rows and the same bloat.
        self.sql(f"drop database if exists {self._copy}")
        self.sql(f"create database {self._copy} template {database}")
        return self._copy

    def _script_flags(self, spec: PgbenchSpec) -> list[str]:
        if isinstance(spec.script, Path):  # pgbench finds the scale by itself only for its own scripts
            return ["-f", self._sent(spec.script), f"-s{self._scale(spec) or 1}"]
        return ["-S" if spec.script == "ro" else "-N"]

    def _measure(self, spec: PgbenchSpec) -> Outcome:
        database = self._fresh_database(spec)
        self.settle()
        common = ["-n", f"-c{spec.clients}", f"-j{spec.clients}", "-Mprepared" if spec.prepared else "-Msimple"]
        script = self._script_flags(spec)
        if self.settings.warmup:  # the workload before this one has displaced its pages
            warming = script if isinstance(spec.script, Path) else ["-S"]
            warm_up = self.client("pgbench", *common, *warming, f"-T{max(1, self._seconds // 5)}", database=database)
            self.target.output(warm_up, "pgbench", self.time_limit())
        log = f"{self.private}/latencies"
        logging = ["--log", f"--log-prefix={log}", f"--sampling-rate={min(1, _LOGGED_SECONDS / self._seconds):.6f}"]
        run = self.client("pgbench", *common, *logging, *script, f"-T{self._seconds}", database=database)
        result = self.run_workload(f"rm -f {log}.*; {_CPU_TIMES}; {run} || exit; {_CPU_TIMES}", self.time_limit())
        output = result.check("pgbench").stderr + result.stdout
        output += self.target.output(_PERCENTILES.format(log=log), "Sorting pgbench's log")
        (reading,) = pgbench.read(output)
        if sampled := re.search(r"^sampled_latency_us: (.*)", output, re.MULTILINE):
            for percent, microseconds in zip((50, 95, 99), sampled[1].split(), strict=True):
                reading.metrics[f"latency_p{percent}"] = int(microseconds) / 1e6
        if self.measures_the_target:
            before, after = map(_busy_ticks, re.findall(r"^cpu .*", output, re.MULTILINE))
            reading.metrics["cpu_per_op"] = (after - before) / self._ticks / pgbench.transactions(output)
        return Outcome(reading, output)


def _chosen(assignment: Assignment[PgbenchSpec]) -> list[PgbenchSpec]:
    return [spec for spec in assignment.specs if spec.scale != "disk" or assignment.options.beyond_ram]


def _own_sql(assignment: Assignment[PgbenchSpec]) -> dict[Path, SqlFile]:
    is_on_a_server = bool(assignment.options.connection)
    return {path: SqlFile.read(path, is_on_a_server) for spec in _chosen(assignment) for path in spec.files}


def _busy_ticks(stat_line: str) -> int:
    """The ticks in which the CPUs worked, from the first line of /proc/stat."""
    user, nice, system, _idle, _iowait, irq, softirq = map(int, stat_line.split()[1:8])
    return user + nice + system + irq + softirq
