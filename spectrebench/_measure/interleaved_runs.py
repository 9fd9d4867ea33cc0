"""One suite, prepared under several configs at once, which take turns or run together."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import cast

from spectrebench._measure.interleaving import balanced_orders
from spectrebench._measure.plan import PlanStep
from spectrebench._measure.progress import Progress
from spectrebench._measure.recording import Recorder
from spectrebench._measure.stored_experiment import StoredExperiment
from spectrebench._measure.suite_run import Pass, SuiteRun
from spectrebench._measure.workloads import builds, together
from spectrebench._measure.workloads.command import CommandDriver
from spectrebench._model.schema import Measurement


class InterleavedRuns:
    def __init__(
        self, experiment: StoredExperiment, host: str, runs: Mapping[str, SuiteRun], progress: Progress
    ) -> None:
        """Set up the runs of one host. `runs` has each config's."""
        self._experiment, self._keys, self._host = experiment, experiment.plan.keys, host
        self.runs, self._progress = runs, progress
        self._orders: dict[str, Iterator[list[SuiteRun]]] = {}

    @contextmanager
    def prepared(self, first_block: int, lasts: bool = False) -> Iterator["InterleavedRuns"]:
        with Recorder(self._experiment.store, list(self.runs.values())) as self._recorder, ExitStack() as stack:
            for config, run in self.runs.items():
                # Without a warm-up, counting takes a round of its own. Once for each config is enough.
                counts = first_block == 1 or run.passes()[0].repeat < 0
                stack.enter_context(run.prepared(self._recorder.writer, config, self._progress, counts, not lasts))
            self._prove_the_builds()
            if self._keys.together:
                together.require_suitable_work(self._drivers[0])
            yield self
            self._experiment.note_what_was_written(at_once=True)
            self._relabel()  # a study can learn only at its end how often it was looked at
        for run in self.runs.values():
            self._experiment.put(run.table())

    def _relabel(self) -> None:
        for run in self.runs.values():
            run.relabel(Measurement(study=self._experiment.record.to_text()))

    @property
    def _drivers(self) -> list[CommandDriver]:
        return [cast(CommandDriver, run.driver) for run in self.runs.values()]

    def _prove_the_builds(self) -> None:
        drivers = {name: run.driver for name, run in self.runs.items() if isinstance(run.driver, CommandDriver)}
        built = {name: driver.build for name, driver in drivers.items() if driver.build}
        self._experiment.builds.prove(self._host, next(iter(self.runs.values())).name, built)
        for name, build in built.items():
            if build.binaries and builds.sets_flags([config.env for config in self._keys.configs.values()]):
                self.runs[name].add_note(builds.NOTE)

    def measure(self, block: int) -> None:
        """Alternate at each single measurement, so that the host's drift hits every side alike."""
        experiment, host, sides = self._experiment, self._host, list(self.runs.values())
        experiment.begin_block()
        for config, run in self.runs.items():
            step = PlanStep(block, config)
            run.begin(experiment.identity(host, step), experiment.done(host, step, run.name))
        seed = f"{self._keys.seed}/{host}/{block}/{sides[0].name}"
        self._orders = self._orders or {name: balanced_orders(sides, f"{seed}/{name}") for name in sides[0].jobs}
        for passes in zip(*(run.passes() for run in sides), strict=True):
            order = next(self._orders[passes[0].workload]) if passes[0].is_timed else sides
            self._take(order, dict(zip(sides, passes, strict=True)))
            if experiment.note_what_was_written():
                self._relabel()
            self._recorder.end_round()
        for run in sides:
            experiment.put(run.table())

    def _take(self, order: list[SuiteRun], passes: dict[SuiteRun, Pass]) -> None:
        if not (self._keys.together and all(run.wants(passes[run]) for run in order)):
            for run in order:
                run.take(passes[run])
            return
        drivers = [cast(CommandDriver, run.driver) for run in order]
        for run, measured in zip(order, together.measure_at_once(drivers, passes[order[0]].workload), strict=True):
            run.take(passes[run], measured)

    @property
    def has_a_failed_side(self) -> bool:
        return any(run.has_only_failed for run in self.runs.values())
