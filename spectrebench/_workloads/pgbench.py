"""pgbench, read-only and read-write, at scales worked out for the machine."""

import re
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from spectrebench._errors import InputError
from spectrebench._formats import pgbench
from spectrebench._toml import Strict
from spectrebench._workloads.driver import Job, Options, Outcome
from spectrebench._workloads.postgres import PostgresDriver

_BYTES_PER_SCALE = 15.7e6
_CPU_TIMES = "head -n 1 /proc/stat"


class PgbenchSpec(Strict):
    #: `ro` is pgbench -S, and `rw` is -N.
    script: Literal["ro", "rw"]
    scale: Literal["buffers", "ram", "disk"] | Annotated[int, Field(ge=1)]
    clients: Annotated[int, Field(ge=1, le=256)] = 16


class PgbenchDriver(PostgresDriver[PgbenchSpec]):
    tool = "pgbench"
    spec = PgbenchSpec
    accepts = PostgresDriver.accepts | {"beyond_ram"}

    @classmethod
    def passes(cls, specs: list[PgbenchSpec], options: Options) -> int:
        return sum(spec.scale != "disk" or options.beyond_ram for spec in specs)

    def check(self) -> None:
        super().check()
        if not self.settings.options.beyond_ram:
            self.specs = [spec for spec in self.specs if spec.scale != "disk"]
        if not self.specs:
            raise InputError("Every workload is at the scale that exceeds RAM. Pass --beyond-ram to run it.")
        self._seconds = max(1, round(self.settings.runtime))

    def _scale(self, spec: PgbenchSpec) -> int:
        if isinstance(spec.scale, int):
            return spec.scale
        in_ram = self.settings.size or min(self.memory // 2, 4 * self.shared_buffers)
        sizes = {
            "buffers": min(self.shared_buffers / 2, in_ram / 4),
            "ram": in_ram,
            "disk": 1.5 * self.memory,
        }
        return max(1, int(sizes[spec.scale] / _BYTES_PER_SCALE))

    def footprint(self) -> int:
        copied = max((self._scale(spec) for spec in self.specs if spec.script == "rw"), default=0)
        scales = sum({self._scale(spec) for spec in self.specs}) + copied
        return int(scales * _BYTES_PER_SCALE) + 2 * self.wal_size

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self._ticks = int(self.target.output("getconf CLK_TCK", "getconf"))
        self._copy = self.new_database_name()
        self._originals = {self._scale(spec): "" for spec in self.specs}
        for scale in self._originals:
            database = self._originals[scale] = self.new_database_name()
            self.sql(f"create database {database}")
            self.target.output(self.client("pgbench", "-iq", f"-s{scale}", database=database), "pgbench -i")

    def jobs(self) -> list[Job]:
        return [
            Job(
                pgbench.workload_name(spec.script, self._scale(spec), spec.clients),
                partial(self._measure, spec),
                "tps",
                1.2 * self._seconds + 1,
                {
                    "operation": "read" if spec.script == "ro" else "mixed",
                    "scale": self._scale(spec),
                    "clients": spec.clients,
                    "threads": spec.clients,
                    "runtime": self._seconds,
                    **self.server_parameters(),
                },
                writes=0 if spec.script == "ro" else None,
            )
            for spec in self.specs
        ]

    def _measure(self, spec: PgbenchSpec) -> Outcome:
        database = self._originals[self._scale(spec)]
        if spec.script == "rw":  # every repeat starts from the same rows and the same bloat
            self.sql(f"drop database if exists {self._copy}")
            self.sql(f"create database {self._copy} template {database}")
            database = self._copy
        self.settle()

        def command(*arguments: str) -> str:
            return self.client("pgbench", "-n", f"-c{spec.clients}", f"-j{spec.clients}", *arguments, database=database)

        if self.settings.warmup:  # the workload before this one has displaced its pages
            self.target.output(command("-S", f"-T{max(1, self._seconds // 5)}"), "pgbench", self.time_limit())
        run = command("-S" if spec.script == "ro" else "-N", f"-T{self._seconds}")
        result = self.target.execute(f"{_CPU_TIMES}; {run} || exit; {_CPU_TIMES}", self.time_limit()).check("pgbench")
        output = result.stderr + result.stdout
        (reading,) = pgbench.read(output)
        if self.server_is_here:
            before, after = (_busy_ticks(line) for line in re.findall(r"^cpu +(.*)", output, re.MULTILINE))
            reading.metrics["cpu_per_op"] = (after - before) / self._ticks / pgbench.transactions(output)
        return Outcome(reading, output)


def _busy_ticks(line: str) -> int:
    user, nice, system, _idle, _iowait, irq, softirq = map(int, line.split()[:7])
    return user + nice + system + irq + softirq
