"""What a store holds of one experiment. The store is the only record of progress."""

import secrets
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._compare.judging.gate import is_gate_decided
from spectrebench._compare.judging.results import Analysis
from spectrebench._measure.plan import Plan, PlanStep
from spectrebench._measure.source_files import SourceFiles
from spectrebench._measure.workloads.builds import BuildRecord
from spectrebench._measure.workloads.driver import Launch
from spectrebench._model.experiment_record import ExperimentRecord, read_experiment_record
from spectrebench._model.frames import to_frame
from spectrebench._model.labels import BOOT_METHOD, FIRMWARE, PLANNED_AS
from spectrebench._model.schema import SCHEMA, Measurement, from_json
from spectrebench._model.words import joined
from spectrebench._stats.sequential import extend_looks, plan_looks
from spectrebench._store.location import Store
from spectrebench._store.names import RunName, slug
from spectrebench._store.reading import read_files, run_files, with_plain_text
from spectrebench._system.state import Facts, StoredState


class StoredRepeat(NamedTuple):
    """The primary row of one repeat."""

    block: str
    config: str
    suite: str
    workload: str
    repeat: int
    run: str
    boot: str | None
    error: str | None
    elapsed: float | None
    kernel: str | None
    labels: str | None
    vulnerabilities: str | None
    cpu_flags: str | None
    switches: str | None
    microcode: str | None

    @property
    def facts(self) -> Facts:
        return StoredState(self.vulnerabilities, self.cpu_flags, self.switches, self.microcode).facts

    @property
    def planned_as(self) -> str:
        is_renamed = self.labels and PLANNED_AS in self.labels
        return str(from_json(self.labels)[PLANNED_AS]) if is_renamed else self.workload

    @property
    def firmware(self) -> str | None:
        return from_json(self.labels).get(FIRMWARE)


class StoredExperiment:
    def __init__(self, plan: Plan, store: Store, tolerance: float | None = None, afresh: bool = False) -> None:
        """The newest experiment of a plan, or with `afresh` a new one. `tolerance` is that of a gate to be decided."""
        self.plan, self.store, self.tolerance = plan, store, tolerance
        #: What was stored before, and each run of this start as it now stands.
        self._tables: dict[str | None, pa.Table] = {}
        self._repeats: dict[tuple[str, str], dict[tuple[str, str, int], StoredRepeat]] = defaultdict(dict)
        self._sound_runs: set[str] = set()
        self.builds = BuildRecord({} if plan.keys.allow_same_state else plan.keys.configs)
        self._sizes = {suite.name: suite.measurement_count(plan.keys) for suite in plan.suites}
        configs = {slug(name) for name in plan.keys.configs}
        files = [
            file
            for file in run_files(store)
            if (name := RunName.parse(file)) and name.config in configs and not name.is_import
        ]
        stored = read_files(store, [] if afresh else files)
        records = {text: read_experiment_record(text) for text in _by_age(stored)}
        found = [one.id for one in records.values() if one.plan in plan.stored_fingerprints(one.looks)]
        self.id = (found and found[-1]) or secrets.token_hex(4)
        texts = [text for text, record in records.items() if record.id == self.id]
        self._keep(None, with_plain_text(stored.filter(pc.is_in(stored["study"], pa.array(texts, pa.string())))))
        earlier = [records[text] for text in texts]
        newest = earlier[-1] if earlier else ExperimentRecord()
        self._files = SourceFiles(plan, store, newest.written or ())
        #: Whether the files that its commands use have changed since it was measured.
        self.is_stale = bool(newest.files and self._files.digest) and newest.files != self._files.digest
        self.record = self._record(earlier)

    def note_what_was_written(self, at_once: bool = False) -> bool:
        """Bring the record up to date with the files that the run has written. Returns whether it changed."""
        self._files.note_what_was_written(at_once)
        before = self.record
        self.record = replace(before, files=self._files.digest, written=sorted(self._files.written) or None)
        return self.record != before

    @property
    def stops_early(self) -> bool:
        """A gate stops one host's experiment as soon as it is decided."""
        has_a_gate = self.tolerance is not None or self.record.gate is not None
        return self.plan.keys.stop_early or (has_a_gate and len(self.plan.hosts) == 1)

    def _record(self, earlier: list[ExperimentRecord]) -> ExperimentRecord:
        keys = self.plan.keys
        if not earlier:
            may_stop_at_a_gate = self.tolerance is not None and len(self.plan.hosts) == 1
            return ExperimentRecord(
                id=self.id,
                plan=self.plan.fingerprint(),
                baseline=keys.baseline,
                seed=keys.seed,
                blocks=keys.blocks,
                looks=plan_looks(keys.blocks) if keys.stop_early or may_stop_at_a_gate else {},
                gate=self.tolerance,
                question=self.plan.question(),
                needs_boots=self.plan.needs_boots,
                files=self._files.digest,
                written=sorted(self._files.written) or None,
                factors={name: config.all_factors for name, config in keys.configs.items() if config.all_factors},
            )
        latest = max(reversed(earlier), key=lambda record: record.blocks or 0)
        done = min(filter(None, map(self.whole_blocks, self.plan.hosts)), default=0)
        planned = latest.blocks or max(latest.looks, default=0) or self._blocks_of_an_unmarked_record(done)
        if keys.blocks <= planned:
            return latest
        # The result has been seen, and `blocks` was raised. That is one more look at the data.
        seen = latest.looks or ({planned: 1.0} if 2 <= planned <= done else {})
        return replace(latest, blocks=keys.blocks, looks=extend_looks(seen, done, keys.blocks) if seen else {})

    def _blocks_of_an_unmarked_record(self, done: int) -> int:
        """Format 1 records may not say how many blocks were planned. One that ends inside a block was interrupted."""
        begun = any(self.repeats(host, step) for host in self.plan.hosts for step in self.pending(host))
        return self.plan.keys.blocks if begun else done

    def whole_blocks(self, host: str) -> int:
        pending = self.pending(host)
        return pending[0].block - 1 if pending else self.plan.keys.blocks

    def put(self, run: pa.Table) -> None:
        """Add a run, or what it has grown to."""
        if len(run):
            self._keep(run["run"][0].as_py(), run)

    def _keep(self, key: str | None, table: pa.Table) -> None:
        self._tables[key] = table
        columns = table.filter(table["primary"]).select(list(StoredRepeat._fields)).to_pydict()
        repeats = list(map(StoredRepeat._make, zip(*columns.values(), strict=True)))
        self._sound_runs.discard(key or "")
        self._sound_runs.update(repeat.run for repeat in repeats if not repeat.error)
        for repeat in repeats:
            self._repeats[repeat.block, repeat.config][repeat.run, repeat.workload, repeat.repeat] = repeat

    def launch(self, config: str) -> Launch:
        return Launch()

    def is_decided(self, analysis: Analysis) -> bool:
        """Whether more blocks would add nothing. With a gate, only its own answer counts."""
        tolerance = self.record.gate if self.tolerance is None else self.tolerance
        return analysis.is_settled if tolerance is None else is_gate_decided(analysis, tolerance)

    def begin_block(self) -> None:
        """All is prepared, and measuring begins."""

    def is_out_of_time(self) -> bool:
        return False

    def _block_label(self, host: str, step: PlanStep) -> str:
        return joined(self.id, f"{step.block:02}", host.rpartition("@")[2], separator="-")

    def identity(self, host: str, step: PlanStep) -> Measurement:
        """The columns that tie a run to this experiment."""
        identity = Measurement(config=step.config, block=self._block_label(host, step), study=self.record.to_text())
        if name := getattr(self.plan.keys.target, "host", None):
            identity["host"] = name
        return identity

    def repeats(self, host: str, step: PlanStep) -> list[StoredRepeat]:
        return list(self._repeats.get((self._block_label(host, step), step.config), {}).values())

    def boot_method(self, host: str) -> str | None:
        """How a server was booted so far. Without the label, a plan that named no method used kexec."""
        repeats = (repeat for step in self.plan.steps(host) for repeat in self.repeats(host, step))
        return next((from_json(repeat.labels).get(BOOT_METHOD, "kexec") for repeat in repeats), None)

    def done(self, host: str, step: PlanStep, suite: str) -> set[tuple[str, int]]:
        """A failure counts as done, unless its whole run failed: then the set-up was at fault."""
        repeats = [repeat for repeat in self.repeats(host, step) if repeat.suite == suite]
        return {(repeat.planned_as, repeat.repeat) for repeat in repeats if repeat.run in self._sound_runs}

    def pending(self, host: str) -> list[PlanStep]:
        return [
            step
            for step in self.plan.steps(host)
            if any(len(self.done(host, step, suite)) < size for suite, size in self._sizes.items())
        ]

    def step_seconds(self) -> float:
        """How long a step takes: from the repeats that were measured, where there are any."""
        seconds = self.plan.boot_method.seconds
        for suite in self.plan.suites:
            times = [
                one.elapsed
                for some in list(self._repeats.values())
                for one in list(some.values())
                if one.suite == suite.name and one.elapsed
            ]
            settings = suite.settings(self.plan.keys)
            passes = suite.job_count(self.plan.keys) * (settings.repeats + (1 if settings.warmup else 0))
            seconds += passes * sum(times) / len(times) if times else suite.seconds(self.plan.keys)
        return seconds

    def measurements(self) -> pd.DataFrame:
        return to_frame(pa.concat_tables([SCHEMA.empty_table(), *self._tables.values()]))


def _by_age(stored: pa.Table) -> list[str]:
    """The distinct cells of `study`, the one that was measured under last at the end."""
    times = pa.table({"study": stored["study"].cast(pa.string()), "time": stored["time"]})
    return list(times.group_by("study").aggregate([("time", "max")]).sort_by("time_max")["study"].to_pylist())
