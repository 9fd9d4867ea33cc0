"""The locale of a user's command. It changes what programs such as sort and grep cost."""

from collections.abc import Mapping

_CATEGORIES = ("LC_CTYPE", "LC_COLLATE", "LC_TIME", "LC_MONETARY", "LC_NUMERIC", "LC_MESSAGES")
#: Clears what our own scripts and Python have set.
UNSET = f"unset LANG LC_ALL {' '.join(_CATEGORIES)}\n"


def _in_effect(variables: Mapping[str, str], category: str) -> str:
    return variables.get("LC_ALL") or variables.get(category) or variables.get("LANG") or "C"


def readable(variables: Mapping[str, str]) -> dict[str, str]:
    """The user's locale, but with numbers and messages as a pattern or a reader expects them."""
    return {name: _in_effect(variables, name) for name in _CATEGORIES} | {"LC_NUMERIC": "C", "LC_MESSAGES": "C"}


def name_of(variables: Mapping[str, str]) -> str | None:
    """The locale for characters and for sorting, or None where both are C."""
    names = dict.fromkeys(_in_effect(variables, category) for category in ("LC_CTYPE", "LC_COLLATE"))
    return None if set(names) <= {"C", "POSIX"} else " ".join(names).replace(".utf8", ".UTF-8")
