"""Once-only boots of a server through its firmware and GRUB, with an entry that exists only until it has booted."""

import shlex
from functools import cached_property

from spectrebench._measure.boot.grub_entry import ENTRY, FIND_GRUB, adding_entry
from spectrebench._measure.boot.server import Images, ServerBoot
from spectrebench._model.errors import InputError
from spectrebench._system.state import State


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
        return {
            "its grub.cfg does not read custom.cfg": f"! {self.sudo}grep -q custom.cfg {folder}/grub.cfg",
            "its grub.cfg does not honour a one-time choice": f"! {self.sudo}grep -q next_entry {folder}/grub.cfg",
            "its custom.cfg is a link": f"{self.sudo}test -L {folder}/custom.cfg",
            "GRUB already has a one-time choice waiting": f"{pending} | grep -vx next_entry={ENTRY}",
        }

    def boot_once(self, images: Images, cmdline: str) -> State:
        script = adding_entry(self._grub, images.kernel, images.initrd, cmdline)
        self.as_root(script, f"Adding a GRUB entry on {self.target.name}")
        return self.restart("reboot")
