"""No reboot at all: configs that differ only in their per-process switches."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from spectrebench._measure.boot.by_hand import LocalKeys
from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.method import Booted, BootMethod, require_known_expectations
from spectrebench._measure.boot.server import ServerKeys
from spectrebench._measure.boot.settings.expectations import MACHINE_FACTS
from spectrebench._targets.base import Target
from spectrebench._targets.local import this_machine
from spectrebench._targets.ssh import SshTarget


class _SameBoot(BootMethod):
    seconds = 0

    def check(self) -> None:
        require_known_expectations(self.request.configs, self.default_state(), fixed=MACHINE_FACTS)
        for config in self.request.configs.values():
            config.for_commands(self.machine())

    def boot(self, config: Config) -> AbstractContextManager[Booted]:
        return nullcontext(Booted(self.machine()))

    def side_by_side(self) -> int:
        return sys.maxsize


class ThisMachine(_SameBoot):
    kind = "local"
    keys = LocalKeys

    @cached_property
    def _target(self) -> Target:
        return this_machine()

    def machine(self) -> Target:
        return self._target


class Server(_SameBoot):
    kind = "ssh"
    keys = ServerKeys

    @cached_property
    def _target(self) -> SshTarget:
        return SshTarget(self.request.host, self.request.target.ssh_config)

    def machine(self) -> Target:
        return self._target

    def interrupt(self) -> None:
        self._target.interrupt()
