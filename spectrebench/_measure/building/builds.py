"""Each config's build of the user's project, in as many layouts as are asked for."""

import hashlib
import os
import random
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spectrebench._measure.building import layouts
from spectrebench._measure.building.clean_copy import copy_for_building
from spectrebench._measure.building.link_maps import rebuilt_sections
from spectrebench._measure.building.what_ran import Binary
from spectrebench._measure.building.workplace import Workplace
from spectrebench._measure.building.wrapper import Records, Wrappers
from spectrebench._measure.compiler_design import USUAL_FLAGS, go_takes_a_layout
from spectrebench._model.errors import CommandError
from spectrebench._model.words import joined
from spectrebench._targets.base import Target
from spectrebench._targets.processes import ProcessFamily

_ELF, _GO = b"\x7fELF", b"\xff Go buildinf:"
_TYPE_AT, _FIXED_PROGRAM = 16, 2


@dataclass(frozen=True)
class Project:
    """What is built, and where."""

    target: Target
    #: A clean copy of the user's folder, which is never built in.
    source: Path
    command: str
    scratch: Path
    workplace: Workplace
    #: None for Go, whose own tool takes flags from GOFLAGS wherever it is called.
    wrappers: Wrappers | None

    @classmethod
    def of(
        cls, target: Target, folder: Path, command: str, scratch: Path, workplace: Workplace, compiler: str | None
    ) -> "Project":
        copy_for_building(folder, source := scratch / "source")
        wrappers = None if compiler == "go" else Wrappers(scratch / "compilers", compiler)
        return cls(target, source, command, scratch, workplace, wrappers)


@dataclass
class Build:
    project: Project
    name: str
    flags: str
    #: Whether linking again gives the very files that ran. Where it does not, each layout is a whole build.
    _can_relink: bool = False
    _chance: random.Random = field(default_factory=random.Random)

    def __post_init__(self) -> None:
        own = self.project.scratch / f"config-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"
        self.copy, self.records = own / "copy", Records(own / "records")
        self.records.folder.mkdir(parents=True)
        self.records.layout.write_text(layouts.padding([], self._chance))
        self._build()

    def _build(self, go_flags: str = "") -> None:
        shutil.rmtree(self.copy, ignore_errors=True)
        shutil.copytree(self.project.source, self.copy, symlinks=True)
        self._run(self.project.command, go_flags)

    def _run(self, script: str, go_flags: str = "") -> None:
        project = self.project
        if project.wrappers:
            project.wrappers.install(self.flags, self.records)
            variables = {name: os.environ.get(name, USUAL_FLAGS) for name in ("CFLAGS", "CXXFLAGS")}
            variables |= project.wrappers.variables
        else:
            variables = {"GOFLAGS": joined(os.environ.get("GOFLAGS"), self.flags, go_flags, separator=" ")}
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        # Through a file, since a daemon that the build starts would hold a pipe open.
        log = shlex.quote(str(self.records.folder / "log"))
        with ProcessFamily(project.target, str(project.scratch)).ended_afterwards() as family:
            building = shlex.quote(family.kept(project.workplace.building(self.copy, exports + script)))
            quietly = f"sh -c {building} > {log} 2>&1 || {{ status=$?; tail -n 20 {log} >&2; exit $status; }}"
            project.target.output(quietly, f"The build of {self.name}")

    def binaries(self) -> dict[str, Binary]:
        """What it made with our flags, by each path at which a running command may map it."""
        places = (self.copy, self.project.workplace.seen_at)
        return {str(place / binary.path): binary for binary in self._binaries() for place in places}

    def _binaries(self) -> Iterator[Binary]:
        objects = self.records.objects
        for path in self._new_files():
            with (self.copy / path).open("rb") as file:
                start = file.read(2**16)
            if not start.startswith(_ELF):
                continue
            is_movable = _FIXED_PROGRAM not in start[_TYPE_AT : _TYPE_AT + 2]
            if link := self.records.link_of(start):
                sections = sorted(rebuilt_sections(link.map_file, objects), key=lambda one: one.addresses.start)
                yield Binary(path, sections, is_movable)
            elif not self.project.wrappers and _GO in (self.copy / path).read_bytes():
                yield Binary(path, None, is_movable)

    def _new_files(self) -> Iterator[Path]:
        for file in sorted(self.copy.rglob("*")):
            old = self.project.source / (path := file.relative_to(self.copy))
            is_plain = file.is_file() and not file.is_symlink()
            if is_plain and not (old.is_file() and old.stat().st_mtime_ns == file.stat().st_mtime_ns):
                yield path

    def content(self, paths: list[Path]) -> bytes:
        """These files, end to end."""
        return b"".join((self.copy / path).read_bytes() for path in paths if (self.copy / path).is_file())

    def begin_layouts(self, paths: list[Path]) -> bool:
        """Find the quickest way to other layouts of the files that ran. Returns whether there is any."""
        self._paths, before = paths, self.content(paths)
        binaries = [binary for binary in self._binaries() if binary.path in paths]
        self._sections = [section.name for binary in binaries for section in binary.sections or ()]
        if self.project.wrappers:
            self._can_relink = self._relinks() and self.content(paths) == before
        elif not go_takes_a_layout(self.project.target):
            return False
        self.lay_out_anew()
        return self.content(paths) != before

    def lay_out_anew(self) -> None:
        if not self.project.wrappers:
            self._build(f"-ldflags=-randlayout={self._chance.randrange(1, 2**31)}")
            return
        drops_unused = any("gc-sections" in word for call in self.records.calls for word in call)
        self.records.layout.write_text(layouts.padding(self._sections, self._chance, drops_unused))
        if not (self._can_relink and self._relinks()):
            self._build()

    def _relinks(self) -> bool:
        """Link each file that ran as before, and put it where the build put it. Returns whether that worked."""
        lines = ["set -e"]
        for path in self._paths:
            if not (link := self.records.link_of(self.content([path]))):
                return False
            output, placed = shlex.quote(link.output), shlex.quote(str(self.project.workplace.seen_at / path))
            lines += [f"cd {shlex.quote(link.folder)}", shlex.join(link.command)]
            lines.append(f"[ {output} -ef {placed} ] || cp -f {output} {placed}")
        try:
            self._run("\n".join(lines))
        except CommandError:
            return False
        return True
