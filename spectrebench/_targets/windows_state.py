"""This Windows machine's mitigation state."""

import hashlib
import re
import socket
import struct
import time
from dataclasses import replace
from pathlib import Path

from spectrebench._model.errors import InputError, warn
from spectrebench._model.words import listing
from spectrebench._system import windows, windows_words
from spectrebench._system.catalogue import is_windows
from spectrebench._system.pasted import read_state
from spectrebench._system.state import Cpu, State
from spectrebench._targets import win32

#: In the current folder. If it was saved in this boot, it overrules our own reading.
SAVED = Path("speculation-control.txt")
_SAVING = f"`Get-SpeculationControlSettings > {SAVED}`"
_PROCESSOR = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
_VERSION = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion"
_SPECULATION_CONTROL, _KERNEL_VA_SHADOW = 201, 196


def read() -> State:
    state = _as_windows_reports_it()
    return replace(state, vulnerabilities=windows.under_smt(state.vulnerabilities)) if state.smt else state


def _as_windows_reports_it() -> State:
    own = _own_reading()
    if not SAVED.is_file():
        warn(
            "This way of reading Windows' mitigations has not been tried on real Windows. To check it, install "
            f"Microsoft's module SpeculationControl, and run {_SAVING} in PowerShell, in this folder."
        )
        return own
    if SAVED.stat().st_mtime < time.time() - win32.seconds_since_boot():
        warn(f"{SAVED} is from an earlier boot, and is ignored. To use Microsoft's reading, run {_SAVING} again.")
        return own
    if not is_windows(saved := read_state(SAVED)):
        raise InputError(f"{SAVED} does not hold a Windows state. Remove it, or run {_SAVING} again.")
    lines = own.vulnerabilities.items()
    if others := [name for name, line in lines if line.status not in ("unknown", saved.vulnerabilities[name].status)]:
        warn(
            f"Our own reading differs from {SAVED} in {listing(others)}, and the file overrules it. Please report that."
        )
    return replace(own, vulnerabilities=saved.vulnerabilities)


def _own_reading() -> State:
    named = re.search("Intel|AMD", win32.registry_value(_PROCESSOR, "VendorIdentifier") or "")
    vendor, host = named[0] if named else None, socket.gethostname()
    words = windows_words.SpeculationFlags(*_words(_SPECULATION_CONTROL, 2), *_words(_KERNEL_VA_SHADOW, 1))
    build = (win32.registry_value(_VERSION, name) for name in ("CurrentBuildNumber", "UBR"))
    # The count starts again with each installation.
    boot = repr((host, win32.registry_value(_VERSION, "InstallDate"), count := win32.boot_count()))
    values = {name: win32.registry_value(windows.OVERRIDE_KEY, name) for name in windows.OVERRIDE_VALUES}
    return State(
        cpu=Cpu(
            vendor=vendor,
            model=(win32.registry_value(_PROCESSOR, "ProcessorNameString") or "").strip() or None,
            microcode=windows_words.microcode(win32.registry_value(_PROCESSOR, "Update Revision")),
        ),
        vulnerabilities=windows.lines(windows_words.properties(words, vendor), vendor),
        kernel=f"Windows {'.'.join(str(part) for part in build if part is not None)}",
        host=host,
        boot=hashlib.sha256(boot.encode()).hexdigest()[:32] if count else None,
        smt=win32.has_sibling_threads(),
        emulated=win32.is_wine(),
        firmware=win32.registry_value(r"HARDWARE\DESCRIPTION\System\BIOS", "BIOSVersion"),
        registry={name: value for name, value in values.items() if value is not None},
    )


def _words(kind: int, count: int) -> list[int | None]:
    answer = win32.system_information(kind, 4 * count)
    return [struct.unpack_from("<I", answer, at)[0] if len(answer) >= at + 4 else None for at in range(0, 4 * count, 4)]
