"""Paths that say which config, host and boot a file belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from spectrebench._formats.tables import vocabulary
from spectrebench._model.errors import InputError

_TOKEN = re.compile(r"\{([^{}]*)\}|\*\*/?|\*|\?|\[[^\]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_AT_DIGITS = r"(?:(?<=\D)(?=\d)|(?<=\d)(?=\D))"
_MOST_WILDCARDS = 16


@dataclass(frozen=True)
class Layout:
    """A glob in which `{name}` matches part of one file or folder name."""

    text: str
    pattern: re.Pattern[str]
    names: list[str]

    @classmethod
    def parse(cls, text: str) -> "Layout":
        # cmd keeps single quotes.
        text = re.sub(r"^'(.*)'$", r"\1", text).replace("\\", "/")
        names: list[str] = []
        pieces = []
        for token in _TOKEN.finditer(text.removeprefix("./")):
            # Two names with nothing between them part where digits start or end.
            pieces.append(_AT_DIGITS if token[1] and token.string[: token.start()].endswith("}") else "")
            if (name := token[1]) is not None:
                if not name.isidentifier():
                    raise InputError(f"The layout has {token[0]}. Put one word in braces, such as {{config}}.")
                name = name.lower()
                pieces.append(f"(?P={name})" if name in names else f"(?P<{name}>{_pattern_of(name, token)})")
                names += [] if name in names else [name]
            elif token[0] in "{}":
                raise InputError(f"The layout {text!r} has a brace without its partner.")
            elif len(token[0]) > 2 and token[0][0] == "[":
                pieces.append(token[0].replace("[!", "[^", 1))
            else:
                pieces.append(_WILDCARDS.get(token[0], re.escape(token[0])))
        if len(names) + text.count("*") > _MOST_WILDCARDS:
            raise InputError(f"The layout has over {_MOST_WILDCARDS} names and wildcards. Use fewer.")
        try:
            return cls(text, re.compile("".join(pieces), re.DOTALL), names)
        except re.error as error:
            raise InputError(f"The layout {text!r} is not a valid glob ({error}).") from error

    def match(self, path: str) -> dict[str, str] | None:
        """What a path says for each name, or None if it does not fit."""
        found = self.pattern.fullmatch(path)
        return found.groupdict() if found else None

    @property
    def shares_boots(self) -> bool:
        """Whether a boot's folder holds the configs, rather than the other way round."""
        return {"boot", "config"} <= set(self.names) and self.names.index("boot") < self.names.index("config")


def _pattern_of(name: str, token: re.Match[str]) -> str:
    """Right beside another name, a boot or a repeat is its digits alone."""
    has_a_neighbour = token.string[: token.start()].endswith("}") or token.string[token.end() :].startswith("{")
    return r"\d+" if has_a_neighbour and name in ("boot", "repeat") else "[^/]+?"


def suggest_layout(paths: Sequence[str]) -> str | None:
    """A layout for files whose configs have no usual names, from which parts of their paths vary."""
    split = [PurePosixPath(path).parts for path in paths]
    depth = max(map(len, split), key=[len(parts) for parts in split].count)
    files = [PurePosixPath(*parts) for parts in split if len(parts) == depth]
    levels = [{file.parts[level] for file in files} for level in range(depth - 1)] + [{file.stem for file in files}]
    varying = [level for level, names in enumerate(levels) if len(names) > 1 and not _all_numbered(names)]
    if not varying:
        return None
    config_level = next((level for level in varying if names_configs(levels[level])), varying[0])
    pieces = []
    for level, names in enumerate(levels):
        is_file = level == depth - 1
        if level == config_level:
            pieces.append(_with_its_number(names))
        elif len(names) == 1:
            pieces.append(next(iter(names)))
        elif all(vocabulary.NUMBERED_BOOT.fullmatch(name) for name in names):
            pieces.append("{boot}")
        elif level < config_level and "{host}" not in pieces and not _all_numbered(names):
            pieces.append("{host}")
        else:
            pieces.append("*" if is_file or _all_numbered(names) else f"{{part{level + 1}}}")
    suffixes = {file.suffix for file in files}
    return "/".join(pieces) + (suffixes.pop() if len(suffixes) == 1 else ".*")


def _with_its_number(names: set[str]) -> str:
    """`{config}`, or for `a1`, `a2`, `b1` and `b2`, `{config}{repeat}`."""
    parts = [re.fullmatch(r"(.*?[^\d.])([ _-]*(?:run[ _-]?)?)(\d{1,2})", name) for name in names]
    configs, separators = ({part[group] for part in parts if part} for group in (1, 2))
    is_numbered = all(parts) and 1 < len(configs) < len(names) and len(separators) == 1
    return f"{{config}}{separators.pop()}{{repeat}}" if is_numbered else "{config}"


def _all_numbered(names: set[str]) -> bool:
    return all(
        vocabulary.NUMBERED_BOOT.fullmatch(name) or vocabulary.NUMBERED_REPEAT.fullmatch(name) or name.isdigit()
        for name in names
    )


def names_configs(names: set[str]) -> bool:
    """Whether these are several of the names that people give to configs."""
    words = {tuple(match[0].lower() for match in vocabulary.CONFIG_IN_A_PATH.finditer(name)) for name in names}
    return len(words - {()}) > 1
