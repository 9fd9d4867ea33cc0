"""Paths that say which config, host and boot a file belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from spectrebench._formats.tables import vocabulary
from spectrebench._model.errors import InputError

_TOKEN = re.compile(r"\{([^{}]*)\}|\*\*/?|\*|\?|\[[^\]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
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
            if (name := token[1]) is not None:
                if not name.isidentifier():
                    raise InputError(f"The layout has {token[0]}. Put one word in braces, such as {{config}}.")
                name = name.lower()
                pieces.append(f"(?P={name})" if name in names else f"(?P<{name}>[^/]+?)")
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


def suggest_layout(paths: Sequence[str]) -> str | None:
    """A layout for these result files, from which parts of their paths vary, and how those are spelled."""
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
            pieces.append(_around_the_config(names))
        elif len(names) == 1:
            pieces.append(next(iter(names)))
        elif all(vocabulary.NUMBERED_BOOT.fullmatch(name) for name in names):
            pieces.append("{boot}")
        elif level < config_level and "{host}" not in pieces:
            pieces.append("{host}")
        else:
            pieces.append("*" if is_file or _all_numbered(names) else f"{{part{level + 1}}}")
    suffixes = {file.suffix for file in files}
    return "/".join(pieces) + (suffixes.pop() if len(suffixes) == 1 else ".*")


def _around_the_config(names: set[str]) -> str:
    """A layout such as `{name} - {config}` for `Drive A - Patched`, in which only a part is the config."""
    for separator in (" - ", "_", "-", ".", " "):
        for split, pieces in ((str.rpartition, ("{name}", "{config}")), (str.partition, ("{config}", "{name}"))):
            parts = [split(name, separator)[::2] for name in names]
            configs, others = ({part[pieces.index(piece)] for part in parts} for piece in ("{config}", "{name}"))
            is_crossed = all(map(all, parts)) and len(others) > 1 and len(configs) < len(names)
            if is_crossed and names_configs(configs) and not names_configs(others):
                other = "{boot}" if all(map(vocabulary.NUMBERED_BOOT.fullmatch, others)) else "{name}"
                return separator.join(pieces).replace(
                    "{name}", "*" if other == "{name}" and _all_numbered(others) else other
                )
    return "{config}"


def _all_numbered(names: set[str]) -> bool:
    return all(
        vocabulary.NUMBERED_BOOT.fullmatch(name) or vocabulary.NUMBERED_REPEAT.fullmatch(name) or name.isdigit()
        for name in names
    )


def names_configs(names: set[str]) -> bool:
    """Whether these are several of the names that people give to configs."""
    words = {tuple(match[0].lower() for match in vocabulary.CONFIG_NAME.finditer(name)) for name in names}
    return len(words - {()}) > 1
