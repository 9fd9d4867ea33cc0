"""Where each copy of the user's folder is built and run, so that the folder itself is never written to."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from spectrebench._measure.building.clean_copy import MOST_BYTES
from spectrebench._measure.workloads.sources import files_to_copy
from spectrebench._model.errors import InputError
from spectrebench._model.files import is_our_own_output
from spectrebench._model.words import listing
from spectrebench._targets.base import Target

_MOUNTING = 'mount --bind "$1" "$2" && cd "$2" && shift 2 && exec "$@"'
_LINKING = 'ln -sfn "$1" "$2" && cd "$2" && shift 2 && exec "$@"'
_ENTERING = 'cd "$1" && shift && exec "$@"'
_STEERS_A_BUILD = re.compile(
    r"(GNU)?[Mm]akefile.*|CMakeLists\.txt|meson\.build|config\.status|.*\.(mk|mak|make|cmake|ninja|sh|py|pl|env)"
)


class MountedWorkplace:
    """A private mount puts the copy at the folder's own path. Whatever names the folder then reaches the copy."""

    def __init__(self, folder: Path) -> None:
        #: The path at which a command finds its copy.
        self.seen_at = folder

    def entering(self, copy: Path, is_beside_others: bool = False) -> list[str]:
        """The words that go before a command, so that it runs in this copy."""
        mounting = ["sh", "-c", _MOUNTING, "sh", str(copy), str(self.seen_at)]
        if os.geteuid() == 0:
            return ["unshare", "--mount", *mounting]
        as_before = ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
        return ["unshare", "--map-root-user", "--mount", *mounting, *as_before]

    def building(self, copy: Path, script: str) -> str:
        """A script that runs `script` in this copy, at the same path for every copy."""
        return shlex.join([*self.entering(copy), "sh", "-c", script])

    def changes(self) -> list[str]:
        """The user's files that have changed, as far as it could be our doing."""
        return []


class SeparateWorkplace:
    """Where private mounts are not allowed, nothing may name the user's folder, and it is watched for changes."""

    def __init__(self, folder: Path, scratch: Path, commands: str, own_output: Iterable[Path]) -> None:
        self._folder, self.seen_at = folder, scratch / "build"
        self._own_output = [path.resolve() for path in own_output]
        self._refuse_what_names_the_folder(commands)
        self._before = dict(self._stamps())

    def _refuse_what_names_the_folder(self, commands: str) -> None:
        spellings = {str(self._folder)}
        with suppress(KeyError, OSError):  # the shell may have reached it through a link
            spellings |= {os.environ["PWD"]} if self._folder.samefile(os.environ["PWD"]) else set()
        named = re.compile(b"|".join(re.escape(os.fsencode(one)) + rb"(?![\w.-])" for one in spellings))
        culprits = ["the command"] if named.search(os.fsencode(commands)) else []
        for path in files_to_copy(self._folder, MOST_BYTES):
            if path.is_file() and _steers_a_build(path) and named.search(path.read_bytes()):
                culprits.append(str(path.relative_to(self._folder)))
        if culprits:
            raise InputError(
                f"The folder {self._folder} is named by {listing(culprits)}, so a trial build could write to it. This "
                "system allows no private mount that would prevent that. Use a relative path."
            )

    def _stamps(self) -> Iterator[tuple[Path, tuple[int, int]]]:
        for path in files_to_copy(self._folder, 2 * MOST_BYTES):
            status = path.lstat()
            is_ours = is_our_own_output(status) or any(map(path.is_relative_to, self._own_output))
            if not is_ours:
                yield path, (status.st_size, status.st_mtime_ns)

    def entering(self, copy: Path, is_beside_others: bool = False) -> list[str]:
        # A program may look for its libraries where it was built. Side by side, those could only be the wrong ones.
        if is_beside_others:
            self.seen_at.unlink(missing_ok=True)
            return ["sh", "-c", _ENTERING, "sh", str(copy)]
        return ["sh", "-c", _LINKING, "sh", str(copy), str(self.seen_at)]

    def building(self, copy: Path, script: str) -> str:
        own, shared = shlex.quote(str(copy)), shlex.quote(str(self.seen_at))
        within = f"(cd {shared} && sh -c {shlex.quote(script)})"
        return (
            f"rm -f {shared} && mv -T {own} {shared} || exit\n{within}; status=$?\nmv -T {shared} {own}; exit $status"
        )

    def changes(self) -> list[str]:
        changed = {path for path, _ in self._before.items() ^ dict(self._stamps()).items()}
        return sorted(str(path.relative_to(self._folder)) for path in changed)


Workplace = MountedWorkplace | SeparateWorkplace


def _steers_a_build(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_STEERS_A_BUILD.fullmatch(path.name)) or file.read(2) == b"#!"


def can_mount(target: Target, folder: Path, scratch: Path) -> bool:
    return target.succeeds(MountedWorkplace(folder).building(scratch, "true"))
