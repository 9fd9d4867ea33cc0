"""What paths say as people write them: a word for the config, a number for the run, and the rest tells things apart."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from spectrebench._formats.tables import vocabulary

# Marks of what has been taken out of a path.
_CONFIG, _NUMBER = "\x01", "\x02"
_LAST_NUMBER = re.compile(r"(?<![\d.])(\d{1,3})(?=/|$|[ _.-]?\x01)")
# A number after one of these is part of a name, as in ssd2 or Crucial P1.
_THING = r"(?<![a-z])(?:[a-z]{1,2}|drive|disk|ssd|hdd|nvme|host|node|server|test)"
_NUMBERED_THING = re.compile(rf"(?i)(?:{_THING}|{vocabulary.PARAMETER.pattern})[ _-]?$")
_SEPARATORS = " _.,+-"


@dataclass(frozen=True)
class PathName:
    """What one path says."""

    config: str
    number: str | None
    #: Whether the path itself calls its number a boot.
    is_a_boot: bool
    #: What else differs between the paths, and whether that is a folder above the config.
    rest: str
    rest_is_above: bool
    #: The path with `{config}` and `{number}` in place of those.
    template: str


@dataclass(frozen=True)
class _Partly:
    """A path without its suffix, with marks in place of what has been read."""

    text: str
    config: str = ""
    number: str | None = None
    is_a_boot: bool = False


def read_paths(paths: list[str]) -> list[PathName] | None:
    """None unless every path has a word for a config, there are several, and the rest differs in one place at most."""
    suffixes = [_suffix(path) for path in paths]
    marked = [_with_marked_run(path.removesuffix(suffix)) for path, suffix in zip(paths, suffixes, strict=True)]
    read = _with_bare_numbers(_with_configs(marked))
    if not all(one.config for one in read) or len({one.config for one in read}) < 2:
        return None
    rests = [[_rest(part) for part in one.text.split("/")] for one in read]
    shared = set.intersection(*map(set, rests)) | {""}
    found = []
    for one, parts, suffix in zip(read, rests, suffixes, strict=True):
        own = [level for level, part in enumerate(parts) if part not in shared]
        if len(own) > 1:
            return None
        is_above = bool(own) and own[0] < one.text.partition(_CONFIG)[0].count("/")
        template = one.text.replace(_CONFIG, "{config}").replace(_NUMBER, "{number}") + suffix
        found.append(PathName(one.config, one.number, one.is_a_boot, parts[own[0]] if own else "", is_above, template))
    return found


def _suffix(path: str) -> str:
    """`.1` and `.before` are no mere suffixes."""
    suffix = PurePosixPath(path).suffix
    return suffix if suffix[1:].isalpha() and not vocabulary.CONFIG_NAME.search(suffix) else ""


def _with_marked_run(text: str) -> _Partly:
    """Take a number that is marked as a run's, as in `run2`, `boot-3` or `before (2)`."""
    if not (runs := list(vocabulary.RUN_IN_A_PATH.finditer(text))):
        return _Partly(text)
    run = next((one for one in runs if one["boot"]), runs[-1])
    group = "copy" if run["copy"] else "number"
    start, end = run.span(group)
    return _Partly(text[:start] + _NUMBER + text[end:], number=run[group], is_a_boot=bool(run["boot"]))


def _with_configs(paths: list[_Partly]) -> list[_Partly]:
    """A word that every path has, as in `new-tests/`, names no config."""
    phrases = [[found[0] for found in vocabulary.CONFIG_IN_A_PATH.finditer(one.text)] for one in paths]
    shared = set.intersection(*({phrase.casefold() for phrase in some} for some in phrases))
    spellings: dict[str, str] = {}
    found = []
    for one, some in zip(paths, phrases, strict=True):
        own = [phrase for phrase in some if phrase.casefold() not in shared]
        text = vocabulary.CONFIG_IN_A_PATH.sub(lambda word, own=own: _CONFIG if word[0] in own else word[0], one.text)  # type: ignore[misc]
        config = "-".join(dict.fromkeys(own))
        found.append(replace(one, text=text, config=spellings.setdefault(config.casefold(), config)))
    return found


def _with_bare_numbers(paths: list[_Partly]) -> list[_Partly]:
    """Numbers with no such mark are those of runs where they count up. 860 and 970 do not."""
    numbers = [_bare_number(one.text) for one in paths]
    distinct = sorted({int(number[1]) for number in numbers if number})
    if not distinct or distinct[0] > 2 or distinct[-1] - distinct[0] >= len(distinct):
        return paths
    found = []
    for one, number in zip(paths, numbers, strict=True):
        text = one.text[: number.start()] + _NUMBER + one.text[number.end() :] if number else one.text
        found.append(replace(one, text=text, number=one.number or (number and number[1])))
    return found


def _bare_number(text: str) -> re.Match[str] | None:
    numbers = [
        one
        for one in _LAST_NUMBER.finditer(text.replace(f"{_CONFIG}.", f"{_CONFIG} "))
        if not _NUMBERED_THING.search(text[: one.start()])
    ]
    return numbers[-1] if numbers else None


def _rest(part: str) -> str:
    """A file's or folder's name without its config and its run."""
    text = vocabulary.RUN_IN_A_PATH.sub(_NUMBER, part)
    with_a_digit = text.replace(_NUMBER, "0")
    for run in vocabulary.RUN_IN_A_PATH.finditer(with_a_digit):  # the word or the brackets around a mark
        text = text[: run.start()] + _NUMBER * len(run[0]) + text[run.end() :]
    pieces = (piece.strip(_SEPARATORS) for piece in re.split(f"[{_CONFIG}{_NUMBER}]", text))
    return " ".join(filter(None, pieces))
