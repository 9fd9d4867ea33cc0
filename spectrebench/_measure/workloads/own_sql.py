"""A user's own SQL for pgbench, which must stay inside the database that spectrebench creates for it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from spectrebench._model.errors import InputError
from spectrebench._model.files import read_bytes

# psql's and pgbench's commands that connect elsewhere, as in a dump made with -C, or run what is not in the file.
_LEAVES_THE_DATABASE = re.compile(rb"(?<!\\)\\(!|(c|connect|i|ir|include|include_relative|shell|setshell)(?![^\s]))")
_CHANGES_THE_SERVER = re.compile(
    rb"\b(create|alter|drop)\s+(database|system|role|user|group|tablespace|subscription)\b|\b(reassign|drop)\s+owned\b",
    re.IGNORECASE,
)
_COPIED_ROWS = re.compile(rb"(?ims)^copy [^\n]*from stdin[^\n]*\n.*?^\\\.\r?$")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class SqlFile:
    content: bytes

    @classmethod
    def read(cls, path: Path, is_on_a_server: bool) -> "SqlFile":
        """This guards against a mistake, such as a dump of a whole server. It does not make a stranger's SQL safe."""
        content = read_bytes(path).removeprefix(_BYTE_ORDER_MARK).replace(b"\r\n", b"\n")
        if not content.strip() or b"\0" in content:
            raise InputError(f"{path} is empty, or is not text in UTF-8. Save plain SQL, as pg_dump does by default.")
        statements = re.sub(rb"(?m)^--.*", b"", _COPIED_ROWS.sub(b"", content))
        found = _LEAVES_THE_DATABASE.search(statements) or (is_on_a_server and _CHANGES_THE_SERVER.search(statements))
        if found:
            words = " ".join(found[0].decode().split())
            raise InputError(
                f"{path} has {words}, which would reach outside the database that spectrebench creates. Remove it."
            )
        return cls(content)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:12]
