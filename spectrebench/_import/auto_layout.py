"""The layout `auto`: the paths are read as people write them, and the files show what the rest of a name means."""

from collections import defaultdict
from collections.abc import Sequence

from spectrebench._formats.reading import Content
from spectrebench._import.layout import Layout
from spectrebench._import.path_names import PathName
from spectrebench._model.errors import InputError
from spectrebench._model.frames import cells_at, combine

#: Its numbers are repeats, or boots.
AUTO, AUTO_BOOTS = "auto", "auto-boots"
_STORAGE_TOOLS = {"fio", "crystaldiskmark", "kdiskmark", "diskspd"}
_TEST = ("host", "workload", "parameters")


def config_and_run(name: PathName, are_boots: bool) -> dict[str, str]:
    """As a layout would give them. `before.txt` beside `before (2).txt` is the first."""
    if are_boots or name.is_a_boot:
        return {"config": name.config, "boot": name.number or "1"}
    return {"config": name.config} | ({"repeat": name.number} if name.number else {})


def role_of_the_rest(names: Sequence[PathName], contents: Sequence[Content]) -> str | None:
    """What the rest of the paths names. None where it need not tell anything apart, or cannot.

    It cannot where each config has names of its own, such as dates. It need not where the files hold different tests.
    """
    configs_of, rests_of = defaultdict(set), defaultdict(set)
    for name, content in zip(names, contents, strict=True):
        configs_of[name.rest].add(name.config)
        first = combine(content.frame, _TEST)[1]
        for test in zip(*(cells_at(content.frame, column, first) for column in _TEST), strict=True):
            rests_of[test].add(name.rest)
    if all(len(configs) < 2 for rest, configs in configs_of.items() if rest) or all(
        len(rests) < 2 for rests in rests_of.values()
    ):
        return None
    if all(map(_is_of_storage, contents)):
        return "device"
    return "host" if all(name.rest_is_above for name in names) else "name"


def _is_of_storage(content: Content) -> bool:
    if content.is_table:
        return bool(content.frame["metric"].isin(["throughput", "iops"]).any())
    return "tool" in content.frame and set(content.frame["tool"]) <= _STORAGE_TOOLS


def said_by(names: Sequence[PathName], role: str | None, are_boots: bool) -> list[dict[str, str]]:
    return [config_and_run(name, are_boots) | ({role: name.rest} if role and name.rest else {}) for name in names]


def as_layout(paths: Sequence[str], names: Sequence[PathName], role: str | None, are_boots: bool) -> str:
    """A glob, where one is tried and reads every path in the same way. Otherwise the word for this layout."""
    first, wanted = names[0], said_by(names, role, are_boots)
    glob = first.template.replace("{number}", "{boot}" if "boot" in wanted[0] else "{repeat}")
    if first.rest:
        glob = glob.replace(first.rest, f"{{{role}}}" if role else "*", 1)
    try:
        layout = Layout.parse(glob)
    except InputError:
        layout = None
    is_the_same = layout and not layout.shares_boots and list(map(layout.match, paths)) == wanted
    return glob if is_the_same else AUTO_BOOTS if are_boots else AUTO
