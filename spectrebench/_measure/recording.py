"""Storing runs that are measured side by side, a whole round at a time.

A round that was cut short is in no run, so a resumed experiment never pairs values from both sides of its pause.
"""

from collections.abc import Sequence
from typing import Self

from spectrebench._measure.suite_run import SuiteRun
from spectrebench._store.location import Store
from spectrebench._store.spool import send_spooled
from spectrebench._store.writing import RunWriter


class Recorder:
    def __init__(self, store: Store, runs: Sequence[SuiteRun]) -> None:
        send_spooled(store)
        self.writer, self._runs = RunWriter(store), runs
        self._saved = 0

    def end_round(self) -> None:
        if (count := sum(run.row_count for run in self._runs)) != self._saved:
            self._save()
            self._saved = count

    def _save(self) -> None:
        # A run that has only failed is measured again. Its peers must then be too.
        failing = [run for run in self._runs if run.has_only_failed]
        self.writer.save(*(run.rows() for run in failing or self._runs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            self.writer.finish(wait=False)
            return
        try:
            self._save()
        finally:
            self.writer.finish()
        for run in self._runs:
            run.report_trouble()
