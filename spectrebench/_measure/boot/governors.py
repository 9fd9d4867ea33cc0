"""A server's CPU governors. One that was set by hand is lost at every boot."""

import shlex

from spectrebench._model.errors import warn
from spectrebench._targets.base import Target

_FILES = "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor"


class Governors:
    """Making one notes them as they are."""

    def __init__(self, target: Target, sudo: str) -> None:
        self._target, self._sudo = target, sudo
        self._found = self._read()

    def _read(self) -> list[str]:
        return self._target.execute(f"grep -sH '' {_FILES}").stdout.splitlines()

    def _are_as_found(self) -> bool:
        return not self._found or set(self._read()) <= set(self._found)

    def put_back(self) -> None:
        if self._are_as_found():
            return
        settings = [line.rpartition(":") for line in self._found]
        writes = "; ".join(f"echo {shlex.quote(name)} > {shlex.quote(path)}" for path, _, name in settings)
        self._target.execute(f"{self._sudo}sh -c {shlex.quote(writes)}")
        if not self._are_as_found():
            warn(f"{self._target.name} lost its CPU governor {settings[0][2]} in a reboot. Set it again by hand.")
