"""pgbench, read-only and read-write, at scales worked out for the machine."""

import re
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from spectrebench._formats import pgbench
from spectrebench._measure.workloads.driver import Assignment, Job, Outcome
from spectrebench._measure.workloads.postgres import PostgresDriver, PostgresOptions
from spectrebench._model.errors import InputError, Option
from spectrebench._model.units import show_size
from spectrebench._model.validation import Strict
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
    #: `ro` is pgbench -S, and `rw` is -N.
    script: Literal["ro", "rw"]
    scale: Literal["buffers", "ram", "disk"] | Annotated[int, Field(ge=1)]
    clients: Annotated[int, Field(ge=1, le=256)] = 16
    prepared: bool = False


class PgbenchDriver(PostgresDriver[PgbenchSpec]):
    tool = "pgbench"
    spec = PgbenchSpec
    option_keys = PgbenchOptions

    def __init__(self, assignment: Assignment[PgbenchSpec], target: Target) -> None:
        super().__init__(assignment, target)
        self.specs = _chosen(assignment)
        self._seconds = max(1, round(self.settings.runtime))

    @classmethod
    def job_count(cls, assignment: Assignment[PgbenchSpec]) -> int:
        return len(_chosen(assignment))

    def check(self) -> None:
        super().check()
        if not self.specs:
            raise InputError(
                "Every workload is at the scale that exceeds RAM. Pass ", Option("beyond_ram", True), " to run it."
            )

    def _scale(self, spec: PgbenchSpec) -> int:
        if isinstance(spec.scale, int):
            return spec.scale
        in_ram = self.settings.size or min(self.memory // 2, 4 * self.shared_buffers)
        sizes = {"buffers": min(self.shared_buffers / 2, in_ram / 4), "ram": in_ram, "disk": 1.5 * self.memory}
        return max(1, int(sizes[spec.scale] / _BYTES_PER_SCALE))

    @property
    def _written_scales(self) -> set[int]:
        return {self._scale(spec) for spec in self.specs if spec.script == "rw"}

    def footprint(self) -> int:
        scales = sum({self._scale(spec) for spec in self.specs})
        if self.is_on_a_server:
            return int(scales * _BYTES_PER_SCALE)
        return int((scales + max(self._written_scales, default=0)) * _BYTES_PER_SCALE) + 2 * self.wal_size

    def warning(self) -> str:
        if not self.is_on_a_server:
            return ""
        if not self._written_scales:
            return "On your server the tables are unlogged, so they write almost no WAL for replicas and archives."
        return (
            f"Loading the read-write tests writes about {show_size(sum(self._written_scales) * _BYTES_PER_SCALE)} of "
            "WAL on your server, and each of their transactions adds more. Your replicas and archives receive it too."
        )

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self._ticks = int(self.target.output("getconf CLK_TCK", "getconf"))
        self._copy = self.new_database_name()
        self._originals = {scale: self.new_database_name() for scale in dict.fromkeys(map(self._scale, self.specs))}
        for scale, database in self._originals.items():
            self.sql(f"create database {database}")
            arguments = ["-iq", f"-s{scale}"]
            if self.is_on_a_server and scale not in self._written_scales:
                arguments.append("--unlogged-tables")
            self.target.output(self.client("pgbench", *arguments, database=database), "pgbench -i")

    def jobs(self) -> list[Job]:
        return [self._job(spec) for spec in self.specs]

    def _job(self, spec: PgbenchSpec) -> Job:
        script = f"{spec.script}-prepared" if spec.prepared else spec.script
        parameters = {
            "operation": "read" if spec.script == "ro" else "mixed",
            "scale": self._scale(spec),
            "clients": spec.clients,
            "threads": spec.clients,
            "runtime": self._seconds,
            **self.server_parameters(),
        }
        return Job(
            name=pgbench.workload_name(script, self._scale(spec), spec.clients),
            measure=partial(self._measure, spec),
            metric="tps",
            seconds=1.2 * self._seconds + 1,
            parameters=parameters,
            writes=0 if spec.script == "ro" else None,
        )

    def _fresh_database(self, spec: PgbenchSpec) -> str:
        database = self._originals[self._scale(spec)]
        if spec.script == "ro":
            return database
        if self.is_on_a_server:  # where a copy would go through the WAL again
            self.sql("truncate pgbench_history", database)
            self.sql("vacuum", database)
            return database
        # Every repeat starts from the same rows and the same bloat.
        self.sql(f"drop database if exists {self._copy}")
        self.sql(f"create database {self._copy} template {database}")
        return self._copy

    def _measure(self, spec: PgbenchSpec) -> Outcome:
        database = self._fresh_database(spec)
        self.settle()
        common = ["-n", f"-c{spec.clients}", f"-j{spec.clients}", "-Mprepared" if spec.prepared else "-Msimple"]
        if self.settings.warmup:  # the workload before this one has displaced its pages
            warm_up = self.client("pgbench", *common, "-S", f"-T{max(1, self._seconds // 5)}", database=database)
            self.target.output(warm_up, "pgbench", self.time_limit())
        log = f"{self.private}/latencies"
        logging = ["--log", f"--log-prefix={log}", f"--sampling-rate={min(1, _LOGGED_SECONDS / self._seconds):.6f}"]
        script = "-S" if spec.script == "ro" else "-N"
        run = self.client("pgbench", *common, *logging, script, f"-T{self._seconds}", database=database)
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


def _busy_ticks(stat_line: str) -> int:
    """The ticks in which the CPUs worked, from the first line of /proc/stat."""
    user, nice, system, _idle, _iowait, irq, softirq = map(int, stat_line.split()[1:8])
    return user + nice + system + irq + softirq
