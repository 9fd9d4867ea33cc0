"""A config for each mitigation that the installed compiler really accepts."""

import os
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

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
USUAL_FLAGS = "-O2"


@dataclass(frozen=True)
class Compiler:
    """One that is installed on a target."""

    target: Target
    family: str
    #: How a shell calls it.
    program: str
    #: Whether the user chose it, so that it takes the place of a build's own.
    is_chosen: bool = False

    @cached_property
    def plain_flags(self) -> str:
        """What every side gets."""
        return "" if self.family == "go" else next(filter(self._takes, PLAIN_FLAGS), "")

    def accepts(self, flags: str) -> bool:
        return self._takes(f"{self.plain_flags} {flags}")

    def _takes(self, flags: str) -> bool:
        """It must link too, and without a word: clang only warns of a flag that it ignores."""
        with self.target.scratch("/tmp") as folder:
            if self.family == "go":
                build = f"echo 'package main; func main() {{}}' > trial.go && go build {_quoted(flags)} trial.go"
                return self.target.succeeds(f"cd {folder} && {build}")
            build = f"printf %s {shlex.quote(_TRIAL)} | {self.program} -O2 {_quoted(flags)} -x c - -o {folder}/trial"
            result = self.target.execute(build)
        return result.code == 0 and not result.stderr.strip()

    def presets(self, names: Collection[str]) -> dict[str, str]:
        """The flags of each of these presets that it accepts."""
        spellings = {preset.name: preset.flags.get(self.family, ()) for preset in PRESETS if preset.name in names}
        found = {name: next(filter(self.accepts, some), "") for name, some in spellings.items()}
        if names and not any(found.values()):
            raise InputError(
                f"{self.family} accepts none of {listing(names, 3)} here. Install it, or choose another ",
                Option("compiler"),
                ".",
            )
        return {name: flags for name, flags in found.items() if flags}

    def config(self, flags: str) -> Config:
        """The flags are added to the user's own."""
        if self.family == "go":
            return Config(env={"GOFLAGS": joined(os.environ.get("GOFLAGS"), flags, separator=" ")})
        variables: dict[str, str | int | float] = {}
        if self.is_chosen:
            variables = {"CC": self.family, "CXX": _FOR_CPLUSPLUS[self.family]}
        for name, default in {"CFLAGS": USUAL_FLAGS, "CXXFLAGS": USUAL_FLAGS, "LDFLAGS": ""}.items():
            variables[name] = joined(os.environ.get(name, default), self.plain_flags, flags, separator=" ")
        return Config(env=variables)


def _quoted(flags: str) -> str:
    try:
        return shlex.join(shlex.split(flags))
    except ValueError as error:
        raise InputError(f"The flags {flags.strip()} have a quote that is not closed.") from error


def compiler_at(target: Target, program: str) -> Compiler:
    """The C compiler that a shell calls so."""
    printed = target.execute(f"{program} --version").stdout
    if not printed:
        return find_compiler(target, next((name for name in COMPILERS if target.succeeds(f"command -v {name}")), "gcc"))
    return Compiler(target, "clang" if "clang" in printed else "gcc", program)


def find_compiler(target: Target, name: str | None) -> Compiler:
    """With no name, the one that `cc` is, or the user's CC."""
    if name is None:
        return compiler_at(target, "${CC:-cc}")
    if name not in COMPILERS:
        raise InputError(f"There is no compiler {name!r}. Choose {listing(COMPILERS)}.")
    target.require({name: _PACKAGES[name]})
    return Compiler(target, name, name, is_chosen=True)


def go_takes_a_layout(target: Target) -> bool:
    return Compiler(target, "go", "go").accepts("-ldflags=-randlayout=1")


def compiler_presets(target: Target, name: str | None) -> PlanOutline:
    """A plan with a config for each mitigation that the compiler accepts. With no `name`, the build keeps its own."""
    compiler = find_compiler(target, name)
    accepted = compiler.presets([preset.name for preset in PRESETS])
    configs = {name: compiler.config(flags) for name, flags in ({BASELINE: ""} | accepted).items()}
    remarks = [
        joined(f"{preset.name} guards against {preset.guards_against}", preset.leaves_open, separator=". ") + "."
        for preset in PRESETS
        if preset.name in accepted
    ]
    return PlanOutline(configs, _BLOCKS, remarks)
