"""Reading every file of an import. Nothing is stored until all of them have been read."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import pyarrow as pa

from spectrebench._formats.detection import read_content
from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content
from spectrebench._formats.tables import vocabulary
from spectrebench._import.finding import Candidate, Paths, find_files
from spectrebench._import.labelling import FileLabels, as_runs, labelled, rows_of_each_run
from spectrebench._import.layout import Layout, names_configs, suggest_layout
from spectrebench._import.sources import Source
from spectrebench._model.arrays import Ints
from spectrebench._model.directions import refuse_contrary_flag
from spectrebench._model.errors import FormatError, InputError, Option, Part, UnknownDirectionError, UnknownFormatError
from spectrebench._model.files import MAX_FILE_BYTES, read_bytes
from spectrebench._model.schema import from_json
from spectrebench._model.words import listing

_NEEDS_A_UNIT = "bare numbers, which need a unit or a direction"
# No drive differs from itself by this factor, from one run to the next.
_OTHER_DRIVE = 2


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
    layout = Layout.parse(layout_text) if layout_text else None
    if layout and (
        twice := [
            name for name in layout.names if name in ("config", "boot", "host", "device") and getattr(labels, name)
        ]
    ):
        raise InputError("Both ", Option(twice[0]), f" and the layout name the {twice[0]}. Leave one of them out.")
    labels = replace(labels, layout_shares_boots=bool(layout and layout.shares_boots))
    found = find_files(paths, layout)
    contents = []
    for candidate in found.candidates:
        read = _read(candidate, labels, options)
        if isinstance(read, _Skipped):
            found.skipped.setdefault(read.reason, []).append(str(candidate.relative))
        else:
            contents.append((candidate, *read))
    if not contents:
        raise _nothing_to_read(found.skipped)
    _require_configs([(candidate, content) for candidate, _, content in contents], labels)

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
        files.append(ResultFile(candidate, source, _options_for(candidate, labels, options), content, runs, rows))
        used |= used_labels | content.used
    given = [name for name in ("config", "boot", "host", "device") if getattr(labels, name)]
    given += [name for name in layout.names if name in ("config", "boot", "host", "device", "suite")] if layout else []
    given += [name for name in ("decimal", "unit", "configs", "sheet") if getattr(options, name)]
    given += ["higher_is_better"] if options.higher_is_better is not None else []
    given += [f"column {heading}" for heading in options.columns]
    return Collection(files, found.skipped, [name for name in given if name not in used])


def _directions(content: Content) -> list[bool]:
    return list(content.frame["higher_is_better"][content.frame["primary"].astype(bool)].unique())


@dataclass(frozen=True)
class _Skipped:
    reason: str


def _options_for(candidate: Candidate, labels: FileLabels, options: TableOptions) -> TableOptions:
    config = candidate.from_path.get("config", labels.config)
    return replace(options, config=config, workload=candidate.from_path.get("workload") or candidate.test_name(config))


def _read(candidate: Candidate, labels: FileLabels, options: TableOptions) -> tuple[bytes, Content] | _Skipped:
    if not candidate.is_named_as_table and candidate.path.stat().st_size > MAX_FILE_BYTES:
        return _Skipped(f"larger than {MAX_FILE_BYTES // 2**20} MiB")
    data = read_bytes(candidate.path)
    try:
        if candidate.may_be_skipped and data.startswith(b"#!"):
            raise UnknownFormatError
        content = read_content(data, _options_for(candidate, labels, options), candidate.is_named_as_table)
    except (FormatError, InputError) as error:
        if candidate.may_be_skipped and isinstance(error, UnknownFormatError):
            return _Skipped("not results")
        if candidate.may_be_skipped and isinstance(error, UnknownDirectionError) and not re.search(rb"[a-zA-Z]", data):
            return _Skipped(_NEEDS_A_UNIT)
        raise FormatError(f"{candidate.path}: ", error) from error
    return data, content


def _nothing_to_read(skipped: dict[str, list[str]]) -> InputError:
    if not skipped:
        return InputError("There is no file to read. Name result files, or a folder that holds some.")
    reasons = "; ".join(f"{reason}: {listing(names, 3)}" for reason, names in skipped.items())
    return InputError(f"No file holds results that can be read. These were skipped as {reasons}.")


class UnnamedConfigsError(InputError):
    def __init__(self, evident_layout: str | None, *parts: Part) -> None:
        super().__init__(*parts)
        self.evident_layout = evident_layout


def _is_evident(layout: str, paths: list[str]) -> bool:
    """Whether every path fits, and says nothing but a usual name of a config, and perhaps a numbered boot."""
    parsed = Layout.parse(layout)
    matches = [parsed.match(path) for path in paths]
    configs = {match["config"] for match in matches if match}
    is_usual = all(vocabulary.CONFIG_NAME.fullmatch(config) for config in configs)
    return all(matches) and set(parsed.names) <= {"config", "boot"} and is_usual and len(configs) > 1


def _require_configs(contents: list[tuple[Candidate, Content]], labels: FileLabels) -> None:
    unnamed = [
        candidate
        for candidate, content in contents
        if "config" not in candidate.from_path
        and ("config" not in content.frame or content.frame["config"].isna().any())
    ]
    in_folders = [candidate.relative for candidate in unnamed if candidate.relative]
    layout = suggest_layout(in_folders) if in_folders else None
    by_layout, by_name = Option("layout", layout), Option("config", "NAME")
    if unnamed and not labels.config:
        if layout:
            raise UnnamedConfigsError(
                layout if _is_evident(layout, in_folders) else None,
                *(f"{unnamed[0].path} does not name its config. If the paths do, pass ", by_layout),
                *(". If all files are of one config, pass ", by_name, "."),
            )
        by_column: list[Part] = [", or name the column that does with ", Option("column", "HEADING=config")]
        raise InputError(
            *(f"{unnamed[0].path}: it does not name its config. Pass ", by_name, ", such as patched"),
            *(by_column if contents[0][1].is_table else []),
            ".",
        )
    if layout and names_configs(set(in_folders)):
        raise InputError(
            f"The paths seem to name several configs, as in {listing(in_folders, 2)}, and ",
            *(Option("config", labels.config), " would pool them. Pass ", by_layout),
            " instead, or name the files of that config one by one.",
        )


def refuse_mixed_drives(runs: list[tuple[str, pa.Table]]) -> None:
    """CrystalDiskMark knows a drive only by its letter and size. `runs` pairs each run with where it is from."""
    seen: dict[tuple[object, ...], list[tuple[str, float, str]]] = defaultdict(list)
    for source, run in runs:
        if run["tool"][0].as_py() in ("crystaldiskmark", "kdiskmark"):
            columns = ["config", "host", "device", "workload", "parameters", "value", "labels"]
            for *test, value, labels in zip(
                *run.filter(run["primary"]).select(columns).to_pydict().values(), strict=True
            ):
                if test[2] is None or re.match(r"[A-Z]: ", test[2]):
                    comment = re.sub(r"(?i)(run|boot|pass|#)\W*\d+", "", from_json(labels).get("comment", ""))
                    seen[tuple(test)].append((source, value, comment.strip()))
    for (config, *_), results in seen.items():
        first_source, first_value, first_comment = results[0]
        for source, value, comment in results[1:]:
            comments_differ = first_comment and comment and first_comment != comment
            if comments_differ or not 1 / _OTHER_DRIVE < value / first_value < _OTHER_DRIVE:
                raise InputError(
                    f"{first_source} and {source} seem to be from different drives, though both are under {config} "
                    "with the same drive letter and size. "
                    "Import each with ",
                    Option("device", "NAME"),
                    ", or put {device} in a ",
                    Option("layout"),
                    ".",
                )
