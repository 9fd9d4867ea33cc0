"""Reading the files that were found, and skipping those in a folder that hold no results."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from spectrebench._formats.detection import read_content
from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content
from spectrebench._import.finding import Candidate, FoundFiles
from spectrebench._import.labelling import FileLabels
from spectrebench._model.errors import FormatError, InputError, UnknownDirectionError, UnknownFormatError
from spectrebench._model.files import MAX_FILE_BYTES, read_bytes
from spectrebench._model.words import listing

_NEEDS_A_UNIT = "bare numbers, which need a unit or a direction"


class ReadFile(NamedTuple):
    candidate: Candidate
    data: bytes
    content: Content


def read_all(found: FoundFiles, labels: FileLabels, options: TableOptions) -> list[ReadFile]:
    """The files that hold results. The others are added to those that `found` has skipped."""
    contents = []
    for candidate in found.candidates:
        read = read_file(candidate, labels, options)
        if isinstance(read, _Skipped):
            found.skipped.setdefault(read.reason, []).append(str(candidate.relative))
        else:
            contents.append(read)
    if not contents:
        raise _nothing_to_read(found.skipped)
    return contents


@dataclass(frozen=True)
class _Skipped:
    reason: str


def options_for(candidate: Candidate, labels: FileLabels, options: TableOptions) -> TableOptions:
    config = candidate.from_path.get("config", labels.config)
    return replace(options, config=config, workload=candidate.from_path.get("workload") or candidate.test_name(config))


def read_file(candidate: Candidate, labels: FileLabels, options: TableOptions) -> ReadFile | _Skipped:
    if not candidate.is_named_as_table and candidate.path.stat().st_size > MAX_FILE_BYTES:
        return _Skipped(f"larger than {MAX_FILE_BYTES // 2**20} MiB")
    data = read_bytes(candidate.path)
    try:
        if candidate.may_be_skipped and data.startswith(b"#!"):
            raise UnknownFormatError
        content = read_content(data, options_for(candidate, labels, options), candidate.is_named_as_table)
    except (FormatError, InputError) as error:
        if candidate.may_be_skipped and isinstance(error, UnknownFormatError):
            return _Skipped("not results")
        if candidate.may_be_skipped and isinstance(error, UnknownDirectionError) and not re.search(rb"[a-zA-Z]", data):
            return _Skipped(_NEEDS_A_UNIT)
        raise FormatError(f"{candidate.path}: ", error) from error
    return ReadFile(candidate, data, content)


def _nothing_to_read(skipped: dict[str, list[str]]) -> InputError:
    if not skipped:
        return InputError("There is no file to read. Name result files, or a folder that holds some.")
    reasons = "; ".join(f"{reason}: {listing(names, 3)}" for reason, names in skipped.items())
    return InputError(f"No file holds results that can be read. These were skipped as {reasons}.")
