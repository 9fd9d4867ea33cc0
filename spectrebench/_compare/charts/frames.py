"""A view's rows as a frame, which is what matplotlib and the charts' own grouping take."""

from collections.abc import Iterable, Sequence

import pandas as pd

from spectrebench._compare.view.records import Place, ShownRow, ShownValues
from spectrebench._model.errors import InputError
from spectrebench._model.words import listing

_COLUMNS = ("record", "place", "config", "label", "bold", "ratio", "ci_low", "ci_high")


def of_rows(rows: Iterable[ShownRow]) -> pd.DataFrame:
    """The rows that have a ratio. Each keeps its own `record`, for whatever has no column."""
    cells = [
        (
            *(row, row.place, row.config, f"{row.title} [control]" if row.is_control else row.title, bool(row.mean_of)),
            *(row.finding.ratio, row.finding.ci_low, row.finding.ci_high),
        )
        for row in rows
        if row.has_ratio
    ]
    return pd.DataFrame(cells, columns=list(_COLUMNS))


def of_tests(tests: Sequence[ShownRow], metric: str | None = None) -> pd.DataFrame:
    """The tests that have a ratio in `metric`, or in their primary one. It is an error if none has."""
    frame = of_rows(row for row in tests if (row.metric == metric if metric else row.is_primary))
    if frame.empty:
        reasons = listing((row.reason for row in tests if not row.has_ratio and row.reason), 2)
        metrics = listing((row.metric for row in tests), 12)
        raise InputError(f"There is no ratio to draw{reasons and f', since {reasons}'}. The metrics are: {metrics}.")
    return frame


def of_values(shown: ShownValues) -> pd.DataFrame:
    names = ("place", "config", "name", "title", "workload", "value", "ci_low", "ci_high", "is_comparable")
    return pd.DataFrame([{"record": one} | {name: getattr(one, name) for name in names} for one in shown.values])


def telling_parts(places: Iterable[Place]) -> list[str]:
    """Each place in only those of its parts that tell it from the others."""
    places = list(places)
    distinct = set(places)
    columns = {column for place in distinct for column, _ in place.parts}
    common = [column for column in columns if len({place.part(column) for place in distinct}) == 1]
    return [str(place.without(*common)) for place in places]
