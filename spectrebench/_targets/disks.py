"""What lies behind a path on a target: its file system, its drive and its free space."""

import json
import random
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spectrebench._model.devices import RAM_DISK_NAME
from spectrebench._model.errors import InputError, Option
from spectrebench._model.units import show_size

if TYPE_CHECKING:
    from spectrebench._targets.base import Target

RAM_DISK = "/dev/shm"
_SAMPLE_BYTES, _SAMPLES = 4096, 64


@dataclass(frozen=True)
class Disk:
    path: str
    filesystem: str
    #: A name that stays the same across boots.
    device: str
    #: Free bytes, or a raw device's size.
    room: int

    @property
    def is_raw(self) -> bool:
        return self.filesystem == "raw"

    @property
    def in_memory(self) -> bool:
        return self.filesystem in ("tmpfs", "ramfs")

    def require_room(self, needed: int) -> None:
        if needed > self.room and self.filesystem != "ramfs":
            raise InputError(
                f"The test needs {show_size(needed)} in {self.path}, which has {show_size(self.room)} free. "
                "Choose another ",
                Option("directory"),
                " or a smaller ",
                Option("size"),
                ".",
            )


def inspect(target: "Target", path: str) -> Disk:
    found = target.execute(f"readlink -e -- {shlex.quote(path)}")
    resolved = found.stdout.removesuffix("\n")
    quoted = shlex.quote(resolved)
    if found.code == 0 and target.succeeds(f"[ -b {quoted} ]"):
        size = int(target.output(f"lsblk -bdno SIZE {quoted}", "lsblk"))
        return Disk(resolved, "raw", _drives(target, resolved) or resolved, size)
    listing = target.execute(
        f"[ -d {quoted} ] && stat -fc '%a %S' {quoted} && findmnt -Jvo FSTYPE,SOURCE,TARGET,UUID -T {quoted}"
    )
    if found.code or listing.code:
        raise InputError(
            f"{path} is not a folder or a block device. Create it, or choose another ", Option("directory"), "."
        )
    counts, _, mounts = listing.stdout.partition("\n")
    blocks, block_size = map(int, counts.split())
    mount = json.loads(mounts)["filesystems"][-1]
    filesystem, source = mount["fstype"], mount["source"] or ""
    if filesystem in ("tmpfs", "ramfs"):
        device = RAM_DISK_NAME
    else:
        device = (source.startswith("/dev/") and _drives(target, source)) or (
            f"{filesystem} {mount['uuid']}" if mount["uuid"] else f"{filesystem} at {mount['target']}"
        )
    return Disk(resolved, filesystem, device, blocks * block_size)


def _tree(entries: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for entry in entries:
        yield entry
        yield from _tree(entry.get("children", []))


def _drives(target: "Target", device: str) -> str | None:
    """Model and serial of each drive beneath a device."""
    listing = target.execute(f"lsblk -Jso NAME,KNAME,TYPE,MODEL,SERIAL {shlex.quote(device)}")
    names = set()
    for entry in _tree(json.loads(listing.stdout)["blockdevices"] if listing.code == 0 else []):
        if entry["type"] == "disk":
            # Without udev, lsblk misses a virtio disk's serial.
            serial = entry["serial"] or target.execute(f"cat /sys/block/{shlex.quote(entry['kname'])}/serial").stdout
            names.add(" ".join(f"{entry['model'] or ''} {serial}".split()))
    return " + ".join(sorted(names - {""})) or None


def capacity(target: "Target", disk: Disk) -> int:
    """The size of the drives beneath a folder or a device, or where those are not to be seen, of the file system."""
    quoted = shlex.quote(disk.path)
    source = quoted if disk.is_raw else f'"$(findmnt -nvo SOURCE -T {quoted} | tail -n 1)"'
    listing = target.execute(f"lsblk -bnrso KNAME,TYPE,SIZE {source}").stdout
    sizes = dict(re.findall(r"^(\S+) disk (\d+)$", listing, re.MULTILINE))
    if sizes or disk.is_raw:
        return sum(map(int, sizes.values())) or disk.room
    blocks, block_size = map(int, target.output(f"stat -fc '%b %S' {quoted}", "stat").split())
    return blocks * block_size


def has_unwritten_blocks(target: "Target", device: str, size: int) -> bool:
    """Whether over a tenth of a sample of the first `size` bytes is all zeros or all ones, as blank flash is."""
    blocks = random.Random(0).sample(range(size // _SAMPLE_BYTES), _SAMPLES)
    read = f"dd if={shlex.quote(device)} bs={_SAMPLE_BYTES} skip=$block count=1 iflag=direct status=none"
    script = f"for block in {' '.join(map(str, blocks))}; do {read} | tr -d '\\0\\377' | wc -c; done"
    return target.output(script, f"Reading {device}").split().count("0") > _SAMPLES / 10


def refuse_if_in_use(target: "Target", device: str) -> None:
    """The kernel denies an exclusive open while a device, or any part of it, is mounted or claimed."""
    target.require({"perl": "perl-base"})
    attempt = shlex.join(["perl", "-MFcntl", "-e", 'sysopen(F, $ARGV[0], O_RDONLY | O_EXCL) or die "$!\\n"', device])
    if (result := target.execute(attempt)).code:
        raise InputError(
            f"{device} is mounted, in use or out of reach ({result.stderr.strip()}), so it is not written. "
            "Pass a folder on it as ",
            Option("directory"),
            " instead.",
        )
