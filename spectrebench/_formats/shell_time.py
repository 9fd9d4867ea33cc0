"""What `time` prints: that of bash and zsh, GNU's, BSD's and BusyBox's."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._formats.typed_commands import PROMPT
from spectrebench._model.errors import FormatError

_SECONDS = r"\d+(?:(?:[hm] ?|:)\d+){0,2}(?:[.,]\d+)?"
_REAL, _USER, _SYSTEM = (f"(?P<{name}>{_SECONDS})" for name in ("real", "user", "system"))
_FORMS = [
    re.compile(pattern, re.MULTILINE | re.IGNORECASE)
    for pattern in (
        # The program's last line may have no end, so `real` need not start one.
        rf"real\s+{_REAL}s?\s*\n[ >]*user\s+{_USER}s?\s*\n[ >]*sys\s+{_SYSTEM}s?[ \t]*$",
        rf"{_USER}user {_SYSTEM}system {_REAL}elapsed",
        rf'Command being timed: "(?P<command>.*)"\s+User time \(seconds\): {_USER}\s+System time \(seconds\): {_SYSTEM}'
        rf"\s+Percent.*\s+Elapsed \(wall clock\) time \([^)]*\): {_REAL}",
        rf"{_REAL} real +{_USER} user +{_SYSTEM} sys",
        rf"^(?P<command>\S.{{0,300}}?)  {_USER}s user {_SYSTEM}s system \d+% cpu {_REAL} total",
    )
]
_COMMAND = re.compile(rf"{PROMPT}(?:\S*/|\\|command |env )?time(?: +-[plv])* +(.*)", re.MULTILINE)
_FAILURE = re.compile(
    r"Command (?:exited with non-zero status|terminated by signal).*|make.*: \*\*\*.*|.*: command not found|\^C"
)


def recognises(text: str) -> bool:
    lowered = text.lower()
    return "user" in lowered and "sys" in lowered and any(form.search(text) for form in _FORMS)


def read(text: str) -> list[Reading]:
    if failure := _FAILURE.search(text):
        raise FormatError(f"a timed command failed ({failure[0][:200]}), so this is no result. Run it again.")
    found, start, command = [], 0, "time"
    for times in sorted((times for form in _FORMS for times in form.finditer(text)), key=re.Match.start):
        # A loop shows its command once, and then many times.
        command = times.groupdict().get("command") or [command, *_COMMAND.findall(text, start, times.start())][-1]
        real, user, system = (_seconds(times[name]) for name in ("real", "user", "system"))
        found.append(Reading(command.strip(), {"duration": real, "cpu_time": user + system}, tool="time"))
        start = times.end()
    return found


def _seconds(text: str) -> float:
    parts = re.split("[hm:]", text.lower().replace(",", "."))
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts)))
