"""Other layouts of the same code. Moving one function by 16 bytes can make a loop four times as slow."""

import random
import re
from collections.abc import Iterable

_CACHE_LINE, _PAGE = 64, 4096
# One sorts first by its name. GNU ld puts the other even before that.
_FIRST = (".text.0", ".text.unlikely.0")
_NO_EXECUTABLE_STACK = '.section .note.GNU-stack,"",%progbits\n'


def padding(sections: Iterable[str], chance: random.Random, must_be_retained: bool = False) -> str:
    """Assembly that gives each function a random place within a cache line, and all of them one within a page.

    The wrappers have the linker sort sections by name, so a piece that is named like a function's own lands beside it.
    `must_be_retained` is for a link that drops what nothing uses.
    """
    flags = "axR" if must_be_retained else "ax"
    names = sorted(name for name in set(sections) if re.fullmatch(r"[\w.$]+", name))
    sizes = {name: chance.randrange(_CACHE_LINE) + 1 for name in names}
    if sizes:
        sizes |= {name: chance.randrange(_PAGE) + 1 for name in _FIRST}
    pieces = (f'.section {name},"{flags}",%progbits\n.skip {size}\n' for name, size in sizes.items())
    return "".join([*pieces, _NO_EXECUTABLE_STACK])
