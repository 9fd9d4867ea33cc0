"""Texts without what identifies a machine: host names, serial numbers, its command line and commands' arguments."""

import re
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from spectrebench._compare.view.titles import readable
from spectrebench._model.devices import may_be_a_serial, model_of
from spectrebench._model.frames import factorize
from spectrebench._model.labels import CONFIG_MEANING
from spectrebench._model.masking import COMMAND_KEYS
from spectrebench._model.schema import from_json
from spectrebench._model.workload_names import COMMANDS, COST_SUITE
from spectrebench._system.cmdline_masking import is_a_mitigation, is_tuning

_SAFE_DEVICES = ("RAM disk", "virtual disk")
# A name of letters alone that is shorter than this is likely to be part of other words.
_SHORTEST_ANYWHERE = 6


class Redactor:
    """Gives the text to show for each text of a result. Unlike names stay unlike."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._hosts = _hosts(frame)
        self._whole = _commands(frame) | self._hosts | _devices(frame, self._hosts)
        self._parts = {secret.lower(): text for secret, text in (_cmdline_words(frame) | self._whole).items()}
        patterns = map(_pattern, sorted(self._parts, key=len, reverse=True))
        self._secrets = re.compile("|".join([r"/dev/disk/[^\s,)\"]+", *patterns]), re.IGNORECASE)
        self._shown: dict[str, str] = {}
        self._owners: dict[str, list[str]] = defaultdict(list)

    def test(self, name: str) -> str:
        return name if self._only_sounds_like_a_host(name) else self.text(name)

    def boot_word(self, word: str) -> str:
        return self.text(word) if is_a_mitigation(word) or is_tuning(word) else "[a boot parameter]"

    def cmdline(self, text: str) -> str:
        return " ".join(filter(is_a_mitigation, text.split())) or "no mitigation parameters"

    def text(self, text: str) -> str:
        if text not in self._shown:
            clean = self._whole.get(text) or self._secrets.sub(self._substitute, text)
            self._owners[clean].append(text)
            count = len(self._owners[clean])
            self._shown[text] = clean if count == 1 else f"{clean} #{count}"
        return self._shown[text]

    def _substitute(self, found: re.Match[str]) -> str:
        return f"[{self._parts.get(found[0].lower(), 'a drive')}]"

    def _only_sounds_like_a_host(self, test: str) -> bool:
        """The test `redis` on the host `redis` gives nothing away, and nor does a test that we named."""
        found = self._secrets.findall(test)
        is_plain = all(secret.isalpha() for secret in found)
        is_ours = readable(test) != test or re.fullmatch(r"(redis|nginx|kernel|app|cpu)-[a-z\d-]+", test)
        return is_plain and (test in self._hosts or bool(is_ours and all(test.startswith(one) for one in found)))


def _pattern(secret: str) -> str:
    is_a_short_word = secret.isalpha() and len(secret) < _SHORTEST_ANYWHERE
    return rf"(?<![^\W\d_]){re.escape(secret)}(?![^\W\d_])" if is_a_short_word else re.escape(secret)


def _texts(frame: pd.DataFrame, column: str) -> list[str]:
    return sorted(str(cell) for cell in factorize(frame, column)[1] if cell is not None)


def _hosts(frame: pd.DataFrame) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, host in enumerate(_texts(frame, "host"), 1):
        short = re.sub(r"-(emulated|kvm)-guest$", "", host)
        for spelling in (short.partition(".")[0], short):
            if len(spelling) > 1 and not spelling.isdigit():
                names.setdefault(spelling, f"host {number}")
        names[host] = f"host {number}"
    return names


def _devices(frame: pd.DataFrame, hosts: Iterable[str]) -> dict[str, str]:
    """A model is kept only where the serial is plainly the last word, and no other word could be one."""
    names: dict[str, str] = {}
    devices = [name for name in _texts(frame, "device") if name not in _SAFE_DEVICES]
    for number, device in enumerate(devices, 1):
        model = model_of(device)
        drives = [drive.split() for drive in device.split(" + ")]
        is_plain = all(
            len(words) > 1 and [may_be_a_serial(word) for word in words].count(True) == 1 and may_be_a_serial(words[-1])
            for words in drives
        )
        holds_a_host = any(host.lower() in model.lower() for host in hosts)
        names |= {word: "a serial number" for words in drives for word in words if may_be_a_serial(word)}
        names[device] = f"{model} (drive {number})" if is_plain and not holds_a_host else f"drive {number}"
    return names


def _cmdline_words(frame: pd.DataFrame) -> dict[str, str]:
    """A note can quote a command line, and a config can be named after a word of it."""
    words = sorted({word for cmdline in _texts(frame, "cmdline") for word in cmdline.split() if "=" in word})
    private = [word for word in words if not is_a_mitigation(word) and not is_tuning(word)]
    return {word: f"boot parameter {number}" for number, word in enumerate(private, 1)}


def _commands(frame: pd.DataFrame) -> dict[str, str]:
    """Each command with arguments, as its program alone. A parameter, a test or a config can be a command."""
    settings = (from_json(text) for text in _texts(frame, "parameters"))
    commands = {str(one[name]) for one in settings for name in COMMAND_KEYS if one.get(name)}
    if "suite" in frame and not (of_cost := frame[frame["suite"] == COST_SUITE]).empty:
        of_commands = of_cost[of_cost["workload"] == COMMANDS]
        commands |= {*_texts(of_cost, "workload"), *_texts(of_commands, CONFIG_MEANING)} - {COMMANDS}
    return {command: f"{_program_of(command)} ..." for command in commands if len(command.split()) > 1}


def _program_of(command: str) -> str:
    first = command.split()[0]
    return first.rpartition("/")[2] if re.fullmatch(r"[\w./+-]+", first) else "a command"
