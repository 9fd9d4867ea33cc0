"""A drive's model, without its serial number. The column `device` holds both in one text."""

import re
from collections import Counter
from collections.abc import Iterable

#: The `device` of a test on tmpfs or ramfs.
RAM_DISK_NAME = "RAM disk"

_CAPACITY = re.compile(r"\d+(\.\d+)?[MGT]i?B?", re.IGNORECASE)
_SHORTEST_SERIAL = 7


def may_be_a_serial(word: str) -> bool:
    is_code = len(word) >= _SHORTEST_SERIAL and sum(map(str.isdigit, word)) >= 2
    return is_code and not _CAPACITY.fullmatch(word)


def model_of(device: str) -> str:
    """The name without a last word that looks like a serial. An array joins its drives with a plus."""
    models = []
    for drive in device.split(" + "):
        words = drive.split()
        kept = words[:-1] if words and may_be_a_serial(words[-1]) else words
        models.append(" ".join(kept) or "drive")
    return " + ".join(models)


def short_names(devices: Iterable[object]) -> dict[str, str]:
    """Each device's model, numbered where several share one. Names that lose nothing are not listed."""
    models = {str(device): model_of(str(device)) for device in devices if isinstance(device, str)}
    uses = Counter(models.values())
    numbers: Counter[str] = Counter()
    names = {}
    for device, model in sorted(models.items()):
        numbers[model] += 1
        if model != device:
            names[device] = f"{model} #{numbers[model]}" if uses[model] > 1 else model
    return names


def shortened(text: str, names: dict[str, str]) -> str:
    """`text` with each of the `short_names` in place of its device."""
    for device in sorted(names, key=len, reverse=True):
        text = text.replace(device, names[device])
    return text
