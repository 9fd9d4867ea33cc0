"""Refusing to pool results that seem to be from different drives."""

import re
from collections import defaultdict

import pyarrow as pa

from spectrebench._model.errors import InputError, Option
from spectrebench._model.schema import from_json

# No drive differs from itself by this factor, from one run to the next.
_OTHER_DRIVE = 2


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
