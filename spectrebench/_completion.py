"""How a user's bare frame becomes a measurements table."""

from typing import Any

import numpy as np
import pandas as pd

from spectrebench import _units
from spectrebench._errors import InputError
from spectrebench._frames import combine, records, spread
from spectrebench._schema import Row
from spectrebench._text import listing

_PRIMARY_ORDER = ("throughput", "tps", "score", "rate", "fps", "iops", "duration")
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "higher", "hib", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "lower", "lib", "falsch", "faux"), False),
}


def truth(cell: object, column: str) -> bool | None:
    if cell is None or cell == "":
        return None
    if (answer := _TRUTH.get(str(cell).strip().lower())) is None:
        raise InputError(f"Column {column} holds {cell!r}. Write true or false.")
    return answer


def complete(frame: pd.DataFrame, higher_is_better: bool | None = None) -> pd.DataFrame:
    """Give a frame base units and every row's metric, unit, direction, `primary` and `control`."""
    if missing := [column for column in ("config", "workload", "value") if column not in frame]:
        raise InputError(
            f"The measurements lack the column {listing(missing)}. They have: {listing(frame.columns, 20)}."
        )
    if frame.empty:
        raise InputError("There are no measurements. Run or import some first.")
    for column in ("config", "workload"):
        if frame[column].isna().any():
            raise InputError(f"Some measurements have no {column}. Name it in every row.")
    try:
        values = frame["value"].to_numpy(dtype=float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"Column value must hold numbers: {error}.") from error

    columns = ["workload", "metric", "unit", "higher_is_better", "primary", "control"]
    kind_of_row, first = combine(frame, columns)
    given = records(frame, first, columns)
    kinds = [_complete_kind(kind, higher_is_better) for kind in given]
    _choose_primaries(kinds)
    changed: dict[str, Any] = {}
    for column in columns[1:]:
        if any(
            old[column] is not new[column] and (column not in ("metric", "unit") or old[column] != new[column])
            for old, new in zip(given, kinds, strict=True)
        ):
            changed[column] = spread([kind[column] for kind in kinds], kind_of_row)
    factors = np.array([kind["factor"] for kind in kinds])
    changed["value"] = values if (factors == 1).all() else values * factors[kind_of_row]
    completed = frame.copy(deep=False)
    for column, content in changed.items():
        completed[column] = content
    return completed


def _complete_kind(kind: Row, default_direction: bool | None) -> Row:
    spelled = str(kind["unit"] or "")
    metric = str(kind["metric"] or _units.metric_for(spelled))
    unit, factor = _units.to_base(spelled)
    votes = (
        truth(kind["higher_is_better"], "higher_is_better"),
        _units.direction(metric, unit),
        default_direction,
    )
    direction = next((vote for vote in votes if vote is not None), None)
    if direction is None:
        raise InputError(
            f"Cannot tell whether higher is better for {kind['workload']!r}. Add a unit or a higher_is_better "
            "column, or pass --higher-is-better or --lower-is-better (higher_is_better= in Python)."
        )
    return kind | {
        "metric": metric,
        "unit": unit,
        "factor": factor,
        "higher_is_better": direction,
        "primary": truth(kind["primary"], "primary"),
        "control": bool(truth(kind["control"], "control")),
    }


def _choose_primaries(kinds: list[Row]) -> None:
    by_workload: dict[object, list[Row]] = {}
    for kind in kinds:
        by_workload.setdefault(kind["workload"], []).append(kind)
    rank = {metric: position for position, metric in enumerate(_PRIMARY_ORDER)}
    for own in by_workload.values():
        marked = [kind["metric"] for kind in own if kind["primary"]]
        candidates = marked or [kind["metric"] for kind in own if kind["primary"] is None]
        chosen = min(candidates, key=lambda metric: (rank.get(metric, len(rank)), metric), default=None)
        for kind in own:
            kind["primary"] = kind["metric"] == chosen
