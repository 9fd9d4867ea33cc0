"""File copies between the drive and a RAM disk."""

import shlex
from contextlib import ExitStack
from functools import partial
from typing import ClassVar, Literal

from spectrebench._formats.reading import Reading
from spectrebench._measure.workloads.driver import Driver, Job, Outcome
from spectrebench._measure.workloads.shell_timing import COUNT_READS, cache_evidence, elapsed, timed
from spectrebench._model.errors import InputError, Option
from spectrebench._model.validation import Strict
from spectrebench._targets import disks

# Each folder of a set: its share of the bytes, and its files' size. None means two large files.
_SETS: dict[str, dict[str, tuple[float, int | None]]] = {
    "large": {"files": (1.0, None)},
    "tree": {
        "archives": (0.70, 64 * 2**20),
        "textures": (0.22, 2**20),
        "sounds": (0.07, 128 * 2**10),
        "scripts": (0.01, 8 * 2**10),
    },
}
_GUESSED_SPEED = 500e6
_COPY = "cp -r --reflink=never --sparse=never"


class CopySpec(Strict):
    files: Literal["large", "tree"]
    #: As the drive sees it: `read` copies to the RAM disk.
    operation: Literal["read", "write"]


class CopyDriver(Driver[CopySpec]):
    tool = "copy"
    spec = CopySpec
    needs: ClassVar = {"cp": "coreutils", "split": "coreutils", "find": "findutils"}

    def check(self) -> None:
        super().check()
        self._size = self.settings.size or 2**30
        if self._size < 2**20:
            raise InputError("A copy needs at least 1 MiB. Raise ", Option("size"), ".")
        ram = disks.inspect(self.target, disks.RAM_DISK)
        if not ram.in_memory:
            raise InputError(f"{disks.RAM_DISK} is not a RAM disk here, and the copy tests need one. Mount a tmpfs.")
        ram.require_room(self._size + (self.footprint() if self.disk and self.disk.in_memory else 0))

    def can_run_beside(self, copies: int) -> bool:
        ram = disks.inspect(self.target, disks.RAM_DISK)
        return super().can_run_beside(copies) and copies * (self._size + self.footprint()) <= ram.room

    def _sets(self) -> list[str]:
        return list(dict.fromkeys(spec.files for spec in self.specs))

    def footprint(self) -> int:
        return (len(self._sets()) + 1) * self._size

    def prepare(self, stack: ExitStack) -> None:
        super().prepare(stack)
        self.find_version("cp --version")
        self._ram = shlex.quote(stack.enter_context(self.target.scratch(disks.RAM_DISK)))
        for name in self._sets():
            for folder, (share, file_size) in _SETS[name].items():
                split = f"split -a 5 -b {file_size or -(-self._size // 2)} - {name}/{folder}/"
                script = f"mkdir -p {name}/{folder} && head -c {int(share * self._size)} /dev/urandom | {split}"
                self.in_folder(script).check("Creating the files to copy")

    def jobs(self) -> list[Job]:
        return [
            Job(
                f"copy-{spec.files}-{spec.operation}",
                partial(self._measure, spec),
                "duration",
                2 * self._size / _GUESSED_SPEED + 0.2,
                {"operation": spec.operation, "size": self._size},
                writes=self._size if spec.operation == "write" else 0,
            )
            for spec in self.specs
        ]

    def _measure(self, spec: CopySpec) -> Outcome:
        in_ram = f"{self._ram}/{spec.files}"
        if spec.operation == "read":
            # Each file is evicted by itself: that needs no root, and leaves other programs' cache alone.
            before = f"sync -f . && find {spec.files} -type f -exec dd if={{}} iflag=nocache count=0 status=none \\;"
            copy = f"{_COPY} {spec.files} {in_ram}"
        else:
            before = f"{_COPY} {spec.files} {in_ram} && sync -f ."
            copy = f"{_COPY} {in_ram} written && sync -f written"
        earlier_copies = " ".join(f"{self._ram}/{name}" for name in self._sets())
        self.in_folder(f"rm -rf written {earlier_copies} && {before}").check("Preparing the copy")
        output = self.run_workload(f"{timed(copy)}\n{COUNT_READS}").check("cp").stdout
        cache = cache_evidence(output, self._size if spec.operation == "read" else 0, self.disk)
        return Outcome(Reading("", {"duration": elapsed(output)}, notes=list(cache.notes)), output, cache.qualifier)
