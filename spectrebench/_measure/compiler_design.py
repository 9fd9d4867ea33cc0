"""A config for each mitigation that the installed compiler really accepts."""

import os
import shlex

from spectrebench._measure.boot.config import Config
from spectrebench._measure.designs import PlanOutline
from spectrebench._model.errors import InputError, Option
from spectrebench._model.words import joined, listing
from spectrebench._system.compilers import COMPILERS, PLAIN_FLAGS, PRESETS
from spectrebench._targets.base import Target

BASELINE = "plain"
_BLOCKS = 8
_PACKAGES = {"gcc": "gcc", "clang": "clang", "go": "golang-go"}
_FOR_CPLUSPLUS = {"gcc": "g++", "clang": "clang++"}
_TRIAL = "int main(int count, char **words) { return count > 9 && ((int (*)(void))words[1])(); }"
# A Makefile's own default would apply only to a side whose flags are unset. So every side has some.
_USUAL_FLAGS = "-O2"


def installed_compiler(target: Target) -> str:
    """The one that `cc` is, or the user's CC."""
    printed = target.execute("${CC:-cc} --version").stdout
    if not printed:
        return next((name for name in COMPILERS if target.succeeds(f"command -v {name}")), "gcc")
    return "clang" if "clang" in printed else "gcc"


def compiler_presets(target: Target, compiler: str | None) -> PlanOutline:
    """A plan with a config for each mitigation that the compiler accepts.

    With no `compiler` named, the build keeps its own.
    """
    if compiler not in (None, *COMPILERS):
        raise InputError(f"There is no compiler {compiler!r}. Choose {listing(COMPILERS)}.")
    family = compiler or installed_compiler(target)
    if compiler or family == "go":
        target.require({family: _PACKAGES[family]})
    program = compiler or "${CC:-cc}"
    plain = "" if family == "go" else next((flags for flags in PLAIN_FLAGS if _accepts(target, program, flags)), "")
    configs, remarks = {BASELINE: _config(family, compiler, plain, "")}, []
    for preset in PRESETS:
        spellings = preset.flags.get(family, ())
        if flags := next((one for one in spellings if _works(target, family, program, f"{plain} {one}")), None):
            configs[preset.name] = _config(family, compiler, plain, flags)
            remarks.append(f"{preset.name} guards against {preset.guards_against}.")
    if len(configs) == 1:
        raise InputError(
            f"{family} accepts none of the mitigations here. Install it, or choose another ", Option("compiler"), "."
        )
    return PlanOutline(configs, _BLOCKS, remarks)


def _works(target: Target, family: str, program: str, flags: str) -> bool:
    if family != "go":
        return _accepts(target, program, flags)
    with target.scratch("/tmp") as folder:
        build = f"echo 'package main; func main() {{}}' > trial.go && go build {flags} -o trial trial.go"
        return target.succeeds(f"cd {folder} && {build}")


def _accepts(target: Target, program: str, flags: str) -> bool:
    """Whether a compiler accepts some flags.

    It must link too, and without a word: clang only warns of a flag that it ignores.
    """
    with target.scratch("/tmp") as folder:
        build = f"printf %s {shlex.quote(_TRIAL)} | {program} -O2 {flags} -x c - -o {folder}/trial"
        result = target.execute(build)
    return result.code == 0 and not result.stderr.strip()


def _config(family: str, compiler: str | None, plain: str, flags: str) -> Config:
    """The flags are added to the user's own."""
    if family == "go":
        return Config(env={"GOFLAGS": joined(os.environ.get("GOFLAGS"), flags, separator=" ")})
    defaults = {"CFLAGS": _USUAL_FLAGS, "CXXFLAGS": _USUAL_FLAGS, "LDFLAGS": ""}
    variables: dict[str, str | int | float] = {"CC": compiler, "CXX": _FOR_CPLUSPLUS[compiler]} if compiler else {}
    for name, default in defaults.items():
        variables[name] = joined(os.environ.get(name, default), plain, flags, separator=" ")
    return Config(env=variables)
