"""This machine. It is never rebooted."""

import sys

from spectrebench._model.errors import Call, InputError
from spectrebench._targets import win32
from spectrebench._targets.base import Target
from spectrebench._targets.shell import ShellTarget


class LocalTarget(ShellTarget):
    has_our_files = True

    def __init__(self) -> None:
        if not sys.platform.startswith("linux"):
            raise InputError(
                "This needs Linux. On Windows, ",
                Call("run", "sb.run"),
                " and plans of the kind local run the fio suites.",
            )

    def command(self, script: str) -> list[str]:
        return ["/bin/sh", "-c", script]


def this_machine() -> Target:
    """For work that can do without a shell."""
    if win32.IS_WINDOWS:
        from spectrebench._targets.windows import WindowsTarget

        return WindowsTarget()
    return LocalTarget()
