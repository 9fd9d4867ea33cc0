"""Once-only boots of a server by kexec. No boot loader entry or file is touched."""

import shlex
import time
from contextlib import suppress

from spectrebench._errors import CommandError, InputError, TargetError
from spectrebench._system.state import State
from spectrebench._targets.ssh import SshTarget

#: Marks the command line of a boot that we made, so that it is never taken for the original.
MARKER = "spectrebench.once=1"

_FIND_IMAGES = """\
release=$(uname -r)
for file in /boot/vmlinuz-$release /usr/lib/modules/$release/vmlinuz; do [ -e "$file" ] && echo "$file" && break; done
for file in /boot/initrd.img-$release /boot/initramfs-$release.img /boot/initrd-$release; do
    [ -e "$file" ] && echo "$file" && break
done"""


def with_parameters(cmdline: str, parameters: list[str]) -> str:
    """`cmdline` plus `parameters`, which replace their namesakes and stay ahead of init's arguments."""
    kernel_part, dashes, init_part = f" {cmdline} ".partition(" -- ")
    replaced = {parameter.partition("=")[0] for parameter in parameters}
    kept = [word for word in kernel_part.split() if word.partition("=")[0] not in replaced]
    return f"{' '.join([*kept, *parameters])}{dashes}{init_part}".strip()


class KexecBoots:
    def __init__(self, target: SshTarget, boot_timeout: float) -> None:
        self._target = target
        self._boot_timeout = boot_timeout
        self._sudo = "" if target.output("id -u", "id").strip() == "0" else "sudo -n "
        self._refuse_unless_once_only()
        self._original = target.probe()
        self._disturbed = False

    def _refuse_unless_once_only(self) -> None:
        target = self._target
        target.require({"kexec": "kexec-tools"})
        self._images = target.execute(_FIND_IMAGES).stdout.splitlines()
        obstacles = {
            "it gives neither root nor sudo without a password": f"! {self._sudo}true",
            "it does not run systemd, which shuts it down cleanly": "[ ! -d /run/systemd/system ]",
            "its kernel has kexec turned off": "! grep -qx 0 /proc/sys/kernel/kexec_load_disabled",
            "it is a container": "systemd-detect-virt -qc",
            # Debian's hook turns an ordinary reboot into a kexec that keeps the current parameters.
            "/etc/default/kexec sets LOAD_KEXEC=true": "grep -Eqs '^LOAD_KEXEC=\"?true' /etc/default/kexec",
            "another kernel is already loaded for kexec": "grep -qx 1 /sys/kernel/kexec_loaded",
        }
        reasons = [reason for reason, test in obstacles.items() if target.succeeds(test)]
        if len(self._images) != 2:
            reasons.append("the running kernel's image and initramfs are not both in /boot")
        if reasons:
            raise InputError(
                f"A once-only boot of {target.name} cannot be guaranteed: {'; '.join(reasons)}. "
                'Mend that, or run the plan on the server with kind = "local".'
            )

    def recover(self) -> None:
        """Leave a boot that an earlier, killed experiment made."""
        if MARKER in (self._original.cmdline or ""):
            try:
                self._original = self._restart("reboot")
            except (TargetError, CommandError, KeyboardInterrupt) as error:
                raise not_restored(self._target, str(error) or "Its reboot was interrupted.") from error
            self._refuse_unless_once_only()

    def boot(self, parameters: list[str]) -> None:
        self._disturbed = True
        self._kexec(with_parameters(self._original.cmdline or "", [*parameters, MARKER]))

    def _kexec(self, cmdline: str) -> State:
        kernel, initrd = self._images
        load = shlex.join(["kexec", "--kexec-syscall-auto", "-l", kernel, f"--initrd={initrd}", f"--append={cmdline}"])
        self._target.output(self._sudo + load, f"Loading the kernel on {self._target.name}")
        return self._restart("kexec")

    def _restart(self, verb: str) -> State:
        before = self._target.probe().boot
        with suppress(TargetError):  # the connection may drop before the command returns
            self._target.output(f"{self._sudo}systemctl {verb}", f"systemctl {verb}")
        return self._await_boot(other_than=before)

    def _await_boot(self, other_than: str | None) -> State:
        """The state once the system has finished starting, so that start-up does not disturb a test."""
        deadline = time.monotonic() + self._boot_timeout
        while time.monotonic() < deadline:
            with suppress(TargetError, CommandError):
                phase = self._target.execute("systemctl is-system-running", timeout=60).stdout.strip()
                if phase in ("running", "degraded") and (state := self._target.probe()).boot not in (
                    other_than,
                    None,
                ):
                    return state
            time.sleep(2)
        raise TargetError(f"{self._target.name} did not come back within {self._boot_timeout:g} s.")

    def restore(self) -> bool:
        """Return the host to the state in which we found it, and check that. False if it never left."""
        if not self._disturbed:
            return False
        try:
            state = self._await_boot(other_than=None)
            self._target.execute(f"{self._sudo}kexec --kexec-syscall-auto -u")
            if MARKER in (state.cmdline or "") or state.diff(self._original):
                state = self._restart("reboot")
            if state.diff(self._original):  # the default entry is not what was running
                state = self._kexec(self._original.cmdline or "")
        except (TargetError, CommandError) as error:
            raise not_restored(self._target, str(error)) from error
        if changes := self._original.diff(state):
            listed = "; ".join(f"{name} was {was!r} and is {now!r}" for name, (was, now) in changes.items())
            raise not_restored(self._target, f"After a reboot, {listed}.")
        return True


def not_restored(target: SshTarget, cause: str) -> TargetError:
    command = shlex.join([*target.ssh, target.destination])
    return TargetError(
        f"{target.name} MAY BE RUNNING WITHOUT ITS MITIGATIONS. {cause} Its default boot entry is untouched: "
        f"run `{command} systemctl reboot` (through sudo, if not root), or power-cycle it."
    )
