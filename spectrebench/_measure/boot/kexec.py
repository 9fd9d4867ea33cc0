"""Once-only boots of a server by kexec. The boot loader is not touched."""

import shlex

from spectrebench._measure.boot import leftovers
from spectrebench._measure.boot.server import Images, ServerBoot
from spectrebench._model.errors import TargetError
from spectrebench._model.labels import KEXEC_LEFTOVER, UNREADABLE
from spectrebench._system.state import State


class Kexec(ServerBoot):
    name = "kexec"
    seconds = 60

    def obstacles(self) -> dict[str, str]:
        self.target.require({"kexec": "kexec-tools"})
        return {"its kernel has kexec turned off": "! grep -qx 0 /proc/sys/kernel/kexec_load_disabled"}

    def boot_once(self, images: Images, cmdline: str) -> State:
        load = [
            "kexec",
            "--kexec-syscall-auto",
            "-l",
            images.kernel,
            f"--initrd={images.initrd}",
            f"--append={cmdline}",
        ]
        self.target.output(self.sudo + shlex.join(load), f"Loading the kernel on {self.target.name}")
        return self.restart("kexec")

    def findings(self, state: State) -> dict[str, str]:
        left_on = leftovers.find(self.target, self.sudo, state)
        if left_on and not self.is_named_by_the_plan:
            found = (
                "its CPU's registers cannot be read, so nothing shows that kexec left no mitigation on"
                if left_on == UNREADABLE
                else f"kexec has left {left_on} on, although this boot should not have it"
            )
            raise TargetError(
                f"Nothing was measured in this boot of {self.target.name}: {found}. Set "
                'method = "grub", or reboot by hand with kind = "local". With method = "kexec" it is measured all '
                "the same, and the verdict is provisional."
            )
        return {KEXEC_LEFTOVER: left_on} if left_on else {}
