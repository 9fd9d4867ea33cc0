"""A state from what a user brings: a copied root, a file of pasted output, or the text itself."""

import os
import re
from dataclasses import replace

from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import PathLike, decode, local_path, read_bytes
from spectrebench._model.words import listing
from spectrebench._system import checker, lscpu, own_json, phoronix_security, procfs, windows
from spectrebench._system.catalogue import FILE_OF_CVE, is_windows
from spectrebench._system.state import State, Vulnerabilities
from spectrebench._system.status import Vulnerability, wording
from spectrebench._system.wrapping import unwrapped

_MAX_BYTES = 16 * 2**20
_GREP_LINE = re.compile(
    r"(?:/vulnerabilities/(\w+)|^[ \t]*(?:\./)?([a-z0-9_]+)(?=: ?(?:Not aff|Mitig|Vuln|Unkn|KVM|Proc))):(.+)",
    re.MULTILINE,
)
# A shell loop over the sysfs files prints each name, and then its text on the same line or the next.
_NAME_AND_TEXT = re.compile(
    r"^[ \t]*(?:\S*/)?([a-z][a-z0-9_]+)[ \t=>:-]*[ \t\n][ \t]*"
    r"((?:Not affected|Mitigation[:;]|Vulnerable|Unknown|KVM:|Processor vulnerable).*)",
    re.MULTILINE,
)
_SPEAKS_OF_A_FLAW = re.compile(r"(?:Mitigation[:;]|\b(?i:vulnerable)\b|Not affected)[^\"]*")


def read_state(source: PathLike) -> State:
    if isinstance(source, str) and ("\n" in source or (_GREP_LINE.search(source) and not os.path.exists(source))):  # noqa: PTH110
        return _parse(source, "The text")
    path = local_path(source)
    if not path.is_dir():
        data = read_bytes(path, _MAX_BYTES)
        try:
            text = decode(data)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
        return _parse(text, str(source))
    if files := procfs.read_root(path):
        return procfs.parse(files)
    raise InputError(
        f"{source} holds neither proc/cpuinfo nor sys/devices/system/cpu/vulnerabilities. "
        "Pass the folder that holds proc and sys, or a file of lscpu output."
    )


def _parse(text: str, name: str) -> State:
    try:
        if state := _from_own_json(text, name):
            return state
        whole = unwrapped(text)
        _refuse_several(text, whole, name)
        if state := phoronix_security.parse(text):
            return state
        state = windows.parse(text) or _with_linux(checker.parse(text), text, whole)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is damaged ({error}). Paste the whole output again.") from error
    if state is None:
        raise InputError(
            f"{name} holds no mitigation state. Pass the output of lscpu, of `grep . "
            "/sys/devices/system/cpu/vulnerabilities/*`, of spectre-meltdown-checker, "
            "of Get-SpeculationControlSettings, of the Phoronix Test Suite or of probe --json."
        )
    if unread := _unread(state, text, whole):
        warn(f"{name}: these lines speak of a flaw, and could not be read: {listing(map(repr, unread), 4)}.")
    return state


def _from_own_json(text: str, name: str) -> State | None:
    if not (found := own_json.parse(text, name)):
        return None
    state, around = found
    if line := next(filter(_SPEAKS_OF_A_FLAW.search, around.splitlines()), None):
        raise InputError(
            f"{name} holds a second state, or a line that reads like one: {line.strip()[:60]!r}. "
            "Keep the output of probe --json in a file of its own."
        )
    return state


def _sysfs_lines(text: str) -> list[tuple[str, str]]:
    return [(in_path or bare, line) for in_path, bare, line in _GREP_LINE.findall(text)]


def _as_lscpu_wrapped_it(text: str, whole: str) -> str:
    """lscpu indents what it wraps, and its reader follows that. Anything else was wrapped later."""
    return text if re.search(r"(?m)^ {20,}\S", text) else whole


def _refuse_several(text: str, whole: str, name: str) -> None:
    """The same flaw twice in one form, in other words, is two states."""
    forms = (
        _sysfs_lines(whole) or _NAME_AND_TEXT.findall(whole),
        lscpu.status_lines(_as_lscpu_wrapped_it(text, whole)),
        checker.status_lines(text),
        windows.status_lines(text),
        [line for block in phoronix_security.blocks(text) for line in phoronix_security.status_lines(block)],
    )
    for lines in forms:
        first: dict[str, str] = {}
        for flaw, line in lines:
            if wording(first.setdefault(flaw, line)) != wording(line):
                raise InputError(
                    f"{name} holds two states: {flaw} reads {first[flaw].strip()!r}, and later {line.strip()!r}. "
                    "Put each in a file of its own."
                )


def _with_linux(checked: State | None, text: str, whole: str) -> State | None:
    """The kernel's own lines win over lscpu's, and those over the checker's."""
    listed = lscpu.parse(_as_lscpu_wrapped_it(text, whole))
    texts = dict(_NAME_AND_TEXT.findall(whole)) if not (listed or checked) else {}
    lines = {name: Vulnerability.from_text(line) for name, line in (texts | dict(_sysfs_lines(whole))).items()}
    found = [state for state in (checked, listed) if state]
    if not found and not lines:
        return None
    merged = {name: line for state in found for name, line in state.vulnerabilities.items()} | lines
    return replace(found[-1] if found else State(), vulnerabilities=Vulnerabilities(merged))


def _unread(state: State, text: str, whole: str) -> list[str]:
    """The lines that give a status which the state does not have."""
    if is_windows(state):
        return windows.unread_sentences(text)
    if verdicts := checker.status_lines(text):
        return [f"{cve}: {line}" for cve, line in verdicts if cve not in FILE_OF_CVE and line != "Not affected"]
    read = ["".join(wording(line.text)) for line in state.vulnerabilities.values()]
    statuses = ((line.strip(), _SPEAKS_OF_A_FLAW.search(line)) for line in whole.splitlines())
    return [line for line, found in statuses if found and not any("".join(wording(found[0])) in one for one in read)]
