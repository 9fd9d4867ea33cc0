"""Application-like storage work: fio replays a trace, pauses included."""

import hashlib
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

from pydantic import Field, model_validator

from spectrebench._formats import fio_json
from spectrebench._formats.reading import Reading
from spectrebench._measure.workloads import recorded_traces, traces
from spectrebench._measure.workloads.driver import Assignment, Driver, Job, Outcome
from spectrebench._measure.workloads.fio_programs import FioJob, fill, fio_program
from spectrebench._measure.workloads.options import Options
from spectrebench._measure.workloads.shell_timing import COUNT_READS, CacheEvidence, cache_evidence
from spectrebench._measure.workloads.traces import IoRequest
from spectrebench._model.errors import FormatError, InputError
from spectrebench._model.files import read_bytes
from spectrebench._model.validation import LocalPath, Name, Strict
from spectrebench._targets.base import Target

_FIRST_WITH_TIMESTAMPS = (3, 31)
_FIRST_THAT_SPINS = (3, 36)
_QUICK_REQUESTS = 5000
# A program can have more files in use at once than a shell allows by default.
_MANY_FILES = 'ulimit -n "$(ulimit -Hn)" 2>/dev/null'


class ReplayOptions(Options):
    #: Your own trace, for the apps suite.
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


@dataclass(frozen=True)
class _Trace:
    name: str
    requests: list[IoRequest]
    #: How it came about: `generated`, `recorded` by fio, or taken from a `program`.
    origin: str
    #: Its own folder, within the driver's.
    folder: str

    @property
    def has_own_files(self) -> bool:
        """Whether it keeps its files and their cache. The others are wrapped into the one test file."""
        return self.origin == "program"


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
        self._traces = [self._trace(spec, f"trace{number}") for number, spec in enumerate(self.specs)]
        self._needs_test_file = not all(trace.has_own_files for trace in self._traces)

    def _trace(self, spec: ReplaySpec, folder: str) -> _Trace:
        if spec.trace and recorded_traces.is_recording(spec.trace):
            return _Trace(spec.name, self._shortened(recorded_traces.read(spec.trace)), "program", folder)
        if spec.trace:
            requests = self._shortened(traces.end_to_end(traces.read_log(spec.trace)))
        else:
            requests = traces.generate(spec.phases, self.settings.runtime, self._size)
        return _Trace(spec.name, traces.fitted(requests, self._size), "recorded" if spec.trace else "generated", folder)

    def _shortened(self, requests: list[IoRequest]) -> list[IoRequest]:
        if not self._user.quick:
            return requests
        end = requests[0].microsecond + self.settings.runtime * 1e6
        return [request for request in requests[:_QUICK_REQUESTS] if request.microsecond <= end]

    def footprint(self) -> int:
        own = sum(recorded_traces.footprint(trace.requests) for trace in self._traces if trace.has_own_files)
        return own + (self._size if self._needs_test_file else 0)

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        # Even a small file tells whether I/O can be direct.
        self._direct = fill(self, "data", self._size if self._needs_test_file else 2**20, "psync", self._direct)
        self._jobs = list(map(self._lay_out, self._traces))

    def _lay_out(self, trace: _Trace) -> list[FioJob]:
        """Write a trace's files and logs. Returns the jobs that replay it, since each is either direct or not."""
        self.in_folder(f"mkdir {trace.folder}").check("mkdir")
        if not trace.has_own_files:
            return [self._job(trace, "log", [one._replace(file="../data") for one in trace.requests], self._direct)]
        if writes := recorded_traces.filling(trace.requests):
            job = {**self._job(trace, "filling", writes, direct=False), "refill_buffers": 1}
            self.in_folder(f"cd {trace.folder} && {fio_program([job]).script}").check("fio")
        direct = [request for request in trace.requests if recorded_traces.is_direct(request)]
        buffered = [request for request in trace.requests if not recorded_traces.is_direct(request)]
        parts = {"direct": (direct, self._direct), "buffered": (buffered, False)}
        return [self._job(trace, name, *part) for name, part in parts.items() if part[0]]

    def _job(self, trace: _Trace, log: str, requests: list[IoRequest], direct: bool) -> FioJob:
        self.target.write(f"{self.folder}/{trace.folder}/{log}", traces.iolog(requests).encode())
        return {"read_iolog": log, "ioengine": "psync", "direct": direct}

    def jobs(self) -> list[Job]:
        return [
            Job(
                trace.name,
                partial(self._measure, number),
                "duration",
                trace.requests[-1].microsecond / 1e6 + 0.5,
                self._parameters(trace),
                writes=sum(request.length for request in trace.requests if request.action == "write"),
            )
            for number, trace in enumerate(self._traces)
        ]

    def _parameters(self, trace: _Trace) -> dict[str, object]:
        digest = hashlib.sha256(traces.iolog(trace.requests).encode()).hexdigest()[:12]
        shared = {"engine": "psync", "trace": trace.origin, "trace_digest": digest}
        if trace.has_own_files:
            return {**shared, "direct": self._direct and any(map(recorded_traces.is_direct, trace.requests))}
        return {**shared, "direct": self._direct, "size": self._size}

    def _measure(self, number: int) -> Outcome:
        trace = self._traces[number]
        if trace.has_own_files:  # fio then drops each file from the cache as it opens it, which takes clean pages
            self.in_folder(f"cd {trace.folder} && rm -f new* && sync -f .").check("Clearing the trace's folder")
        command = f"cd {trace.folder} && {fio_program(self._jobs[number]).script}"
        result = self.run_workload(f"{_MANY_FILES}\n{command} || exit\n({COUNT_READS}) >&2").check("fio")
        jobs = fio_json.documents(result.stderr + result.stdout)[0]["jobs"]
        read, written = (sum(job[kind]["io_bytes"] for job in jobs) for kind in ("read", "write"))
        if read + written != sum(request.length for request in trace.requests):
            raise FormatError("fio did not replay the whole trace.")
        # Each job has one request in flight at a time, so the latencies add up to the time spent busy.
        latencies = [job[kind]["lat_ns"] for job in jobs for kind in ("read", "write", "sync")]
        busy = sum(latency["mean"] * latency["N"] for latency in latencies) / 1e9
        # fio counts a pause from the start of the request before it, so its own runtime hides that request.
        # A program waits for the request first, and pauses after it.
        pauses = trace.requests[-1].microsecond / 1e6
        metrics = {"duration": pauses + busy, "busy_throughput": (read + written) / busy}
        # A program's reads are meant to meet the cache, as they did when it ran.
        cache = CacheEvidence() if trace.has_own_files else cache_evidence(result.stderr, read, self.disk)
        return Outcome(Reading("", metrics, notes=list(cache.notes)), result.stdout, cache.qualifier)
