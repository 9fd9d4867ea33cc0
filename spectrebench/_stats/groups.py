"""The groups within which configs are compared, each with its series and its panel."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._frames import Bools, Floats, Ints, combine, factorize, records, renumber
from spectrebench._schema import Row, from_json
from spectrebench._stats import sequential
from spectrebench._stats.panel import Panel, Turns, tally
from spectrebench._stats.series import Series, find_series

_TURN_COLUMNS = ["config", "host", "block", "boot"]


@dataclass(frozen=True)
class Group:
    key: Row
    frame: pd.DataFrame
    series: list[Series]
    panel: Panel
    #: Positions in `frame`, and for each its log performance, series and turn.
    rows: Ints
    values: Floats
    series_of: Ints
    turn_of: Ints
    #: The first row of each turn.
    turn_rows: Ints
    #: Series x turn: whether it has a row at all, and whether one holds a value with no logarithm.
    attempted: Bools
    impossible: Bools
    #: The part of the error rate that a stopping rule leaves for this analysis.
    alpha_share: float

    @property
    def label(self) -> str:
        return ", ".join(str(value) for value in self.key.values() if value is not None)

    def marked(self, flags: Bools, config: int) -> Bools:
        """The series that have a flag in any of a config's turns."""
        return np.asarray(flags[:, self.panel.turns.config == config].any(axis=1))

    def turn_names(self, turns: Ints) -> list[str]:
        described = records(self.frame, self.turn_rows[turns], _TURN_COLUMNS)
        return [
            f"{turn['config']}{where}"
            for turn in described
            for where in [
                next(
                    (f" in {name} {turn[name]}" for name in ("block", "boot", "host") if turn[name] is not None),
                    "",
                )
            ]
        ]


def find_groups(frame: pd.DataFrame, by: Sequence[str]) -> list[Group]:
    series, series_of_row = find_series(frame, by)
    turn_of_row, _ = combine(frame, _TURN_COLUMNS)
    raw = frame["value"].to_numpy(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.log(raw)
    np.negative(values, out=values, where=~frame["higher_is_better"].to_numpy(bool))
    impossible = ~np.isfinite(values) & ~np.isnan(raw)
    codes = [factorize(frame, column)[0] for column in _TURN_COLUMNS]

    members = [list(own) for _, own in itertools.groupby(series, key=lambda one: one.group)]
    sizes = np.array([len(own) for own in members])
    group_of_row = np.repeat(np.arange(len(members), dtype=np.int32), sizes)[series_of_row]
    parts = np.split(group_of_row.argsort(kind="stable"), np.bincount(group_of_row).cumsum()[:-1])
    groups = []
    for own, offset, rows in zip(members, sizes.cumsum() - sizes, parts, strict=True):
        chosen = slice(None) if len(parts) == 1 else rows  # a slice copies nothing
        turn_of, first = renumber(turn_of_row[chosen])
        turns = Turns(*(column[rows[first]].astype(np.int64) for column in codes))
        series_of = series_of_row[chosen] - offset
        shape = (len(own), len(turns))
        panel = Panel.build(values[chosen], series_of, turn_of, len(own), turns)
        absent, bad = (
            tally(series_of[flags] * len(turns) + turn_of[flags], shape) > 0
            for flags in (np.isnan(raw[chosen]), impossible[chosen])
        )
        groups.append(
            Group(
                dict(zip(by, own[0].group, strict=True)),
                frame,
                own,
                panel,
                rows,
                values[chosen],
                series_of,
                turn_of,
                rows[first],
                (panel.count > 0) | absent | bad,
                bad,
                _alpha_share(frame, rows[first]),
            )
        )
    return groups


def _alpha_share(frame: pd.DataFrame, turn_rows: Ints) -> float:
    if "study" not in frame:
        return 1.0
    blocks: dict[object, set[object]] = {}
    for turn in records(frame, turn_rows, ["study", "block"]):
        blocks.setdefault(turn["study"], set()).add(turn["block"])
    return min(sequential.alpha_share(from_json(study), len(own)) for study, own in blocks.items())
