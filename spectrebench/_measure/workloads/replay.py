"""Application-like storage work: fio replays a trace, pauses included."""

import hashlib
from contextlib import ExitStack
from functools import partial
from typing import ClassVar, Self

from pydantic import Field, model_validator

from spectrebench._formats import fio_json
from spectrebench._formats.reading import Reading
from spectrebench._measure.workloads import traces
from spectrebench._measure.workloads.driver import Assignment, Driver, Job, Outcome
from spectrebench._measure.workloads.fio_programs import fill, fio_program
from spectrebench._measure.workloads.options import Options
from spectrebench._measure.workloads.shell_timing import COUNT_READS, cache_evidence
from spectrebench._model.errors import FormatError, InputError
from spectrebench._model.files import read_bytes
from spectrebench._model.validation import LocalPath, Name, Strict
from spectrebench._targets.base import Target

_FIRST_WITH_TIMESTAMPS = (3, 31)
_FIRST_THAT_SPINS = (3, 36)


class ReplayOptions(Options):
    #: Your own fio log, for the apps suite.
    trace: LocalPath | None = None


class ReplaySpec(Strict):
    name: Name
    trace: LocalPath | None = None
    phases: list[traces.Phase] = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.trace) == bool(self.phases):
            raise ValueError("give either trace or phases")
        return self


class ReplayDriver(Driver[ReplaySpec]):
    tool = "replay"
    spec = ReplaySpec
    needs: ClassVar = {"fio": "fio"}
    option_keys = ReplayOptions
    raw_suffix = "json"

    def __init__(self, assignment: Assignment[ReplaySpec], target: Target) -> None:
        super().__init__(assignment, target)
        self._user: ReplayOptions = assignment.options

    @classmethod
    def job_count(cls, assignment: Assignment[ReplaySpec]) -> int:
        return 1 if assignment.options.trace else len(assignment.specs)

    @classmethod
    def input_digests(cls, assignment: Assignment[ReplaySpec]) -> list[str]:
        paths = [assignment.options.trace] if assignment.options.trace else [spec.trace for spec in assignment.specs]
        return [hashlib.sha256(read_bytes(path)).hexdigest() for path in paths if path]

    def check(self) -> None:
        super().check()
        self.find_version("fio --version")
        version = tuple(int(part) for part in str(self.version).partition("-")[0].split(".")[:2])
        if version >= _FIRST_THAT_SPINS:
            self.notes.append(
                "From version 3.36 fio spends a trace's pauses in a busy loop. The CPU never idles, so the cost "
                "of waking it is left out."
            )
        if version < _FIRST_WITH_TIMESTAMPS:
            raise InputError(f"Replay with pauses needs fio 3.31 or later, and this is {self.version}. Upgrade fio.")
        if trace := self._user.trace:
            self.specs = [ReplaySpec(name=f"replay-{trace.stem}", trace=trace)]
        self._size = max((self.settings.size or 2**30) // 2**20, 1) * 2**20
        self._direct = not (self.disk and self.disk.in_memory)
        self._traces = [traces.fitted(self._requests(spec), self._size) for spec in self.specs]

    def _requests(self, spec: ReplaySpec) -> list[traces.IoRequest]:
        if not spec.trace:
            return traces.generate(spec.phases, self.settings.runtime, self._size)
        requests = traces.read_log(spec.trace)
        if not self._user.quick:
            return requests
        end = requests[0].microsecond + self.settings.runtime * 1e6
        return [request for request in requests[:5000] if request.microsecond <= end]

    def footprint(self) -> int:
        return self._size

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self._direct = fill(self, "data", self._size, "psync", self._direct)
        for number, requests in enumerate(self._traces):
            self.target.write(f"{self.folder}/trace{number}", traces.iolog(requests).encode())

    def jobs(self) -> list[Job]:
        return [
            Job(
                spec.name,
                partial(self._measure, number),
                "duration",
                requests[-1].microsecond / 1e6 + 0.5,
                {
                    "engine": "psync",
                    "direct": self._direct,
                    "size": self._size,
                    "trace": "recorded" if spec.trace else "generated",
                    "trace_digest": hashlib.sha256(traces.iolog(requests).encode()).hexdigest()[:12],
                },
                writes=sum(request.length for request in requests if request.action == "write"),
            )
            for number, (spec, requests) in enumerate(zip(self.specs, self._traces, strict=True))
        ]

    def _measure(self, number: int) -> Outcome:
        command = fio_program({"read_iolog": f"trace{number}", "ioengine": "psync", "direct": self._direct}).script
        result = self.run_workload(f"{command} || exit\n({COUNT_READS}) >&2").check("fio")
        job = fio_json.documents(result.stderr + result.stdout)[0]["jobs"][0]
        moved = job["read"]["io_bytes"] + job["write"]["io_bytes"]
        if moved != sum(request.length for request in self._traces[number]):
            raise FormatError("fio did not replay the whole trace.")
        # One request is in flight at a time, so the latencies add up to the time spent busy.
        busy = sum(job[kind]["lat_ns"]["mean"] * job[kind]["lat_ns"]["N"] for kind in ("read", "write", "sync")) / 1e9
        # fio counts a pause from the start of the request before it, so its own runtime hides that request.
        # A program waits for the request first, and pauses after it.
        pauses = self._traces[number][-1].microsecond / 1e6
        metrics = {"duration": pauses + busy, "busy_throughput": moved / busy}
        cache = cache_evidence(result.stderr, job["read"]["io_bytes"], self.disk)
        return Outcome(Reading("", metrics, notes=list(cache.notes)), result.stdout, cache.qualifier)
