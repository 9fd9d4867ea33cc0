"""Once-only boots of a server through its firmware and GRUB, with an entry that exists only until it has booted."""

import shlex
from functools import cached_property

from spectrebench._measure.boot.grub_entry import ENTRY, FIND_GRUB, adding_entry
from spectrebench._measure.boot.server import Images, ServerBoot
from spectrebench._model.errors import InputError
from spectrebench._system.state import State

_CANNOT_CLEAR = 'GRUB keeps its one-time choice on {}, where it cannot clear it (method = "kexec" does not need that)'


class Grub(ServerBoot):
    name = "grub"
    seconds = 180

    @cached_property
    def _grub(self) -> str:
        if not (found := self.target.execute(f"{self.sudo}sh -c {shlex.quote(FIND_GRUB)}").stdout.strip()):
            raise InputError(f'{self.target.name} has no GRUB in /boot/grub or /boot/grub2. Use method = "kexec".')
        return found

    def obstacles(self) -> dict[str, str]:
        folder = f"/boot/{self._grub}"
        pending = f"{self.sudo}{self._grub}-editenv {folder}/grubenv list | grep '^next_entry=.'"
        probe = f"{self.sudo}{self._grub}-probe {folder}/grubenv -t"
        # On Btrfs, newer GRUBs keep the choice in a block outside the file system's checksums.
        has_own_block = (
            f"{self.sudo}grep -q env_block {folder}/grub.cfg && {self.sudo}grep -q ^env_block= {folder}/grubenv"
        )
        return {
            _CANNOT_CLEAR.format("LVM or RAID"): f"{probe} abstraction | grep -Eqw 'lvm|diskfilter'",
            _CANNOT_CLEAR.format("ZFS"): f"{probe} fs | grep -qx zfs",
            _CANNOT_CLEAR.format("Btrfs"): f"{probe} fs | grep -qx btrfs && ! {{ {has_own_block}; }}",
            "its grub.cfg does not read custom.cfg": f"! {self.sudo}grep -q custom.cfg {folder}/grub.cfg",
            "its grub.cfg does not honour a one-time choice": f"! {self.sudo}grep -q next_entry {folder}/grub.cfg",
            "its custom.cfg is a link": f"{self.sudo}test -L {folder}/custom.cfg",
            "GRUB already has a one-time choice waiting": f"{pending} | grep -vx next_entry={ENTRY}",
        }

    def boot_once(self, images: Images, cmdline: str) -> State:
        script = adding_entry(self._grub, images.kernel, images.initrd, cmdline)
        self.as_root(script, f"Adding a GRUB entry on {self.target.name}")
        return self.restart("reboot")
