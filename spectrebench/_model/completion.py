"""How a user's bare frame becomes a measurements table."""

import re
from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._model import units
from spectrebench._model.directions import direction_in_name, unknown_direction
from spectrebench._model.errors import InputError
from spectrebench._model.frames import distinct, factorize, spread
from spectrebench._model.words import listing

_PRIMARY_ORDER = ("throughput", "tps", "score", "rate", "fps", "iops", "duration")
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "higher", "hib", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "lower", "lib", "falsch", "faux"), False),
}
_NO_ERROR = re.compile(r"|-|no(ne)?|ok|false|n/?a|nan|null|success|\W?[\d.,]+(e-?\d+)?%?", re.IGNORECASE)


class _Metric(NamedTuple):
    """What a row says about its value. As given, any of it may be missing or in any spelling."""

    workload: Any
    metric: Any
    unit: Any
    higher_is_better: Any
    primary: Any
    control: Any


def truth(cell: object, column: str) -> bool | None:
    """A cell that says yes or no, in any usual spelling. None where it is empty."""
    if cell is None or cell == "":
        return None
    if (answer := _TRUTH.get(str(cell).strip().lower())) is None:
        raise InputError(f"Column {column} holds {cell!r}. Write true or false.")
    return answer


def names_an_error(cell: object) -> bool:
    """Whether a cell of the column `error` reports a failure. A number there is a spread or a count."""
    return cell is not None and not _NO_ERROR.fullmatch(str(cell).strip())


def complete(frame: pd.DataFrame, higher_is_better: bool | None = None) -> pd.DataFrame:
    """Give a frame base units and every row's metric, unit, direction, `primary` and `control`."""
    values = _checked_values(frame)
    error_codes, errors = factorize(frame, "error")
    if len(errors) > 1:
        values = np.where(np.array([names_an_error(error) for error in errors])[error_codes], np.nan, values)
    codes, given = distinct(frame, _Metric)
    metrics = _with_primaries([_completed(metric, higher_is_better) for metric in given])
    if undirected := [metric.workload for metric in metrics if metric.higher_is_better is None]:
        raise unknown_direction(undirected)
    completed = frame.copy(deep=False)
    for column in _Metric._fields[1:]:
        before, after = (list(map(attrgetter(column), side)) for side in (given, metrics))
        if before != after or set(map(type, before)) != set(map(type, after)):  # 1 equals True, but must become it
            completed[column] = spread(after, codes)
    factors = np.array([units.to_base(str(metric.unit or ""))[1] for metric in given])
    completed["value"] = values if (factors == 1).all() else values * factors[codes]
    return completed


def require_measurements(frame: pd.DataFrame) -> None:
    if missing := [column for column in ("config", "workload", "value") if column not in frame]:
        raise InputError(
            f"The measurements lack the column {listing(missing)}. They have: {listing(frame.columns, 20)}."
        )
    if frame.empty:
        raise InputError("There are no measurements. Run or import some first.")
    for column in ("config", "workload"):
        if frame[column].isna().any():
            raise InputError(f"Some measurements have no {column}. Name it in every row.")


def _checked_values(frame: pd.DataFrame) -> Any:
    require_measurements(frame)
    try:
        return frame["value"].to_numpy(dtype=float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"Column value must hold numbers: {error}.") from error


def _completed(given: _Metric, default_direction: bool | None) -> _Metric:
    completed = _Metric(given.workload, *_completed_for_any_workload(*given[1:])[1:])
    if completed.higher_is_better is not None:
        return completed
    in_name = direction_in_name(str(given.workload if completed.metric == "value" else completed.metric))
    return completed._replace(higher_is_better=default_direction if in_name is None else in_name)


@lru_cache(maxsize=1024, typed=True)
def _completed_for_any_workload(*cells: Hashable) -> _Metric:
    given = _Metric(None, *cells)
    spelled = str(given.unit or "")
    metric = str(given.metric or units.metric_for(spelled))
    unit = units.to_base(spelled)[0]
    stated = truth(given.higher_is_better, "higher_is_better")
    direction = units.direction(metric, unit) if stated is None else stated
    primary, control = truth(given.primary, "primary"), bool(truth(given.control, "control"))
    return _Metric(None, metric, unit, direction, primary, control)


def _with_primaries(metrics: list[_Metric]) -> list[_Metric]:
    """Each workload gets one primary metric: one that is marked so, or else the most usual one."""
    by_workload: dict[object, list[_Metric]] = defaultdict(list)
    for metric in metrics:
        by_workload[metric.workload].append(metric)
    rank = {name: position for position, name in enumerate(_PRIMARY_ORDER)}
    chosen = {}
    for workload, its_metrics in by_workload.items():
        marked = [metric.metric for metric in its_metrics if metric.primary]
        unmarked = [metric.metric for metric in its_metrics if metric.primary is None]
        chosen[workload] = min(marked or unmarked, key=lambda name: (rank.get(name, len(rank)), name), default=None)
    return [metric._replace(primary=metric.metric == chosen[metric.workload]) for metric in metrics]
