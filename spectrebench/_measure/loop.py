"""The one experiment loop: boot, prove, measure, and stop when the answer is in. It serves every way to boot."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from spectrebench._compare.judging.compare import DEFAULT_BY, analyse, prepared
from spectrebench._measure.boot.choosing import settled
from spectrebench._measure.boot.method import Booted, BootError, BootMethod
from spectrebench._measure.interleaved_runs import InterleavedRuns
from spectrebench._measure.plan import PlanStep
from spectrebench._measure.progress import Progress
from spectrebench._measure.proof import BootedState, prove
from spectrebench._measure.stored_experiment import StoredExperiment
from spectrebench._measure.suite_run import SuiteRun
from spectrebench._measure.workloads.driver import ConfigContext
from spectrebench._measure.workloads.suites import Suite
from spectrebench._model.errors import InputError, TargetError, warn
from spectrebench._model.words import joined, listing
from spectrebench._stats.inference import Thresholds
from spectrebench._store.names import run_id
from spectrebench._system.cmdline_masking import mask_log
from spectrebench._system.state import StoredState
from spectrebench._system.verification import shared_thunk_note
from spectrebench._targets.base import Target


def remaining(experiment: StoredExperiment, host: str) -> list[PlanStep]:
    """The steps still to take: none once a planned look has found the answer."""
    pending, keys = experiment.pending(host), experiment.plan.keys
    if experiment.is_out_of_time():
        return []
    at_a_look = pending and experiment.stops_early and pending[0].block - 1 in experiment.record.looks
    if not at_a_look or any(experiment.repeats(host, step) for step in pending):
        return pending
    if sum(step.block == pending[0].block for step in pending) < len(keys.configs):
        return pending
    analysis = analyse(prepared(experiment.measurements()), keys.baseline, DEFAULT_BY, Thresholds(keys.margin, 0.95))
    return [] if experiment.is_decided(analysis) else pending


class HostLoop:
    """The loop that takes one machine through an experiment."""

    def __init__(self, experiment: StoredExperiment, host: str, method: BootMethod, progress: Progress) -> None:
        self._experiment, self._plan, self._host = experiment, experiment.plan, host
        self.method, self._progress = method, progress
        # Where nothing reboots, these serve every block.
        self._lasting = ExitStack()
        self._machines: dict[str, Booted] = {}
        self._prepared: dict[tuple[str, ...], InterleavedRuns] = {}

    def run(self) -> str | None:
        """Take every step that this method can. Returns what the user must do next, if anything."""
        try:
            self.method = settled(self.method, self._experiment.boot_method(self._host))
            self.method.check()
            if remaining(self._experiment, self._host):
                self._check_suites()
            with self._lasting:
                for steps in self._batches():
                    self._take(steps)
                    self._progress.end_step()
        except BootError as error:
            raise self._with_console_kept(error) from error
        finally:
            self.method.restore()
        return self._instructions()

    def _check_suites(self) -> None:
        keys, machine = self._plan.keys, self.method.machine()
        for suite in self._plan.suites:
            if self.method.is_the_measured_machine():
                self._open(suite, Booted(machine))
            else:
                machine.require(suite.programs(keys))

    def _open(self, suite: Suite, booted: Booted, context: ConfigContext | None = None) -> SuiteRun:
        run = SuiteRun(suite, self._plan.keys, booted, context)
        if len(run.jobs) < suite.job_count(self._plan.keys):
            raise InputError(f"{suite.name} has write tests, and a raw device is read-only. Use a suite of reads.")
        if not run.driver.measures_the_target:
            raise InputError(
                "connection: that PostgreSQL server's processes are not to be seen on the machine that this plan "
                "changes, so no config would reach it. Run the plan against the server's own machine, and connect "
                "there directly."
            )
        self._progress.say_once(run.announcement())
        if warning := run.driver.warning():
            warn(warning)
        return run

    def _batches(self) -> Iterator[list[PlanStep]]:
        """The steps in turn. Those of one batch are of one block, and are up at the same time."""
        taken: set[PlanStep] = set()
        while steps := [step for step in remaining(self._experiment, self._host) if step not in taken]:
            block = [step for step in steps if step.block == steps[0].block]
            if self.method.user_changes_machine:
                yield from self._fitting_this_boot(block)
                return
            room = self.method.side_by_side() if self._plan.keys.interleave else 1
            batch_count = -(-len(block) // room)
            batch = block[: -(-len(block) // batch_count)]  # batches of even size
            taken.update(batch)
            yield batch

    def _fitting_this_boot(self, block: list[PlanStep]) -> Iterator[list[PlanStep]]:
        """A boot is one piece of evidence, so it serves one step only."""
        state, configs = self.method.default_state(), self._plan.keys.configs
        served = {
            step
            for step in self._plan.steps(self._host)
            if any(repeat.boot == state.boot for repeat in self._experiment.repeats(self._host, step))
        }
        if fitting := [step for step in block if served <= {step} and self.method.can_boot(configs[step.config])]:
            # Configs can share a command line and differ in firmware. If none fits, the first one's proof says why.
            yield [min(fitting, key=lambda step: bool(configs[step.config].shortfalls(state)))]

    def _label(self, steps: list[PlanStep]) -> str:
        block = f"block {steps[0].block} of {self._plan.keys.blocks}"
        return joined(self._host, f"{block}, {listing((step.config for step in steps), 8)}", separator=": ")

    def _take(self, steps: list[PlanStep]) -> None:
        if self.method.user_changes_machine:
            self._progress.say(f"This boot fits {self._label(steps)}.")
        elif self.method.seconds:
            self._progress.say(f"Booting {self._label(steps)}.")
        with ExitStack() as stack:
            if self.method.seconds or any(step.config not in self._machines for step in steps):
                self._machines = self._bring_up(steps, stack if self.method.seconds else self._lasting)
            for suite in self._plan.suites:
                self._measure(suite, steps)

    def _bring_up(self, steps: list[PlanStep], stack: ExitStack) -> dict[str, Booted]:
        machines: dict[str, Booted] = {}
        seen: dict[str, BootedState] = {}
        for step in steps:
            config = self._plan.keys.configs[step.config]
            booted = stack.enter_context(self.method.boot(config))
            target, facts = config.for_commands(booted.target), {**booted.facts, **config.facts}
            state = target.probe()
            prove(self._experiment, self._host, step, own := BootedState(state, StoredState.of(state, facts)), seen)
            notes = (*booted.notes, *filter(None, [shared_thunk_note(config.parameters, state)]))
            machines[step.config], seen[step.config] = replace(booted, target=target, notes=notes, facts=facts), own
            self._progress.advance(self.method.seconds)
        return machines

    def _measure(self, suite: Suite, steps: list[PlanStep]) -> None:
        keys, block = self._plan.keys, steps[0].block
        size = suite.measurement_count(keys)
        configs = [step.config for step in steps if len(self._experiment.done(self._host, step, suite.name)) < size]
        self._progress.skip((len(steps) - len(configs)) * suite.seconds(keys))
        if not configs:
            return
        if not self.method.seconds and suite.driver.lasts_across_blocks(suite.assignment(keys)):
            self._measure_with_lasting_runs(suite, configs, block)
            return
        with ExitStack() as stack:
            runs = self._open_all(suite, configs, stack)
            copies = len(runs) if self.method.is_the_measured_machine() else 1  # a guest has its own ports and disk
            fits = copies < 2 or all(run.driver.can_run_beside(copies) for run in runs.values())
            if not fits:
                self._progress.say_once(
                    f"{suite.name} cannot run twice side by side, so its configs follow each other."
                )
            for some in [runs] if fits else [{config: run} for config, run in runs.items()]:
                with InterleavedRuns(self._experiment, self._host, some, self._progress).prepared(block) as interleaved:
                    interleaved.measure(block)

    def _measure_with_lasting_runs(self, suite: Suite, configs: list[str], block: int) -> None:
        if (key := (suite.name, *sorted(configs))) not in self._prepared:
            interleaved = InterleavedRuns(
                self._experiment, self._host, self._open_all(suite, configs, self._lasting), self._progress
            )
            self._prepared[key] = self._lasting.enter_context(interleaved.prepared(block, lasts=True))
        self._prepared[key].measure(block)
        if self._prepared[key].has_a_failed_side:
            self._lasting.close()  # which says why

    def _open_all(self, suite: Suite, configs: list[str], stack: ExitStack) -> dict[str, SuiteRun]:
        keys, runs = self._plan.keys, {}
        workshops: dict[Target, str] = {}
        for config in configs:
            booted = self._machines[config]
            machine = booted.target.unwrapped
            if machine not in workshops and any(one.env for one in keys.configs.values()):
                workshops[machine] = stack.enter_context(machine.scratch(keys.directory or machine.default_directory))
            launch = self._experiment.launch(config)
            context = ConfigContext(keys.configs[config].env, workshops.get(machine), keys.together, launch)
            runs[config] = self._open(suite, booted, context)
        return runs

    def _with_console_kept(self, error: BootError) -> TargetError:
        log = f"_logs/{run_id(datetime.now(UTC))}.txt"
        self._experiment.store.write(log, mask_log(error.console.decode(errors="replace")).encode())
        return TargetError(
            f"{error} Its console log is {self._experiment.store.name}/{log}. Check the configs and "
            "target.boot_timeout, then run the same command to resume."
        )

    def _instructions(self) -> str | None:
        steps = remaining(self._experiment, self._host)
        if not steps or not self.method.user_changes_machine:
            return "\n".join(self.method.last_instructions()) or None
        lines = self.method.instructions(self._plan.keys.configs[steps[0].config])
        opening = f"Next is {self._label(steps[:1])}. It needs a fresh boot."
        return "\n".join([opening, *lines, "Then run the same command again."])
