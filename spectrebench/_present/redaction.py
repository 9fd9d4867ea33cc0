"""Measurements without what identifies a machine: host names, serial numbers and the command line."""

import re
from collections.abc import Callable

import pandas as pd

from spectrebench._model.devices import may_be_a_serial, model_of
from spectrebench._model.frames import factorize
from spectrebench._model.schema import from_json, to_json
from spectrebench._system.catalogue import CATALOGUE

_SAFE_DEVICES = ("RAM disk", "virtual disk")
_MITIGATION_KEYS = {
    "mitigations",
    *("pti", "kpti", "spectre_v2", "ssbd", "nospectre_bhb", "l1d_flush", "tsx", "kvm.nx_huge_pages"),
    *(parameter.partition("=")[0] for entry in CATALOGUE.values() for parameter in entry.off),
}
# The analysis reads these columns' words, and none of them names a machine.
_KEPT = ("metric", "unit", "origin", "tool", "vulnerabilities", "cpu_flags", "switches", "study", "cpu", "governor")


def redactor(frame: pd.DataFrame) -> Callable[[str], str]:
    """A function that takes this frame's secrets out of any text."""
    replacements = _hosts(frame) | _devices(frame) | _cmdline_words(frame)
    if not replacements:
        return str
    alternatives = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])", re.IGNORECASE)
    folded = {secret.lower(): substitute for secret, substitute in replacements.items()}
    return lambda text: pattern.sub(lambda match: folded.get(match[0].lower(), "redacted"), text)


def redacted(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame`, with its secrets taken out of every column of text."""
    redact = redactor(frame)
    exact = {
        "host": _hosts(frame).get,
        "device": lambda name: _devices(frame).get(name, name),
        "cmdline": _mitigation_parameters,
        "error": lambda _: "its message is left out of a redacted report",
        "parameters": lambda text: to_json(
            {name: _parameter(value, redact) for name, value in from_json(text).items()}
        ),
    }
    clean = frame.copy(deep=False)
    for column in (str(column) for column in frame if frame[column].dtype.kind not in "biufM" and column not in _KEPT):
        convert: Callable[[str], object] = exact.get(column, redact)  # type: ignore[assignment]
        codes, cells = factorize(frame, column)
        converted = [convert(cell) if isinstance(cell, str) else cell for cell in cells]
        clean[column] = pd.Series(converted, dtype=object).to_numpy()[codes]
    return clean


def _parameter(value: object, redact: Callable[[str], str]) -> object:
    """A drive's path under /dev/disk holds its serial."""
    if not isinstance(value, str):
        return value
    return re.sub(r"/dev/disk/\S+", "a drive", redact(value))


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


def _devices(frame: pd.DataFrame) -> dict[str, str]:
    """A model is kept only where the serial is plainly the last word, and no other word could be one."""
    names: dict[str, str] = {}
    for number, device in enumerate((name for name in _texts(frame, "device") if name not in _SAFE_DEVICES), 1):
        model = model_of(device)
        drives = [drive.split() for drive in device.split(" + ")]
        is_plain = all(
            len(words) > 1 and [may_be_a_serial(word) for word in words].count(True) == 1 and may_be_a_serial(words[-1])
            for words in drives
        )
        holds_a_host = any(host.lower() in model.lower() for host in _hosts(frame))
        names |= {word: "a serial number" for words in drives for word in words if may_be_a_serial(word)}
        names[device] = f"{model} (drive {number})" if is_plain and not holds_a_host else f"drive {number}"
    return names


def _is_mitigation(word: str) -> bool:
    return word.partition("=")[0] in _MITIGATION_KEYS or any(
        entry.is_asked_off_by(word) for entry in CATALOGUE.values()
    )


def _mitigation_parameters(cmdline: str) -> str:
    return " ".join(filter(_is_mitigation, cmdline.split())) or "no mitigation parameters"


def _cmdline_words(frame: pd.DataFrame) -> dict[str, str]:
    """A note can quote a command line."""
    words = {word for cmdline in _texts(frame, "cmdline") for word in cmdline.split()}
    return {word: "redacted" for word in words if "=" in word and not _is_mitigation(word)}
