"""Any shell command, with or without a server: timed, or with figures taken from its output."""

import math
import shlex
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial

from spectrebench._formats.reading import Reading
from spectrebench._measure.workloads import builds, command_output, locales, sources, timer
from spectrebench._measure.workloads.command_keys import CommandSpec, CommandSuiteKeys
from spectrebench._measure.workloads.driver import Assignment, Driver, Job, Outcome, PlanNeeds
from spectrebench._model.corrections import REVISION
from spectrebench._model.errors import InputError
from spectrebench._model.masking import is_secret, secrets_in
from spectrebench._model.schema import Measurement
from spectrebench._targets.base import Completed, Target
from spectrebench._targets.processes import ProcessFamily, Service, free_ports

CPU_TIME = "cpu_time"
# For a command that does not follow the run's length. The progress display soon knows better.
_GUESSED_SECONDS = 0.5
_SECOND_LOOK = 0.6
# Any user can see a command line. So the config's and each workload's variables are functions in this private file.
_ENVIRONMENTS = ".environments"
SOURCE_VARIABLE = "SPECTREBENCH_SOURCE"


class CommandDriver(Driver[CommandSpec]):
    tool = "command"
    spec = CommandSpec
    suite_keys = CommandSuiteKeys

    def __init__(self, assignment: Assignment[CommandSpec], target: Target) -> None:
        super().__init__(assignment, target)
        self._assignment, self._around = assignment, assignment.context
        self._suite: CommandSuiteKeys = assignment.suite
        self._variables = {
            "SPECTREBENCH_RUNTIME": math.ceil(self.settings.runtime),
            "SPECTREBENCH_SIZE": self.settings.size or 2**30,
        }
        #: The variables that only say where things are.
        self._places: dict[str, object] = {}
        self._environments = [self._around.environment, *(spec.env for spec in self.specs)]
        self.secrets = [
            str(value) for some in self._environments for name, value in some.items() if is_secret(name, value)
        ]
        self.secrets += secrets_in(self._around.launch.command or " ".join(spec.command for spec in self.specs))
        self.notes += self._around.launch.notes
        #: What the setup has built, where the configs may build different things.
        self.build: builds.Build | None = None

    @classmethod
    def expand(cls, spec: CommandSpec) -> list[CommandSpec]:
        return spec.swept()

    @classmethod
    def programs(cls, assignment: Assignment[CommandSpec]) -> dict[str, str]:
        needs = [assignment.suite.needs, *(spec.needs for spec in assignment.specs), {"perl": "perl-base"}]
        return {program: package for some in needs for program, package in some.items()}

    @classmethod
    def round_seconds(cls, assignment: Assignment[CommandSpec]) -> float:
        return sum(_guessed_seconds(spec, assignment.settings.runtime) for spec in assignment.specs)

    @classmethod
    def check_plan(cls, assignment: Assignment[CommandSpec], needs: PlanNeeds) -> None:
        if needs.together and assignment.suite.service:
            raise InputError("together is for commands that keep one CPU busy, and a service's clients wait for it")
        for spec in (spec for spec in assignment.specs if needs.together and not spec.is_timed):
            raise InputError(f"together shares one CPU, which would spoil the figure that {spec.name} prints itself")

    @classmethod
    def lasts_across_blocks(cls, assignment: Assignment[CommandSpec]) -> bool:
        return assignment.suite.service is None

    def check(self) -> None:
        self.target.require(
            self.programs(self._assignment) | ({"taskset": "util-linux"} if self._around.together else {})
        )
        self._locale = {"LC_ALL": self._suite.locale} if self._suite.locale else self.target.locale_variables()
        self._parent = self.find_folder()
        options = self._assignment.options
        uses_disk = bool(options.directory or options.device) if self._suite.disk is None else self._suite.disk
        self.disk = self._parent if uses_disk else None

    def can_run_beside(self, copies: int) -> bool:
        return self._suite.service is None or self._suite.service.takes_free_port

    def prepare(self, stack: ExitStack) -> None:
        self.folder = stack.enter_context(self.target.scratch(self._parent.path))
        self.family = stack.enter_context(ProcessFamily(self.target, self.folder).ended_afterwards())
        self.target.write(f"{self.folder}/{timer.FILE}", timer.program())
        if any(self._environments):
            functions = (
                f"variables_{number}() {{ :\n{_exported(some)}}}\n" for number, some in enumerate(self._environments)
            )
            self.target.write(f"{self.folder}/{_ENVIRONMENTS}", "".join(functions).encode())
        if self.target.has_our_files or SOURCE_VARIABLE in repr(self._suite):
            self._places[SOURCE_VARIABLE] = sources.place_on(self.target, self._assignment.source, self.folder)
        if keys := self._suite.service:
            names = ["SPECTREBENCH_PORT", *(f"SPECTREBENCH_PORT{number}" for number in range(2, keys.ports + 1))]
            self._places |= dict(zip(names, free_ports(self.target, keys.ports), strict=True))
        if self._suite.version:
            self.find_version(
                f"cd {shlex.quote(self.folder)} || exit\n{self._context(is_parsed=True)}{self._suite.version}"
            )
        if self._suite.setup:
            self._set_up(self._suite.setup)
        if keys:
            family = stack.enter_context(ProcessFamily(self.target, self.folder).ended_afterwards())
            self.service = Service(self.target, family, self.folder, "The service")
            self.service.start(self._context() + keys.start, self._context(is_parsed=True) + keys.ready, keys.timeout)

    @property
    def _shared_path(self) -> str | None:
        """Where every config is built, since a binary can hold its folder's name. A service needs its own for good."""
        return None if self._suite.service or not self._around.workshop else f"{self._around.workshop}/build"

    def _set_up(self, setup: str) -> None:
        own, shared = self.folder, self._shared_path
        # A moment back, since a file system's clock is coarse.
        self.in_folder(f"touch -d '2 seconds ago' {builds.BEGAN}").check("touch")
        script = self._context() + setup
        if shared:
            self.target.output(f"rm -f {shlex.quote(shared)} && {shlex.join(['mv', '-T', own, shared])}", "mv")
            script = self._context(source_in=shared) + setup
        try:
            self.folder = shared or own
            self._untimed(script, "The suite's setup", timeout=None)
        finally:
            self.folder = own
            if shared:
                self.target.execute(shlex.join(["mv", "-T", shared, own]))
        if self._around.workshop:
            self.build = builds.inspect(self.target, own)

    def jobs(self) -> list[Job]:
        return list(map(self._job, self.specs))

    def _job(self, spec: CommandSpec) -> Job:
        suite = self._suite
        optional = {
            "env": spec.env,
            "directory": spec.directory,
            "setup": suite.setup,
            "service": suite.service and suite.service.start,
            "locale": locales.name_of(self._locale),
            "together": self._around.together,
            # Revision 1 counted the start of the program that read the clock.
            REVISION: spec.is_timed and 2,
        }
        parameters: dict[str, object] = {"command": spec.command, "prepare": spec.prepare}
        parameters |= {name: value for name, value in optional.items() if value}
        for variable, value in self._variables.items():
            if variable in str(parameters):
                parameters[variable.removeprefix("SPECTREBENCH_").lower()] = value
        columns = Measurement(control=spec.control)
        if spec.control:  # it belongs to the machine, whichever folder it ran in
            columns |= {"device": None, "filesystem": None}
        seconds = _guessed_seconds(spec, self.settings.runtime)
        metric, units = CPU_TIME if self._around.together else spec.primary_metric, command_output.declared_units(spec)
        return Job(spec.name, partial(self._measure, spec), metric, seconds, parameters, columns=columns, units=units)

    def _context(self, spec: CommandSpec | None = None, is_parsed: bool = False, source_in: str = "") -> str:
        """What goes ahead of the user's script. The config's variables overrule the workload's."""
        locale = locales.readable(self._locale) if is_parsed else self._locale
        places = {
            name: str(place).replace(self.folder, source_in or self.folder) for name, place in self._places.items()
        }
        context = locales.UNSET + _exported({**locale, **self._variables, **places})
        if any(self._environments):
            own = f"variables_{[one.name for one in self.specs].index(spec.name) + 1}; " if spec else ""
            context += f". ./{_ENVIRONMENTS}; {own}variables_0\n"
        return context + (f"cd -- {shlex.quote(spec.directory)} || exit\n" if spec and spec.directory else "")

    def _untimed(self, script: str, what: str, timeout: float | None) -> None:
        # Through a file, since a daemon that it starts would hold a pipe open.
        kept = shlex.quote(self.family.kept(script))
        quiet = f"sh -c {kept} > .output 2>&1 || {{ status=$?; cat .output >&2; exit $status; }}"
        self.in_folder(quiet, timeout).check(what, self.secrets)

    def before_a_repeat(self, spec: CommandSpec) -> None:
        if spec.prepare:
            self._untimed(self._context(spec) + spec.prepare, f"The preparation of {spec.name}", spec.timeout)

    def repeat_script(self, spec: CommandSpec, *mode: str) -> str:
        """The script for one repeat, to be run in our folder."""
        # A program may look for its libraries where it was built. Side by side, that could only be the wrong ones.
        is_linked = self._shared_path and self._suite.setup and not self._around.together
        link = f"{shlex.join(['ln', '-sfn', self.folder, str(self._shared_path)])}\n" if is_linked else ""
        timed = timer.timed(self.folder, spec, self._around.launch, *mode)
        return self.family.marked(link + self._context(spec, is_parsed=not spec.is_timed) + timed)

    def after_a_repeat(self) -> str:
        """The script that ends what is left, or else a server from `prepare` would serve the next config."""
        return self.family.ending()

    def _run(self, spec: CommandSpec, *mode: str) -> Completed:
        try:
            self.before_a_repeat(spec)
            is_costed = self.service and command_output.counts_requests(spec)
            before = self.service.family.cpu_seconds() if self.service and is_costed else 0
            result = self.run_workload(self.repeat_script(spec, *mode), spec.timeout)
            self._service_seconds = self.service.family.cpu_seconds() - before if self.service and is_costed else 0
            return result
        finally:
            self.target.execute(self.after_a_repeat())

    def watch(self, spec: CommandSpec) -> timer.Times:
        """A run that is not counted, and shows what kind of work it is."""

        def watched(least_seconds: float) -> timer.Times:
            result = self._run(spec.model_copy(update={"min_seconds": least_seconds}), "watched")
            return timer.split_off(result.check(spec.name, self.secrets).stdout)[1]

        times = watched(spec.min_seconds)
        # On a busy machine, a few looks at a short command can mislead.
        is_unsure = times.why_not_one_busy_thread and times.clock < _SECOND_LOOK / 2 and not spec.prepare
        return watched(_SECOND_LOOK) if is_unsure else times

    def _measure(self, spec: CommandSpec) -> Outcome:
        result = self._run(spec)
        outcome = self.outcome(spec, result)
        if self._service_seconds > 0 and (requests := command_output.requests_in(spec, outcome.raw)):
            outcome.reading.metrics["service_cpu_per_op"] = self._service_seconds / requests
        return outcome

    def outcome(self, spec: CommandSpec, result: Completed) -> Outcome:
        printed, times = timer.split_off(result.check(spec.name, self.secrets).stdout)
        # Side by side, the clock only tells how many sides there were.
        reading = (
            Reading("", {})
            if self._around.together
            else command_output.reading_of(spec, printed + result.stderr, times.clock)
        )
        reading.metrics.setdefault(CPU_TIME, times.cpu)
        if spec.metric == CPU_TIME and spec.is_timed:
            reading.metrics = {CPU_TIME: times.cpu} | ({} if self._around.together else {"duration": times.clock})
        reading.labels |= self._around.launch.labels
        return Outcome(reading, result.stdout + result.stderr)


def _exported(variables: Mapping[str, object]) -> str:
    return "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())


def _guessed_seconds(spec: CommandSpec, runtime: float) -> float:
    follows_runtime = "SPECTREBENCH_RUNTIME" in f"{spec.command} {spec.prepare}"
    return math.ceil(runtime) + 0.3 if follows_runtime else spec.min_seconds or _GUESSED_SECONDS
