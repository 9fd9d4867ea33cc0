"""A target whose commands run with the per-process speculation switches set, through prctl."""

import shlex
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from spectrebench._model.errors import TargetError
from spectrebench._system.process_switches import SWITCHES, why_not_offered
from spectrebench._targets.base import Completed, Target
from spectrebench._targets.system_calls import perl_numbers

_SET_SPECULATION = 53
# To disable speculation is to turn the mitigation on.
_CONTROL = {True: 4, False: 2}


class SwitchedTarget(Target):
    def __init__(self, inner: Target, mitigated: Mapping[str, bool]) -> None:
        self._inner = inner
        self.name, self.notes, self.emulated = inner.name, inner.notes, inner.emulated
        self.default_directory, self.has_our_files = inner.default_directory, inner.has_our_files
        inner.require({"perl": "perl-base"})
        self._calls = perl_numbers("prctl") + "".join(
            f"syscall($prctl, {_SET_SPECULATION}, {SWITCHES[name].number}, {_CONTROL[on]}, 0, 0);"
            for name, on in mitigated.items()
        )
        self.switches = {name: SWITCHES[name].wording(on) for name, on in mitigated.items()}
        # The kernel may accept the call and change nothing, so only reading back is proof.
        state = self.probe()
        if ignored := [name for name, wording in self.switches.items() if state.process.get(name) != wording]:
            raise TargetError(
                f"A per-process switch cannot be set on this machine. {why_not_offered(state, ignored)} "
                "Configs with a cmdline need no such switch."
            )

    def wrapped(self, script: str) -> str:
        return "exec " + shlex.join(["perl", "-e", f"{self._calls} exec @ARGV", "sh", "-c", script])

    @property
    def unwrapped(self) -> Target:
        return self._inner

    def execute(self, script: str, timeout: float | None = None) -> Completed:
        return self._inner.execute(self.wrapped(script), timeout)

    def locale_variables(self) -> dict[str, str]:
        return self._inner.locale_variables()

    def write(self, path: str, content: bytes | Path) -> None:
        self._inner.write(path, content)

    def cleaning_up(self, script: str) -> AbstractContextManager[None]:
        return self._inner.cleaning_up(script)
