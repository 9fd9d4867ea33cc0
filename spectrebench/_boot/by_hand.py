"""This machine, which the user reboots between calls. It is never rebooted from here."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from spectrebench._boot.config import Config, release_of
from spectrebench._boot.method import Booted, BootMethod, require_known_expectations
from spectrebench._model.validation import Name, Strict
from spectrebench._system.state import State
from spectrebench._targets.base import Target
from spectrebench._targets.local import LocalTarget


class LocalKeys(Strict):
    #: The machine's name in the store.
    host: Name | None = None


class ByHand(BootMethod):
    kind = "local"
    keys = LocalKeys
    seconds = 90
    user_changes_machine = True

    def machine(self) -> Target:
        return LocalTarget()

    @cached_property
    def _state(self) -> State:
        return self.machine().probe()

    def default_state(self) -> State:
        return self._state

    def check(self) -> None:
        require_known_expectations(self.request.configs, self._state, fixed=())
        for config in self.request.configs.values():
            config.with_switches(self.machine())

    def boot(self, config: Config) -> AbstractContextManager[Booted]:
        return nullcontext(Booted(self.machine()))

    def can_boot(self, config: Config) -> bool:
        has_parameters = set(config.parameters) <= set((self._state.cmdline or "").split())
        has_kernel = config.kernel is None or release_of(config.kernel) == self._state.kernel
        return has_parameters and has_kernel and not self._unwanted(config)

    def _unwanted(self, config: Config) -> list[str]:
        """Other configs' parameters that are on the current command line."""
        in_play = {parameter for other in self.request.configs.values() for parameter in other.parameters}
        return [
            word for word in (self._state.cmdline or "").split() if word in in_play and word not in config.parameters
        ]

    def instructions(self, config: Config) -> list[str]:
        lines = [f"Set the machine up so that {name} reads {text!r}." for name, text in config.expect.items()]
        if config.kernel:
            lines.append(f"Choose the kernel {release_of(config.kernel)} in the boot menu.")
        if config.parameters:
            lines += [
                "Reboot, press e on the entry in GRUB's or systemd-boot's menu, and add this to the end of "
                "the kernel's line (`linux ...` in GRUB):",
                f"    {config.cmdline}",
                "Start it with Ctrl-X (Enter in systemd-boot). The edit holds for that boot only.",
            ]
        else:
            lines.append("Reboot as usual, with no added parameters.")
        if unwanted := self._unwanted(config):
            lines.append(f"That boot must not have {' '.join(unwanted)}, which this one has.")
        return lines
