"""A state as `probe --json` saves it. Other tools may have rewritten the file, so each value's type is checked."""

import json
import re
from dataclasses import fields
from typing import Any

from pydantic import ConfigDict, create_model

from spectrebench._model.validation import Strict, validate
from spectrebench._system.state import Cpu, State, Vulnerabilities
from spectrebench._system.status import Vulnerability

_OPENING = re.compile(r'(?m)^[ \t]*(?=\{\s*")')


class _Open(Strict):
    """A later release may save more keys."""

    model_config = ConfigDict(extra="ignore")


class _Line(_Open):
    text: str | None


_KEYS: dict[str, Any] = {field.name: (field.type, None) for field in fields(State)} | {
    "cpu": (Cpu, ...),
    "vulnerabilities": (dict[str, _Line], ...),
    # Windows keeps whatever type an administrator gave a value.
    "registry": (dict[str, Any] | None, None),
}
_SavedState = create_model("_SavedState", __base__=_Open, **_KEYS)


def parse(text: str, name: str) -> tuple[State, str] | None:
    """The state, and the text around it, such as a prompt or a code fence. None where the text has another form."""
    opening = _OPENING.search(text)
    if not opening or '"vulnerabilities"' not in text:
        return None
    content, end = json.JSONDecoder().raw_decode(text, opening.end())
    saved = validate(_SavedState, content, f"{name} is damaged")
    given = {key: getattr(saved, key) for key in saved.model_fields_set}
    given["vulnerabilities"] = Vulnerabilities(
        (flaw, Vulnerability.from_text(line.text)) for flaw, line in given["vulnerabilities"].items() if line.text
    )
    return State(**given), text[: opening.start()] + text[end:]
