"""Which config is the baseline, where the user need not say."""

import re

import pandas as pd

from spectrebench._model.errors import InputError
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.frames import factorize
from spectrebench._model.words import listing


def usual_baseline(frame: pd.DataFrame, given: str | None) -> str | None:
    """The config that a chart of values puts first: as given, as an experiment recorded, or by its name."""
    configs = [str(config) for config in frame["config"].unique()]
    if given is not None and given not in configs:
        raise InputError(f"There is no config {given!r} to be the baseline. Choose from: {listing(configs, 20)}.")
    recorded = [read_experiment_record(text).baseline for text in factorize(frame, "study")[1]]
    usual = ("unpatched", "unprotected", "off", "before", "baseline", "control")
    all_off = [name for name in configs if all(part.startswith("no") for part in re.split("[+-]", name))]
    return next((name for name in (given, *recorded, *usual, *all_off) if name in configs), None)
