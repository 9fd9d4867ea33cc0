"""What a chart or a report is made from: a store, a file, measurements or a comparison, whichever is at hand."""

import os
from dataclasses import dataclass

import pandas as pd

from spectrebench._compare.comparison import Comparison, analysis_of, compare, in_store, names_of, with_baseline
from spectrebench._compare.sorting.baseline import usual_baseline
from spectrebench._compare.sources import measurements_at, store_named
from spectrebench._compare.view.names import Names
from spectrebench._formats.options import TableOptions
from spectrebench._model.completion import require_measurements
from spectrebench._model.errors import InputError, Option
from spectrebench._model.files import PathLike
from spectrebench._model.words import listing
from spectrebench._store.selection import Selection

Source = Comparison | pd.DataFrame | PathLike


@dataclass(frozen=True)
class Measured:
    frame: pd.DataFrame
    #: As given, or a comparison's own.
    baseline: str | None
    names: Names


def measured_in(source: Source, baseline: str | None) -> Measured:
    if isinstance(source, Comparison):
        return Measured(analysis_of(source).frame, baseline or source.baseline, names_of(source))
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise InputError(
            f"This takes a store's path, measurements or a comparison, and not {type(source).__name__}. "
            'For example, pass "results" or sb.load("results").'
        )
    frame = measurements_at(source, TableOptions(baseline=baseline), Selection.of())
    require_measurements(frame)
    return Measured(frame, baseline, Names(frame))


def comparison_of(source: Source, baseline: str | None) -> Comparison:
    if isinstance(source, Comparison):
        return source if baseline in (None, source.baseline) else with_baseline(source, str(baseline))
    frame = measured_in(source, baseline).frame
    if (chosen := usual_baseline(frame, baseline)) is None:
        configs = sorted(map(str, frame["config"].unique()))
        raise InputError(
            "Nothing says which config the others are to be compared with. Name it, as in ",
            Option("baseline", configs[0]),
            f". The configs are {listing(configs, 20)}.",
        )
    return in_store(compare(frame, chosen), store_named(source))
