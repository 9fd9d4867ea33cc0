"""One suite under one config in one boot: check, prepare, measure one repeat at a time, and keep its rows."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib import import_module

import pyarrow as pa

from spectrebench import __version__
from spectrebench._formats.reading import Reading
from spectrebench._measure import conditions
from spectrebench._measure.boot.method import Booted
from spectrebench._measure.progress import Progress
from spectrebench._measure.workloads.driver import ConfigContext, Job, Outcome
from spectrebench._measure.workloads.options import Options
from spectrebench._measure.workloads.suites import Suite
from spectrebench._model.corrections import current_revision
from spectrebench._model.errors import CommandError, FormatError, InputError, warn
from spectrebench._model.labels import ENTRY_RATES, FIRMWARE, PLANNED_AS, VERSION
from spectrebench._model.masking import mask_settings, mask_text
from spectrebench._model.schema import Measurement, from_json, to_json
from spectrebench._model.units import show_duration, show_size
from spectrebench._model.words import counted, joined
from spectrebench._model.workload_names import qualified
from spectrebench._store import writing
from spectrebench._store.names import log_beside, run_id
from spectrebench._system.state import columns
from spectrebench._targets.perf import EntryCounter

WARM_UP = -1


@dataclass(frozen=True)
class Pass:
    """One execution of one workload: a timed repeat, or an untimed one before or after them."""

    workload: str
    repeat: int
    is_timed: bool
    seconds: float


class SuiteRun:
    """Making one checks everything that can be checked quickly, and changes nothing."""

    def __init__(self, suite: Suite, options: Options, booted: Booted, context: ConfigContext | None = None) -> None:
        self.name = suite.name
        self._options, self._booted, self._target = options, booted, booted.target
        self._settings = suite.settings(options)
        self._is_about_mitigations = not (context and context.launch.command)
        if not self._target.has_shell and (suite.driver.needs_shell or options.count_entries):
            what = f"The suite {suite.name}" if suite.driver.needs_shell else "Counting kernel entries"
            raise InputError(f"{what} needs Linux. Windows runs fio's suites: cdm6, cdm8, cdm8-nvme, anvil and sweep.")
        self.driver = suite.driver(replace(suite.assignment(options), context=context or ConfigContext()), self._target)
        self.driver.check()
        if self.driver.disk:
            self.driver.disk.require_room(self.driver.footprint())
        jobs = self.driver.jobs()
        for name, uses in Counter(job.name for job in jobs).items():
            if uses > 1:
                raise InputError(f"Two workloads of {suite.name} are both {name}. Give each a name, or remove one.")
        self.jobs = {job.name: job for job in jobs}
        # Progress is counted in the suite's own guess, which was made before the jobs were known.
        self._progress_scale = suite.seconds(options) / self.seconds if self.seconds else 0
        self._rows: list[Measurement] = []
        #: For each name that a workload was stored under, the one that it was planned under.
        self._planned: dict[object, str] = {}
        self._entry_rates: dict[str, dict[str, float]] = {}
        self._counter: EntryCounter | None = None

    def passes(self) -> list[Pass]:
        """Round by round, so that drift falls on every workload alike.

        Kernel entries are counted in the warm-up round, or where there is none, in a round after the last.
        """
        repeats = self._settings.repeats
        rounds = range(WARM_UP, repeats) if self._settings.warmup else range(repeats + 1)
        return [
            Pass(job.name, repeat, 0 <= repeat < repeats, job.seconds)
            for stage in sorted({job.stage for job in self.jobs.values()})
            for repeat in rounds
            for job in self.jobs.values()
            if job.stage == stage and repeat < repeats
        ] + [Pass(job.name, repeats, False, job.seconds) for job in self.jobs.values() if repeats in rounds]

    def _is_scheduled(self, one: Pass) -> bool:
        """Whether a pass takes place whatever the kernel allows."""
        return one.is_timed or one.repeat == WARM_UP

    @property
    def seconds(self) -> float:
        return sum(one.seconds for one in self.passes() if self._is_scheduled(one))

    def announcement(self) -> str:
        settings, disk = self._settings, self.driver.disk
        size = f"{counted(len(self.jobs), 'workload')} x {counted(settings.repeats, 'repeat')}"
        text = (
            f"{self.name}: {size}{' after a warm-up' if settings.warmup else ''}, about {show_duration(self.seconds)}."
        )
        writes = [self.jobs[one.workload].writes for one in self.passes() if self._is_scheduled(one)]
        if known := self.driver.footprint() + sum(filter(None, writes)):
            text += f" Writes {show_size(known)} to {disk.path if disk else 'the server'}"
            if flat_out := settings.runtime * writes.count(None):
                rate = f"{show_size(flat_out * 2**30)} for each GiB/s that the drive manages"
                text += f", then writes flat out for {show_duration(flat_out)} ({rate})"
            text += "."
        return text

    @contextmanager
    def prepared(
        self, writer: writing.RunWriter, config: str, progress: Progress, counts: bool, is_repeated: bool = False
    ) -> Iterator[None]:
        """Ready to `begin` a block, and to `take` its passes. `is_repeated` says that each block prepares anew."""
        self._progress = progress
        state, load = self._target.probe(), self._target.load()
        disk = self.driver.disk
        self._run = run_id(datetime.now(UTC))
        # Of a server elsewhere nothing is known, and this machine's state must not pass for its.
        machine = columns(state, self._booted.facts) | Measurement(host=state.host, boot=state.boot)
        self._shared = (machine if self.driver.measures_the_target else Measurement()) | Measurement(
            run=self._run,
            suite=self.name,
            device=self._options.device if disk or self.driver.is_on_a_server else None,
            filesystem=disk.filesystem if disk else None,
            origin="measured",
            control=False,
        )
        if disk and not self._options.device:
            self._shared["device"] = disk.device
        self._labels = {
            VERSION: __version__,
            **({FIRMWARE: state.firmware} if state.firmware and self.driver.measures_the_target else {}),
            **self._booted.labels,
        }
        self._notes = list(self._booted.notes)
        if self._is_about_mitigations:
            self._notes += conditions.at_the_start(state, self._target, self._options.quick)
        self._writer = writer
        with ExitStack() as stack:
            progress.begin(f"{config}: preparing {self.name}")
            with progress.preparing(self.name, is_repeated), ThreadPoolExecutor() as meanwhile:
                meanwhile.submit(import_module, "pandas")  # storing needs it, and it must not load during a job
                self._prepare_driver(stack)
                self._counter = self._find_counter() if counts and self._options.count_entries else None
            self.jobs = {job.name: job for job in self.driver.jobs()}
            yield
            if self.driver.service:
                writer.add_raw(self._run, "service.log", self._masked(self.driver.service.log()))
        self._notes += conditions.at_the_end(load, self._target)
        if change := conditions.state_change(state, self._target.probe()):
            self._notes.append(change.text)
            if change.voids_the_run:
                self._rows = [row | {"value": None, "error": change.text} for row in self._rows]

    def begin(self, identity: Measurement, done: Container[tuple[str, int]] = ()) -> None:
        """Start a run.

        `identity` holds the config, the block and the like. `done` has the repeats that are stored already.
        """
        timed = {(one.workload, one.repeat) for one in self.passes() if one.is_timed}
        self._wanted = {pair for pair in timed if pair not in done}
        self._shared |= identity
        self._is_warm = bool(self._rows)

    def relabel(self, columns: Measurement) -> None:
        self._rows = [row | columns for row in self._rows]
        self._shared |= columns

    def add_note(self, text: str) -> None:
        self._notes.append(text)

    def wants(self, one: Pass) -> bool:
        return one.is_timed and (one.workload, one.repeat) in self._wanted

    def _prepare_driver(self, stack: ExitStack) -> None:
        try:
            self.driver.prepare(stack)
        except CommandError as error:  # it quotes a command's output
            raise CommandError(
                *(self._masked(part) if isinstance(part, str) else part for part in error.args)
            ) from None

    def _masked(self, text: str) -> str:
        return mask_text(text, self.driver.secrets)

    def _find_counter(self) -> EntryCounter | None:
        counter = EntryCounter(self._target)
        if counter.obstacle:
            warn(f"System calls, context switches and page faults are not counted: {counter.obstacle}")
        return None if counter.obstacle else counter

    def take(self, one: Pass, measured: Callable[[], Outcome] | None = None) -> None:
        """Run a pass, unless an earlier boot has done it or it has no purpose here. Or keep what was `measured`."""
        job, config = self.jobs[one.workload], self._shared["config"]
        job = replace(job, measure=measured) if measured else job
        expected_seconds = one.seconds * self._progress_scale if self._is_scheduled(one) else 0
        # A preparation that serves several blocks is warmed up once.
        is_useful_untimed = not self._is_warm and (one.repeat == WARM_UP or (not one.is_timed and self._counter))
        if self.wants(one):
            self._progress.begin(f"{config}: {job.name} {one.repeat + 1}/{self._settings.repeats}")
            time.sleep(self.driver.pause)
            rows = self._measure(job, one.repeat)
            self._booted.confirm()
            self._rows += rows
        elif is_useful_untimed and any(workload == one.workload for workload, _ in self._wanted):
            self._progress.begin(f"{config}: {job.name} {'warm-up' if one.repeat == WARM_UP else 'counting'}")
            self._run_untimed(job, one)
        else:
            self._progress.skip(expected_seconds)
            return
        self._progress.advance(expected_seconds)

    def _run_untimed(self, job: Job, one: Pass) -> None:
        has_failed = any(row.get("error") and self._planned[row["workload"]] == job.name for row in self._rows)
        with suppress(CommandError, FormatError):  # a timed repeat records such a failure
            if self._counter and not has_failed:
                counts = self.driver.count_entries(job, self._counter)
                if counts.cpu_seconds:
                    self._entry_rates[job.name] = dict(zip(ENTRY_RATES, counts.rates, strict=True))
            elif one.repeat == WARM_UP:
                job.measure()

    def _measure(self, job: Job, repeat: int) -> list[Measurement]:
        started, clock = datetime.now(UTC), time.monotonic()
        result = Measurement(repeat=repeat)
        name = job.stored_as or job.name
        try:
            outcome = job.measure()
            if self.driver.service:
                self.driver.service.require_serving()
        except (CommandError, FormatError) as error:
            reading = Reading("", {job.metric: 0}, units=dict(job.units))
            log = f"The service's log {self.driver.service.log_ending()}" if self.driver.service else ""
            result |= {"value": None, "error": self._masked(joined(error, log, separator=" "))}
        else:
            reading, name = outcome.reading, qualified(name, outcome.qualifier)
            file = f"{len(self._rows):05}-{job.name}.{self.driver.raw_suffix}"
            result["raw"] = self._writer.add_raw(self._run, file, self._masked(outcome.raw))
            if outcome.log:
                self._writer.add_raw(self._run, log_beside(file), outcome.log)
        self._planned[name] = job.name
        result["elapsed"] = (
            time.monotonic() - clock + self.driver.pause + (0 if "error" in result else outcome.earlier_seconds)
        )
        reading = replace(
            reading,
            workload=name,
            parameters={**mask_settings(job.parameters), **current_revision(self.driver.tool, job.name)},
            tool=self.driver.tool,
            tool_version=self.driver.version or reading.tool_version,
            time=started,
            notes=[*self._target.notes, *self.driver.notes, *reading.notes],
            columns=job.columns,
        )
        return [self._shared | row | result for row in reading.rows()]

    @property
    def row_count(self) -> int:
        return len(self._rows)

    @property
    def has_only_failed(self) -> bool:
        return bool(self._rows) and all(row.get("error") for row in self._rows)

    def rows(self) -> list[Measurement]:
        """The rows, with what holds for the whole run and may have been learnt after them."""

        @cache
        def labels(name: str, own: str | None) -> str | None:
            planned = self._planned[name]
            of_workload = self._entry_rates.get(planned, {}) | ({} if name == planned else {PLANNED_AS: planned})
            return to_json(self._labels | of_workload | from_json(own))

        return [
            row
            | {
                "notes": joined(row["notes"], *self._notes, separator="\n") or None,
                "labels": labels(row["workload"], row.get("labels")),
            }
            for row in self._rows
        ]

    def table(self) -> pa.Table:
        return writing.to_table(self.rows())

    def report_trouble(self) -> None:
        errors = defaultdict(list)
        for row in self._rows:
            if row.get("error"):
                errors[row["workload"]].append(row["error"])
        failures = [f"{name} failed in {counted(len(texts), 'repeat')}: {texts[0]}" for name, texts in errors.items()]
        if self.has_only_failed:
            raise CommandError(f"Nothing could be measured. {failures[0]}")
        notes = [note for row in self.rows() for note in (row["notes"] or "").splitlines()]
        for message in dict.fromkeys([*failures, *(note for note in notes if note not in self._target.notes)]):
            warn(message)
