"""The files to import, each with what its path says about it."""

import itertools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from spectrebench._formats.tables import vocabulary
from spectrebench._import.layout import Layout
from spectrebench._model.errors import InputError
from spectrebench._model.files import Paths, each_of, expanded, local_path

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
# These can quote a tool's output, or grep for it, without being any.
_SOURCE_CODE = (
    ".sh",
    ".bash",
    ".py",
    ".pl",
    ".rb",
    ".r",
    ".c",
    ".h",
    ".go",
    ".js",
    ".ps1",
    ".bat",
    ".awk",
    ".sql",
    ".fio",
    ".ipynb",
)
_FILLER = re.compile(
    r"results?|data|values|out(put)?|times|numbers|run|boot|rep|[a-z]|\d+|(run|boot|rep|r)\d+", re.IGNORECASE
)


@dataclass(frozen=True)
class Candidate:
    path: Path
    #: Its path inside the folder that the user named. None for a file that was named itself.
    relative: str | None = None
    #: What the layout finds in its path.
    from_path: dict[str, str] = field(default_factory=dict)

    @property
    def may_be_skipped(self) -> bool:
        return self.relative is not None

    @property
    def is_named_as_table(self) -> bool:
        return not self.may_be_skipped or self.path.suffix.lower() in _TABLES

    def test_name(self, config: str | None) -> str:
        """A name for figures that bring none: the file's, without what only tells its config or its run."""
        # A run's number can follow its config at once, as in before1.
        stem = re.sub(rf"(?i)({re.escape(config)})(?=\d)", r"\1 ", self.path.stem) if config else self.path.stem
        for said in filter(None, (config, *self.from_path.values())):
            stem = re.sub(rf"(?i)(?<![^\W_]){re.escape(said)}(?![^\W_])", "", stem)
        words = [word for word in re.split(r"[\s_.+-]+|\(\d*\)", vocabulary.CONFIG_IN_A_PATH.sub("", stem)) if word]
        if all(map(_FILLER.fullmatch, words)):
            return "values"
        repeat = vocabulary.NUMBERED_REPEAT.fullmatch("-".join(words))
        return repeat[1] if repeat and repeat[1] else "-".join(words)


@dataclass(frozen=True)
class FoundFiles:
    candidates: list[Candidate]
    #: For each reason, the files that were skipped for it.
    skipped: dict[str, list[str]]


def find_files(paths: Paths, layout: Layout | None) -> FoundFiles:
    found = FoundFiles([], {})
    for path in (path for one in each_of(paths) for path in expanded(local_path(one))):
        if os.path.isdir(path):  # noqa: PTH112 (which raises for a long name)
            _add_folder(path, layout, found)
        else:
            found.candidates.append(Candidate(path, from_path=_match_own_path(path, layout) if layout else {}))
    return found


def _match_own_path(path: Path, layout: Layout) -> dict[str, str]:
    parts = path.absolute().parts
    for start in reversed(range(len(parts))):
        if (from_path := layout.match("/".join(parts[start:]))) is not None:
            return from_path
    raise InputError(f"{path} does not fit the layout {layout.text!r}. Correct the layout, or leave the file out.")


def _add_folder(folder: Path, layout: Layout | None, found: FoundFiles) -> None:
    for file in sorted(file for file in folder.rglob("*") if file.is_file()):
        relative = file.relative_to(folder)
        if any(part.startswith((".", "_")) for part in relative.parts):  # hidden, or a store's own
            continue
        from_path = layout.match(relative.as_posix()) if layout else {}
        if from_path is None:
            found.skipped.setdefault("outside the layout", []).append(relative.as_posix())
        elif (file.suffix.lower() in _SOURCE_CODE and file.name != "data.js") or file.name.startswith("~$"):
            found.skipped.setdefault("not results", []).append(relative.as_posix())
        else:
            found.candidates.append(Candidate(file, relative.as_posix(), from_path))


def telling_paths(candidates: list[Candidate]) -> list[str]:
    """Each file's path below the one folder that was named, or else below the nearest folder that holds them all."""
    folders = {str(one.path).removesuffix(str(Path(one.relative))) if one.relative else None for one in candidates}
    if len(folders) == 1 and None not in folders:
        return [str(one.relative) for one in candidates]
    parts = [one.path.absolute().parts for one in candidates]
    levels = zip(*(path[:-1] for path in parts), strict=False)
    shared = sum(1 for _ in itertools.takewhile(lambda names: len(set(names)) == 1, levels))
    return ["/".join(path[shared:]) for path in parts]
