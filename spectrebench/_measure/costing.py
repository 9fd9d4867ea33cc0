"""What the mitigations that need no reboot cost one command."""

import math
from dataclasses import replace
from pathlib import Path
from tempfile import gettempdir

from spectrebench._compare.comparison import Comparison, analysis_of, compare
from spectrebench._measure import fleet
from spectrebench._measure.boot.config import Config
from spectrebench._measure.building.clean_copy import copy_for_building
from spectrebench._measure.compiler_design import compiler_presets
from spectrebench._measure.designs import switches_to_measure
from spectrebench._measure.one_command import CostRequest, TimedExperiment, settle
from spectrebench._measure.progress import Progress
from spectrebench._measure.workloads.builds import NoEffectError
from spectrebench._model.errors import InputError, Option, warn
from spectrebench._model.files import PathLike
from spectrebench._model.words import listing
from spectrebench._stats.inference import Thresholds
from spectrebench._store.location import Store
from spectrebench._targets.local import LocalTarget


def cost(
    command: str,
    *,
    build: str | None = None,
    compiler: str | None = None,
    together: bool = False,
    seconds: float = 60,
    margin: float = 0.02,
    store: PathLike | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Measure a command under each per-process switch, or under each of the compiler's mitigations.

    It stops once every verdict is in. A command that keeps one thread busy is judged by its CPU time, and any other
    by the clock.

    Parameters
    ----------
    command : str
        A shell command. It runs many times, in the current folder and environment.
    build : str, optional
        A shell command, such as "make". For each mitigation it builds a copy of the current folder, in which
        `command` then runs.
    compiler : {"gcc", "clang", "go"}, optional
        With `build`. By default Go where the folder has a go.mod or the build names go, and otherwise the usual one.
    together : bool, default False
        Run all configs at once on one CPU, which is far more precise. Several copies must be able to run at once.
    seconds : float, default 60
        Stop measuring after this long, decided or not. It measures at least three blocks, and builds do not count.
    margin : float, default 0.02
        A change within this fraction counts as equivalent.
    store : path or URI, optional
        Where to keep the measurements. By default they are not kept.
    progress : bool, optional
        Say what is going on. By default only in a terminal or a notebook.

    Returns
    -------
    Comparison
        Each mitigation against none.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("nothing.c").write_text("int main(void) { return 0; }")
    >>> sb.cost("./nothing", build="cc $CFLAGS -o nothing nothing.c", seconds=0.1).baseline
    'plain'
    """
    Thresholds(margin, 0.95)
    if not command.strip() or not 0 < seconds < math.inf:
        raise InputError("Give a command, such as 'python3 app.py', and a number of seconds above 0.")
    if compiler and not build:
        raise InputError(Option("compiler"), " applies only with ", Option("build"), ". Add that, or leave it out.")
    machine, folder = LocalTarget(), Path.cwd()
    with machine.scratch(gettempdir()) as made, Progress(progress) as shown:
        scratch = Path(made)
        destination = Store(scratch / "store" if store is None else store)
        destination.check_writable()
        if build:
            _refuse_own_folder(folder, f"{command} {build}")
            configs = compiler_presets(machine, compiler or _go_if_it_is(folder, build)).configs
            copy_for_building(folder, folder := scratch / "source")
        else:
            configs = _switch_configs(machine, together)
        request = CostRequest(command, configs, together, margin, seconds, scratch, folder, build)
        return _measure(request, destination, shown)


def _refuse_own_folder(folder: Path, commands: str) -> None:
    if f"{folder}/" in commands.replace(" ", "/ ") + "/":
        raise InputError(f"A command names {folder}, so it would not use the copy that is built. Use a relative path.")


def _go_if_it_is(folder: Path, build: str) -> str | None:
    return "go" if (folder / "go.mod").exists() or "go" in build.split() else None


def _switch_configs(machine: LocalTarget, together: bool) -> dict[str, Config]:
    names = switches_to_measure(machine.probe(), together)
    levels = {one or "unprotected": {name: name == one for name in names} for one in ("", *names)}
    return {config: Config.model_validate({"prctl": prctl}) for config, prctl in levels.items()}


def _measure(request: CostRequest, store: Store, shown: Progress) -> Comparison:
    configs = listing(request.configs, 8)
    steps = f"Building {configs}, and then measuring" if request.build else f"Measuring {configs}"
    shown.say(f"{steps} for up to {request.seconds:g} s.")
    plan, times = settle(request)
    study = TimedExperiment(plan, store, request.seconds)
    try:
        fleet.carry_out(study, Progress(show=False))
    except NoEffectError as error:
        # A program with no indirect call gives retpolines nothing to change.
        rest = {name: config for name, config in request.configs.items() if name not in error.configs}
        if len(rest) in (1, len(request.configs)):
            raise
        warn(f"Left out, since it changed nothing in this program: {listing(error.configs)}.")
        return _measure(replace(request, configs=rest), store, shown)
    result = compare(study.measurements(), plan.keys.baseline, margin=request.margin)
    if not (request.together or times.why_not_one_busy_thread or analysis_of(result).is_settled):
        shown.say("This command keeps one thread busy. If several copies can run at once, --together is more precise.")
    return result
