"""`cost`: what the mitigations that need no reboot cost one command, or how some commands compare."""

import hashlib
import math
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import gettempdir

from spectrebench._compare.comparison import Comparison, analysis_of, compare
from spectrebench._measure import fleet
from spectrebench._measure.boot.config import Config
from spectrebench._measure.building import workplace
from spectrebench._measure.building.builds import Project
from spectrebench._measure.building.hardening import FlagChoice, hardened
from spectrebench._measure.compiler_design import find_compiler
from spectrebench._measure.designs import switches_to_measure
from spectrebench._measure.gating import gates_tolerance
from spectrebench._measure.one_command import CostRequest, Side, TimedExperiment, settle
from spectrebench._measure.progress import Progress
from spectrebench._measure.workloads.driver import Launch
from spectrebench._model import units
from spectrebench._model.errors import InputError, Option, warn
from spectrebench._model.files import PathLike, local_path
from spectrebench._model.labels import CONFIG_MEANING
from spectrebench._model.masking import mask_text
from spectrebench._model.words import as_list, listing
from spectrebench._model.workload_names import COMMANDS
from spectrebench._stats.inference import Thresholds
from spectrebench._store.location import Store
from spectrebench._targets.local import LocalTarget

_LONGEST_NAME = 40


def cost(
    command: str,
    *others: str,
    build: str | None = None,
    compiler: str | None = None,
    only: str | Sequence[str] = (),
    flags: Mapping[str, str] | Sequence[str] | str = (),
    pattern: str | None = None,
    unit: str | None = None,
    input: PathLike | None = None,
    together: bool = False,
    seconds: float = 60,
    margin: float = 0.02,
    fail_on: str | None = None,
    tolerance: float = 0.1,
    store: PathLike | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Measure a command under each per-process switch, under each of the compiler's mitigations, or against others.

    It stops once every verdict is in. A command that keeps one thread busy is judged by its CPU time, and any other
    by the clock.

    Parameters
    ----------
    command : str
        A shell command. It runs many times, in the current folder and environment.
    *others : str
        Further commands. Each is then compared with the first, and no mitigation is changed.
    build : str, optional
        A shell command, such as "make". For each mitigation it builds a copy of the current folder, in which
        `command` then runs.
    compiler : {"gcc", "clang", "go"}, optional
        With `build`. By default Go where the folder has a go.mod or the build names go, and otherwise the usual one.
    only : str or list of str, optional
        With `build`, measure only these presets, such as "retpolines".
    flags : dict or list of str, optional
        With `build`, measure these flags in place of the presets, or beside `only`. Each has a name, as in a
        dictionary or as "NAME=FLAGS".
    pattern, unit : str, optional
        Judge by a figure that the command prints: a regular expression with one group, and a unit such as ms or MB/s.
    input : path, optional
        A file that every run gets on its standard input.
    together : bool, default False
        Run all configs at once on one CPU, which is far more precise. Several copies must be able to run at once.
    seconds : float, default 60
        Stop measuring after this long, decided or not. It measures at least three blocks, and the first builds do
        not count.
    margin : float, default 0.02
        A change within this fraction counts as equivalent.
    fail_on : {"slower"}, optional
        Measure until that gate is decided. The result's `regressions` then gives its answer.
    tolerance : float, default 0.1
        With `fail_on`, the largest loss that may pass unproven.
    store : path or URI, optional
        Where to keep the measurements. By default they are not kept.
    progress : bool, optional
        Say what is going on. By default only in a terminal or a notebook.

    Returns
    -------
    Comparison
        Each mitigation against none, or each command against the first.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.cost("sleep 0.01", "sleep 0.02", seconds=0.1).baseline
    'sleep 0.01'
    """
    Thresholds(margin, 0.95)
    commands, gate = [command, *others], gates_tolerance(fail_on, tolerance)
    choice = FlagChoice(as_list(only), _named_flags(flags))
    if not all(map(str.strip, commands)) or not 0 < seconds < math.inf:
        raise InputError("Give a command, such as 'python3 app.py', and a number of seconds above 0.")
    _check_building(build, bool(others), {"compiler": compiler, "only": only, "flags": flags})
    machine = LocalTarget()
    with machine.scratch(gettempdir()) as made, Progress(progress) as shown:
        scratch = Path(made).resolve()
        destination = Store(scratch / "store" if store is None else store)
        destination.check_writable()
        workload = _workload(commands, pattern, unit) | ({} if build else {"directory": str(Path.cwd())})
        request = CostRequest(workload, {}, together, margin, seconds, scratch)
        request = request if input is None else _with_input(request, input)
        if not build:
            sides = _commands_as_sides(commands) if others else _switches_as_sides(machine, together)
            return _measure(replace(request, sides=sides), destination, gate, shown)
        found = find_compiler(machine, compiler or _go_if_it_is(build))
        place = _workplace(machine, scratch, f"{command} {build}", destination)
        project = Project.of(machine, Path.cwd(), build, scratch, place, found.family if found.is_chosen else None)
        result = _measure(hardened(request, project, found, choice, shown), destination, gate, shown)
        if changes := place.changes():
            warn(f"Files in your folder changed while the command was measured: {listing(changes)}.")
        return result


def _named_flags(flags: Mapping[str, str] | Sequence[str] | str) -> dict[str, str]:
    return dict(flags) if isinstance(flags, Mapping) else dict(text.partition("=")[::2] for text in as_list(flags))


def _check_building(build: str | None, has_others: bool, for_builds: Mapping[str, object]) -> None:
    if build and has_others:
        raise InputError(Option("build"), " measures one command. Put a command with its arguments in quotes.")
    for name in (name for name, value in for_builds.items() if value and not build):
        raise InputError(Option(name), " applies only with ", Option("build"), ". Add that, or leave it out.")


def _workload(commands: list[str], pattern: str | None, unit: str | None) -> dict[str, object]:
    """With several commands, each config's own takes the place of this one."""
    name = COMMANDS if len(commands) > 1 else mask_text(commands[0])[:200]
    workload: dict[str, object] = {"name": name, "command": "\n".join(commands)}
    if pattern is None and unit is None:
        return workload
    if not (pattern and unit) or units.direction(units.metric_for(unit), unit) is None:
        raise InputError(
            Option("pattern"),
            " and ",
            Option("unit"),
            " go together. The unit must be a time or a rate, such as ms, MB/s or ops/s, or else points.",
        )
    return workload | {"pattern": pattern, "unit": unit}


def _with_input(request: CostRequest, path: PathLike) -> CostRequest:
    """Every run reads a copy, so that a pipe can be given too. Runs with different input are never pooled."""
    copy = request.scratch / "input"
    try:
        with local_path(path).open("rb") as source, copy.open("w+b") as kept:
            shutil.copyfileobj(source, kept)
            kept.seek(0)
            digest = hashlib.file_digest(kept, "sha256").hexdigest()[:12]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return replace(request, input=str(copy), workload={**request.workload, "env": {"SPECTREBENCH_INPUT": digest}})


def _go_if_it_is(build: str) -> str | None:
    return "go" if Path("go.mod").exists() or "go" in build.split() else None


def _workplace(machine: LocalTarget, scratch: Path, commands: str, store: Store) -> workplace.Workplace:
    folder = Path.cwd()
    if scratch.is_relative_to(folder):
        raise InputError(
            f"The builds are made in {scratch.parent}, which is in this folder. Run from your project's own."
        )
    if workplace.can_mount(machine, folder, scratch):
        return workplace.MountedWorkplace(folder)
    return workplace.SeparateWorkplace(folder, scratch, commands, [Path(store.root)] if store.local else [])


def _switches_as_sides(machine: LocalTarget, together: bool) -> dict[str, Side]:
    names = switches_to_measure(machine.probe(), together)
    levels = {one or "unprotected": {name: name == one for name in names} for one in ("", *names)}
    return {config: Side(Config.model_validate({"prctl": prctl})) for config, prctl in levels.items()}


def _commands_as_sides(commands: list[str]) -> dict[str, Side]:
    """Each config is named after its command. A variable with its number makes even equal commands two configs."""
    shown = [" ".join(mask_text(command).split()) for command in commands]
    return {
        name: Side(
            Config(env={"SPECTREBENCH_COMMAND": number}),
            Launch(command, labels={CONFIG_MEANING: text}),
        )
        for number, (name, command, text) in enumerate(zip(_short_names(shown), commands, shown, strict=True), 1)
    }


def _short_names(commands: list[str]) -> Iterable[str]:
    """The commands themselves, unless they are long or alike."""
    if len(set(commands)) == len(commands) and max(map(len, commands)) <= _LONGEST_NAME:
        return commands
    return (f"command {number}" for number in range(1, len(commands) + 1))


def _measure(request: CostRequest, store: Store, tolerance: float | None, shown: Progress) -> Comparison:
    shown.say(f"Measuring {listing(request.sides, 8)} for up to {request.seconds:g} s.")
    plan, is_one_busy_thread = settle(request)
    study = TimedExperiment(request, plan, store, tolerance)
    fleet.carry_out(study, Progress(show=False))
    result = compare(study.measurements(), plan.keys.baseline, margin=request.margin)
    if is_one_busy_thread and not (request.together or study.is_decided(analysis_of(result))):
        shown.say(
            "This command keeps one thread busy. If several copies can run at once, --together (together=True in "
            "Python) is more precise."
        )
    return result
