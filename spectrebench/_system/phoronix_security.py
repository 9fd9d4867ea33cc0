"""The mitigation state as the Phoronix Test Suite words it, in its result files and on its console."""

import re

from spectrebench._system.state import State, Vulnerabilities
from spectrebench._system.status import Vulnerability

_REWORDINGS = {
    "Mitigation of ": "Mitigation: ",
    "SSB": "Speculative Store Bypass",
    "Clear buffers": "Clear CPU buffers",
}
# Its entries are joined by plus signs, on one line or on one each. The first may be a name alone, such as SELinux.
_BLOCK = re.compile(r"Security(?: Notes| Details)?:?[\s-]+((?:[a-z0-9_]+: |SELinux|AppArmor).*(?:\n[\s>]*\\?\+ .*)*)")


def status_lines(security: str) -> list[tuple[str, str]]:
    """Each flaw's name with its line in the kernel's words, from a text such as `mds: Vulnerable + l1tf: ...`."""
    for theirs, ours in _REWORDINGS.items():
        security = security.replace(theirs, ours)
    return re.findall(r"(?:^| \+ )([a-z0-9_]+): (.*?)(?= \+ [a-z0-9_]+: |$)", security)


def vulnerabilities(security: str) -> Vulnerabilities:
    return Vulnerabilities((name, Vulnerability.from_text(line)) for name, line in status_lines(security))


def blocks(text: str) -> list[str]:
    """Each Security block of a console's text, as one line."""
    return [re.sub(r"\s*\n[\s>]*\\?", " ", block).strip() for block in _BLOCK.findall(text) if "+ " in block]


def parse(text: str) -> State | None:
    if not (found := blocks(text)):
        return None
    kernel = re.search(r"Kernel: +(\d[^\s,]+)", text)
    return State(vulnerabilities=vulnerabilities(found[0]), kernel=kernel[1] if kernel else None)
