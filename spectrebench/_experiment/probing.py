"""Reading a mitigation state, from wherever the user has it."""

import sys
from pathlib import Path

from spectrebench._errors import InputError
from spectrebench._system import procfs
from spectrebench._system.state import State
from spectrebench._text import PathLike


def probe(source: PathLike | None = None, *, ssh: str | None = None) -> State:
    """The mitigation state of this machine, of `source`, or of the server `ssh`.

    `source` is a copied machine root, a file of pasted output, or that text itself: lscpu,
    `grep . /sys/devices/system/cpu/vulnerabilities/*`, Windows' Get-SpeculationControlSettings,
    or `spectrebench probe --json`.
    """
    if source is not None and ssh is not None:
        raise InputError("Give a path or an SSH destination, not both.")
    if ssh is not None:
        from spectrebench._targets.ssh import SshTarget

        return SshTarget(ssh).probe()
    if source is not None:
        from spectrebench._system.pasted import read_state

        return read_state(source)
    if not sys.platform.startswith("linux"):
        raise InputError(
            "Only Linux can be probed directly. On Windows, save the output of Get-SpeculationControlSettings "
            "and pass that file."
        )
    return procfs.parse(procfs.read_root(Path("/")))
