"""One suite on one target in one boot: check, prepare, measure round by round, and store as it goes."""

import time
from collections import Counter
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module

import pyarrow as pa

from spectrebench._errors import CommandError, FormatError, InputError, warn
from spectrebench._experiment.progress import Progress
from spectrebench._formats.reading import Reading
from spectrebench._schema import Row
from spectrebench._store import writing
from spectrebench._store.location import Store, run_id
from spectrebench._system.state import columns
from spectrebench._targets import disks
from spectrebench._targets.base import Target
from spectrebench._text import counted
from spectrebench._units import show_duration, show_size
from spectrebench._workloads.driver import Job, Options
from spectrebench._workloads.suites import Suite

_WARM_UP = -1


class Session:
    """Making one checks everything that can be checked quickly, and changes nothing."""

    def __init__(self, suite: Suite, options: Options, target: Target) -> None:
        self.name = suite.name
        self._suite, self._target = suite, target
        self._settings = suite.settings(options)
        disk = None
        if suite.driver.uses_disk:
            disk = disks.inspect(target, options.directory or target.default_directory)
            if disk.is_raw and "destroy_data" not in suite.driver.accepts:
                raise InputError(f"The suite {suite.name} needs a folder, and {disk.path} is a raw device.")
        self._driver = suite.driver(suite.specs, self._settings, target, disk)
        self._driver.check()
        if self._driver.disk:
            self._driver.disk.require_room(self._driver.footprint())
        self.jobs = self._driver.jobs()
        for name, uses in Counter(job.name for job in self.jobs).items():
            if uses > 1:
                raise InputError(f"Two workloads of {suite.name} are both {name}. Give each a name, or remove one.")

    @property
    def _rounds(self) -> range:
        return range(_WARM_UP if self._settings.warmup else 0, self._settings.repeats)

    @property
    def seconds(self) -> float:
        return len(self._rounds) * sum(job.seconds for job in self.jobs)

    def announcement(self) -> str:
        settings, disk = self._settings, self._driver.disk
        text = (
            f"{self._suite.name}: {counted(len(self.jobs), 'workload')} x {counted(settings.repeats, 'repeat')}"
            f"{' after a warm-up' * settings.warmup}, about {show_duration(self.seconds)}."
        )
        known = self._driver.footprint() + len(self._rounds) * sum(job.writes or 0 for job in self.jobs)
        flat_out = len(self._rounds) * settings.runtime * sum(job.writes is None for job in self.jobs)
        if known:
            text += f" Writes {show_size(known)} to {disk.path if disk else 'the server'}"
            text += (
                f", then writes flat out for {show_duration(flat_out)} "
                f"({show_size(flat_out * 2**30)} for each GiB/s that the drive manages)."
                if flat_out
                else "."
            )
        return text

    def run(
        self, store: Store, identity: Row, progress: Progress, done: Container[tuple[str, int]] = ()
    ) -> pa.Table | None:
        """Measure each (workload, repeat) that is not `done`. `identity` holds config, block and the like."""
        pending = {(job.name, repeat) for job in self.jobs for repeat in range(self._settings.repeats)}
        pending = {step for step in pending if step not in done}
        if not pending:
            return None
        pending |= {(name, _WARM_UP) for name, _ in pending}
        before = self._target.probe()
        disk, options = self._driver.disk, self._settings.options
        self._shared = {
            **columns(before),
            "host": before.host,
            "boot": before.boot,
            "run": run_id(datetime.now(UTC)),
            "suite": self._suite.name,
            "device": options.device or (disk.device if disk else None),
            "filesystem": disk.filesystem if disk else None,
            "origin": "measured",
            "control": False,
        } | identity
        rows: list[Row] = []
        with ExitStack() as stack:
            progress.begin(f"{identity['config']}: preparing {self._suite.name}")
            with ThreadPoolExecutor() as meanwhile:  # storing needs pandas, which must not load during a job
                meanwhile.submit(import_module, "pandas")
                self._driver.prepare(stack)
            jobs = self._driver.jobs()  # preparation can settle a parameter, such as direct I/O
            # Round by round, so that drift falls on every workload alike.
            for repeat, job in ((repeat, job) for repeat in self._rounds for job in jobs):
                if (job.name, repeat) in pending:
                    turn = "warm-up" if repeat == _WARM_UP else f"{repeat + 1}/{self._settings.repeats}"
                    progress.begin(f"{identity['config']}: {job.name} {turn}")
                    rows += self._measure(job, repeat, store, len(rows))
                    if rows:
                        writing.write_run(store, writing.to_table(rows))
                progress.advance(job.seconds)
        if changes := before.diff(self._target.probe()):
            listed = "; ".join(f"{name} went from {was!r} to {now!r}" for name, (was, now) in changes.items())
            note = f"The machine's state changed during run {self._shared['run']}: {listed}."
            rows = [row | {"notes": "\n".join(filter(None, [row["notes"], note]))} for row in rows]
            writing.write_run(store, writing.to_table(rows))
        _report_trouble(rows, self._target)
        return writing.to_table(rows)

    def _measure(self, job: Job, repeat: int, store: Store, serial: int) -> list[Row]:
        started, clock = datetime.now(UTC), time.monotonic()
        try:
            outcome = job.measure()
        except (CommandError, FormatError) as error:
            reading, raw = Reading("", {job.metric: 0}), None
            result: Row = {"value": None, "error": str(error)}
        else:
            reading, raw, result = outcome.reading, outcome.raw, {}
        if repeat == _WARM_UP:
            return []
        result |= {"repeat": repeat, "elapsed": time.monotonic() - clock}
        if raw is not None:
            name = f"{serial:05}-{job.name}.{self._driver.raw_suffix}"
            result["raw"] = writing.write_raw(store, self._shared["run"], name, raw.encode())
        reading = replace(
            reading,
            workload=job.name,
            parameters=dict(job.parameters),
            tool=self._driver.tool,
            tool_version=self._driver.version or reading.tool_version,
            time=started,
            notes=[*self._target.notes, *self._driver.notes, *reading.notes],
            columns=job.columns,
        )
        return [self._shared | row | result for row in reading.rows()]


def _report_trouble(rows: list[Row], target: Target) -> None:
    failures = [f"{row['workload']} failed: {row['error']}" for row in rows if row.get("error")]
    if len(failures) == len(rows):
        raise CommandError(f"Nothing could be measured. {failures[0]}")
    notes = [note for row in rows for note in (row["notes"] or "").splitlines() if note not in target.notes]
    for message in dict.fromkeys([*failures, *notes]):
        warn(message)
