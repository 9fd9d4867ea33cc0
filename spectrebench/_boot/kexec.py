"""Once-only boots of a server by kexec. No boot loader entry or file is touched."""

import shlex

from spectrebench._boot import leftovers
from spectrebench._boot.method import Booted
from spectrebench._boot.server import Images, ServerBoot
from spectrebench._model.labels import KEXEC_LEFTOVER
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

    def disarm(self) -> None:
        self.target.execute(f"{self.sudo}kexec --kexec-syscall-auto -u")

    def describe_boot(self, state: State) -> Booted:
        left_on = leftovers.find(self.target, self.sudo, state)
        return Booted(self.target, labels={KEXEC_LEFTOVER: left_on} if left_on else {})
