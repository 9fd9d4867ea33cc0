"""The cost of entering the kernel, in operations a second, from compiled loops."""

from contextlib import ExitStack
from functools import partial
from typing import ClassVar, Literal

from spectrebench._formats import fio_json, perf_bench
from spectrebench._formats.reading import Reading
from spectrebench._measure.workloads.driver import Driver, Job, Outcome
from spectrebench._measure.workloads.fio_programs import fill, fio_program
from spectrebench._model.errors import FormatError, InputError
from spectrebench._model.validation import Strict
from spectrebench._targets import disks
from spectrebench._targets.perf import INSTALL_PERF, find_perf

# On one CPU, so that the two processes really alternate and neither waits for a wake-up.
_PINNED = "taskset -c $(sed -n 's/^Cpus_allowed_list:[^0-9]*\\([0-9]*\\).*/\\1/p' /proc/self/status)"
_BENCHES = {"getppid": "syscall basic", "context-switch": "sched pipe"}
_TOUCHED_BYTES = 64


class KernelEntrySpec(Strict):
    entry: Literal["getppid", "context-switch", "page-fault"]


class KernelEntryDriver(Driver[KernelEntrySpec]):
    tool = "syscalls"
    spec = KernelEntrySpec
    needs: ClassVar = {"perf": "linux-perf", "fio": "fio", "taskset": "util-linux"}

    def check(self) -> None:
        self._perf = find_perf(self.target)
        if not self._perf:
            raise InputError(INSTALL_PERF)
        self.target.require({name: package for name, package in self.needs.items() if name != "perf"})
        self._size = max((self.settings.size or 2**28) // 2**20, 1) * 2**20
        disks.inspect(self.target, disks.RAM_DISK).require_room(self._size)

    def prepare(self, stack: ExitStack) -> None:
        self.find_version(f"{self._perf} --version")
        self._page = int(self.target.output("getconf PAGESIZE", "getconf"))
        self.folder = stack.enter_context(self.target.scratch(disks.RAM_DISK))
        fill(self, "data", self._size, "psync", direct=False)
        # perf counts loops, not seconds, so a short trial sets the count.
        self._loops: dict[str, int] = {
            spec.entry: max(1000, round(self._loops_a_second(spec.entry) * self.settings.runtime))
            for spec in self.specs
            if spec.entry in _BENCHES
        }

    def _loops_a_second(self, entry: str) -> float:
        rate = self._bench(entry, 5000)[0]
        return rate / perf_bench.SWITCHES_A_ROUND_TRIP if entry == "context-switch" else rate

    def jobs(self) -> list[Job]:
        runtime = self.settings.runtime
        return [
            Job(spec.entry, partial(self._measure, spec.entry), "rate", runtime, {"runtime": runtime})
            if spec.entry in _BENCHES
            else Job(spec.entry, self._measure_faults, "rate", 0.5, {"size": self._size})
            for spec in self.specs
        ]

    def _bench(self, entry: str, loops: int) -> tuple[float, str]:
        command = f"{_PINNED} {self._perf} bench {_BENCHES[entry]} -l {min(loops, 2**31 - 1)}"
        output = self.run_workload(command, self.time_limit()).check("perf bench").stdout
        if not (readings := perf_bench.read(output)):
            raise FormatError("perf bench printed no rate.")
        return readings[0].metrics["rate"], output

    def _measure(self, entry: str) -> Outcome:
        rate, output = self._bench(entry, self._loops[entry])
        return Outcome(Reading("", {"rate": rate}), output)

    def _measure_faults(self) -> Outcome:
        """Write a few bytes to each page of a fresh mapping, so that each write is one minor fault."""
        pages = self._size // self._page
        job = {
            "filename": "data",
            "size": self._size,
            "ioengine": "mmap",
            "rw": f"write:{self._page - _TOUCHED_BYTES}",
            "bs": _TOUCHED_BYTES,
            "number_ios": pages,
        }
        output = self.run_program(fio_program([job]), self.time_limit()).check("fio").stdout
        report = fio_json.documents(output)[0]["jobs"][0]
        if report["minf"] < 0.9 * report["write"]["total_ios"]:
            raise FormatError(f"only {report['minf']} of {pages} writes faulted: {disks.RAM_DISK} uses huge pages.")
        return Outcome(Reading("", {"rate": 1e9 / report["write"]["clat_ns"]["mean"]}), output)
