"""Reading every file of an import. Nothing is stored until all of them have been read."""

from dataclasses import dataclass, replace

import pyarrow as pa

from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content
from spectrebench._import.auto_layout import AUTO, AUTO_BOOTS
from spectrebench._import.config_naming import by_their_paths, require_configs
from spectrebench._import.file_reading import options_for, read_all
from spectrebench._import.finding import Candidate, find_files
from spectrebench._import.labelling import FileLabels, as_runs, labelled, rows_of_each_run
from spectrebench._import.layout import Layout
from spectrebench._import.sources import Source
from spectrebench._model.arrays import Ints
from spectrebench._model.directions import refuse_contrary_flag
from spectrebench._model.errors import FormatError, InputError, Option
from spectrebench._model.files import Paths


@dataclass(frozen=True, eq=False)
class ResultFile:
    candidate: Candidate
    source: Source
    #: How it was read.
    options: TableOptions
    content: Content
    runs: list[pa.Table]
    #: For each run, its rows in the content.
    rows: list[Ints]


@dataclass(frozen=True)
class Collection:
    files: list[ResultFile]
    #: For each reason, the files that were skipped for it.
    skipped: dict[str, list[str]]
    #: The user's options that had no effect on any file.
    unused: list[str]


def collect(paths: Paths, layout_text: str | None, labels: FileLabels, options: TableOptions) -> Collection:
    is_auto = layout_text in (AUTO, AUTO_BOOTS)
    layout = Layout.parse(layout_text) if layout_text and not is_auto else None
    named = ["config", *(["boot"] if layout_text == AUTO_BOOTS else [])] if is_auto else layout.names if layout else []
    if twice := [name for name in named if name in ("config", "boot", "host", "device") and getattr(labels, name)]:
        raise InputError("Both ", Option(twice[0]), f" and the layout name the {twice[0]}. Leave one of them out.")
    labels = replace(labels, layout_shares_boots=bool(layout and layout.shares_boots))
    found = find_files(paths, layout)
    contents = read_all(found, labels, options)
    if is_auto:
        contents = by_their_paths(contents, labels, options, are_boots=layout_text == AUTO_BOOTS).files
    require_configs(contents, labels, options, may_guess=not layout_text)

    directions = (one for _, _, content in contents for one in _directions(content))
    refuse_contrary_flag(options.higher_is_better, directions)

    files, used = [], set()
    for candidate, data, content in contents:
        try:
            frame, used_labels = labelled(content, candidate, labels)
            rows = rows_of_each_run(frame)
            runs = list(as_runs(frame, rows))
        except InputError as error:
            raise FormatError(f"{candidate.path}: ", error) from error
        source = Source.of(candidate.path, data, content.frame, runs)
        files.append(ResultFile(candidate, source, options_for(candidate, labels, options), content, runs, rows))
        used |= used_labels | content.used
    given = [name for name in ("config", "boot", "host", "device") if getattr(labels, name)]
    given += [name for name in named if name in ("config", "boot", "host", "device", "suite")]
    given += [name for name in ("decimal", "unit", "configs", "sheet") if getattr(options, name)]
    given += ["higher_is_better"] if options.higher_is_better is not None else []
    given += [f"column {heading}" for heading in options.columns]
    return Collection(files, found.skipped, [name for name in given if name not in used])


def _directions(content: Content) -> list[bool]:
    return list(content.frame["higher_is_better"][content.frame["primary"].astype(bool)].unique())
