"""Giving a config to the files that name none: from their paths, or by asking."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spectrebench._formats.options import TableOptions
from spectrebench._import.auto_layout import as_layout, config_and_run, role_of_the_rest, said_by
from spectrebench._import.file_reading import ReadFile, read_file
from spectrebench._import.finding import telling_paths
from spectrebench._import.labelling import FileLabels
from spectrebench._import.layout import names_configs, suggest_layout
from spectrebench._import.path_names import PathName, read_paths
from spectrebench._model.errors import InputError, Option, Part
from spectrebench._model.words import in_words, listing


class NamedFiles(NamedTuple):
    files: list[ReadFile]
    names: list[PathName]
    #: What the rest of each path names, if anything.
    role: str | None


def by_their_paths(files: list[ReadFile], labels: FileLabels, options: TableOptions, are_boots: bool) -> NamedFiles:
    if not (names := read_paths(telling_paths([file.candidate for file in files]))):
        raise InputError(
            "These paths do not each name one of several configs by a usual word, such as before or patched, or they "
            "differ in too many ways. Say what their parts mean, as in ",
            Option("layout", "{host}/{config}/*.log"),
            ".",
        )
    contents = []
    for file, name in zip(files, names, strict=True):
        # Where the path gives a config, a table's headings and a bare list's name are read in another way.
        candidate = replace(file.candidate, from_path=config_and_run(name, are_boots))
        again = None if "tool" in file.content.frame else read_file(candidate, labels, options)
        contents.append(again.content if isinstance(again, ReadFile) else file.content)
    role = role_of_the_rest(names, contents)
    named = [
        ReadFile(replace(file.candidate, from_path=from_path), file.data, content)
        for file, from_path, content in zip(files, said_by(names, role, are_boots), contents, strict=True)
    ]
    return NamedFiles(named, names, role)


class UnnamedConfigsError(InputError):
    """The files name no configs, and their paths plainly do."""

    def __init__(self, path: Path, configs: str, layout: str, as_boots: str | None) -> None:
        self.layout, self.as_boots, self.configs = layout, as_boots, configs
        boots: list[Part] = [", or ", Option("layout", as_boots), " if each number is a boot"] if as_boots else []
        super().__init__(
            *(
                f"{path} does not name its config. If the paths do, which gives {configs}, pass ",
                Option("layout", layout),
            ),
            *(*boots, ". If all files are of one config, pass ", Option("config", "NAME"), "."),
        )


def _refuse_plain_paths(files: list[ReadFile], labels: FileLabels, options: TableOptions) -> None:
    paths = telling_paths([file.candidate for file in files])
    if not read_paths(paths):
        return
    _, names, role = by_their_paths(files, replace(labels, config=None), options, are_boots=False)
    # A glob must fit the path within a folder that is named, or the end of a file's.
    fitted = [file.candidate.relative or path for file, path in zip(files, paths, strict=True)]
    layout, configs = (
        as_layout(fitted, names, role, are_boots=False),
        in_words(dict.fromkeys(name.config for name in names)),
    )
    if labels.config:
        raise InputError(
            *(
                f"The paths seem to name the configs {configs}, and ",
                Option("config", labels.config),
                " would pool them. ",
            ),
            *("Pass ", Option("layout", layout), " instead, or name the files of that config one by one."),
        )
    has_repeats = any(name.number and not name.is_a_boot for name in names)
    as_boots = as_layout(fitted, names, role, are_boots=True) if has_repeats else None
    raise UnnamedConfigsError(files[0].candidate.path, configs, layout, as_boots)


def require_configs(files: list[ReadFile], labels: FileLabels, options: TableOptions, may_guess: bool) -> None:
    lacking = [
        file
        for file in files
        if "config" not in file.candidate.from_path
        and ("config" not in file.content.frame or file.content.frame["config"].isna().any())
    ]
    unnamed = [file.candidate for file in lacking]
    in_folders = [candidate.relative for candidate in unnamed if candidate.relative]
    # Files that are named one by one, with their config, are as the user says.
    if may_guess and len(lacking) == len(files) and (in_folders or not labels.config):
        _refuse_plain_paths(files, labels, options)
    layout = suggest_layout(in_folders) if in_folders else None
    by_layout, by_name = Option("layout", layout), Option("config", "NAME")
    if unnamed and not labels.config:
        if layout:
            raise InputError(
                *(f"{unnamed[0].path} does not name its config. If the paths do, pass ", by_layout),
                *(". If all files are of one config, pass ", by_name, "."),
            )
        by_column: list[Part] = [", or name the column that does with ", Option("column", "HEADING=config")]
        raise InputError(
            *(f"{unnamed[0].path}: it does not name its config. Pass ", by_name, ", such as patched"),
            *(by_column if lacking[0].content.is_table else []),
            ".",
        )
    if layout and names_configs(set(in_folders)):
        raise InputError(
            f"The paths seem to name several configs, as in {listing(in_folders, 2)}, and ",
            *(Option("config", labels.config), " would pool them. Pass ", by_layout),
            " instead, or name the files of that config one by one.",
        )
