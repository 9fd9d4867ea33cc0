"""This machine, which the user reboots between calls. It is never rebooted from here."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.method import Booted, BootMethod, require_known_expectations
from spectrebench._model.errors import Call, InputError, warn
from spectrebench._model.validation import Name, Strict
from spectrebench._system.state import State
from spectrebench._targets.base import Target
from spectrebench._targets.local import this_machine


class LocalKeys(Strict):
    #: The machine's name in the store.
    host: Name | None = None


class ByHandKeys(LocalKeys):
    #: The config whose registry values the machine had at first, and gets back at the end.
    ends_in: Name | None = None


class ByHand(BootMethod):
    kind = "local"
    keys = ByHandKeys
    seconds = 90
    user_changes_machine = True

    def machine(self) -> Target:
        return this_machine()

    @cached_property
    def _state(self) -> State:
        return self.machine().probe()

    def default_state(self) -> State:
        return self._state

    def check(self) -> None:
        require_known_expectations(self.request.configs, self._state, fixed=())
        on_windows = self._state.registry is not None
        for name, config in self.request.configs.items():
            if (config.cmdline or config.kernel or config.prctl) if on_windows else config.registry:
                raise InputError(
                    f"configs.{name}: cmdline, kernel and prctl are for Linux, and registry is for Windows. ",
                    Call("plan on-off", "sb.write_plan()"),
                    " writes a plan for this machine.",
                )
            config.for_commands(self.machine())

    def restore(self) -> None:
        """Leave it to the user to restore the machine. After an error, this tells them how."""
        if sys.exception() and (lines := self.last_instructions()):
            warn("\n".join(lines))

    def last_instructions(self) -> list[str]:
        if (first := self.request.configs.get(self.request.target.ends_in)) is None or self._state.registry is None:
            return []
        if first.is_booted(self._state) and not first.shortfalls(self._state):
            return []
        return ["THIS MACHINE LACKS PROTECTIONS THAT IT HAD. Put its first values back.", *self.instructions(first)]

    def boot(self, config: Config) -> AbstractContextManager[Booted]:
        return nullcontext(Booted(self.machine()))

    def can_boot(self, config: Config) -> bool:
        return config.is_booted(self._state) and not self._unwanted(config)

    def _unwanted(self, config: Config) -> list[str]:
        """Other configs' parameters that are on the current command line."""
        in_play = {parameter for other in self.request.configs.values() for parameter in other.parameters}
        return [
            word for word in (self._state.cmdline or "").split() if word in in_play and word not in config.parameters
        ]

    def instructions(self, config: Config) -> list[str]:
        lines = [line for setting in config.settings for line in setting.instructions()]
        if unwanted := self._unwanted(config):
            lines.append(f"That boot must not have {' '.join(unwanted)}, which this one has.")
        return lines
