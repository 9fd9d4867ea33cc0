"""A linker's map of a binary, which tells the code that was compiled here from the rest."""

import re
from pathlib import Path
from typing import NamedTuple

# In GNU ld's and gold's maps a long name has a line to itself. lld's has the file first.
_GNU = re.compile(r"^ (?P<name>\.text\S*)\s+0x(?P<start>\w+) +0x(?P<size>\w+) (?P<file>.+)", re.MULTILINE)
_LLD = re.compile(r"^ *(?P<start>\w+) +\w+ +(?P<size>\w+) +\d+ +(?P<file>.+):\((?P<name>\.text\S*)\)", re.MULTILINE)
# Assembly, and what was compiled without our wrapper, has no section for each function.
_OF_NO_FUNCTION = ".text"
# What gcc and clang compile into when they go straight on to link.
_TEMPORARY = re.compile(r"cc\w{6}(\.\w+)*\.o|.+-\w{6}\.o|.*\.lto\.(tmp|o)")


class Section(NamedTuple):
    name: str
    addresses: range


def rebuilt_sections(map_file: Path, objects: set[str]) -> list[Section]:
    """The functions that a wrapper compiled. `objects` names the objects that it made."""
    text = map_file.read_text(errors="replace") if map_file.exists() else ""
    sections = []
    for found in (*_GNU.finditer(text), *_LLD.finditer(text)):
        start, size = int(found["start"], 16), int(found["size"], 16)
        name = re.split(r"[/(]", found["file"].strip().removesuffix(")"))[-1]  # a member is `archive(name)`
        is_ours = name in objects or _TEMPORARY.fullmatch(name)
        if start and size and is_ours and found["name"] != _OF_NO_FUNCTION:
            sections.append(Section(found["name"], range(start, start + size)))
    return sections
