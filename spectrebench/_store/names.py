"""How runs and their files are named."""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

_STAMP = "%Y%m%dT%H%M%SZ"
_RUN_FILE = re.compile(r"(\d{8}T\d{6}Z)-([0-9a-f]+)\.([\w-]+)\.([\w-]+)\.([\w-]+)\.parquet")
#: An imported run's id ends in this much of a hash of its content. A measured one's ends in less.
IMPORT_TAG_LENGTH = 16
SOURCES = "_sources"


def run_id(started: datetime, tag: str | None = None) -> str:
    return f"{stamp(started)}-{tag or secrets.token_hex(6)}"


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime(_STAMP)


@lru_cache(maxsize=1024)
def slug(name: object) -> str:
    return re.sub(r"[^a-z0-9]+", "-", str(name or "").lower())[:40].strip("-") or "none"


@dataclass(frozen=True)
class RunName:
    """What a file's name tells, so that a filter need not open the file."""

    started: str
    tag: str
    host: str
    config: str
    suite: str

    @classmethod
    def parse(cls, name: str) -> "RunName | None":
        match = _RUN_FILE.fullmatch(name)
        return cls(*match.groups()) if match else None

    @property
    def run(self) -> str:
        return f"{self.started}-{self.tag}"

    @property
    def is_import(self) -> bool:
        return len(self.tag) == IMPORT_TAG_LENGTH


def run_file(run: str, host: object, config: object, suite: object) -> str:
    return f"{run}.{slug(host)}.{slug(config)}.{slug(suite)}.parquet"


def raw_folder(run: str) -> str:
    return f"_raw/{run}"


def raw_path(run: str, name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return f"{raw_folder(run)}/{slug(stem)}.{slug(suffix)}"


def log_beside(raw: str) -> str:
    """The name of the log that is kept with a tool's output."""
    return f"{raw.rpartition('.')[0]}.log"
