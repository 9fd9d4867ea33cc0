"""What kexec and GRUB share: once-only boots of a server over SSH, and the way back to its original state."""

import math
import shlex
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator
from tenacity import RetryError, Retrying, TryAgain, retry_if_exception_type, stop_after_delay, wait_fixed

from spectrebench._measure.boot.cmdline import cmdline_for, require_a_way_back
from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.encryption import why_a_boot_would_wait
from spectrebench._measure.boot.governors import Governors
from spectrebench._measure.boot.grub_entry import REMOVE_ENTRY, STILL_CHOSEN
from spectrebench._measure.boot.lease import TAKE_UNIT_OFF_THE_DISK, UNIT_FILE, Lease
from spectrebench._measure.boot.method import KERNEL_IMAGE, Booted, BootMethod, BootRequest, require_known_expectations
from spectrebench._measure.boot.settings.expectations import MACHINE_FACTS
from spectrebench._measure.boot.settings.kernel import KernelChoice, release_of
from spectrebench._model.errors import CommandError, InputError, TargetError
from spectrebench._model.labels import BOOT_METHOD
from spectrebench._model.own_boots import LEASE_UNIT, MARKER
from spectrebench._model.units import show_duration
from spectrebench._model.validation import LocalPath, Name, Seconds, Strict
from spectrebench._system.state import State, lasting, shown_cmdline
from spectrebench._targets.base import Target
from spectrebench._targets.ssh import SshTarget

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_OUR_BOOT_ID = Path(_BOOT_ID)
# It undoes the work of both methods, since an experiment that was killed may have used the other one.
_DISARM = f"""\
set -e
if grep -qsx 1 /sys/kernel/kexec_loaded; then kexec --kexec-syscall-auto -u; fi
{REMOVE_ENTRY}
{TAKE_UNIT_OFF_THE_DISK}
sync"""
_FIND_IMAGES = """\
for file in {image} /boot/vmlinuz-$release /usr/lib/modules/$release/vmlinuz; do
    [ -f "$file" ] && echo "$file" && break
done
for file in /boot/initrd.img-$release /boot/initramfs-$release.img /boot/initrd-$release; do
    [ -f "$file" ] && echo "$file" && break
done"""


class ServerKeys(Strict):
    hosts: list[Name] = Field(default_factory=list)
    ssh_config: LocalPath | None = None
    boot_timeout: Seconds = 600
    lease: Annotated[int, Field(ge=10, le=86400)] = 300

    @model_validator(mode="after")
    def _each_server_once(self) -> Self:
        names = [host.rpartition("@")[2] for host in self.hosts]
        if getattr(self, "kind", None) == "ssh" and not 0 < len(set(names)) == len(names):
            raise ValueError('hosts must list each server once, such as ["db1", "root@db2"]')
        return self


@dataclass(frozen=True)
class Images:
    kernel: str
    initrd: str


class ServerBoot(BootMethod):
    """The default boot entry never changes, so any crash or power cut brings back the protected system."""

    kind = "ssh"
    keys = ServerKeys
    needs_consent = True

    def __init__(self, request: BootRequest) -> None:
        super().__init__(request)
        self._timeout: float = request.target.boot_timeout
        self.target = SshTarget(request.host, request.target.ssh_config, reboots=True)
        term: int = request.target.lease
        self._lease = Lease(request.owner, term, first_seconds=max(term, math.ceil(self._timeout)))
        self._disturbed = self._is_proven = False

    @cached_property
    def sudo(self) -> str:
        return "" if self.target.output("id -u", "id").strip() == "0" else "sudo -n "

    @property
    def is_named_by_the_plan(self) -> bool:
        return getattr(self.request.target, "method", None) is not None

    @abstractmethod
    def obstacles(self) -> dict[str, str]:
        """Why this method could not guarantee a once-only boot, each with a script that succeeds if that is so."""

    @abstractmethod
    def boot_once(self, images: Images, cmdline: str) -> State:
        """Restart into this kernel and command line, for one boot only."""

    def findings(self, state: State) -> dict[str, str]:
        """Labels for what this method has done to a boot, and sysfs does not show."""
        return {}

    def machine(self) -> Target:
        return self.target

    def interrupt(self) -> None:
        self.target.interrupt()

    def check(self) -> None:
        self._original = self.target.probe()
        self._refuse_our_own_machine()
        require_a_way_back(self.request.configs)
        self._refuse_another_owner(self.target.output(self._lease.naming_another_owner(), "Reading the lease"))
        if MARKER in (self._original.cmdline or ""):
            self._leave_earlier_experiment()
        self._refuse_unless_once_only()
        self._refuse_a_prompt_for_a_passphrase()
        self._images = {
            config.kernel: self._find_images(config.kernel) for config in (Config(), *self.request.configs.values())
        }
        require_known_expectations(self.request.configs, self._original, fixed=MACHINE_FACTS)
        self._governors = Governors(self.target, self.sudo)

    def _refuse_our_own_machine(self) -> None:
        ours = _OUR_BOOT_ID.read_text().strip() if _OUR_BOOT_ID.exists() else None
        if self._original.boot in (ours, None):
            problem = "is the very machine that runs spectrebench" if self._original.boot else "reports no boot id"
            raise InputError(
                f"{self.target.name} {problem}, so it is not rebooted. Run the plan from another machine, or set "
                'kind = "local" and reboot by hand.'
            )

    def _refuse_another_owner(self, owner: str) -> None:
        if owner:
            raise InputError(
                f"Another experiment is using {self.target.name}, so it is left alone. Its lease belongs to "
                f"{owner.strip()}. Wait for it to end. If it was killed, its lease lapses within minutes."
            )

    def _renew_lease(self) -> None:
        self._refuse_another_owner(self.as_root(self._lease.renewing(), f"Renewing the lease on {self.target.name}"))

    def _leave_earlier_experiment(self) -> None:
        """The server is still in a boot that a killed experiment made."""
        try:
            self._renew_lease()
            self._disarm()
            self._original = self.restart("reboot")
        except (TargetError, CommandError, KeyboardInterrupt) as error:
            raise self.not_restored(str(error) or "Its reboot was interrupted.") from error

    def _refuse_unless_once_only(self) -> None:
        obstacles = {
            "it gives neither root nor sudo without a password": f"! {self.sudo}true",
            "it does not run systemd, which shuts it down cleanly": "[ ! -d /run/systemd/system ]",
            "it is a container": "systemd-detect-virt -qc",
            # Debian's hook turns an ordinary reboot into a kexec that keeps the current parameters.
            "/etc/default/kexec sets LOAD_KEXEC=true": "grep -Eqs '^LOAD_KEXEC=\"?true' /etc/default/kexec",
            "another kernel is already loaded for kexec": "grep -qsx 1 /sys/kernel/kexec_loaded",
            **self.obstacles(),
        }
        if reasons := self._that_hold(obstacles):
            raise self.cannot_guarantee("; ".join(reasons))

    def _refuse_a_prompt_for_a_passphrase(self) -> None:
        if reason := why_a_boot_would_wait(self.as_root, self._original.cmdline or ""):
            raise InputError(
                f"{self.target.name} is not rebooted, since {reason}. Measure it by hand: run the plan on the server "
                'with kind = "local", and reboot it yourself when the plan asks.'
            )

    def _that_hold(self, obstacles: dict[str, str]) -> list[str]:
        script = "\n".join(
            f"if {{ {test}; }} >/dev/null 2>&1; then echo {number}; fi"
            for number, test in enumerate(obstacles.values())
        )
        return [list(obstacles)[int(number)] for number in self.target.output(script, "The checks").split()]

    def is_available(self) -> bool:
        """Whether the server has what this method needs, beyond what both need."""
        try:
            return not self._that_hold(self.obstacles())
        except InputError:
            return False

    def cannot_guarantee(self, reason: str) -> InputError:
        return InputError(
            f"A once-only boot of {self.target.name} cannot be guaranteed: {reason}. "
            'Mend that, or run the plan on the server with kind = "local".'
        )

    def _find_images(self, kernel: str | None) -> Images:
        release = release_of(kernel) if kernel else self._original.kernel or ""
        image = shlex.quote(kernel) if kernel and kernel.startswith("/") else ""
        script = f"release={shlex.quote(release)}\n{_FIND_IMAGES.format(image=image)}"
        found = self.target.execute(script).stdout.splitlines()
        if len(found) != 2:
            raise self.cannot_guarantee(f"the image and initramfs of the kernel {release} are not both in /boot")
        return Images(*found)

    def as_root(self, script: str, what: str) -> str:
        return self.target.output(f"{self.sudo}sh -c {shlex.quote(script)}", what)

    def _disarm(self) -> str:
        """Undo whatever was set up for a boot, so that the next one is the default."""
        return self.as_root(_DISARM, f"Removing our boot entry on {self.target.name}")

    @contextmanager
    def boot(self, config: Config) -> Iterator[Booted]:
        if not self._is_proven:
            self._prove_with_a_protected_boot()
        cmdline = self._cmdline(config, self.request.configs.values())
        state = self._boot_on_lease(self._images[config.boot_entry.kernel], cmdline)
        # A test or its set-up can take any time, so the lease is renewed while they run too.
        with self.target.repeating(f"{self.sudo}sh -c {shlex.quote(self._lease.renewing())}", self._lease.seconds / 5):
            if not KernelChoice(config.kernel).is_booted(state):
                raise TargetError(
                    f"{self.target.name} came up with the kernel {state.kernel}, and not {config.kernel}."
                )
            self._governors.put_back()
            labels = {BOOT_METHOD: self.name, **self.findings(state)}
            image = shlex.quote(self._images[config.kernel].kernel)
            facts = (
                {KERNEL_IMAGE: self.as_root(f"sha256sum < {image}", "sha256sum")[:16]} if self.varies_the_kernel else {}
            )
            yield Booted(self.target, labels=labels, facts=facts, confirm=partial(self._confirm, state.boot))

    def _cmdline(self, config: Config, all_configs: Iterable[Config]) -> str:
        return cmdline_for(config, self._original.cmdline or "", all_configs, math.ceil(self._timeout))

    def _confirm(self, boot: str | None) -> None:
        if self.target.output(f"cat {_BOOT_ID}", "Reading the boot id").strip() != boot:
            raise TargetError(
                f"{self.target.name} has rebooted during a test, so that repeat is not stored. It may have crashed, "
                "or its lease lapsed while it could not be reached. Run the same command to resume."
            )

    def _prove_with_a_protected_boot(self) -> None:
        """Whatever is wrong with our way of booting shows here, while the mitigations are still on."""
        self.request.say(f"{self.request.host}: one protected boot first, to prove that {self.name} is safe to use.")
        state = self._boot_on_lease(self._images[None], self._cmdline(Config(), []))
        if changes := {name: change for name, change in self._changes(state).items() if name != "cmdline"}:
            raise TargetError(
                f"With its own parameters, {self.target.name} comes up differently through {self.name}: "
                f"{_listed(changes)}. So nothing was measured. Make lasting what was set by hand, try the other "
                'method, or run the plan on the server with kind = "local".'
            )
        self._is_proven = True

    def _boot_on_lease(self, images: Images, cmdline: str) -> State:
        self._renew_lease()
        self._disturbed = True
        self._disarm()
        unit = shlex.quote(self._lease.unit(_DISARM))
        self.as_root(f"umask 022; printf %s {unit} > {UNIT_FILE} && sync", f"Writing {UNIT_FILE}")
        state = self.boot_once(images, cmdline)
        self._renew_lease()
        if STILL_CHOSEN in self._disarm() and MARKER in (state.cmdline or ""):
            raise self.cannot_guarantee(
                "GRUB did not clear its one-time choice. "
                'Our entry has been removed, and method = "kexec" does not depend on GRUB'
            )
        if MARKER not in (state.cmdline or ""):
            raise TargetError(
                f"{self.target.name} came up in its default entry, and not in ours. Either its boot loader ignored "
                "our entry, or our boot failed and gave up. Its console shows which."
            )
        if not self.target.succeeds(f"systemctl -q is-active {LEASE_UNIT}"):
            raise self.cannot_guarantee(f"it did not start {UNIT_FILE}, which ends a boot that we have lost")
        return state

    def restart(self, verb: str) -> State:
        before = self.target.probe().boot
        with suppress(TargetError):  # the connection may drop before the command returns
            self.target.output(f"{self.sudo}systemctl {verb}", f"systemctl {verb}")
        return self._await_boot(before, self._timeout)

    def _await_boot(self, other_than: str | None, timeout: float) -> State:
        """The state once the system has finished starting, so that start-up does not disturb a test."""
        waiting = Retrying(
            retry=retry_if_exception_type((TargetError, CommandError)),
            stop=stop_after_delay(timeout),
            wait=wait_fixed(2),
        )
        try:
            return waiting(self._finished_boot, other_than)
        except RetryError:
            raise TargetError(f"{self.target.name} did not come back within {timeout:g} s.") from None

    def _finished_boot(self, other_than: str | None) -> State:
        phase = self.target.execute("systemctl is-system-running", timeout=60).stdout.strip()
        if phase not in ("running", "degraded") or (state := self.target.probe()).boot in (other_than, None):
            raise TryAgain
        return state

    def restore(self) -> None:
        self.target.ignore_interrupts()
        if not self._disturbed:
            return
        try:
            # A boot that cannot be reached ends when its lease lapses, and the default one must then start.
            state = self._await_boot(None, self._lease.first_seconds + self._timeout)
            self._renew_lease()
            self._disarm()
            if MARKER in (state.cmdline or "") or self._changes(state):
                state = self.restart("reboot")
            if self._changes(state):  # the default entry is not what was running
                state = self.boot_once(self._images[None], self._original.cmdline or "")
                self._disarm()
            if MARKER not in (state.cmdline or ""):
                self.as_root(self._lease.releasing(), f"Ending the lease on {self.target.name}")
            self._governors.put_back()
        except (TargetError, CommandError) as error:
            raise self.not_restored(str(error)) from error
        if changes := self._changes(state):
            raise self.not_restored(f"After a reboot, {_listed(changes)}.")
        self.request.say(f"{self.request.host} is back in its original state.")

    def _changes(self, state: State) -> dict[str, tuple[str | None, str | None]]:
        """What bears on its protection. The governor does not, nor where the boot loader found the image."""
        changes = lasting(self._original.diff(state))
        changes.pop("governor", None)
        words = [
            [word for word in (one.cmdline or "").split() if not word.startswith("BOOT_IMAGE=")]
            for one in (self._original, state)
        ]
        changes.pop("cmdline", None)
        if words[0] != words[1]:  # perhaps only in what is masked
            changes["cmdline"] = (shown_cmdline(self._original), shown_cmdline(state))
        return changes

    def not_restored(self, cause: str) -> TargetError:
        # With a kernel loaded, `systemctl reboot` may kexec into it.
        command = shlex.join([*self.target.ssh, self.target.destination, "kexec -u; systemctl reboot"])
        return TargetError(
            f"{self.target.name} MAY BE RUNNING WITHOUT ITS MITIGATIONS. {cause} Its default boot entry is untouched, "
            f"and a boot of ours ends by itself within {show_duration(self._lease.first_seconds)}. Check that it has, "
            f"or run `{command}` (through sudo, if not root), or power-cycle it."
        )


def _listed(changes: dict[str, tuple[str | None, str | None]]) -> str:
    return "; ".join(f"{name} was {was!r} and is {now!r}" for name, (was, now) in changes.items())
