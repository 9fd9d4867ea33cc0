"""Whole runs that were seen before under other labels, so that their keys differ."""

from collections import defaultdict
from collections.abc import Iterator

from spectrebench._import.keys import ImportedRun

_LABELS = ("host", "device", "boot", "time", "suite", "kernel")
_Labels = tuple[frozenset[object] | None, ...]


class SeenRuns:
    def __init__(self) -> None:
        #: For each content and config, one run for each way in which it was labelled.
        self._runs: dict[tuple[int, str | None], dict[_Labels, ImportedRun]] = defaultdict(dict)
        self._configs: dict[int, dict[str | None, None]] = defaultdict(dict)

    def add(self, run: ImportedRun) -> None:
        content = run.values
        self._runs[content, run.first("config")].setdefault(_labels(run), run)
        self._configs[content][run.first("config")] = None

    def original_of(self, run: ImportedRun) -> ImportedRun | None:
        """A run that is this one in a copy of its file, with a label more or less, or as another release read it."""
        ours = _labels(run)
        for theirs, earlier in self._runs.get((run.values, run.first("config")), {}).items():
            pairs = zip(_LABELS, ours, theirs, strict=True)
            differing = {name for name, *pair in pairs if all(pair) and len(set(pair)) > 1}
            if _is_the_same_run(run, earlier, differing):
                return earlier
        return None

    def look_alikes(self, run: ImportedRun) -> Iterator[str]:
        """Where else just these values are, in words."""
        content, config = run.values, run.first("config")
        for other in self._configs.get(content, ()) if _is_telling(run) else ():
            if other != config:
                yield f"under both {other} and {config}"
            elif run.is_report:
                yield f"under {config} for another host, drive or boot"


def _is_the_same_run(run: ImportedRun, earlier: ImportedRun, differing: set[str]) -> bool:
    """`differing` has the labels that both have, and that are not the same."""
    is_same_file = run.source == earlier.source
    has_same_bytes = _is_telling(run) and run.digest == earlier.digest
    if run.is_report and is_same_file:
        differing = differing - {"device"}  # a drive's letter, and then its name
    if differing - ({"boot"} if has_same_bytes else set()):
        return False
    has_same_keys = set(run.keys[run.primary].tolist()) == set(earlier.keys[earlier.primary].tolist())
    if is_same_file:
        return not has_same_keys  # which are matched one by one
    test = ("workload",) if run.is_report else ("workload", "parameters")
    return _is_telling(run) and (has_same_bytes or not has_same_keys) and run.content(*test) == earlier.content(*test)


def _is_telling(run: ImportedRun) -> bool:
    return bool(run.file and run.file.is_telling)


def _labels(run: ImportedRun) -> _Labels:
    return tuple(frozenset(run.table[name].unique().to_pylist()) if run.names(name) else None for name in _LABELS)
