"""Kinds of work, as a reader knows them."""

import re
from dataclasses import dataclass

from spectrebench._compare.sorting.series import Series
from spectrebench._model.words import listing
from spectrebench._model.workload_names import kind_of

# Each is known by its suite's name, or else by its tests' names.
_KNOWN = {
    "PostgreSQL transactions": ("pgbench", r"pgbench(-.*)?"),
    "PostgreSQL queries": ("tpch", r"tpch-q\d.*"),
    "Redis": ("redis", r"redis-.*"),
    "nginx": ("nginx", r"nginx-.*"),
    "application traces": ("apps", r"app-.*"),
    "file copies": ("copy", r"copy-(large|tree)-.*"),
    "programs": ("programs", ""),
    "compiled loops": ("compiled|compiled-go", ""),
    "storage": ("", r"(rand)?(read|write|rw\d+)-\d+[bkmg]-q\d+t\d+.*"),
    "networking": ("network", ""),
    "kernel calls": ("kernel|syscalls", r"kernel-.*|getppid|context-switch|page-fault"),
}
_SINGULAR = ("Redis", "nginx", "storage", "networking")
_SYNTHETIC = ("compiled loops", "storage", "networking", "kernel calls")


@dataclass(frozen=True)
class KindOfWork:
    #: Empty for tests of the user's own that are in no suite.
    title: str
    is_application: bool
    #: Whether it is one of our own kinds, whose tests belong together.
    is_known: bool

    @property
    def is_plural(self) -> bool:
        return self.is_known and self.title not in _SINGULAR


def work_of(series: Series) -> KindOfWork:
    suite = listing(series.values("suite"))
    for title, (suites, tests) in _KNOWN.items():
        if (suite and re.fullmatch(suites, suite)) or re.fullmatch(tests, series.workload):
            return KindOfWork(title, title not in _SYNTHETIC, True)
    return KindOfWork(suite, kind_of(series.workload, series.descriptions[0].tool) == "application", False)
