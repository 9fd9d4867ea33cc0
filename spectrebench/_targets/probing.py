"""Reading a mitigation state, from wherever the user has it."""

import sys
from pathlib import Path

from spectrebench._model.errors import InputError, Option
from spectrebench._model.files import PathLike
from spectrebench._system import procfs
from spectrebench._system.state import State
from spectrebench._targets import win32


def probe(source: PathLike | None = None, *, ssh: str | None = None) -> State:
    """Read the mitigation state of this machine, of a saved one, or of a server.

    Parameters
    ----------
    source : path or str, optional
        A copied machine root, a file of pasted output, or that text itself: lscpu,
        `grep . /sys/devices/system/cpu/vulnerabilities/*`, spectre-meltdown-checker, Windows'
        Get-SpeculationControlSettings, or `spectrebench probe --json`.
    ssh : str, optional
        A server to read instead, through your own OpenSSH set-up.

    Returns
    -------
    State
        What it reports. Nothing is changed.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.probe("spectre_v2: Vulnerable").vulnerabilities["spectre_v2"].status
    'vulnerable'
    """
    if source is not None and ssh is not None:
        raise InputError("Give a path or an SSH destination, not both.")
    if ssh is not None:
        from spectrebench._targets.ssh import SshTarget

        return SshTarget(ssh).probe()
    if source is not None:
        from spectrebench._system.pasted import read_state

        return read_state(source)
    if win32.IS_WINDOWS:
        from spectrebench._targets import windows_state

        return windows_state.read()
    if not sys.platform.startswith("linux"):
        raise InputError("Only Linux and Windows can be probed directly. Pass a saved state, or ", Option("ssh"), ".")
    return procfs.parse(procfs.read_root(Path("/")))


def state_of(system: PathLike | State | None) -> State | None:
    """The state that an argument named `system` stands for."""
    return system if system is None or isinstance(system, State) else probe(system)
