"""Which one is responsible: effects in a factorial design, and shares from leaving one out."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from spectrebench._completion import truth
from spectrebench._errors import InputError
from spectrebench._frames import combine, factorize, records
from spectrebench._schema import SCHEMA, from_json
from spectrebench._stats.analysis import Analysis, series_rows, summary_row
from spectrebench._stats.inference import RESULT_COLUMNS, judge
from spectrebench._stats.summary import summarise
from spectrebench._text import listing

#: The columns that hold the factors, or each config's level of each factor.
Factors = Sequence[str] | Mapping[str, Mapping[str, object]] | None
ALL_WORKLOADS = "geometric mean"
_COLUMNS = ["workload", "summary", *RESULT_COLUMNS, "emulated", "origin"]
_SWITCH_WORDS = {"on": True, "off": False}
_MOST_FACTORS = 6

_Design = dict[tuple[bool, ...], int]


def effects(analysis: Analysis, factors: Factors) -> pd.DataFrame:
    names, design = _design(analysis, factors)
    if len(names) > _MOST_FACTORS:
        raise InputError(f"There are {len(names)} factors, and effects take {_MOST_FACTORS} at most. Try shares().")
    if missing := [cell for cell in itertools.product((False, True), repeat=len(names)) if cell not in design]:
        raise InputError(
            f"These configs cannot separate {listing(names)}: every combination is needed, and none has "
            f"{_described(names, missing)}. Measure those, or use shares() for leave-one-out configs."
        )
    contrasts = {
        " x ".join(names[factor] for factor in chosen): {
            config: math.prod(1 if cell[factor] else -1 for factor in chosen) / 2 ** (len(names) - order)
            for cell, config in sorted(design.items())
        }
        for order in range(1, len(names) + 1)
        for chosen in itertools.combinations(range(len(names)), order)
    }
    return analysis.public(_evaluate(analysis, contrasts, "effect"), ["effect", *_COLUMNS])


def shares(analysis: Analysis, factors: Factors) -> pd.DataFrame:
    names, design = _design(analysis, factors)
    every, none = (True,) * len(names), (False,) * len(names)
    without = {name: tuple(other != name for other in names) for name in names}
    if missing := [cell for cell in (every, none, *without.values()) if cell not in design]:
        raise InputError(
            "Shares need a config with all on, one with all off, and one without each. "
            f"None has {_described(names, missing)}."
        )
    contrasts = {name: {design[cell]: -1.0, design[every]: 1.0} for name, cell in without.items()}
    if len(names) > 1:
        rest = {design[none]: -1.0, design[every]: 1.0 - len(names)}
        contrasts["unexplained"] = rest | {design[cell]: 1.0 for cell in without.values()}
    contrasts["total"] = {design[none]: -1.0, design[every]: 1.0}
    found = _evaluate(analysis, contrasts, "mitigation")
    keys = ["group", "workload"]
    total = found[keys].merge(found[found["mitigation"] == "total"], on=keys, how="left")
    # A share of a total that may be nothing means nothing.
    unclear = ((total["ci_low"] <= 1) & (total["ci_high"] >= 1)) | (total["estimate"] == 0)
    found["share"] = found["estimate"] / total["estimate"].mask(unclear)
    found["reason"] = found["reason"].mask(unclear, "the total is not distinguishable from no cost")
    return analysis.public(found, ["mitigation", "share", *_COLUMNS])


def _evaluate(analysis: Analysis, contrasts: Mapping[str, Mapping[int, float]], column: str) -> pd.DataFrame:
    rows = []
    for (number, group), (name, weights) in itertools.product(enumerate(analysis.groups), contrasts.items()):
        shared = {column: name, "group": number}
        summaries = list(summarise(group, weights))
        for summary in summaries:
            label = f"{ALL_WORKLOADS} of {summary.name}" if len(summaries) > 1 else ALL_WORKLOADS
            rows.append(summary_row(group, summary) | shared | {"workload": label, "summary": True})
        for place, row in series_rows(group, weights).items():
            if row["primary"]:
                rows.append(row | shared | {"workload": group.series[place].label, "summary": False})
    if not rows:
        raise InputError("No workload was measured under all of these configs in one group.")
    return judge(pd.DataFrame(rows), analysis.thresholds, family="summary")


def _described(names: list[str], cells: list[tuple[bool, ...]]) -> str:
    words = (
        ", ".join(f"{name} {'on' if on else 'off'}" for name, on in zip(names, cell, strict=True)) for cell in cells
    )
    return listing((f"({text})" for text in words), 4)


def _design(analysis: Analysis, factors: Factors) -> tuple[list[str], _Design]:
    levels = factor_levels(analysis, factors)
    names = list(dict.fromkeys(name for own in levels.values() for name in own))
    design: _Design = {}
    owners: dict[tuple[bool, ...], str] = {}
    for config, own in levels.items():
        if lacking := [name for name in names if name not in own]:
            raise InputError(f"The config {config} has no level for {listing(lacking)}. Give every factor.")
        cell = tuple(own[name] for name in names)
        if owners.setdefault(cell, config) != config:
            raise InputError(f"{owners[cell]} and {config} have the same factors. Add the one that tells them apart.")
        design[cell] = analysis.configs[config]
    return names, design


def factor_levels(analysis: Analysis, factors: Factors) -> dict[str, dict[str, bool]]:
    """Each config's factors: as given, from columns, or as the experiment recorded them."""
    frame = analysis.frame
    if factors is None:
        studies = [from_json(text) for text in factorize(frame, "study")[1]]
        recorded = {config: own for study in studies for config, own in study.get("factors", {}).items()}
        factors = {config: own for config, own in recorded.items() if config in analysis.configs} or [
            str(column) for column in frame if column not in SCHEMA.names and _is_switch(frame, str(column))
        ]
    if not factors:
        raise InputError(
            "No factors are known. Name their columns, or describe each config: "
            '{"patched": {"pti": True, "pcid": True}, ...}.'
        )
    if not isinstance(factors, Mapping):
        factors = _from_columns(frame, [factors] if isinstance(factors, str) else list(factors))
    if unknown := [config for config in factors if config not in analysis.configs]:
        raise InputError(f"There is no config {listing(unknown)}. Choose from: {listing(analysis.configs, 20)}.")
    return {config: {name: _level(cell, name) for name, cell in own.items()} for config, own in factors.items()}


def _level(cell: object, factor: str) -> bool:
    word = _SWITCH_WORDS.get(str(cell).strip().lower())
    return bool(truth(cell, factor)) if word is None else word


def _is_switch(frame: pd.DataFrame, column: str) -> bool:
    codes, cells = factorize(frame, column)
    try:
        levels = {_level(cells[code], column) for code in np.unique(codes[codes > 0])}
        return len(levels) == 2 and bool(_from_columns(frame, [column]))
    except InputError:
        return False


def _from_columns(frame: pd.DataFrame, columns: list[str]) -> dict[str, dict[str, object]]:
    if absent := [column for column in columns if column not in frame]:
        raise InputError(f"There is no column {listing(absent)}. The columns are: {listing(frame.columns, 60)}.")
    levels: dict[str, dict[str, object]] = {}
    for row in records(frame, combine(frame, ["config", *columns])[1], ["config", *columns]):
        own = {column: row[column] for column in columns if row[column] is not None}
        if own and levels.setdefault(str(row["config"]), own) != own:
            raise InputError(f"The config {row['config']} has several levels of {listing(columns)}. Split it.")
    return levels
