"""QEMU guests: a fresh one for each config and block, as many at once as memory allows."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from spectrebench._measure.boot.by_hand import LocalKeys
from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.method import KERNEL_IMAGE, Booted, BootMethod, BootRequest
from spectrebench._measure.boot.qemu import GuestSpec, Hypervisor
from spectrebench._measure.boot.settings.expectations import MACHINE_FACTS
from spectrebench._model.errors import InputError
from spectrebench._model.files import local_path
from spectrebench._model.validation import LocalPath, Seconds, Size
from spectrebench._system.catalogue import KNOWN_FILES
from spectrebench._system.state import State
from spectrebench._targets.base import Target
from spectrebench._targets.local import LocalTarget

# QEMU's own memory, mostly for translated code.
_OVERHEAD_BYTES = 2**29
_MOST_AT_ONCE = 8
_OTHER_FILES = ("itlb_multihit", "old_microcode", "ghostwrite")


class GuestKeys(LocalKeys):
    boot_timeout: Seconds = 600
    kernel: LocalPath | None = None
    accelerator: Literal["auto", "tcg", "kvm"] = "auto"
    cpu: Annotated[str, Field(pattern=r"^[\w.,=+-]+$")] | None = None
    cpus: Annotated[int, Field(ge=1, le=255)] | None = None
    memory: Annotated[Size, Field(ge=2**28)] = 2 * 2**30
    disk: Annotated[Size, Field(ge=2**26)] = 16 * 2**30
    scratch: LocalPath | None = None


class Guests(BootMethod):
    kind = "vm"
    keys = GuestKeys
    seconds = 10
    has_network = False

    def __init__(self, request: BootRequest) -> None:
        super().__init__(request)
        self._keys: GuestKeys = request.target
        self._stack = ExitStack()
        self._hypervisors: dict[str | None, Hypervisor] = {}

    def machine(self) -> Target:
        return LocalTarget()

    def is_the_measured_machine(self) -> bool:
        return False

    def default_state(self) -> State:
        with self.boot(Config()) as booted:
            return booted.target.probe()

    def _hypervisor(self, config: Config) -> Hypervisor:
        if config.kernel not in self._hypervisors:
            keys = self._keys
            spec = GuestSpec(
                kernel=self.request.folder / local_path(config.kernel) if config.kernel else keys.kernel,
                accelerator=keys.accelerator,
                cpu=keys.cpu,
                cpus=keys.cpus,
                memory=keys.memory,
                disk=keys.disk,
                boot_timeout=keys.boot_timeout,
                directory=keys.scratch,
            )
            self._hypervisors[config.kernel] = self._stack.enter_context(Hypervisor(spec))
        return self._hypervisors[config.kernel]

    def check(self) -> None:
        for name, config in self.request.configs.items():
            hypervisor = self._hypervisor(config)
            if config.prctl and hypervisor.emulated:
                raise InputError(f'configs.{name}.prctl: an emulated CPU has no such switches. Use kind = "local".')
            for fact, text in config.expect.items():
                if fact not in (*KNOWN_FILES, *_OTHER_FILES, *MACHINE_FACTS) and not hypervisor.mentions(fact):
                    raise InputError(f"configs.{name}.expect: the kernel reports no {fact}. Check its spelling.")
                if fact == "kernel" and text.lower() not in hypervisor.release.lower():
                    raise InputError(f"configs.{name}.expect: its kernel is {hypervisor.release}, and not {text!r}.")
        for fact in ("firmware", "microcode"):
            if len({config.expect[fact] for config in self.request.configs.values() if fact in config.expect}) > 1:
                raise InputError(f'expect: every guest has the same {fact}. Use kind = "local", and change it by hand.')

    @contextmanager
    def boot(self, config: Config) -> Iterator[Booted]:
        hypervisor = self._hypervisor(config)
        with hypervisor.boot(config.parameters) as guest:
            yield Booted(guest, facts={KERNEL_IMAGE: hypervisor.image_digest} if self.varies_the_kernel else {})

    def restore(self) -> None:
        self._stack.close()

    def side_by_side(self) -> int:
        available = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
        room = 1024 * int(available[1]) if available else 0
        return max(1, min(int(0.8 * room) // (self._keys.memory + _OVERHEAD_BYTES), _MOST_AT_ONCE))
