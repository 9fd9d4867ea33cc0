"""Whole runs that were seen before under other labels, so that their keys differ."""

from collections import defaultdict
from collections.abc import Iterator

from spectrebench._import.duplicates import are_telling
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

    def relabelled(self, run: ImportedRun) -> ImportedRun | None:
        """A stored run that is this one with a label more or less, or as another release read it."""
        ours = _labels(run)
        for theirs, earlier in self._runs.get((run.values, run.first("config")), {}).items():
            is_same_file = run.source == earlier.source
            differing = {
                name for name, *pair in zip(_LABELS, ours, theirs, strict=True) if all(pair) and len(set(pair)) > 1
            }
            if run.is_report and is_same_file:
                differing -= {"device"}  # a drive's letter, and then its name
            if differing or set(run.keys[run.primary].tolist()) == set(earlier.keys[earlier.primary].tolist()):
                continue
            test = ("workload",) if run.is_report else ("workload", "parameters")
            if is_same_file or (_is_telling(run) and run.content(*test) == earlier.content(*test)):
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


def _is_telling(run: ImportedRun) -> bool:
    return run.is_report or are_telling(run.table["value"].slice(0, 100).to_pylist())


def _labels(run: ImportedRun) -> _Labels:
    return tuple(frozenset(run.table[name].unique().to_pylist()) if run.names(name) else None for name in _LABELS)
