"""What a suite's setup has built, and the proof that a config's flags reached it."""

import itertools
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spectrebench._measure.boot.config import Config
from spectrebench._model.errors import TargetError
from spectrebench._system.compilers import BUILD_VARIABLES, PRESETS
from spectrebench._targets.base import Target

Environment = Mapping[str, object]
#: A setup leaves this file in its folder before it starts. What is newer was built by it.
BEGAN = ".began"
NOTE = (
    "Libraries that were not rebuilt, such as libc, are the same on all sides. A difference of a few per cent "
    "between two builds can be the luck of their code's layout."
)
# From the names of files: those that are programs or libraries, and how often each trace is in them.
_INSPECT = r"""
$/ = "\0"; my @files = <STDIN>; chomp @files; undef $/; my @counts = (0) x @ARGV;
open my $digest, "|-", "sha256sum";
for my $name (sort @files) {
    open my $file, "<", $name or next; read $file, my $magic, 4;
    next if $magic ne "\x7fELF";
    my $bytes = <$file>; $found++; print $digest $name, $bytes;
    $counts[$_] += () = $bytes =~ /$ARGV[$_]/gs for 0 .. $#ARGV;
}
close $digest; print $found + 0, " @counts";"""


@dataclass(frozen=True)
class Build:
    digest: str
    binaries: int
    #: For each preset, how often its trace is in them.
    traces: Mapping[str, int]


def inspect(target: Target, folder: str) -> Build:
    count = shlex.join(["perl", "-e", _INSPECT, *(preset.trace for preset in PRESETS)])
    script = f"cd {shlex.quote(folder)} && find . -type f ! -path './.source/*' -newer {BEGAN} -print0 | {count}"
    digest, _, binaries, *counts = target.output(script, "Looking at what was built").split()
    return Build(
        digest, int(binaries), {preset.name: int(count) for preset, count in zip(PRESETS, counts, strict=True)}
    )


def _differing(one: Environment, other: Environment) -> set[str]:
    return {name for name in {*one, *other} if one.get(name) != other.get(name)}


def sets_flags(environments: Sequence[Environment]) -> bool:
    """Whether these configs differ in how they build."""
    return any(_differing(environments[0], other) & BUILD_VARIABLES for other in environments)


def why_no_effect(configs: Mapping[str, Config], builds: Mapping[str, Build], config: str, other: str) -> str | None:
    """What shows that the flags by which `config` differs from `other` did not take. None if they did."""
    own, others = configs[config], configs[other]
    names = _differing(own.env, others.env)
    if (
        not names
        or not names <= BUILD_VARIABLES
        or own.model_copy(update={"env": others.env}).identity(True) != others.identity(True)
    ):
        return None
    ours, theirs = builds[config], builds[other]
    if not ours.binaries:
        return f"the build made no program or library in its folder, so {config} changes nothing"
    if ours.digest == theirs.digest:
        return f"{other} and {config} built the same bytes, so there is no cost to measure"
    added = [preset for preset in PRESETS if preset.is_asked_for_by(own.env)]
    if not any(preset.is_asked_for_by(others.env) for preset in PRESETS):
        for preset in (preset for preset in added if ours.traces[preset.name] <= theirs.traces[preset.name]):
            return f"what {config} built shows no more sign of {preset.name} than what {other} built"
    return None


class BuildRecord:
    """Each config's build, held against the others' as it comes."""

    def __init__(self, configs: Mapping[str, Config]) -> None:
        self._configs = configs
        self._seen: dict[tuple[str, str], dict[str, Build]] = defaultdict(dict)

    def prove(self, host: str, suite: str, builds: Mapping[str, Build]) -> None:
        seen = self._seen[host, suite]
        seen |= {name: build for name, build in builds.items() if name in self._configs}
        for other, config in itertools.permutations(sorted(seen, key=list(self._configs).index), 2):
            if reason := why_no_effect(self._configs, seen, config, other):
                raise TargetError(
                    f"Nothing was measured, since {reason}. The build must use CFLAGS or GOFLAGS: in a Makefile write "
                    '+= and not =, or build with make CFLAGS="$CFLAGS".'
                )
