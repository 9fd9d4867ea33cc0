"""From a project to the sides of `cost --build`: build each config, and prove that its flags reached what runs."""

import re
import shlex
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from spectrebench._measure import compiler_design
from spectrebench._measure.building import what_ran
from spectrebench._measure.building.builds import Build, Project
from spectrebench._measure.building.sampling import Profile
from spectrebench._measure.compiler_design import BASELINE, Compiler
from spectrebench._measure.one_command import CostRequest, Side, trial_driver
from spectrebench._measure.progress import Progress
from spectrebench._measure.workloads.driver import Launch
from spectrebench._model.errors import CommandError, InputError, Option, warn
from spectrebench._model.labels import CONFIG_MEANING, LAYOUTS
from spectrebench._model.words import joined, listing
from spectrebench._system.compilers import PRESETS

_ENOUGH_SAMPLES, _SECONDS_OF_A_LOOK, _MOST_SECONDS_SAMPLED = 300, 0.5, 3
_BRANCH_PROTECTION = re.compile(r"-fcf-protection(=(?!none).*)?|-mbranch-protection=(?!none).*")
_PRESET_NAMED = {preset.name: preset for preset in PRESETS}


@dataclass(frozen=True)
class FlagChoice:
    """Which flags the user wants measured. With neither field, every preset that the compiler accepts."""

    only: Sequence[str]
    own: Mapping[str, str]

    def __post_init__(self) -> None:
        if unknown := [name for name in self.only if name not in _PRESET_NAMED]:
            raise InputError(f"There is no preset {unknown[0]!r}. Choose from: {listing(_PRESET_NAMED, 20)}.")
        for name, flags in self.own.items():
            if not (name.strip() and flags.strip()) or name in (BASELINE, *_PRESET_NAMED):
                raise InputError(
                    "Give ", Option("flags"), " as NAME=FLAGS, under a name that is not plain or that of a preset."
                )

    def of(self, compiler: Compiler) -> dict[str, str]:
        """Each config's flags, beyond the plain ones."""
        presets = compiler.presets(self.only or (() if self.own else _PRESET_NAMED))
        if lacking := [name for name in self.only if name not in presets]:
            raise InputError(
                f"{compiler.family} does not take {listing(lacking)} here. Choose another ", Option("compiler"), "."
            )
        for name, flags in self.own.items():
            if not compiler.accepts(flags):
                raise InputError(f"{compiler.family} rejects the flags of {name}, or warns of them: {flags}")
        return presets | dict(self.own)


def hardened(
    request: CostRequest, project: Project, compiler: Compiler, choice: FlagChoice, shown: Progress
) -> CostRequest:
    """The request with a side for each config whose flags changed the code that runs."""
    shown.say(f"Building {BASELINE}, to see what the command runs.")
    plain = Build(project, BASELINE, compiler.plain_flags)
    if project.wrappers and (used := project.wrappers.most_used(plain.records)):
        compiler = compiler_design.compiler_at(project.target, shlex.quote(used))  # a Makefile may name its own
    chosen = choice.of(compiler)
    built = plain.binaries()
    profile = _profile(replace(request, sides={BASELINE: _side(plain, compiler, "", request)}))
    ran = [binary.path for binary in what_ran.require_our_code(profile, built)]
    _require_no_change(project)

    shown.say(f"Building {listing(chosen, 8)}.")
    builds = {BASELINE: plain} | _effective_builds(plain, chosen, ran)
    has_layouts = all(build.begin_layouts(ran) for build in builds.values())
    _require_no_change(project)
    labels = what_ran.shares_as_labels(profile, built) | {LAYOUTS: "each block" if has_layouts else "one"}
    sides = {}
    for name, build in builds.items():
        side = _side(build, compiler, chosen.get(name, ""), request)
        launch = replace(side.launch, labels={**side.launch.labels, **labels}, notes=_conflicts(plain))
        sides[name] = replace(side, launch=launch, before_a_block=build.lay_out_anew if has_layouts else None)
    return replace(request, sides=sides)


def _side(build: Build, compiler: Compiler, flags: str, request: CostRequest) -> Side:
    entering = build.project.workplace.entering(build.copy, is_beside_others=request.together)
    preset = _PRESET_NAMED.get(build.name)
    meaning = joined(f"built with {flags}", preset and preset.leaves_open, separator=". ")
    return Side(compiler.config(flags), Launch(prefix=entering, labels={CONFIG_MEANING: meaning} if flags else {}))


def _profile(request: CostRequest) -> Profile:
    """Sample the command in runs that are not counted. A short one runs again until it has been seen enough."""
    profile, began = Profile(), time.monotonic()
    with trial_driver(request, _SECONDS_OF_A_LOOK) as driver, ThreadPoolExecutor(1) as pool:
        while len(profile.samples) < _ENOUGH_SAMPLES and time.monotonic() - began < _MOST_SECONDS_SAMPLED:
            run = pool.submit(driver.jobs()[0].measure)
            try:
                profile.watch(driver.family.has_member_here, run.done)
            finally:  # at Ctrl-C too, or else the pool would wait for the command
                driver.target.execute(driver.after_a_repeat())
            run.result()
    return profile


def _effective_builds(plain: Build, chosen: Mapping[str, str], ran: list[Path]) -> dict[str, Build]:
    """Each config's build. One that fails, or changes nothing in the files that ran, is left out with a warning."""
    builds: dict[str, Build] = {}
    reasons = []
    for name, flags in chosen.items():
        try:
            build = Build(plain.project, name, joined(plain.flags, flags, separator=" "))
        except CommandError as error:
            reasons.append(f"Left out, since it cannot be built: {name}. {error}")
            continue
        if _shows_its_flags(name, build.content(ran), plain.content(ran)):
            builds[name] = build
        else:
            reasons.append(f"Left out, since it changed nothing in this program: {name}.")
    if not builds:
        raise InputError(joined("There is nothing to measure.", *reasons, separator=" "))
    for reason in reasons:
        warn(reason)
    return builds


def _shows_its_flags(name: str, binary: bytes, plain: bytes) -> bool:
    if not (preset := _PRESET_NAMED.get(name)):
        return binary != plain
    trace = re.compile(preset.trace.encode(), re.DOTALL)
    return len(trace.findall(binary)) > len(trace.findall(plain))


def _conflicts(plain: Build) -> list[str]:
    if not (flags := [word for call in plain.records.calls for word in call if _BRANCH_PROTECTION.fullmatch(word)]):
        return []
    return [
        f"The project builds with {listing(flags)}, which thunks cannot be combined with. It was turned off on all "
        "sides, so only the config branch-protection has it."
    ]


def _require_no_change(project: Project) -> None:
    if changes := project.workplace.changes():
        raise InputError(
            f"The build or the command changed files in your own folder: {listing(changes)}. Build those again before "
            "you use them, and have the project name its files by relative paths."
        )
