"""Wrappers that stand in for every C and C++ compiler, so that no project's own flags can drop ours."""

import os
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from spectrebench._model.errors import InputError

#: Each link's build id starts with these bytes, and ends with the name of its record. It survives a copy or a strip.
BUILD_ID = b"spectrebench"
_COMPILER = re.compile(r"(.+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[\d.]+)?")
_OF_FAMILY = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}
_CACHES = ("ccache", "sccache", "distcc")
# With a section for each function, a link's map tells which code was compiled here, and `layouts` can move each one.
_SCRIPT = r"""#!/bin/sh
PATH={path}
links=yes; has_input=; output=a.out; before=
for word do
    case $word in
        -c | -S | -E | -M | -MM | -r | -fsyntax-only) links= ;;
        - | @*) has_input=yes ;;
        -o?*) output=${{word#-o}} ;;
        -*) ;;
        *) if [ "$before" = -o ]; then output=$word; elif [ -f "$word" ]; then has_input=yes; fi ;;
    esac
    before=$word
done
printf '%s\n' {name}" $*" >> {records}/calls
[ -n "$links" ] && [ -n "$has_input" ] || exec {real} "$@" {flags}
id=$(printf %s "$PWD/$output" | cksum); id=$(printf %08x "${{id%% *}}")
printf '%s\0' "$PWD" "$output" "$0" "$@" > {records}/$id.link
exec {real} "$@" {flags} -Xlinker --build-id=0x{build_id}$id -Xlinker -Map={records}/$id.map \
    -Xlinker --sort-section=name -x assembler {records}/layout.s
"""


class Link(NamedTuple):
    """One call of a wrapper that linked."""

    folder: str
    output: str
    command: list[str]
    map_file: Path


class Records:
    """What the wrappers noted during one config's build."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: The padding that each link takes in.
        self.layout = folder / "layout.s"

    @property
    def calls(self) -> list[list[str]]:
        """Each call's words, with the wrapper's name first."""
        file = self.folder / "calls"
        return [line.split() for line in os.fsdecode(file.read_bytes()).splitlines() if line] if file.exists() else []

    @property
    def objects(self) -> set[str]:
        """The names of the objects that were compiled, without their folders."""
        paths = [Path(word.removeprefix("-o")) for call in self.calls if "-c" in call for word in call[1:]]
        return {name for path in paths for name in (path.name, f"{path.stem}.o")}

    def link_of(self, binary: bytes) -> Link | None:
        """The link that made a program or a library. None where no wrapper did."""
        found = re.search(re.escape(BUILD_ID) + b"(....)", binary[: 2**16], re.DOTALL)
        if not found or not (record := self.folder / f"{found[1].hex()}.link").exists():
            return None
        folder, output, *command = os.fsdecode(record.read_bytes()).split("\0")[:-1]
        return Link(folder, output, command, record.with_suffix(".map"))


class Wrappers:
    """They lie at one path for all configs, since a program can hold its compiler's path."""

    def __init__(self, folder: Path, compiler: str | None) -> None:
        """`compiler` is the family that takes the place of whichever one the project names."""
        self._folder, self._path = folder, os.environ.get("PATH", os.defpath)
        names = {
            file.name for one in os.get_exec_path() for file in Path(one).glob("*") if _COMPILER.fullmatch(file.name)
        }
        self._real = {name: os.path.abspath(found) for name in names if (found := shutil.which(name))}  # noqa: PTH100
        #: What the build needs in its environment.
        self.variables = {
            "PATH": f"{folder}{os.pathsep}{self._path}",
            "CC": self._standing_in_for("CC", "cc"),
            "CXX": self._standing_in_for("CXX", "c++"),
            # A cache in front of a wrapper does not see our flags, and would give every config the first one's objects.
            "CCACHE_DISABLE": "1",
            "SCCACHE_RECACHE": "1",
        }
        if compiler in _OF_FAMILY:
            c, cplusplus = (shutil.which(name) or name for name in _OF_FAMILY[compiler])
            self._real = {name: cplusplus if "++" in name else c for name in self._real}

    def _standing_in_for(self, variable: str, usual: str) -> str:
        program, *arguments = [word for word in os.environ.get(variable, "").split() if word not in _CACHES] or [usual]
        if found := shutil.which(program):
            self._real[Path(program).name] = os.path.abspath(found)  # noqa: PTH100 (a link's own name can matter)
        elif program != usual:
            raise InputError(f"{variable} names {program}, which is not installed. Install it, or unset {variable}.")
        return " ".join([str(self._folder / Path(program).name), *arguments])

    def most_used(self, records: Records) -> str | None:
        """The real compiler that a build called most."""
        counts = Counter(self._real[name] for name, *_ in records.calls if name in self._real)
        return counts.most_common(1)[0][0] if counts else None

    def install(self, flags: str, records: Records) -> None:
        """From now on every compile and link ends with these flags."""
        self._folder.mkdir(exist_ok=True)
        for name, real in self._real.items():
            # clang warns of a flag that one step has no use for, which would stop a project that has -Werror.
            quiet = ["-Qunused-arguments"] if "clang" in Path(real).resolve().name else []
            places = {"path": self._path, "name": name, "real": real, "records": str(records.folder)}
            script = _SCRIPT.format(
                flags=shlex.join(["-ffunction-sections", *quiet, *shlex.split(flags)]),
                build_id=BUILD_ID.hex(),
                **{key: shlex.quote(text) for key, text in places.items()},
            )
            (self._folder / name).write_bytes(os.fsencode(script))
            (self._folder / name).chmod(0o755)
