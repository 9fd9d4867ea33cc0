"""Which mitigations each config has on: as the user says, as columns say, or as an experiment recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._compare.judging.results import Analysis
from spectrebench._model.completion import truth
from spectrebench._model.errors import InputError
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.frames import cells_at, combine, factorize
from spectrebench._model.labels import OWN_LABELS
from spectrebench._model.schema import SCHEMA
from spectrebench._model.words import listing

#: The columns that hold the factors, or each config's level of each factor.
Factors = Sequence[str] | Mapping[str, Mapping[str, object]] | None
#: One level for each factor.
Combination = tuple[bool, ...]

_SWITCH_WORDS = {"on": True, "off": False}


@dataclass(frozen=True)
class FactorDesign:
    """Each config's combination of on/off factors. Several configs may share one."""

    factors: list[str]
    combinations: dict[str, Combination]

    def configs_with(self, combination: Combination) -> list[str]:
        return [config for config, levels in self.combinations.items() if levels == combination]

    def has_all_on(self, config: str, factors: Sequence[str]) -> bool:
        levels = dict(zip(self.factors, self.combinations.get(config, ()), strict=False))
        return all(levels.get(factor) for factor in factors)


def find_design(analysis: Analysis, factors: Factors) -> FactorDesign:
    levels = factor_levels(analysis, factors)
    names = list(dict.fromkeys(name for config in levels for name in levels[config]))
    for config in levels:
        if lacking := [name for name in names if name not in levels[config]]:
            raise InputError(f"The config {config} has no level for {listing(lacking)}. Give every factor.")
    return FactorDesign(names, {config: tuple(levels[config][name] for name in names) for config in levels})


def factor_levels(analysis: Analysis, factors: Factors) -> dict[str, dict[str, bool]]:
    """Each config's level of each factor that it names."""
    frame = analysis.frame
    if factors is None:
        factors = _recorded(analysis) or [str(column) for column in frame if _is_switch(frame, str(column))]
    if not factors:
        raise InputError(
            "No factors are known. Name their columns, or describe each config: "
            '{"patched": {"pti": True, "pcid": True}, ...}.'
        )
    if not isinstance(factors, Mapping):
        factors = _from_columns(frame, [factors] if isinstance(factors, str) else list(factors))
    if unknown := [config for config in factors if config not in analysis.configs]:
        raise InputError(f"There is no config {listing(unknown)}. Choose from: {listing(analysis.configs, 20)}.")
    return {config: {name: _level(cell, name) for name, cell in cells.items()} for config, cells in factors.items()}


def _recorded(analysis: Analysis) -> dict[str, dict[str, bool]]:
    studies = map(read_experiment_record, factorize(analysis.frame, "study")[1])
    return {
        config: levels for study in studies for config, levels in study.factors.items() if config in analysis.configs
    }


def _level(cell: object, factor: str) -> bool:
    word = _SWITCH_WORDS.get(str(cell).strip().lower())
    return bool(truth(cell, factor)) if word is None else word


def _is_switch(frame: pd.DataFrame, column: str) -> bool:
    if column in (*SCHEMA.names, *OWN_LABELS):
        return False
    codes, cells = factorize(frame, column)
    try:
        levels = {_level(cells[code], column) for code in np.unique(codes[codes > 0])}
        return len(levels) == 2 and bool(_from_columns(frame, [column]))
    except InputError:
        return False


def _from_columns(frame: pd.DataFrame, columns: list[str]) -> dict[str, dict[str, object]]:
    if absent := [column for column in columns if column not in frame]:
        raise InputError(f"There is no column {listing(absent)}. The columns are: {listing(frame.columns, 60)}.")
    rows = combine(frame, ["config", *columns])[1]
    levels: dict[str, dict[str, object]] = {}
    for config, *cells in zip(*(cells_at(frame, column, rows) for column in ("config", *columns)), strict=True):
        given = {column: cell for column, cell in zip(columns, cells, strict=True) if cell is not None}
        if given and levels.setdefault(str(config), given) != given:
            raise InputError(f"The config {config} has several levels of {listing(columns)}. Split it.")
    return levels
